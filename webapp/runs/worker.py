"""The worker process: one Celery consumer that runs one run at a time. Scale by processes."""

from __future__ import annotations

import logging
import os
import threading
import time
import warnings
from contextlib import suppress
from importlib import import_module
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning, WorkerShutdown
from django.conf import settings
from django.db import Error as DatabaseFault
from django.db import close_old_connections
from django.db import connection as own_connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

from webapp.celery import TAKE_TURNS, app, open_broker, prune_broker, send_wake_up
from webapp.runs import presence, queue
from webapp.runs.sweeper import start_sweeping
from webapp.runs.turns import take_turns

logger = logging.getLogger(__name__)

# Prefork dies or hangs once Numba or torch has run in the parent.
CELERY_OPTIONS = ["--pool=solo", "--without-mingle", "--without-gossip", "--without-heartbeat"]


class WorkerProcess:
    def __init__(self) -> None:
        self.name = presence.worker_name(os.getpid())
        self.closing = threading.Event()
        self.busy = False
        self.announced_at = 0.0

    def run(self) -> None:
        connection_created.connect(limit_idle_transactions)
        own_connection.close()
        open_broker()
        for module in settings.WORKER_PRELOADS:
            import_module(module)
        app.task(name=TAKE_TURNS)(self.work)
        # Its advice to root names an option that we lack, and our messages hold no data to abuse.
        warnings.filterwarnings("ignore", category=SecurityWarning)
        signals.setup_logging.connect(keep_logging)
        signals.worker_shutting_down.connect(self.close)
        self.announce()
        sweeper = start_sweeping(self.closing, queue.recover_expired, self.announce, self.resend)
        logger.info("Worker %s is ready.", self.name)
        try:
            app.worker_main(["--quiet", "worker", f"--hostname={self.name}", *CELERY_OPTIONS])
        finally:
            self.closing.set()
            sweeper.join()
            with suppress(DatabaseFault):
                presence.withdraw(self.name)

    def work(self) -> None:
        self.busy = True
        try:
            close_old_connections()
            take_turns(self.closing)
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
            presence.announce(self.name)
            prune_broker()
            self.announced_at = time.monotonic()

    def resend(self) -> None:
        """A run that waits while this worker is idle has lost its message."""
        if not self.busy and queue.waiting().exists():
            send_wake_up()


def keep_logging(**_: Any) -> None:
    """With a receiver for `setup_logging`, Celery leaves Django's logging as it is."""


def limit_idle_transactions(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """Keep a worker that freezes inside a transaction from locking its run for ever."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT set_config('idle_in_transaction_session_timeout', %s, false)",
                [f"{settings.LEASE_SECONDS}s"],
            )
