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
from synth_engine.envs.episodes import TEST_SEEDS, AnyPolicy, play
from synth_engine.envs.task import Task
from synth_engine.model.compiling import model_of
from synth_engine.model.model import Model
from synth_engine.model.simulating import simulate
from synth_engine.model.starts import Starts, starts_of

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
    """A model's random draws are not Gymnasium's, so only one without them gives its episodes."""
    model = model_of(task)
    return bool(model and not model.is_random)


def glance_seeds(task: Task) -> range:
    if is_simulated(task):
        return TEST_SEEDS
    return TEST_SEEDS[: max(FEWEST_EPISODES, GLANCE_STEPS // task.horizon)]


def is_slow(task: Task) -> bool:
    return glance_seeds(task) != TEST_SEEDS


def glance(task: Task, policy: AnyPolicy, starts: str = "gymnasium") -> Trial:
    """As many of the test episodes as can be played at once."""
    if (model := model_of(task)) and is_simulated(task):
        played = simulate(task, model, policy, _test_starts(task, model, starts))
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
def _test_starts(task: Task, model: Model, starts: str) -> Starts:
    return starts_of(task, model, TEST_SEEDS, starts)
