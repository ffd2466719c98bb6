"""Guards are wrapped round a program, so that its actions meet a requirement by construction."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from synth_engine.checking.requirements import Requirement
from synth_engine.language.dsl import Dsl
from synth_engine.language.inlining import inline
from synth_engine.language.lowering import lower
from synth_engine.language.program import Program
from synth_engine.language.signature import Signature
from synth_engine.language.simplify import simplify
from synth_engine.language.terms import (
    TUPLE,
    Let,
    Name,
    Number,
    Term,
    action_name,
    bound_name,
    call,
    children,
    count_tokens,
    head_name,
    input_name,
    locations,
)
from synth_engine.language.units import Units, units
from synth_engine.steering.solving import (
    FALSE,
    TRUE,
    Bound,
    Unsolved,
    action,
    actions_in,
    bounds_of,
    condition_of,
    substituted,
)

# An action stays within a bound by up to this share of its range, so that no rounding crosses it.
_CLEARANCE = 1e-3
# Stands in for the end of a range that has none.
_FAR = 1e30


class Ban(NamedTuple):
    """These choices are ruled out, unless `unless` holds."""

    choices: tuple[int, ...]
    unless: Term


class Guard(NamedTuple):
    requirement: Requirement
    # A bound's value has its clearance already, and is in the environment's units.
    rule: Bound | Ban


class Guards:
    """For each requirement that can be solved for the actions, and must hold at every moment."""

    def __init__(self, requirements: Iterable[Requirement], signature: Signature, dsl: Dsl) -> None:
        self.signature, self.dsl, self.output = signature, dsl, signature.output
        self.range, self.all = units(self.output), list[Guard]()
        for each in requirements:
            if each.form in ("everywhere", "always") and each.reads_actions:
                with suppress(Unsolved):
                    rules = self._bans(each) if self.output.is_choice else self._bounds(each)
                    self.all += [Guard(each, rule) for rule in rules]

    def around(self, term: Term, guards: Sequence[Guard] | None = None) -> Term:
        """The program inside these guards, or else all."""
        guards = self.all if guards is None else guards
        return self._wrapped(term, guards, units(self.output, self.dsl)) if guards else term

    @cached_property
    def program(self) -> Program:
        """From the inputs and then the actions, to the guarded actions or the choice's place."""
        return lower(self._wrapped(self._passing(), self.all, self.range))

    @property
    def tokens(self) -> int:
        """About what they add to a program."""
        return count_tokens(self.around(self._passing())) - count_tokens(self._passing())

    def narrowed(self, scale: Units) -> Units:
        """With outputs clipped to the bounds that hold in every state."""
        ends = np.array([self._ends(k, self.all) for k in range(self.output.width)]).T
        lowest, highest = scale.outputs(ends).clip(scale.lowest, scale.highest)
        return Units(np.minimum(lowest, highest), highest, scale.offset, scale.factor, scale.whole)

    def _bans(self, requirement: Requirement) -> list[Ban]:
        grouped: dict[Term, list[int]] = {}
        for k in range(len(self.output.names)):
            allowed = simplify(condition_of(requirement, self.output.first + k))
            grouped.setdefault(allowed, []).append(k)
        is_open = len(grouped) > 1
        return [Ban(tuple(ks), term) for term, ks in grouped.items() if term != TRUE and is_open]

    def _bounds(self, requirement: Requirement) -> list[Bound]:
        def met(bound: Bound) -> Term:
            beyond = "gt" if bound.is_upper else "lt"
            return call("not", call(beyond, action(bound.action), self._cleared(bound)))

        found = [
            b._replace(value=self._cleared(b)) for b in bounds_of(condition_of(requirement), met)
        ]
        if any(map(self._is_out_of_reach, found)):
            raise Unsolved
        return found

    def _cleared(self, bound: Bound) -> Term:
        inward, value = -1 if bound.is_upper else 1, bound.value
        width = self.range.highest[bound.action] - self.range.lowest[bound.action]
        gap = 10.0 ** math.floor(math.log10(_CLEARANCE * (width if 0 < width < math.inf else 1)))
        if not isinstance(value, Number):
            gap = 0.5 + _CLEARANCE if self.range.whole else gap
            return simplify(call("add", value, Number(inward * gap)))
        if self.range.whole:
            beyond = math.floor(inward * value.value) + 1
            return Number(
                inward * float(beyond if bound.is_strict else math.ceil(inward * value.value))
            )
        # No rounding crosses zero, nor the end of the range, so these may be met exactly.
        if not bound.is_strict and value.value in (0, *self._ends(bound.action, [])):
            return value
        return Number(round(value.value + inward * gap, 1 - round(math.log10(gap))) + 0.0)

    def _is_out_of_reach(self, bound: Bound) -> bool:
        if not _is_fixed(bound):
            return False
        low, high = self._ends(bound.action, [], bound)
        return low > high + _CLEARANCE * (self.range.highest - self.range.lowest)[bound.action]

    def _ends(self, index: int, guards: Sequence[Guard], *more: Bound) -> tuple[float, float]:
        """The range that the fixed bounds leave to an action."""
        if self.output.is_choice:
            return -math.inf, math.inf
        low, high = float(self.range.lowest[index]), float(self.range.highest[index])
        for rule in [*(guard.rule for guard in guards), *more]:
            if isinstance(rule, Bound) and rule.action == index and _is_fixed(rule):
                assert isinstance(rule.value, Number)
                if rule.is_upper:
                    high = min(high, rule.value.value)
                else:
                    low = max(low, rule.value.value)
        return low, high

    def _passing(self) -> Term:
        """A program that takes the actions that follow its inputs."""
        output, first = self.output, len(self.signature.inputs)
        given = [Name(input_name(first + k)) for k in range(output.width)]
        if not output.is_choice:
            return call(TUPLE, *given) if len(given) > 1 else given[0]

        def among(low: int, high: int) -> Term:
            if (middle := (low + high) // 2) == low:
                return Name(action_name(low))
            is_lower = call("lt", given[0], Number(output.first + middle - 0.5))
            return call("if", is_lower, among(low, middle), among(middle, high))

        return among(0, len(output.names))

    def _wrapped(self, term: Term, guards: Sequence[Guard], scale: Units) -> Term:
        if self.output.is_choice:
            return self._without_banned(term, [g.rule for g in guards if isinstance(g.rule, Ban)])
        body, lets = term, list[tuple[str, Term]]()
        while isinstance(body, Let):
            lets, body = [*lets, (body.name, body.value)], body.body
        if self.output.width > 1 and head_name(body) != TUPLE:
            lets, body = [], inline(term, self.dsl)
        taken = {bound_name(part) for _, part in locations(term)} | set(self.dsl.names)
        body = self._within_bounds(body, guards, scale, lets, taken)
        for name, value in reversed(lets):
            body = Let(name, value, body)
        return body

    def _without_banned(self, body: Term, bans: Sequence[Ban]) -> Term:
        """A banned choice gives way to the nearest other, if possible one that is never banned."""
        choices, banned = range(len(self.output.names)), {k for ban in bans for k in ban.choices}
        for ban in bans:
            others = [k for k in choices if k not in ban.choices]

            def instead(term: Term, k: int, ban: Ban = ban, others: list[int] = others) -> Term:
                other = Name(action_name(min(others, key=lambda j: (j in banned, abs(j - k)))))
                if head_name(ban.unless) == "not":
                    return call("if", children(ban.unless)[0], other, term)
                return other if ban.unless == FALSE else call("if", ban.unless, term, other)

            if len(others) == 1:
                body = instead(body, others[0])
            else:
                leaves = {k: Name(action_name(k)) for k in ban.choices}
                body = substituted(body, {leaf: instead(leaf, k) for k, leaf in leaves.items()})
        return body

    def _within_bounds(
        self,
        body: Term,
        guards: Sequence[Guard],
        scale: Units,
        lets: list[tuple[str, Term]],
        taken: set[str],
    ) -> Term:
        """Adds to `lets` each action that a bound reads."""
        parts = list(children(body)) if self.output.width > 1 else [body]
        taken = taken | {each.name for each in self.signature.inputs}
        names = (name for k in count(1) if (name := f"u{k}") not in taken)

        def output(k: int, value: Term | float) -> Term:
            term = value if isinstance(value, Term) else Number(float(np.clip(value, -_FAR, _FAR)))
            shifted = call("sub", term, Number(float(scale.offset[k])))
            return simplify(call("div", shifted, Number(float(scale.factor[k]))), any_digits=True)

        def shared(k: int) -> Term:
            """The action as it takes effect."""
            if not any(parts[k] == Name(name) for name, _ in lets[given:]):
                ends = (output(k, end) for end in self._ends(k, []))
                lets.append((next(names), call("clip", parts[k], *ends)))
                parts[k] = Name(lets[-1][0])
            scaled = call("mul", Number(float(scale.factor[k])), parts[k])
            return simplify(call("add", scaled, Number(float(scale.offset[k]))))

        given = len(lets)
        for k, part in enumerate(parts):
            (low, high), (least, most) = self._ends(k, guards), self._ends(k, [])
            # NaN passes through `clip`, and then counts as 0. It does not pass `max(bound, ·)`.
            if least < low <= scale.offset[k] <= high < most:
                parts[k] = call("clip", part, output(k, low), output(k, high))
                continue
            part = call("max", output(k, low), part) if low > least else part
            parts[k] = call("min", output(k, high), part) if high < most else part
        moving = [g.rule for g in guards if isinstance(g.rule, Bound) and not _is_fixed(g.rule)]
        for bound in sorted(moving, key=lambda bound: bound.action):
            k, read = bound.action, sorted({*actions_in(bound.value), *actions_in(bound.unless)})
            value = output(k, bound.value)
            if bound.unless != FALSE:
                end = output(k, self._ends(k, [])[bound.is_upper])
                value = simplify(call("if", bound.unless, end, value))
            value = substituted(value, {action(j): shared(j) for j in read})
            parts[k] = call("min" if bound.is_upper else "max", value, parts[k])
        return call(TUPLE, *parts) if len(parts) > 1 else parts[0]


def _is_fixed(bound: Bound) -> bool:
    return isinstance(bound.value, Number) and bound.unless == FALSE
