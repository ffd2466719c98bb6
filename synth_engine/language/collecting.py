"""Other ways to write a piece of arithmetic, or a comparison of two, with like terms collected."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

from synth_engine.language.sums import ONE, ZERO, Has, Sum, Summand, exact
from synth_engine.language.terms import Apply, Name, Number, Term, call

_ARITHMETIC = {"add": 2, "sub": 2, "mul": 2, "div": 2, "neg": 1}
_MIRRORED = {"min": "max", "max": "min"}


def is_arithmetic(term: Term) -> bool:
    match term:
        case Apply(Name(name), arguments):
            return _ARITHMETIC.get(name) == len(arguments)
    return False


@dataclass
class Collector:
    has: Has
    # Simplifies a part that is not arithmetic.
    simplify: Callable[[Term], Term]
    # Primitives' names that stand for something else here.
    hidden: frozenset[str]
    # Whether to multiply out brackets, and to take weights out of functions that let them through.
    spreads: bool = False
    pulls: bool = False
    # Whether either would have made a difference.
    could_spread: bool = False
    could_pull: bool = False

    def sums(self, term: Term) -> Iterator[Sum]:
        """The term as a sum: first the plainest, then those that might be shorter."""
        yield self.gather(term)
        for spreads in (False, True)[: 1 + self.could_spread]:
            for pulls in (False, True)[: 1 + self.could_pull]:
                if spreads or pulls:
                    other = Collector(self.has, self.simplify, self.hidden, spreads, pulls)
                    yield other.gather(term)

    def spellings(self, term: Term) -> Iterator[Term]:
        """The first is the plainest."""
        for total in self.sums(term):
            yield total.term(self.has)
            if only := total.only:
                if total.constant and only.centre:
                    yield total.centred().term(self.has)
                yield from self._inside_branches(only, total.constant)

    def comparisons(self, name: str, left: Term, right: Term) -> Iterator[Term]:
        """The same `gt` or `lt` with its sides rearranged."""
        for gap in self.sums(call("sub", left, right)):
            if not gap.summands:
                yield Name("true" if gap.constant * (1 if name == "gt" else -1) > 0 else "false")
                return
            for divisor in dict.fromkeys([ONE, next(iter(gap.summands.values())).weight]):
                for sides in _sides(gap.times(1 / divisor)):
                    terms = [side.term(self.has) for side in sides]
                    yield call(name, *(terms if divisor > 0 else terms[::-1]))

    def gather(self, term: Term) -> Sum:
        if not is_arithmetic(term):
            term = self.simplify(term)
        match term:
            case Number(value):
                return Sum({}, exact(value))
            case Apply(Name("neg"), (a,)):
                return self.gather(a).times(-ONE)
            case Apply(Name("add"), (a, b)):
                return self.gather(a).plus(self.gather(b))
            case Apply(Name("sub"), (a, b)):
                return self.gather(a).plus(self.gather(b).times(-ONE))
            case Apply(Name("mul"), (a, b)):
                return self._product(self.gather(a), self.gather(b))
            case Apply(Name("div"), (a, b)):
                return self._quotient(self.gather(a), self.gather(b))
        return self._pulled(term) or Sum.of(Summand(ONE, (term,)))

    def _product(self, left: Sum, right: Sum) -> Sum:
        if not left.summands:
            return self._scaled(right, left.constant)
        if not right.summands:
            return self._scaled(left, right.constant)
        a, b = left.as_product(self.has), right.as_product(self.has)
        return Sum.of(Summand(a.weight * b.weight, a.top + b.top, a.bottom + b.bottom))

    def _quotient(self, left: Sum, right: Sum) -> Sum:
        if not right.summands:
            return self._scaled(left, 1 / right.constant if right.constant else ZERO)
        a, b = left.as_product(self.has), right.as_product(self.has)
        weight = b.weight if b.top else ONE
        divisor = Sum.of(b._replace(weight=b.weight / weight)).term(self.has)
        return Sum.of(Summand(a.weight / weight, a.top, (*a.bottom, divisor)))

    def _scaled(self, total: Sum, factor: Fraction) -> Sum:
        summands = total.summands.values()
        if abs(factor) not in (0, 1) and len(summands) > 1 and any(s.is_bare for s in summands):
            self.could_spread = True
            if not self.spreads:
                return Sum.of(Summand(factor, (total.term(self.has),)))
        return total.times(factor)

    def _pulled(self, term: Term) -> Sum | None:
        """`f(k × a)` as a multiple of `f(a)`, where `f` lets a weight through."""
        match term:
            case Apply(Name(name), (argument, *others)) if is_arithmetic(argument):
                pass
            case _:
                return None
        if name in self.hidden or (power := _degree(name, others)) is None:
            return None
        self.could_pull = True
        if not self.pulls:
            return None
        inner = self.gather(argument)
        if name in ("previous", "smooth", "delta") and (only := inner.only):
            # These let an offset through as well, and `delta` loses it.
            plain = Sum.of(only._replace(weight=ONE, centre=ZERO)).term(self.has)
            kept = Summand(only.weight, (call(name, plain, *others),))
            if name == "delta":
                return Sum.of(kept)
            return Sum.of(kept._replace(centre=only.centre), constant=inner.constant)
        factor = inner.as_product(self.has)
        if not factor.top:
            return None
        is_odd, is_even = name in ("sign", "total"), name in ("abs", "sqr")
        sign = ONE if factor.weight > 0 else -ONE
        rest = Sum.of(factor._replace(weight=ONE if is_odd or is_even else sign)).term(self.has)
        size = abs(factor.weight)
        size = size ** int(power) if power in (0, 1, 2) else exact(float(size) ** power)
        return Sum.of(Summand(size * sign if is_odd else size, (call(name, rest, *others),)))

    def _inside_branches(self, only: Summand, constant: Fraction) -> Iterator[Term]:
        """`k × if(c, a, b) + d` with the weight and constant applied to each branch."""
        offset = constant - only.weight * only.centre
        if only.bottom or (only.weight == 1 and not offset):
            return

        def moved(branch: Term) -> Term:
            weighted = call("mul", Number(float(only.weight)), branch)
            return self.simplify(call("add", weighted, Number(float(offset))))

        match only.top:
            case (Apply(Name("if"), (condition, a, b)),):
                yield call("if", condition, moved(a), moved(b))
            case (Apply(Name("min" | "max" as name), (a, b)),):
                yield call(name if only.weight > 0 else _MIRRORED[name], moved(a), moved(b))


def _degree(name: str, others: list[Term]) -> float | None:
    """The p for which f(k × a) = k^p × f(a) whenever k is positive."""
    match name, others:
        case "pow", [Number(power)]:
            return power
        case "smooth", [_]:
            return 1
        case _, []:
            linear = dict.fromkeys(("abs", "previous", "delta", "total"), 1.0)
            return (linear | {"sign": 0, "sqrt": 0.5, "sqr": 2}).get(name)
    return None


def _sides(gap: Sum) -> Iterator[tuple[Sum, Sum]]:
    """Ways to write `gap > 0` as `left > right`."""
    summands = list(gap.summands.values())
    threshold = -gap.constant + sum(s.weight * s.centre for s in summands if s.is_bare)
    *first, last = [s._replace(centre=ZERO) if s.is_bare else s for s in summands]
    yield Sum.of(*first, last), Sum({}, threshold)
    if first:
        yield Sum.of(*first), Sum.of(last._replace(weight=-last.weight), constant=threshold)
