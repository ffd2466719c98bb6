"""How the engine's values are written for the browser."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np

from synth_engine.analysis.heatmaps import Heatmap
from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.language.formula import formula
from synth_engine.language.parsing import parse
from synth_engine.language.signature import Signature
from synth_engine.language.terms import Path, children, locations
from synth_engine.model.compiling import model_of
from synth_engine.records import Edit

Json = dict[str, Any]

DIGITS = 4


def numbers(array: Array, digits: int = DIGITS) -> Any:
    """Nested lists, with null for what JSON lacks.

    They keep a few digits of each column's usual size or, if that is less, of its range.
    """
    values = np.asarray(array, dtype=np.float64)
    if not values.size:
        return values.tolist()
    finite = np.where(np.isfinite(values), values, 0.0)
    with np.errstate(all="ignore"):
        usual, spans = np.median(np.abs(finite), axis=0), np.ptp(finite, axis=0)
        # A column that is mostly 0 has no usual size, and one that never changes has no range.
        sizes = np.where(
            usual * spans > 0, np.minimum(usual, spans), np.maximum(usual / 100, spans)
        )
        decimals = digits - np.ceil(np.log10(np.where(sizes > 0, sizes, 1.0)))
        scale = 10.0 ** np.clip(decimals, 0, 100)
        rounded = np.rint(values * scale) / scale
    return (rounded if np.isfinite(rounded).all() else np.ma.masked_invalid(rounded)).tolist()


def action_space(task: Task) -> Json:
    output = task.signature.output
    low, high = (
        [x if math.isfinite(x) else None for x in end] for end in (output.low, output.high)
    )
    kinds = {"discrete": task.discrete, "whole": output.kind == "integer"}
    return kinds | {"names": output.names, "low": low, "high": high}


def drawing_of(task: Task) -> Json | None:
    """Which of the browser's own drawings shows the task, if any, and where its flag stands."""
    model = model_of(task)
    if not (model and model.drawing and model.view and model.inverse):
        return None
    values = {parameter.name: parameter.value for parameter in model.parameters}
    return {"name": model.drawing, "goal": values.get("goal_position")}


def grid(drawn: Heatmap) -> Json:
    flat, width = numbers(drawn.values.ravel()), len(drawn.x)
    rows = [flat[start : start + width] for start in range(0, len(flat), width)]
    return {"x": drawn.x.tolist(), "y": drawn.y.tolist(), "z": rows}


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


@lru_cache(maxsize=1024)
def as_formula(text: str, signature: Signature) -> str:
    """A stored S-expression, or part of one, with real names."""
    return formula(parse(text), signature) if text else ""


def change(edit: Edit, signature: Signature) -> Json:
    """An edit, with the paths of what it reuses from the subexpression that it replaces."""
    old = [part for _, part in locations(parse(edit.before))] if edit.before else []
    # A lone name or number in common is chance, unless it is all that there was.
    reusable = {*old[:1], *filter(children, old)}
    reused = [path for path, part in locations(parse(edit.after)) if path and part in reusable]
    return {
        "path": dotted(edit.path),
        "before": as_formula(edit.before, signature),
        "after": as_formula(edit.after, signature),
        "reused": [dotted(edit.path + path) for path in reused],
    }
