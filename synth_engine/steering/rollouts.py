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
from synth_engine.language.terms import Term
from synth_engine.language.units import Units
from synth_engine.machine.lanes import LANES, registers
from synth_engine.model.starts import starts_of
from synth_engine.records import StopCheck
from synth_engine.rollout.base import SEGMENTS, Played, Programs, Rollout
from synth_engine.rollout.compiled import CompiledRollout
from synth_engine.rollout.stepped import SteppedRollout
from synth_engine.steering.faults import WatchedWorlds, faults_of
from synth_engine.steering.guards import Guards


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
    plain: Rollout, guards: Guards, watched: Sequence[Requirement], fine: float
) -> Rollout:
    """It is `Fining` if any requirement is `watched`."""
    if isinstance(plain, CompiledRollout):
        return _Compiled(plain, guards, watched, fine)
    assert isinstance(plain, SteppedRollout)
    rollout = _Stepped(plain, watched, fine) if watched else copy(plain)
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


class _Compiled(Fining):
    """All the counterexamples share one more tile, whose mean every scenario pays."""

    block = most_counterexamples = LANES

    def __init__(
        self, plain: CompiledRollout, guards: Guards, watched: Sequence[Requirement], fine: float
    ) -> None:
        super().__init__(plain.task, plain.programs, plain.seed)
        self.plain, self.fine, self.step_work = plain, fine, plain.step_work
        self.worlds = WatchedWorlds.of(
            plain.worlds, guards.program if guards.all else None, watched
        )
        self._hard = registers(0, self.worlds.size)

    def add_to_the_race(self, counterexamples: Sequence[Scenario], fine: float) -> None:
        if not counterexamples:
            return
        plain, lanes = self.plain, np.arange(LANES) % len(counterexamples)
        starts = starts_of(self.task, plain.model, counterexamples, plain.starts)
        begun = plain.worlds.begun(
            starts._make(column[lanes] for column in starts),
            np.random.default_rng(self.seed),
            [counterexamples[k] for k in lanes],
        )
        self._hard = self.worlds.watching(begun, fine, rewarded=False)

    def play(self, genes: Array, blocks: Array, segments: int = SEGMENTS) -> Played:
        usual = self.worlds.watching(self.plain.begun(blocks), self.fine)
        played = self._play_from(usual, genes, segments)
        if not len(self._hard):
            return played
        hard = self._play_from(self._hard, genes, segments)
        surcharges = hard.returns.mean(axis=2, keepdims=True)
        return Played(played.returns + surcharges, played.work + hard.work)

    def surcharges(self, genes: Array, blocks: Array, should_stop: StopCheck) -> Played:
        hard = self._play_from(self._hard, genes, SEGMENTS)
        each = hard.returns[:, -1].sum(axis=1, keepdims=True) / LANES
        return Played(np.repeat(each, len(blocks) * LANES, axis=1), hard.work)

    def record(self, policy: Policy, blocks: Array, count: int | None = None) -> Episodes:
        return self.plain.record(policy, blocks, count)

    def _play_from(self, bank: Array, genes: Array, segments: int) -> Played:
        return self.plain.play_from(self.worlds, bank, np.arange(len(bank)), genes, segments)


class _Stepped(SteppedRollout, Fining):
    """Each scenario pays for one of the counterexamples, which its seed picks."""

    most_counterexamples = 4

    def __init__(self, plain: SteppedRollout, watched: Sequence[Requirement], fine: float) -> None:
        how = plain.starts, plain.threads, plain.scenarios_of
        super().__init__(plain.task, plain.programs, plain.seed, *how)
        self.watched, self.fine = watched, fine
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
        horizon: int | None,
    ) -> tuple[list[Episodes], int]:
        """Whole episodes, with the fines taken from their last rewards."""
        surcharges, steps = self._surcharges(policies, scenarios, should_stop)
        fined = []
        for row, (episodes, faults) in enumerate(self._judged(policies, scenarios, should_stop)):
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
        for row, (episodes, faults) in enumerate(self._judged(policies, hard, should_stop)):
            found[row] = self._hard_fine * faults[np.unique(picks[row], return_inverse=True)[1]]
            steps += int(episodes.lengths.sum())
        return found, steps

    def _judged(
        self, policies: list[ProgramPolicy], scenarios: list[list[Scenario]], should_stop: StopCheck
    ) -> list[tuple[Episodes, Array]]:
        how = self.starts, self.threads, should_stop
        played = play_many(self.task, policies, scenarios, *how, own_scenarios=True, detail=True)
        return [
            (episodes, faults_of(self.watched, policy, own, episodes))
            for policy, own, episodes in zip(policies, scenarios, played, strict=False)
        ]
