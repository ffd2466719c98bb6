"""Small environments with the habits that users' own have, and plain Gymnasium to judge them by."""

import random

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete

from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import make_task
from synth_engine.language.programs import read_program


class Shop(gym.Env):
    """Sells for a day of 96 steps, which it ends itself."""

    observation_names, action_names = ["price", "hour", "stock"], ["buy", "sell"]
    observation_space = Box(0, 1000, (3,))
    action_space = Box(0, 5, (2,))
    # How far its forecast looks ahead.
    horizon = 4

    def __init__(self, margin=1.0):
        self.margin, self.rent = margin, 0.5

    def observe(self):
        return np.array([self.price, self.steps / 4, 7], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.price = 0, self.np_random.uniform(1, 2)
        return self.observe(), {}

    def earn(self, action):
        return self.margin * self.price * float(np.sum(action)) - self.rent

    def step(self, action):
        assert self.action_space.contains(action)
        reward = self.earn(action)
        self.steps, self.price = self.steps + 1, self.np_random.uniform(1, 2)
        return self.observe(), reward, False, self.steps == 96, {"sold": reward, "note": "text"}


class Diary(Shop):
    """Each reset moves on to the next day."""

    day = 0

    def reset(self, **options):
        self.day += 1
        return super().reset(**options)

    def earn(self, action):
        return self.day * super().earn(action)


class Gambler(Shop):
    def earn(self, action):
        # Only late, so that a short look at it sees no draw.
        return np.random.normal() + random.random() if self.steps > 50 else 0.0


class Sensors(Shop):
    observation_names = action_names = None
    observation_space = Dict(
        {"room temp": Box(0, 9, (1,)), "goal": Box(0, 99, (2,)), "mode": Discrete(3, start=1)}
    )
    action_space = MultiDiscrete([4, 2])

    def observe(self):
        price, hour, stock = super().observe()
        return {"room temp": np.array([price]), "goal": np.array([hour, stock]), "mode": 2}


def shop(**changes):
    return type("Shop", (Shop,), changes)


def registered(monkeypatch, entry_point, kwargs=None, **spec):
    monkeypatch.setitem(gym.registry, "Plant-v0", EnvSpec("Plant-v0", entry_point, **spec))
    return make_task("Plant-v0", kwargs)


def policy_of(task, text):
    return ProgramPolicy(task, read_program(text, task.signature))


def plain_return(env, act, seed):
    observation, total, done = env.reset(seed=seed)[0], 0.0, False
    while not done:
        observation, reward, terminated, truncated, _ = env.step(act(observation))
        total, done = total + float(reward), terminated or truncated
    return total


def names_of(task):
    return [variable.name for variable in task.signature.inputs]
