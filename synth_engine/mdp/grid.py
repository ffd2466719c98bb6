"""A grid laid over a model with up to three state variables.

Each grid point is a state. The model's own step leads from it to somewhere between grid points,
which share the probability as linear interpolation shares a value. Noise is stood in for by a few
evenly spread draws.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from statistics import NormalDist

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.envs import spaces
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.mdp.listed import lists_transitions
from synth_engine.mdp.model import Mdp, check_size
from synth_engine.model.code import Code
from synth_engine.model.compiling import model_of
from synth_engine.model.model import Model, Variable
from synth_engine.model.optimising import for_dynamics
from synth_engine.model.starts import draw_starts

MOST_VARIABLES = 3
# By the number of variables: the transitions, and the cells a side, of a default grid at most.
_USUAL_TRANSITIONS, _USUAL_CELLS = {1: 3.4e6, 2: 3.4e6, 3: 12e6}, {1: 2000, 2: 500, 3: 100}
# How many evenly spaced values stand in for each continuous action, by how many actions there are.
# Odd, so that one is the middle.
_LEVELS, _FEWEST_LEVELS = {1: 21, 2: 7}, 3
# How many samples stand in for one random draw, and for several.
_SAMPLES_OF_ONE, _SAMPLES_OF_SEVERAL = 8, 16
BATCH_PAIRS = 200_000
START_SAMPLES = 50_000


def why_no_grid(task: Task) -> str:
    if not (model := model_of(task)):
        return f"it is not compiled ({model})"
    if not 1 <= len(model.lasting) <= MOST_VARIABLES:
        return f"it has {len(model.lasting)} state variables"
    if not np.isfinite(spaces.bounds(task.action_space)).all():
        return "its actions have no bounds"
    if math.prod(map(len, _action_levels(task))) > limits.ACTIONS:
        return "it has too many actions"
    return ""


def can_grid(task: Task) -> bool:
    """Whether a grid gives the task an oracle, for which the observation must show the state."""
    if lists_transitions(task) or why_no_grid(task):
        return False
    return Grid(task, 4).is_observed


def usual_resolution(task: Task) -> int:
    coarse = Grid(task, 4)
    size = len(coarse.shape)
    cells = (_USUAL_TRANSITIONS[size] / (len(coarse.choices) * coarse.branching)) ** (1 / size)
    return min(max(int(cells) // 10 * 10, 10), _USUAL_CELLS[size])


def _action_levels(task: Task) -> list[Array]:
    low, high = spaces.bounds(task.action_space)
    most = limits.ACTIONS if task.discrete else _LEVELS.get(len(low), _FEWEST_LEVELS)
    return [
        np.unique(np.rint(np.linspace(first, last, most)))
        if whole
        else np.linspace(first, last, most)
        for first, last, whole in zip(
            low, high, spaces.whole_columns(task.action_space), strict=True
        )
    ]


@dataclass(frozen=True)
class Grid:
    """`resolution` cells along each variable. The first variable changes slowest."""

    task: Task
    resolution: int

    def __post_init__(self) -> None:
        if self.resolution < 4:
            raise PolicyscopeError(f"A grid needs at least 4 cells a side, not {self.resolution}.")
        if reason := why_no_grid(self.task):
            raise PolicyscopeError(f"No grid can be laid over {self.task.env_id}: {reason}.")
        actions = len(self.choices)
        check_size(self.states, actions, self.branching * self.states * actions)

    @cached_property
    def model(self) -> Model:
        model = model_of(self.task)
        assert model
        return model

    @cached_property
    def variables(self) -> list[Variable]:
        return [self.model.variables[place] for place in self.model.lasting]

    @property
    def names(self) -> list[str]:
        return [variable.symbol for variable in self.variables]

    @property
    def is_observed(self) -> bool:
        return self.model.inverse is not None

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._cells(each) + (not each.periodic) for each in self.variables)

    @property
    def states(self) -> int:
        return math.prod(self.shape)

    @property
    def branching(self) -> int:
        """The most successors that a state and an action have."""
        return len(self._draws) << len(self.shape)

    @cached_property
    def axes(self) -> list[Array]:
        return [
            np.linspace(variable.low, variable.high, self._cells(variable) + 1)[:size]
            for variable, size in zip(self.variables, self.shape, strict=True)
        ]

    @cached_property
    def choices(self) -> Array:
        """The actions that are considered, as rows."""
        return np.array(list(product(*_action_levels(self.task))))

    def points(self, states: Array) -> Array:
        indices = np.unravel_index(states, self.shape)
        return np.column_stack([axis[at] for axis, at in zip(self.axes, indices, strict=True)])

    def points_of(self, observations: Array) -> Array:
        return self.model.state_of(observations)[:, self.model.lasting]

    def corners(self, points: Array) -> tuple[Array, Array]:
        """The grid states around each point and their weights, as (points, corners)."""
        states, weights = [np.zeros(len(points), np.int64)], [np.ones(len(points))]
        for axis, size in enumerate(self.shape):
            below, above, share = self._between(axis, points[:, axis])
            states = [state * size + line for state in states for line in (below, above)]
            weights = [weight * part for weight in weights for part in (1 - share, share)]
        return np.stack(states, axis=-1), np.stack(weights, axis=-1)

    def outcomes(self, points: Array, actions: Array) -> tuple[Array, Array, Array]:
        """Mean rewards, successors and their probabilities, for (points or 1, n, row) `actions`."""
        shape = len(points), actions.shape[-2], len(self._draws)
        states = np.zeros((len(points), len(self.model.variables)))
        states[:, self.model.lasting] = points

        def rows(values: Array) -> Array:
            spread = np.broadcast_to(values, (*shape, values.shape[-1]))
            return spread.reshape(math.prod(shape), values.shape[-1])

        inputs = (
            rows(states[:, None, None]),
            rows(actions[..., None, :]),
            np.empty(0),
            rows(self._draws),
        )
        given = self._step.on_rows(math.prod(shape), *inputs)
        successors, weights = self.corners(np.asarray(given.state)[:, self.model.lasting])
        weights *= (~given.terminated / len(self._draws))[:, None]
        rewards = given.reward.reshape(shape).mean(axis=-1)
        return rewards, successors.reshape(*shape[:2], -1), weights.reshape(*shape[:2], -1)

    def compile(self) -> Mdp:
        shape, most = (self.states, len(self.choices)), self.branching
        rewards, counts = np.empty(shape), np.empty(shape, np.uint8)
        successors, weights = np.empty(most * counts.size, np.uint32), np.empty(most * counts.size)
        size, batch = 0, max(BATCH_PAIRS // (shape[1] * len(self._draws)), 1)
        for first in range(0, self.states, batch):
            states = np.arange(first, min(first + batch, self.states))
            rewards[states], reached, shares = self.outcomes(self.points(states), self.choices)
            if len(self._draws) > 1:
                reached, shares = _merged(reached, shares)
            kept = shares > 0
            counts[states] = kept.sum(axis=-1)
            added = slice(size, size + int(kept.sum()))
            successors[added], weights[added], size = reached[kept], shares[kept], added.stop
        if not np.isfinite(rewards).all():
            raise PolicyscopeError(f"{self.task.env_id} has no finite reward in parts of the grid.")
        offsets = np.zeros(counts.size + 1, np.uint32)
        np.cumsum(counts, dtype=np.uint32, out=offsets[1:])
        terminal = np.zeros(self.states, bool)
        return Mdp(
            offsets,
            successors[:size],
            weights[:size],
            rewards,
            counts == 0,
            terminal,
            self._start(),
        )

    @cached_property
    def _step(self) -> Code:
        return for_dynamics(self.model.usual_step, self.model.lasting)

    @cached_property
    def _draws(self) -> Array:
        """Equally likely samples, (samples, draws). A draw has one in each slice of its range."""
        kinds = [draw.kind for draw in self._step.draws]
        count = 1 if not kinds else _SAMPLES_OF_ONE if len(kinds) == 1 else _SAMPLES_OF_SEVERAL
        shares, rng = (np.arange(count) + 0.5) / count, np.random.default_rng(0)
        normals = np.array([NormalDist().inv_cdf(share) for share in shares])
        values = {"uniform": shares, "normal": normals / (normals.std() or 1.0)}
        return np.array([rng.permutation(values[kind]) for kind in kinds]).reshape(-1, count).T

    def _cells(self, variable: Variable) -> int:
        whole_numbers = round(variable.high - variable.low)
        return min(self.resolution, whole_numbers) if variable.whole else self.resolution

    def _start(self) -> Array:
        starts = draw_starts(self.task, self.model, np.random.default_rng(0), START_SAMPLES)
        states, weights = self.corners(starts.states[:, self.model.lasting])
        return np.bincount(states.ravel(), weights.ravel(), self.states) / START_SAMPLES

    def _between(self, axis: int, values: Array) -> tuple[Array, Array, Array]:
        """The grid lines on either side of each value, and how far it is from the first."""
        variable = self.variables[axis]
        cells = self._cells(variable)
        # Rounding keeps a state that is on a grid line from leaking to the next one.
        place = np.round((values - variable.low) * (cells / (variable.high - variable.low)), 9)
        if variable.periodic:
            place %= cells
        place = np.clip(np.nan_to_num(place), 0, cells)
        below = np.minimum(place.astype(np.int64), cells - 1)
        return below, (below + 1) % self.shape[axis], place - below


def _merged(successors: Array, weights: Array) -> tuple[Array, Array]:
    """Along the last axis, the first of equal successors gets all their weight."""
    order = np.argsort(successors, axis=-1)
    successors, weights = (np.take_along_axis(each, order, -1) for each in (successors, weights))
    firsts = np.flatnonzero(np.diff(successors, axis=-1, prepend=-1))
    merged = np.zeros(weights.size)
    merged[firsts] = np.add.reduceat(weights.ravel(), firsts)
    return successors, merged.reshape(weights.shape)
