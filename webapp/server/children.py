"""The watched processes in which turns are taken and pages are made.

They are forked from a template that has imported the product and has run nothing, so one starts in
milliseconds. Each leads a process group, which ends with it and with its parent.
"""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing import forkserver, resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from synth_engine.envs import watchdog

_CONTEXT = multiprocessing.get_context("forkserver")


def start_template(modules: Iterable[str]) -> None:
    # The template would otherwise look for the product, and for any module, in the current folder.
    os.environ.update(PYTHONPATH=os.pathsep.join(filter(None, sys.path)), PYTHONSAFEPATH="1")
    _CONTEXT.set_forkserver_preload(["webapp.server.template", *modules])
    resource_tracker.ensure_running()
    # It inherits the mask, so that Ctrl-C does not interrupt its imports with a traceback.
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    forkserver.ensure_running()
    signal.pthread_sigmask(signal.SIG_SETMASK, usual)


class Child:
    """Runs `work(connection, *arguments)`. Whoever starts one must `end` it."""

    def __init__(self, work: Callable[..., None], *arguments: Any) -> None:
        self.connection, theirs = _CONTEXT.Pipe()
        self.watch = watchdog.Watch(watchdog.new_folder())
        self._lock = threading.Lock()
        self._process = _CONTEXT.Process(
            target=_begin, args=(self.watch.folder, work, theirs, *arguments)
        )
        with theirs:
            self._process.start()
        self.pid = self._process.pid or 0
        # Known once it has ended.
        self.cause = ""
        self.was_killed = False
        self.was_making: str | None = None

    def is_alive(self) -> bool:
        """Ask every second while it has work: this is also what ends one that has gone silent."""
        with self._lock:
            if self.cause:
                return False
            self.watch.end_silent(self.pid)
            return self._process.is_alive()

    def end(self) -> None:
        with self._lock:
            if self.cause:
                return
            self._process.kill()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
            self._process.join()
            status, last_words = self._process.exitcode or 0, self.watch.cause()
            self.cause = last_words or watchdog.ending(status)
            self.was_killed = not last_words and -status in (signal.SIGKILL, signal.SIGTERM)
            self.was_making = self.watch.was_making()
            self.connection.close()
            watchdog.clear_up(self.watch.folder, self.pid)


def _begin(folder: Path, work: Callable[..., None], connection: Connection, *rest: Any) -> None:
    parent = multiprocessing.parent_process()
    assert parent
    watchdog.begin_group(folder, parent.join)
    # What the template imported stays shared with it, as long as no collection touches it.
    gc.freeze()
    with suppress(EOFError, ConnectionError):
        work(connection, *rest)
    parent.join()
