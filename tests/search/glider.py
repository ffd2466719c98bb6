from typing import ClassVar

import gymnasium as gym
import numpy as np


class Glider(gym.Env):
    """Steer a point to the origin, with two actions."""

    observation_space = gym.spaces.Box(-10, 10, (2,), np.float64)
    action_space = gym.spaces.Box(-1, 1, (2,), np.float64)
    seeds: ClassVar[list] = []

    def __init__(self, unit=1.0, bonus=0.0):
        self.unit, self.bonus = unit, bonus

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seeds.append(seed)
        self.place = self.np_random.uniform(-2, 2, 2)
        return self.place, {}

    def step(self, action):
        self.place = np.clip(self.place + 0.3 * action, -10, 10)
        # Text is beyond a compiled model, so searches on this play in Gymnasium.
        distance = float.fromhex(float(np.abs(self.place).sum()).hex())
        return self.place, self.bonus - self.unit * distance, False, False, {}


class Room(gym.Env):
    """Keep a room at 293 K, with a heater of 0 to 8,000 W."""

    observation_space = gym.spaces.Box(
        np.array([273.0, 248.0]), np.array([313.0, 303.0]), dtype=float
    )
    action_space = gym.spaces.Box(0, 8000, (1,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.room, self.outside = self.np_random.uniform(291, 295), self.np_random.uniform(268, 283)
        return np.array([self.room, self.outside]), {}

    def step(self, action):
        self.room += (action[0] - 180 * (self.room - self.outside)) / 10_000
        return np.array([self.room, self.outside]), -abs(self.room - 293), False, False, {}


class Motor(gym.Env):
    """Reach a speed against an unknown load. Only memory removes the offset."""

    observation_space = gym.spaces.Box(-500, 500, (1,), np.float64)
    action_space = gym.spaces.Box(-50, 50, (1,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.error, self.load = self.np_random.uniform(-5, 5), self.np_random.uniform(0, 6)
        return np.array([self.error]), {}

    def step(self, action):
        self.error += 0.5 * (self.load - action[0])
        return np.array([self.error]), -abs(self.error), False, False, {}
