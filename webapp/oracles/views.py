"""The library of oracles, and each oracle's page."""

from __future__ import annotations

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import FileResponse, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from synth_engine.envs.episodes import TEST_SEEDS
from synth_engine.errors import PolicyscopeError
from synth_engine.export.mathml import mathml
from synth_engine.oracles.loading import BUILTIN_ORACLES
from synth_engine.oracles.program import ProgramOracle
from synth_engine.oracles.readings import CONTINUOUS_READINGS
from webapp.accounts import access
from webapp.dashboard.once import once
from webapp.oracles import heatmap, library
from webapp.oracles.models import Oracle
from webapp.runs.extraction import ORACLE_FILE
from webapp.runs.models import Run
from webapp.sharing.formats import attachment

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
    runs = access.mine(request, Run).filter(files__name=ORACLE_FILE, files__blob=oracle.digest)
    context: dict[str, Any] = {
        "oracle": oracle,
        "page": Paginator(runs, ROWS_PER_PAGE).get_page(request.GET.get("page")),
        "test_episodes": len(TEST_SEEDS),
    }
    try:
        task = oracle.task()
        context |= {"task": task, "map": heatmap.page_data(oracle)}
        if oracle.kind == "onnx" and not task.discrete:
            context["readings"] = CONTINUOUS_READINGS
        if oracle.kind == "program" and isinstance(loaded := oracle.load(), ProgramOracle):
            context["formula"] = mathml(loaded.term, task.signature)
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
    return attachment(bytes(oracle.data), oracle.name, "oracle")


@require_POST
@once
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
            library.change_reading(oracle, posted["reading"])
        else:
            library.measure_fully(oracle)
    except PolicyscopeError as error:
        messages.error(request, str(error))
    return redirect(oracle)


@require_POST
@once
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    oracle = access.owned(request, WITHOUT_DATA, pk)
    oracle.delete()
    messages.success(request, f"Deleted {oracle.name}. Its runs keep their own copies.")
    return redirect("oracles:index")
