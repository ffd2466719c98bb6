"""How often each branch of a program is the one taken."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.dsl import Dsl
from synth_engine.language.evaluation import batches
from synth_engine.language.formula import formula
from synth_engine.language.lowering import lower_parts
from synth_engine.language.signature import Signature
from synth_engine.language.terms import Lambda, Path, Term, children, head_name, subterm
from synth_engine.records import Branch


def branch_shares(
    term: Term,
    signature: Signature,
    inputs: Array,
    dsl: Dsl | None = None,
    first: Array | None = None,
) -> tuple[Branch, ...]:
    """For each `if` outside a function, in reading order, the shares of all rows on its two sides.

    A row counts only if the `if`s around this one lead to it. `first` is as for `evaluate`.
    """
    paths = list(_conditionals(term, ()))
    if not paths or not len(inputs):
        return ()
    program = lower_parts(term, [(*path, 0) for path in paths], dsl)
    holds = np.empty((len(paths), len(inputs)), bool)
    for rows, values in batches(program, inputs, first):
        for index, line in enumerate(program.outputs):
            holds[index, rows] = values[line] > 0.5
    taken: dict[Path, Array] = {(): np.ones(len(inputs), bool)}
    for path, condition in zip(paths, holds, strict=True):
        reached = next(taken[path[:n]] for n in range(len(path), -1, -1) if path[:n] in taken)
        taken |= {(*path, 1): reached & condition, (*path, 2): reached & ~condition}
    return tuple(
        Branch(
            path,
            formula(subterm(term, (*path, 0)), signature),
            float(taken[*path, 1].mean()),
            float(taken[*path, 2].mean()),
        )
        for path in paths
    )


def _conditionals(term: Term, path: Path) -> Iterator[Path]:
    if head_name(term) == "if" and len(children(term)) == 3:
        yield path
    if not isinstance(term, Lambda):
        for index, child in enumerate(children(term)):
            yield from _conditionals(child, (*path, index))
