"""A worker's turns, each taken in a watched process, so that no run can hold the worker.

A worker has one slot. While an iteration outlasts its turn, the worker lends more to runs that
would otherwise wait for it.
"""

from __future__ import annotations

import logging
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from django.conf import settings
from django.db import Error as DatabaseFault
from django.db import close_old_connections, connection

from webapp.runs import queue
from webapp.runs.lease import Lease
from webapp.runs.models import Run
from webapp.runs.turns import take_turn
from webapp.server.children import Child

logger = logging.getLogger(__name__)

MOST_SLOTS = 4
POLL_SECONDS = 0.25
# A turn that ends on time, or has just let go of its run, needs a moment to say so.
SLACK_SECONDS = 1.0
# How long a stopped run may take over its best so far.
WINDING_UP_SECONDS = 60.0


class Turn:
    def __init__(self, run: Run, child: Child) -> None:
        self.run, self.child = run, child
        self.began = time.monotonic()
        self.stopped_at: float | None = None
        self.lost_at: float | None = None
        child.watch.hurry(False)
        # If it has died, that is seen at the next look.
        with suppress(ConnectionError):
            child.connection.send(run)

    @property
    def is_overdue(self) -> bool:
        late = time.monotonic() - self.began > settings.TURN_SECONDS + SLACK_SECONDS
        return late or self.stopped_at is not None

    def is_over(self) -> bool:
        """Looks at the process and at the run, and acts on whatever has become of either."""
        try:
            if not self.child.cause and self.child.connection.poll():
                return bool(self.child.connection.recv())
            if self.child.is_alive():
                return self._is_unwanted()
        except (EOFError, ConnectionError):
            pass
        self.child.end()
        if self.child.was_killed:
            queue.lose(queue.held(self.run))
        else:
            logger.error("Run %s failed. %s", self.run.pk, self.child.cause)
            queue.fail(queue.held(self.run), self.child.cause)
        return True

    def _is_unwanted(self) -> bool:
        now = time.monotonic()
        stop_requested = queue.held(self.run).values_list("stop_requested", flat=True).first()
        if stop_requested is None:
            self.lost_at = self.lost_at or now
        elif stop_requested:
            self.stopped_at = self.stopped_at or now
        allowed = self.run.settings.get("seconds") or float("inf")
        if stop_requested or now - self.began > allowed:
            self.child.watch.hurry(True)
        if now - (self.lost_at or now) > SLACK_SECONDS:
            logger.info("Run %s is no longer this worker's.", self.run.pk)
        elif now - (self.stopped_at or now) <= WINDING_UP_SECONDS:
            return False
        self.child.end()
        return True


class Slots:
    def __init__(self) -> None:
        self.turns: list[Turn] = []
        # It has loaded the kernels, which a new one would have to do again.
        self.spare: Child | None = None

    def work(self, closing: threading.Event) -> None:
        """Until no run is waiting or under way, or until `closing` is set."""
        while not closing.is_set():
            try:
                for turn in list(self.turns):
                    if turn.is_over():
                        self._release(turn)
                if run := self._claim():
                    self._begin(run)
            except DatabaseFault as error:
                logger.debug("The worker will look again: %s", error)
                connection.close()
                time.sleep(POLL_SECONDS)
                if not self.turns:
                    return
                continue
            if not self.turns:
                return
            wait([turn.child.connection for turn in self.turns], POLL_SECONDS)

    def close(self) -> None:
        """Runs that are under way go back to the queue."""
        if self.spare:
            self.spare.end()
        for turn in self.turns:
            turn.child.end()
        with suppress(DatabaseFault):
            for turn in self.turns:
                queue.give_back(queue.held(turn.run))

    def _claim(self) -> Run | None:
        if not self.turns:
            return queue.claim_next()
        if len(self.turns) < MOST_SLOTS and any(turn.is_overdue for turn in self.turns):
            return queue.claim_stalled()
        return None

    def _begin(self, run: Run) -> None:
        logger.info("Run %s (%s) goes on from iteration %s.", run.pk, run.kind, run.iteration_count)
        child, self.spare = self.spare, None
        if child and not child.is_alive():
            child.end()
            child = None
        self.turns.append(Turn(run, child or Child(_take_turns)))

    def _release(self, turn: Turn) -> None:
        self.turns.remove(turn)
        # Where a process of its pool has died, it is not to be trusted with another run.
        if self.spare or turn.child.cause or turn.child.watch.cause():
            turn.child.end()
        else:
            self.spare = turn.child


def _take_turns(worker: Connection) -> None:
    queue.limit_idle_transactions()
    while True:
        run = worker.recv()
        close_old_connections()
        with Lease(run) as lease:
            take_turn(lease)
        worker.send(True)
