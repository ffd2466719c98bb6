"""Solves a requirement's condition for the actions: what it allows, given the observation."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import reduce
from typing import NamedTuple

from synth_engine.checking.requirements import Requirement
from synth_engine.language.program import CONSTANT, INPUT
from synth_engine.language.simplify import simplify
from synth_engine.language.terms import (
    Name,
    Number,
    Term,
    call,
    children,
    head_name,
    input_name,
    locations,
    with_children,
)

TRUE, FALSE = Name("true"), Name("false")
# A guard much longer than this would bury the program.
_MOST_TOKENS = 100
# A name that no text can spell stands for an action.
_ACTION = " action "


class Bound(NamedTuple):
    """An action stays on one side of `value`, unless `unless` holds. Both may read actions."""

    action: int
    is_upper: bool
    is_strict: bool
    value: Term
    unless: Term = FALSE


class Unsolved(Exception):
    """The condition cannot be written as bounds on the actions."""


def action(index: int) -> Name:
    return Name(f"{_ACTION}{index}")


def actions_in(term: Term) -> list[int]:
    """Each action as often as it is read."""
    names = (part.name for _, part in locations(term) if isinstance(part, Name))
    return [int(name.removeprefix(_ACTION)) for name in names if name.startswith(_ACTION)]


def substituted(term: Term, values: Mapping[Term, Term]) -> Term:
    if not (parts := children(term)):
        return values.get(term, term)
    return with_children(term, tuple(substituted(part, values) for part in parts))


def is_of_one_moment(requirement: Requirement) -> bool:
    """Whether an observation and an action are enough to judge its condition."""
    return not (requirement.condition.has_memory or requirement.reads("terminated", "info"))


def condition_of(requirement: Requirement, choice: int | None = None) -> Term:
    """Over a program's inputs and `action`s, or else given that the action is this choice."""
    condition, terms, sizes = requirement.condition, list[Term](), list[int]()
    if not is_of_one_moment(requirement):
        raise Unsolved
    for operation, operands, index, _ in condition.lines:
        sizes.append(1 + sum(sizes[k] for k in operands))
        if operation == CONSTANT:
            terms.append(Number(condition.constants[index]))
        elif operation != INPUT:
            terms.append(call(operation, *(terms[k] for k in operands)))
        elif (column := requirement.columns[index]).kind == "observation":
            terms.append(Name(input_name(column.key)))
        elif choice is not None:
            terms.append(Number(float(choice if column.kind == "action" else choice == column.key)))
        elif column.kind == "action":
            terms.append(action(column.key))
        else:
            raise Unsolved
    if sizes[condition.outputs[0]] > _MOST_TOKENS:
        raise Unsolved
    return terms[condition.outputs[0]]


def bounds_of(condition: Term, met: Callable[[Bound], Term]) -> list[Bound]:
    """Bounds that make the condition hold, as far as it is up to the actions.

    `met` gives the test of whether an action is safely within a bound.
    """

    def either(first: list[Bound], second: list[Bound]) -> list[Bound]:
        """One side is enforced wherever the other does not hold by itself."""
        if not (first and second):
            raise Unsolved
        kept, enforced = sorted((first, second), key=lambda side: max(b.action for b in side))
        holds = [call("or", bound.unless, met(bound)) for bound in kept]
        return _excused(enforced, reduce(lambda a, b: call("and", a, b), holds))

    def solve(term: Term, wanted: bool) -> list[Bound]:
        name, parts = head_name(term), children(term)
        free = [part for part in parts if not actions_in(part)]
        if len(free) == len(parts):
            return []
        if name == "not":
            return solve(parts[0], not wanted)
        if name == ("and" if wanted else "or"):
            return solve(parts[0], wanted) + solve(parts[1], wanted)
        if name in ("and", "or"):
            sides = [solve(part, wanted) for part in parts if part not in free]
            if not free:
                return either(*sides)
            return _excused(sides[0], free[0] if wanted else call("not", free[0]))
        if name == "if" and parts[0] in free:
            then = _excused(solve(parts[1], wanted), call("not", parts[0]))
            return then + _excused(solve(parts[2], wanted), parts[0])
        read = actions_in(term)
        once = [index for index in read if read.count(index) == 1]
        if name not in ("lt", "gt") or not once:
            raise Unsolved
        is_left = max(once) in actions_in(parts[0])
        own, other = parts if is_left else parts[::-1]
        return isolate(own, Bound(max(once), (name == "lt") ^ is_left ^ wanted, wanted, other))

    def isolate(term: Term, bound: Bound) -> list[Bound]:
        """`bound` is on the term, which reads its action once."""
        name, parts, value = head_name(term), children(term), bound.value
        if not parts:
            return [bound._replace(value=simplify(value, any_digits=True))]
        place = next(k for k, part in enumerate(parts) if bound.action in actions_in(part))
        own, other = parts[place], parts[place - 1]

        def then(value: Term, flips: bool = False) -> list[Bound]:
            return isolate(own, bound._replace(value=value, is_upper=bound.is_upper ^ flips))

        if name == "add":
            return then(call("sub", value, other))
        if name == "sub":
            return (
                then(call("sub", other, value), True) if place else then(call("add", value, other))
            )
        if name == "neg":
            return then(call("neg", value), True)
        if name in ("abs", "sqr"):
            size = value if name == "abs" else call("sqrt", value)
            sides = then(call("neg", size), True), then(size)
            return sides[0] + sides[1] if bound.is_upper else either(*sides)
        if name == "mul" or (name == "div" and not place):
            value = call("div" if name == "mul" else "mul", value, other)
            signs = (call("not", call(test, other, Number(0.0))) for test in ("gt", "lt"))
            return _excused(then(value), next(signs)) + _excused(then(value, True), next(signs))
        raise Unsolved

    return solve(condition, True)


def _excused(bounds: list[Bound], excuse: Term) -> list[Bound]:
    excused = (b._replace(unless=simplify(call("or", excuse, b.unless))) for b in bounds)
    return [bound for bound in excused if bound.unless != TRUE]
