"""Choosing what to add to a comparison: first a run, then something of that run's."""

from __future__ import annotations

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from synth_engine.errors import PolicyscopeError
from webapp.accounts import access
from webapp.inspector import history
from webapp.inspector.wire import as_formula
from webapp.runs.inputs import has_oracle, task_of
from webapp.runs.programs import INSPECTABLE_RUNS

LISTED_RUNS = 20


@require_safe
def choices(request: HttpRequest) -> HttpResponse:
    runs = access.mine(request, INSPECTABLE_RUNS).filter(iteration_count__gt=0)
    if "run" in request.GET:
        run = access.owned(request, runs, request.GET["run"])
        try:
            signature = task_of(run).signature
        except PolicyscopeError as error:
            return render(request, "inspector/choose_run.html", {"problem": error})
        record = run.iterations.latest("index").record
        entries = sorted(record.front, key=lambda entry: entry != record.best)
        front = [(entry, as_formula(entry.program, signature)) for entry in entries]
        context = {"run": run, "front": front, "best": record.best, "has_oracle": has_oracle(run)}
        context["saved"] = history.saved_edits(run)
        return render(request, "inspector/choose_program.html", context)
    if env_id := request.GET.get("env"):
        runs = runs.filter(env_id=env_id)
    for word in request.GET.get("q", "").split()[:10]:
        runs = runs.filter(
            Q(name__icontains=word) | Q(env_id__icontains=word) | Q(oracle_name__icontains=word)
        )
    found = list(runs[: LISTED_RUNS + 1])
    listing = {"found": found[:LISTED_RUNS], "has_more": len(found) > LISTED_RUNS}
    return render(request, "inspector/choose_run.html", listing)
