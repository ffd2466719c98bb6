"""A worker's hold on a run, kept up by a heartbeat thread."""

from __future__ import annotations

import logging
import threading
import time

from django.conf import settings
from django.db import Error as DatabaseFault
from django.db import connection

from webapp.runs import queue
from webapp.runs.models import Run

logger = logging.getLogger(__name__)

BEAT_SECONDS = 0.2


class LeaseLost(BaseException):
    """The run is no longer this worker's. Not an `Exception`, so no handler in a search eats it."""


class Lease:
    """Use as a context."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.stop_requested = False
        # Whether the search has been told, and so may have cut its work short.
        self.stop_seen = False
        self.lost = False
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._keep, name="heartbeat", daemon=True)

    def __enter__(self) -> Lease:
        # Inside a transaction the claim is not yet visible, to the heartbeat or to any rival.
        if not connection.in_atomic_block:
            self._heart.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        if self._heart.is_alive():
            self._heart.join()

    def should_stop(self) -> bool:
        if self.lost:
            raise LeaseLost
        self.stop_seen = self.stop_requested
        return self.stop_seen

    def _keep(self) -> None:
        renewed = time.monotonic()
        while not self.lost and not self._released.wait(BEAT_SECONDS):
            try:
                self._listen()
                if time.monotonic() - renewed > settings.LEASE_SECONDS / 4:
                    unstopped = queue.held(self.run).filter(stop_requested=False)
                    unstopped.update(lease_until=queue.lease_end())
                    renewed = time.monotonic()
            except DatabaseFault as error:
                logger.debug("The heartbeat of run %s was missed: %s", self.run.pk, error)
                connection.close()
        connection.close()

    def _listen(self) -> None:
        stop_requested = queue.held(self.run).values_list("stop_requested", flat=True).first()
        self.lost = stop_requested is None
        if stop_requested:
            self.stop_requested = True
