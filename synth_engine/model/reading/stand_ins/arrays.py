"""NumPy's functions that are quickly written in terms of those that have rules."""

from __future__ import annotations

import math
from typing import Any

import numpy as np


class Rows:
    def __getitem__(self, parts: Any) -> Any:
        return np.concatenate([np.atleast_1d(part) for part in _as_tuple(parts)])


class Columns:
    def __getitem__(self, parts: Any) -> Any:
        return np.column_stack(_as_tuple(parts))


class Vectorized:
    pyfunc: Any

    def __call__(self, *given: Any) -> Any:
        shape = np.broadcast_shapes(*[np.shape(part) for part in given])
        columns = [np.broadcast_to(part, shape).ravel() for part in given]
        return np.array([self.pyfunc(*row) for row in zip(*columns, strict=True)]).reshape(shape)


class UfuncMethods:
    def accumulate(self: Any, array: Any) -> Any:
        found = [array[0]]
        for item in array[1:]:
            found.append(self(found[-1], item))
        return np.array(found)

    def reduce(self: Any, array: Any) -> Any:
        return UfuncMethods.accumulate(self, array)[-1]

    def outer(self: Any, left: Any, right: Any) -> Any:
        return np.array([self(item, right) for item in left])


def _as_tuple(parts: Any) -> Any:
    return parts if isinstance(parts, tuple) else (parts,)


def linspace(start: Any, stop: Any, num: Any = 50, endpoint: bool = True, dtype: Any = None) -> Any:
    shares = np.arange(num) / max(num - endpoint, 1)
    return np.asarray(start + np.multiply.outer(shares, stop - start), dtype)


def block(arrays: Any) -> Any:
    if not isinstance(arrays[0], list):
        return np.hstack(arrays)
    return np.vstack([np.hstack([np.atleast_2d(part) for part in row]) for row in arrays])


def split(array: Any, sections: Any, axis: int = 0) -> Any:
    places = np.array_split(np.array(range(np.shape(array)[axis])), sections)
    before: Any = (slice(None),) * (axis % np.ndim(array))
    return [np.asarray(array)[before + (at,)] for at in places]  # noqa: RUF005


def matrix_power(matrix: Any, n: Any) -> Any:
    found = np.eye(len(matrix))
    for _ in range(abs(n)):
        found = found @ matrix
    return found if n >= 0 else np.linalg.inv(found)


def multi_dot(arrays: Any) -> Any:
    return _product(*arrays)


def _product(first: Any, *others: Any) -> Any:
    return np.dot(first, _product(*others)) if others else first


def vdot(a: Any, b: Any) -> Any:
    return np.dot(np.ravel(a), np.ravel(b))


def quantile(a: Any, q: Any) -> Any:
    ordered = np.sort(np.ravel(a))
    return np.interp(np.multiply(q, len(ordered) - 1), np.arange(len(ordered)), ordered)


def percentile(a: Any, q: Any) -> Any:
    return quantile(a, np.divide(q, 100))


def gradient(f: Any, spacing: Any = 1.0) -> Any:
    if np.ndim(f) != 1 or np.ndim(spacing):
        raise NotImplementedError
    steps = np.diff(f)
    return np.concatenate([steps[:1], (steps[1:] + steps[:-1]) / 2, steps[-1:]]) / spacing


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0) -> Any:
    y = np.asarray(y)
    return np.sum((y[..., 1:] + y[..., :-1]) / 2 * (dx if x is None else np.diff(x)), axis=-1)


def unwrap(p: Any) -> Any:
    turns = np.rint(np.diff(p) / math.tau)
    return np.asarray(p) - math.tau * np.concatenate([[0.0], np.cumsum(turns)])


def sinc(x: Any) -> Any:
    return np.where(np.equal(x, 0), 1.0, np.sin(math.pi * x) / (math.pi * x))


def fix(x: Any) -> Any:
    return np.trunc(x)


def divmod(a: Any, b: Any) -> Any:
    return np.floor_divide(a, b), np.remainder(a, b)


def isin(element: Any, test_elements: Any) -> Any:
    return np.any(np.equal(np.asarray(element)[..., None], np.ravel(test_elements)), axis=-1)


def fromiter(iterable: Any, dtype: Any, count: int = -1) -> Any:
    return np.array(list(iterable), dtype)


def flatnonzero(a: Any) -> Any:
    return np.arange(np.size(a))[np.not_equal(np.ravel(a), 0)]


def nonzero(a: Any) -> Any:
    picked = np.not_equal(a, 0)
    return tuple(index[picked] for index in np.indices(np.shape(a)))


def unravel_index(indices: Any, shape: Any) -> Any:
    return tuple(indices // math.prod(shape[k + 1 :]) % size for k, size in enumerate(shape))


def piecewise(x: Any, condlist: Any, funclist: Any) -> Any:
    values = [each(x) if callable(each) else each for each in funclist]
    found = values[-1] if len(values) > len(condlist) else 0.0
    for holds, value in zip(condlist, values, strict=False):
        found = np.where(holds, value, found)
    return found


def fill_diagonal(a: Any, val: Any) -> None:
    a[np.arange(len(a)), np.arange(len(a))] = val


def putmask(a: Any, mask: Any, values: Any) -> None:
    a[...] = np.where(mask, values, a)
