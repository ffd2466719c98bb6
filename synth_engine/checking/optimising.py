"""Looks for the lowest values of a function over a box, by the cross-entropy method."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.boxes import Domain

_ELITE_SHARE = 16


def lowest_points(
    domain: Domain,
    function: Callable[[Array], Array],
    points: Array,
    values: Array,
    rng: np.random.Generator,
    rounds: int = 12,
    size: int = 1024,
    enough: float = 0.0,
) -> tuple[Array, Array]:
    """The best points and their values, best first, going on from those given.

    Each of the best gets offspring of its own, so several valleys are searched at once. Offspring
    beyond a bound land on it, since failures favour corners. A value of `enough` ends the search.
    """
    elite = max(2, size // _ELITE_SHARE)
    for round_ in range(rounds + 1):
        best = np.argsort(values, kind="stable")[:elite]
        points, values = points[best], values[best]
        if round_ == rounds or values[0] <= enough or not domain.sides:
            break
        parents = domain.shares_at(points)
        spread = np.maximum(parents.std(axis=0), 0.5**round_ / 4)
        reach = spread * 10 ** rng.uniform(-2, 0.3, (size, 1))
        shares = rng.choice(parents, size) + reach * rng.standard_normal((size, len(spread)))
        offspring = domain.at(shares.clip(0, 1))
        points, values = np.r_[points, offspring], np.r_[values, function(offspring)]
    return points, values
