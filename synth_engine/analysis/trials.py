"""A policy's returns on the test episodes, quickly enough to follow someone's typing.

A simulator plays all the episodes at once, in NumPy, from the very states that Gymnasium starts
them in. Other tasks play in Gymnasium, on as many of the test episodes as a step budget allows.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.episodes import TEST_SEEDS, play, reset
from synth_engine.envs.policy import Policy
from synth_engine.envs.simulating import simulate_steps
from synth_engine.envs.task import Task

GYMNASIUM_STEPS = 20_000
FEWEST_EPISODES = 5
SAMPLED_STATES = 4096
KEPT_PATHS = 6


@dataclass(frozen=True)
class Trial:
    returns: Array
    # Observations spread evenly over all steps of all episodes.
    visited: Array
    # The observations of each of the first few episodes.
    paths: tuple[Array, ...]


def trial_seeds(task: Task) -> range:
    if task.simulator:
        return TEST_SEEDS
    return TEST_SEEDS[: max(FEWEST_EPISODES, GYMNASIUM_STEPS // task.horizon)]


def trial(task: Task, policy: Policy, starts: str = "gymnasium") -> Trial:
    if task.simulator:
        states = tuple(_start_states(task, starts).T)
        returns, episode_of, observations = simulate_steps(task, policy, states)
    else:
        played = play(task, policy, trial_seeds(task), starts, record=True)
        returns, observations = played.returns, played.observations
        episode_of = np.repeat(np.arange(len(returns)), played.lengths)
    sample = np.random.default_rng(0).permutation(len(observations))[:SAMPLED_STATES]
    paths = tuple(observations[episode_of == index] for index in range(len(returns))[:KEPT_PATHS])
    return Trial(returns, observations[sample], paths)


@lru_cache(maxsize=32)
def _start_states(task: Task, starts: str) -> Array:
    env = task.factory()
    states = []
    for seed in TEST_SEEDS:
        reset(env, seed, starts)
        states.append(np.array(env.unwrapped.state, dtype=np.float64))  # type: ignore[attr-defined]
    return np.array(states)
