"""Norms, and small systems of equations by elimination."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.model.reading import scalars as s
from synth_engine.model.reading.conversions import data_of, from_data, to_real
from synth_engine.model.reading.rules.arrays import reduction
from synth_engine.model.reading.scalars import Scalar
from synth_engine.model.reading.values import FLOW


def _norm(array: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    order = to_real(ord)
    if order not in (None, "fro") and axis is None and data_of(array).ndim > 1:
        raise TypeError

    def of(items: list[Scalar]) -> Scalar:
        if order in (None, 2, "fro"):
            return s.sqrt(sum(map(s.square, items)))
        sizes = [s.absolute(item) for item in items]
        if order == math.inf:
            return reduce(s.maximum, sizes)
        return s.power(sum(s.power(size, order) for size in sizes), 1 / order)

    return reduction(of)(array, axis, float, keepdims)


def _eliminate(matrix: Array, sides: Array) -> tuple[Array, Scalar]:
    """The solution for each column of `sides`, and the determinant. The largest pivot is taken."""
    size = len(matrix)
    if matrix.shape != (size, size):
        raise TypeError
    FLOW.get().mirror.layout.spend(size**3)
    rows, determinant = [list(row) for row in np.hstack([matrix, sides])], 1.0
    for k in range(size):
        for other in range(k + 1, size):
            swap = s.less(s.absolute(rows[k][k]), s.absolute(rows[other][k]))
            pairs = list(zip(rows[k], rows[other], strict=True))
            rows[k] = [s.where(swap, b, a) for a, b in pairs]
            rows[other] = [s.where(swap, a, b) for a, b in pairs]
            determinant = s.where(swap, -determinant, determinant)
        pivot = rows[k][k]
        determinant, rows[k] = determinant * pivot, [s.divide(item, pivot) for item in rows[k]]
        for other in range(size):
            if other != k:
                factor = rows[other][k]
                rows[other] = [a - factor * b for a, b in zip(rows[other], rows[k], strict=True)]
    return np.array(rows, object)[:, size:], determinant


def _solve(matrix: Any, sides: Any) -> Any:
    right = data_of(sides)
    solution, _ = _eliminate(data_of(matrix), right.reshape(len(right), -1))
    return from_data(solution.reshape(right.shape), float)


def _invert(matrix: Any) -> Any:
    data = data_of(matrix)
    return from_data(_eliminate(data, np.eye(len(data)).astype(object))[0], float)


RULES: dict[Any, Callable[..., Any]] = {
    np.linalg.norm: _norm,
    np.linalg.solve: _solve,
    np.linalg.inv: _invert,
    np.linalg.det: lambda matrix: _eliminate(data_of(matrix), data_of(matrix)[:, :0])[1],
}
