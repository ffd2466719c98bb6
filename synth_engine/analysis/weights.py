"""A program as named lines, each a sum of terms, and the weights of the terms that are linear."""

from __future__ import annotations

from dataclasses import dataclass

from synth_engine.language.signature import Output
from synth_engine.language.terms import (
    TUPLE,
    Apply,
    Let,
    Name,
    Number,
    Path,
    Term,
    children,
    head_name,
)


@dataclass(frozen=True)
class Line:
    """A value that `let` names, or an output. A program's only output has no name."""

    name: str
    path: Path
    term: Term
    is_shared: bool = False


@dataclass(frozen=True)
class Summand:
    sign: int
    path: Path
    term: Term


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


def lines_of(term: Term, output: Output) -> list[Line]:
    lines: list[Line] = []
    path: Path = ()
    while isinstance(term, Let):
        lines.append(Line(term.name, (*path, 0), term.value, is_shared=True))
        term, path = term.body, (*path, 1)
    if head_name(term) == TUPLE:
        parts = enumerate(zip(output.names, children(term), strict=True))
        return lines + [Line(name, (*path, at), part) for at, (name, part) in parts]
    name = "action" if output.is_choice else ", ".join(output.names)
    return [*lines, Line(name if lines else "", path, term)]


def summands(term: Term, path: Path = ()) -> list[Summand]:
    """The terms of `a + b - c`, as it is written. Brackets on the right stay one term."""
    later = []
    while head_name(term) in ("add", "sub") and len(children(term)) == 2:
        left, right = children(term)
        later.append(Summand(1 if head_name(term) == "add" else -1, (*path, 1), right))
        term, path = left, (*path, 0)
    return [Summand(1, path, term), *reversed(later)]


def weights_of(term: Term, path: Path = ()) -> Weights:
    while (inner := _only_variable_argument(term)) is not None:
        term, path = children(term)[inner], (*path, inner)
    found: dict[str, Weight] = {}
    others, waiting = 0, summands(term, path)
    while waiting:
        each = waiting.pop(0)
        if len(inner_sum := summands(each.term, each.path)) > 1:
            waiting += [Summand(each.sign * one.sign, one.path, one.term) for one in inner_sum]
        elif linear := _as_linear(each.term):
            name, value = linear
            earlier = found.get(name, Weight(name, 0.0, each.path))
            found[name] = Weight(name, earlier.value + each.sign * value, earlier.path)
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
