"""Arithmetic as a weighted sum of products, in which like terms meet and constants fold.

Weights are the exact decimals that were written, so 293.3 − 293.1 is 0.2.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, reduce
from typing import NamedTuple

from synth_engine.language.terms import Number, Term, call

# A constant with more digits than this is the endless result of a division or a root.
MOST_DIGITS = 12
ZERO, ONE = Fraction(0), Fraction(1)

Has = Callable[[str], bool]


@lru_cache(maxsize=4096)
def exact(value: float) -> Fraction:
    return Fraction(repr(float(value)))


def is_short(value: float) -> bool:
    return float(f"{value:.{MOST_DIGITS}g}") == value


class Summand(NamedTuple):
    """weight × (the product of `top`, divided by each of `bottom`, − centre)."""

    weight: Fraction
    top: tuple[Term, ...] = ()
    bottom: tuple[Term, ...] = ()
    centre: Fraction = ZERO

    @property
    def kind(self) -> Hashable:
        """Equal for like terms."""
        if len(self.top) == 1 and not self.bottom:
            return self.top[0]
        return frozenset(Counter(self.top).items()), frozenset(Counter(self.bottom).items())

    @property
    def is_bare(self) -> bool:
        """Whether it is written without a number."""
        return bool(self.top) and abs(self.weight) == 1


@dataclass(frozen=True)
class Sum:
    summands: dict[Hashable, Summand]
    constant: Fraction = ZERO

    @classmethod
    def of(cls, *summands: Summand, constant: Fraction = ZERO) -> Sum:
        return cls({summand.kind: summand for summand in summands if summand.weight}, constant)

    @property
    def only(self) -> Summand | None:
        return next(iter(self.summands.values())) if len(self.summands) == 1 else None

    def plus(self, other: Sum) -> Sum:
        summands, constant = dict(self.summands), self.constant + other.constant
        for kind, new in other.summands.items():
            if (old := summands.get(kind)) is not None:
                # Only a centre that stood in brackets is worth brackets of its own.
                kept = (s.centre for s in (old, new) if not s.is_bare or old.centre == new.centre)
                centre = next(filter(None, kept), ZERO)
                constant += old.weight * (centre - old.centre) + new.weight * (centre - new.centre)
                new = old._replace(weight=old.weight + new.weight, centre=centre)
            summands[kind] = new
            if not new.weight:
                del summands[kind]
        total = Sum(summands, constant)
        # So `x − 293` is one summand, and a weight will stay outside its brackets.
        return total.centred() if (only := total.only) and only.is_bare else total

    def times(self, factor: Fraction) -> Sum:
        if not factor:
            return Sum({})
        scaled = {kind: s._replace(weight=s.weight * factor) for kind, s in self.summands.items()}
        return Sum(scaled, self.constant * factor)

    def centred(self) -> Sum:
        """A lone summand with the constant moved into its centre."""
        ((kind, only),) = self.summands.items()
        if not self.constant:
            return self
        return Sum({kind: only._replace(centre=only.centre - self.constant / only.weight)})

    def as_product(self, has: Has) -> Summand:
        """The whole as one summand without a centre, to be multiplied or divided by."""
        if not self.summands:
            return Summand(self.constant)
        if (only := self.only) and not self.constant:
            return _uncentred(only, has)
        return Summand(ONE, (self.term(has),))

    def term(self, has: Has) -> Term:
        """Written flat, from left to right, in the primitives that `has` allows where it can."""
        pieces = self._pieces(has)
        if pieces[0].is_bare and pieces[0].weight < 0:
            # `b − a` is a token shorter than `−a + b`.
            pieces.insert(0, pieces.pop(min(range(len(pieces)), key=lambda k: _cost(pieces[k]))))
        total = _product(pieces[0], has)
        for piece in pieces[1:]:
            if (piece.weight < 0 and has("sub")) or not has("add"):
                total = call("sub", total, _product(piece._replace(weight=-piece.weight), has))
            else:
                total = call("add", total, _product(piece, has))
        return total

    def _pieces(self, has: Has) -> list[Summand]:
        pieces: list[Summand] = []
        constant, place = self.constant, None
        for summand in self.summands.values():
            if summand.is_bare and summand.centre:
                constant -= summand.weight * summand.centre
                place = place or len(pieces) + 1
                summand = summand._replace(centre=ZERO)
            pieces.append(_uncentred(summand, has))
        if constant or not pieces:
            pieces.insert(place or len(pieces), Summand(constant))
        return pieces


def _cost(first: Summand) -> int:
    return 0 if first.weight > 0 else 2 if first.is_bare else 1


def _uncentred(summand: Summand, has: Has) -> Summand:
    if not summand.centre:
        return summand
    inner = summand._replace(weight=ONE, centre=ZERO)
    return Summand(summand.weight, (Sum.of(inner, constant=-summand.centre).term(has),))


def _product(summand: Summand, has: Has) -> Term:
    weight, factors, divisors = summand.weight, _squared(summand.top, has), list(summand.bottom)
    if factors and weight == -1 and has("neg"):
        factors[0] = call("neg", factors[0])
    elif factors and has("div") and not is_short(float(weight)) and is_short(float(1 / weight)):
        divisors.append(Number(float(1 / weight)))
    elif weight != 1 or not factors:
        factors.insert(0, Number(float(weight)))
    return _chain("div", [_chain("mul", factors), *divisors])


def _squared(factors: tuple[Term, ...], has: Has) -> list[Term]:
    if len(factors) < 2 or not has("sqr"):
        return list(factors)
    return [
        part
        for factor, count in Counter(factors).items()
        for part in [call("sqr", factor)] * (count // 2) + [factor] * (count % 2)
    ]


def _chain(name: str, parts: Iterable[Term]) -> Term:
    return reduce(lambda left, right: call(name, left, right), parts)
