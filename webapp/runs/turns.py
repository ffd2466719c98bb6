"""Doing the work: a turn computes and stores a run's iterations until it ends or gives way."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Callable

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import F

from synth_engine.envs import watchdog
from synth_engine.errors import PolicyscopeError
from synth_engine.machine.cache import is_warm
from webapp.runs import disk, queue
from webapp.runs.launching import STOPPED
from webapp.runs.lease import Lease, LeaseLost
from webapp.runs.models import Checkpoint, Iteration, Run, Status
from webapp.runs.registry import Step

logger = logging.getLogger(__name__)

DATABASE_AWAY = (OperationalError, InterfaceError)
RETRY_SECONDS = 0.5


def take_turns() -> None:
    """Work in this process until no run is waiting."""
    while run := queue.claim_next():
        with Lease(run) as lease:
            take_turn(lease)


def take_turn(
    lease: Lease, gives_way: bool = True, report: Callable[[Run], None] = lambda run: None
) -> None:
    """Advance the leased run. Whatever goes wrong ends in a state that somebody will act on."""
    run = lease.run
    try:
        advance(lease, gives_way, report)
    except LeaseLost:
        logger.info("Run %s is no longer this worker's.", run.pk)
    except SystemExit as error:
        fail(run, watchdog.exit_cause(error))
    except Exception as error:
        if disk.caused(error):
            disk.spend_reserve()
            fail(run, f"{disk.DISK_FULL} Make room, and then continue the run.")
        elif isinstance(error, DATABASE_AWAY):
            logger.error("Run %s waits for its lease to expire. The database: %s", run.pk, error)
            connection.close()
        elif isinstance(error, PolicyscopeError):
            fail(run, str(error))
        else:
            logger.exception("Run %s raised an error.", run.pk)
            fail(run, watchdog.cause() or f"{type(error).__name__}: {error}")


def advance(lease: Lease, gives_way: bool, report: Callable[[Run], None]) -> None:
    run = lease.run
    began = stored_at = time.monotonic()
    if run.behaviour.uses_kernels and not is_warm():
        run.compiling = bool(queue.held(run).update(compiling=True))
    report(run)
    for step in run.behaviour.steps(run, run.read_checkpoint(), lease.should_stop):
        store_patiently(run, step, time.monotonic() - stored_at, lease.stop_seen)
        stored_at = time.monotonic()
        report(run)
        if not run.is_active:
            return
        if gives_way and stored_at - began >= settings.TURN_SECONDS and queue.waiting().exists():
            queue.give_back(queue.held(run))
            return
    finish(run, *((Status.STOPPED, STOPPED) if lease.stop_seen else (Status.FINISHED, "")))


def store_patiently(run: Run, step: Step, seconds: float, stopped: bool) -> None:
    """Outlast a restart of the database, so that the step need not be computed again."""
    deadline = time.monotonic() + settings.LEASE_SECONDS
    while True:
        try:
            return store(run, step, seconds, stopped)
        except DATABASE_AWAY as error:
            if disk.caused(error) or time.monotonic() > deadline:
                raise
            connection.close()
            time.sleep(RETRY_SECONDS)


def check_finite(step: Step) -> None:
    """No database takes these in JSON, and its own message would not say so."""
    try:
        json.dumps([step.data, step.summary], allow_nan=False)
    except ValueError:
        raise PolicyscopeError(
            "A figure of this iteration is NaN or infinite. "
            "Check the environment's rewards and observations."
        ) from None


def store(run: Run, step: Step, seconds: float, stopped: bool) -> None:
    index = run.iteration_count
    check_finite(step)
    with transaction.atomic():
        row = queue.held(run).filter(iteration_count=index)
        if not row.update(
            iteration_count=index + 1,
            summary=step.summary,
            seconds=F("seconds") + seconds,
            losses=0,
            compiling=False,
        ):
            raise LeaseLost
        Iteration.objects.create(run=run, index=index, data=step.data)
        Checkpoint(run=run, data=step.checkpoint).save()
        for name, data in step.files.items():
            run.write_file(name, data)
        if step.on_store:
            step.on_store(run)
        if stopped:
            finish(run, Status.STOPPED, STOPPED)
        elif step.finished:
            finish(run, Status.FINISHED, step.finished)
    run.iteration_count, run.summary, run.compiling = index + 1, step.summary, False


def finish(run: Run, status: Status, message: str) -> None:
    queue.end(queue.held(run), status, message)
    run.status, run.message = status, message
    logger.info("Run %s %s. %s", run.pk, status, message)


def fail(run: Run, cause: str) -> None:
    logger.info("Run %s failed. %s", run.pk, cause)
    try:
        queue.fail(queue.held(run), cause)
    except DATABASE_AWAY as error:
        logger.error("Run %s waits for its lease to expire. The database: %s", run.pk, error)
        connection.close()
