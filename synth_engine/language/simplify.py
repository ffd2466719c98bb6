"""Shorten a program without changing what it computes, up to rounding and overflow."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np

from synth_engine.language.dsl import Dsl
from synth_engine.language.parsing import parse
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.terms import (
    Apply,
    Name,
    Number,
    Term,
    children,
    count_tokens,
    with_children,
)

Bindings = dict[str, Term]

# `?k` and `?m` stand for numbers only. Each rule brings two together, where they fold into one.
_GATHERING = (
    ("(add ?k (add ?m ?a))", "(add ?a (add ?k ?m))"),
    ("(add ?k (sub ?a ?m))", "(add ?a (sub ?k ?m))"),
    ("(add ?k (sub ?m ?a))", "(sub (add ?k ?m) ?a)"),
    ("(sub (add ?m ?a) ?k)", "(add ?a (sub ?m ?k))"),
    ("(sub (sub ?a ?m) ?k)", "(sub ?a (add ?m ?k))"),
    ("(sub (sub ?m ?a) ?k)", "(sub (sub ?m ?k) ?a)"),
    ("(sub ?k (add ?m ?a))", "(sub (sub ?k ?m) ?a)"),
    ("(sub ?k (sub ?a ?m))", "(sub (add ?k ?m) ?a)"),
    ("(sub ?k (sub ?m ?a))", "(add ?a (sub ?k ?m))"),
    ("(mul ?k (mul ?m ?a))", "(mul (mul ?k ?m) ?a)"),
    ("(mul ?k (div ?m ?a))", "(div (mul ?k ?m) ?a)"),
    ("(mul ?k (div ?a ?m))", "(mul (div ?k ?m) ?a)"),
    ("(div (mul ?m ?a) ?k)", "(mul (div ?m ?k) ?a)"),
    ("(mul ?k (neg ?a))", "(mul (neg ?k) ?a)"),
    ("(neg (mul ?k ?a))", "(mul (neg ?k) ?a)"),
    ("(gt (neg ?a) ?k)", "(gt (neg ?k) ?a)"),
    ("(gt ?k (neg ?a))", "(gt ?a (neg ?k))"),
)
_NUMBER_HOLES = ("?k", "?m")
_TRUTH = {"false": 0.0, "true": 1.0}


def simplify(term: Term, dsl: Dsl | None = None) -> Term:
    """Rewrite and fold constants, bringing in nothing that the DSL lacks. Never longer."""
    shortest = _simplify(term, dsl)
    # `true` and `false` may appear on the way, as in `(if (gt 1 0) a b)`, but not stay.
    return shortest if _truths(shortest) <= _truths(term) | _allowed_truths(dsl) else term


@lru_cache(maxsize=1 << 14)
def _simplify(term: Term, dsl: Dsl | None) -> Term:
    parts = children(term)
    if not parts:
        return term
    term = with_children(term, tuple(_simplify(part, dsl) for part in parts))
    if not isinstance(term, Apply) or not isinstance(term.function, Name):
        return term
    folded = _fold(term)
    if folded is not None:
        return folded if _allows(dsl, folded) else term
    for pattern, result in _rules().get(term.function.name, ()):
        for bindings in _matches(pattern, term, {}):
            rewritten = _fill(result, bindings, dsl)
            if rewritten is not None and count_tokens(rewritten) < count_tokens(term):
                return _simplify(rewritten, dsl)
    return term


@cache
def _rules() -> dict[str, list[tuple[Term, Term]]]:
    by_head: dict[str, list[tuple[Term, Term]]] = {}
    for pattern, result in (*(r for p in PRIMITIVES.values() for r in p.rules), *_GATHERING):
        by_head.setdefault(pattern[1:].split()[0], []).append((parse(pattern), parse(result)))
    return by_head


def _matches(pattern: Term, term: Term, bindings: Bindings) -> Iterator[Bindings]:
    if isinstance(pattern, Name) and pattern.name[0] == "?":
        fits = pattern.name not in _NUMBER_HOLES or isinstance(term, Number)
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
        if PRIMITIVES[pattern.function.name].commutative:
            yield from _all_match(pattern.arguments, term.arguments[::-1], bindings)


def _all_match(
    patterns: tuple[Term, ...], terms: tuple[Term, ...], bindings: Bindings
) -> Iterator[Bindings]:
    if not patterns:
        yield bindings
        return
    for extended in _matches(patterns[0], terms[0], bindings):
        yield from _all_match(patterns[1:], terms[1:], extended)


def _fill(template: Term, bindings: Bindings, dsl: Dsl | None) -> Term | None:
    """A rule's result, or None if it needs what the DSL lacks."""
    if isinstance(template, Name) and template.name in bindings:
        return bindings[template.name]
    if isinstance(template, Apply):
        parts = [_fill(part, bindings, dsl) for part in template.arguments]
        if None in parts:
            return None
        filled = Apply(template.function, tuple(part for part in parts if part is not None))
        template = _fold(filled) or filled
    return template if _allows(dsl, template) else None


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
    return Number(value + 0.0) if math.isfinite(value) else None


def _allows(dsl: Dsl | None, term: Term) -> bool:
    match term:
        case Number(value) if dsl:
            return dsl.free_constants or value in dsl.constants
        case Apply(Name(name), _) if dsl:
            return name in dsl.primitives
    return True


def _allowed_truths(dsl: Dsl | None) -> set[str]:
    return set(_TRUTH).intersection(dsl.primitives if dsl else _TRUTH)


def _truths(term: Term) -> set[str]:
    if isinstance(term, Name):
        return {term.name} if term.name in _TRUTH else set()
    return set().union(*map(_truths, children(term)))
