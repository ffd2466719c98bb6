"""The thread that keeps runs from being stuck. Every worker and every web server has one."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable

from django.db import connection

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 0.5


def start_sweeping(closing: threading.Event, *chores: Callable[[], None]) -> threading.Thread:
    def sweep() -> None:
        last_fault = ""
        while not closing.wait(SWEEP_SECONDS):
            try:
                for chore in chores:
                    chore()
                last_fault = ""
            except Exception as error:
                if str(error) != last_fault:
                    logger.warning("The sweeper will try again: %s", error)
                last_fault = str(error)
                connection.close()
        connection.close()

    thread = threading.Thread(target=sweep, name="sweeper", daemon=True)
    thread.start()
    return thread
