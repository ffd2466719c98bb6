"""Rollouts in Gymnasium itself, at some hundred episodes a second and process."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.episodes import FIRST_TRAINING_SEED, Episodes, play, play_many
from synth_engine.envs.policy import Policy, ProgramPolicy
from synth_engine.envs.task import Task
from synth_engine.records import StopCheck, never_stop
from synth_engine.rollout.base import (
    SEGMENTS,
    Played,
    Programs,
    Rollout,
    Threads,
    segment_ends,
    segment_returns,
)

# Enough episodes at once for a network to work in batches, and few enough to fill the processes.
_LOCKSTEP = 8
# DAgger gets the states of a batch of no more episodes than this.
_MOST_KEPT = 32


class SteppedRollout(Rollout):
    block, step_work, description = 1, 10_000.0, "Gymnasium"

    def __init__(
        self, task: Task, programs: Programs, seed: int, starts: str = "gymnasium", threads: int = 1
    ) -> None:
        super().__init__(task, programs, seed)
        self.starts, self.threads = starts, threads
        self._first_seed = FIRST_TRAINING_SEED + int(np.random.default_rng(seed).integers(2**30))

    def _seeds(self, blocks: Array) -> list[int]:
        scenarios = self.block * blocks[:, None] + np.arange(self.block)
        return list((self._first_seed + scenarios.ravel() % 2**29).tolist())

    def record(self, policy: Policy, blocks: Array, count: int | None = None) -> Episodes:
        seeds = self._seeds(blocks)[:count]
        return play(self.task, policy, seeds, self.starts, True, self.threads, _LOCKSTEP)

    def play(self, genes: Array, blocks: Array, segments: int = SEGMENTS) -> Played:
        return self._play(genes, blocks, segments, never_stop)

    def play_batch(self, genes: Array, blocks: Array, segments: int, threads: Threads) -> Played:
        """Episodes are spread over processes, which threads would only keep waiting."""
        return self._play(genes, blocks, segments, threads.stopped)

    def _play(self, genes: Array, blocks: Array, segments: int, should_stop: StopCheck) -> Played:
        task, programs, rows = self.task, self.programs, genes.reshape(-1, genes.shape[-1])
        groups = blocks.reshape(-1, blocks.shape[-1])
        returns = np.zeros((len(rows), segments, groups.shape[1] * self.block))
        is_kept = blocks.ndim == 1 and len(rows) * returns.shape[2] <= _MOST_KEPT
        played = play_many(
            task,
            [ProgramPolicy(task, programs.decode(row), programs.dsl) for row in rows],
            [self._seeds(own) for own in groups for _ in range(len(rows) // len(groups))],
            self.starts,
            self.threads,
            should_stop,
            record=is_kept,
            horizon=int(segment_ends(task.horizon)[segments - 1]) if segments < SEGMENTS else None,
            own_scenarios=True,
        )
        for row, episodes in enumerate(played):
            returns[row] = segment_returns(episodes, task.horizon)[:segments]
        work = int(self.step_work * sum(episodes.lengths.sum() for episodes in played))
        returns = returns.reshape(*genes.shape[:-1], segments, -1)
        return Played(returns, work, tuple(played) if is_kept else ())
