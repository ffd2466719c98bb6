"""How the engine's values are written for the browser."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np

from synth_engine.analysis.heatmaps import Heatmap
from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.export import EXPORTS
from synth_engine.export.mathml import mathml
from synth_engine.export.tree import FILLS, Node, tree
from synth_engine.language.formula import formula
from synth_engine.language.parsing import parse
from synth_engine.language.printing import sexpr
from synth_engine.language.signature import Signature
from synth_engine.language.terms import Path, children, count_tokens, locations
from synth_engine.records import Edit
from webapp.inspector.subjects import Subject

Json = dict[str, Any]

DIGITS = 4
_KINDS = {fill: kind for kind, fill in FILLS.items()}


def numbers(array: Array) -> Any:
    """Nested lists, to a few digits of each column's usual size, with null for what JSON lacks."""
    values = np.asarray(array, dtype=np.float64)
    finite = np.isfinite(values)
    sizes = np.median(np.abs(np.where(finite, values, 0.0)), axis=0) if values.size else 0.0
    decimals = DIGITS - np.ceil(np.log10(np.where(sizes > 0, sizes, 1.0)))
    scale = 10.0 ** np.clip(decimals, 0, 15)
    with np.errstate(all="ignore"):
        rounded = np.rint(values * scale) / scale
    return (rounded if np.isfinite(rounded).all() else np.ma.masked_invalid(rounded)).tolist()


def action_space(task: Task) -> Json:
    output = task.signature.output
    low, high = (
        [x if math.isfinite(x) else None for x in end] for end in (output.low, output.high)
    )
    return {"discrete": task.discrete, "names": output.names, "low": low, "high": high}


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


@lru_cache(maxsize=256)
def description(subject: Subject) -> Json:
    """Every way that a page shows a program."""
    term, signature, types = subject.term, subject.task.signature, subject.parts.types

    def branch(node: Node, path: Path) -> Json:
        return {
            "path": dotted(path),
            "label": node.label,
            "kind": _KINDS[node.fill],
            "role": node.role,
            "type": types[path],
            "children": [branch(child, (*path, at)) for at, child in enumerate(node.children)],
        }

    return {
        "program": sexpr(term),
        "tokens": count_tokens(term),
        "formula": formula(term, signature),
        "mathml": mathml(term, signature),
        "tree": branch(tree(term, signature), ()),
        **{name: EXPORTS[name].render(term, signature, subject.dsl) for name in ("python", "c")},
    }
