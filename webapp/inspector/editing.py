"""What a run's owner can do with a program that they have changed."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps

from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_POST
from pydantic import BaseModel, Field, ValidationError

from synth_engine.errors import PolicyscopeError, ProgramError
from synth_engine.language.terms import Number, locations
from synth_engine.settings import Goal, Settings, make_settings
from webapp.accounts import access
from webapp.extractions.launching import launch_extraction
from webapp.inspector import history
from webapp.inspector.subjects import subject_of
from webapp.inspector.wire import Json
from webapp.runs.inputs import ORACLE_FILE, dsl_of, has_oracle, task_of
from webapp.runs.models import Run
from webapp.runs.programs import INSPECTABLE_RUNS

TUNING_ITERATIONS = 3


class Request(BaseModel):
    text: str = ""
    name: str = Field("", max_length=100, pattern=r"^[^\x00]*$")
    id: int = Field(0, ge=0, lt=2**63)
    constants_only: bool = False
    goal: Goal | None = None


def owner_action(action: Callable[[Run, Request], Json]) -> Callable[..., JsonResponse]:
    """A mistake in the program is an ordinary answer, since it comes with most keystrokes."""

    @require_POST
    @wraps(action)
    def view(request: HttpRequest, pk: int) -> JsonResponse:
        run = access.owned(request, INSPECTABLE_RUNS, pk)
        try:
            asked = Request.model_validate_json(request.body)
        except ValidationError as error:
            fault = error.errors()[0]
            where = fault["loc"][0] if fault["loc"] else "request"
            return JsonResponse({"error": f"The {where} is wrong. {fault['msg']}."}, status=400)
        try:
            return JsonResponse(action(run, asked))
        except PolicyscopeError as error:
            span = error.span if isinstance(error, ProgramError) else None
            return JsonResponse({"problem": {"message": str(error), "span": span}})

    return view


@owner_action
def read(run: Run, asked: Request) -> Json:
    return subject_of(run, asked.text).description


@owner_action
def save(run: Run, asked: Request) -> Json:
    program = subject_of(run, asked.text).description["program"]
    name = asked.name.strip() or f"Edit {run.saved_edits.count() + 1}"
    edit = run.saved_edits.create(name=name, program=program)
    return {"id": edit.pk, "saved": history.saved_edits(run)}


@owner_action
def forget(run: Run, asked: Request) -> Json:
    run.saved_edits.filter(pk=asked.id).delete()
    return {"saved": history.saved_edits(run)}


@owner_action
def search(run: Run, asked: Request) -> Json:
    """Launch a run like this one that starts from the program."""
    subject = subject_of(run, asked.text)
    described = subject.description
    chosen = {name: run.settings.get(name) for name in Settings.model_fields}
    chosen |= {"start_program": described["program"], "constants_only": asked.constants_only}
    chosen["goal"] = asked.goal or chosen["goal"] if has_oracle(run) else "return"
    if chosen["max_tokens"]:
        chosen["max_tokens"] = max(chosen["max_tokens"], described["tokens"])
    if asked.constants_only:
        if not any(isinstance(part, Number) for _, part in locations(subject.term)):
            raise PolicyscopeError("This program has no constants to tune.")
        chosen |= {"search": "guided", "iterations": TUNING_ITERATIONS}
    elif run.settings.get("constants_only"):
        chosen["iterations"] = None
    what = f"tuned for {chosen['goal']}" if asked.constants_only else "from an edit"
    (launched,) = launch_extraction(
        run.owner,
        task_of(run),
        run.read_file(ORACLE_FILE) if has_oracle(run) else None,
        run.oracle_name,
        dsl_of(run),
        make_settings(**chosen),
        name=f"{run.name}, {what}",
    )
    return {"url": launched.get_absolute_url()}
