"""How the engine's search records are stored, for every kind of run that searches."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter

from synth_engine.records import Iteration
from webapp.runs.registry import Step

_RECORDS = TypeAdapter(Iteration)


def search_step(record: Iteration) -> Step:
    data = asdict(record)
    del data["checkpoint"]
    best = record.best
    earned = best.test or best.validation
    oracle = record.oracle_test if best.test else record.oracle_validation
    summary = {
        "program": best.program,
        "tokens": best.tokens,
        "loss": best.loss,
        "fidelity": best.fidelity,
        "return": earned.mean if earned else None,
        "oracle_return": oracle.mean if oracle else None,
        "shortfall": record.shortfall,
    }
    return Step(data, record.checkpoint, summary, record.finished)


def read_record(data: dict[str, Any]) -> Iteration:
    """The record in a step's data. Keys that a kind of run added are left out."""
    return _RECORDS.validate_python(data)
