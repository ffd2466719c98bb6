"""A process that answers whole requests, each in a thread, and the web process's hold on it."""

from __future__ import annotations

import io
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.db import connection as database

from synth_engine import limits
from synth_engine.envs import watchdog
from webapp.server.children import Child

Environ = dict[str, Any]
# An answer's status and headers come first, and then its body in pieces.
Piece = tuple[str, list[tuple[str, str]]] | bytes

PIECE_BYTES = limits.MEGABYTE
POLL_SECONDS = 0.5
LONGEST_MINUTES = 10


@dataclass
class Answer:
    status: str
    headers: list[tuple[str, str]]
    body: IO[bytes]

    @classmethod
    def of(cls, pieces: Iterable[Any]) -> Answer:
        body = SpooledTemporaryFile(16 * PIECE_BYTES)  # noqa: SIM115
        pieces = iter(pieces)
        status, headers = next(pieces)
        for piece in pieces:
            body.write(piece)
        body.seek(0)
        return cls(status, headers, body)


class Fault(Exception):
    """The request got no answer. If it was `alone` in its process, it is what caused that."""

    def __init__(self, cause: str, alone: bool = True, making: str | None = None) -> None:
        super().__init__(cause)
        self.alone, self.making = alone, making


def pieces_of(application: Callable[..., Any], environ: Environ) -> Iterator[Piece]:
    head: list[Piece] = []
    response = application(environ, lambda status, headers: head.append((status, headers)))
    try:
        yield from head
        for chunk in response:
            for start in range(0, len(chunk), PIECE_BYTES):
                yield chunk[start : start + PIECE_BYTES]
    finally:
        response.close()


class PageProcess(Child):
    def __init__(self, niceness: int) -> None:
        super().__init__(_serve, settings.ALLOWED_HOSTS, niceness)
        self._counting = threading.Lock()
        self._requests = 0

    def ask(self, environ: Environ, refused: Mapping[str, str]) -> Answer:
        with self._counting:
            self._requests += 1
        ours, theirs = Pipe()
        try:
            with theirs, _as_socket(self.connection) as door:
                socket.send_fds(door, [b"."], [theirs.fileno()])
            plain = {name: value for name, value in environ.items() if isinstance(value, str)}
            ours.send((plain, refused))
            return Answer.of(self._listen(ours, environ["wsgi.input"]))
        except (EOFError, ConnectionError):
            self.end()
            # The count is left as it is, for the others that were under way to see.
            raise Fault(self.cause, self._requests == 1, self.was_making) from None
        finally:
            ours.close()
            with self._counting:
                self._requests -= not self.cause

    def _listen(self, line: Connection, body: IO[bytes]) -> Iterator[Piece]:
        deadline = time.monotonic() + LONGEST_MINUTES * 60
        while True:
            while not line.poll(POLL_SECONDS):
                if not self.is_alive():
                    raise EOFError
                if time.monotonic() > deadline:
                    # A thread cannot be ended alone.
                    self.end()
                    raise Fault(f"The answer took over {LONGEST_MINUTES} minutes, the limit.")
            match line.recv():
                case None:
                    return
                case int(wanted):
                    line.send_bytes(body.read(wanted))
                case str(cause):
                    raise Fault(cause)
                case piece:
                    yield piece


class _Body(io.RawIOBase):
    """A request's body, fetched from the web process as it is read."""

    def __init__(self, line: Connection) -> None:
        self.line = line

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.line.send(min(len(buffer), PIECE_BYTES))
        return self.line.recv_bytes_into(buffer)


def _as_socket(connection: Connection) -> socket.socket:
    try:
        return socket.socket(fileno=os.dup(connection.fileno()))
    except OSError as error:
        if connection.closed:
            raise EOFError from error
        raise


def _serve(connection: Connection, allowed_hosts: list[str], niceness: int) -> None:
    os.nice(niceness)
    settings.ALLOWED_HOSTS = allowed_hosts
    application, door = WSGIHandler(), _as_socket(connection)
    while handles := socket.recv_fds(door, 1, 1)[1]:
        os.set_inheritable(handles[0], False)
        threading.Thread(target=_answer, args=(application, Connection(handles[0]))).start()


def _answer(application: WSGIHandler, line: Connection) -> None:
    with line, suppress(EOFError, ConnectionError):
        environ, refused = line.recv()
        watchdog.refuse(refused)
        body = io.BufferedReader(_Body(line), PIECE_BYTES)
        environ |= {"wsgi.input": body, "wsgi.errors": sys.stderr}
        try:
            for piece in pieces_of(application, environ):
                line.send(piece)
            line.send(None)
        except SystemExit as error:
            line.send(watchdog.exit_cause(error))
        except Exception as error:
            line.send(f"The answer broke off: {error}")
            raise
        finally:
            database.close()
