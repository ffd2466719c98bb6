"""Checking a run's programs against requirements, and stressing them."""

from datetime import datetime
from typing import Any, Literal

from django.http import Http404, HttpRequest
from ninja import Field, Router, Schema, Status
from pydantic import FiniteFloat

from webapp.accounts import access
from webapp.checks import reading
from webapp.checks.launching import launch_check, stop_check
from webapp.checks.models import Check
from webapp.runs.models import Run
from webapp.runs.programs import choose_entry

router = Router(tags=["Checks"])


class CheckWish(Schema, extra="forbid"):
    what: Literal["verify", "stress"] = "verify"
    program: str = Field("", description="By default, the run's recommended program.")
    requirements: list[str] = Field([], examples=[["everywhere abs(torque) < 1.6"]])
    vary: dict[str, tuple[FiniteFloat, FiniteFloat]] = Field(
        {}, description="The low and the high of each thing to vary.", examples=[{}]
    )
    effort: FiniteFloat = 1.0


class CheckOut(Schema):
    id: int
    what: str
    program: str
    requirements: list[str]
    vary: dict[str, tuple[float, float]]
    effort: float
    imported: bool = Field(description="Whether its results came in a run file, unconfirmed.")
    created_at: datetime
    is_active: bool
    progress: dict[str, Any] | None = Field(description="Null if it was no job of its own.")
    results: list[dict[str, Any]] = Field(
        description="A verdict for each requirement, or the parts of a stress, as far as they go."
    )


@router.get("/{int:id}/checks", response=list[CheckOut], url_name="checks")
def list_checks(request: HttpRequest, id: int) -> list[dict[str, Any]]:
    """Newest first, the latest checks of each program."""
    return list(map(_described, reading.current(access.owned(request, Run, id))))


@router.post("/{int:id}/checks", response={201: CheckOut}, url_name="checks")
def start_a_check(request: HttpRequest, id: int, wish: CheckWish) -> Status[dict[str, Any]]:
    run = access.owned(request, Run, id)
    program = wish.program or choose_entry(run).program
    check = launch_check(run, wish.what, program, wish.requirements, wish.vary, wish.effort)
    return Status(201, _described(check))


@router.get("/{int:id}/checks/{int:check}", response=CheckOut, url_name="check")
def poll_a_check(request: HttpRequest, id: int, check: int) -> dict[str, Any]:
    """Ask again until `is_active` is false."""
    return _described(_owned(request, id, check))


@router.post("/{int:id}/checks/{int:check}/stop", response=CheckOut, url_name="stop_check")
def stop_a_check(request: HttpRequest, id: int, check: int) -> dict[str, Any]:
    """End it, keeping the results so far."""
    stop_check(_owned(request, id, check))
    return _described(_owned(request, id, check))


def _owned(request: HttpRequest, run: int, check: int) -> Check:
    # One query, so that the results agree with the job's status.
    found = access.owned(request, Run, run).checks.select_related("job").filter(pk=check).first()
    if not found:
        raise Http404
    return found


def _described(check: Check) -> dict[str, Any]:
    is_active = bool(check.job and check.job.is_active)
    return reading.as_json(check) | {"vary": check.ranges, "is_active": is_active}
