"""The operations of a model, and what they mean in float64.

A value is a number or a truth. An array namespace for models has a function of each name here, and
`constant(value)`. Both sides of a `where` are computed, so the side not chosen may be NaN.
"""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np

from synth_engine.arrays import Array

UNARY = ("negative", "abs", "square", "sqrt", "exp", "log", "sin", "cos", "tanh", "floor")
BINARY = ("add", "subtract", "multiply", "divide", "minimum", "maximum", "arctan2")
COMPARISONS = ("less", "less_equal", "equal")
LOGIC = ("logical_and", "logical_or", "logical_not")
# where(truth, number, number); take(table, whole number); poisson(mean, standard normal draw).
OTHERS = ("where", "take", "poisson")
OPERATIONS = (*UNARY, *BINARY, *COMPARISONS, *LOGIC, *OTHERS)
TRUTHS = frozenset((*COMPARISONS, *LOGIC))


def take(table: Array, index: Any) -> Any:
    """An entry of a constant table. An index beyond an end gives that end."""
    return table[np.clip(np.nan_to_num(index), 0, len(table) - 1).astype(np.intp)]


def poisson(mean: Any, normal: Any) -> Any:
    """The Poisson count at the same quantile as a standard normal draw. It rises with both."""
    from scipy.special import ndtr, pdtr

    mean, share = np.maximum(mean, 0.0), np.minimum(ndtr(normal), 1 - 1e-15)
    count = np.maximum(np.floor(mean + np.sqrt(mean) * normal + (normal * normal + 2) / 6), 0.0)
    while np.any(low := pdtr(count, mean) < share):
        count = count + low
    while np.any(high := (count > 0) & (pdtr(count - 1, mean) >= share)):
        count = count - high
    return count


NUMPY = SimpleNamespace(
    **{name: getattr(np, name) for name in (*UNARY, *BINARY, *COMPARISONS, *LOGIC, "where")},
    take=take,
    poisson=poisson,
    constant=np.float64,
)
