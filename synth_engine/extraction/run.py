"""The steps that `dagger.extract` is made of."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.episodes import TEST_SEEDS, check_starts, play
from synth_engine.envs.policy import Policy, ProgramPolicy
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.extraction import cheap_episodes, dear_episodes, long_episodes
from synth_engine.extraction.labels import Labeller
from synth_engine.extraction.reporting import TEST_STEPS, with_test_returns
from synth_engine.extraction.stakes import action_values
from synth_engine.extraction.states import States, thinned
from synth_engine.language.dsl import Dsl
from synth_engine.oracles.base import Oracle
from synth_engine.records import Entry, Estimate, Iteration, StopCheck
from synth_engine.search.arenas import arena_for
from synth_engine.search.dataset import Dataset
from synth_engine.search.front import front_of, recommend
from synth_engine.search.ladder import Ladder
from synth_engine.search.pool import STOPPED
from synth_engine.search.session import Session
from synth_engine.settings import Settings

HELD_OUT_ROWS = 8192
STATES_SHOWN = 300
# A longer program joins the front only if it adds this share of the return.
RETURN_MARGIN = 0.001
# A run that has matched its oracle ends when it has not gained this share of the return, at any
# size, for a third of its iterations and no fewer than `PATIENCE`.
GAIN, PATIENCE = 0.003, 5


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
        self.arena = arena_for(task, self.space, settings.starts, self.pool)
        self.validation = self.arena.draw(self.random(1), self.arena.validation_heats)
        self.states = States(self.state.arrays)
        if self.is_first:
            earned, seen = self.arena.visit(oracle.act, self.validation)
            self.state.oracle_validation = Estimate.of(earned)
            self.state.oracle_steps = len(seen) / len(earned)
            self.state.arrays["held_out"] = thinned(seen, HELD_OUT_ROWS)
        self._check_checkpoint()
        self.held_out = self.labeller.plain(self.state.arrays["held_out"])

    def _check_checkpoint(self) -> None:
        """Kernels do not check bounds, so rows from elsewhere must have this task's shape."""
        arrays, row = self.state.arrays, self.task.observation_low.shape
        shapes = dict.fromkeys(
            ["held_out"] if self.is_first else ["held_out", "oracle", "programs"], row
        )
        if self.state.champions:
            shapes["returns"] = len(self.validation), self.validation.shape[-1]
        if any(
            name not in arrays or arrays[name].shape[1:] != shape for name, shape in shapes.items()
        ):
            raise PolicyscopeError(f"This checkpoint is not from a run on {self.task.env_id}.")

    @property
    def is_first(self) -> bool:
        return self.state.done == 0

    def policy(self, program: str) -> ProgramPolicy:
        return ProgramPolicy(self.task, self.space.term(program), self.space.dsl)

    def visit(self, policy: Policy, episodes: int, rng: np.random.Generator) -> Array:
        """The observations of that many fresh episodes."""
        if not episodes:
            return self.states.from_oracle[:0]
        heats = self.arena.draw(rng, -(-episodes // self.arena.episodes_per_heat))
        return self.arena.visit(policy, heats, episodes)[1]

    def previous_program(self, rng: np.random.Generator) -> Policy:
        """The exact search's one program, or else one from the better half of the front."""
        front = self.state.front
        if self.settings.search == "exact":
            return self.policy(self.state.imitations[0])
        return self.policy(front[rng.integers(len(front) // 2, len(front))].program)

    def label(self, rng: np.random.Generator) -> Dataset:
        """Rows for this iteration to imitate."""
        states, settings, front = self.states, self.settings, self.state.front
        if settings.search == "exact":
            return self.labeller.plain(np.concatenate([states.from_oracle, states.from_programs]))
        if settings.goal == "fidelity":
            return self.labeller.for_fidelity(states, rng)
        if not (self.task.simulator and front):
            return self.labeller.for_return(states, rng)
        best = self.space.term(front[-1].program)
        return self.labeller.for_return(
            states, rng, rollouts=partial(action_values, self.task, best, self.space.dsl)
        )

    def search(self, dataset: Dataset, rng: np.random.Generator) -> tuple[Entry, ...]:
        """Local search from the previous programs, giving the new front."""
        if self.settings.goal == "fidelity":
            front = self.front_by_loss(self.imitate(dataset, rng), self.held_out)
            return tuple(map(self._validated, front))
        space, state = self.space, self.state
        champions = Ladder(self.arena, self.validation, patience=1.0, most=space.max_tokens)
        if state.champions:
            champions.place(space.genes(state.champions), state.arrays["returns"])
        elif space.start:
            champions.challenge(space.genes([space.start]))
        if self.settings.constants_only:
            plan = cheap_episodes if self.arena.cheap else dear_episodes
            plan.tune(self, champions, dataset, rng)
        elif self.settings.search == "exact":
            champions.challenge(space.genes(self.imitate(dataset, rng)))
        elif self.arena.cheap:
            cheap_episodes.improve(self, champions, dataset, rng)
        elif state.plays_openings:
            long_episodes.improve(self, champions, dataset, rng)
        else:
            dear_episodes.improve(self, champions, dataset, rng)
            state.plays_openings = self.is_first and long_episodes.suits(self, champions, rng)
        state.champions = tuple(map(space.text, champions.genes[champions.held()]))
        state.arrays["returns"] = champions.returns[champions.held()]
        return self._front_by_return(champions)

    def _front_by_return(self, champions: Ladder) -> tuple[Entry, ...]:
        space, entries = self.space, []
        for size in champions.front():
            earned = Estimate.of(champions.returns[size].ravel().astype(np.float64))
            entry = self.entry(space.text(champions.genes[size]), self.held_out)
            entries.append(replace(entry, score=earned.mean, validation=earned))
        # A stop may come before any program has finished its episodes.
        entries = entries or [
            self.entry(space.start or space.text(space.smallest()[0]), self.held_out)
        ]
        return front_of(entries, lambda entry, _: RETURN_MARGIN * abs(entry.score))

    def _validated(self, entry: Entry) -> Entry:
        """With its validation return, where episodes are cheap. The search never reads it."""
        # A program whose definitions inline to more than a row of genes goes without.
        genes = self.space.genes([entry.program])
        if entry.validation or not self.arena.cheap or not len(genes):
            return entry
        earned = self.arena.race(genes, self.validation).astype(np.float64)
        return replace(entry, validation=Estimate.of(earned.ravel()))

    def finish_iteration(self, front: tuple[Entry, ...], dataset: Dataset) -> Iteration:
        self.conclude(front, "stopped improving" if self._has_stalled(front) else "")
        if self.finished and self.finished != STOPPED:
            self._test()
        record = self.report(self.settings.goal, dataset, self.held_out)
        shown = thinned(self.states.latest, STATES_SHOWN).astype(np.float64).round(5)
        record = replace(
            record,
            scored=record.scored + self.arena.programs,
            episodes=self.arena.episodes,
            new_states=tuple(map(tuple, shown.tolist())),
            current=self._validated(record.current) if record.current else None,
        )
        self.arena.programs = self.arena.episodes = 0
        return record

    def _has_stalled(self, front: tuple[Entry, ...]) -> bool:
        state, oracle = self.state, self.state.oracle_validation
        # With dear episodes, one iteration tries too little for a quiet spell to mean much.
        if self.settings.goal == "fidelity" or oracle is None or not self.arena.cheap:
            return False

        def is_news(entry: Entry) -> bool:
            bar = entry.score - GAIN * abs(entry.score)
            return all(old.score < bar for old in state.front if old.tokens <= entry.tokens)

        worthy = [entry for entry in front if entry.score >= oracle.mean]
        state.stalled = state.stalled + 1 if worthy and not any(map(is_news, worthy)) else 0
        return state.stalled >= max(PATIENCE, self.settings.iterations // 3)

    def _test(self) -> None:
        state, settings = self.state, self.settings
        # Without a simulator, validation returns come from Gymnasium already.
        spare = self.arena.cheap and not self.pool.interruption
        steps = TEST_STEPS * settings.effort if spare else 0
        best = recommend(state.front, settings.goal)
        # Where nothing else has started processes, that would take as long as the episodes.
        threads = 1 if self.arena.cheap else self.pool.threads
        test = partial(play, self.task, seeds=TEST_SEEDS, starts=settings.starts, threads=threads)
        state.front = with_test_returns(
            state.front, best, lambda program: test(self.policy(program)), steps
        )
        if state.oracle_test is None:
            state.oracle_test = Estimate.of(test(self.oracle.act).returns)
