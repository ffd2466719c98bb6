"""Any function of observations, evaluated over a slice of the state space."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from synth_engine.analysis.space import Slice, Space
from synth_engine.arrays import Array
from synth_engine.envs.episodes import AnyPolicy
from synth_engine.envs.policy import start


@dataclass(frozen=True)
class Heatmap:
    """`values[row, column]` is at `(x[column], y[row])`, and NaN where that is no state."""

    x: Array
    y: Array
    values: Array

    @property
    def spread(self) -> float:
        finite = self.values[np.isfinite(self.values)]
        return float(np.ptp(finite)) if len(finite) else 0.0


def heatmap(space: Space, cut: Slice, function: Callable[[Array], Array]) -> Heatmap:
    """`function` gives one number for each row of observations."""
    x = space.axes[cut.x].points()
    y = np.zeros(1) if cut.y is None else space.axes[cut.y].points()
    states = np.tile(np.array(cut.at, dtype=np.float64), (len(y) * len(x), 1))
    states[:, cut.x] = np.tile(x, len(y))
    if cut.y is not None:
        states[:, cut.y] = np.repeat(y, len(x))
    observations = space.observations(states)
    real = space.exist(observations)
    values = np.full(len(states), np.nan)
    if real.any():
        values[real] = function(observations[real])
    return Heatmap(x, y, values.reshape(len(y), len(x)))


def varying_slice(space: Space, cut: Slice, function: Callable[[Array], Array]) -> Slice:
    """Through the same state, along the axes that change the function most, if any do."""
    if cut.y is None:
        return cut
    axes = dict.fromkeys([cut.x, cut.y, *range(len(space.axes))])
    spreads = {axis: heatmap(space, Slice(axis, None, cut.at), function).spread for axis in axes}
    x, y, *_ = sorted(axes, key=lambda axis: -spreads[axis])
    return Slice(x, y, cut.at)


def next_actions(policy: AnyPolicy, history: Array, observations: Array) -> Array:
    """The action if each observation came next, in an episode that began with `history`."""
    act = start(policy, 1)
    for row in history:
        act(row[None], np.zeros(1, np.int64))
    return np.reshape(
        act(observations, np.zeros(len(observations), np.int64)), (len(observations), -1)
    )
