"""The web process: it hands each request to a process of the account that sent it.

So no environment's code runs here, and whatever an account asks for costs it about one core. Only
the views in `IN_WEB` are answered here, so that they work whatever has become of that process.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from io import BytesIO
from typing import Any

from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.db import Error as DatabaseFault
from django.db import close_old_connections
from django.urls import Resolver404, resolve

from webapp.accounts.access import account_of
from webapp.runs import disk
from webapp.server.middleware import explained
from webapp.server.pages import Answer, Environ, Fault, PageProcess, pieces_of

logger = logging.getLogger(__name__)

# None of these may make a task or load an oracle.
IN_WEB = (
    "accounts:*",
    "runs:health",
    "runs:stop",
    "runs:continue",
    "dashboard:selection",
    "dashboard:rename",
    "dashboard:delete",
)
# Each holds a connection to the database.
WEB_THREADS = 8
IDLE_SECONDS = 600
MOST_IDLE = 8
# How long an environment that could not even be made is left alone.
REFUSAL_SECONDS = 300
BUSY = "This account has too many requests under way. Try again when some have been answered."


@dataclass(frozen=True)
class Share:
    """What one account may have of the server."""

    at_once: int
    # Those that wait included.
    requests: int
    niceness: int


USUAL = Share(at_once=6, requests=40, niceness=0)
SLOW = Share(at_once=1, requests=10, niceness=10)


@dataclass
class Lane:
    share: Share
    places: threading.Semaphore
    requests: int = 0
    used_at: float = 0.0
    process: PageProcess | None = None
    starting: threading.Lock = field(default_factory=threading.Lock)


class Front:
    """The WSGI application."""

    def __init__(self) -> None:
        self._django = WSGIHandler()
        self._threads = ThreadPoolExecutor(WEB_THREADS, "web")
        self._lock = threading.Lock()
        self._lanes: dict[tuple[str, Share], Lane] = {}
        self._processes: set[PageProcess] = set()
        self._refused: dict[str, tuple[float, str]] = {}
        self._closed = False

    def __call__(self, environ: Environ, start_response: Callable[..., Any]) -> Iterable[bytes]:
        routed = self._threads.submit(self._route, environ).result()
        answer = routed if isinstance(routed, Answer) else self._hand_over(environ, *routed)
        start_response(answer.status, answer.headers)
        body: Iterable[bytes] = environ["wsgi.file_wrapper"](answer.body)
        return body

    def retire_idle(self) -> None:
        with self._lock:
            idle = [item for item in self._lanes.items() if not item[1].requests]
            idle.sort(key=lambda item: -item[1].used_at)
            spent = [
                self._lanes.pop(key)
                for rank, (key, lane) in enumerate(idle)
                if rank >= MOST_IDLE or time.monotonic() - lane.used_at > IDLE_SECONDS
            ]
        for lane in spent:
            self._end(lane.process)

    def close(self) -> None:
        self._closed = True
        for process in list(self._processes):
            self._end(process)

    def _route(self, environ: Environ) -> Answer | tuple[str, Share]:
        request = WSGIRequest(dict(environ))
        try:
            match = resolve(request.path_info)
            if not stays_in_web(match.view_name):
                close_old_connections()
                return account_of(request), SLOW if hasattr(match.func, "is_slow") else USUAL
        except Resolver404:
            pass
        except DatabaseFault:
            return "", USUAL
        return Answer.of(pieces_of(self._django, environ))

    def _hand_over(self, environ: Environ, account: str, share: Share) -> Answer:
        with self._lock:
            new = Lane(share, threading.Semaphore(share.at_once))
            lane = self._lanes.setdefault((account, share), new)
            if lane.requests >= share.requests:
                return refusal(environ, 429, BUSY)
            lane.requests += 1
        try:
            with lane.places:
                return self._ask(lane, environ)
        except Fault as fault:
            logger.warning("%r got no answer. %s", environ["PATH_INFO"], fault)
            return refusal(environ, 502, str(fault))
        except OSError as error:
            if not disk.caused(error):
                raise
            return refusal(environ, 507, disk.DISK_FULL)
        finally:
            with self._lock:
                lane.requests, lane.used_at = lane.requests - 1, time.monotonic()

    def _ask(self, lane: Lane, environ: Environ, apart: bool = False) -> Answer:
        """A request that was lost through no fault of its own is tried again."""
        process = self._start(lane.share) if apart else self._process_of(lane)
        since = time.monotonic() - REFUSAL_SECONDS
        refused = {name: why for name, (at, why) in self._refused.copy().items() if at > since}
        try:
            return process.ask(environ, refused)
        except Fault as fault:
            if fault.alone and fault.making and fault.making not in refused:
                # The view now meets an ordinary error, and shows it in its own way.
                self._refused[fault.making] = time.monotonic(), str(fault)
            elif fault.alone or environ["REQUEST_METHOD"] not in ("GET", "HEAD"):
                raise
            again_apart = not fault.alone
        finally:
            if apart:
                self._end(process)
        environ["wsgi.input"].seek(0)
        return self._ask(lane, environ, again_apart)

    def _process_of(self, lane: Lane) -> PageProcess:
        with lane.starting:
            if not (lane.process and lane.process.is_alive()):
                self._end(lane.process)
                lane.process = self._start(lane.share)
            return lane.process

    def _start(self, share: Share) -> PageProcess:
        process = PageProcess(share.niceness)
        self._processes.add(process)
        if self._closed:
            self._end(process)
            raise Fault("The server is stopping.")
        return process

    def _end(self, process: PageProcess | None) -> None:
        if process:
            process.end()
            self._processes.discard(process)


def stays_in_web(view_name: str) -> bool:
    return any(fnmatchcase(view_name, pattern) for pattern in IN_WEB)


def refusal(environ: Environ, status: int, cause: str) -> Answer:
    response = explained(WSGIRequest(dict(environ)), status, cause)
    line = f"{status} {response.reason_phrase}"
    return Answer(line, list(response.items()), BytesIO(response.content))
