"""The variables that a task's states are drawn over, and the slices that heatmaps show.

They are a model's own where observation and state follow from each other (θ, not cos θ and sin θ),
a grid's coordinates for numbered states, and otherwise the observations themselves.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from gymnasium.spaces import Discrete

from synth_engine.analysis.comparison import likeness
from synth_engine.analysis.rounding import rounded_within
from synth_engine.arrays import Array
from synth_engine.envs import spaces
from synth_engine.envs.episodes import AnyPolicy
from synth_engine.envs.policy import start
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.language.signature import Input
from synth_engine.mdp.playable import has_choice
from synth_engine.model.compiling import model_of
from synth_engine.model.model import Model

# Odd, so that the middle of a symmetric axis is among the points.
RESOLUTION = 101
MARGIN = 0.15
PROBED_STATES = 128
# States that share one of this many parts of every axis count as one.
THINNING = 12


@dataclass(frozen=True)
class Axis:
    name: str
    low: float
    high: float
    periodic: bool = False
    whole: bool = False
    # The name that a program or a requirement has for it.
    key: str = ""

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
    # The model whose variables the axes are, if they are.
    model: Model | None = None

    def states(self, observations: Array) -> Array:
        if self.model:
            return self.model.state_of(observations)[:, shown_places(self.model)]
        if _has_coordinates(self.task):
            return self.task.inputs(observations)
        return np.asarray(observations, dtype=np.float64)

    def observations(self, states: Array) -> Array:
        task = self.task
        if self.model:
            rows = np.zeros((len(states), len(self.model.variables)))
            rows[:, shown_places(self.model)] = states
            states = self.model.observe(rows)
        elif _has_coordinates(task):
            places = [each.digit[0] if each.digit else 1 for each in task.signature.inputs]
            states = np.rint(states) @ np.array(places)[:, None]
        row_type = spaces.row_type(task.observation_space)
        return (states if row_type.kind == "f" else np.rint(states)).astype(row_type)

    def exist(self, observations: Array) -> Array:
        """Which rows are states to act in: not walls, ends, or coordinates that have no number."""
        if not _is_numbered(self.task):
            return np.ones(len(observations), dtype=bool)
        numbers = observations[:, 0]
        real = (numbers >= self.task.observation_low[0]) & (
            numbers <= self.task.observation_high[0]
        )
        real[real] = has_choice(self.task, observations[real])
        return np.asarray(real)

    def nearest(self, state: tuple[float, ...]) -> tuple[float, ...]:
        """The state, brought within the axes."""
        check_state(self.axes, state)
        return tuple(map(_within, self.axes, state))


def check_state(axes: tuple[Axis, ...], state: tuple[float, ...]) -> None:
    if len(state) != len(axes) or not np.isfinite(state).all():
        names = ", ".join(axis.name for axis in axes)
        raise PolicyscopeError(f"A state needs a finite number for each of {names}.")


def shown_places(model: Model) -> list[int]:
    """The variables that matter and that are plain numbers."""
    return [place for place in model.axes if not model.variables[place].forms]


def axes_of(model: Model) -> tuple[Axis, ...]:
    shown = (model.variables[place] for place in shown_places(model))
    return tuple(Axis(v.symbol, v.low, v.high, v.periodic, v.whole, v.name) for v in shown)


def space_of(task: Task, seen: Array) -> Space:
    """`seen` holds visited observations, which bound the axes that nothing else bounds well."""
    if _is_numbered(task):
        return Space(task, _numbered_axes(task))
    model = model_of(task)
    if not (model and model.view and model.inverse and shown_places(model)):
        return Space(task, _observed_axes(task, seen))
    whole = Space(task, axes_of(model), model)
    if model.drawing or not len(seen):
        return whole
    return Space(task, tuple(map(_around, whole.axes, whole.states(seen).T)), model)


def _numbered_axes(task: Task) -> tuple[Axis, ...]:
    first, last = float(task.observation_low[0]), float(task.observation_high[0])
    if not _has_coordinates(task):
        return (Axis("state", first, last, whole=True),)

    def axis(each: Input) -> Axis:
        base = each.digit and each.digit[1]
        ends = (0.0, base - 1.0) if base else (first, last)
        return Axis(each.symbol or each.name, *ends, whole=True, key=each.name)

    return tuple(map(axis, task.signature.inputs))


def _observed_axes(task: Task, seen: Array) -> tuple[Axis, ...]:
    low, high = task.observation_low, task.observation_high
    visited = seen if len(seen) else np.clip(np.zeros((1, len(low))), low, high)
    is_flag = (low == 0) & (high == 1) & np.isin(visited, (0, 1)).all(axis=0)
    whole = spaces.whole_columns(task.observation_space) | is_flag
    by_source = {each.source: each for each in task.signature.inputs}

    def axis(index: int) -> Axis:
        read = by_source.get(index, Input(f"x{index + 1}", index))
        ends = float(low[index]), float(high[index])
        declared = Axis(read.symbol or read.name, *ends, whole=bool(whole[index]), key=read.name)
        return _around(declared, visited[:, index])

    return tuple(map(axis, range(len(low))))


def _around(axis: Axis, visited: Array) -> Axis:
    """All that was visited, and a margin as far as the axis allows."""
    finite = visited[np.isfinite(visited)]
    if axis.periodic or not len(finite):
        return axis
    least, most = float(finite.min()), float(finite.max())
    margin = MARGIN * (most - least) or 1.0
    margin = math.ceil(margin) if axis.whole else margin
    low, high = max(axis.low, least - margin), min(axis.high, most + margin)
    return replace(axis, low=min(low, least), high=max(high, most))


def telling_slice(space: Space, policy: AnyPolicy, seen: Array) -> Slice:
    """Through the median distinct state visited, along the axes that most change the action.

    An axis with only a few values, such as a flag, makes a poor map and is taken last.
    """
    axes = space.axes
    middle = np.array([[(axis.low + axis.high) / 2 for axis in axes]])
    states = _thinned(axes, space.states(seen)) if len(seen) else middle
    # A value that occurs, since the median of a flag's 0 and 1 is no state.
    median = np.quantile(states, 0.5, axis=0, method="nearest")
    spans = [0 if axis.whole else axis.high - axis.low for axis in axes]
    at = space.nearest(tuple(map(rounded_within, median, spans)))
    names = [axis.name for axis in axes]
    if "row" in names and "column" in names:
        return Slice(names.index("column"), names.index("row"), at)
    if len(axes) <= 2:
        return Slice(0, 1 if len(axes) == 2 else None, at)
    sample = states[:: -(-len(states) // PROBED_STATES)]

    def rank(axis: int) -> tuple[bool, float]:
        return len(np.unique(states[:, axis])) <= 2, -_sway(space, policy, sample, axis)

    x, y = sorted(sorted(range(len(axes)), key=rank)[:2])
    return Slice(x, y, at)


def _thinned(axes: tuple[Axis, ...], states: Array) -> Array:
    """Most visited states are near copies of one, such as a lander at rest."""
    low, high = np.array([(axis.low, axis.high) for axis in axes]).T
    cells = np.floor(THINNING * (states - low) / np.where(high > low, high - low, 1.0))
    return np.asarray(states[np.sort(np.unique(cells, axis=0, return_index=True)[1])])


def _sway(space: Space, policy: AnyPolicy, states: Array, axis: int) -> float:
    """How much the action changes when one variable takes its values from other states."""
    mixed = states.copy()
    mixed[:, axis] = np.random.default_rng(0).permutation(states[:, axis])
    before, after = space.observations(states), space.observations(mixed)
    real = space.exist(before) & space.exist(after)
    if not (count := int(real.sum())):
        return 0.0
    first, second = (start(policy, count)(rows[real], np.arange(count)) for rows in (before, after))
    return 1 - likeness(space.task, second, first)[0]


def _within(axis: Axis, value: float) -> float:
    if axis.periodic and not axis.low <= value <= axis.high:
        return (value - axis.low) % (axis.high - axis.low) + axis.low
    return float(min(max(round(value) if axis.whole else value, axis.low), axis.high))


def _is_numbered(task: Task) -> bool:
    return isinstance(task.observation_space, Discrete)


def _has_coordinates(task: Task) -> bool:
    """States that have names are inputs of their own, which make no axes."""
    return _is_numbered(task) and all(each.at is None for each in task.signature.inputs)
