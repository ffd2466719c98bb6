"""A command that runs an environment does so in a child, so that a crash or a hang has a cause.

The fork comes before any heavy import or thread, where it is safe and costs a millisecond.
"""

from __future__ import annotations

import atexit
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from synth_engine.envs import watchdog

GUARDED = ("continue", "environment", "evaluate", "extract", "project", "solve", "train", "verify")
POLL_SECONDS = 0.5
_HELD = "held"


def guard(command: str, *arguments: str) -> None:
    """Returns only in the process that is to do the work."""
    # Others, such as `fit`, run an environment only if they are given one.
    if command not in GUARDED and "--env" not in (each.partition("=")[0] for each in arguments):
        return
    folder = watchdog.new_folder()
    ours, theirs = socket.socketpair()
    if child := os.fork():
        theirs.close()
        _watch_over(child, ours, watchdog.Watch(folder))
    ours.close()
    # In a session of its own, it gets each signal once: from the guardian.
    watchdog.begin_group(folder, lambda: theirs.recv(1))
    # A process that the environment forks must not hide the end of this one.
    os.register_at_fork(after_in_child=theirs.close)
    atexit.register(theirs.send, b".")


def note_held(run: int, token: int) -> None:
    """Tell the guardian, if there is one, which run to fail should this process die."""
    if folder := watchdog.watched_in():
        with suppress(OSError):
            (folder / _HELD).write_text(f"{run} {token}")


def _watch_over(child: int, line: socket.socket, watch: watchdog.Watch) -> NoReturn:
    def forward(number: int, _: object) -> None:
        watch.hurry(True)
        with suppress(ProcessLookupError):
            os.kill(child, number)

    def suspend(*_: object) -> None:
        os.killpg(child, signal.SIGSTOP)
        os.kill(os.getpid(), signal.SIGSTOP)
        os.killpg(child, signal.SIGCONT)

    signal.signal(signal.SIGINT, forward)
    signal.signal(signal.SIGTERM, forward)
    signal.signal(signal.SIGTSTP, suspend)
    while not select.select([line], [], [], POLL_SECONDS)[0]:
        watch.end_silent(child)
    ended_itself = line.recv(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if not ended_itself:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child, signal.SIGKILL)
        if status != -signal.SIGTERM:
            _report(watch.cause() or watchdog.ending(status), watch.folder / _HELD)
            status = 1
    watchdog.clear_up(watch.folder, child)
    os._exit(status if status >= 0 else 128 - status)


def _report(cause: str, held: Path) -> None:
    print(f"\nCommandError: {cause}", file=sys.stderr, flush=True)
    if held.exists():
        import django

        django.setup()
        from webapp.runs.models import Run
        from webapp.runs.queue import fail

        run, token = map(int, held.read_text().split())
        fail(Run.objects.filter(pk=run, token=token), cause)
