"""Programming by example: the same search on a fixed table, or on a log of episodes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import Dsl
from synth_engine.language.signature import Signature
from synth_engine.language.terms import count_tokens
from synth_engine.language.units import units
from synth_engine.limits import LARGEST_VALUE
from synth_engine.records import Entry, Iteration, StopCheck, never_stop
from synth_engine.search.dataset import Dataset
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.loop import Search
from synth_engine.search.pool import STOPPED
from synth_engine.search.regression import formulas
from synth_engine.search.score import Score
from synth_engine.search.session import Session
from synth_engine.search.validation import Validation
from synth_engine.settings import Settings

if TYPE_CHECKING:
    from synth_engine.envs.task import Task
    from synth_engine.extraction.returns import Returns

# A smaller table cannot spare rows, so its programs are ranked on the rows that they learn from.
FEWEST_ROWS_TO_HOLD_OUT = 250
HELD_OUT_SHARE = 0.2
MOST_HELD_OUT = 20_000
# Each iteration learns from a fresh sample of a table larger than this.
MOST_ROWS = 4096


def fit(
    signature: Signature,
    inputs: Array,
    targets: Array,
    dsl: Dsl,
    settings: Settings,
    checkpoint: bytes | None = None,
    should_stop: StopCheck = never_stop,
    episodes: Array | None = None,
    task: Task | None = None,
) -> Iterator[Iteration]:
    """Search for programs that give `targets` from `inputs`, yielding each iteration.

    `episodes` numbers each row's episode, in order. Then whole episodes are held out, and programs
    may use memory. If the rows are a log of `task`, each program also gets its return there.
    """
    _check_values(signature, inputs, targets)
    run = _Fit(signature, dsl, settings, checkpoint, should_stop)
    run.set_up(_Table(inputs, targets, episodes), task)
    for rng in run.iterations():
        run.search.begin_iteration()
        while run.search.has_work():
            run.search.race(run.search.propose(run.sample, rng), rng)
        yield run.finish_iteration()


def holds_out(rows: int, episodes: int | None = None) -> bool:
    return rows >= FEWEST_ROWS_TO_HOLD_OUT and (episodes is None or episodes > 1)


class _Table:
    """Rows in units that stay together: episodes, or else single rows."""

    def __init__(self, inputs: Array, targets: Array, episodes: Array | None) -> None:
        self.inputs, self.targets, self.is_log = inputs, targets, episodes is not None
        changes = (
            np.arange(len(inputs))
            if episodes is None
            else np.diff(episodes, prepend=-1).nonzero()[0]
        )
        self.starts = np.append(changes, len(inputs))

    def split(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """The units to learn from, and those to rank programs on."""
        order = rng.permutation(len(self.starts) - 1)
        if not holds_out(len(self.inputs), len(order)):
            return order, order
        held = self.leading(order[: max(int(len(order) * HELD_OUT_SHARE), 1)], MOST_HELD_OUT)
        return order[len(held) :], held

    def leading(self, chosen: Array, rows: int) -> Array:
        """As many of the units as it takes to have that many rows."""
        lengths = self.starts[chosen[:rows] + 1] - self.starts[chosen[:rows]]
        return chosen[: np.searchsorted(np.cumsum(lengths), rows) + 1]

    def rows(self, chosen: Array) -> tuple[Array, Array]:
        """The units' rows in order, and whether each starts a unit."""
        lengths = self.starts[chosen + 1] - self.starts[chosen]
        steps = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        return np.repeat(self.starts[chosen], lengths) + steps, steps == 0


