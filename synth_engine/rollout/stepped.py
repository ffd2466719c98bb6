"""Rollouts in Gymnasium itself, at some hundred episodes a second and process."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.episodes import FIRST_TRAINING_SEED, Episodes, play, play_many
from synth_engine.envs.policy import Policy, ProgramPolicy
from synth_engine.envs.scenarios import Scenario, as_scenarios
from synth_engine.envs.task import Task
from synth_engine.records import StopCheck, never_stop
from synth_engine.rollout.base import (
    SEGMENTS,
    Played,
    Programs,
    Rollout,
    ScenariosOf,
    Threads,
    segment_ends,
)

# Enough episodes at once for a network to work in batches, and few enough to fill the processes.
_LOCKSTEP = 8
# DAgger gets the states of a batch of no more episodes than this.
_MOST_KEPT = 32


class SteppedRollout(Rollout):
    block, step_work, description = 1, 10_000.0, "Gymnasium"

    def __init__(
        self,
        task: Task,
        programs: Programs,
        seed: int,
        starts: str = "gymnasium",
        threads: int = 1,
        scenarios: ScenariosOf | None = None,
    ) -> None:
        super().__init__(task, programs, seed)
        self.starts, self.threads, self.scenarios_of = starts, threads, scenarios or as_scenarios
        self._first_seed = FIRST_TRAINING_SEED + int(np.random.default_rng(seed).integers(2**30))

    def scenarios(self, blocks: Array) -> list[Scenario]:
        scenarios = self.block * blocks[:, None] + np.arange(self.block)
        return self.scenarios_of((self._first_seed + scenarios.ravel() % 2**29).tolist())

    def record(self, policy: Policy, blocks: Array, count: int | None = None) -> Episodes:
        scenarios = self.scenarios(blocks)[:count]
        return play(self.task, policy, scenarios, self.starts, True, self.threads, _LOCKSTEP)

    def play(self, genes: Array, blocks: Array, segments: int = SEGMENTS) -> Played:
        return self._play(genes, blocks, segments, never_stop)

    def play_batch(self, genes: Array, blocks: Array, segments: int, threads: Threads) -> Played:
        """Episodes are spread over processes, which threads would only keep waiting."""
        return self._play(genes, blocks, segments, threads.stopped)

    def policies(self, genes: Array) -> list[ProgramPolicy]:
        programs = self.programs
        return [ProgramPolicy(self.task, programs.lowered(row), programs.dsl) for row in genes]

    def _play(self, genes: Array, blocks: Array, segments: int, should_stop: StopCheck) -> Played:
        rows = genes.reshape(-1, genes.shape[-1])
        groups = [self.scenarios(own) for own in blocks.reshape(-1, blocks.shape[-1])]
        returns = np.zeros((len(rows), segments, len(groups[0])))
        is_kept = len(rows) * returns.shape[2] <= _MOST_KEPT
        scenarios = [own for own in groups for _ in range(len(rows) // len(groups))]
        played, steps = self._episodes(
            self.policies(rows), scenarios, should_stop, is_kept, segments
        )
        for row, episodes in enumerate(played):
            returns[row] = self.segment_returns(episodes)[:segments]
        returns = returns.reshape(*genes.shape[:-1], segments, -1)
        return Played(returns, int(self.step_work * steps), tuple(played) if is_kept else ())

    def _episodes(
        self,
        policies: list[ProgramPolicy],
        scenarios: list[list[Scenario]],
        should_stop: StopCheck,
        record: bool,
        segments: int,
    ) -> tuple[list[Episodes], int]:
        """Each policy on its own scenarios, and the steps that this took."""
        how = self.starts, self.threads, should_stop, record
        pace, ends = self.pace if segments < SEGMENTS else None, segment_ends(self.task.horizon)
        horizon = None if pace or segments == SEGMENTS else int(ends[segments - 1])
        played = play_many(
            self.task, policies, scenarios, *how, horizon=horizon, own_scenarios=True, pace=pace
        )
        return played, sum(int(episodes.lengths.sum()) for episodes in played)
