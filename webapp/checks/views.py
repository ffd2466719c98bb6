from __future__ import annotations

from dataclasses import asdict
from typing import Literal

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST
from pydantic import BaseModel, Field, ValidationError

from synth_engine import limits
from synth_engine.checking.requirements import read_requirement
from synth_engine.checking.variation import read_ranges, variation_of
from synth_engine.envs.episodes import TEST_SEEDS, play
from synth_engine.errors import PolicyscopeError, ProgramError
from synth_engine.language.formula import formula
from synth_engine.language.printing import sexpr
from synth_engine.language.programs import read_program
from synth_engine.language.terms import count_tokens
from synth_engine.records import Estimate
from webapp.accounts import access
from webapp.checks import panel, reading
from webapp.checks.launching import launch_check, stop_check
from webapp.checks.models import Check
from webapp.runs.environments import title
from webapp.runs.inputs import dsl_of, has_oracle, oracle_of, policy_of, starts_of, task_of
from webapp.runs.intervals import as_interval
from webapp.runs.models import ACTIVE, Run
from webapp.runs.programs import INSPECTABLE_RUNS, choose_entry


class Wish(BaseModel):
    what: Literal["verify", "stress"]
    program: str = ""
    # One to a line.
    requirements: str = Field("", max_length=limits.TEXT_CHARACTERS)
    vary: str = Field("", max_length=limits.TEXT_CHARACTERS)
    effort: float = 1.0


@access.shareable
def index(request: HttpRequest, pk: int) -> HttpResponse:
    run = access.readable(request, INSPECTABLE_RUNS, pk)
    return JsonResponse(panel.listing(request, run) | {"awaited": run.is_active})


@require_POST
def start(request: HttpRequest, pk: int) -> HttpResponse:
    """A mistake in the text is an ordinary answer, which says where it is."""
    run = access.owned(request, INSPECTABLE_RUNS, pk)
    try:
        wish = Wish.model_validate_json(request.body)
    except ValidationError as error:
        return _malformed(error)
    task, requirements, place = task_of(run), [], {"field": "requirements", "line": ""}
    try:
        for place["line"] in filter(str.strip, wish.requirements.splitlines()):
            requirements.append(read_requirement(place["line"], task).text)
        place = {"field": "vary", "line": ""}
        ranges = read_ranges(filter(str.strip, wish.vary.splitlines()))
        variation_of(task, ranges, starts_of(run))
        place = {"field": "requirements", "line": ""}
        launch_check(run, wish.what, wish.program, requirements, ranges, wish.effort)
    except PolicyscopeError as error:
        span = error.span if isinstance(error, ProgramError) and place["line"] else None
        return JsonResponse({"problem": {"message": str(error), "span": span, **place}})
    return JsonResponse(panel.listing(request, run))


@require_POST
def stop(request: HttpRequest, pk: int) -> HttpResponse:
    run = access.owned(request, INSPECTABLE_RUNS, pk)
    try:
        wish = Wish.model_validate_json(request.body)
    except ValidationError as error:
        return _malformed(error)
    for check in run.checks.filter(what=wish.what, job__status__in=ACTIVE):
        stop_check(check)
    return JsonResponse(panel.listing(request, run))


@access.slow
@access.shareable
def report(request: HttpRequest, pk: int) -> HttpResponse:
    """All that is known of one program, on a page made for printing."""
    run = access.readable(request, INSPECTABLE_RUNS, pk)
    try:
        task, dsl = task_of(run), dsl_of(run)
        text = request.GET.get("program") or choose_entry(run).program
        term = read_program(text, task.signature, dsl)
        program = sexpr(term)
        if not panel.may_see(request, run, program):
            raise Http404
        last = run.iterations.latest("index").record if run.iteration_count else None
        entry = (
            next((each for each in last.front if each.program == program), None) if last else None
        )
        returns = {"Program": _return(run, program, entry.test if entry else None)}
        if has_oracle(run):
            returns["Oracle"] = _return(run, None, last.oracle_test if last else None)
    except PolicyscopeError as error:
        return render(request, "checks/report.html", {"run": run, "problem": error}, status=400)
    checks = filter(None, (reading.latest(run, what, program) for what in Check.What.values))
    context = {
        "run": run,
        "environment": title(run.env_id, run.env_kwargs),
        "formula": formula(term, task.signature, apart=True),
        "is_scaled": dsl.scaled_actions and not task.discrete,
        "tokens": count_tokens(term),
        "returns": returns,
        "entry": entry,
        "unchecked": reading.unchecked_lines(run, program),
        "page": {"checks": list(map(reading.as_json, checks))},
        "now": timezone.now(),
    }
    return render(request, "checks/report.html", context)


def job_page(request: HttpRequest, pk: int) -> HttpResponse:
    """A check's job has no page of its own."""
    check = Check.objects.filter(job=access.owned(request, Run, pk)).first()
    if check is None:
        raise Http404
    return redirect(f"{check.run.get_absolute_url()}#checks")


def _return(run: Run, program: str | None, known: Estimate | None) -> dict[str, object]:
    """Of a program or, with None, the oracle: in Gymnasium, on the test episodes."""
    if known is None:
        policy = oracle_of(run).act if program is None else policy_of(run, program)
        known = Estimate.of(play(task_of(run), policy, TEST_SEEDS, starts_of(run)).returns)
    return {"interval": as_interval(asdict(known)), "episodes": known.episodes}


def _malformed(error: ValidationError) -> HttpResponse:
    fault = error.errors()[0]
    where = fault["loc"][0] if fault["loc"] else "request"
    return JsonResponse({"error": f"The {where} is wrong. {fault['msg']}."}, status=400)
