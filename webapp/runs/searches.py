"""How the engine's search records are stored, for every kind of run that searches."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from synth_engine.records import Edit, Entry, Estimate, Iteration
from webapp.runs.registry import Step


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
    }
    return Step(data, record.checkpoint, summary, record.finished)


def read_record(data: dict[str, Any]) -> Iteration:
    """The record in a step's data. Keys that a kind of run added are left out."""
    fields = {name: data[name] for name in Iteration.__dataclass_fields__ if name in data}
    fields |= read_estimates(data, "oracle_validation", "oracle_test")
    fields["front"] = tuple(
        Entry(**entry | read_estimates(entry, "validation", "test")) for entry in data["front"]
    )
    fields["edits"] = tuple(Edit(**edit | {"path": tuple(edit["path"])}) for edit in data["edits"])
    fields["new_states"] = tuple(map(tuple, data.get("new_states", ())))
    return Iteration(**fields)


def read_estimates(data: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: Estimate(**data[name]) if data.get(name) else None for name in names}
