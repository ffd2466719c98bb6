"""The centred and scaled coordinates in which a search works, and the way back to real units.

New constants are drawn near 1 and kernels compute in float32, so a temperature near 293 or a mass
of 1e-27 is first brought near 0 and 1. Scales are powers of ten and centres are round, so that a
constant has as few digits outside as inside.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.terms import Let, Number, Term, call, children, with_children

# Values whose size is within this factor of 1 are left as they are.
_USUAL = 100.0
# A mean is worth taking off from this many standard deviations, and must be from the second.
_OFF_CENTRE, _FAR_OFF = 4.0, 1000.0


class Axis(NamedTuple):
    """value = centre + scale × coordinate"""

    centre: float = 0.0
    scale: float = 1.0


def axes_of(values: Array) -> list[Axis]:
    """The useful ways to see a column: about zero, about its mean, or both in that order."""
    peak = float(np.abs(values).max()) or 1.0
    mean, deviation = peak * float(np.mean(values / peak)), peak * float(np.std(values / peak))
    plain = Axis(0.0, _scale(math.hypot(mean, deviation)))
    if not 0 < _OFF_CENTRE * deviation < abs(mean):
        return [plain]
    centred = Axis(round(mean, -math.floor(math.log10(deviation))), _scale(deviation))
    return [centred] if abs(mean) > _FAR_OFF * deviation else [plain, centred]


def _scale(size: float) -> float:
    is_usual = size == 0 or 1 / _USUAL < size < _USUAL
    return 1.0 if is_usual else float(f"1e{round(math.log10(size))}")


def less(term: Term, centre: float) -> Term:
    return call("sub", term, Number(centre)) if centre else term


def rescale(term: Term, leaf: Callable[[Term], Term | None], outputs: Sequence[Axis]) -> Term:
    """Put in what `leaf` gives for subterms, and make each output `centre + scale × output`."""

    def visit(term: Term) -> Term:
        return leaf(term) or with_children(term, tuple(map(visit, children(term))))

    if isinstance(term, Let):
        return Let(term.name, visit(term.value), rescale(term.body, leaf, outputs))
    parts = zip(children(term) if outputs[1:] else [term], outputs, strict=True)
    moved = tuple(less(times(axis.scale, visit(part)), -axis.centre) for part, axis in parts)
    return with_children(term, moved) if outputs[1:] else moved[0]


def times(factor: float, term: Term) -> Term:
    """Factors are powers of ten, which dividing may have left a bit off."""
    return term if factor == 1 else call("mul", Number(float(f"{factor:.14g}")), term)
