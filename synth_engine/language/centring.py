"""Write `k * x + d` as `k * (x - centre)`, where x stays far from zero."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from synth_engine.language.collecting import Collector
from synth_engine.language.dsl import Dsl
from synth_engine.language.memory import HIDEABLE
from synth_engine.language.sums import Sum, Summand, exact
from synth_engine.language.terms import Term, children, head_name, with_children

Ranges = Mapping[Term, tuple[float, float]]


def recentred(term: Term, dsl: Dsl, ranges: Ranges) -> Term:
    """In each sum, move the constant into the centre of an input, if that stays in its range.

    The sum's other inputs of `ranges` that lack a centre get the middle of their range, at two
    tokens each. Centres have any number of digits.
    """
    if not (ranges and dsl.free_constants and {"add", "sub", "mul"} <= set(dsl.primitives)):
        return term
    has = dsl.primitives.__contains__
    collector = Collector(has, lambda part: part, HIDEABLE)

    def visit(part: Term, is_in_sum: bool = False) -> Term:
        is_sum = head_name(part) in ("add", "sub") and len(children(part)) == 2
        if is_sum and not is_in_sum and (moved := _moved(collector.gather(part), ranges)):
            part = moved.term(has)
            is_sum = head_name(part) in ("add", "sub")
        return with_children(part, tuple(visit(child, is_sum) for child in children(part)))

    return visit(term)


def _moved(total: Sum, ranges: Ranges) -> Sum | None:
    spans = {
        kind: tuple(map(exact, ranges[summand.top[0]]))
        for kind, summand in total.summands.items()
        if len(summand.top) == 1 and not summand.bottom and summand.top[0] in ranges
    }
    summands, constant = dict(total.summands), total.constant
    # Without a weight, a centre is written as the sum's constant, which is free to move.
    if not constant and not any(s.is_bare and s.centre for s in summands.values()):
        return None
    for kind, (low, high) in spans.items():
        if not low <= (summand := summands[kind]).centre <= high:
            summands[kind] = summand._replace(centre=(low + high) / 2)
            constant += summand.weight * (summands[kind].centre - summand.centre)
    options: list[tuple[bool, Fraction, Summand]] = []
    for kind, (low, high) in spans.items():
        summand = summands[kind]
        centre = summand.centre - constant / summand.weight
        if low <= centre <= high and low < high:
            shift = abs(centre - summand.centre) / (high - low)
            # One without a weight comes first: it needs the constant anyway.
            options.append((not summand.is_bare, shift, summand._replace(centre=centre)))
    if not options:
        return None
    *_, chosen = min(options, key=lambda option: option[:2])
    return Sum(summands | {chosen.kind: chosen})
