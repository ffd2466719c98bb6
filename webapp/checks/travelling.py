"""A run's checks in a run file. A file can claim anything, so they arrive marked as imported."""

from __future__ import annotations

import json
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter

from synth_engine import limits
from synth_engine.checking.stress import Overview, Sweep
from synth_engine.checking.verdicts import Region
from synth_engine.envs.scenarios import Scenario
from synth_engine.language.programs import read_program
from webapp.checks import reading
from webapp.checks.models import Check
from webapp.runs.inputs import dsl_of, task_of
from webapp.runs.models import Run
from webapp.runs.programs import holds


class CheckFields(BaseModel, from_attributes=True):
    what: Literal["verify", "stress"]
    program: str
    requirements: list[str]
    vary: list[tuple[str, float, float]]
    effort: float = Field(gt=0, le=limits.EFFORT)
    results: list[dict[str, Any]]
    created_at: AwareDatetime


class _Tally(BaseModel):
    trials: int
    failures: int
    what: str
    bound: float


class _Counterexample(BaseModel):
    observation: list[float]
    values: dict[str, float]
    scenario: dict[str, Any] | None
    step: int | None
    history: dict[str, list[float]]
    steps: int
    text: str


class _Verdict(BaseModel):
    requirement: str
    verdict: Literal["proved", "refuted", "tested"]
    lines: list[str]
    rests_on: list[str]
    counterexamples: list[_Counterexample]
    tests: list[_Tally]
    oracle: _Tally | None
    region: Region | None


_VERDICTS = TypeAdapter(list[_Verdict])
_STRESS = TypeAdapter(list[Annotated[Overview | Sweep, Field(discriminator="kind")]])


def checks_of(run: Run) -> list[CheckFields]:
    """Oldest first. Those of a draft that was never saved stay behind, as the draft does."""
    return [
        CheckFields.model_validate(check)
        for check in reversed(reading.current(run))
        if check.results and holds(run, check.program)
    ]


def take_in(run: Run, check: CheckFields) -> None:
    read_program(check.program, task_of(run).signature, dsl_of(run))
    # Strictly, since pages take the stored values and not converted ones.
    results = json.dumps(check.results)
    if check.what == "stress":
        _STRESS.validate_json(results, strict=True)
    else:
        for verdict in _VERDICTS.validate_json(results, strict=True):
            for example in verdict.counterexamples:
                Scenario(**example.scenario or {"seed": 0})
    Check.objects.create(run=run, imported=True, **check.model_dump())
