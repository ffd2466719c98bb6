"""A policy's test episodes, quickly enough to follow someone's typing.

Where a model gives the very episodes that Gymnasium does, all are simulated at once, in NumPy.
Elsewhere they are played in Gymnasium, and a glance at the first few comes sooner than the rest.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from synth_engine.analysis.steps import Steps
from synth_engine.arrays import Array
from synth_engine.envs.episodes import TEST_SEEDS, AnyPolicy, play, reset
from synth_engine.envs.simulating import simulate_steps
from synth_engine.envs.task import Task

GLANCE_STEPS = 10_000
FEWEST_EPISODES = 5


@dataclass(frozen=True)
class Trial:
    returns: Array
    # Whole episodes, one after another: as many of the first as make about `GLANCE_STEPS` steps.
    observations: Array
    lengths: Array

    def steps(self, task: Task) -> Steps:
        return Steps.of_episodes(task.inputs(self.observations), self.lengths)


def is_simulated(task: Task) -> bool:
    return bool(task.simulator)


def glance_seeds(task: Task) -> range:
    if is_simulated(task):
        return TEST_SEEDS
    return TEST_SEEDS[: max(FEWEST_EPISODES, GLANCE_STEPS // task.horizon)]


def is_slow(task: Task) -> bool:
    return glance_seeds(task) != TEST_SEEDS


def glance(task: Task, policy: AnyPolicy, starts: str = "gymnasium") -> Trial:
    """As many of the test episodes as can be played at once."""
    if is_simulated(task):
        states = tuple(_start_states(task, starts).T)
        returns, episode_of, observations = simulate_steps(task, policy, states)
        observations = observations[np.argsort(episode_of, kind="stable")]
        lengths = np.bincount(episode_of)
    else:
        played = play(task, policy, glance_seeds(task), starts, record=True)
        returns, observations, lengths = played.returns, played.observations, played.lengths
    kept = lengths[: max(FEWEST_EPISODES, np.searchsorted(np.cumsum(lengths), GLANCE_STEPS))]
    return Trial(returns, observations[: kept.sum()].copy(), kept)


def trial(task: Task, policy: AnyPolicy, starts: str = "gymnasium") -> Trial:
    """All the test episodes. Where they are slow, only their returns are kept."""
    if not is_slow(task):
        return glance(task, policy, starts)
    returns = play(task, policy, TEST_SEEDS, starts).returns
    return Trial(returns, np.empty((0, task.columns)), np.empty(0, np.int64))


@lru_cache(maxsize=32)
def _start_states(task: Task, starts: str) -> Array:
    env = task.factory()
    states = []
    for seed in TEST_SEEDS:
        reset(env, seed, starts)
        states.append(np.array(env.unwrapped.state, dtype=np.float64))  # type: ignore[attr-defined]
    return np.array(states)
