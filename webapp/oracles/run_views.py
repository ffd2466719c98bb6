"""The pages of runs that train a network, and keeping what a run made as an oracle."""

from __future__ import annotations

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from synth_engine.errors import PolicyscopeError
from webapp.accounts import access
from webapp.inspector.comparing import settings_of
from webapp.inspector.views import run_page
from webapp.oracles import results
from webapp.runs.intervals import with_margin
from webapp.runs.models import Run
from webapp.runs.progress import progress

TRAINING_RUNS = Run.objects.filter(kind="train")


@access.shareable
def training_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = access.readable(request, TRAINING_RUNS, pk)
    context = {
        "run": run,
        "can_edit": access.is_owner(request, run),
        "news": _news(run, 0),
        "settings": settings_of(run),
    }
    return render(request, "oracles/training.html", context)


@access.shareable
def curve(request: HttpRequest, pk: int) -> JsonResponse:
    run = access.readable(request, TRAINING_RUNS, pk)
    after = request.GET.get("after", "")
    return JsonResponse(_news(run, int(after) if after.isdecimal() and len(after) < 9 else 0))


def projection_page(request: HttpRequest, pk: int) -> HttpResponseBase:
    return run_page(request, pk, template="oracles/projection.html")


@require_POST
def adopt(request: HttpRequest, pk: int) -> HttpResponse:
    """A solve's page offers this as the way to an extraction, so it goes on to New run."""
    run = access.owned(request, Run, pk)
    try:
        oracle = results.adopt(run)
    except PolicyscopeError as error:
        messages.error(request, str(error))
        return redirect(run)
    is_solve = run.kind == "solve"
    return redirect(f"{reverse('dashboard:launch')}?oracle={oracle.pk}" if is_solve else oracle)


def _news(run: Run, after: int) -> dict[str, Any]:
    rows = run.counted_iterations(after)
    return progress(run) | {"points": list(map(with_margin, rows.values_list("data", flat=True)))}
