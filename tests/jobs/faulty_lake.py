"""A tabular environment that goes wrong as its table is read, when `Faulty` would."""

import gymnasium as gym
from gymnasium.envs.toy_text import FrozenLakeEnv

from tests.jobs.faulty import Faulty


class FaultyLake(FrozenLakeEnv):
    def __init__(self, switch):
        self.pendulum = None
        super().__init__()
        self.pendulum = Faulty(switch)
        self.pendulum.reset(seed=0)

    def __getattribute__(self, name):
        if name == "P" and self.pendulum:
            self.pendulum.step([0.0])
        return super().__getattribute__(name)


gym.register("FaultyLake-v0", FaultyLake, max_episode_steps=20)
