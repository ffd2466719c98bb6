"""Programming by example: the paper's Algorithm 1, repeated on a fixed table."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import Dsl
from synth_engine.language.signature import Signature
from synth_engine.records import Iteration, StopCheck, never_stop
from synth_engine.search.dataset import LARGEST_VALUE, Dataset
from synth_engine.search.session import Session
from synth_engine.settings import Settings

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
) -> Iterator[Iteration]:
    """Search for programs that give `targets` from `inputs`, yielding each iteration."""
    _check_values(signature, inputs, targets)
    session = Session(signature, dsl, settings, checkpoint, should_stop)

    def rows(chosen: Array) -> Dataset:
        return Dataset.of(signature.output, inputs[chosen], targets[chosen], settings.loss)

    training, held = split_rows(len(inputs), session.random(1))
    held_out = rows(held)
    # With no rows held out, tokens are charged as the Bayesian information criterion has it.
    token_cost = np.log(len(held)) / len(held) if len(held) == len(inputs) else 0.0
    for rng in session.iterations():
        dataset = rows(rng.choice(training, min(len(training), MOST_ROWS), replace=False))
        previous = session.state.imitations
        front = session.front_by_loss(session.imitate(dataset, rng), held_out, token_cost)
        converged = ""
        if front[-1].loss <= held_out.negligible_loss():
            # Go on for one iteration after an exact fit, in case a shorter one is near.
            converged = "fits exactly" if front[-1] in session.state.front else ""
        if settings.search == "exact" and previous == session.state.imitations:
            converged = converged or session.stop_reason
        session.conclude(front, converged)
        yield session.report("fidelity", dataset, held_out)


def _check_values(signature: Signature, inputs: Array, targets: Array) -> None:
    if not len(targets) or inputs.shape != (len(targets), len(signature.inputs)):
        raise PolicyscopeError("Fitting needs at least one row, and one target for every row.")
    names = [*(variable.name for variable in signature.inputs), "the target"]
    for name, column in zip(names, [*inputs.T, targets], strict=True):
        if not (usable := np.abs(column) <= LARGEST_VALUE).all():
            row = int(np.argmin(usable))
            raise PolicyscopeError(
                f"Row {row + 1} of {name} is {column[row]}. Values must be numbers within "
                f"±{LARGEST_VALUE:g}."
            )


def split_rows(count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The rows to learn from, and those to rank programs on."""
    order = rng.permutation(count)
    if count < FEWEST_ROWS_TO_HOLD_OUT:
        return order, order
    held = min(int(count * HELD_OUT_SHARE), MOST_HELD_OUT)
    return order[held:], order[:held]
