"""The list of runs, and its live updates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe

from webapp.accounts import access
from webapp.dashboard.examples import EXAMPLES
from webapp.dashboard.listing import LISTED_RUNS, RunFilter, chosen_runs
from webapp.dashboard.seeds import SeedSummary, summarise
from webapp.runs import queue
from webapp.runs.models import Run

RUNS_PER_PAGE = 25


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    runs, form = access.mine(request, LISTED_RUNS), RunFilter(request.GET)
    # Sorting ids alone keeps the runs' long columns out of the sort.
    ids = form.apply(runs).values_list("pk", flat=True)
    page = Paginator(ids, RUNS_PER_PAGE).get_page(request.GET.get("page"))
    shown = runs.in_bulk(list(page))
    context = {
        "form": form,
        "page": page,
        "rows": _rows([shown[pk] for pk in page if pk in shown]),
        "has_runs": bool(shown) or runs.exists(),
        "seeds": _seeds(request, form),
        "examples": EXAMPLES,
        "no_worker": not queue.live_workers(),
    }
    return render(request, "dashboard/index.html", context)


@require_safe
def status(request: HttpRequest) -> JsonResponse:
    """The runs named by `?run=` as they are now, with the summary of `?group=`."""
    rows = _rows(list(chosen_runs(request, request.GET)[:RUNS_PER_PAGE]))
    seeds = _seeds(request, RunFilter(request.GET))
    return JsonResponse(
        {
            "rows": {row["run"].pk: render_to_string("dashboard/row.html", row) for row in rows},
            "seeds": seeds and render_to_string("dashboard/seeds.html", {"seeds": seeds}),
            "noWorker": not queue.live_workers(),
        }
    )


def _rows(runs: Sequence[Run]) -> list[dict[str, Any]]:
    positions = queue.positions(runs)
    return [{"run": run, "position": positions.get(run.pk)} for run in runs]


def _seeds(request: HttpRequest, form: RunFilter) -> SeedSummary | None:
    form.is_valid()
    if not (group := form.cleaned_data.get("group")):
        return None
    runs = list(access.mine(request, Run).filter(group=group).only("name", "status", "summary"))
    return summarise(runs) if runs else None
