"""Greedy decision trees, as a place for the search to start from.

A random edit seldom hits a threshold that sets a few rows apart, but sorting the rows finds it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.dsl import Dsl
from synth_engine.language.terms import Name, Number, Term, action_name, call, input_name
from synth_engine.search.dataset import Dataset

# `if`, `gt`, an input, a threshold and one more leaf.
TOKENS_PER_SPLIT = 5


def growing_trees(dataset: Dataset, dsl: Dsl, tokens: int) -> Iterator[Term]:
    """The tree after each split, to about that size. The leaf with most to gain is split next."""
    if not (
        dataset.output.is_choice and dsl.free_constants and {"if", "gt"} <= set(dsl.primitives)
    ):
        return
    root = _Node.of(dataset)
    leaves = [root]
    # A split between two leaves that choose alike takes no tokens, so there is room for more.
    for _ in range(2 * tokens // TOKENS_PER_SPLIT):
        leaf = max(leaves, key=lambda node: node.gain)
        if leaf.gain <= 0:
            return
        above = leaf.rows.inputs[:, leaf.column] > leaf.threshold
        leaf.branches = _Node.of(leaf.rows.take(above)), _Node.of(leaf.rows.take(~above))
        leaves.remove(leaf)
        leaves += leaf.branches
        yield root.term()


@dataclass(eq=False)
class _Node:
    rows: Dataset
    gain: float = 0.0
    column: int = 0
    threshold: float = 0.0
    branches: tuple[_Node, _Node] | None = None

    @classmethod
    def of(cls, rows: Dataset) -> _Node:
        """A leaf that knows its best split: that which most lowers the variance of the costs."""
        node = cls(rows)
        if not rows.targets.any(axis=0).all():
            return node
        spread = rows.targets - np.average(rows.targets, axis=0, weights=rows.weights)
        spread *= rows.weights[:, None]
        for column, values in enumerate(rows.inputs.T):
            order = np.argsort(values, kind="stable")
            gains = _gains(spread[order], rows.weights[order]) * (np.diff(values[order]) > 0)
            if gains.max(initial=0) > node.gain:
                last = int(gains.argmax())
                node.gain, node.column = gains[last], column
                node.threshold = float(values[order[last : last + 2]].mean())
        return node

    def term(self) -> Term:
        if self.branches is None:
            return Name(action_name(int(np.argmin(self.rows.weights @ self.rows.targets))))
        yes, no = (branch.term() for branch in self.branches)
        test = call("gt", Name(input_name(self.column)), Number(self.threshold))
        return yes if yes == no else call("if", test, yes, no)


def _gains(spread: Array, weights: Array) -> Array:
    """For a cut after each row but the last, the sum of squares between its two sides."""
    below, above = np.cumsum(weights)[:-1], np.cumsum(weights[::-1])[-2::-1]
    return np.asarray((np.cumsum(spread, axis=0)[:-1] ** 2).sum(axis=1) * (1 / below + 1 / above))
