"""Small changes of appearance that every export makes."""

from __future__ import annotations

import math

from synth_engine.language.signature import Output
from synth_engine.language.terms import (
    Apply,
    Name,
    Number,
    Term,
    call,
    children,
    head_name,
    with_children,
)

_OPPOSITE = {"add": "sub", "sub": "add", "gt": "lt", "lt": "gt"}


def one_line(text: str) -> str:
    """Users' text without the line breaks and control characters that could end a comment."""
    return "".join(character if character.isprintable() else " " for character in text)


def clipping(output: Output) -> str:
    """What becomes of one output, such as "clipped to [−2, 2]"; empty if nothing does."""
    bounds = output.low + output.high
    ends = (f"{bound + 0.0:.7g}".replace("inf", "∞").replace("-", "−") for bound in bounds)
    steps = [f"clipped to [{', '.join(ends)}]"] * any(map(math.isfinite, bounds))
    return " and ".join(steps + ["rounded"] * (output.kind == "integer"))


def fold_signs(term: Term) -> Term:
    """Write `a + -2 * b` as `a - 2 * b`. Values and paths stay as they are."""
    term = with_children(term, tuple(map(fold_signs, children(term))))
    match term:
        case Apply(Name("add" | "sub" as name), (left, right)):
            if positive := _without_minus(right):
                return call(_OPPOSITE[name], left, positive)
    return term


def mirror(term: Apply, name: str) -> str | None:
    """The primitive to write with its arguments swapped: `2 * x` and `x < 1`, as people do."""
    match name, term.arguments:
        case "mul", (Number() | Apply(Name("mul" | "div"), _), _):
            return None
        case "mul", (_, Number()):
            return "mul"
        case "gt" | "lt", (Number(), Name() | Apply()):
            return _OPPOSITE[name]
    return None


def continues(term: Apply) -> bool:
    """Whether it is `a + (b ± c)` or `a × (b × c)`, which mathematics writes without brackets."""
    name, right = head_name(term), term.arguments[-1]
    if head_name(right) not in {"add": ("add", "sub"), "mul": ("mul",)}.get(name, ()):
        return False
    while head_name(right) in ("add", "sub", "mul", "div") and children(right):
        right = children(right)[0]
    return head_name(right) != "neg" and not _without_minus(right)


def _without_minus(term: Term) -> Term | None:
    match term:
        case Number(value) if value < 0:
            return Number(-value)
        case Apply(Name("mul" | "div" as name), (left, right)):
            if positive := _without_minus(left):
                return call(name, positive, right)
            if positive := _without_minus(right):
                return call(name, left, positive)
    return None
