"""What every run of the search does, whatever its rows come from: imitate, rank and report."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from synth_engine.language.diff import edits_between
from synth_engine.language.dsl import Dsl
from synth_engine.language.evaluation import evaluate
from synth_engine.language.printing import sexpr
from synth_engine.language.signature import Signature
from synth_engine.language.simplify import simplify
from synth_engine.language.terms import count_tokens
from synth_engine.records import Entry, Iteration, StopCheck
from synth_engine.search.checkpoint import Checkpoint
from synth_engine.search.dataset import Dataset
from synth_engine.search.front import front_of, recommend
from synth_engine.search.imitation import Imitation
from synth_engine.search.pool import Pool
from synth_engine.search.space import Space
from synth_engine.settings import Settings

# Work is counted in instructions on one tile of rows: a core does about 200 million a second.
WORK_PER_ITERATION = 60_000_000
# A longer program joins the front only if it cuts the loss by this share.
LOSS_MARGIN = 0.005
MOST_SCALING = 4
FRESH_ISLANDS = 4
BUDGET_SPENT = "spent its budget"


class Session:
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
        self.space = Space(signature, dsl, settings)
        self.imitation = Imitation(self.space, self.pool)
        # Budgets grow with the problem: beyond two actions, and beyond eight inputs.
        self.action_scale = min(max(1.0, len(signature.output.names) / 2), MOST_SCALING)
        self.input_scale = min(max(1.0, len(signature.inputs) / 8), MOST_SCALING)
        self.work_per_repeat = WORK_PER_ITERATION * self.input_scale
        self.work = self.work_per_repeat * self.action_scale * settings.effort
        if not self.state.done and self.space.start:
            self.state.imitations = (self.space.start,)
        self.finished = self.stop_reason = ""
        self._started, self._before = time.monotonic(), self.state.imitations

    def random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, *purpose])

    def iterations(self) -> Iterator[np.random.Generator]:
        """The randomness of each iteration left. It depends only on the seed and the index."""
        while self.state.done < self.settings.iterations and not self.finished:
            self.stop_reason, self._before = BUDGET_SPENT, self.state.imitations
            yield self.random(0, self.state.done)
            self._started, self.imitation.scored = time.monotonic(), 0

    def imitate(self, dataset: Dataset, rng: np.random.Generator) -> list[str]:
        """Algorithm 1 from the previous programs. Gives the new ones, ready to be shown."""
        space, state = self.space, self.state
        if self.settings.search == "exact" and not self.settings.constants_only:
            return self._walk(dataset)
        known = space.genes(state.imitations)
        if self.settings.constants_only:
            best = self.imitation.refit(known, dataset)
        else:
            best = self.imitation.search(
                known, dataset, self.work, rng, fresh=FRESH_ISLANDS, most=space.max_tokens
            )
        state.imitations = tuple(map(space.text, best))
        return [space.text(genes) for genes in self.imitation.tidy(best, dataset)]

    def _walk(self, dataset: Dataset) -> list[str]:
        from synth_engine.search.exact.step import exact_step

        space, settings, visited = self.space, self.settings, []
        program = next(map(space.term, self.state.imitations), None)
        for _ in range(settings.steps):
            step = exact_step(program, dataset, space.dsl, settings, space.max_tokens, self.pool)
            program, self.stop_reason = simplify(step.program, space.dsl), step.stop_reason
            self.imitation.scored += step.scored
            visited.append(sexpr(program))
            if not step.edits or self.pool.stopped():
                break
        self.state.imitations = (visited[-1],)
        return visited

    def entry(self, program: str, held_out: Dataset) -> Entry:
        """A program with its held-out figures, in the arithmetic of the exports."""
        for entry in self.state.front:
            if entry.program == program:
                return replace(entry, test=None)
        term = self.space.term(program)
        outputs = evaluate(term, held_out.inputs, self.space.dsl)
        loss = held_out.loss(outputs)
        return Entry(program, count_tokens(term), -loss, loss, held_out.fidelity(outputs))

    def front_by_loss(
        self, programs: Iterable[str], held_out: Dataset, token_cost: float = 0.0
    ) -> tuple[Entry, ...]:
        """Each added token must lower the logarithm of the loss by `token_cost`."""
        start = [self.space.start] if self.space.start and not self.state.done else []
        texts = dict.fromkeys([*(entry.program for entry in self.state.front), *start, *programs])
        entries = [self.entry(text, held_out) for text in texts]
        noise = held_out.negligible_loss()

        def margin(entry: Entry, added: int) -> float:
            return max(max(LOSS_MARGIN, -math.expm1(-token_cost * added)) * entry.loss, noise)

        return front_of(entries, margin)

    def conclude(self, front: tuple[Entry, ...], converged: str = "") -> None:
        """Keep the front, and decide whether this iteration is the last."""
        state = self.state
        state.front, state.done = front, state.done + 1
        ran_all = "ran all its iterations" if state.done >= self.settings.iterations else ""
        self.finished = self.pool.interruption if self.pool.stopped() else converged or ran_all

    def report(self, goal: str, dataset: Dataset, held_out: Dataset) -> Iteration:
        """The record of the iteration just concluded."""
        state, space = self.state, self.space
        index = recommend(state.front, goal)
        best, previous = space.term(state.front[index].program), state.recommended or space.start
        seconds = time.monotonic() - self._started
        state.recommended = state.front[index].program
        state.seconds += seconds
        if self.finished:
            state.seconds, state.stalled = 0.0, 0
        record = Iteration(
            index=state.done - 1,
            front=state.front,
            recommended=index,
            edits=edits_between(space.term(previous) if previous else None, best),
            train_loss=dataset.loss(evaluate(best, dataset.inputs, space.dsl)),
            scored=self.imitation.scored,
            episodes=0,
            rows=len(dataset),
            seconds=seconds,
            stop_reason=self.pool.interruption or self.stop_reason,
            finished=self.finished,
            oracle_validation=state.oracle_validation,
            oracle_test=state.oracle_test if self.finished else None,
            checkpoint=state.pack(),
        )
        if self.settings.search != "exact":
            return record
        (current,) = state.imitations
        edits = edits_between(next(map(space.term, self._before), None), space.term(current))
        return replace(record, current=self.entry(current, held_out), current_edits=edits)
