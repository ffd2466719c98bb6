"""A task's environment as Stable-Baselines3 can learn on it."""

from __future__ import annotations

import math
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

from synth_engine.envs import spaces, watch
from synth_engine.envs.stepping import reward_number
from synth_engine.envs.task import Task
from synth_engine.envs.watch import EnvironmentFault
from synth_engine.oracles import features
from synth_engine.oracles.normalizer import Normalizer


class LearningView(gym.Wrapper[Any, Any, Any, Any]):
    """Rows in and out, with choices counted from 0: just what an `MlpOracle` takes and gives."""

    def __init__(self, task: Task, scaling: Normalizer | None = None) -> None:
        with watch.inside(f"{task.env_id} could not be made"):
            super().__init__(task.make_env())
        self.task, self._failure = task, f"{task.env_id} failed in training"
        self._scaling = scaling
        self._counts = features.option_counts(task.observation_space)
        self._first_states = np.where(self._counts > 0, task.observation_low, 0)
        self._to_action = spaces.unflattener(task.action_space)
        is_chosen = features.is_chosen(task.action_space)
        self._first_actions = spaces.bounds(task.action_space)[0].astype(int) if is_chosen else 0
        self.observation_space, self.action_space = _seen(task), _taken(task)

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        with watch.inside(self._failure):
            return self._observe(self.env.reset(**options)[0]), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        taken = self._to_action(np.ravel(action) + self._first_actions)
        with watch.inside(self._failure):
            observation, reward, terminated, truncated, _ = self.env.step(taken)
            if not math.isfinite(reward := reward_number(reward)):
                raise EnvironmentFault(f"{self._failure}: it gave a reward of {reward}.")
            return self._observe(observation), reward, terminated, truncated, {}

    def _observe(self, observation: Any) -> Any:
        row = spaces.flatten(self.task.observation_space, observation) - self._first_states
        if np.isnan(row).any():
            raise EnvironmentFault(f"{self._failure}: it gave an observation of NaN.")
        if isinstance(self.observation_space, Discrete):
            return int(row[0])
        row = features.one_hot(row[None], self._counts)[0]
        return (self._scaling(row) if self._scaling else row).astype(self.observation_space.dtype)


def _seen(task: Task) -> gym.Space[Any]:
    space = task.observation_space
    if isinstance(space, Discrete):
        return Discrete(space.n)
    if isinstance(space, Box) and spaces.is_flat(space) and space.dtype.kind == "f":
        return space
    return Box(-np.inf, np.inf, (features.feature_count(space),))


def _taken(task: Task) -> gym.Space[Any]:
    space, width = task.action_space, task.signature.output.width
    if isinstance(space, Discrete):
        return Discrete(space.n)
    if isinstance(space, MultiDiscrete):
        return MultiDiscrete(space.nvec.ravel())
    if isinstance(space, MultiBinary):
        return MultiBinary(width)
    # Whole numbers are learnt as quantities, and rounded.
    dtype: Any = space.dtype if space.dtype.kind == "f" else np.float32
    return Box(space.low.ravel().astype(dtype), space.high.ravel().astype(dtype), dtype=dtype)
