"""Small environments whose behaviour can be worked out by hand."""

import gymnasium as gym
import numpy as np


class Drift(gym.Env):
    """`level` moves by `gain` times the action, and by noise. It starts in [0, 1)."""

    observation_names, action_names = ["level"], ["push"]
    observation_space = gym.spaces.Box(-100, 100, (1,), np.float64)
    action_space = gym.spaces.Box(-10, 10, (1,), np.float64)

    def __init__(self, gain=0.5, noise=0.0, size=1.0):
        self.gain, self.noise, self.area = gain, noise, size * size

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level = self.np_random.uniform(0, 1)
        return np.array([self.level]), {}

    def step(self, action):
        self.level += self.gain * float(action[0]) / self.area
        self.level += self.noise * self.np_random.normal()
        info = {"spent": abs(float(action[0])), "low": self.level < -0.5}
        return np.array([self.level]), -abs(self.level), self.level > 5, False, info


class Opaque(Drift):
    """The same, with a step that no compiler can follow."""

    def step(self, action):
        return super().step([eval(repr(float(action[0])))])


for name, plant in (("Drift-v0", Drift), ("Opaque-v0", Opaque)):
    if name not in gym.registry:
        gym.register(name, plant, max_episode_steps=20)
