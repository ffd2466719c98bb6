"""WaterTank-v0: pump water into a leaking tank to hold its level at a target.

Observations are the level and the target, in metres. The action is the pump's rate, from 0 to 1.
Each step earns −|level − target| − 0.01 pump². The level starts in [0, 2] and the target is drawn
from [0.5, 1.5]. An episode lasts 100 steps.
"""

from __future__ import annotations

import math
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]

HEIGHT = 2.0
TIME_STEP = 0.2


class WaterTank(gym.Env[Vector, Vector]):
    # Optional: programs use these names. Without them the variables are x1 and x2.
    observation_names = ("level", "target")
    action_names = ("pump",)

    def __init__(self, leak: float = 0.5) -> None:
        self.leak = leak
        self.observation_space = gym.spaces.Box(0.0, HEIGHT, (2,))
        self.action_space = gym.spaces.Box(0.0, 1.0, (1,))
        self.level = self.target = 0.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vector, dict[str, Any]]:
        # All randomness comes from `np_random`, so that a seed fixes the episode.
        super().reset(seed=seed)
        self.level = self.np_random.uniform(0.0, HEIGHT)
        self.target = self.np_random.uniform(0.5, 1.5)
        return self._observe(), {}

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        pump = min(max(float(action[0]), 0.0), 1.0)
        flow = pump - self.leak * math.sqrt(self.level)
        self.level = min(max(self.level + TIME_STEP * flow, 0.0), HEIGHT)
        reward = -abs(self.level - self.target) - 0.01 * pump**2
        return self._observe(), reward, False, False, {}

    def _observe(self) -> Vector:
        return np.array([self.level, self.target], dtype=np.float32)


gym.register("WaterTank-v0", entry_point=WaterTank, max_episode_steps=100)
