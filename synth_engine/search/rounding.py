"""Gives constants few digits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.genes import CONSTANT


def _significant(values: Array, digits: int) -> Array:
    unit = 10.0 ** (np.floor(np.log10(np.where(values == 0, 1, np.abs(values)))) + 1 - digits)
    return np.asarray(np.round(values / unit) * unit)


# The roundest first.
_ROUNDINGS: tuple[Callable[[Array], Array], ...] = (
    np.zeros_like,
    lambda values: np.round(_significant(values, 1)),
    lambda values: np.round(2 * _significant(values, 2)) / 2,
    *(partial(_significant, digits=digits) for digits in (1, 2, 3)),
)


def rounded(programs: Array, digits: int) -> Array:
    """The same programs with constants of that many significant digits."""
    result = programs.copy()
    result["value"] = _significant(programs["value"].astype(np.float64), digits)
    return result


def roundest(
    programs: Array, digits: Sequence[int], losses_of: Callable[[Array], Array], tolerance: float
) -> Array:
    """Each program with the fewest of those digits that keep its loss near the best."""
    # Significant digits alone would never make a tiny constant zero.
    whole = rounded(programs, digits[0])
    whole["value"] = np.round(whole["value"])
    variants = np.stack([whole, *(rounded(programs, count) for count in digits)])
    losses = losses_of(variants.reshape(-1, programs.shape[1])).reshape(len(variants), -1)
    best = losses.min(axis=0)
    chosen = np.argmax(losses <= best + tolerance * np.abs(best), axis=0)
    return np.asarray(variants[chosen, np.arange(len(programs))])


def each_roundest(programs: Array, losses_of: Callable[[Array], Array], bounds: Array) -> Array:
    """Make each constant in turn as round as it can be, with its program's loss within bounds.

    Rows fix a threshold only up to the gap between them, and a round one is the likeliest.
    """
    programs = programs.copy()
    is_constant = programs["symbol"] == CONSTANT
    ranks = is_constant.cumsum(axis=1)
    for rank in range(1, ranks.max(initial=0) + 1):
        rows, places = np.nonzero(is_constant & (ranks == rank))
        for rounding in _ROUNDINGS:
            trials, at = programs.take(rows, axis=0), (np.arange(len(rows)), places)
            trials["value"][at] = rounding(trials["value"][at].astype(np.float64))
            kept = trials["value"][at] == programs["value"][rows, places]
            kept[~kept] = losses_of(trials[~kept]) <= bounds[rows[~kept]]
            programs[rows[kept]] = trials[kept]
            rows, places = rows[~kept], places[~kept]
    return programs
