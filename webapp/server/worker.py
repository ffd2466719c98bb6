"""The worker process: one Celery consumer, which hands runs to its slots. Scale by processes."""

from __future__ import annotations

import logging
import os
import threading
import time
import warnings
from contextlib import suppress
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning, WorkerShutdown
from django.conf import settings
from django.db import Error as DatabaseFault
from django.db import close_old_connections
from django.db import connection as own_connection

from webapp.celery import TAKE_TURNS, app, open_broker, prune_broker, reach_broker, send_wake_up
from webapp.runs import queue
from webapp.runs.disk import keep_reserve
from webapp.runs.models import Blob
from webapp.server import presence
from webapp.server.children import start_template
from webapp.server.slots import Slots
from webapp.server.sweeper import start_sweeping

logger = logging.getLogger(__name__)

# Celery's own pools cannot end a task with its process group, or say why one died.
CELERY_OPTIONS = ["--pool=solo", "--without-mingle", "--without-gossip", "--without-heartbeat"]


class WorkerProcess:
    def __init__(self) -> None:
        self.name = presence.worker_name(os.getpid())
        self.closing = threading.Event()
        self.busy = False
        self.announced_at = 0.0
        self.slots = Slots()

    def run(self) -> None:
        start_template(["webapp.server.slots", *settings.WORKER_PRELOADS])
        queue.limit_idle_transactions()
        own_connection.close()
        open_broker()
        app.task(name=TAKE_TURNS)(self.work)
        # Its advice to root names an option that we lack, and our messages hold no data to abuse.
        warnings.filterwarnings("ignore", category=SecurityWarning)
        signals.setup_logging.connect(keep_logging)
        signals.worker_shutting_down.connect(self.close)
        # The sweeper tries again, and logs the cause.
        with suppress(Exception):
            self.announce()
        chores = (queue.recover_expired, keep_reserve, self.announce, self.resend)
        sweeper = start_sweeping(self.closing, *chores)
        logger.info("Worker %s is ready.", self.name)
        try:
            app.worker_main(["--quiet", "worker", f"--hostname={self.name}", *CELERY_OPTIONS])
        finally:
            self.closing.set()
            self.slots.close()
            sweeper.join()
            with suppress(DatabaseFault):
                presence.withdraw(self.name)

    def work(self) -> None:
        self.busy = True
        try:
            close_old_connections()
            self.slots.work(self.closing)
        finally:
            self.busy = False
        self.exit_if_closing()

    def close(self, **_: Any) -> None:
        self.closing.set()
        self.exit_if_closing()

    def exit_if_closing(self) -> None:
        # Left to itself, Celery would first poll the broker for seconds more.
        if self.closing.is_set() and not self.busy:
            raise WorkerShutdown(0)

    def announce(self) -> None:
        if time.monotonic() - self.announced_at > settings.LEASE_SECONDS / 4:
            # One that no message can reach is of no use, and should not pass for alive.
            if not self.busy:
                reach_broker()
            presence.announce(self.name)
            prune_broker()
            Blob.drop_abandoned()
            self.announced_at = time.monotonic()

    def resend(self) -> None:
        """A run that waits while this worker is idle has lost its message."""
        if not self.busy and queue.waiting().exists():
            send_wake_up()


def keep_logging(**_: Any) -> None:
    """With a receiver for `setup_logging`, Celery leaves Django's logging as it is."""
