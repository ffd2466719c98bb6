"""The episodes of the race: programs act through their guards, and are fined for their faults.

Each block also brings counterexamples with it. Those add their fines and no rewards, so that the
oracle's returns on the plain scenarios are still the ones to compare with.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.requirements import Requirement
from synth_engine.envs.episodes import Episodes, play_many
from synth_engine.envs.policy import Policy, ProgramPolicy
from synth_engine.envs.scenarios import Scenario
from synth_engine.language.lowering import lower
from synth_engine.language.program import Program
from synth_engine.language.terms import Term
from synth_engine.language.units import Units
from synth_engine.machine.acting import Course
from synth_engine.machine.lanes import LANES, registers
from synth_engine.model.starts import Starts, starts_of
from synth_engine.records import StopCheck
from synth_engine.rollout.base import SEGMENTS, Played, Programs, Rollout
from synth_engine.rollout.compiled import CompiledRollout
from synth_engine.rollout.stepped import SteppedRollout
from synth_engine.steering.faults import WatchedWorlds, Weights, faults_of
from synth_engine.steering.guards import Guards
from synth_engine.steering.margins import tightened

# What a near miss on a counterexample counts, beside a failure.
_NEAR_MISS = 0.1


class Fining(Rollout):
    # How many counterexamples it can afford.
    most_counterexamples: int

    @abstractmethod
    def add_to_the_race(self, counterexamples: Sequence[Scenario], fine: float) -> None:
        """These take the place of any earlier ones. `fine` is for a fault on all of them."""

    @abstractmethod
    def surcharges(self, genes: Array, blocks: Array, should_stop: StopCheck) -> Played:
        """What counterexamples add to `play`'s whole returns, as (programs, scenarios)."""


def steered_rollout(
    plain: Rollout, guards: Guards, watched: Sequence[Requirement], fine: float, inputs: Array
) -> Rollout:
    """It is `Fining` if any requirement is `watched`. `inputs` are those of usual states."""
    usual = dict.fromkeys(watched, 1.0)
    strict = {tightened(each, inputs): _NEAR_MISS for each in watched} | usual
    if isinstance(plain, CompiledRollout):
        return _Compiled(plain, guards, usual, strict, fine)
    assert isinstance(plain, SteppedRollout)
    rollout = _Stepped(plain, usual, strict, fine) if watched else copy(plain)
    rollout.programs = _Guarded(plain.programs, guards)
    return rollout


class _Guarded:
    def __init__(self, programs: Programs, guards: Guards) -> None:
        self.grammar, self.dsl, self.width = programs.grammar, programs.dsl, programs.width
        self._programs, self._guards = programs, guards

    @property
    def units(self) -> Units:
        return self._programs.units

    def decode(self, genes: Array) -> Term:
        return self._guards.around(self._programs.decode(genes))

    def lowered(self, genes: Array) -> Program:
        return lower(self.decode(genes), self.dsl)


class _Compiled(Fining):
    """All the counterexamples share one more tile, whose mean every scenario pays."""

    block = most_counterexamples = LANES

    def __init__(
        self, plain: CompiledRollout, guards: Guards, usual: Weights, strict: Weights, fine: float
    ) -> None:
        super().__init__(plain.task, plain.programs, plain.seed)
        self.plain, self.fine, self.step_work = plain, fine, plain.step_work
        guard = guards.program if guards.all else None
        self._usual, self._strict = (
            WatchedWorlds.of(plain.worlds, guard, w) for w in (usual, strict)
        )
        self._hard = registers(0, self._strict.size)

    def add_to_the_race(self, counterexamples: Sequence[Scenario], fine: float) -> None:
        if not counterexamples:
            self._hard = self._hard[:0]
            return
        plain, lanes = self.plain, np.arange(LANES) % len(counterexamples)
        starts = starts_of(self.task, plain.model, counterexamples, plain.starts)
        begun = plain.worlds.begun(
            Starts(*(column[lanes] for column in starts)),
            np.random.default_rng(self.seed),
            [counterexamples[k] for k in lanes.tolist()],
        )
        self._hard = self._strict.watching(begun, fine, rewarded=False)

    def courses(self, blocks: Array) -> tuple[Course, Course]:
        plain, usual = self.plain, self._usual.watching(self.plain.begun(blocks), self.fine)
        return plain.course(self._usual, usual), plain.course(self._strict, self._hard)

    def play(self, genes: Array, blocks: Array, segments: int = SEGMENTS) -> Played:
        usual, hard = self.courses(blocks)
        played = self.plain.play_on(usual, genes, segments)
        if not len(self._hard):
            return played
        extra = self.plain.play_on(hard, genes, segments)
        surcharges = extra.returns.mean(axis=2, keepdims=True)
        return Played(played.returns + surcharges, played.work + extra.work)

    def surcharges(self, genes: Array, blocks: Array, should_stop: StopCheck) -> Played:
        hard = self.plain.play_on(self.plain.course(self._strict, self._hard), genes, SEGMENTS)
        each = hard.returns[:, -1].sum(axis=1, keepdims=True) / LANES
        return Played(np.repeat(each, len(blocks) * LANES, axis=1), hard.work)

    def record(self, policy: Policy, blocks: Array, count: int | None = None) -> Episodes:
        return self.plain.record(policy, blocks, count)


