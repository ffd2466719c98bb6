from __future__ import annotations

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from synth_engine.errors import PolicyscopeError
from webapp.accounts import access
from webapp.mdps import downloads, solves
from webapp.mdps.forms import FORMS
from webapp.runs.intervals import with_margin
from webapp.runs.models import Run, Status
from webapp.runs.progress import progress

SOLVES = Run.objects.filter(kind="solve")


def index(request: HttpRequest) -> HttpResponse:
    chosen = request.GET.get("source", "tiles")
    if chosen not in FORMS:
        raise Http404
    posted = (request.POST, request.FILES) if request.method == "POST" else ()
    named = {name: request.GET[name] for name in ("env", "kwargs") if name in request.GET}
    form = FORMS[chosen](*posted, **named)
    if form.is_valid():
        with form.blaming():
            user = access.user_of(request)
            return redirect(solves.launch_solve(user, form.source(), **form.choices()))
    context = {
        "form": form,
        "chosen": chosen,
        "sources": {key: kind.title for key, kind in FORMS.items()},
    }
    return render(request, "mdps/index.html", context)


@access.shareable
@require_safe
def run_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = access.readable(request, SOLVES, pk)
    outcomes = list(run.counted_iterations().values_list("data", flat=True))
    first = outcomes[0] if outcomes else {}
    context: dict[str, Any] = {
        "run": run,
        "can_edit": access.is_owner(request, run),
        "outcomes": outcomes,
        "first": first,
        "page": {
            "outcomes": outcomes,
            "earned": with_margin(first.get("returns", {}).get("gymnasium")),
            "progress": _progress(run),
            "status_url": reverse("mdps:status", args=[pk]),
        },
    }
    return render(request, "mdps/run.html", context)


@access.shareable
@require_safe
def status(request: HttpRequest, pk: int) -> JsonResponse:
    return JsonResponse(_progress(access.readable(request, SOLVES, pk)))


def _progress(run: Run) -> dict[str, Any]:
    told = progress(run)
    if run.status == Status.RUNNING and not told["stopping"]:
        told["text"] = "Solving. The first solve on a machine also compiles its kernels."
    return told


@access.slow
@require_safe
def solution(request: HttpRequest, pk: int) -> HttpResponseBase:
    run = access.owned(request, SOLVES, pk)
    try:
        return downloads.solution_csv(run)
    except PolicyscopeError as error:
        return _refuse(request, run, error)


@require_POST
def compare(request: HttpRequest, pk: int) -> HttpResponse:
    run = access.owned(request, SOLVES, pk)
    try:
        choices = run.settings | {"method": "policy", "beside": "value"}
        return redirect(solves.launch_solve(run.owner, solves.source_of(run), **choices))
    except PolicyscopeError as error:
        return _refuse(request, run, error)


def _refuse(request: HttpRequest, run: Run, error: PolicyscopeError) -> HttpResponse:
    messages.error(request, str(error))
    return redirect(run)
