"""The worker that `serve` runs beside itself. Neither it nor its children outlive `serve`."""

from __future__ import annotations

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

from django.conf import settings

from webapp.server import presence

logger = logging.getLogger(__name__)


class Supervisor:
    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        # Its own session keeps Ctrl-C from it, and lets one signal reach all of its children.
        self.process = subprocess.Popen(
            [sys.executable, sys.argv[0], "worker", "--supervised"],
            stdin=subprocess.PIPE,
            stdout=sys.stderr,
            start_new_session=True,
        )
        presence.announce(presence.worker_name(self.process.pid))

    def revive(self) -> None:
        if self.process.poll() is not None:
            logger.warning("The worker exited with %s. Starting another.", self.process.returncode)
            self.stop()
            self.start()

    def stop(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            # Closing its input asks the worker to exit.
            self.process.communicate(timeout=settings.WORKER_EXIT_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        presence.withdraw(presence.worker_name(self.process.pid))


def exit_with_parent() -> None:
    """In the worker: exit when standard input closes, as it does however `serve` ends."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(settings.WORKER_EXIT_SECONDS)
        os.killpg(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, name="parent", daemon=True).start()
