"""Rollouts on a small table, where a program's mean return is computed instead of sampled."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.episodes import Episodes
from synth_engine.envs.policy import Policy, has_memory
from synth_engine.envs.task import Task
from synth_engine.mdp.problems import Tabular, tabular_problem
from synth_engine.mdp.returns import expected_returns
from synth_engine.rollout.base import SEGMENTS, Played, Programs, Rollout, Threads
from synth_engine.rollout.stepped import SteppedRollout

# Beyond this many states times steps, sampling episodes is cheaper.
MOST_STATE_STEPS = 2_000_000
# Decoding and evaluating a program in NumPy takes about as long as this many instructions.
_PROGRAM_WORK = 30_000


def small_table(task: Task) -> Tabular | None:
    problem = tabular_problem(task)
    return problem if problem and len(problem.codes) * task.horizon <= MOST_STATE_STEPS else None


class TabularRollout(SteppedRollout):
    """Every scenario is credited with the exact mean, so no choice rests on luck."""

    block = most_scenarios = 32
    description = "the task's table of transitions"

    def __init__(self, task: Task, programs: Programs, seed: int, problem: Tabular) -> None:
        super().__init__(task, programs, seed)
        self._problem, self._observations = problem, problem.codes[:, None]
        self.step_work = _PROGRAM_WORK / self.block / task.horizon

    def observe(
        self, policy: Policy, blocks: Array, count: int | None = None
    ) -> tuple[Array, Episodes]:
        returns, episodes = super().observe(policy, blocks, count)
        if not has_memory(policy):
            returns[:] = self._means([policy])[0]
        return returns, episodes

    def play(self, genes: Array, blocks: Array, segments: int = SEGMENTS) -> Played:
        means, work = self._means(self.policies(genes))
        returns = np.tile(means[:, None, None], (1, segments, len(blocks) * self.block))
        return Played(returns, work + _PROGRAM_WORK * len(genes))

    def play_batch(self, genes: Array, blocks: Array, segments: int, threads: Threads) -> Played:
        return Rollout.play_batch(self, genes, blocks, segments, threads)

    def _means(self, policies: Sequence[Policy]) -> tuple[Array, int]:
        choices = np.array([np.ravel(policy(self._observations)) for policy in policies])
        choices -= self.task.signature.output.first
        distinct, places = np.unique(choices, axis=0, return_inverse=True)
        means, _ = expected_returns(self._problem, self.task.horizon, distinct)
        # Not the work that was done, which would depend on how the programs were batched.
        return means[places], len(policies) * len(self._observations) * self.task.horizon // 20
