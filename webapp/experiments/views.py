from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render

from synth_engine.errors import PolicyscopeError
from synth_engine.experiments.settings import TITLES, make_reproduction
from webapp.accounts import access
from webapp.experiments.forms import ReproductionForm
from webapp.experiments.report import report
from webapp.experiments.reproductions import launch_reproduction
from webapp.runs.models import Run
from webapp.runs.progress import progress

REPRODUCTIONS = Run.objects.filter(kind="reproduce")
RUNS_LISTED = 10


def index(request: HttpRequest) -> HttpResponse:
    chosen = request.POST.get("experiment", "")
    forms = {
        name: ReproductionForm(name, request.POST if name == chosen else None) for name in TITLES
    }
    if chosen in forms and forms[chosen].is_valid():
        try:
            reproduction = make_reproduction(experiment=chosen, **forms[chosen].cleaned_data)
            return redirect(launch_reproduction(access.user_of(request), reproduction))
        except PolicyscopeError as error:
            forms[chosen].add_error(None, str(error))
    context = {
        "experiments": [(name, TITLES[name], form) for name, form in forms.items()],
        "runs": access.mine(request, REPRODUCTIONS)[:RUNS_LISTED],
    }
    return render(request, "experiments/index.html", context)


@access.shareable
def run_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = access.readable(request, REPRODUCTIONS, pk)
    context = {
        "run": run,
        "name": run.settings.get("experiment"),
        "can_edit": access.is_owner(request, run),
        "news": _news(request, run),
    }
    return render(request, "experiments/run.html", context)


@access.shareable
def news(request: HttpRequest, pk: int) -> JsonResponse:
    """The run's status, and its report unless the page has `seen` all its steps."""
    run = access.readable(request, REPRODUCTIONS, pk)
    is_seen = request.GET.get("seen") == str(run.iteration_count)
    return JsonResponse(progress(run) if is_seen else _news(request, run))


def _news(request: HttpRequest, run: Run) -> dict[str, Any]:
    try:
        return progress(run) | {"report": report(run, with_links=access.is_owner(request, run))}
    except PolicyscopeError as error:
        return progress(run) | {"status": "failed", "text": str(error)}
