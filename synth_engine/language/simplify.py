"""Shorten a program without changing what it computes, up to rounding and overflow."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

import numpy as np

from synth_engine.language.collecting import Collector, is_arithmetic
from synth_engine.language.dsl import Dsl
from synth_engine.language.memory import ALL_PRIMITIVES, HIDEABLE
from synth_engine.language.parsing import parse
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.signs import with_fewest_signs
from synth_engine.language.sums import is_short
from synth_engine.language.terms import (
    Apply,
    Let,
    Name,
    Number,
    Remember,
    Term,
    bound_name,
    children,
    count_tokens,
    free_names,
    head_name,
    locations,
    replace,
    with_children,
)

Bindings = dict[str, Term]

_TRUTH = {"false": 0.0, "true": 1.0}
_COMMUTATIVE = {name for name, primitive in PRIMITIVES.items() if primitive.commutative}
# Kernels and the single-precision export must be able to hold a constant that collecting makes.
_SMALLEST, _LARGEST = 1e-37, 1e38


def simplify(term: Term, dsl: Dsl | None = None, any_digits: bool = False) -> Term:
    """Collect like terms, fold constants and rewrite, bringing in nothing that the DSL lacks.

    The result is never longer, its sums are flat, and `k * (x - centre)` keeps its brackets.
    `3 * x > 1` becomes `x > 0.3333…` only with `any_digits`, for a caller that rounds afterwards.
    """
    own = {bound_name(part) for _, part in locations(term)}
    own.update(definition.name for definition in (dsl.definitions if dsl else ()))
    simplifier = _simplifier(dsl, HIDEABLE & own, any_digits)
    shortest = simplifier.simplify(term)
    if dsl and dsl.free_constants and not any_digits:
        shortest = with_fewest_signs(shortest, simplifier.has)
    # `true` and `false` may appear on the way, as in `(if (gt 1 0) a b)`, but not stay.
    allowed = set(dsl.primitives if dsl else _TRUTH)
    new = _truths(shortest) - allowed
    return term if new and not new <= _truths(term) else shortest


class _Simplifier:
    def __init__(self, dsl: Dsl | None, hidden: frozenset[str], any_digits: bool) -> None:
        self.dsl, self.hidden, self.any_digits = dsl, hidden, any_digits
        self.has = (frozenset(dsl.primitives if dsl else ALL_PRIMITIVES) - hidden).__contains__
        self._remembered = lru_cache(maxsize=1 << 14)(self._simplify)

    def simplify(self, term: Term) -> Term:
        return term if isinstance(term, Name | Number) else self._remembered(term)

    def _simplify(self, term: Term) -> Term:
        if is_arithmetic(term):
            spellings = Collector(self.has, self.simplify, self.hidden).spellings(term)
            if collected := self._shortest(spellings, term, first_is_plain=True):
                return self._rewritten(collected)
        term = with_children(term, tuple(map(self.simplify, children(term))))
        match term:
            case Let():
                return term if (body := _without_let(term)) is None else self.simplify(body)
            case Remember(name, _, body) if name not in free_names(body):
                return body
            case Apply(Name("gt" | "lt" as name), (a, b)) if is_arithmetic(a) or is_arithmetic(b):
                spellings = Collector(self.has, self.simplify, self.hidden).comparisons(name, a, b)
                term = self._shortest(spellings, term) or term
        return self._rewritten(term)

    def _shortest(
        self, spellings: Iterable[Term], term: Term, first_is_plain: bool = False
    ) -> Term | None:
        """The plain spelling need only be no longer than `term`. Any other must be shorter."""
        best, tokens = None, count_tokens(term)
        try:
            for place, spelling in enumerate(spellings):
                is_plain, size = first_is_plain and not place, count_tokens(spelling)
                any_digits = self.any_digits or (is_plain and size < tokens)
                if size < tokens + is_plain and self._is_fit(spelling, term, any_digits):
                    best, tokens = spelling, size
        except ArithmeticError:
            # A weight has left the range of floats.
            pass
        return best

    def _is_fit(self, spelling: Term, term: Term, any_digits: bool) -> bool:
        """Whether all that the spelling brings in is allowed."""
        doubtful = {word for word in _words(spelling) if not self._welcomes(word, any_digits)}
        return not doubtful or doubtful <= set(_words(term))

    def _welcomes(self, word: str | float, any_digits: bool) -> bool:
        if isinstance(word, str):
            return self.has(word)
        in_range = word == 0 or _SMALLEST < abs(word) < _LARGEST
        return in_range and (any_digits or is_short(word)) and self._allows(Number(word))

    def _rewritten(self, term: Term) -> Term:
        if not isinstance(term, Apply) or (name := head_name(term)) in self.hidden:
            return term
        if (folded := _fold(term)) is not None:
            return folded if self._allows(folded) else term
        for pattern, result in _rules().get(name, ()):
            for bindings in _matches(pattern, term, {}):
                rewritten = self._fill(result, bindings)
                if rewritten is not None and count_tokens(rewritten) < count_tokens(term):
                    return self.simplify(rewritten)
        return term

    def _fill(self, template: Term, bindings: Bindings) -> Term | None:
        """A rule's result, or None if it needs what the DSL lacks."""
        if isinstance(template, Name) and template.name in bindings:
            return bindings[template.name]
        if isinstance(template, Apply):
            parts = [self._fill(part, bindings) for part in template.arguments]
            if None in parts:
                return None
            filled = Apply(template.function, tuple(part for part in parts if part is not None))
            template = _fold(filled) or filled
        return template if self._allows(template) else None

    def _allows(self, term: Term) -> bool:
        match term:
            case Number(value) if self.dsl:
                return self.dsl.free_constants or value in self.dsl.constants
            case Apply(Name(name), _):
                return self.has(name)
        return True


