from __future__ import annotations

from typing import Any

from django import template
from django.http import HttpRequest
from django.urls import reverse

from synth_engine.checking.requirements import columns_of
from synth_engine.checking.variation import DELAY, NOISE, noisy_columns
from webapp.accounts import access
from webapp.checks import panel, reading
from webapp.runs.inputs import task_of
from webapp.runs.models import Run

register = template.Library()


@register.simple_tag
def checks_panel(request: HttpRequest, run: Run) -> dict[str, Any]:
    page = panel.listing(request, run)
    # A search stores its own verdicts as it ends.
    page["awaited"] = run.is_active and bool(run.settings.get("requirements"))
    if not access.is_offline(request):
        names = ("index", "start", "stop", "report")
        page["urls"] = {name: reverse(f"checks:{name}", args=[run.pk]) for name in names}
    if not access.is_owner(request, run):
        return {"page": page}
    task, (requirements, vary) = task_of(run), reading.requirements_of(run)
    return {
        "page": page,
        "requirements": "\n".join(requirements),
        "vary": "\n".join(f"{name}={low:.12g}:{high:.12g}" for name, low, high in vary),
        "names": [column.name for column in columns_of(task)],
        "variable": [*task.parameters, *[NOISE] * bool(noisy_columns(task)), DELAY],
    }
