"""An oracle's return beside a random policy's: the check that it is worth learning from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from synth_engine.envs.episodes import TEST_SEEDS, play
from synth_engine.envs.policy import Policy
from synth_engine.envs.random_actions import random_policy
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.base import Oracle
from synth_engine.records import Estimate

BATCH = 5


@dataclass(frozen=True)
class Measurement:
    oracle: Estimate
    random: Estimate


def measure(task: Task, oracle: Oracle, steps: int) -> Measurement:
    """Both on the first test seeds. The oracle plays as many as fit in about `steps` steps."""
    random = random_policy(task, np.random.default_rng(0))
    return Measurement(_estimate(task, oracle.act, steps), _estimate(task, random, steps // 4))


def _estimate(task: Task, policy: Policy, steps: int) -> Estimate:
    first = play(task, policy, TEST_SEEDS[:BATCH])
    more = TEST_SEEDS[BATCH : int(steps / first.lengths.mean())]
    returns = np.concatenate([first.returns, play(task, policy, more).returns if more else []])
    if not np.isfinite(returns).all():
        raise PolicyscopeError(f"{task.env_id} gave rewards that are NaN or infinite.")
    return Estimate.of(returns)
