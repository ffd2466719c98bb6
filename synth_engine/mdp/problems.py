"""The sources of MDPs, in one form: a model, with what its states and actions mean."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.registry import find_spec
from synth_engine.envs.stepping import open_episode
from synth_engine.envs.task import Task, make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.language.signature import Input
from synth_engine.mdp import blackjack, tiles
from synth_engine.mdp.environments import TabularEnv
from synth_engine.mdp.grid import MOST_VARIABLES, Grid, usual_resolution, why_no_grid
from synth_engine.mdp.labels import state_variables
from synth_engine.mdp.listed import is_plain, lists_transitions, true_table
from synth_engine.mdp.model import Mdp
from synth_engine.mdp.settings import DEFAULT_GAMMA
from synth_engine.mdp.transitions import Transitions


@dataclass(frozen=True, eq=False)
class Tabular:
    transitions: Transitions
    # The variables of a state, and each state's observation, from which they are read.
    inputs: tuple[Input, ...]
    codes: Array
    # The γ that the task's own returns are discounted by, where it has one.
    gamma: float | None = None

    @cached_property
    def mdp(self) -> Mdp:
        return self.transitions.compile()

    def label(self, state: int) -> str:
        """The state's name, after the number that programs read if the name does not show it."""
        name, code = str(self.transitions.state_names[state]), str(self.codes[state])
        return name if len(self.inputs) > 1 or code in name else f"{code}: {name}"

    @cached_property
    def start(self) -> Array:
        """The start distribution, or else an even one."""
        mdp = self.mdp
        return np.full(mdp.states, 1 / mdp.states) if mdp.start is None else mdp.start.astype(float)

    @property
    def usual_gamma(self) -> float:
        return DEFAULT_GAMMA if self.gamma is None else self.gamma

    @property
    def action_names(self) -> Sequence[str]:
        names: list[str] = self.transitions.action_names.tolist()
        return names


@dataclass(frozen=True, eq=False)
class Gridded:
    grid: Grid

    @cached_property
    def mdp(self) -> Mdp:
        return self.grid.compile()

    @property
    def usual_gamma(self) -> float:
        """Returns are not discounted, so γ looks far beyond the time limit.

        Where episodes never end, solving takes time in proportion, so it looks less far.
        """
        return 1 - 1 / ((50 if self.mdp.can_end.any() else 2) * self.grid.task.horizon)

    @property
    def action_names(self) -> Sequence[str]:
        if self.grid.task.discrete:
            return self.grid.task.signature.output.names
        return [", ".join(f"{round(part, 9) + 0.0:g}" for part in row) for row in self.grid.choices]


Problem = Tabular | Gridded


def table_problem(transitions: Transitions) -> Tabular:
    return Tabular(transitions, *state_variables(transitions.state_names))


def environment_problem(
    env_id: str, kwargs: Mapping[str, Any] | None = None, resolution: int | None = None
) -> Problem:
    env_id = find_spec(env_id).id
    problem: Problem
    if env_id in (tiles.NAME, blackjack.ENV_ID):
        try:
            problem = (_tiles if env_id == tiles.NAME else _blackjack)(**(kwargs or {}))
        except (TypeError, ValueError) as error:
            raise PolicyscopeError(f"{env_id} cannot be made with {kwargs}: {error}.") from None
    else:
        problem = task_problem(make_task(env_id, kwargs), resolution)
    if resolution is not None and isinstance(problem, Tabular):
        raise PolicyscopeError(f"{env_id} is tabular already, so it takes no grid resolution.")
    return problem


def _tiles(gamma: float = tiles.GAMMA, **world: Any) -> Tabular:
    transitions = tiles.tile_world(**world)
    return Tabular(transitions, (Input("tile", 0),), np.arange(transitions.shape[0]), gamma)


def _blackjack(**rules: Any) -> Tabular:
    return table_problem(blackjack.blackjack(**rules))


def task_problem(task: Task, resolution: int | None = None) -> Problem:
    if problem := tabular_problem(task):
        return problem
    if reason := why_no_grid(task):
        raise PolicyscopeError(
            f"{task.env_id} cannot be solved exactly. That needs a full table of transitions, as "
            f"FrozenLake has, or a compiled model with at most {MOST_VARIABLES} state variables, "
            f"as Pendulum has, but {reason}."
        )
    return Gridded(Grid(task, usual_resolution(task) if resolution is None else resolution))


@lru_cache(maxsize=8)
def tabular_problem(task: Task) -> Tabular | None:
    """The task's own table, if it has one: ours, or a `P` as in Gymnasium's toy-text tasks."""
    if not lists_transitions(task):
        return None
    with open_episode(task, 0) as episode:
        if isinstance(env := episode.env.unwrapped, TabularEnv):
            own = Tabular(
                env.sampler.transitions, task.signature.inputs, env.sampler.codes, env.gamma
            )
            return own if is_plain(episode.env) else None
    if (table := true_table(task)) is None:
        return None
    first, first_action = task.observation_space.start, task.action_space.start
    outcomes = (
        (state - first, action - first_action, successor - first, chance, reward, ends)
        for state, action, successor, chance, reward, ends in table[0]
    )
    codes = first + np.arange(task.observation_space.n)
    transitions = Transitions.of(outcomes, codes, task.signature.output.names, table[1])
    return Tabular(transitions, task.signature.inputs, codes)
