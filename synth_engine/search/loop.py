"""The search: propose programs, race them, and keep the best of each size."""

from __future__ import annotations

import hashlib
import math
from dataclasses import replace

import numpy as np

from synth_engine.arrays import Array
from synth_engine.files import reading
from synth_engine.machine.genes import GENE
from synth_engine.search import schedule
from synth_engine.search.checkpoint import Checkpoint
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.front import Front
from synth_engine.search.islands import Island
from synth_engine.search.proposers import Context, Habits, Proposal, Sample
from synth_engine.search.race import hopeful, race, shortlist
from synth_engine.search.score import Score
from synth_engine.search.tidying import tidy
from synth_engine.search.validation import SHORT, WHOLE, Validation

# A proposal gets the work of this many blocks, or at least so much. Python adds the third.
_PROPOSAL_BLOCKS, _LEAST_WORK, _PYTHON_WORK = 6, 3_500_000, 150_000
# Of one proposal to race, only the likeliest so many programs are tidied.
_TIDIED = 7
BUDGET_SPENT = "spent its budget"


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
        score = replace(score, length=SHORT) if validation.is_paced else score
        self.state, self.evaluator, self.work, self.score = state, evaluator, work, score
        self.space = space = evaluator.space
        self.settings = settings = space.settings
        self.front = Front(score, validation, space.max_tokens, space.width)
        self.is_exact = settings.search == "exact" and not settings.constants_only
        self.islands = schedule.count_islands(evaluator, validation, work)
        self.proposers = schedule.proposers_for(space, bool(validation.required), self.islands)
        self.credit = np.zeros(len(self.proposers))
        self.habits = Habits(self.front.genes[:0], self.front.genes[:0])
        self.dataset, self.stop_reason = score.rows, BUDGET_SPENT
        # This iteration's programs that came as text, and may be more exact than genes can be.
        self.given: list[str] = []
        self._end = self._limit = 0.0
        # The proposer whose programs are next to race, the work before its turn, and all shares.
        self._turn: tuple[int, int, Array] | None = None
        with reading("This run's checkpoint", "from a run like this one"):
            self._restore()

    def begin_iteration(self, reserve: float = 0.0) -> None:
        """`reserve` is the share of its work to leave for other uses."""
        front, spent = self.front, self.evaluator.work
        work = self.work * schedule.effort(front, self.islands, self._progress)
        self._limit = spent + work - self.state.overspent
        # After a long proposal, an iteration in Gymnasium may have no work left for another.
        can_rest = (
            front.validation.required and front.best() and not (self.islands or self.is_exact)
        )
        self._end = max(self._limit - reserve * self.work, spent + (not can_rest))
        self.stop_reason, self.given = BUDGET_SPENT, []
        score, held = self.score, front.held()
        if score.is_capped and (len(held) or not self.islands):
            score = score.behind(-front.gaps[held].max() if len(held) else 1.0)
        # The pace is only a guide: what a run ends with is chosen on whole episodes.
        is_last = self.state.done + 1 >= self.settings.iterations
        # Uncounted, as a restored front is always weighed anew and must cost no more for it.
        front.reweigh(replace(score, length=WHOLE) if is_last else score, self.evaluator.fork())

    def has_work(self) -> bool:
        return self.evaluator.work < self._end and not self.evaluator.pool.stopped()

    def propose(self, sample: Sample, rng: np.random.Generator) -> Proposal:
        """From the proposer that is owed most work."""
        front, evaluator, validation = self.front, self.evaluator, self.front.validation
        self._turn, none = None, front.genes[:0]
        if waiting := self.state.waiting:
            self.state.waiting = ()
            return Proposal(none, self.work / 4, waiting)
        self.dataset = sample(rng)
        if self.is_exact:
            self._end = 0.0
            return Proposal(none, math.inf, self._walk())
        shares = schedule.shares(self.proposers, front, self.space, self._progress)
        turn = int(np.argmax(self.credit + shares)) if len(front.held()) else 0
        self._turn, left = (turn, evaluator.work, shares), self._end - evaluator.work
        work = min(max(_LEAST_WORK, _PROPOSAL_BLOCKS * validation.block_work[WHOLE]), self.work)
        if not validation.required or self.settings.constants_only:
            work, self._end = self.work, self._end if turn else 0.0
        budget = work, left, self._progress, self.islands
        context = Context(front, self.dataset, sample, evaluator, *budget, rng, self.habits)
        proposal = self.proposers[turn](context)
        evaluator.work += _PYTHON_WORK
        self._end = 0.0 if proposal.is_last else self._end
        return proposal._replace(work=work / 2)

    def race(self, proposal: Proposal, rng: np.random.Generator) -> None:
        """What joins the front is the very program that is shown, rounded constants included."""
        front, evaluator, space = self.front, self.evaluator, self.space
        self.given += proposal.texts
        texts = dict.fromkeys([*proposal.texts, *self._finalists(proposal, rng)])
        new = [t for t in texts if t not in front.texts.values() and len(space.encode(t))]
        race(front, hopeful(front, space.genes(new), evaluator, new), evaluator, proposal.work, rng)
        if proposal.goes_on and (won := [k for k, text in front.texts.items() if text in new]):
            self.habits.tuning[0] = front.genes[won[0]]
        if self._turn:
            turn, before, shares = self._turn
            self.credit += (evaluator.work - before) * (shares - np.eye(len(shares))[turn])

    @property
    def _progress(self) -> float:
        return self.state.done / self.settings.iterations

    def _finalists(self, proposal: Proposal, rng: np.random.Generator) -> list[str]:
        """Those that last through the first rungs, as they would be shown."""
        front, evaluator = self.front, self.evaluator
        validation, rows = front.validation, front.score.rows
        work = max(proposal.work, proposal.blocks * validation.block_work[SHORT])
        candidates = hopeful(front, proposal.programs, evaluator)
        parent = proposal.parent
        left = shortlist(front, candidates, evaluator, work, rng, are_siblings=parent is not None)
        if parent is not None and len(left):
            self.habits.tuning = np.array([parent, left.genes[0], left.genes[0]])
        if not validation.required:
            return tidy(left.genes, (self.dataset, rows), evaluator, by_loss=True)
        return tidy(left.genes[:_TIDIED], (rows, self.dataset), evaluator, by_loss=False)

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
        state.overspent = (
            float(np.clip((self.evaluator.work - self._limit) / self.work, -1, 3)) * self.work
        )
        state.members, state.arrays["returns"] = self.front.saved()
        genes = [habits.imitations, habits.tuning, *(each.programs for each in habits.islands)]
        state.arrays["genes"] = np.concatenate(genes).view(np.int64)
        state.rows, state.symbols = tuple(map(len, genes)), self._symbols()
        state.islands = tuple((i.most, i.corrects, i.age, i.merit) for i in habits.islands)
        state.credit = tuple(self.credit)

    def _symbols(self) -> str:
        meaning = self.space.grammar.operators, self.space.width, len(self.proposers), self.islands
        return hashlib.sha256(repr(meaning).encode()).hexdigest()

    def _restore(self) -> None:
        state, space, habits, none = self.state, self.space, self.habits, np.zeros((2, 0))
        self.front.restore(state.members, state.arrays.get("returns", none), self.evaluator)
        if not state.done and space.start:
            state.waiting = (space.start, *state.waiting)
        if state.symbols != self._symbols():
            return
        genes = state.arrays["genes"].view(GENE).reshape(-1, space.width)
        # Kernels do not check bounds, so genes from elsewhere must be whole, well-typed programs.
        if not all(map(space.grammar.is_program, genes)):
            raise ValueError("its programs are malformed")
        habits.imitations, habits.tuning, *rest = np.split(genes, np.cumsum(state.rows)[:-1])
        if len(habits.tuning) not in (0, 3):
            raise ValueError("its tuning is malformed")
        habits.islands = [
            Island(programs, min(fields[0], space.max_tokens), *fields[1:])
            for programs, fields in zip(rest, state.islands, strict=True)
        ]
        self.credit[:] = state.credit
