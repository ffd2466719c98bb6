"""SciPy's integrators, by Dormand and Prince's pair with a step that adapts.

For `RK45` the steps are SciPy's own. Any other method is taken to be exact, and the comparison with
the real `step` shows whether it is near enough.
"""

from __future__ import annotations

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from synth_engine.model.reading.stand_ins.asking import not_known

_MOMENTS = (1 / 5, 3 / 10, 4 / 5, 8 / 9, 1.0, 1.0)
_WEIGHTS = (
    (1 / 5,),
    (3 / 40, 9 / 40),
    (44 / 45, -56 / 15, 32 / 9),
    (19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729),
    (9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656),
    (35 / 384, 0.0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84),
)
_ERRORS = (-71 / 57600, 0.0, 71 / 16695, -71 / 1920, 17253 / 339200, -22 / 525, 1 / 40)
# Relative and absolute tolerances that are as good as exact.
_EXACT = 5e-7, 1e-8


def solve_ivp(
    fun: Any,
    t_span: Any,
    y0: Any,
    method: str = "RK45",
    t_eval: Any = None,
    dense_output: bool = False,
    args: Any = None,
    rtol: Any = 1e-3,
    atol: Any = 1e-6,
    max_step: Any = math.inf,
    first_step: Any = None,
    jac: Any = None,
) -> Any:
    def slope(elapsed: Any, y: Any) -> Any:
        return np.ravel(fun(t_span[0] + elapsed, y, *(args or ())))

    start, span = np.array(y0, float), t_span[1] - t_span[0]
    rate = slope(0.0, start)
    if method != "RK45" or rtol < _EXACT[0]:
        end = _integrate(slope, start, rate, span, span, math.inf, *_EXACT)
    else:
        first = first_step or _first_step(slope, start, rate, span, rtol, atol)
        end = _integrate(slope, start, rate, span, first, max_step, rtol, atol)
    if t_eval is None:
        times = np.array([t_span[0], not_known("an integrator's own steps are used"), t_span[1]])
    else:
        times = np.array(t_eval)
        assert times[-1] == t_span[1]
    return SimpleNamespace(t=times, y=_ends(start, end, len(times)).T, success=True, status=0)


def odeint(
    func: Any,
    y0: Any,
    t: Any,
    args: Any = (),
    tfirst: bool = False,
    rtol: Any = None,
    atol: Any = None,
    hmax: Any = None,
    mxstep: Any = None,
) -> Any:
    def slope(elapsed: Any, y: Any) -> Any:
        now = t[0] + elapsed
        return np.ravel(func(now, y, *args) if tfirst else func(y, now, *args))

    start, span = np.array(np.ravel(y0), float), t[-1] - t[0]
    end = _integrate(slope, start, slope(0.0, start), span, span, math.inf, *_EXACT)
    return _ends(start, end, len(t))


def _ends(start: Any, end: Any, count: int) -> Any:
    between = start * not_known("an integrator's results before the end are used")
    return np.array([start, *[between] * (count - 2), end][-count:])


def _size(values: Any) -> Any:
    return np.sqrt(np.mean(values * values))


def _first_step(slope: Any, y: Any, rate: Any, span: Any, rtol: Any, atol: Any) -> Any:
    scale = atol + np.abs(y) * rtol
    size, speed = _size(y / scale), _size(rate / scale)
    trial = min(1e-6 if min(size, speed) < 1e-5 else 0.01 * size / speed, span)
    steepest = max(speed, _size((slope(trial, y + trial * rate) - rate) / scale) / trial)
    allowed = max(1e-6, trial * 1e-3) if steepest <= 1e-15 else _fifth_root(0.01 / steepest)
    return min(100 * trial, allowed)


def _fifth_root(x: Any) -> Any:
    return np.exp(np.log(x) / 5)


def _integrate(
    slope: Any, y: Any, rate: Any, span: Any, step: Any, longest: Any, rtol: Any, atol: Any
) -> Any:
    y, rate, elapsed, most_growth = np.array(y), np.array(rate, float), 0.0, 10.0

    def attempt(step: Any) -> Any:
        """Gives the error, and moves on if that is below 1."""
        rates = [rate]
        for moment, weights in zip(_MOMENTS, _WEIGHTS, strict=True):
            ahead = y + step * np.dot(weights, rates)
            rates.append(slope(elapsed + moment * step, ahead))
        scale = atol + np.maximum(np.abs(y), np.abs(ahead)) * rtol
        error = _size(step * np.dot(_ERRORS, rates) / scale)
        if error < 1:
            y[:], rate[:] = ahead, rates[-1]
        return error

    while elapsed < span:
        reached = min(elapsed + min(step, longest), span)
        error = attempt(step := reached - elapsed)
        growth = 0.9 / _fifth_root(max(error, 1e-12))
        if error < 1:
            elapsed, step, most_growth = reached, step * min(growth, most_growth), 10.0
        else:
            step, most_growth = step * (growth if growth > 0.2 else 0.2), 1.0
    return y
