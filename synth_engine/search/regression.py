"""Greedy trees, sums and power laws, as places for the search to start from.

A random edit seldom hits a threshold that sets a few rows apart, or three exponents at once, but
sorting the rows or solving for them does.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.dsl import Dsl
from synth_engine.language.terms import Name, Number, Term, action_name, call, input_name
from synth_engine.search.dataset import Dataset

# `if`, `gt`, an input, a threshold and one more leaf.
TOKENS_PER_SPLIT = 5
TOKENS_PER_TERM = 4


def first_programs(
    dataset: Dataset, output: int, columns: Sequence[int], dsl: Dsl, tokens: int
) -> Iterator[Term]:
    """For one output, from those columns of the inputs."""
    yield from growing_trees(dataset, columns, dsl, tokens)
    if not dataset.output.is_choice and dataset.output.kind != "boolean":
        yield from formulas(dataset.inputs, dataset.targets[:, output], columns, dsl, tokens)


def formulas(
    inputs: Array, targets: Array, columns: Sequence[int], dsl: Dsl, tokens: int
) -> Iterator[Term]:
    """Ever longer weighted sums and, for positive values, products of powers. All in float64."""
    if not dsl.free_constants or not {"add", "mul"} <= set(dsl.primitives):
        return
    most = tokens // TOKENS_PER_TERM
    for weights, offset in _growing_sums({k: inputs[:, k] for k in columns}, targets, most):
        terms = [call("mul", Number(w), Name(input_name(k))) for k, w in weights.items()]
        yield reduce(partial(call, "add"), [*terms, Number(offset)])
    if "pow" in dsl.primitives and (targets * targets[0] > 0).all():
        logarithms = {k: np.log(inputs[:, k]) for k in columns if (inputs[:, k] > 0).all()}
        for powers, offset in _growing_sums(logarithms, np.log(np.abs(targets)), most):
            terms = [call("pow", Name(input_name(k)), Number(p)) for k, p in powers.items()]
            factor = float(f"{np.sign(targets[0]) * np.exp(min(offset, 700)):.7g}")
            yield reduce(partial(call, "mul"), [Number(factor), *terms])


def _growing_sums(
    columns: dict[int, Array], targets: Array, most: int
) -> Iterator[tuple[dict[int, float], float]]:
    """Least squares, each time with the column added that explains most of what is left."""
    names = [name for name, values in columns.items() if values.std() > 0]
    table = np.array([columns[name] for name in names]).reshape(len(names), len(targets))
    means, deviations = table.mean(axis=1), table.std(axis=1)
    standard = (table - means[:, None]) / deviations[:, None]
    unused, left, chosen = standard.copy(), targets - targets.mean(), []
    for _ in range(min(most, len(names))):
        lengths = np.linalg.norm(unused, axis=1)
        usable = lengths > 1e-12 * len(targets) ** 0.5
        if not usable.any():
            return
        explained = np.abs(unused @ left) / np.where(usable, lengths, 1)
        chosen.append(int(np.argmax(np.where(usable, explained, -1))))
        direction = unused[chosen[-1]] / lengths[chosen[-1]]
        unused -= np.outer(unused @ direction, direction)
        left = left - (left @ direction) * direction
        solution = np.linalg.lstsq(standard[chosen].T, targets - targets.mean())[0]
        # The offset comes after rounding, so that it makes up for it.
        weights = [float(f"{weight:.7g}") for weight in solution / deviations[chosen]]
        offset = float(np.mean(targets - weights @ table[chosen]))
        decimals = 7 - math.floor(math.log10(targets.std() or 1))
        yield {names[k]: w for k, w in zip(chosen, weights, strict=True)}, round(offset, decimals)


def growing_trees(
    dataset: Dataset, columns: Sequence[int], dsl: Dsl, tokens: int
) -> Iterator[Term]:
    """The tree after each split, to about that size. The leaf with most to gain is split next."""
    if not (
        dataset.output.is_choice and dsl.free_constants and {"if", "gt"} <= set(dsl.primitives)
    ):
        return
    root = _Node.of(dataset, columns)
    leaves = [root]
    # A split between two leaves that choose alike takes no tokens, so there is room for more.
    for _ in range(2 * tokens // TOKENS_PER_SPLIT):
        leaf = max(leaves, key=lambda node: node.gain)
        if leaf.gain <= 0:
            return
        above = leaf.rows.inputs[:, leaf.column] > leaf.threshold
        yes, no = (_Node.of(leaf.rows.take(side), columns) for side in (above, ~above))
        leaf.branches = yes, no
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
    def of(cls, rows: Dataset, columns: Sequence[int]) -> _Node:
        """A leaf that knows its best split: that which most lowers the variance of the costs."""
        node = cls(rows)
        if not rows.targets.any(axis=0).all():
            return node
        spread = rows.targets - np.average(rows.targets, axis=0, weights=rows.weights)
        spread *= rows.weights[:, None]
        for column in columns:
            values = rows.inputs[:, column]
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
