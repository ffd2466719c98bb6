"""One agent, and the episodes and states on which every method is judged."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.episodes import FIRST_TRAINING_SEED, TEST_SEEDS, play
from synth_engine.envs.policy import Policy
from synth_engine.envs.task import make_task
from synth_engine.oracles.importing import suggest_tasks
from synth_engine.oracles.loading import BUILTIN_ORACLES, load_oracle, read_files
from synth_engine.records import Estimate

SIZES = (16, 32, 64)
ERROR_SIZES = (32, 64)
# Reporting seeds, like the test episodes': no method trains or chooses on them.
HELD_OUT_SEEDS = range(40_000, 40_030)
# A peer chooses its round on these. The report chooses among its variants on the longer range.
ROUND_SEEDS = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + 20)
VARIANT_SEEDS = range(FIRST_TRAINING_SEED + 100, FIRST_TRAINING_SEED + 150)


@dataclass(frozen=True)
class Candidate:
    policy: Policy
    tokens: int
    text: str


class Arena:
    def __init__(self, source: str) -> None:
        """`source` is a built-in oracle or a file, with any statistics in NAME.vecnormalize.pkl."""
        self.source, self.name = source, Path(source).stem
        beside = Path(source).with_suffix(".vecnormalize.pkl")
        self.statistics = beside if beside.exists() else None
        if builtin := BUILTIN_ORACLES.get(source):
            self.task = make_task(str(builtin.env_id))
        else:
            self.task = suggest_tasks(read_files(source))[0]
        self.oracle = load_oracle(source, self.task, self.statistics)

    def visit(self, policy: Policy, seeds: Any) -> Array:
        return play(self.task, policy, seeds, record=True).observations

    def mean_return(self, policy: Policy, seeds: Any) -> float:
        return float(play(self.task, policy, seeds).returns.mean())

    def action_error(self, policy: Policy, states: Array) -> float:
        """The share of choices that differ, or the mean squared error with actions in [−1, 1]."""
        gap = self.task.outputs(policy(states)) - self.task.outputs(self.oracle.act(states))
        return float(np.mean(gap != 0 if self.task.discrete else gap**2))

    @cached_property
    def held_out(self) -> Array:
        return self.visit(self.oracle.act, HELD_OUT_SEEDS)

    def test(self, candidate: Candidate) -> dict[str, Any]:
        earned = Estimate.of(play(self.task, candidate.policy, TEST_SEEDS).returns)
        return {
            "tokens": candidate.tokens,
            "return": earned.mean,
            "standard_error": earned.error,
            "text": candidate.text,
        }
