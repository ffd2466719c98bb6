"""A grid laid over a simulator with two state variables.

Each grid point is a state. The simulator's own step leads from it to somewhere between four grid
points, which share the probability as bilinear interpolation shares a value.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.simulators import Simulator
from synth_engine.envs.simulators.base import State
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.mdp.model import Mdp, check_size

# Cells a side, by whether the actions are discrete: with fewer actions a finer grid costs the same.
DEFAULT_RESOLUTION = {False: 200, True: 500}
# How many evenly spaced values stand in for a continuous action. Odd, so that one is the middle.
LEVELS = 21
BATCH_PAIRS = 200_000
START_SAMPLES = 50_000


def can_grid(task: Task) -> bool:
    return task.simulator is not None and len(task.simulator.state_names) == 2


@dataclass(frozen=True)
class Grid:
    """`resolution` cells along each variable. The first variable changes slowest."""

    task: Task
    resolution: int

    def __post_init__(self) -> None:
        if self.resolution < 4:
            raise PolicyscopeError(f"A grid needs at least 4 cells a side, not {self.resolution}.")
        actions = len(self.choices)
        check_size(self.states, actions, 4 * self.states * actions)

    @cached_property
    def simulator(self) -> Simulator:
        if self.task.simulator is None or not can_grid(self.task):
            raise PolicyscopeError(f"{self.task.env_id} has no simulator with two state variables.")
        return self.task.simulator

    @cached_property
    def shape(self) -> tuple[int, int]:
        first, second = (self.resolution + (not wraps) for wraps in self.simulator.periodic)
        return first, second

    @property
    def states(self) -> int:
        return self.shape[0] * self.shape[1]

    @cached_property
    def axes(self) -> list[Array]:
        bounds = zip(self.simulator.state_low, self.simulator.state_high, self.shape, strict=True)
        return [np.linspace(low, high, self.resolution + 1)[:size] for low, high, size in bounds]

    @cached_property
    def choices(self) -> Array:
        """The actions that are considered, as the environment takes them."""
        output = self.task.signature.output
        if self.task.discrete:
            return output.first + np.arange(len(output.names))
        return np.linspace(output.low[0], output.high[0], LEVELS)

    def points(self, states: Array) -> State:
        indices = np.unravel_index(states, self.shape)
        return tuple(axis[index] for axis, index in zip(self.axes, indices, strict=True))

    def corners(self, state: State) -> tuple[Array, Array]:
        """The four grid states around each state and their weights, along a new last axis."""
        (up, down, across), (left, right, along) = map(self._between, (0, 1), state)
        up, down = up * self.shape[1], down * self.shape[1]
        shares = (1 - across) * (1 - along), (1 - across) * along, across * (1 - along)
        return (
            np.stack([up + left, up + right, down + left, down + right], axis=-1),
            np.stack([*shares, across * along], axis=-1),
        )

    def outcomes(self, state: State, actions: Array) -> tuple[Array, Array, Array]:
        """Rewards, successors and their probabilities for `actions`, which is (states or 1, n)."""
        *state_columns, actions = np.broadcast_arrays(*(part[:, None] for part in state), actions)
        parameters = {**self.simulator.parameters, **self.task.kwargs}
        reached, rewards, ended = self.simulator.step(
            np, tuple(state_columns), actions.astype(np.float64), parameters
        )
        successors, weights = self.corners(reached)
        return rewards, successors, weights * (1 - ended)[..., None]

    def compile(self) -> Mdp:
        shape = self.states, len(self.choices)
        rewards, counts = np.empty(shape), np.empty(shape, np.uint8)
        successors, weights = np.empty(4 * counts.size, np.uint32), np.empty(4 * counts.size)
        size, batch = 0, BATCH_PAIRS // shape[1]
        for first in range(0, self.states, batch):
            states = np.arange(first, min(first + batch, self.states))
            rewards[states], reached, shares = self.outcomes(self.points(states), self.choices)
            kept = shares > 0
            counts[states] = kept.sum(axis=-1)
            added = slice(size, size + int(kept.sum()))
            successors[added], weights[added], size = reached[kept], shares[kept], added.stop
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

    def _start(self) -> Array:
        starts = self.simulator.sample_starts(np.random.default_rng(0), START_SAMPLES)
        states, weights = self.corners(starts)
        return np.bincount(states.ravel(), weights.ravel(), self.states) / START_SAMPLES

    def _between(self, axis: int, values: Array) -> tuple[Array, Array, Array]:
        """The grid lines on either side of each value, and how far it is from the first."""
        low, high = self.simulator.state_low[axis], self.simulator.state_high[axis]
        # Rounding keeps a state that is on a grid line from leaking to the next one.
        place = np.round((values - low) * (self.resolution / (high - low)), 9)
        if self.simulator.periodic[axis]:
            place %= self.resolution
        place = np.clip(np.nan_to_num(place), 0, self.resolution)
        below = np.minimum(place.astype(np.int64), self.resolution - 1)
        return below, (below + 1) % self.shape[axis], place - below
