"""One step of the paper's Algorithm 1, on the compiled machine.

It finds the loss that `language.neighbourhood.best_neighbour` does. Candidates are ranked in
float32; the best few are then scored again by the reference evaluator, which has the last word.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

from synth_engine import limits
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.language.diff import edits_between
from synth_engine.language.dsl import Dsl
from synth_engine.language.enumeration import dsl_candidates
from synth_engine.language.evaluation import components, evaluate
from synth_engine.language.inlining import inline
from synth_engine.language.neighbourhood_size import (
    count_edits,
    count_neighbours,
    typical_program,
)
from synth_engine.language.signature import Input, Signature
from synth_engine.language.sites import Site, edit_sites, starting_point
from synth_engine.language.terms import Term, count_tokens, input_name
from synth_engine.records import Edit
from synth_engine.search.dataset import Dataset
from synth_engine.search.exact.bank import Bank, Interrupted
from synth_engine.search.exact.code import Vocabulary
from synth_engine.search.exact.kernels import TOKEN_PENALTY
from synth_engine.search.exact.plans import Change, changes_at, plans
from synth_engine.search.exact.rows import Rows
from synth_engine.search.exact.scoring import Scorer
from synth_engine.search.pool import Pool
from synth_engine.settings import Settings

IMPROVED = "took the best of all edits"
NO_IMPROVEMENT = "no edit improves the program"

# How many finalists to keep, at first and again whenever all owed their rank to rounding.
FINALISTS = (4, 64, 1024)
FLOAT32_SLACK = 1e-4
# Comparing an entry with its double costs about as much as scoring it at this many sites.
SITES_WORTH_THINNING = 6

_vocabulary = lru_cache(maxsize=8)(Vocabulary)


@dataclass(frozen=True)
class ExactStep:
    program: Term
    loss: float
    # Empty if the program is a local optimum.
    edits: tuple[Edit, ...]
    scored: int
    stop_reason: str


@dataclass(frozen=True)
class _Scored:
    program: Term | None
    loss: float = math.inf
    rank: float = math.inf


def exact_step(
    program: Term | None,
    dataset: Dataset,
    dsl: Dsl,
    settings: Settings,
    max_tokens: int,
    pool: Pool,
) -> ExactStep:
    """The best neighbour of at most `max_tokens` tokens; of equally good ones, the shortest."""
    inputs = tuple(Input(input_name(index), index) for index in range(dataset.inputs.shape[1]))
    signature = Signature(inputs, dataset.output)
    start = starting_point(program, signature)
    sites = edit_sites(start, dsl, signature)
    counts = [count_edits(site, settings.edit_size) for site in sites]
    size = count_neighbours(sites, counts, settings.edits)
    try:
        if size > limits.NEIGHBOURHOOD:
            raise LimitError(f"the limit is {limits.NEIGHBOURHOOD:,}")
        best, scored = _Step(start, sites, dataset, dsl, signature, settings, max_tokens).run(pool)
    except LimitError as error:
        raise LimitError(
            f"With edits of {settings.edit_size} tokens, {settings.edits} at a time, the "
            f"neighbourhood has {size:,} programs, and {error}. Lower the edit size or the number "
            "of edits, or choose a smaller DSL."
        ) from None

    found = best.program or start
    if found is None and pool.interruption:
        found = typical_program(dsl, signature, tokens=1)
    if found is None:
        raise PolicyscopeError(
            f"The DSL {dsl.name} has no program of the right type within "
            f"{min(settings.edit_size, max_tokens)} tokens. Raise the edit size and the most "
            "tokens, or add primitives."
        )
    loss = best.loss if best.program else dataset.loss(evaluate(found, dataset.inputs, dsl))
    edits = edits_between(program, found)
    reason = pool.interruption or (IMPROVED if edits else NO_IMPROVEMENT)
    return ExactStep(found, loss, edits, scored, reason)


@dataclass
class _Step:
    program: Term | None
    sites: list[Site]
    dataset: Dataset
    dsl: Dsl
    signature: Signature
    settings: Settings
    max_tokens: int

    def run(self, pool: Pool) -> tuple[_Scored, int]:
        try:
            scorer, changes = self._prepare(pool)
        except Interrupted:
            return _Scored(None), 0
        floor = scorer.rows.floor
        best, scored = self._scored(self.program, floor), 0
        for count in FINALISTS:
            bound = best.rank * (1 + FLOAT32_SLACK)
            every_plan = plans(self.sites, changes, self.settings.edits)
            finalists, more = scorer.best(every_plan, count, bound, pool)
            scored += more
            for finalist in finalists:
                if finalist.rank <= best.rank * (1 + FLOAT32_SLACK):
                    rival = self._scored(scorer.program_of(finalist), floor)
                    best = rival if rival.rank < best.rank else best
            if len(finalists) < count or best.rank <= finalists[-1].rank * (1 + FLOAT32_SLACK):
                break
        return best, scored

    def _prepare(self, pool: Pool) -> tuple[Scorer, list[list[Change]]]:
        edit_size = self.settings.edit_size
        vocabulary = _vocabulary(self.dsl, self.signature, edit_size)
        outputs = components(inline(self.program, self.dsl)) if self.program else ()
        columns = len(vocabulary.columns) + sum(map(count_tokens, outputs))
        if columns * len(self.dataset) > limits.CACHED_VALUES:
            raise LimitError(f"it needs more than {limits.CACHED_VALUES:,} values in memory")
        rows = Rows(self.dataset, vocabulary.columns)
        for output in outputs:
            rows.remember(output)
        often_used = len(self.sites) >= SITES_WORTH_THINNING or self.settings.edits > 1
        bank = Bank(vocabulary, rows, pool, thin_up_to=edit_size if often_used else edit_size - 1)
        shared = len(dsl_candidates(self.dsl, self.signature))
        changes = [changes_at(site, shared, bank, edit_size, pool) for site in self.sites]
        scorer = Scorer(self.program, self.dsl, vocabulary, bank.entries(), rows, self.max_tokens)
        return scorer, changes

    def _scored(self, program: Term | None, floor: float) -> _Scored:
        if program is None or (tokens := count_tokens(program)) > self.max_tokens:
            return _Scored(None)
        try:
            loss = self.dataset.loss(evaluate(program, self.dataset.inputs, self.dsl))
        except LimitError:
            return _Scored(None)
        return _Scored(program, loss, max(loss, floor) * (1 + TOKEN_PENALTY * tokens))
