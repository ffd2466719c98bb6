"""The variables that a task's states are drawn over, and the slices that heatmaps show.

They are the simulator's own where there is one (θ, not cos θ and sin θ), a grid's coordinates for
numbered states, and otherwise the observations themselves.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from gymnasium.spaces import Discrete

from synth_engine.arrays import Array
from synth_engine.envs.policy import Policy
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError

# Odd, so that the middle of a symmetric axis is among the points.
RESOLUTION = 101
MARGIN = 0.15
PROBED_STATES = 128


@dataclass(frozen=True)
class Axis:
    name: str
    low: float
    high: float
    periodic: bool = False
    whole: bool = False

    def points(self) -> Array:
        points = np.linspace(self.low, self.high, RESOLUTION)
        return np.unique(np.rint(points)) if self.whole else points


@dataclass(frozen=True)
class Slice:
    """Axes `x` and `y` vary, and the others stay at `at`. A space of one axis has no `y`."""

    x: int
    y: int | None
    at: tuple[float, ...]


@dataclass(frozen=True)
class Space:
    task: Task
    axes: tuple[Axis, ...]

    def states(self, observations: Array) -> Array:
        if simulator := self.task.simulator:
            return np.stack(simulator.state_of(observations), axis=1)
        if _is_numbered(self.task):
            return self.task.inputs(observations)
        return np.asarray(observations, dtype=np.float64)

    def observations(self, states: Array) -> Array:
        task = self.task
        if simulator := task.simulator:
            states = np.stack(simulator.observe(np, tuple(states.T)), axis=1)
        elif _is_numbered(task):
            places = [each.digit[0] if each.digit else 1 for each in task.signature.inputs]
            states = np.rint(states) @ np.array(places)[:, None]
        return states.astype(task.observation_space.dtype)

    def exist(self, observations: Array) -> Array:
        """Which rows are states at all: not every combination of coordinates has a number."""
        if not _is_numbered(self.task):
            return np.ones(len(observations), dtype=bool)
        numbers = observations[:, 0]
        return np.asarray(
            (numbers >= self.task.observation_low[0]) & (numbers <= self.task.observation_high[0])
        )

    def nearest(self, state: tuple[float, ...]) -> tuple[float, ...]:
        """The state, brought within the axes."""
        if len(state) != len(self.axes) or not np.isfinite(state).all():
            names = ", ".join(axis.name for axis in self.axes)
            raise PolicyscopeError(f"A state needs a finite number for each of {names}.")
        return tuple(map(_within, self.axes, state))


def space_of(task: Task, seen: Array) -> Space:
    """`seen` holds visited observations, which bound the axes that nothing else bounds well."""
    inputs = task.signature.inputs
    if simulator := task.simulator:
        described = simulator.state_names, simulator.state_low, simulator.state_high
        return Space(task, tuple(map(Axis, *described, simulator.periodic)))
    low, high = task.observation_low, task.observation_high
    if _is_numbered(task):
        bases = [each.digit and each.digit[1] for each in inputs]
        spans = [(0, base - 1) if base else (low[0], high[0]) for base in bases]
        return Space(
            task,
            tuple(
                Axis(each.symbol or each.name, float(first), float(last), whole=True)
                for each, (first, last) in zip(inputs, spans, strict=True)
            ),
        )
    visited = seen if len(seen) else np.clip(np.zeros((1, len(low))), low, high)
    least, most = visited.min(axis=0), visited.max(axis=0)
    margin = np.where(most > least, MARGIN * (most - least), 1.0)
    low, high = np.maximum(low, least - margin), np.minimum(high, most + margin)
    names = {each.source: each.symbol or each.name for each in inputs}
    return Space(
        task,
        tuple(
            Axis(names.get(index, f"x{index + 1}"), float(low[index]), float(high[index]))
            for index in range(len(low))
        ),
    )


def telling_slice(space: Space, policy: Policy, seen: Array) -> Slice:
    """Through the median visited state, along the two axes that most change the action."""
    axes = space.axes
    middle = np.array([[(axis.low + axis.high) / 2 for axis in axes]])
    states = space.states(seen) if len(seen) else middle
    # A value that occurs, since the median of a flag's 0 and 1 is no state.
    median = np.quantile(states, 0.5, axis=0, method="nearest")
    at = space.nearest(tuple(float(f"{value:.3g}") for value in median))
    names = [axis.name for axis in axes]
    if "row" in names and "column" in names:
        return Slice(names.index("column"), names.index("row"), at)
    if len(axes) <= 2:
        return Slice(0, 1 if len(axes) == 2 else None, at)
    sample = states[:: -(-len(states) // PROBED_STATES)]
    sway = [_sway(space, policy, sample, index) for index in range(len(axes))]
    x, y = sorted(np.argsort(np.negative(sway), kind="stable")[:2].tolist())
    return Slice(x, y, at)


def _sway(space: Space, policy: Policy, states: Array, axis: int) -> float:
    """How much the action changes when one variable takes its values from other states."""
    mixed = states.copy()
    mixed[:, axis] = np.random.default_rng(0).permutation(states[:, axis])
    before, after = space.observations(states), space.observations(mixed)
    real = space.exist(before) & space.exist(after)
    if not real.any():
        return 0.0
    change = space.task.outputs(policy(before[real])) - space.task.outputs(policy(after[real]))
    return float(np.mean(change != 0 if space.task.discrete else np.abs(change)))


def _within(axis: Axis, value: float) -> float:
    if axis.periodic and not axis.low <= value <= axis.high:
        return (value - axis.low) % (axis.high - axis.low) + axis.low
    return float(min(max(round(value) if axis.whole else value, axis.low), axis.high))


def _is_numbered(task: Task) -> bool:
    return isinstance(task.observation_space, Discrete)
