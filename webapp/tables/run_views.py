"""A fit's page, and the data that it asks for."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from synth_engine.errors import PolicyscopeError
from synth_engine.examples import holds_out
from synth_engine.export import EXPORTS
from synth_engine.language.dsl import parse_dsl
from synth_engine.language.programs import read_program
from synth_engine.search.front import RULES
from synth_engine.tables import Examples
from webapp.accounts import access
from webapp.exports.downloads import chosen_program, whole_number
from webapp.inspector import views as inspector
from webapp.inspector.describing import CODE, description
from webapp.inspector.wire import as_formula
from webapp.runs.models import Run
from webapp.runs.programs import selected_program
from webapp.runs.progress import progress
from webapp.tables.downloads import predictions_file
from webapp.tables.fitting import table_signature
from webapp.tables.predictions import classes_of, predict
from webapp.tables.stored_rows import sample_of

MOST_IN_A_FILE = 200
_FITS = Run.objects.filter(kind="fit")


def run_page(request: HttpRequest, pk: int) -> HttpResponseBase:
    run = access.readable(request, _FITS, pk)
    if run.env_id:
        return inspector.run_page(request, pk, "tables/log.html")
    output, news, sample = table_signature(run).output, _news(run, since=0), _sample(request, run)
    data = news | {
        "targets": output.names if output.width > 1 else [run.details["target"]],
        "heldOut": holds_out(run.details["rows"], run.details.get("episodes") or None),
        "classes": classes_of(output),
        "sample": sample and _describe_sample(sample),
        "programs": _programs(run, _sent_at_once(request, run, news["iterations"]), sample),
        "newsUrl": reverse("tables:news", args=[pk]),
        "programUrl": reverse("tables:inspect", args=[pk]),
    }
    context = {
        "run": run,
        "data": data,
        "kind": output.kind,
        "rule": RULES["fidelity"],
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
        return JsonResponse(_programs(run, [program], _sample(request, run))[program])
    except PolicyscopeError as error:
        return JsonResponse({"error": str(error)}, status=400)


@access.slow
@require_safe
def predictions(request: HttpRequest, pk: int) -> HttpResponseBase:
    run = access.owned(request, _FITS, pk)
    try:
        return predictions_file(run, chosen_program(request, run))
    except PolicyscopeError as error:
        return HttpResponse(str(error), content_type="text/plain; charset=utf-8", status=400)


def _sent_at_once(request: HttpRequest, run: Run, steps: list[dict[str, Any]]) -> list[str]:
    """The selected program. A file cannot ask for others, so it also gets the latest."""
    if not steps:
        return []
    programs = [selected_program(run, request.GET.dict())]
    if access.is_offline(request):
        programs += [entry["program"] for step in reversed(steps) for entry in step["front"]]
    return list(dict.fromkeys(programs))[:MOST_IN_A_FILE]


def _sample(request: HttpRequest, run: Run) -> Examples | None:
    """Predictions give cells away too: those of the program `salary` are the salaries."""
    return sample_of(run) if access.shows_rows(request, run) else None


def _describe_sample(sample: Examples) -> dict[str, Any]:
    """The rows that have a target come first."""
    known = sample.has_target
    return {
        "actual": sample.targets.reshape(len(known), -1)[known].T.tolist(),
        "unknown": sample.row_numbers[~known].tolist(),
    }


def _news(run: Run, since: int) -> dict[str, Any]:
    signature = table_signature(run)
    steps = list(run.counted_iterations(since).values_list("data", flat=True))
    for step in steps:
        for entry in step["front"]:
            entry["formula"] = as_formula(entry["program"], signature)
    return {"progress": progress(run), "iterations": steps}


def _programs(
    run: Run, programs: Iterable[str], sample: Examples | None
) -> dict[str, dict[str, Any]]:
    signature, dsl = table_signature(run), parse_dsl(run.dsl_text)

    def describe(program: str) -> dict[str, Any]:
        term = read_program(program, signature, dsl)
        return description(program, signature, dsl) | {
            "code": {name: EXPORTS[name].render(term, signature, dsl) for name in CODE},
            "predicted": sample and np.nan_to_num(predict(run, program, sample)).T.tolist(),
        }

    return {program: describe(program) for program in programs}
