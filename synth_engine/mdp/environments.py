"""Tabular MDPs as Gymnasium environments, so that programs can be extracted for them.

Observations and actions are `Discrete`. Rewards are discounted by `gamma`, so the mean return of a
policy is its value at the start.
"""

from __future__ import annotations

import base64
import math
from dataclasses import replace
from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np

from synth_engine import limits
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.language.signature import Input
from synth_engine.mdp.labels import identifiers, state_variables, whole_numbers
from synth_engine.mdp.tiles import GAMMA, tile_world
from synth_engine.mdp.transitions import Transitions

# An episode is cut off once later rewards count for less than this.
NEGLIGIBLE_DISCOUNT = 1e-4


class Sampler:
    """What all environments of one MDP share: its outcomes, arranged for drawing."""

    def __init__(self, transitions: Transitions, own_names: bool = True) -> None:
        table = transitions.with_every_action()
        self.mdp = mdp = table.compile()
        playing = ~mdp.terminal
        if not playing.any():
            raise PolicyscopeError("Every state is terminal, so a program has nothing to choose.")
        start = playing / playing.sum() if mdp.start is None else mdp.start
        self.transitions = replace(table, start=start)
        self.starts = np.cumsum(start)
        order = np.argsort(table.rows, kind="stable")
        self.first = np.searchsorted(table.rows[order], np.arange(mdp.rewards.size + 1))
        self.totals = np.concatenate([[0.0], np.cumsum(table.probability[order])])
        self.order = order
        inputs, self.codes = state_variables(table.state_names, own_names)
        self.inputs = tuple(each for each in inputs if each.at is None or playing[each.at])

    def outcome(self, state: int, action: int, chance: float) -> tuple[int, float, bool]:
        row = state * self.mdp.actions + action
        first, end = self.first[row], self.first[row + 1]
        level = self.totals[first] + chance * (self.totals[end] - self.totals[first])
        at = self.order[first + self.totals[first + 1 : end].searchsorted(level, "right")]
        table = self.transitions
        return int(table.successor[at]), float(table.reward[at]), bool(table.ends[at])


class TabularEnv(gym.Env[Any, Any]):
    """Starts are drawn from the MDP's start distribution, or else evenly from its live states."""

    def __init__(self, sampler: Sampler, gamma: float) -> None:
        if not 0 <= gamma <= 1:
            raise PolicyscopeError(f"γ must be from 0 to 1, not {gamma}.")
        self.sampler, self.gamma = sampler, gamma
        self.inputs = sampler.inputs
        self.action_names = identifiers(sampler.transitions.action_names, "action")
        first = min(int(sampler.codes.min()), 0)
        count = int(sampler.codes.max()) + 1 - first
        self.observation_space = gym.spaces.Discrete(count, start=first)
        self.action_space = gym.spaces.Discrete(sampler.mdp.actions)
        self.horizon = limits.DEFAULT_EPISODE_STEPS
        if gamma < 1:
            steps = math.log(NEGLIGIBLE_DISCOUNT, gamma) if gamma else 1
            self.horizon = min(math.ceil(steps), self.horizon)
        self.state, self.discount = 0, 1.0

    @property
    def s(self) -> int:
        """The present observation, under the name that Gymnasium's toy-text tasks give it."""
        return int(self.sampler.codes[self.state])

    @s.setter
    def s(self, observation: int) -> None:
        self.state = int(np.abs(self.sampler.codes - observation).argmin())

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        starts = self.sampler.starts
        self.state = int(starts.searchsorted(self.np_random.random() * starts[-1], "right"))
        self.discount = 1.0
        return self.s, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        sampler, mdp = self.sampler, self.sampler.mdp
        if mdp.terminal[self.state]:
            return self.s, float(mdp.rewards[self.state, 0]), True, False, {}
        self.state, reward, ends = sampler.outcome(self.state, int(action), self.np_random.random())
        if not ends and mdp.terminal[self.state]:
            reward, ends = reward + self.gamma * float(mdp.rewards[self.state, 0]), True
        reward *= self.discount
        self.discount *= self.gamma
        return self.s, reward, ends, False, {}


class TileWorld(TabularEnv):
    """The observation is the tile, from 0. The other keywords are those of `tile_world`."""

    def __init__(self, gamma: float = GAMMA, render_mode: str | None = None, **world: Any) -> None:
        super().__init__(_tile_sampler(**world), gamma)
        self.inputs = (Input("tile", 0),)


class TableEnv(TabularEnv):
    """A user's own MDP. `table` comes from `pack`, so a task needs no file to travel with it.

    Stored tasks that lack `own_names` have programs in which states and actions are positions.
    """

    def __init__(
        self,
        table: str,
        gamma: float = 1.0,
        render_mode: str | None = None,
        own_names: bool = False,
    ) -> None:
        super().__init__(_table_sampler(table, own_names), gamma)
        numbers = whole_numbers(self.sampler.transitions.action_names.tolist())
        if own_names and numbers != tuple(range(len(numbers))):
            self.action_codes = numbers


def pack(transitions: Transitions) -> str:
    _check_playable(transitions)
    return base64.b64encode(transitions.to_bytes()).decode()


def _check_playable(transitions: Transitions) -> Transitions:
    if len(transitions.state) > limits.MDP_PROGRAM_TRANSITIONS:
        raise LimitError(
            f"The MDP has {len(transitions.state):,} transitions. Programs can be extracted for "
            f"up to {limits.MDP_PROGRAM_TRANSITIONS:,}."
        )
    return transitions


@lru_cache(maxsize=4)
def _tile_sampler(**world: Any) -> Sampler:
    return Sampler(_check_playable(tile_world(**world)))


@lru_cache(maxsize=4)
def _table_sampler(table: str, own_names: bool) -> Sampler:
    return Sampler(_check_playable(Transitions.from_bytes(base64.b64decode(table))), own_names)
