"""Branch-free elementary functions for the kernels, good to about float32's precision.

Each reduces its argument to a short interval and evaluates a polynomial there.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

# π in two parts, the first so short that its multiples are exact.
_PI_HIGH = 3.140625
_PI_LOW = math.pi - _PI_HIGH


def approximate(x: Any, function: Callable[..., Any], low: float, high: float, degree: int) -> Any:
    series = np.polynomial.Chebyshev.interpolate(function, degree, domain=(low, high))
    *rest, result = series.convert(kind=np.polynomial.Polynomial).coef.tolist()
    for coefficient in reversed(rest):
        result = x * result + coefficient
    return result


def _odd(x: Any, function: Callable[..., Any], reach: float, terms: int) -> Any:
    """An odd function whose slope at zero is 1; that first term stays exact."""
    square = x * x
    rest = approximate(square, lambda s: (function(s**0.5) / s**0.5 - 1) / s, 0, reach**2, terms)
    return x * square * rest + x


def _half_turns(xp: Any, angle: Any) -> tuple[Any, Any]:
    """The angle less a whole number of half turns, and whether that number is even."""
    count = xp.rint(angle * (1 / math.pi))
    rest = xp.clip(angle - count * _PI_HIGH - count * _PI_LOW, -1.6, 1.6)
    return rest, xp.rint(count * 0.5) == count * 0.5


def sin(xp: Any, angle: Any) -> Any:
    rest, even = _half_turns(xp, angle)
    value = _odd(rest, np.sin, math.pi / 2, 3)
    return xp.where(even, value, -value)


def cos(xp: Any, angle: Any) -> Any:
    rest, even = _half_turns(xp, angle)
    square = rest * rest
    tail = approximate(square, lambda s: (np.cos(s**0.5) - 1) / s, 0, (math.pi / 2) ** 2, 3)
    value = square * tail + 1.0
    return xp.where(even, value, -value)


def exp(xp: Any, x: Any) -> Any:
    x = xp.clip(x, -87.0, 88.0)
    doublings = xp.rint(x * (1 / math.log(2)))
    rest = x - doublings * math.log(2)
    tail = approximate(rest, lambda r: np.expm1(r) / r, -0.35, 0.35, 5)
    return (rest * tail + 1.0) * xp.power_of_two(doublings)


def log(xp: Any, x: Any) -> Any:
    doublings = xp.exponent(x * math.sqrt(2))
    rest = x * xp.power_of_two(-doublings)
    return 2.0 * _odd((rest - 1.0) / (rest + 1.0), np.arctanh, 0.18, 1) + doublings * math.log(2)


def tanh(xp: Any, x: Any) -> Any:
    far = 1.0 - 2.0 / (exp(xp, x + x) + 1.0)
    return xp.where(xp.abs(x) < 0.2, _odd(x, np.tanh, 0.2, 1), far)


def arctan2(xp: Any, y: Any, x: Any) -> Any:
    rise, run = xp.abs(y), xp.abs(x)
    angle = _odd(xp.minimum(rise, run) / xp.maximum(xp.maximum(rise, run), 1e-37), np.arctan, 1, 6)
    angle = xp.where(rise > run, math.pi / 2 - angle, angle)
    angle = xp.where(x < 0.0, math.pi - angle, angle)
    return xp.where(y < 0.0, -angle, angle)
