"""The launch page."""

from __future__ import annotations

from functools import partial
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from synth_engine.errors import PolicyscopeError
from webapp.accounts import access
from webapp.dashboard.oracle_form import OracleForm
from webapp.dashboard.search_form import CLONED_DSL, SearchForm
from webapp.extractions.launching import default_name, launch_extraction
from webapp.forms.environment import as_field_values
from webapp.forms.settings import as_preset_and_changes, preset_values, typical_step
from webapp.oracles import library
from webapp.oracles.models import Oracle
from webapp.runs.environments import is_uploaded_mdp
from webapp.runs.models import Run


@require_http_methods(["GET", "POST"])
def launch(request: HttpRequest) -> HttpResponse:
    """Any field can be filled in from the query, and `?clone=` fills them in from a run."""
    user = access.user_of(request)
    cloned, initial = _cloned_run(request), request.GET.dict()
    if cloned:
        initial |= _values_of(cloned)
    posted = request.POST if request.method == "POST" else None
    source = OracleForm(user, posted, request.FILES, initial)
    search = SearchForm(user, cloned, posted, initial)
    if source.is_valid() and (runs := _start(request, source, search)):
        group = runs[0].group
        return redirect(f"{reverse('dashboard:index')}?group={group}" if group else runs[0])
    context = {
        "source": source,
        "search": search,
        "sent": source.is_bound,
        "preset_values": preset_values(),
    }
    return render(request, "dashboard/launch.html", context)


@require_POST
def check_oracle(request: HttpRequest) -> HttpResponse:
    """Imports and measures the oracle as soon as it is chosen, before Start is pressed."""
    source = OracleForm(access.user_of(request), request.POST, request.FILES)
    source.full_clean()
    return render(request, "oracles/source.html", {"source": source})


@require_POST
def estimate(request: HttpRequest) -> HttpResponse:
    """How large a step of exact search would be, once the oracle has been shown."""
    search = SearchForm(access.user_of(request), _cloned_run(request), request.POST)
    context: dict[str, object] = {}
    is_exact = search.is_valid() and search.cleaned_data["settings"].search == "exact"
    shown = request.POST.get("shown", "")
    if is_exact and shown.isdecimal():
        dsl, settings = search.cleaned_data["dsl"], search.cleaned_data["settings"]
        oracle = access.owned(request, Oracle.with_unlisted.defer("data"), shown)
        try:
            context["tokens"], context["step"] = typical_step(oracle.task(), dsl, settings)
        except PolicyscopeError as error:
            context["error"] = str(error)
    return render(request, "dashboard/estimate.html", context)


def _cloned_run(request: HttpRequest) -> Run | None:
    if "clone" not in request.GET:
        return None
    return access.owned(request, Run.objects.filter(kind="extract"), request.GET["clone"])


def _values_of(run: Run) -> dict[str, Any]:
    values = as_preset_and_changes(run.settings) | {"dsl": CLONED_DSL}
    # A name that was made up from the oracle's is made up again, from whichever is chosen.
    made_up = partial(default_name, run.env_id, oracle_name=run.oracle_name)
    if run.name not in (made_up(run.env_kwargs), made_up({})):
        values["name"] = run.name
    if not run.oracle_name or (run.env_kwargs and not is_uploaded_mdp(run.env_id)):
        values |= as_field_values(run.env_id, run.env_kwargs)
    return values


def _start(request: HttpRequest, source: OracleForm, search: SearchForm) -> list[Run]:
    """The new runs, or none if the forms have something to say first."""
    task, oracle = source.cleaned_data["task"], source.cleaned_data["oracle"]
    search.check_against(task, has_oracle=oracle is not None)
    if not search.is_valid() or not source.is_accepted:
        return []
    chosen, runs = search.cleaned_data, []
    with search.blaming("seeds" if chosen["seeds"] else None):
        runs = launch_extraction(
            source.user,
            task,
            bytes(oracle.data) if oracle else None,
            oracle.name if oracle else "",
            chosen["dsl"],
            chosen["settings"],
            chosen["name"],
            chosen["seeds"] or 1,
        )
        source.finish()
    if runs and oracle:
        library.settle(oracle)
        if request.POST.get("shown") != str(oracle.pk):
            messages.info(request, oracle.summary)
    return runs
