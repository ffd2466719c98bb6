"""The library of oracles, and each oracle's page."""

from __future__ import annotations

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import FileResponse, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from synth_engine.envs.episodes import TEST_SEEDS
from synth_engine.errors import PolicyscopeError
from synth_engine.export.mathml import equations
from synth_engine.language.rescaling import in_real_units
from synth_engine.oracles.loading import BUILTIN_ORACLES
from synth_engine.oracles.program import ProgramOracle
from synth_engine.oracles.readings import readings_of
from synth_engine.oracles.stored import StorableOracle
from webapp.accounts import access
from webapp.exports.attachments import attachment
from webapp.oracles import heatmap, library
from webapp.oracles.models import Oracle
from webapp.runs.environments import is_uploaded_mdp
from webapp.runs.inputs import ORACLE_FILE
from webapp.runs.models import Run

ROWS_PER_PAGE = 25
WITHOUT_DATA = Oracle.objects.defer("data")


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    oracles = access.mine(request, WITHOUT_DATA).defer("env_kwargs")
    context = {
        "page": Paginator(oracles, ROWS_PER_PAGE).get_page(request.GET.get("page")),
        "builtins": BUILTIN_ORACLES,
    }
    return render(request, "oracles/index.html", context)


@require_safe
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    oracle = access.owned(request, WITHOUT_DATA, pk)
    context: dict[str, Any] = {
        "oracle": oracle,
        "page": Paginator(_runs_of(oracle), ROWS_PER_PAGE).get_page(request.GET.get("page")),
        "test_episodes": len(TEST_SEEDS),
    }
    try:
        task = oracle.task()
        context |= {"task": task, "map": heatmap.page_data(oracle)}
        context |= _particulars(oracle.load())
    except PolicyscopeError as error:
        context["problem"] = error
    return render(request, "oracles/detail.html", context)


@require_safe
def action_map(request: HttpRequest, pk: int) -> JsonResponse:
    oracle = access.owned(request, WITHOUT_DATA, pk)
    try:
        return JsonResponse(heatmap.action_map(oracle, request.GET.dict()))
    except PolicyscopeError as error:
        return JsonResponse({"unavailable": str(error)})


@require_safe
def download(request: HttpRequest, pk: int) -> FileResponse:
    oracle = access.owned(request, Oracle, pk)
    return attachment(library.file_of(oracle), oracle.name, "oracle")


@require_POST
def builtin(request: HttpRequest) -> HttpResponse:
    try:
        return redirect(
            library.builtin_oracle(access.user_of(request), request.POST.get("name", ""))
        )
    except PolicyscopeError as error:
        messages.error(request, str(error))
        return redirect("oracles:index")


@require_POST
def change(request: HttpRequest, pk: int) -> HttpResponse:
    """Rename it, read its output another way, or measure it in full."""
    oracle, posted = access.owned(request, Oracle, pk), request.POST
    try:
        if "name" in posted:
            library.rename(oracle, posted["name"])
        elif "reading" in posted:
            library.change_reading(oracle, posted["reading"], posted.get("output", ""))
        else:
            library.measure_fully(oracle)
    except PolicyscopeError as error:
        messages.error(request, str(error))
    return redirect(oracle)


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    oracle = access.owned(request, WITHOUT_DATA, pk)
    oracle.delete()
    messages.success(request, f"Deleted {oracle.name}. Its runs keep their own copies.")
    return redirect("oracles:index")


def _runs_of(oracle: Oracle) -> QuerySet[Run]:
    """Those that learnt from the same bytes, under the same arguments."""
    runs = Run.objects.filter(
        owner=oracle.owner, files__name=ORACLE_FILE, files__blob=oracle.digest
    )
    if is_uploaded_mdp(oracle.env_id):
        return runs
    # In Python, because SQLite would compare the JSON as text.
    given = runs.values_list("pk", "env_kwargs")
    return runs.filter(pk__in=[pk for pk, kwargs in given if kwargs == oracle.env_kwargs])


def _particulars(loaded: StorableOracle) -> dict[str, Any]:
    signature = loaded.task.signature
    if isinstance(loaded, ProgramOracle):
        term = in_real_units(loaded.term, signature.output, loaded.dsl)
        return {"equations": equations(term, signature)}
    outputs = getattr(loaded, "outputs", [])
    if len(outputs) > 1 or (outputs and not loaded.task.discrete):
        return {
            "readings": readings_of(loaded.task),
            "outputs": outputs,
            "taken": loaded.describe()["Graph output"],
        }
    return {}
