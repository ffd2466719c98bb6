"""Where to lay a sweep's grid, judged from a few trial episodes. A poor choice only loses a proof.

Merging boxes forgets how variables go together. Along the modes of the closed loop they hardly do,
so a grid on those axes proves what one on the state's own axes cannot.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.boxes import Domain
from synth_engine.checking.circuits import Tape
from synth_engine.checking.kernels.operations import Op

_EPISODES, _STEPS = 96, 160
# Beyond so many variables, any useful grid is too large.
MOST_VARIABLES = 16
_MOST_MODES = 8
_WORST_CONDITION = 1e4
# A slow mode moves far less than a cell in a step, and merging so often would blur it.
_STRIDE = 6
# A test chatters if knowing its outcome leaves at most this share of a linear fit's error.
_EXPLAINED = 0.1
# A variable that never moves loses nothing from step to step, so it needs fewer cells.
_FIXED_COARSENESS = 4.0


@dataclass(frozen=True)
class Frame:
    # As in `sweeping.Grid`.
    axes: Array
    places: Array
    # How far the trials ranged along each axis.
    spans: Array
    moving: Array
    # Steps between merges.
    stride: int = 1

    def widths(self, fineness: float) -> Array:
        widths = self.spans / fineness * np.where(self.moving, 1.0, _FIXED_COARSENESS)
        return np.where(widths > 0, widths, np.inf)

    @property
    def refinement(self) -> float:
        """The factor on the cells a side that gives about four times the cells."""
        return float(2 ** (2 / max(2, self.moving.sum())))


def frames_for(begin: Tape, step: Tape, domain: Domain, late: int, last: int) -> list[Frame]:
    """The state's own axes and, where they can be found, the modes."""
    if not 0 < step.inputs - 1 <= MOST_VARIABLES:
        return []
    before, after = _trials(begin, step, domain, late, last)
    if not len(before):
        return []
    seen, moving = np.concatenate([before, after]), np.any(before != after, axis=0)
    smooth = np.flatnonzero(moving & np.any(seen != np.rint(seen), axis=0))
    own = np.eye(len(moving))
    frames = [Frame(own, own, np.ptp(seen, axis=0), moving)]
    if 2 <= len(smooth) <= _MOST_MODES and (modes := _modes(step, before, smooth)) is not None:
        axes = own.copy()
        axes[np.ix_(smooth, smooth)] = modes
        places = exact_inverse(axes)
        frames.append(Frame(axes, places, np.ptp(seen @ places.T, axis=0), moving, _STRIDE))
    return frames


def exact_inverse(matrix: Array) -> Array:
    """Each entry correctly rounded, which the sweep's error bounds assume. LAPACK's are not."""
    size = len(matrix)
    rows = [list(map(Fraction, row)) for row in np.hstack([matrix, np.eye(size)]).tolist()]
    for k in range(size):
        pivot = next(at for at in range(k, size) if rows[at][k])
        rows[k], rows[pivot] = rows[pivot], rows[k]
        unit = [entry / rows[k][k] for entry in rows[k]]
        rows = [[x - row[k] * y for x, y in zip(row, unit, strict=True)] for row in rows]
        rows[k] = unit
    return np.array([[float(entry) for entry in row[size:]] for row in rows])


def _trials(begin: Tape, step: Tape, domain: Domain, late: int, last: int) -> tuple[Array, Array]:
    """Pairs of states a step apart, from episodes that have neither failed nor ended."""
    rng = np.random.default_rng(0)

    def advance(tape: Tape, inputs: Array, moment: int) -> tuple[Array, Array]:
        low, high = tape.ranges[: len(tape.draws)].T
        draws = rng.uniform(low, high, (len(inputs), len(low)))
        outputs = tape.at_points(np.c_[inputs, np.full(len(inputs), moment >= late)], draws)
        going = ~outputs[:, -2:].any(axis=1) & np.isfinite(outputs).all(axis=1)
        return outputs[:, :-2], np.asarray(going)

    shares = rng.random((_EPISODES, len(domain.sides)))
    shares[::2] = np.rint(shares[::2])
    states, going = advance(begin, domain.at(shares), 0)
    before, after = [states[:0]], [states[:0]]
    for moment in range(1, min(last, _STEPS) + 1):
        previous = states[going]
        states, going = advance(step, previous, moment)
        before.append(previous[going])
        after.append(states[going])
    return np.concatenate(before), np.concatenate(after)


def _modes(step: Tape, states: Array, smooth: Array) -> Array | None:
    """The real eigenvectors, as columns, of the linear map that fits steps from these states.

    Where a test chatters, the loop slides along its boundary. Then the map is that of the sliding,
    and the test's own jump is an axis, so that the boundary runs along the cells' walls.
    """
    centre, scale = states[:, smooth].mean(axis=0), states[:, smooth].std(axis=0)
    if not np.all((scale > 1e-30) & (scale < 1e30)):
        return None
    tests = step.code[np.isin(step.code[:, 0], (Op.LESS, Op.AT_MOST))]
    watched = replace(step, outputs=np.r_[step.outputs[smooth], tests[:, 1], tests[:, 2]])
    middles = np.tile(step.ranges[: len(step.draws)].mean(axis=1), (len(states), 1))
    found = np.nan_to_num(watched.at_points(np.c_[states, np.ones(len(states))], middles))
    after, left, right = np.split(found, [len(smooth), len(smooth) + len(tests)], axis=1)
    after, gaps = (after - centre) / scale, left - right
    inputs = np.c_[(states[:, smooth] - centre) / scale, np.ones(len(states))]
    fitted, misfit = _fit(inputs, after)
    matrix, jump = fitted[:-1].T, None
    for gap in gaps.T:
        switched, rest = _fit(np.c_[inputs, gap > 0], after)
        if rest < misfit * _EXPLAINED:
            normal, jump, misfit = _fit(inputs, gap)[0][:-1], switched[-1], rest
            matrix = switched[:-2].T
            matrix = matrix - np.outer(jump, normal @ matrix) / (normal @ jump or 1.0)
    if not np.isfinite(matrix).all():
        return None
    values, vectors = np.linalg.eig(matrix)
    # A pair of complex modes turns in the plane of their real and imaginary parts.
    axes = np.where(values.imag < 0, vectors.imag, vectors.real)
    if jump is not None:
        axes[:, np.abs(values).argmin()] = jump / np.linalg.norm(jump)
    return scale[:, None] * axes if np.linalg.cond(axes) < _WORST_CONDITION else None


def _fit(inputs: Array, outputs: Array) -> tuple[Array, float]:
    """Least squares: the weights, and the squared error that is left."""
    weights = np.linalg.lstsq(inputs, outputs)[0]
    return weights, float(np.square(inputs @ weights - outputs).sum())
