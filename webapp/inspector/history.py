"""Answers about a run's iterations, read from what it stored."""

from __future__ import annotations

import numpy as np

from synth_engine.errors import PolicyscopeError
from synth_engine.records import Edit
from webapp.inspector.subjects import layout_of
from webapp.inspector.wire import Json, as_formula, change, numbers
from webapp.runs.inputs import task_of
from webapp.runs.intervals import with_margin
from webapp.runs.models import Run
from webapp.runs.progress import progress

FACTS = ("recommended", "scored", "episodes", "rows", "seconds", "stop_reason")
SAMPLED_ITERATIONS = 6
MOST_STATES = 1200


def news(run: Run, after: int) -> Json:
    """The run's status, and a point for each iteration from number `after` on."""
    points, tested = [], {}
    # The sampled states are most of a record, and decoding them would triple the time.
    columns = ("front", "recommended", "train_loss", "oracle_validation", "oracle_test")
    wanted = run.counted_iterations(after).values_list(*(f"data__{name}" for name in columns))
    for front, best, train_loss, oracle, oracle_test in wanted:
        point = {name: front[best][name] for name in ("program", "tokens", "loss", "fidelity")}
        earned = _with_margins(validation=front[best]["validation"], oracle=oracle)
        points.append(point | earned | {"train_loss": train_loss})
        for entry in front:
            if entry["test"]:
                tested[entry["program"]] = _with_margins(own=entry["test"], oracle=oracle_test)
    return progress(run) | {"points": points, "tested": tested}


def iteration(run: Run, index: int) -> Json:
    rows = run.iterations.filter(index__in=_in_dataset(run, index))
    sampled = dict(rows.values_list("index", "data"))
    if index not in sampled:
        raise PolicyscopeError(f"This run has no iteration {index + 1}.")
    data, signature = sampled[index], task_of(run).signature
    seen = np.array([state for each in sampled.values() for state in each["new_states"]])
    seen = seen[:: len(seen) // MOST_STATES + 1]

    def spelt(entry: Json) -> Json:
        formula = as_formula(entry["program"], signature)
        return entry | {"formula": formula, "validation": with_margin(entry["validation"])}

    def changes(edits: list[Json]) -> list[Json]:
        read = (Edit(tuple(edit["path"]), edit["before"], edit["after"]) for edit in edits)
        return [change(edit, signature) for edit in read]

    current = data["current"]
    return {name: data[name] for name in FACTS} | {
        "index": index,
        "shortfall": data.get("shortfall", ""),
        "played_in": data.get("played_in", ""),
        "oracle_validation": with_margin(data["oracle_validation"]),
        "front": list(map(spelt, data["front"])),
        "edits": changes(data["edits"]),
        "current": current and spelt(current) | {"edits": changes(data["current_edits"])},
        "states": numbers(layout_of(run)[0].states(seen)) if len(seen) else [],
    }


def saved_edits(run: Run) -> list[Json]:
    return [
        edit | {"formula": as_formula(edit["program"], task_of(run).signature)}
        for edit in run.saved_edits.values("id", "name", "program")
    ]


def _with_margins(**estimates: Json | None) -> Json:
    return {name: with_margin(estimate) for name, estimate in estimates.items()}


def _in_dataset(run: Run, index: int) -> set[int]:
    """Some of the iterations whose states iteration `index` trained on, the first and last too."""
    count = SAMPLED_ITERATIONS if run.settings.get("aggregate", "all") == "all" else 2
    return set(np.linspace(0, index, count).round().astype(int).tolist())
