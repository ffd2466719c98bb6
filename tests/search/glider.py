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


class SteadyGlider(Glider):
    """Each step near the origin earns 1, once `delay` steps have passed."""

    delay = 0

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return super().reset(seed=seed)

    def step(self, action):
        place, reward, *rest = super().step(action)
        self.steps += 1
        return place, float(reward > -1 and self.steps > self.delay), *rest


class LateGlider(SteadyGlider):
    delay = 300
