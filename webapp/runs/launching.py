"""Starting, stopping and continuing runs: the same code for forms, commands and the API."""

from __future__ import annotations

import logging
import platform
from collections.abc import Mapping
from datetime import timedelta
from functools import cache
from importlib.metadata import version
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F
from django.db.models.functions import Now
from django.utils import timezone

import synth_engine
from synth_engine import limits
from synth_engine.errors import LimitError, PolicyscopeError
from webapp.runs.guardian import note_held
from webapp.runs.models import ACTIVE, Run, Status

logger = logging.getLogger(__name__)

STOPPED = "Stopped on request."
NAME_LENGTH = 200
# A worker has this long to hand in its best so far before the sweeper calls the run stopped.
STOP_GRACE = timedelta(seconds=1.25)


def launch(
    owner: User,
    kind: str,
    name: str,
    *,
    files: Mapping[str, bytes] | None = None,
    here: bool = False,
    **fields: Any,
) -> Run:
    """Queue a run with the given `Run` fields.

    With `here`, no worker takes it: the caller holds its lease, and runs it with `run_here`.
    """
    fields.setdefault("planned_iterations", fields.get("settings", {}).get("iterations", 1))
    run = Run(owner=owner, kind=kind, name=name[:NAME_LENGTH], versions=versions(), **fields)
    # A DSL file may give a name of any length.
    run.dsl_name = run.dsl_name[:NAME_LENGTH]
    with transaction.atomic():
        if not here:
            check_room(owner.pk)
        run.save()
        for file_name, data in (files or {}).items():
            run.write_file(file_name, data)
        _hand_over(run, here)
    return run


def stop(run: Run) -> None:
    """End the run, keeping the best so far. A running one has ended within two seconds."""
    row = Run.objects.filter(pk=run.pk)
    with transaction.atomic():
        row.filter(status__in=ACTIVE, stop_requested=False).update(
            stop_requested=True, lease_until=Now() + STOP_GRACE
        )
        row.filter(status=Status.QUEUED).update(
            status=Status.STOPPED, message=STOPPED, ended_at=timezone.now(), token=F("token") + 1
        )
    run.refresh_from_db()


def continue_run(run: Run, iterations: int | None = None, here: bool = False) -> None:
    """Queue an ended run for more iterations.

    By default it does those that it had left or, with none left, as many again. `here` is as for
    `launch`, and also takes over a run that waits for a worker.
    """
    with transaction.atomic():
        run.refresh_from_db(from_queryset=Run.objects.select_for_update())
        if run.is_active and not (here and run.status == Status.QUEUED):
            raise PolicyscopeError(f"This run is still {run.status}.")
        if run.behaviour.continuable:
            extend(run, iterations)
        elif run.status not in (Status.FAILED, Status.QUEUED):
            raise PolicyscopeError("This kind of run cannot be continued. Start a new one.")
        if not here:
            check_room(run.owner_id)
        run.status, run.message, run.ended_at = Status.QUEUED, "", None
        run.queued_at, run.losses, run.stop_requested = timezone.now(), 0, False
        run.token += 1
        run.save()
        _hand_over(run, here)


def _hand_over(run: Run, here: bool) -> None:
    if here:
        from webapp.runs.queue import claim

        claim(run)
        note_held(run.pk, run.token)
    else:
        transaction.on_commit(wake_worker)


def extend(run: Run, iterations: int | None) -> None:
    if iterations is None:
        left = run.planned_iterations - run.iteration_count
        iterations = left if left > 0 else run.planned_iterations
    if iterations < 1:
        raise PolicyscopeError("Continue for at least one iteration.")
    total = run.iteration_count + iterations
    if total > limits.ITERATIONS:
        raise LimitError(f"A run has at most {limits.ITERATIONS:,} iterations, not {total:,}.")
    if run.behaviour.check_length:
        run.behaviour.check_length(run, total)
    run.planned_iterations = run.settings["iterations"] = total


def check_room(owner_id: int) -> None:
    if Run.objects.filter(owner_id=owner_id, status__in=ACTIVE).count() >= limits.QUEUED_RUNS:
        raise LimitError(
            f"You have {limits.QUEUED_RUNS} runs queued or running, which is the limit. "
            "Wait for some to end, or stop them."
        )


def wake_worker() -> None:
    from webapp.celery import send_wake_up

    try:
        send_wake_up()
    except Exception as error:
        logger.warning("The broker took no message, so the sweeper will send one: %s", error)


@cache
def versions() -> dict[str, str]:
    own = {"policyscope": synth_engine.__version__, "python": platform.python_version()}
    return own | {name: version(name) for name in ("numpy", "numba", "gymnasium")}
