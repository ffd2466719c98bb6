"""Where to lay a sweep's grid, judged from a few trial episodes. A poor choice only loses a proof.

Merging boxes forgets how variables go together. Along the modes of the closed loop they hardly do,
so a grid on those axes proves what one on the state's own axes cannot.
"""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.boxes import Domain
from synth_engine.checking.circuits import Tape

_EPISODES, _STEPS = 96, 160
# Beyond so many variables, any useful grid is too large.
MOST_VARIABLES = 16
_MOST_MODES = 8
_WORST_CONDITION = 1e4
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
    choices = [np.eye(len(moving))]
    if 2 <= len(smooth) <= _MOST_MODES:
        modes = _modes(before[:, smooth], after[:, smooth])
        if modes is not None:
            choices.append(np.eye(len(moving)))
            choices[-1][np.ix_(smooth, smooth)] = modes
    pairs = [(axes, exact_inverse(axes)) for axes in choices]
    return [Frame(axes, places, np.ptp(seen @ places.T, axis=0), moving) for axes, places in pairs]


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
        return outputs[:, :-2], ~outputs[:, -2:].any(axis=1) & np.isfinite(outputs).all(axis=1)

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


def _modes(before: Array, after: Array) -> Array | None:
    """The real eigenvectors of the linear map that fits the steps best, as columns."""
    centre, scale = before.mean(axis=0), before.std(axis=0)
    if not np.all((scale > 1e-30) & (scale < 1e30)):
        return None
    inputs = np.c_[(before - centre) / scale, np.ones(len(before))]
    fitted = np.linalg.lstsq(inputs, (after - centre) / scale)[0]
    values, vectors = np.linalg.eig(fitted[:-1].T)
    # A pair of complex modes turns in the plane of their real and imaginary parts.
    axes = np.where(values.imag < 0, vectors.imag, vectors.real)
    return scale[:, None] * axes if np.linalg.cond(axes) < _WORST_CONDITION else None
