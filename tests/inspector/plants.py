"""A small plant in raw units, with a Dict of sensors and whole-numbered controls."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, MultiDiscrete


class Room(gym.Env):
    action_names = ["stage", "boost"]
    observation_space = Dict({"outside": Box(250, 300, (1,)), "room": Box(270, 320, (1,))})
    action_space = MultiDiscrete([4, 2])

    def observe(self):
        return {"outside": np.float32([self.outside]), "room": np.float32([self.room])}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.room = self.np_random.uniform(292, 293)
        self.outside = self.np_random.uniform(270, 280)
        self.wall = 292.0
        return self.observe(), {}

    def step(self, action):
        self.room += 0.1 * (action[0] + action[1]) + 0.05 * (self.wall - self.room)
        self.wall += 0.01 * (self.outside - self.wall)
        return self.observe(), -abs(self.room - 293), False, False, {}


gym.register("InspectedRoom-v0", Room, max_episode_steps=10)