_simplifier = lru_cache(maxsize=8)(_Simplifier)


def _words(term: Term) -> list[str | float]:
    """The term's numbers, and the names that it applies."""
    words: list[str | float] = []
    waiting = [term]
    while waiting:
        part = waiting.pop()
        if isinstance(part, Number):
            words.append(part.value)
        elif not isinstance(part, Name):
            words.append(head_name(part))
            waiting += children(part)
    return words


def _without_let(term: Let) -> Term | None:
    """The body with the value in place of its name, if that is shorter and captures nothing."""
    parts = list(locations(term.body))
    uses = [path for path, part in parts if head_name(part) == term.name]
    is_applied = any(isinstance(p, Apply) and head_name(p) == term.name for _, p in parts)
    binders = {bound_name(part) for _, part in parts}
    if uses and (is_applied or binders & {term.name, *free_names(term.value)}):
        return None
    if len(uses) > 1 and children(term.value):
        return None
    body = term.body
    for path in uses:
        body = replace(body, path, term.value)
    return body


@cache
def _rules() -> dict[str, list[tuple[Term, Term]]]:
    by_head: dict[str, list[tuple[Term, Term]]] = {}
    for pattern, result in (rule for entry in ALL_PRIMITIVES.values() for rule in entry.rules):
        by_head.setdefault(pattern[1:].split()[0], []).append((parse(pattern), parse(result)))
    return by_head


def _matches(pattern: Term, term: Term, bindings: Bindings) -> Iterator[Bindings]:
    if isinstance(pattern, Name) and pattern.name[0] == "?":
        fits = pattern.name != "?k" or isinstance(term, Number)
        if fits and bindings.get(pattern.name, term) == term:
            yield {**bindings, pattern.name: term}
    elif not isinstance(pattern, Apply) or not isinstance(pattern.function, Name):
        if pattern == term:
            yield bindings
    elif (
        isinstance(term, Apply)
        and term.function == pattern.function
        and len(term.arguments) == len(pattern.arguments)
    ):
        yield from _all_match(pattern.arguments, term.arguments, bindings)
        if pattern.function.name in _COMMUTATIVE:
            yield from _all_match(pattern.arguments, term.arguments[::-1], bindings)


def _all_match(
    patterns: tuple[Term, ...], terms: tuple[Term, ...], bindings: Bindings
) -> Iterator[Bindings]:
    if not patterns:
        yield bindings
        return
    for extended in _matches(patterns[0], terms[0], bindings):
        yield from _all_match(patterns[1:], terms[1:], extended)


def _fold(term: Apply) -> Term | None:
    """The value of a primitive whose arguments are all constant."""
    primitive = PRIMITIVES.get(term.function.name) if isinstance(term.function, Name) else None
    if primitive is None or primitive.name == "if" or len(term.arguments) != primitive.arity:
        return None
    values = []
    for argument in term.arguments:
        if isinstance(argument, Number):
            values.append(argument.value)
        elif isinstance(argument, Name) and argument.name in _TRUTH:
            values.append(_TRUTH[argument.name])
        else:
            return None
    with np.errstate(all="ignore"):
        value = float(primitive.meaning(np, *map(np.float64, values)))
    if primitive.scheme.endswith("Bool"):
        return Name("true" if value else "false")
    if primitive.name == "pow":
        # It goes by way of a logarithm, so 2^3 would be 7.999999999999998.
        value = float(f"{value:.14g}")
    return Number(value + 0.0) if math.isfinite(value) else None


def _truths(term: Term) -> set[str]:
    if isinstance(term, Name):
        return {term.name} if term.name in _TRUTH else set()
    return set().union(*map(_truths, children(term)))
