"""Scores plans. Only the path from a hole to the root runs, on the rows that reach the hole."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from operator import methodcaller

import numpy as np

from synth_engine.arrays import Array
from synth_engine.errors import LimitError
from synth_engine.language.dsl import Dsl
from synth_engine.language.evaluation import components
from synth_engine.language.inlining import inline
from synth_engine.language.terms import Term, call, children, count_tokens, head_name
from synth_engine.machine.lanes import LANES
from synth_engine.search.exact import kernels as kernels
from synth_engine.search.exact.bank import TILES_PER_CALL, decode
from synth_engine.search.exact.code import Listing, Vocabulary
from synth_engine.search.exact.plans import Plan
from synth_engine.search.exact.rows import Memo, Rows
from synth_engine.search.pool import Pool

# Jobs that are open at once hold a copy of their rows each.
OPEN_JOBS_PER_THREAD = 4
OPEN_ROWS = 1 << 20
# Candidates scored in full to learn which rows tell good from bad, spread evenly over the plan.
PROBES = 32
GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class Finalist:
    rank: float
    # Which plan, and which of its fillings. This settles ties whatever order the jobs ran in.
    order: tuple[int, int]
    plan: Plan


@dataclass(frozen=True)
class Scorer:
    """What all the plans of one step share."""

    program: Term | None
    dsl: Dsl
    vocabulary: Vocabulary
    entries: Array
    rows: Rows
    max_tokens: int

    def best(
        self, plans: Iterator[Plan], count: int, bound: float, pool: Pool
    ) -> tuple[list[Finalist], int]:
        """The `count` best candidates that rank within `bound`, and how many were scored."""
        waiting = (_Job(self, index, plan, count) for index, plan in enumerate(plans))
        per_thread = min(OPEN_JOBS_PER_THREAD, max(1, OPEN_ROWS // self.rows.count))
        at_once = 1 if pool.threads == 1 else pool.threads * per_thread
        finalists: list[Finalist] = []
        jobs: list[_Job] = []
        scored = 0
        while jobs := [*jobs, *islice(waiting, at_once - len(jobs))]:
            stopped = pool.stopped()
            if not stopped:
                scored += sum(pool.map(methodcaller("advance", bound), jobs))
            finalists += [f for job in jobs if stopped or job.done for f in job.finalists()]
            finalists = sorted(finalists, key=lambda f: (f.rank, f.order))[:count]
            if stopped:
                break
            if len(finalists) == count:
                bound = finalists[-1].rank
            jobs = [job for job in jobs if not job.done]
        return finalists, scored

    def program_of(self, finalist: Finalist) -> Term:
        plan = finalist.plan
        chosen = zip(plan.entries_of(finalist.order[1]), plan.holes, strict=True)
        terms = [decode(self.entries[at], self.vocabulary, hole.operands) for at, hole in chosen]
        return plan.filled(self.program, terms)


class _Job:
    def __init__(self, scorer: Scorer, index: int, plan: Plan, finalists: int) -> None:
        self._scorer, self._index, self._plan = scorer, index, plan
        self._left = plan.numbers
        self._ranks, self._numbers = np.full(finalists, np.inf), np.zeros(finalists, np.int64)

    @property
    def done(self) -> bool:
        return not self._left

    def advance(self, bound: float) -> int:
        """Score the next few candidates, and say how many."""
        scorer = self._scorer
        if self._prepared is None:
            self._left = range(0)
            return 0
        target, space = self._prepared
        step = max(1, TILES_PER_CALL // space.tiles)
        now, self._left = self._left[:step], self._left[step:]
        return kernels.score(
            scorer.vocabulary.symbols,
            scorer.entries,
            target,
            space,
            *_scratch(target),
            now.start,
            now.stop,
            scorer.max_tokens,
            scorer.rows.floor,
            min(bound, self._ranks[-1]),
            self._ranks,
            self._numbers,
        )

    def finalists(self) -> Iterator[Finalist]:
        for rank, number in zip(self._ranks.tolist(), self._numbers.tolist(), strict=True):
            if rank < np.inf:
                yield Finalist(rank, (self._index, number), self._plan)

    @cached_property
    def _prepared(self) -> tuple[kernels.Target, kernels.Workspace] | None:
        """None if every filling is too long."""
        scorer, holes = self._scorer, self._plan.holes
        fixed_tokens = self._plan.fixed_tokens(scorer.program)
        if fixed_tokens + len(holes) > scorer.max_tokens:
            return None
        calls = [call(f"?{index}", *hole.operands) for index, hole in enumerate(holes)]
        try:
            outputs = components(inline(self._plan.filled(scorer.program, calls), scorer.dsl))
        except LimitError:
            return None
        paths = _Paths(scorer.rows)
        open_outputs = [index for index, term in enumerate(outputs) if paths.is_open(term)]
        results = [paths.listing.add(outputs[index]) for index in open_outputs]
        lines = paths.listing.lines()

        reached = np.zeros(scorer.rows.count, np.bool_)
        for index in open_outputs:
            reached |= paths.reaching(outputs[index])
        count = int(np.count_nonzero(reached))
        # Rows that no hole reaches fill up the last tile, and are then scored with the rest.
        kept = np.argsort(~reached, kind="stable")[: max(1, -(-count // LANES)) * LANES]
        reached[kept] = True
        fixed_loss = sum(
            scorer.rows.loss(index, paths.values(term), reached if index in open_outputs else None)
            for index, term in enumerate(outputs)
            if index not in open_outputs or len(kept) < len(reached)
        )

        tiles = [scorer.rows.outputs[index] for index in open_outputs]
        labels = np.empty((len(tiles), len(kept) // LANES, 2, LANES), np.float32)
        for index, output in enumerate(tiles):
            for column in range(2):
                labels[index, :, column] = output.table[:, column].ravel()[kept].reshape(-1, LANES)
        ranges = [(h.entries.start, len(h.entries), count_tokens(h.operands[0]) - 1) for h in holes]
        target = kernels.Target(
            lines=lines,
            holes=np.array(ranges, np.int64).reshape(-1, 3),
            outputs=np.array(results, np.int32),
            ranges=np.array([output.ranges[0] for output in tiles]).reshape(-1, 2),
            labels=labels.reshape(-1, 2, LANES),
            error=scorer.rows.outputs[0].error,
            fixed_loss=float(fixed_loss),
            fixed_tokens=fixed_tokens,
        )
        columns = [column[kept] for column in paths.columns]
        entries = int(np.count_nonzero(lines[:, 0] < 0))
        space = scorer.vocabulary.workspace(columns, entries, len(lines))
        if space.tiles > 2 and len(self._plan.numbers) > 20 * PROBES:
            self._put_telling_rows_first(target, space)
        return target, space

    def _put_telling_rows_first(self, target: kernels.Target, space: kernels.Workspace) -> None:
        """Sort the rows by how much of a typical candidate's loss they hold."""
        scorer, numbers = self._scorer, self._plan.numbers
        probes = numbers.start + (np.arange(PROBES) * GOLDEN_RATIO % 1 * len(numbers)).astype(int)
        errors = np.zeros((PROBES, space.tiles * LANES), np.float32)
        symbols = scorer.vocabulary.symbols
        kernels.row_errors(
            symbols, scorer.entries, target, space, *_scratch(target), probes, errors
        )
        errors.clip(max=1e30, out=errors)
        totals = errors.sum(axis=1, dtype=np.float64) + target.fixed_loss + scorer.rows.floor
        # Candidates with little loss are the slow ones to condemn, so they count the most.
        weights = ((totals.min() / totals) ** 3).astype(np.float32)
        order = np.argsort(-np.einsum("p,pr->r", weights, errors))
        tile, lane = np.divmod(order.reshape(-1, 1, LANES), LANES)
        labels = target.labels.reshape(-1, space.tiles, 2, LANES)
        table = space.memory[space.first_column :].reshape(space.tiles, -1, LANES)
        for block in (table, *labels):
            width = block.shape[1]
            block[:] = block.take((tile * width + np.arange(width)[:, None]) * LANES + lane)


