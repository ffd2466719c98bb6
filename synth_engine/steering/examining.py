"""What a search's programs are shown as, and whether they meet the requirements.

An answer depends on the program and the run's seed alone, so remembering it changes no result.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from synth_engine.checking.requirements import Requirement
from synth_engine.checking.variation import Variation
from synth_engine.checking.verdicts import PROVED, REFUTED, TESTED, Verdict
from synth_engine.checking.verifying import QUICK_EFFORT, QUICK_EPISODES, quick_verdicts
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.language.terms import Term, count_tokens
from synth_engine.search.pool import Pool
from synth_engine.search.space import ProgramSpace
from synth_engine.steering.guards import Guard, Guards

# The effort and the episodes of each check in turn. Only a run's last word gets the last.
_STAGES = ((QUICK_EFFORT, QUICK_EPISODES), (4 * QUICK_EFFORT, 24), (0.25, 400))
_RANKS = {REFUTED: 0, TESTED: 1, PROVED: 2}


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
        self.shown, self._rank = cache(self._shown), cache(self._rank_everywhere)
        self._verdicts: dict[tuple[str, Requirement, int], Verdict] = {}

    def refutations(self, program: str, in_full: bool) -> list[Verdict] | None:
        """None if a stop came before the answer."""
        open_ones = list(self.requirements)
        for stage in range(len(_STAGES) - (not in_full)):
            if (found := self._check(program, open_ones, stage)) is None:
                return None
            if refuted := [each for each in found if each.verdict == REFUTED]:
                return refuted
            open_ones = [r for r, v in zip(open_ones, found, strict=True) if v.verdict != PROVED]
        return []

    def _check(self, program: str, wanted: list[Requirement], stage: int) -> list[Verdict] | None:
        keys, (effort, episodes) = [(program, each, stage) for each in wanted], _STAGES[stage]
        if not all(key in self._verdicts for key in keys):
            plays = any(each.form != "everywhere" for each in wanted)
            found = quick_verdicts(
                self._policy(self.space.term(program)),
                wanted,
                self.variation,
                seed=zlib.crc32(f"{self.space.settings.seed} {stage} {program}".encode()),
                effort=effort,
                episodes=episodes,
                threads=self.pool.threads,
                should_stop=lambda: plays and self.pool.stopped(),
            )
            if len(found) < len(wanted):
                return None
            self._verdicts.update(zip(keys, found, strict=True))
        return [self._verdicts[key] for key in keys]

    def _shown(self, program: str) -> str:
        """Inside the guards that it needs, if they fit."""
        term, kept = self.space.term(program), list(self.guards.all)

        def rank(guards: list[Guard], guard: Guard) -> int:
            return self._rank(self.guards.around(term, guards), guard.requirement)

        for guard in self.guards.all:
            others = [each for each in kept if each is not guard]
            if (without := rank(others, guard)) and without >= rank(kept, guard):
                kept = others
        guarded = self.guards.around(term, kept)
        return self.space.text(guarded) if count_tokens(guarded) <= self.most_tokens else program

    def _rank_everywhere(self, term: Term, requirement: Requirement) -> int:
        [found] = quick_verdicts(self._policy(term), [replace(requirement, form="everywhere")])
        return _RANKS[found.verdict]

    def _policy(self, term: Term) -> ProgramPolicy:
        return ProgramPolicy(self.variation.task, term, self.space.dsl)
