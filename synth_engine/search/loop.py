"""The search: propose programs, race them, and keep the best of each size."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.files import reading
from synth_engine.machine.genes import GENE
from synth_engine.search.checkpoint import Checkpoint, IslandState
from synth_engine.search.dataset import Dataset
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.front import Candidates, Front
from synth_engine.search.imitation import pareto
from synth_engine.search.islands import Island, Ledger, best_programs
from synth_engine.search.proposers import Context, Habits, promise, proposers_for
from synth_engine.search.race import hopeful, race, shortlist
from synth_engine.search.score import Score
from synth_engine.search.tidying import tidy
from synth_engine.search.validation import SHORT, WHOLE, Validation

MOST_ISLANDS = 16
# An island needs this much work a round, and enough for this many blocks of short episodes.
_ISLAND_WORK, _ISLAND_BLOCKS = 3_500_000, 300
_ISLAND_SCENARIOS = 256
_PROPOSALS_PER_ROUND = 3
# The rest of a round's work is for the race on the run's front.
_EVOLVING_SHARE = 0.75
# A lone island's proposal gets the work of this many blocks.
_PROPOSAL_BLOCKS = 6
# Islands draw their limit on size, down to this share of the run's.
_LOWEST_LIMIT = 0.3
# Of every four islands, one follows the run's front, and the worst of the others start afresh.
_FOLLOWING, _RESTARTING = 4, 4
# The rounds for which a new island is spared, and the chance that it gets the others' imitations.
_YOUTH, _INHERITING = 2, 0.7
# Finite, so that a checkpoint's JSON can hold it.
_NO_CEILING = 1e9
# With many islands, a proposer's promise counts only to this power.
_GUIDANCE = 0.2
# Where episodes are cheap, a run that is still behind after so many iterations works harder.
_EARLY, _CATCHING_UP = 3, 3
# Islands share this many datasets.
_DATASETS = 4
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
        self.state, self.evaluator, self.work = state, evaluator, work
        self.space = space = evaluator.space
        self.settings = settings = space.settings
        self.front = Front(score, validation, space.max_tokens, space.width)
        self.score, plays = score, bool(validation.required)
        self.proposers = proposers_for(space, plays)
        self.is_exact = settings.search == "exact" and not settings.constants_only
        each = max(_ISLAND_WORK, _ISLAND_BLOCKS * validation.block_work[SHORT])
        has_islands = plays and not self.is_exact and not settings.constants_only
        self.count = int(np.clip(work // each, 1, MOST_ISLANDS)) if has_islands else 1
        if self.count > 1:
            self.round_work = work / round(work / each / self.count) / self.count
        elif has_islands:
            self.round_work = min(
                work, max(_ISLAND_WORK, _PROPOSAL_BLOCKS * validation.block_work[WHOLE])
            )
        else:
            self.round_work = work
        self.ledger = Ledger.empty(len(self.proposers))
        self.islands: list[Island] = []
        self.dataset, self.stop_reason = score.rows, BUDGET_SPENT
        # This iteration's programs that came as text, and may be more exact than genes can be.
        self.given: list[str] = []
        self._end, self._limit, self._turn = 0.0, 0.0, (0, 0.0, 0)
        with reading("This run's checkpoint", "from a run like this one"):
            self._restore()

    def begin_iteration(self, reserve: float = 0.0) -> None:
        """`reserve` is the share of its work to leave for other uses."""
        is_behind = not self.front.keeps_return(2)[self.front.recommended()]
        is_late = self.state.done >= min(_EARLY, self.settings.iterations / 4)
        is_pushed = self.count > 1 and is_late and is_behind
        work = self.work * (_CATCHING_UP if is_pushed else 1)
        self._limit = self.evaluator.work + work - self.state.overspent
        self._end = max(self._limit - reserve * self.work, self.evaluator.work + 1)
        self.stop_reason, self.given = BUDGET_SPENT, []
        self.ledger.fade()
        if self.score.is_capped and len(held := self.front.held()):
            self.front.reweigh(self.score.behind(-self.front.gaps[held].max()), self.evaluator)

    def shares(self) -> Array:
        progress = self.state.done / self.settings.iterations
        expected = promise(self.proposers, self.front, self.space, progress)
        # Many islands soon show what pays, and need little guidance.
        return self.ledger.shares(expected if self.count == 1 else expected**_GUIDANCE)

    def has_work(self) -> bool:
        return self.evaluator.work < self._end and not self.evaluator.pool.stopped()

    def propose(self, sample: Sample, rng: np.random.Generator) -> Proposed:
        none = self.front.genes[:0]
        if waiting := self.state.waiting:
            self.state.waiting, self._turn = (), (-1, 0.0, 0)
            return Proposed(none, self.work / 4, waiting)
        self.dataset = sample(rng)
        if self.is_exact:
            self._end, self._turn = 0.0, (-1, 0.0, 0)
            return Proposed(none, math.inf, self._walk())
        self._renew_islands(rng)
        if self.count > 1:
            # The last round of an iteration takes what is left, and ends it.
            left = max((self._end - self.evaluator.work) / self.count, self.round_work / 4)
            is_last = left < 1.5 * self.round_work
            work, self._end = (left, 0.0) if is_last else (self.round_work, self._end)
            datasets = [self.dataset, *(sample(rng) for _ in range(min(self.count, _DATASETS) - 1))]
            return Proposed(self._evolve(datasets, _EVOLVING_SHARE * work, rng), work / 2)
        merit, spent = self.front.merit(), self.evaluator.work
        island, rows = self.islands[0], (self.dataset, sample)
        context = Context(self.front, *rows, self.evaluator, self.round_work, rng, island.habits)
        turn, proposal = island.propose(self.proposers, context)
        self._turn = turn, merit, spent
        if self.round_work == self.work and not turn:
            self._end = 0.0
        return Proposed(proposal.programs, context.work / 2, (), proposal.blocks)

    def race(self, proposed: Proposed, rng: np.random.Generator) -> None:
        """What joins the front is the very program that is shown, rounded constants included."""
        front, evaluator, texts = self.front, self.evaluator, list(proposed.texts)
        candidates = hopeful(front, proposed.programs, evaluator)
        wide = proposed.blocks * front.validation.block_work[SHORT]
        candidates = shortlist(front, candidates, evaluator, max(proposed.work, wide), rng)
        if len(candidates):
            by_loss = not front.validation.required
            rows = self.dataset if by_loss else front.score.rows
            texts += tidy(candidates.genes, rows, evaluator, by_loss)
        self.given += proposed.texts
        race(front, self._candidates(texts), evaluator, proposed.work, rng)
        turn, merit, spent = self._turn
        if self.count == 1 and turn >= 0:
            island, cost = self.islands[0], evaluator.work - spent
            island.settle(turn, self.shares(), front.merit() - merit, cost)
            self._collect_ledgers()

    def _candidates(self, texts: Iterable[str]) -> Candidates:
        known = set(self.front.texts.values())
        new = [
            text
            for text in dict.fromkeys(texts)
            if text not in known and len(self.space.encode(text))
        ]
        return hopeful(self.front, self.space.genes(new), self.evaluator, new)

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

    def _renew_islands(self, rng: np.random.Generator) -> None:
        """Some follow the run's front. Of the others, the worst start again from imitations."""
        islands, front, none = self.islands[: self.count], self.front, self.front.genes[:0]
        if self.count == 1:
            if not islands:
                credit = self.shares() * self.work / 2
                islands = [Island(none, Habits(none, none), credit, front.most, _NO_CEILING)]
            self.islands = islands
            return
        pooled = np.concatenate([none, *(island.habits.imitations for island in islands)])
        pooled, unexplained = self._most_faithful(pooled)
        sizes, shares = self.space.grammar.count_tokens(pooled), self.shares()
        reached = self._most_faithful(front.genes[[front.recommended()]])[1].min(initial=1.0)

        def new(follows: bool) -> Island:
            most = max(round(front.most * _LOWEST_LIMIT ** rng.random()), min(front.most, 12))
            programs = best_programs(front, most) if follows else none
            known = pooled[(sizes <= most) & (rng.random() < _INHERITING)]
            # Return alone leads away from the oracle, so an island is held to some fidelity
            # between what the run has reached and the most that imitation has.
            least = unexplained[sizes <= most].min(initial=reached)
            is_held = self.score.is_capped and rng.random() < (0.4 if follows else 0.8)
            ceiling = rng.uniform(least, min(reached, 2.5 * least)) if is_held else _NO_CEILING
            credit = rng.random(len(shares)) * shares * self.round_work
            return Island(programs, Habits(known, none), credit, most, ceiling)

        own = [k for k, island in enumerate(islands) if k % _FOLLOWING and island.age > _YOUTH]
        worst = sorted(own, key=lambda k: islands[k].merit)[: -(-len(own) // _RESTARTING)]
        self.islands = [
            islands[k]
            if k % _FOLLOWING and k < len(islands) and k not in worst
            else new(follows=not k % _FOLLOWING)
            for k in range(self.count)
        ]

    def _most_faithful(self, programs: Array) -> tuple[Array, Array]:
        """Those that beat all shorter ones, and the share that each leaves unexplained."""
        programs, rows = programs[programs["symbol"][:, 0] > 0], self.score.rows
        losses = self.evaluator.measure(programs, rows.tiles)[0] / rows.spread
        order = np.lexsort([losses, self.space.grammar.count_tokens(programs)])
        best = order[pareto(losses[order])]
        return programs[best], losses[best]

    def _evolve(self, datasets: list[Dataset], work: float, rng: np.random.Generator) -> Array:
        front, shares = self.front, self.shares()
        blocks = -(-_ISLAND_SCENARIOS // front.validation.block)

        def sample(rng: np.random.Generator) -> Dataset:
            return datasets[rng.integers(len(datasets))]

        def evolve(job: tuple[Island, np.random.Generator]) -> tuple[Array, Evaluator]:
            island, own = job
            validation = front.validation.sample(blocks, own.random() < 0.75, own)
            score = replace(front.score, ceiling=island.ceiling)
            local = Front(score, validation, island.most, self.space.width)
            evaluator, each = self.evaluator.fork(), self.round_work / _PROPOSALS_PER_ROUND
            context = Context(local, sample(own), sample, evaluator, each, own, island.habits)
            return island.evolve(self.proposers, shares, context, work), evaluator

        jobs = zip(self.islands, rng.spawn(self.count), strict=True)
        results = self.evaluator.pool.map(evolve, jobs)
        for _, evaluator in results:
            self.evaluator.join(evaluator)
        self._collect_ledgers()
        return np.concatenate([news for news, _ in results])

    def _collect_ledgers(self) -> None:
        for island in self.islands:
            self.ledger.add(island.ledger)
            island.ledger = Ledger.empty(len(self.proposers))

    def save(self) -> None:
        state, front, held = self.state, self.front, self.front.held()
        state.overspent = float(np.clip(self.evaluator.work - self._limit, -self.work, self.work))
        state.members = tuple((front.texts[size], front.returns[size].shape[1]) for size in held)
        returns = [np.zeros((2, 0)), *(front.returns[size] for size in held)]
        genes = [part for each in self.islands for part in each.genes()]
        state.arrays["returns"] = np.concatenate(returns, axis=1)
        state.arrays["islands"] = np.concatenate([front.genes[:0], *genes]).view(np.int64)
        state.arrays["merits"] = np.array([island.merit for island in self.islands])
        state.islands = tuple(
            IslandState(
                rows=tuple(map(len, each.genes())),
                credit=tuple(each.credit),
                most=each.most,
                ceiling=each.ceiling,
                change=each.habits.change,
                age=each.age,
            )
            for each in self.islands
        )
        state.symbols = self._symbols()
        state.ledger = tuple(zip(self.ledger.gains, self.ledger.costs, strict=True))

    def _symbols(self) -> str:
        meaning = self.space.grammar.operators, self.space.width, len(self.proposers)
        return hashlib.sha256(repr(meaning).encode()).hexdigest()

    def _restore(self) -> None:
        state, space, first = self.state, self.space, 0
        for text, count in state.members:
            returns, first = state.arrays["returns"][:, first : first + count], first + count
            genes, size = space.genes([text]), len(text.split())
            costs = self.front.score.costs(genes, self.evaluator)
            if size <= space.max_tokens and len(genes):
                self.front.offer(
                    Candidates(genes, np.array([size]), costs, np.array([text], object)), 0, returns
                )
        if not state.done and space.start:
            state.waiting = (space.start, *state.waiting)
        if state.symbols != self._symbols():
            return
        genes = state.arrays["islands"].view(GENE).reshape(-1, space.width)
        # Kernels do not check bounds, so genes from elsewhere must be whole, well-typed programs.
        if not all(map(space.grammar.is_program, genes)):
            raise ValueError("its programs are malformed")
        for each, merit in zip(state.islands, state.arrays["merits"], strict=True):
            programs, imitations, tuning, genes = np.split(genes, np.cumsum(each.rows))
            most = min(each.most, space.max_tokens)
            habits, credit = Habits(imitations, tuning, each.change), np.array(each.credit)
            self.islands.append(
                Island(programs, habits, credit, most, each.ceiling, each.age, merit)
            )
        self.ledger = Ledger(*np.array(state.ledger).T)
