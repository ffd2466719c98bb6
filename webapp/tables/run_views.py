"""A fit's page, and the data that it asks for."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import reverse

from synth_engine.errors import PolicyscopeError
from synth_engine.export import EXPORTS
from synth_engine.export.mathml import mathml
from synth_engine.language.dsl import parse_dsl
from synth_engine.language.evaluation import evaluate
from synth_engine.language.formula import formula
from synth_engine.language.parsing import parse
from synth_engine.language.programs import read_program
from webapp.accounts import access
from webapp.runs.models import Run
from webapp.runs.progress import progress
from webapp.tables.downloads import chosen_program, whole_number
from webapp.tables.fitting import examples_of, table_signature

CODE = ("python", "c", "latex")
_FITS = Run.objects.filter(kind="fit")


def run_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = access.readable(request, _FITS, pk)
    output, news = table_signature(run).output, _news(run, since=0)
    # A page that is saved as a file cannot ask for the programs of earlier iterations.
    is_offline = access.is_offline(request)
    shown = news["iterations"] if is_offline else news["iterations"][-1:]
    data = news | {
        "target": run.details["target"],
        "rows": run.details["rows"],
        "classes": {"number": None, "boolean": ("false", "true")}.get(output.kind, output.names),
        "actual": examples_of(run, "sample")[1].tolist(),
        "programs": _programs(run, {e["program"] for step in shown for e in step["front"]}),
        "newsUrl": reverse("tables:news", args=[pk]),
        "programUrl": reverse("tables:inspect", args=[pk]),
    }
    context = {
        "run": run,
        "data": data,
        "kind": output.kind,
        "exports": EXPORTS,
        "can_edit": access.is_owner(request, run),
    }
    return render(request, "tables/run.html", context)


@access.shareable
def news(request: HttpRequest, pk: int) -> JsonResponse:
    run = access.readable(request, _FITS, pk)
    try:
        return JsonResponse(_news(run, whole_number(request, "since") or 0))
    except PolicyscopeError as error:
        return JsonResponse({"error": str(error)}, status=400)


@access.shareable
def inspect(request: HttpRequest, pk: int) -> JsonResponse:
    run = access.readable(request, _FITS, pk)
    try:
        program = chosen_program(request, run)
        return JsonResponse(_programs(run, [program])[program])
    except PolicyscopeError as error:
        return JsonResponse({"error": str(error)}, status=400)


def _news(run: Run, since: int) -> dict[str, Any]:
    signature = table_signature(run)
    steps = list(run.iterations.filter(index__gte=since).values_list("data", flat=True))
    programs = {entry["program"] for step in steps for entry in step["front"]}
    return {
        "progress": progress(run),
        "iterations": steps,
        "formulas": {program: formula(parse(program), signature) for program in programs},
    }


def _programs(run: Run, programs: Iterable[str]) -> dict[str, dict[str, Any]]:
    signature, dsl = table_signature(run), parse_dsl(run.dsl_text)
    inputs, _ = examples_of(run, "sample")

    def describe(program: str) -> dict[str, Any]:
        term = read_program(program, signature, dsl)
        return {
            "mathml": mathml(term, signature),
            "code": {name: EXPORTS[name].render(term, signature, dsl) for name in CODE},
            "predicted": np.nan_to_num(evaluate(term, inputs, dsl)[:, 0]).tolist(),
        }

    return {program: describe(program) for program in programs}
