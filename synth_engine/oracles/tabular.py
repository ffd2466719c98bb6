"""Oracles that are solved MDPs. Opening a stored one solves nothing."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self, cast

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.mdp.grid import Grid
from synth_engine.mdp.problems import Gridded, task_problem
from synth_engine.mdp.settings import SolveSettings
from synth_engine.oracles.stored import StorableOracle
from synth_engine.records import StopCheck, never_stop

BATCH_CORNERS = 16_384


class SolvedOracle(StorableOracle):
    kind = "tabular"
    gamma: float

    @abstractmethod
    def q_values(self, observations: Array) -> Array:
        """Q-values, (rows, choices), of the actions that the solver considered."""

    @abstractmethod
    def q_of(self, observations: Array, actions: Array) -> Array:
        """The Q-value of one action per row, given as the environment takes it."""

    def preferences(self, observations: Array) -> Array | None:
        return self.q_values(observations) if self.task.discrete else None

    def regret(self, observations: Array, actions: Array) -> Array:
        """The return that each action loses, if this policy takes over after it."""
        seen = np.asarray(observations, np.float64)
        lost = _best_values(self, seen.tobytes(), seen.shape) - self.q_of(seen, actions)
        # An action between those of a grid can beat them all by a little.
        return np.maximum(lost, 0.0)

    @classmethod
    def unpack(cls, task: Task, header: dict[str, Any], arrays: dict[str, Array]) -> Self:
        oracle: SolvedOracle
        gamma = float(header["gamma"])
        if "resolution" in header:
            grid = Grid(task, int(header["resolution"]))
            oracle = GridOracle(task, gamma, grid, arrays["values"])
            fits = arrays["values"].shape == (grid.states,)
        else:
            oracle = TableOracle(task, gamma, arrays["codes"], arrays["policy"], arrays["q"])
            fits = header["observations"] == task.observation_high.tolist()
        if header["env_id"] != task.env_id or not fits:
            raise PolicyscopeError(
                f"This oracle is the solution of {header['env_id']} with its own settings. It "
                f"does not fit {task.env_id} as given here."
            )
        return cast("Self", oracle)


@dataclass(eq=False)
class TableOracle(SolvedOracle):
    task: Task
    gamma: float
    # One row per state, in the rising order of their observations.
    codes: Array
    policy: Array
    q: Array

    def act(self, observations: Array) -> Array:
        # Not the best Q-value: at γ = 1 an action that ties with the policy's may never arrive.
        actions: Array = self.policy[self._rows(observations)] + self.task.signature.output.first
        return actions

    def q_values(self, observations: Array) -> Array:
        worth: Array = self.q[self._rows(observations)]
        return worth

    def q_of(self, observations: Array, actions: Array) -> Array:
        chosen = np.asarray(actions, np.int64).ravel() - self.task.signature.output.first
        worth: Array = self.q[self._rows(observations), chosen]
        return worth

    def pack(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header = {"gamma": self.gamma, "observations": self.task.observation_high.tolist()}
        return header, {"codes": self.codes, "policy": self.policy, "q": self.q}

    def describe(self) -> dict[str, str]:
        return {"Solution": f"Exact, over {len(self.codes):,} states", "γ": f"{self.gamma:g}"}

    def _rows(self, observations: Array) -> Array:
        rows = np.searchsorted(self.codes, np.asarray(observations).ravel())
        return np.minimum(rows, len(self.codes) - 1)


@dataclass(eq=False)
class GridOracle(SolvedOracle):
    """Looks one step ahead from the true state, and reads the grid's values only after that."""

    task: Task
    gamma: float
    grid: Grid
    values: Array

    @property
    def choices(self) -> Array:
        return self.grid.choices

    def act(self, observations: Array) -> Array:
        return self.task.typed(self.choices[self.q_values(observations).argmax(axis=1)])

    def q_values(self, observations: Array) -> Array:
        batches = np.array_split(
            observations, len(observations) * self.grid.branching // BATCH_CORNERS + 1
        )
        return np.concatenate([self._look_ahead(batch, self.choices) for batch in batches])

    def q_of(self, observations: Array, actions: Array) -> Array:
        return self._look_ahead(observations, np.reshape(actions, (len(observations), 1, -1)))[:, 0]

    def pack(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return {"gamma": self.gamma, "resolution": self.grid.resolution}, {"values": self.values}

    def describe(self) -> dict[str, str]:
        return {
            "Solution": f"Grid approximation, {' × '.join(map(str, self.grid.shape))} states",
            "Actions considered": str(len(self.choices)),
            "γ": f"{self.gamma:g}",
        }

    def _look_ahead(self, observations: Array, actions: Array) -> Array:
        points = self.grid.points_of(observations)
        rewards, successors, weights = self.grid.outcomes(points, actions)
        ahead = np.einsum("sac,sac->sa", self.values[successors], weights)
        worth: Array = rewards + self.gamma * ahead
        return worth


@lru_cache(maxsize=4)
def _best_values(oracle: SolvedOracle, observations: bytes, shape: tuple[int, ...]) -> Array:
    """Kept, because a page asks for the regret of one program after another in the same states."""
    best: Array = oracle.q_values(np.frombuffer(observations).reshape(shape)).max(axis=1)
    return best


def _check_observed(grid: Grid) -> None:
    if not grid.is_observed:
        raise PolicyscopeError(
            f"The observations of {grid.task.env_id} do not show all of its state "
            f"({', '.join(grid.names)}), so its optimal policy cannot act on them."
        )


def optimal_oracle(
    task: Task,
    gamma: float | None = None,
    resolution: int | None = None,
    should_stop: StopCheck = never_stop,
) -> SolvedOracle:
    from synth_engine.mdp.solving import solve

    problem = task_problem(task, resolution)
    if isinstance(problem, Gridded):
        _check_observed(problem.grid)
    gamma = problem.usual_gamma if gamma is None else gamma
    solution = solve(problem.mdp, SolveSettings(gamma=gamma), should_stop)
    if not solution.converged:
        raise PolicyscopeError(f"Solving {task.env_id} did not converge: {solution.stop_reason}.")
    return solved_oracle(task, gamma, solution.values, solution.policy, resolution)


def solved_oracle(
    task: Task, gamma: float, values: Array, policy: Array, resolution: int | None = None
) -> SolvedOracle:
    problem = task_problem(task, resolution)
    if isinstance(problem, Gridded):
        _check_observed(problem.grid)
        return GridOracle(task, gamma, problem.grid, values)
    from synth_engine.mdp.operators import action_values

    order = np.argsort(problem.codes)
    q = action_values(problem.mdp, gamma, values)
    return TableOracle(task, gamma, problem.codes[order], policy[order], q[order])
