"""How two policies differ: in return on the same episodes, and in action on the same states."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.policy import Policy
from synth_engine.envs.task import Task
from synth_engine.records import Estimate


@dataclass(frozen=True)
class Gap:
    """A mean difference in return, with its 95% interval and the episodes on either side."""

    mean: float
    low: float
    high: float
    wins: int
    losses: int


def paired_gap(returns: Array, reference: Array) -> Gap:
    """Student's interval of the differences, from which the luck of each start cancels."""
    differences = returns - reference
    estimate = Estimate.of(differences)
    reach = estimate.margin
    wins, losses = int((differences > 0).sum()), int((differences < 0).sum())
    return Gap(estimate.mean, estimate.mean - reach, estimate.mean + reach, wins, losses)


def fidelity(task: Task, policy: Policy, oracle: Policy, observations: Array) -> float:
    """The share of the oracle's choices that are matched, or of its variance that is explained."""
    given, wanted = task.outputs(policy(observations)), task.outputs(oracle(observations))
    if task.discrete:
        return float(np.mean(given == wanted))
    error, spread = np.mean((given - wanted) ** 2), np.mean(wanted.var(axis=0))
    return float(1 - error / spread) if spread else float(error == 0)
