"""What the run page's panel and the report are given."""

from __future__ import annotations

from django.http import HttpRequest

from webapp.accounts import access
from webapp.checks import reading
from webapp.checks.models import Check
from webapp.checks.reading import Json
from webapp.runs.models import Run
from webapp.runs.programs import holds


def visible_checks(request: HttpRequest, run: Run) -> list[Check]:
    """A draft that its owner checked but never saved or shared is not for guests."""
    return [check for check in reading.current(run) if may_see(request, run, check.program)]


def may_see(request: HttpRequest, run: Run, program: str) -> bool:
    return (
        access.is_owner(request, run) or holds(run, program) or access.was_shared(request, program)
    )


def listing(request: HttpRequest, run: Run) -> Json:
    return {"checks": list(map(reading.as_json, visible_checks(request, run)))}
