"""What a search's programs are shown as, and whether they meet the requirements.

An answer depends on the program and the run's seed alone, so remembering it changes no result.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np

from synth_engine.checking.budget import Budget, Stopped
from synth_engine.checking.circuits import NoProof
from synth_engine.checking.controllers import Controller
from synth_engine.checking.everywhere import check_everywhere
from synth_engine.checking.loops import Loop
from synth_engine.checking.plants import plant_of
from synth_engine.checking.refuting import SCENARIOS, Refuter
from synth_engine.checking.requirements import Requirement
from synth_engine.checking.sampling import Sampler
from synth_engine.checking.trials import Trials
from synth_engine.checking.variation import Variation
from synth_engine.checking.verdicts import PROVED, REFUTED, Counterexample, Verdict
from synth_engine.checking.verifying import QUICK_EFFORT, QUICK_EPISODES, quick_verdicts
from synth_engine.envs.episodes import FIRST_TRAINING_SEED
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.language.terms import Term, count_tokens
from synth_engine.search.pool import Pool
from synth_engine.search.space import ProgramSpace
from synth_engine.steering.guards import Guards

# After a glance, a program is tested with this effort on a model, or else on so many episodes.
# A run's last word gets the second pair too, which is no less than `verify` gives by default.
_TESTS = ((0.05, 24), (1.0, 400))


class Examiner:
    def __init__(
        self,
        requirements: Sequence[Requirement],
        variation: Variation,
        guards: Guards,
        space: ProgramSpace,
        pool: Pool,
        most_tokens: int,
    ) -> None:
        self.requirements, self.variation, self.guards = requirements, variation, guards
        self.space, self.pool, self.most_tokens = space, pool, most_tokens
        self.shown, self._refutations = cache(self._shown), cache(self._find_refutations)
        self._glance, self._test = cache(self._glance_at), cache(self._test_with)

    def refutations(self, program: str, in_full: bool) -> list[Verdict] | None:
        """None if a stop came before the answer."""
        try:
            return self._refutations(program, in_full)
        except Stopped:
            return None

    def _find_refutations(self, program: str, in_full: bool) -> list[Verdict]:
        found = dict(zip(self.requirements, self._glance(program), strict=True))
        for effort, episodes in _TESTS[: 1 + in_full]:
            for each, verdict in found.items():
                if verdict.verdict != PROVED and REFUTED not in [v.verdict for v in found.values()]:
                    examples = self._test(program, each, effort, episodes)
                    found[each] = verdict.refuted_by(examples) if examples else verdict
        return [verdict for verdict in found.values() if verdict.verdict == REFUTED]

    def _glance_at(self, program: str) -> list[Verdict]:
        return self._verdicts(program, self.requirements, QUICK_EFFORT, QUICK_EPISODES)

    def _test_with(
        self, program: str, requirement: Requirement, effort: float, episodes: int
    ) -> Sequence[Counterexample]:
        if requirement.form == "everywhere":
            return self._verdicts(program, [requirement], effort, episodes)[0].counterexamples
        with suppress(NoProof):
            return self._hunt(program, requirement, effort)
        return self._verdicts(program, [requirement], QUICK_EFFORT, episodes)[0].counterexamples

    def _verdicts(
        self, program: str, wanted: Sequence[Requirement], effort: float, episodes: int
    ) -> list[Verdict]:
        # With no episode to wait for, even a run that is stopping can afford its answer.
        plays = any(each.form != "everywhere" for each in wanted)
        found = quick_verdicts(
            self._policy(self.space.term(program)),
            wanted,
            self.variation,
            seed=self._seed(program, episodes),
            effort=effort,
            episodes=episodes,
            threads=self.pool.threads,
            should_stop=lambda: plays and self.pool.stopped(),
        )
        if len(found) < len(wanted):
            raise Stopped
        return found

    def _hunt(self, program: str, requirement: Requirement, effort: float) -> list[Counterexample]:
        """As a check looks for failures on the model, but with no work spent on a proof."""
        policy, plant = self._policy(self.space.term(program)), plant_of(self.variation)
        rng, delays = np.random.default_rng(self._seed(program, effort)), self.variation.delays
        budget = Budget(effort / len(delays), self.pool.threads, self.pool.stopped)
        first = int(rng.integers(FIRST_TRAINING_SEED, 2**31))
        trials = Trials(policy, self.variation, [requirement], range(first, first + 1), budget)
        for delay in reversed(delays):
            loop = Loop(plant, Controller(policy), requirement, delay, sound=False)
            refuter = Refuter(Sampler(loop, budget, rng), trials, delay)
            for stage in (refuter.look, partial(refuter.count, SCENARIOS), refuter.insist):
                stage()
                if refuter.examples:
                    return refuter.examples
            if plant.seen or len(refuter.suspects):
                raise NoProof("Only Gymnasium can tell whether the model's starts are real ones.")
        return []

    def _shown(self, program: str) -> str:
        """Inside the guards that it is not proved to do without, if they fit."""
        term, kept = self.space.term(program), list(self.guards.all)
        for guard in self.guards.all:
            others = [each for each in kept if each is not guard]
            wanted = replace(guard.requirement, form="everywhere")
            policy = self._policy(self.guards.around(term, others))
            budget, rng = Budget(QUICK_EFFORT), np.random.default_rng(0)
            found = check_everywhere(Controller(policy), wanted, budget, rng, in_full=False)
            kept = others if found.verdict == PROVED else kept
        guarded = self.guards.around(term, kept)
        return self.space.text(guarded) if count_tokens(guarded) <= self.most_tokens else program

    def _seed(self, program: str, stage: float) -> int:
        return zlib.crc32(f"{self.space.settings.seed} {stage} {program}".encode())

    def _policy(self, term: Term) -> ProgramPolicy:
        return ProgramPolicy(self.variation.task, term, self.space.dsl)
