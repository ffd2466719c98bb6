"""A Stable-Baselines3 model in memory. It acts through its own `predict`, so any policy will do."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.oracles import features
from synth_engine.oracles.network import NetworkOracle
from synth_engine.oracles.normalizer import Statistics, statistics_of
from synth_engine.oracles.shape import Spaces
from synth_engine.oracles.training_signs import check_unmasked, was_normalized, wire

_NAME = "The model"


def is_sb3_model(source: Any) -> bool:
    """An algorithm, or its policy alone."""
    return all(hasattr(source, name) for name in ("predict", "observation_space", "action_space"))


class ModelOracle(NetworkOracle):
    def __init__(
        self, task: Task, model: Any, statistics: Statistics | None, vouched: bool
    ) -> None:
        """Without `statistics`, those of the VecNormalize that it still runs in are taken."""
        self.model, policy = model, getattr(model, "policy", model)
        for kind in type(policy).__mro__:
            check_unmasked(kind.__module__, _NAME)
        wrappers = list(_vector_wrappers(model))
        normalizing = next((each for each in wrappers if hasattr(each, "normalize_obs")), None)
        if normalizing and not vouched:
            statistics, vouched = statistics_of(normalizing), True
        is_stacked = any(hasattr(each, "stacked_obs") for each in wrappers)
        spaces = Spaces(model.observation_space, model.action_space, stacked=is_stacked)
        last = [getattr(model, name, None) for name in ("_last_obs", "_last_original_obs")]
        normalized = was_normalized(spaces, hasattr(model, "buffer_size"), *last)
        # A model that was trained on flattened observations expects its choices one-hot.
        one_hot = isinstance(model.observation_space, Box)
        wiring = wire(task, _NAME, spaces, normalized, statistics, vouched, one_hot)
        # Hidden state and cell; then layers, rows and units.
        self._lstm_shape = (2, *getattr(policy, "lstm_hidden_state_shape", (0, 1, 0)))
        reading = "index" if features.is_chosen(task.action_space) else "clip"
        super().__init__(task, reading, wiring, one_hot, math.prod(self._lstm_shape))

    def forward(self, inputs: Array, memory: Array) -> Array:
        rows, (_, layers, _, units) = len(inputs), self._lstm_shape
        observations = features.as_batch(self.model.observation_space, inputs)
        if not layers:
            return np.reshape(self.model.predict(observations, deterministic=True)[0], (rows, -1))
        state = tuple(memory.reshape(rows, 2, layers, units).transpose(1, 2, 0, 3))
        actions, state = self.model.predict(
            observations, state, np.zeros(rows, bool), deterministic=True
        )
        memory[:] = np.transpose(state, (2, 0, 1, 3)).reshape(rows, -1)
        return np.reshape(actions, (rows, -1))


def _vector_wrappers(model: Any) -> Iterator[Any]:
    env = getattr(model, "env", None)
    while "venv" in getattr(env, "__dict__", {}):
        yield env
        env = env.venv  # type: ignore[union-attr]
