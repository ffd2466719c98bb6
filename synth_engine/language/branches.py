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
from synth_engine.language.terms import (
    Lambda,
    Path,
    Term,
    call,
    children,
    head_name,
    subterm,
    with_children,
)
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


def merged(term: Term) -> Term:
    """Join nested `if`s that share a branch by `and` or `or`.

    This may turn a comparison round, which changes what a tie or a NaN gives.
    """
    term = with_children(term, tuple(map(merged, children(term))))
    if head_name(term) != "if":
        return term
    test, *branches = children(term)
    for side, join in enumerate(("and", "or")):
        inner, shared = branches[side], branches[1 - side]
        if head_name(inner) == "if":
            second, *leaves = children(inner)
            if leaves[1 - side] == shared:
                return call("if", call(join, test, second), *leaves)
            if leaves[side] == shared and (opposite := _opposite(second)):
                return call("if", call(join, test, opposite), *reversed(leaves))
    return term


def _opposite(test: Term) -> Term | None:
    name, parts = head_name(test), children(test)
    if name == "gt":
        return call("gt", *reversed(parts))
    opposites = [each for part in parts if (each := _opposite(part))]
    if name in ("and", "or") and len(opposites) == 2:
        return call("and" if name == "or" else "or", *opposites)
    return None
