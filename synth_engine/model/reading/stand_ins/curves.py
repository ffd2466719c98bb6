"""Interpolators and polynomials."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from synth_engine.model.reading.stand_ins.asking import run_on


class Falling:
    coeffs: Any

    def __call__(self, x: Any) -> Any:
        return _horner(self.coeffs, x)


class Rising:
    coef: Any
    domain: Any
    window: Any

    def __call__(self, x: Any) -> Any:
        share = np.subtract(x, self.domain[0]) / (self.domain[1] - self.domain[0])
        return _horner(self.coef[::-1], self.window[0] + share * (self.window[1] - self.window[0]))


class Spline:
    def __call__(self, x: Any) -> Any:
        knots, coefficients = run_on(self, _pieces)
        return _each(lambda at: _on_pieces(knots, coefficients, at), x)


class Line:
    """`interp1d`. Beyond its ends, the real one raises unless it is told otherwise."""

    x: Any
    y: Any
    bounds_error: bool
    _kind: str
    _spline: Any
    _extrapolate: bool
    _fill_value_below: Any
    _fill_value_above: Any

    def __call__(self, x: Any) -> Any:
        return _each(self._at, x)

    def _at(self, x: Any) -> Any:
        knots, heights = self.x, self.y
        if self._kind == "linear":
            piece, share = _locate(knots, x)
            found = heights[piece] + share * (heights[piece + 1] - heights[piece])
        elif self._kind == "nearest":
            found = heights[np.searchsorted((knots[1:] + knots[:-1]) / 2, x)]
        elif self._kind == "previous":
            found = heights[np.searchsorted(knots[1:], x, "right")]
        elif self._kind == "next":
            found = heights[np.searchsorted(knots[:-1], x)]
        else:
            found = self._spline(x)
        if self._extrapolate:
            return found
        if self.bounds_error:
            assert knots[0] <= x <= knots[-1]
            return found
        below, above = np.ravel(self._fill_value_below)[0], np.ravel(self._fill_value_above)[0]
        return below if x < knots[0] else above if x > knots[-1] else found


class Surface:
    """`RegularGridInterpolator`."""

    grid: Any
    values: Any
    method: str
    bounds_error: bool
    fill_value: Any

    def __call__(self, xi: Any) -> Any:
        if isinstance(xi, tuple):
            return self._at(xi)
        return np.array([self._at(point) for point in np.reshape(xi, (-1, len(self.grid)))])

    def _at(self, point: Any) -> Any:
        assert self.method in ("linear", "nearest")
        pairs = list(zip(self.grid, point, strict=True))
        places, found = [_locate(knots, x) for knots, x in pairs], 0.0
        for corner in itertools.product((0, 1), repeat=len(places)):
            weight, index = 1.0, []
            for side, (piece, share) in zip(corner, places, strict=True):
                share = share if self.method == "linear" else float(share > 0.5)
                weight *= share if side else 1 - share
                index.append(piece + side)
            found += weight * self.values[tuple(index)]
        is_inside = all(knots[0] <= x <= knots[-1] for knots, x in pairs)
        assert is_inside or not self.bounds_error
        return (
            found if self.bounds_error or self.fill_value is None or is_inside else self.fill_value
        )


def _each(function: Any, x: Any) -> Any:
    return np.array([function(at) for at in np.ravel(x)]).reshape(np.shape(x))


def _horner(coefficients: Any, x: Any) -> Any:
    found = 0.0
    for coefficient in coefficients:
        found = np.multiply(found, x) + coefficient
    return found


def _locate(knots: Any, x: Any) -> Any:
    """Which piece, and how far along it."""
    piece = np.searchsorted(knots[1:-1], x, "right")
    return piece, (x - knots[piece]) / (knots[piece + 1] - knots[piece])


def _on_pieces(knots: Any, coefficients: Any, x: Any) -> Any:
    piece = np.searchsorted(knots[1:-1], x, "right")
    return _horner([row[piece] for row in coefficients], x - knots[piece])


def _pieces(spline: Any) -> Any:
    """This one is really run. Gives the knots, and each piece's powers from the highest."""
    from scipy.interpolate import BSpline, PPoly

    if not isinstance(spline, PPoly):
        is_plain = isinstance(spline, BSpline)
        knots, weights, degree = spline.tck if is_plain else spline._eval_args
        spline = PPoly.from_spline((knots, np.ravel(weights), degree))
    if math.prod(spline.c.shape[2:]) != 1:
        raise ValueError
    is_kept = np.diff(spline.x) > 0
    return np.unique(spline.x), spline.c.reshape(spline.c.shape[:2])[:, is_kept]
