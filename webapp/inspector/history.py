"""Answers about a run's iterations, read from what it stored."""

from __future__ import annotations

from dataclasses import asdict
from datetime import datetime
from functools import lru_cache

import numpy as np

from synth_engine.errors import PolicyscopeError
from webapp.inspector.subjects import layout_of
from webapp.inspector.wire import Json, as_formula, dotted, numbers
from webapp.runs.extraction import task_of
from webapp.runs.models import Run
from webapp.runs.progress import progress

SAMPLED_ITERATIONS = 6
MOST_STATES = 1200


def status(run: Run) -> Json:
    return progress(run) | {"active": run.is_active}


def news(run: Run, after: int) -> Json:
    """The run's status, and a point for each iteration from number `after` on."""
    points, tested = [], {}
    # No further than the status knows of, so that the two agree.
    rows = run.iterations.filter(index__gte=after, index__lt=run.iteration_count)
    for data in rows.values_list("data", flat=True) if after < run.iteration_count else ():
        best = data["front"][data["recommended"]]
        point = {name: best[name] for name in ("program", "tokens", "loss", "validation")}
        points.append(
            point | {"train_loss": data["train_loss"], "oracle": data["oracle_validation"]}
        )
        for entry in data["front"]:
            if entry["test"]:
                tested[entry["program"]] = {"own": entry["test"], "oracle": data["oracle_test"]}
    return status(run) | {"points": points, "tested": tested}


def iteration(run: Run, index: int) -> Json:
    sampled = _in_dataset(run, index)
    records = {row.index: row.record for row in run.iterations.filter(index__in=sampled)}
    if index not in records:
        raise PolicyscopeError(f"This run has no iteration {index + 1}.")
    record, signature = records[index], task_of(run).signature
    seen = np.array([state for each in records.values() for state in each.new_states])
    seen = seen[:: len(seen) // MOST_STATES + 1]
    facts = ("recommended", "scored", "episodes", "rows", "seconds", "stop_reason")
    oracle = record.oracle_validation
    return {
        "index": index,
        **{name: getattr(record, name) for name in facts},
        "oracle_validation": oracle and asdict(oracle),
        "front": [
            asdict(entry) | {"formula": as_formula(entry.program, signature)}
            for entry in record.front
        ],
        "edits": [
            {
                "path": dotted(edit.path),
                "before": as_formula(edit.before, signature),
                "after": as_formula(edit.after, signature),
            }
            for edit in record.edits
        ],
        "states": numbers(layout_of(run)[0].states(seen)) if len(seen) else [],
    }


def saved_edits(run: Run) -> list[Json]:
    return [
        edit | {"formula": as_formula(edit["program"], task_of(run).signature)}
        for edit in run.saved_edits.values("id", "name", "program")
    ]


def holds(run: Run, program: str) -> bool:
    """Whether the program is on one of the run's fronts, or among its saved edits."""
    found = _programs(run, run.created_at, run.iteration_count)
    return program in found or run.saved_edits.filter(program=program).exists()


@lru_cache(maxsize=32)
def _programs(run: Run, created_at: datetime, iteration_count: int) -> frozenset[str]:
    fronts = run.iterations.values_list("data__front", flat=True)
    return frozenset(entry["program"] for front in fronts for entry in front)


def _in_dataset(run: Run, index: int) -> set[int]:
    """Some of the iterations whose states iteration `index` trained on, the first and last too."""
    count = SAMPLED_ITERATIONS if run.settings.get("aggregate", "all") == "all" else 2
    return set(np.linspace(0, index, count).round().astype(int).tolist())
