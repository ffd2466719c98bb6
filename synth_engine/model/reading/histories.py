"""The sum, the greatest and the least of a list that grows without end, as state of their own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from synth_engine.model.reading import scalars as s
from synth_engine.model.reading.conversions import is_long, length, scalar_of
from synth_engine.model.reading.flow import read
from synth_engine.model.reading.scalars import Scalar
from synth_engine.model.reading.values import FLOW, Container

_JOINS = {"sum": s.add, "max": s.maximum, "min": s.minimum}


def summary(how: str, content: Sequence[Any]) -> Scalar:
    """Of all that a list holds. The variable covers what it held before the step."""
    if not is_long(content):
        return reduce(_JOINS[how], map(scalar_of, content)) if content else 0.0
    mirror, path = FLOW.get().mirror, content[0].path
    before = mirror.variable(path, how, float)
    added = content[1 + mirror.layout.windows[path] :]
    return reduce(_JOINS[how], map(scalar_of, added), before)


def summarising(how: str, otherwise: Callable[..., Any]) -> Callable[..., Any]:
    """A rule for `sum`, `max`, `min` or `mean`, which `otherwise` is for anything shorter."""

    def rule(values: Any, *rest: Any, **named: Any) -> Any:
        layout = FLOW.get().mirror.layout
        is_list = isinstance(values, Container) and values.most is None
        content: Any = read(values.cell) if is_list and not (rest or named) else ()
        if not (is_long(content) and layout.is_endless(content[0].path)):
            return otherwise(values, *rest, **named)
        layout.summarise(content[0].path, kept := "sum" if how == "mean" else how)
        found = summary(kept, content)
        return s.divide(found, length(values)) if how == "mean" else found

    return rule
