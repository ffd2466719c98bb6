from typing import ClassVar

import gymnasium as gym
import numpy as np


class Glider(gym.Env):
    """Steer a point to the origin. It has two actions and no compiled simulator."""

    observation_space = gym.spaces.Box(-10, 10, (2,), np.float64)
    action_space = gym.spaces.Box(-1, 1, (2,), np.float64)
    seeds: ClassVar[list] = []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seeds.append(seed)
        self.place = self.np_random.uniform(-2, 2, 2)
        return self.place, {}

    def step(self, action):
        self.place = np.clip(self.place + 0.3 * action, -10, 10)
        return self.place, -float(np.abs(self.place).sum()), False, False, {}
