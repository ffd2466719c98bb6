"""The weights of the linear terms of a sum."""

from __future__ import annotations

from dataclasses import dataclass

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
    others, waiting = 0, summands(term, path)
    while waiting:
        is_added, part, place = waiting.pop(0)
        if len(inner_sum := summands(part, place)) > 1:
            waiting += [(plus == is_added, each, at) for plus, each, at in inner_sum]
        elif linear := _as_linear(part):
            name, value = linear
            earlier = found.get(name, Weight(name, 0.0, place))
            total = earlier.value + (value if is_added else -value)
            found[name] = Weight(name, total, earlier.path)
        else:
            others += 1
    return Weights(tuple(found.values()), others, path)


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
        case Apply(Name("neg"), (other,)):
            factor = -1.0
        case Apply(Name("mul"), (Number(factor), other) | (other, Number(factor))):
            pass
        case Apply(Name("div"), (other, Number(divisor))) if divisor:
            factor = 1 / divisor
        case _:
            return None
    inner = _as_linear(other)
    return inner and (inner[0], factor * inner[1])
