"""What an imported run of each kind must hold, since its pages trust what is stored."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter

from synth_engine.experiments.settings import Reproduction
from synth_engine.language.programs import read_program
from synth_engine.mdp.settings import Method, SolveSettings
from synth_engine.records import Estimate, Iteration
from synth_engine.settings import Settings
from synth_engine.training.settings import TrainingSettings
from webapp.experiments.reproductions import results_of
from webapp.inspector.models import SavedEdit
from webapp.runs.inputs import dsl_of, has_oracle, oracle_of
from webapp.runs.models import Run
from webapp.runs.programs import signature_of
from webapp.tables.predictions import Origin
from webapp.tables.stored_rows import sample_of

Shape = TypeVar("Shape")


class _FitDetails(BaseModel):
    target: str
    rows: int
    left_out: list[tuple[str, str]]
    unknown: int = 0
    episodes: int = 0
    notes: list[str] = []
    origin: Origin | None = None


class _ProjectionDetails(BaseModel):
    training: TrainingSettings
    rounds: int
    warm_start: bool


class _SolveDetails(BaseModel):
    source: str
    resolution: int | None
    methods: list[Method]
    notes: list[str] = []


class _Outcome(BaseModel):
    method: Method
    converged: bool
    stop_reason: str
    sweeps: int
    improvements: int
    error_bound: float | None
    returns: dict[str, Estimate] = {}


def _read(shape: type[Shape], stored: Any) -> Shape:
    """Strictly, since pages take the stored values and not converted ones."""
    return TypeAdapter(shape).validate_json(json.dumps(stored), strict=True)


def _steps(run: Run) -> list[Any]:
    return list(run.iterations.values_list("data", flat=True))


def _check_search(run: Run) -> None:
    signature, dsl = signature_of(run), dsl_of(run)
    _read(Settings, run.settings)
    programs = set(SavedEdit.objects.filter(run=run).values_list("program", flat=True))
    for record in _read(list[Iteration], _steps(run)):
        entries = (record.best, record.current, *record.front)
        programs |= {entry.program for entry in entries if entry}
    for program in programs:
        read_program(program, signature, dsl)


def _check_extraction(run: Run) -> None:
    _check_search(run)
    if has_oracle(run) or run.settings.get("goal") != "return":
        oracle_of(run)


def _check_fit(run: Run) -> None:
    _check_search(run)
    _read(_FitDetails, run.details)
    sample_of(run)


def _check_projection(run: Run) -> None:
    _check_search(run)
    _read(_ProjectionDetails, run.details)


def _check_training(run: Run) -> None:
    _read(TrainingSettings, run.settings)
    _read(list[Estimate], _steps(run))


def _check_solve(run: Run) -> None:
    _read(SolveSettings, run.settings)
    _read(_SolveDetails, run.details)
    _read(list[_Outcome], _steps(run))


def _check_reproduction(run: Run) -> None:
    _read(Reproduction, run.settings)
    results_of(run)


CHECKS: dict[str, Callable[[Run], None]] = {
    "extract": _check_extraction,
    "fit": _check_fit,
    "project": _check_projection,
    "train": _check_training,
    "solve": _check_solve,
    "reproduce": _check_reproduction,
}