class _Fit(Session):
    returns: Returns | None = None

    def set_up(self, table: _Table, task: Task | None) -> None:
        self.table, state = table, self.state
        self.training, held = table.split(self.random(1))
        self.held_out = self._real(held)
        # Tokens are charged as Akaike's criterion has it or, with no rows held out, Schwarz's.
        count = len(self.held_out)
        self.token_cost = (np.log(count) if held is self.training else 2) / count
        if state.layout is None:
            rows = self._real(table.leading(self.training, MOST_HELD_OUT))
            self.space = self.space.adapted(rows, remembers=table.is_log)
            state.layout, state.waiting = self.space.layout, (*state.waiting, *self._formulas(rows))
        if task is not None:
            self._measure_in(task)
        scoring = self._inner(self.held_out, 2 * MOST_ROWS, self.random(3))
        score = Score.of("fidelity", scoring, self.space.signature)
        evaluator = Evaluator(self.space, self.pool, self.returns.rollout if self.returns else None)
        self.search = Search(
            state, evaluator, score, Validation.none(), self.work * self.settings.effort
        )

    def _measure_in(self, task: Task) -> None:
        from synth_engine.extraction.returns import Returns
        from synth_engine.rollout.choosing import rollout_for

        rollout = rollout_for(task, self.space, self.settings, self.pool.threads)
        self.returns, known = Returns(task, None, rollout, self), self.state.calibration
        if known is None or known.played_in != rollout.description:
            self.returns.calibrate(task.horizon)

    def _real(self, chosen: Array) -> Dataset:
        (rows, first), output = self.table.rows(chosen), self.space.signature.output
        scaling, targets = units(output, self.space.dsl), self.table.targets[rows]
        outputs = targets if output.is_choice else scaling.outputs(targets)
        return Dataset.of(
            output, self.table.inputs[rows], outputs, self.settings.loss, scaling, first
        )

    def _inner(self, rows: Dataset, most: int, rng: np.random.Generator) -> Dataset:
        return self.space.inner(rows).take(rng.permutation(len(rows))[:most])

    def _formulas(self, rows: Dataset) -> list[str]:
        """Solved for in float64: the kernels could not tell `end − start` from their rounding."""
        space, settings, columns = self.space, self.settings, range(rows.inputs.shape[1])
        if (
            rows.output.kind != "number"
            or space.outputs > 1
            or settings.search == "exact"
            or settings.constants_only
        ):
            return []
        terms = formulas(rows.inputs, rows.targets[:, 0], columns, space.dsl, space.max_tokens)
        exact = (t for t in map(space.simplified, terms) if count_tokens(t) <= space.max_tokens)
        return [text for text in map(space.text, exact) if self._is_exact(self.entry(text))][:1]

    def _is_exact(self, entry: Entry) -> bool:
        return -entry.score <= self.held_out.negligible_loss()

    def sample(self, rng: np.random.Generator) -> Dataset:
        # Rows of one episode are alike, so a log gives a few from each of many.
        wanted = MOST_ROWS * (8 if self.table.is_log else 1)
        chosen = rng.choice(self.training, min(len(self.training), wanted), replace=False)
        return self._inner(self._real(self.table.leading(chosen, wanted)), MOST_ROWS, rng)

    def finish_iteration(self) -> Iteration:
        (front, best), converged = self.front(self.token_cost), ""
        # Go on for one iteration after an exact fit, in case a shorter one is near.
        if self._is_exact(front[-1]) and front[-1].program in [e.program for e in self.state.front]:
            converged = "fits exactly"
        if self.search.is_exact and self.previous == self.state.current:
            converged = converged or self.search.stop_reason
        self.conclude(converged)
        if self.returns is None:
            return self.report(front, best)
        front = self.returns.validated(front, best, self.search.evaluator)
        if self.finished and self.finished != STOPPED:
            front = self.returns.tested(front, best)
        return replace(self.report(front, best), played_in=self.returns.rollout.description)


def _check_values(signature: Signature, inputs: Array, targets: Array) -> None:
    if not len(targets) or inputs.shape != (len(targets), len(signature.inputs)):
        raise PolicyscopeError("Fitting needs at least one row, and one target for every row.")
    columns = targets.reshape(len(targets), -1).T
    names = [variable.name for variable in signature.inputs]
    names += signature.output.names if len(columns) > 1 else ["the target"]
    for name, column in zip(names, [*inputs.T, *columns], strict=True):
        if not (usable := np.abs(column) <= LARGEST_VALUE).all():
            row = int(np.argmin(usable))
            raise PolicyscopeError(
                f"Row {row + 1} of {name} is {column[row]}. Values must be numbers within "
                f"±{LARGEST_VALUE:g}."
            )