def _scratch(target: kernels.Target) -> tuple[Array, Array]:
    return np.zeros(len(target.holes), np.int64), np.zeros((2, max(target.lines.shape)), np.int32)


class _Paths:
    """Splits a program into the paths from its holes to its outputs, and the values beside them."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._memo: Memo = {}
        self._open: dict[int, bool] = {}
        self.columns = list(rows.leaves)
        self._column_of = {id(column): index for index, column in enumerate(self.columns)}
        self.listing = Listing(self._operand)

    def is_open(self, term: Term) -> bool:
        if id(term) not in self._open:
            parts = children(term)
            is_hole = bool(parts) and head_name(term)[0] == "?"
            self._open[id(term)] = is_hole or any(map(self.is_open, parts))
        return self._open[id(term)]

    def values(self, term: Term) -> Array:
        return self._rows.values(term, self._memo)

    def reaching(self, term: Term) -> Array | bool:
        """The rows on which the term's value can depend on a hole."""
        if not self.is_open(term):
            return False
        name, parts = head_name(term), children(term)
        if name[0] == "?":
            return True
        if name == "if" and not self.is_open(parts[0]):
            return np.where(self.values(parts[0]) > 0.5, *map(self.reaching, parts[1:]))
        reached: Array | bool = False
        for part in parts:
            reached = reached | self.reaching(part)
        return reached

    def _operand(self, term: Term) -> int | None:
        if self.is_open(term):
            return None
        column = self.values(term)
        if id(column) not in self._column_of:
            self._column_of[id(column)] = len(self.columns)
            self.columns.append(column)
        return kernels.COLUMN + self._column_of[id(column)]
