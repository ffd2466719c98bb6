"""The policy that every other is measured against."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs import spaces
from synth_engine.envs.policy import Policy
from synth_engine.envs.task import Task


def random_policy(task: Task, rng: np.random.Generator) -> Policy:
    """Uniform over the actions. One that lacks a bound gets a range of 2, or else [−1, 1]."""
    low, high = spaces.bounds(task.action_space)
    low = np.where(np.isfinite(low), low, np.minimum(high - 2, -1))
    high = np.where(np.isfinite(high), high, np.maximum(low + 2, 1))
    whole = spaces.whole_columns(task.action_space)

    def act(observations: Array) -> Array:
        actions = rng.uniform(low, high + whole, (len(observations), len(low)))
        return task.typed(np.where(whole, np.floor(actions), actions))

    return act
