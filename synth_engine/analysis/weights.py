"""The weights of the linear terms of a sum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from synth_engine.export.equations import summands
from synth_engine.language.terms import Apply, Name, Number, Path, Term, children, head_name


@dataclass(frozen=True)
class Weight:
    # The token of an input or the name of a shared value; empty for the constant.
    of: str
    value: float
    path: Path


@dataclass(frozen=True)
class Weights:
    linear: tuple[Weight, ...]
    # How many terms of the sum are not linear.
    others: int
    # The path of the sum, which may lie inside a function such as `tanh` or `max(0, …)`.
    path: Path


def weights_of(term: Term, path: Path = ()) -> Weights:
    while (inner := _only_variable_argument(term)) is not None:
        term, path = children(term)[inner], (*path, inner)
    found: dict[str, Weight] = {}
    others = 0
    for part in _spread(term, 1.0, path):
        if part is None:
            others += 1
        else:
            earlier = found.get(part.of, replace(part, value=0.0))
            found[part.of] = replace(earlier, value=earlier.value + part.value)
    return Weights(tuple(found.values()), others, path)


def _spread(term: Term, factor: float, path: Path) -> Iterator[Weight | None]:
    """The terms of a sum with its brackets multiplied out; None for each that is not linear."""
    if len(parts := summands(term, path)) > 1:
        for is_added, part, place in parts:
            yield from _spread(part, factor if is_added else -factor, place)
    elif linear := _as_linear(term):
        yield Weight(linear[0], factor * linear[1], path)
    elif scaled := _as_multiple(term):
        at, multiple = scaled
        yield from _spread(children(term)[at], factor * multiple, (*path, at))
    else:
        yield None


def _only_variable_argument(term: Term) -> int | None:
    """Where a function of one sum, such as `max(0, …)`, holds that sum."""
    if not isinstance(term, Apply) or head_name(term) in ("add", "sub") or _as_linear(term):
        return None
    variable = [at for at, part in enumerate(children(term)) if not isinstance(part, Number)]
    return variable[0] if len(variable) == 1 else None


def _as_linear(term: Term) -> tuple[str, float] | None:
    match term:
        case Number(value):
            return "", value
        case Name(name):
            return name, 1.0
    scaled = _as_multiple(term)
    inner = scaled and _as_linear(children(term)[scaled[0]])
    return (inner[0], scaled[1] * inner[1]) if scaled and inner else None


def _as_multiple(term: Term) -> tuple[int, float] | None:
    """The argument that a term is a multiple of, and by how much."""
    match term:
        case Apply(Name("neg"), (_,)):
            return 0, -1.0
        case Apply(Name("mul"), (Number(factor), _)):
            return 1, factor
        case Apply(Name("mul"), (_, Number(factor))):
            return 0, factor
        case Apply(Name("div"), (_, Number(divisor))) if divisor:
            return 0, 1 / divisor
    return None
