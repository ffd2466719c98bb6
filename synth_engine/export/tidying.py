"""Small changes of appearance that every export makes."""

from __future__ import annotations

from synth_engine.language.terms import Apply, Name, Number, Term, call, children, with_children

_OPPOSITE = {"add": "sub", "sub": "add", "gt": "lt", "lt": "gt"}


def one_line(text: str) -> str:
    """Users' text without the line breaks and control characters that could end a comment."""
    return "".join(character if character.isprintable() else " " for character in text)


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
