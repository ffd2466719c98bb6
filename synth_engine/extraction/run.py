"""The steps that `dagger.extract` is made of."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.episodes import TEST_SEEDS, check_starts, play_many
from synth_engine.envs.policy import Policy, ProgramPolicy
from synth_engine.envs.task import Task
from synth_engine.extraction import returns
from synth_engine.extraction.labels import Labeller
from synth_engine.extraction.states import States, thinned
from synth_engine.language.dsl import Dsl
from synth_engine.oracles.base import Oracle
from synth_engine.records import Entry, Estimate, Iteration, StopCheck
from synth_engine.search.arena import arena_for
from synth_engine.search.dataset import Dataset
from synth_engine.search.front import front_of
from synth_engine.search.ladder import Ladder
from synth_engine.search.session import Session
from synth_engine.settings import Settings

HELD_OUT_ROWS = 8192
STATES_SHOWN = 300
# A longer program joins the front only if it adds this share of the return.
RETURN_MARGIN = 0.001
# A run that has matched its oracle ends after this many iterations without gain.
PATIENCE = 4


class Extraction(Session):
    def __init__(
        self,
        task: Task,
        oracle: Oracle,
        dsl: Dsl,
        settings: Settings,
        checkpoint: bytes | None,
        should_stop: StopCheck,
    ) -> None:
        check_starts(task, settings.starts)
        super().__init__(task.signature, dsl, settings, checkpoint, should_stop)
        self.task, self.oracle = task, oracle
        self.labeller = Labeller(task, oracle, settings.loss)
        space, state = self.space, self.state
        self.arena = arena_for(task, space.grammar, settings.starts, self.pool, space.width)
        self.validation = self.arena.draw(self.random(1), self.arena.validation_heats)
        self.states = States(state.arrays)
        if self.is_first:
            earned, seen = self.arena.visit(oracle.act, self.validation)
            state.oracle_validation = Estimate.of(earned)
            state.arrays["held_out"] = thinned(seen, HELD_OUT_ROWS)
        self.held_out = self.labeller.plain(state.arrays["held_out"])

    @property
    def is_first(self) -> bool:
        return self.state.done == 0

    def visit(self, policy: Policy, episodes: int, rng: np.random.Generator) -> Array:
        """The observations of that many fresh episodes."""
        if not episodes:
            return np.empty(0)
        heats = self.arena.draw(rng, -(-episodes // self.arena.heat))
        return self.arena.visit(policy, heats, episodes)[1]

    def previous_program(self, rng: np.random.Generator) -> Policy:
        """The exact search's one program, or else one from the better half of the front."""
        front = self.state.front
        if self.settings.search == "exact":
            return self._policy(self.state.imitations[0])
        return self._policy(front[rng.integers(len(front) // 2, len(front))].program)

    def _policy(self, program: str) -> ProgramPolicy:
        return ProgramPolicy(self.task, self.space.term(program), self.space.dsl)

    def label(self, rng: np.random.Generator) -> Dataset:
        states, settings = self.states, self.settings
        if settings.search == "exact":
            return self.labeller.plain(np.concatenate([states.from_oracle, states.from_programs]))
        if settings.goal == "fidelity":
            return self.labeller.for_fidelity(states, rng)
        return self.labeller.for_return(states, rng)

    def search(self, dataset: Dataset, rng: np.random.Generator) -> tuple[Entry, ...]:
        """Local search from the previous programs, giving the new front."""
        if self.settings.goal == "fidelity":
            front = self.front_by_loss(self.imitate(dataset, rng), self.held_out)
            return tuple(self._validated(front))
        space, state = self.space, self.state
        champions = Ladder(space, self.arena, self.validation, patience=1.0)
        if state.champions:
            champions.place(space.genes(state.champions), state.arrays["returns"])
        elif space.start:
            champions.challenge(space.genes([space.start]))
        if self.settings.search == "exact":
            champions.challenge(space.genes(self.imitate(dataset, rng)))
        else:
            returns.improve(self, champions, dataset, rng)
        sizes = champions.held()
        state.champions = tuple(space.text(genes) for genes in champions.genes[sizes])
        state.arrays["returns"] = champions.returns[sizes]
        entries = []
        for size in champions.front():
            earned = Estimate.of(champions.returns[size].ravel().astype(np.float64))
            entry = self.entry(space.text(champions.genes[size]), self.held_out)
            entries.append(replace(entry, score=earned.mean, validation=earned))
        return front_of(entries, lambda entry: RETURN_MARGIN * abs(entry.score))

    def _validated(self, entries: tuple[Entry, ...]) -> list[Entry]:
        """With validation returns. Where episodes are dear, those wait for the final front."""
        if not self.task.simulator:
            return list(entries)
        programs = self.space.genes(entry.program for entry in entries)
        earned = self.arena.race(programs, self.validation).astype(np.float64)
        return [
            replace(entry, validation=Estimate.of(own.ravel()))
            for entry, own in zip(entries, earned, strict=True)
        ]

    def finish_iteration(self, front: tuple[Entry, ...], dataset: Dataset) -> Iteration:
        self.conclude(front, self._convergence(front))
        if self.finished:
            self._test()
        record = self.report(self.settings.goal, dataset, self.held_out)
        shown = thinned(self.states.latest, STATES_SHOWN).astype(np.float64).round(5)
        record = replace(
            record,
            scored=record.scored + self.arena.programs,
            episodes=self.arena.episodes,
            new_states=tuple(map(tuple, shown.tolist())),
            current=record.current and self._validated((record.current,))[0],
        )
        self.arena.programs = self.arena.episodes = 0
        return record

    def _convergence(self, front: tuple[Entry, ...]) -> str:
        state, oracle = self.state, self.state.oracle_validation
        if self.settings.goal != "return" or oracle is None:
            return ""
        worthy = [entry for entry in front if entry.score >= oracle.mean]
        gained = any(
            all(
                old.score < entry.score - 0.003 * abs(entry.score)
                for old in state.front
                if old.tokens <= entry.tokens
            )
            for entry in worthy
        )
        state.stalled = 0 if gained or not worthy else state.stalled + 1
        return (
            "stopped improving"
            if state.stalled >= max(PATIENCE, self.settings.iterations // 3)
            else ""
        )

    def _test(self) -> None:
        """Play the front in Gymnasium, on episodes that nothing was chosen on."""
        state, starts = self.state, self.settings.starts
        if self.pool.interruption == "stopped":
            return
        front, best = list(state.front), self.recommended(self.settings.goal)
        steps = 0
        for index in sorted(range(len(front)), key=lambda index: (index < best, abs(index - best))):
            policy = self._policy(front[index].program)
            (played,) = play_many(self.task, [policy], TEST_SEEDS, starts, 1)
            front[index] = replace(front[index], test=Estimate.of(played.returns))
            steps += played.lengths.sum()
            if steps > 100_000 or not self.task.simulator:
                break
        state.front = tuple(front)
        if state.oracle_test is None:
            (played,) = play_many(self.task, [self.oracle.act], TEST_SEEDS, starts, 1)
            state.oracle_test = Estimate.of(played.returns)
