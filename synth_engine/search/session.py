"""What every run does around the search, whatever its rows come from: count, stop and report."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from synth_engine.language.branches import branch_shares
from synth_engine.language.diff import edits_between
from synth_engine.language.dsl import Dsl
from synth_engine.language.evaluation import evaluate
from synth_engine.language.signature import Signature
from synth_engine.language.terms import count_tokens
from synth_engine.records import Entry, Estimate, Iteration, StopCheck
from synth_engine.search.checkpoint import Checkpoint
from synth_engine.search.dataset import Dataset
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.loop import Search
from synth_engine.search.pool import Pool
from synth_engine.search.space import ProgramSpace
from synth_engine.search.validation import WHOLE
from synth_engine.settings import Settings

WORK_PER_ITERATION = 60_000_000
# Work grows with the problem, beyond two actions and beyond eight inputs, up to this many times.
# More actions add none while there is little to read.
_MOST_SCALING = 4
# By loss, a longer program joins the front only if it cuts the loss by this share.
LOSS_MARGIN = 0.005


class Session:
    search: Search
    # Real rows that no program has learned from, and whether their targets are an oracle's.
    held_out: Dataset
    has_labels = True

    def __init__(
        self,
        signature: Signature,
        dsl: Dsl,
        settings: Settings,
        checkpoint: bytes | None,
        should_stop: StopCheck,
    ) -> None:
        self.settings, self.state = settings, Checkpoint.unpack(checkpoint)
        left = settings.seconds and settings.seconds - self.state.seconds
        self.pool = Pool(settings.threads, should_stop, left)
        self.space = ProgramSpace(signature, dsl, settings, self.state.layout)
        sizes = len(signature.output.names) / 2, len(signature.inputs) / 8
        scaling = min(np.clip(sizes, 1, _MOST_SCALING).prod(), max(2 * math.prod(sizes), 1))
        self.work = WORK_PER_ITERATION * float(scaling)
        self.finished, self._started = "", time.monotonic()

    def random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, *purpose])

    def iterations(self) -> Iterator[np.random.Generator]:
        """The randomness of each iteration left. It depends only on the seed and the index."""
        while self.state.done < self.settings.iterations and not self.finished:
            self.previous = self.state.current or self.space.start
            yield self.random(0, self.state.done)
            self._started = time.monotonic()

    def entry(self, program: str) -> Entry:
        """A program with its held-out figures, in the arithmetic of the exports."""
        for entry in self.state.front if self.has_labels else ():
            if entry.program == program:
                return replace(entry, test=None)
        space, rows = self.space, self.held_out
        term = space.term(program)
        branches = branch_shares(term, space.signature, rows.inputs, space.dsl, rows.first)
        entry = Entry(program, count_tokens(term), 0.0, None, None, branches=branches)
        if not self.has_labels:
            return entry
        outputs = evaluate(term, rows.inputs, space.dsl, rows.first)
        loss, fidelity = rows.loss(outputs), rows.fidelity(outputs)
        return replace(
            entry, score=-loss, loss=loss, fidelity=fidelity, agreement=rows.agreement(outputs)
        )

    def front(self, token_cost: float = 0.0) -> tuple[tuple[Entry, ...], int]:
        """The front and its recommended program.

        By loss, each added token must lower the logarithm of the loss by `token_cost`.
        """
        front, space = self.search.front, self.space
        fallback = (
            self.state.recommended or space.start or space.text(space.decode(space.smallest()[0]))
        )
        if not front.validation.required:
            earlier = [entry.program for entry in self.state.front]
            texts = [*earlier, *self.search.given, *map(front.texts.__getitem__, front.sizes())]
            noise = self.held_out.negligible_loss()

            def margin(entry: Entry, added: int) -> float:
                return max(max(LOSS_MARGIN, -math.expm1(-token_cost * added)) * -entry.score, noise)

            entries = _rising(map(self.entry, dict.fromkeys(texts or [fallback])), margin)
            return entries, recommended_by_loss(entries)
        # A stop may come before any program has finished its episodes.
        if not (best := front.recommended()):
            return (self.entry(fallback),), 0
        members = {
            size: replace(
                self.entry(front.texts[size]),
                score=float(front.scores[size]),
                validation=Estimate.of(front.returns[size][WHOLE]),
            )
            for size in front.sizes()
        }
        kept = {*_rising(members.values(), lambda *_: front.score.token_price / 2), members[best]}
        entries = tuple(sorted(kept, key=lambda entry: entry.tokens))
        return entries, entries.index(members[best])

    def conclude(self, converged: str = "") -> None:
        """Count this iteration, and decide whether it is the last."""
        self.state.done += 1
        ran_all = "ran all its iterations" if self.state.done >= self.settings.iterations else ""
        self.finished = self.pool.interruption if self.pool.stopped() else converged or ran_all

    def report(self, front: tuple[Entry, ...], recommended: int) -> Iteration:
        """The record of the iteration just concluded."""
        state, space, search = self.state, self.space, self.search
        best, previous = front[recommended].program, state.recommended or space.start
        evaluator, seconds = search.evaluator, time.monotonic() - self._started
        state.front, state.recommended, state.seconds = front, best, state.seconds + seconds
        if self.finished:
            state.seconds, state.stalled = 0.0, 0
        search.save()
        record = Iteration(
            index=state.done - 1,
            front=front,
            recommended=recommended,
            edits=edits_between(space.term(previous) if previous else None, space.term(best)),
            train_loss=self._train_loss(best, evaluator) if self.has_labels else None,
            scored=evaluator.scored,
            episodes=evaluator.episodes,
            rows=len(search.dataset),
            seconds=seconds,
            stop_reason=self.pool.interruption or search.stop_reason,
            finished=self.finished,
            oracle_test=state.oracle_test if self.finished else None,
            checkpoint=state.pack(),
        )
        evaluator.scored = evaluator.episodes = 0
        if not (search.is_exact and state.current):
            return record
        before = space.term(self.previous) if self.previous else None
        edits = edits_between(before, space.term(state.current))
        return replace(record, current=self.entry(state.current), current_edits=edits)

    def _train_loss(self, program: str, evaluator: Evaluator) -> float | None:
        """On the iteration's last rows, in the units of the held-out loss."""
        space, rows = self.space, self.search.dataset
        if (term := space.inner_term(program)) is None:
            return None
        unit = (
            self.held_out.spread / space.inner(self.held_out).spread if space.layout.outputs else 1
        )
        return rows.loss(evaluate(term, rows.inputs, space.dsl)) * unit


def _rising(entries: Iterable[Entry], margin: Callable[[Entry, int], float]) -> tuple[Entry, ...]:
    """By rising size, each entry that beats the last by over `margin(last, tokens added)`."""
    front: list[Entry] = []
    for entry in sorted(entries, key=lambda entry: (entry.tokens, -entry.score)):
        last = front[-1] if front else None
        if not last or entry.score > last.score + margin(last, entry.tokens - last.tokens):
            front.append(entry)
    return tuple(front)


def recommended_by_loss(front: tuple[Entry, ...]) -> int:
    """The index of the program that `RULES["fidelity"]` picks."""
    best = front[-1].score
    enough = best - min(0.1 * abs(best), 0.02 * (best - front[0].score))
    return next(index for index, entry in enumerate(front) if entry.score >= enough)
