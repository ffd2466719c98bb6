"""Which run goes next, and handing it to exactly one worker.

Owners take turns, and so do one owner's runs. Leases are timed by the database's clock, since
workers' clocks may differ.
"""

from __future__ import annotations

import logging
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Count, F, Min, QuerySet
from django.db.models.expressions import Combinable
from django.db.models.functions import Coalesce, Now
from django.utils import timezone

from webapp.runs.launching import STOPPED
from webapp.runs.models import Run, Status, Worker

logger = logging.getLogger(__name__)

MOST_LOSSES = 3


def lease_length() -> timedelta:
    return timedelta(seconds=settings.LEASE_SECONDS)


def lease_end() -> Combinable:
    return Now() + lease_length()


def waiting() -> QuerySet[Run]:
    return Run.objects.filter(status=Status.QUEUED).order_by("queued_at", "pk")


def held(run: Run) -> QuerySet[Run]:
    """The run's row, as long as nobody has taken the run since this copy was claimed."""
    return Run.objects.filter(pk=run.pk, token=run.token, status=Status.RUNNING)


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
        rows.filter(stop_requested=False).update(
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


def recover_expired() -> None:
    """Take runs away from workers that have gone silent."""
    expired = Run.objects.filter(status=Status.RUNNING, lease_until__lt=Now())
    for run in expired:
        with transaction.atomic():
            if not expired.filter(pk=run.pk, token=run.token).update(losses=F("losses") + 1):
                continue
            logger.warning("Run %s lost its worker.", run.pk)
            end(
                held(run).filter(losses__gte=MOST_LOSSES, stop_requested=False),
                Status.FAILED,
                f"The worker was lost {MOST_LOSSES} times in a row on this iteration. It may have "
                "run out of memory, or the database may have refused the results.",
            )
            give_back(held(run))


def position(run: Run) -> int | None:
    """The run's place in the queue, from 1, if it is waiting."""
    if run.status != Status.QUEUED:
        return None
    rounds = waiting().filter(owner=run.owner_id, queued_at__lt=run.queued_at).count()
    place, extra_turn = rounds + 1, 1
    for owner, runs in owners_in_turn():
        if owner == run.owner_id:
            extra_turn = 0
        else:
            place += min(runs, rounds + extra_turn)
    return place


def live_workers() -> int:
    return Worker.objects.filter(seen_at__gt=Now() - lease_length()).count()
