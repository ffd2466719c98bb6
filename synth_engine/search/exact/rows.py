"""A dataset as exact mode reads it, with the values of the current program's subexpressions."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.terms import Number, Term, children, head_name
from synth_engine.machine.instructions import OPCODES
from synth_engine.machine.lanes import LANES
from synth_engine.machine.losses import Tiles
from synth_engine.search.dataset import Dataset
from synth_engine.search.exact.kernels import apply_to_columns, column_loss

# What float32 can tell apart, as a share of the targets' size.
RESOLUTION = 1e-6

# Columns, by a term's identity and by what they are computed from.
Memo = dict[int | tuple[object, ...], Array]


class Rows:
    """Flat float32 columns, padded to whole tiles with rows of no weight."""

    def __init__(self, dataset: Dataset, leaves: Sequence[Term]) -> None:
        # Neighbouring rows are alike. Shuffled, the first tiles already tell most entries apart.
        shuffled = dataset.take(np.random.default_rng(0).permutation(len(dataset)))
        self.outputs: list[Tiles] = []
        for tiles in shuffled.part_tiles:
            self.outputs.append(tiles._replace(table=tiles.table[:, -2:].copy()))
        self.leaves = [tiles.table[:, index].flatten() for index in range(len(leaves))]
        self.count = len(tiles.table) * LANES
        self._values: Memo = {
            (leaf,): column for leaf, column in zip(leaves, self.leaves, strict=True)
        }
        zero = np.zeros(self.count, np.float32)
        scale = sum(self.loss(index, zero) for index in range(len(self.outputs)))
        # Any loss below this counts as a perfect fit.
        self.floor = max(scale * RESOLUTION ** (1 if tiles.error else 2), 1e-30)

    def remember(self, term: Term) -> None:
        memo: Memo = {}
        self.values(term, memo)
        self._values |= {key: column for key, column in memo.items() if isinstance(key, tuple)}

    def values(self, term: Term, memo: Memo) -> Array:
        """A first-order term's value on every row, a hole counting as zero.

        The term must outlive the memo. Inlined terms share parts, so hashing one whole is slow.
        """
        if id(term) not in memo:
            head = Number(0.0) if head_name(term).startswith("?") else term
            arguments = [self.values(part, memo) for part in children(head)]
            key = (head_name(head), *map(id, arguments)) if arguments else (head,)
            if key not in memo:
                known = self._values.get(key)
                memo[key] = self._compute(head, arguments) if known is None else known
            memo[id(term)] = memo[key]
        return memo[id(term)]

    def _compute(self, term: Term, arguments: Sequence[Array]) -> Array:
        if isinstance(term, Number):
            with np.errstate(over="ignore"):
                return np.full(self.count, term.value, np.float32)
        block = np.empty((1 + len(arguments), self.count), np.float32)
        for index, argument in enumerate(arguments):
            block[1 + index] = argument
        apply_to_columns(OPCODES[head_name(term)], block.reshape(len(block), -1, LANES))
        return block[0].copy()

    def loss(self, output: int, values: Array, skipped: Array | None = None) -> float:
        """One output's share of the loss, leaving out the rows marked in `skipped`."""
        tiles = self.outputs[output]
        if skipped is not None:
            tiles = tiles._replace(table=tiles.table.copy())
            tiles.table[:, 1][skipped.reshape(-1, LANES)] = 0.0
        return column_loss(tiles, values)
