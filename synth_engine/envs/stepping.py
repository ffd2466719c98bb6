"""Gymnasium's environments, kept ready and relieved of overhead. Their results are unchanged."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from synth_engine.envs.task import Task

_idle = threading.local()


class _DrawsAhead:
    """A generator's `uniform`, drawn in bulk: the same numbers in a tenth of the time."""

    def __init__(self, rng: np.random.Generator) -> None:
        def draws() -> Iterator[float]:
            while True:
                yield from rng.random(256).tolist()

        self._draw = draws().__next__

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self._draw()


def reset(env: Any, seed: int, starts: str = "gymnasium") -> Any:
    """Start an episode and give its first observation."""
    if starts == "gymnasium":
        return env.reset(seed=seed)[0]
    env.reset(seed=seed, options={"x_init": math.pi / 2, "y_init": 1.0})
    env.unwrapped.state[0] += math.pi
    return env.unwrapped._get_obs()


def start_episode(task: Task, slot: int, seed: int, starts: str) -> tuple[Any, Any]:
    """The `step` and first observation of an episode in one of this thread's environments."""
    if getattr(_idle, "task", None) != task:
        _idle.task, _idle.envs = task, {}
    # BipedalWalker keeps its Box2D world over a reset, so earlier episodes would change later ones.
    if slot not in _idle.envs or task.env_id.startswith("BipedalWalker"):
        _idle.envs[slot] = _make(task)
    env = _idle.envs[slot]
    observation = reset(env, seed, starts)
    if type(env).__module__ == "gymnasium.envs.box2d.lunar_lander":
        env.np_random = _DrawsAhead(env.np_random)
    return env.step, observation


def _make(task: Task) -> Any:
    env: Any = task.factory()
    if task.discrete and type(env).__module__.startswith("gymnasium.envs."):
        # These assert it of every action, and Discrete's own test is a fifth of a CartPole step.
        env.action_space.contains = range(env.action_space.n).__contains__
    return env
