"""The plain NumPy evaluator, in float64: the reference for every fast path and export."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.dsl import Dsl
from synth_engine.language.lowering import lower
from synth_engine.language.program import Program, as_columns
from synth_engine.language.terms import TUPLE, Apply, Name, Term

# Every line's value is held for one batch, so this bounds the memory of a long table.
BATCH_ROWS = 8192


def evaluate(
    term: Term, inputs: Array, dsl: Dsl | None = None, first: Array | None = None
) -> Array:
    """The term's value on each row of `inputs`, as (rows, width). NaN is left as it is.

    For a program with memory, the rows are whole episodes in order, and `first` is true where
    one starts. Without `first`, every row is the first step of an episode.
    """
    program = lower(term, dsl)
    return line_values(program, program.outputs, inputs, first)


def compile_term(term: Term, dsl: Dsl | None = None) -> Callable[..., Array]:
    """`evaluate` as a function of `inputs` and `first`, with the term lowered once."""
    program = lower(term, dsl)
    return lambda inputs, first=None: line_values(program, program.outputs, inputs, first)


def line_values(
    program: Program, lines: Sequence[int], inputs: Array, first: Array | None = None
) -> Array:
    """The values of some of a program's lines on each row, as (rows, lines)."""
    table = np.empty((len(inputs), len(lines)))
    for rows, values in batches(program, inputs, first):
        for index, line in enumerate(lines):
            table[rows, index] = values[line]
    return table


def batches(
    program: Program, inputs: Array, first: Array | None = None
) -> Iterator[tuple[slice | Array, list[Any]]]:
    """Groups of rows that cover all, each with every line's value on them."""
    inputs = np.asarray(inputs, dtype=np.float64)

    def values(rows: slice | Array, *memory: Any) -> list[Any]:
        with np.errstate(all="ignore"):
            return program.values(np, inputs[rows].T, *memory)

    if first is None or not program.has_memory or not len(inputs):
        for start in range(0, len(inputs), BATCH_ROWS):
            yield slice(start, start + BATCH_ROWS), values(slice(start, start + BATCH_ROWS))
        return
    # All episodes advance together, the longest first, so those still going are a prefix.
    starts = np.union1d([0], np.flatnonzero(first))
    lengths = np.diff(starts, append=len(inputs))
    order = np.argsort(-lengths, kind="stable")
    starts, lengths = starts[order], lengths[order]
    cells = np.zeros((len(starts), len(program.cells)))
    for step, going in enumerate(np.searchsorted(-lengths, -np.arange(lengths[0]))):
        rows = starts[:going] + step
        found = values(rows, cells[:going].T, step == 0)
        cells = as_columns(program.results(found)[1], going)
        yield rows, found


def components(term: Term) -> tuple[Term, ...]:
    """An inlined program's expression for each output."""
    return term.arguments if isinstance(term, Apply) and term.function == Name(TUPLE) else (term,)
