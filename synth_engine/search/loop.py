"""The search: propose programs, race them, and keep the best of each size."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.files import reading
from synth_engine.machine.genes import GENE
from synth_engine.search.checkpoint import Checkpoint
from synth_engine.search.dataset import Dataset
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.front import Candidates, Front
from synth_engine.search.islands import Island
from synth_engine.search.proposers import Context, Habits
from synth_engine.search.race import hopeful, race, shortlist
from synth_engine.search.schedule import FAR_BEHIND, count_islands, proposers_for, shares
from synth_engine.search.score import Score
from synth_engine.search.tidying import tidy
from synth_engine.search.validation import SHORT, WHOLE, Validation

# A proposal gets the work of this many blocks, or at least so much. Python adds the third.
_PROPOSAL_BLOCKS, _LEAST_WORK, _PYTHON_WORK = 6, 3_500_000, 150_000
# Where episodes are cheap, a run gets so many times the work, and more if it is late and behind.
_ON_ISLANDS, _CATCHING_UP, _EARLY = 1.5, 2, 3
# Of one proposal, only the likeliest programs are tidied: up to about this many tokens.
_TIDIED = 200
_STARTS_WELL = 0.25
BUDGET_SPENT = "spent its budget"

Sample = Callable[[np.random.Generator], Dataset]


class Proposed(NamedTuple):
    programs: Array
    # What each rung of their race may cost.
    work: float
    # Programs that are ready to be shown.
    texts: Sequence[str] = ()
    blocks: int = 0


class Search:
    def __init__(
        self,
        state: Checkpoint,
        evaluator: Evaluator,
        score: Score,
        validation: Validation,
        work: float,
    ) -> None:
        """`work` is an iteration's."""
        self.state, self.evaluator, self.work, self.score = state, evaluator, work, score
        self.space = space = evaluator.space
        self.settings = settings = space.settings
        self.front = Front(score, validation, space.max_tokens, space.width)
        self.is_exact = settings.search == "exact" and not settings.constants_only
        self.islands = count_islands(evaluator, validation, _ON_ISLANDS * work)
        self.proposers = proposers_for(space, bool(validation.required), bool(self.islands))
        self.credit = np.zeros(len(self.proposers))
        none = self.front.genes[:0]
        self.habits = Habits(none, none, Front(score, validation.openings(), *self.front.shape))
        self.dataset, self.stop_reason = score.rows, BUDGET_SPENT
        # This iteration's programs that came as text, and may be more exact than genes can be.
        self.given: list[str] = []
        self._end, self._limit, self._turn = 0.0, 0.0, (-1, 0)
        with reading("This run's checkpoint", "from a run like this one"):
            self._restore()

    def begin_iteration(self, reserve: float = 0.0) -> None:
        """`reserve` is the share of its work to leave for other uses."""
        front, work = self.front, self.work
        is_late = self.state.done >= min(_EARLY, self.settings.iterations / 4)
        if self.islands:
            is_behind = not front.keeps_return(2)[front.recommended()]
            work *= _ON_ISLANDS * (_CATCHING_UP if is_late and is_behind else 1)
        elif self.state.done >= self.settings.iterations / 2 and front.gaps[front.best()] < -FAR_BEHIND:
            work *= _CATCHING_UP
        self._limit = self.evaluator.work + work - self.state.overspent
        self._end = self._limit - reserve * self.work
        if not (validation_is_dear := self.front.validation.block == 1 and front.best() and front.validation.required):
            self._end = max(self._end, self.evaluator.work + 1)
        self.stop_reason, self.given = BUDGET_SPENT, []
        if self.score.is_capped and len(held := front.held()):
            front.reweigh(self.score.behind(-front.gaps[held].max()), self.evaluator)

    def has_work(self) -> bool:
        return self.evaluator.work < self._end and not self.evaluator.pool.stopped()

    def propose(self, sample: Sample, rng: np.random.Generator) -> Proposed:
        """From the proposer that is owed most work."""
        front, evaluator, validation = self.front, self.evaluator, self.front.validation
        self._turn, none = (-1, 0), front.genes[:0]
        if waiting := self.state.waiting:
            self.state.waiting = ()
            return Proposed(none, self.work / 4, waiting)
        self.dataset = sample(rng)
        if self.is_exact:
            self._end = 0.0
            return Proposed(none, math.inf, self._walk())
        turn = int(np.argmax(self.credit + 1e-9 * self._shares())) if len(front.held()) else 0
        work = max(_LEAST_WORK, _PROPOSAL_BLOCKS * validation.block_work[WHOLE])
        if not validation.required or self.settings.constants_only:
            work, self._end = self.work, self._end if turn else 0.0
        self._turn, left = (turn, evaluator.work), self._end - evaluator.work
        rest = evaluator, min(work, self.work), left, self.state.done / self.settings.iterations, self.islands, rng, self.habits
        context = Context(front, self.dataset, sample, *rest)
        proposal = self.proposers[turn](context)
        evaluator.work += _PYTHON_WORK
        self._end = 0.0 if proposal.is_last else self._end
        return Proposed(proposal.programs, context.work / 2, (), proposal.blocks)

    def race(self, proposed: Proposed, rng: np.random.Generator) -> None:
        """What joins the front is the very program that is shown, rounded constants included."""
        front, evaluator, texts = self.front, self.evaluator, list(proposed.texts)
        validation, openings, programs = front.validation, self.habits.openings, proposed.programs
        is_lost = front.gaps[front.best()] < -FAR_BEHIND or not front.best()
        is_lost = is_lost and validation.has_openings and not self.islands
        # Until some program starts well, whole episodes would be wasted on all but the best starter.
        is_gated = is_lost and not texts and (openings.gaps[best := openings.best()] < -_STARTS_WELL or not best)
        first = openings if is_gated else front
        wide = max(proposed.work, proposed.blocks * validation.block_work[SHORT])
        candidates = shortlist(first, hopeful(first, programs, evaluator), evaluator, wide, rng)
        if len(candidates) and validation.required:
            few = 1 + np.searchsorted(np.cumsum(candidates.sizes), _TIDIED * (1 + validation.block) / 65)
            texts += tidy(candidates.genes[: max(few, 4)], front.score.rows, evaluator, False)
        elif len(candidates):
            texts += tidy(candidates.genes, self.dataset, evaluator, by_loss=True)
        self.given += proposed.texts
        if is_lost:
            race(openings, self._candidates(openings, texts), evaluator, proposed.work, rng)
        texts = [text for text in texts if not is_gated or text == openings.texts.get(openings.best())]
        race(front, self._candidates(front, texts), evaluator, proposed.work, rng)
        turn, spent = self._turn
        if turn >= 0:
            self.credit += (self._shares() - np.eye(len(self.credit))[turn]) * (evaluator.work - spent)

    def _shares(self) -> Array:
        progress = self.state.done / self.settings.iterations
        return shares(self.proposers, self.front, self.space, progress)

    def _candidates(self, front: Front, texts: Iterable[str]) -> Candidates:
        known = set(front.texts.values())
        new = [
            text
            for text in dict.fromkeys(texts)
            if text not in known and len(self.space.encode(text))
        ]
        return hopeful(front, self.space.genes(new), self.evaluator, new)

    def _walk(self) -> list[str]:
        """The paper's Algorithm 1, from the previous program."""
        from synth_engine.search.exact.step import exact_step

        space, settings, pool, visited = self.space, self.settings, self.evaluator.pool, []
        program = space.term(text) if (text := self.state.current or space.start) else None
        for _ in range(settings.steps):
            step = exact_step(program, self.dataset, space.dsl, settings, space.max_tokens, pool)
            program, self.stop_reason = space.simplified(step.program), step.stop_reason
            self.evaluator.scored += step.scored
            visited.append(space.text(program))
            if not step.edits or pool.stopped():
                break
        self.state.current = visited[-1]
        return visited

    def save(self) -> None:
        state, habits = self.state, self.habits
        state.overspent = float(np.clip(self.evaluator.work - self._limit, -self.work, 3 * self.work))
        state.members, state.arrays["returns"] = self.front.saved()
        state.openers, state.arrays["openings"] = habits.openings.saved()
        genes = [habits.imitations, habits.tuning, *(each.programs for each in habits.islands)]
        state.arrays["genes"] = np.concatenate(genes).view(np.int64)
        state.rows, state.symbols = tuple(map(len, genes)), self._symbols()
        state.ages = tuple((i.most, i.corrects, i.age, i.merit) for i in habits.islands)
        state.credit = tuple(self.credit)

    def _symbols(self) -> str:
        meaning = self.space.grammar.operators, self.space.width, len(self.proposers), self.islands
        return hashlib.sha256(repr(meaning).encode()).hexdigest()

    def _restore(self) -> None:
        state, space, habits = self.state, self.space, self.habits
        self.front.restore(state.members, state.arrays.get("returns"), self.evaluator)
        habits.openings.restore(state.openers, state.arrays.get("openings"), self.evaluator)
        if not state.done and space.start:
            state.waiting = (space.start, *state.waiting)
        if state.symbols != self._symbols():
            return
        genes = state.arrays["genes"].view(GENE).reshape(-1, space.width)
        # Kernels do not check bounds, so genes from elsewhere must be whole, well-typed programs.
        if not all(map(space.grammar.is_program, genes)):
            raise ValueError("its programs are malformed")
        habits.imitations, habits.tuning, *rest = np.split(genes, np.cumsum(state.rows)[:-1])
        habits.islands = [
            Island(programs, min(most, space.max_tokens), *others)
            for programs, (most, *others) in zip(rest, state.ages, strict=True)
        ]
        self.credit[:] = state.credit
