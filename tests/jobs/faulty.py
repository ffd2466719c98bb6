"""A pendulum that goes wrong while the file named by `switch` says how."""

import ctypes
import os
import sys
import time
from pathlib import Path

import gymnasium as gym
from gymnasium.envs.classic_control import PendulumEnv

ENV_ID = "Faulty-v0"


class Faulty(PendulumEnv):
    def __init__(self, switch="", after=0, **arguments):
        super().__init__(**arguments)
        self.switch, self.after, self.steps = Path(switch), after, 0

    def step(self, action):
        self.steps += 1
        observation, reward, *rest = super().step(action)
        match self.steps > self.after and self.switch.is_file() and self.switch.read_text():
            case "segfault":
                ctypes.string_at(0)
            case "hang":
                time.sleep(3600)
            case "hang in C":
                ctypes.PyDLL(None).sleep(3600)
            case "exit":
                sys.exit(0)
            case "_exit":
                os._exit(0)
            case "NaN":
                reward = float("nan")
        return observation, reward, *rest


gym.register(ENV_ID, Faulty, max_episode_steps=20)
if witness := os.environ.get("WITNESS"):
    Path(witness, str(os.getpid())).touch()
