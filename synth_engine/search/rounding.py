"""Gives constants few digits."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from synth_engine.arrays import Array


def rounded(programs: Array, digits: int) -> Array:
    """The same programs with constants of that many significant digits."""
    values = programs["value"].astype(np.float64)
    unit = 10.0 ** (np.floor(np.log10(np.where(values == 0, 1, np.abs(values)))) + 1 - digits)
    result = programs.copy()
    result["value"] = np.round(values / unit) * unit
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
