"""Which run goes next, and handing it to exactly one worker.

Owners take turns, and so do one owner's runs. Leases are timed by the database's clock, since
workers' clocks may differ.
"""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.db.models import Count, F, Min, QuerySet
from django.db.models.expressions import Combinable
from django.db.models.functions import Coalesce, Now
from django.utils import timezone

from webapp.runs.launching import STOPPED
from webapp.runs.models import Run, Status, Worker

logger = logging.getLogger(__name__)

MOST_LOSSES = 3
# An idle worker would have taken a run by then.
STALLED_AFTER = timedelta(seconds=1)


def lease_length() -> timedelta:
    return timedelta(seconds=settings.LEASE_SECONDS)


def lease_end() -> Combinable:
    return Now() + lease_length()


def waiting() -> QuerySet[Run]:
    return Run.objects.filter(status=Status.QUEUED).order_by("queued_at", "pk")


def held(run: Run) -> QuerySet[Run]:
    """The run's row, as long as nobody has taken the run since this copy was claimed."""
    return Run.objects.filter(pk=run.pk, token=run.token)


def owners_in_turn() -> list[tuple[int, int]]:
    """Each waiting owner and their number of waiting runs; whoever was served last comes last."""
    owners = waiting().order_by().values("owner").annotate(runs=Count("pk"), since=Min("queued_at"))

    def precedence(owner: int) -> float:
        served = Run.objects.filter(owner=owner, served_at__isnull=False).order_by("-served_at")
        latest = served.values_list("served_at", flat=True).first()
        return latest.timestamp() if latest else 0.0

    ordered = sorted(owners, key=lambda row: (precedence(row["owner"]), row["since"]))
    return [(row["owner"], row["runs"]) for row in ordered]


def claim_next() -> Run | None:
    while owners := owners_in_turn():
        run = waiting().filter(owner=owners[0][0]).first()
        if run and claim(run):
            return run
    return None


def claim_stalled() -> Run | None:
    """A run to lend a slot to: an owner's only one going, or a second for its first turn."""
    going = Run.objects.filter(status=Status.RUNNING).order_by()
    counts = dict(going.values_list("owner").annotate(Count("pk")))
    stalled = waiting().filter(queued_at__lt=timezone.now() - STALLED_AFTER)
    for owner in sorted(dict(owners_in_turn()), key=counts.__contains__):
        runs = stalled.filter(owner=owner)
        if counts.get(owner, 0) > 1:
            continue
        run = (runs.filter(served_at=None) if owner in counts else runs).first()
        if run and claim(run):
            return run
    return None


def claim(run: Run) -> bool:
    with transaction.atomic():
        claimed = Run.objects.filter(pk=run.pk, token=run.token, status=Status.QUEUED).update(
            status=Status.RUNNING,
            token=F("token") + 1,
            lease_until=lease_end(),
            served_at=timezone.now(),
            started_at=Coalesce("started_at", Now()),
        )
        if claimed:
            run.refresh_from_db()
    return bool(claimed)


def give_back(rows: QuerySet[Run]) -> None:
    """Put running runs at the back of the queue, but end those that were asked to stop."""
    with transaction.atomic():
        rows.filter(status=Status.RUNNING, stop_requested=False).update(
            status=Status.QUEUED, token=F("token") + 1, queued_at=timezone.now(), compiling=False
        )
        end(rows, Status.STOPPED, STOPPED)


def end(rows: QuerySet[Run], status: Status, message: str) -> None:
    rows.update(
        status=status,
        message=message,
        token=F("token") + 1,
        ended_at=timezone.now(),
        compiling=False,
    )


def fail(rows: QuerySet[Run], cause: str) -> None:
    """A run that was asked to stop has stopped, whatever happened next."""
    with transaction.atomic():
        end(rows.filter(stop_requested=True), Status.STOPPED, f"{STOPPED} {cause}")
        end(rows, Status.FAILED, cause)


def lose(rows: QuerySet[Run]) -> None:
    """The run's process is gone, for no known fault of the run's. It is tried a few times."""
    with transaction.atomic():
        if not (run := rows.select_for_update().only("token").first()):
            return
        logger.warning("Run %s lost its worker.", run.pk)
        held(run).update(losses=F("losses") + 1)
        end(
            held(run).filter(losses__gte=MOST_LOSSES, stop_requested=False),
            Status.FAILED,
            f"The worker was lost {MOST_LOSSES} times in a row on this iteration. It may have "
            "run out of memory, or been unable to write to the database.",
        )
        give_back(held(run))


def limit_idle_transactions() -> None:
    """Keep a process that freezes inside a transaction from locking its run for ever."""

    def limit(connection: BaseDatabaseWrapper, **_: Any) -> None:
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(
                    "SELECT set_config('idle_in_transaction_session_timeout', %s, false)",
                    [f"{settings.LEASE_SECONDS}s"],
                )

    connection_created.connect(limit, weak=False)


def recover_expired() -> None:
    """Take runs away from workers that have gone silent."""
    expired = Run.objects.filter(status=Status.RUNNING, lease_until__lt=Now())
    for run in expired:
        if run.stop_requested:
            # The token stays, so a worker that was only slow can still store its best so far.
            expired.filter(pk=run.pk, token=run.token).update(
                status=Status.STOPPED, message=STOPPED, ended_at=timezone.now(), compiling=False
            )
        else:
            lose(expired.filter(pk=run.pk, token=run.token))


def positions(runs: Iterable[Run]) -> dict[int, int]:
    """The place in the queue, from 1, of each of these runs that is waiting."""
    wanted = [run for run in runs if run.status == Status.QUEUED]
    if not wanted:
        return {}
    owners = owners_in_turn()
    rows = waiting().filter(owner__in={run.owner_id for run in wanted})
    lines: defaultdict[int, list[int]] = defaultdict(list)
    for owner, pk in rows.values_list("owner", "pk"):
        lines[owner].append(pk)
    return {
        run.pk: place(owners, run.owner_id, lines[run.owner_id].index(run.pk))
        for run in wanted
        if run.pk in lines[run.owner_id]
    }


def place(owners: list[tuple[int, int]], owner: int, own_runs_ahead: int) -> int:
    """Each owner gets one turn per round, and those before `owner` get theirs first."""
    ahead, extra_turn = own_runs_ahead, 1
    for other, runs in owners:
        if other == owner:
            extra_turn = 0
        else:
            ahead += min(runs, own_runs_ahead + extra_turn)
    return ahead + 1


def position(run: Run) -> int | None:
    return positions([run]).get(run.pk)


def alive() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=Now() - lease_length())


def live_workers() -> int:
    return alive().count()
