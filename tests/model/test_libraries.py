"""Each function that is read by a rule or a stand-in gives what the library's own does."""

import itertools
import math
import operator
import statistics

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, interpolate, linalg, signal, special, stats

from synth_engine.envs.episodes import play
from synth_engine.model.simulating import simulate
from synth_engine.model.starts import starts_of
from tests.model.making import Plant, compiled, swaying, task_for

KNOTS, FINE = np.linspace(-1.5, 1.5, 7), np.linspace(-3, 3, 500)
HEIGHTS, WAVE = np.sin(3 * KNOTS), np.sin(3 * FINE)
KINDS = ("linear", "nearest", "previous", "next", "cubic")
LINES = [interpolate.interp1d(KNOTS, HEIGHTS, kind) for kind in KINDS] + [
    interpolate.interp1d(KNOTS / 4, HEIGHTS, bounds_error=False, fill_value=ends)
    for ends in ((2, 3), "extrapolate")
]
CURVES = [
    *(make(KNOTS, HEIGHTS) for make in (interpolate.CubicSpline, interpolate.PchipInterpolator)),
    interpolate.make_interp_spline(KNOTS, HEIGHTS),
    interpolate.UnivariateSpline(KNOTS, HEIGHTS, s=0.1),
    np.poly1d([1, -2, 3]),
    np.polynomial.Polynomial.fit(KNOTS, HEIGHTS, 3),
    np.vectorize(lambda x: x if x > 0 else 0.0),
]
SURFACE = interpolate.RegularGridInterpolator((2 * KNOTS, KNOTS), np.outer(HEIGHTS, KNOTS**2))
TABLE = pd.DataFrame({"load": WAVE, "price": FINE, "day": "Monday"}, index=range(10, 510))


def swing(t, y, push):
    return [y[1], push * math.cos(t) - math.sin(y[0])]


def in_table(at):
    row, part = TABLE.iloc[at], TABLE[["price", "load"]].iloc[at : at + 2]
    by_label = TABLE.loc[at + 10, "load"], TABLE.price[at + 10], TABLE.at[at + 11, "price"]
    whole = len(TABLE), TABLE["load"].max(), TABLE.loc[at + 10 : at + 12, "load"].mean()
    return row["load"], row.price, row[["price", "load"]].values, part.values, *by_label, *whole


def in_slices(at, v):
    placed = np.zeros(8)
    placed[at : at + 2], placed[:at] = v[:2], 7.0
    return (
        placed,
        WAVE[max(0, at - 2) : at].sum(),
        sum(v[k] for k in range(min(at, 4))),
        v[at:].sum(),
    )


def in_masks(v):
    changed = v.copy()
    changed[v > 0] -= 2 * v[v > 0]
    first = np.where(v > 0.1)[0][0]
    return changed, v[v > 0].mean(), len(v[v < 0]), v[v > -9].min(), first, np.flatnonzero(v)[-1]


def upwards(values):
    for value in values:
        if value > 0:
            yield value


# Each takes a number, an array of four, and a whole number from 0 to 4.
USES = {
    "joining": lambda u, v, n: (np.r_[v, u], np.c_[v, v**2], np.block([[u, 1], [v[0], 2]])),
    "products": lambda u, v, n: (
        np.einsum("i,j->ij", v, v),
        np.linalg.matrix_power(np.diag(v[:2] + 3), -2),
        np.linalg.multi_dot([v, np.outer(v, v), v]),
        linalg.solve(np.diag(v + 3), v) + linalg.norm(v) + np.vdot(v, v),
    ),
    "sequences": lambda u, v, n: (
        *(np.gradient(v, 0.5), np.trapezoid(v, dx=0.1), np.unwrap(9 * v), np.linspace(u, 2, 4)),
        *(np.maximum.accumulate(v), np.add.outer(v, v), np.split(v, 2)[1], np.sinc(v)),
        *(np.piecewise(u, [u < 0], [-1, np.exp]), np.isin(n, [1, 3]), np.unravel_index(n, (2, 3))),
    ),
    "order": lambda u, v, n: (
        *(np.argsort(v), np.percentile(v, 30), np.quantile(v, [0.1, 0.9])),
        sorted(zip(v, range(4), strict=True), key=operator.itemgetter(0), reverse=True),
        min(zip(v, range(4), strict=True)),
    ),
    "masks": lambda u, v, n: in_masks(v),
    "slices": lambda u, v, n: (*in_slices(n, v), WAVE[np.arange(n, n + 3) % 5]),
    "iterators": lambda u, v, n: (
        *(sum(upwards(v)), next((k for k in range(4) if v[k] < 0), -1), "abcde"[n] == "c"),
        *(list(itertools.accumulate(v)), len(list(filter(lambda x: x > 0, v)))),
        *(statistics.stdev(v.tolist()), statistics.median(v.tolist())),
    ),
    "bits": lambda u, v, n: (n & 1, n | 2, n ^ 5, 1 << n, n >> 1),
    "special": lambda u, v, n: (
        *(math.erf(2 * u), special.erfc(v), special.expit(v), special.softmax(v)),
        *(special.logsumexp(v), stats.norm.cdf(v, 0, 0.3), stats.norm(1, 2).pdf(u)),
        *signal.lfilter([0.2, 0.1], [2, -0.5, 0.1], v, zi=v[:2]),
    ),
    "lines": lambda u, v, n: (*(line(u) for line in LINES), np.interp(v, FINE, WAVE)),
    "curves": lambda u, v, n: (*(curve(u) for curve in CURVES), SURFACE([v[0], u])),
    "long arrays": lambda u, v, n: ((WAVE / WAVE.std())[n], u > np.percentile(WAVE, 75)),
    "table": lambda u, v, n: in_table(50 * n),
    "solve_ivp": lambda u, v, n: [integrate.solve_ivp(swing, (1, 1.5), v[1:3], args=(u,)).y[:, -1]],
    "odeint": lambda u, v, n: [
        integrate.odeint(swing, v[:2], np.linspace(n, n + 0.3, 4), (u,), tfirst=True)[-1]
    ],
}


@pytest.mark.parametrize("name", USES)
def test_a_library_gives_the_same_numbers(name):
    use = USES[name]

    class Using(Plant):
        def move(self, u):
            parts = use(u, np.array([self.x, u, 0.2, self.x * u - 0.1]), int(2.4 * (u + 1)))
            numbers = np.concatenate([np.ravel(part) for part in parts])
            return sum((1 + k / 10) * number for k, number in enumerate(numbers))

    task, seeds = task_for(Using, 10), range(5)
    ours = simulate(task, model := compiled(task), swaying, starts_of(task, model, seeds))
    real = play(task, swaying, seeds, record=True)
    firsts = np.arange(len(real.rewards)) % 10 < 3
    assert ours.rewards[firsts] == pytest.approx(real.rewards[firsts], rel=1e-4, abs=1e-4)