class _Stepped(SteppedRollout, Fining):
    """Each scenario pays for one of the counterexamples, which its seed picks."""

    most_counterexamples = 4

    def __init__(self, plain: SteppedRollout, usual: Weights, strict: Weights, fine: float) -> None:
        how = plain.starts, plain.threads, plain.scenarios_of
        super().__init__(plain.task, plain.programs, plain.seed, *how)
        self._usual, self._strict, self.fine = usual, strict, fine
        self.add_to_the_race([], 0.0)

    def add_to_the_race(self, counterexamples: Sequence[Scenario], fine: float) -> None:
        self._hard, self._hard_fine = list(counterexamples), fine

    def surcharges(self, genes: Array, blocks: Array, should_stop: StopCheck) -> Played:
        scenarios = [self.scenarios(blocks)] * len(genes)
        found, steps = self._surcharges(self.policies(genes), scenarios, should_stop)
        return Played(-found, int(steps * self.step_work))

    def _episodes(
        self,
        policies: list[ProgramPolicy],
        scenarios: list[list[Scenario]],
        should_stop: StopCheck,
        record: bool,
        segments: int,
    ) -> tuple[list[Episodes], int]:
        """Whole episodes, with the fines taken from their last rewards."""
        surcharges, steps = self._surcharges(policies, scenarios, should_stop)
        fined, judged = [], self._judged(self._usual, policies, scenarios, should_stop)
        for row, (episodes, faults) in enumerate(judged):
            rewards = episodes.rewards.astype(np.float64)
            rewards[episodes.lengths.cumsum() - 1] -= self.fine * faults + surcharges[row]
            fined.append(replace(episodes, rewards=rewards, details=()))
        return fined, steps + sum(int(episodes.lengths.sum()) for episodes in fined)

    def _surcharges(
        self, policies: list[ProgramPolicy], scenarios: list[list[Scenario]], should_stop: StopCheck
    ) -> tuple[Array, int]:
        found, steps = np.zeros((len(policies), len(scenarios[0]))), 0
        if not self._hard:
            return found, steps
        picks = [[each.seed % len(self._hard) for each in own] for own in scenarios]
        hard = [[self._hard[k] for k in np.unique(own)] for own in picks]
        judged = self._judged(self._strict, policies, hard, should_stop)
        for row, (episodes, faults) in enumerate(judged):
            found[row] = self._hard_fine * faults[np.unique(picks[row], return_inverse=True)[1]]
            steps += int(episodes.lengths.sum())
        return found, steps

    def _judged(
        self,
        weights: Weights,
        policies: list[ProgramPolicy],
        scenarios: list[list[Scenario]],
        should_stop: StopCheck,
    ) -> list[tuple[Episodes, Array]]:
        how = self.starts, self.threads, should_stop
        played = play_many(self.task, policies, scenarios, *how, own_scenarios=True, detail=True)
        return [
            (episodes, faults_of(weights, policy, own, episodes))
            for policy, own, episodes in zip(policies, scenarios, played, strict=False)
        ]
