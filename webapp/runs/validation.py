"""Checking what a run holds against its kind's types, since its pages trust what is stored."""

from __future__ import annotations

import json
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from synth_engine.language.programs import read_program
from webapp.runs.inputs import dsl_of
from webapp.runs.models import Run

_adapter: Any = cache(TypeAdapter)


def validate(run: Run) -> None:
    kind = run.behaviour
    _read(kind.settings, run.settings)
    _read(kind.details, run.details)
    steps = [_read(kind.step, data) for data in run.iterations.values_list("data", flat=True)]
    if kind.signature:
        signature, dsl = kind.signature(run), dsl_of(run)
        entries = (entry for step in steps for entry in (step.best, step.current, *step.front))
        programs = {entry.program for entry in entries if entry}
        for program in programs.union(run.saved_edits.values_list("program", flat=True)):
            read_program(program, signature, dsl)
    kind.read_files(run)


def _read(shape: type, stored: Any) -> Any:
    """Strictly, since pages take the stored values and not converted ones."""
    return _adapter(shape).validate_json(json.dumps(stored), strict=True)
