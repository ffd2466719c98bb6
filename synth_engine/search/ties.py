"""Weights that are equal but for their sign share one number: `k * (a - b)`, or just `a - b`.

Each such tie saves two tokens, and often costs less fidelity than doing without a weight would.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.terms import Number, Term, call

# `mul` and the number.
WEIGHT_TOKENS = 2
_DIGITS = 7


class Ties:
    """Groups of weights. Only those of one sum can be tied, and none whose sum is −1."""

    def __init__(self, weights: Array, sums: Array) -> None:
        logarithms = np.log(np.abs(weights)).round(_DIGITS)
        keys = np.where(sums < 0, 1j * np.arange(-len(sums), 0), logarithms + 1j * sums)
        keys, firsts, self.group = np.unique(keys, return_index=True, return_inverse=True)
        self.weights, self.sizes, self.sums = weights, np.abs(weights[firsts]), sums[firsts]
        self.is_one = (keys.real == 0) & (self.sums >= 0)

    @property
    def basis(self) -> Array:
        """(weights, groups): how each weight moves with its group's size. One of 1 stays so."""
        members = self.group[:, None] == np.arange(len(self.sizes))
        return np.asarray(members * np.sign(self.weights)[:, None] * ~self.is_one)

    def tokens(self, own: Array) -> Array:
        """Of each group, given those of each weight on its own."""
        shared = np.bincount(self.group) - 1 + self.is_one
        return np.asarray(np.bincount(self.group, own) - WEIGHT_TOKENS * shared)

    def tightened(self, curvature: Array, own: Array, excess: int) -> Array:
        """The weights after the step that does least harm for each token in excess that it saves.

        A group joins another, or becomes 1 or 0, and the rest make up for that.
        """
        basis, free, count = self.basis, ~self.is_one, len(self.sizes)
        # Sizes that cannot move, with no variance: the groups of 1, and then 1 and 0 themselves.
        inverse, sizes = np.zeros((count + 2, count + 2)), np.append(self.sizes, [1, 0])
        at = np.flatnonzero(free)
        inverse[np.ix_(at, at)] = np.linalg.inv(basis[:, at].T @ curvature @ basis[:, at])
        variances = inverse.diagonal()[:count, None] + inverse.diagonal() - 2 * inverse[:count]
        is_near = np.column_stack([self.sums[:, None] == self.sums, np.ones(count, bool)])
        is_near &= (self.sums >= 0)[:, None] & ~np.eye(count, count + 1, dtype=bool)
        saved = np.column_stack([WEIGHT_TOKENS * is_near, self.tokens(own)]) * free[:, None]
        if not saved.any():
            # Only weights of 1 and constants are left, so none can make up for the one that goes.
            return np.asarray(self.weights * (np.arange(len(own)) != np.argmax(own)))
        harm = (sizes[:count, None] - sizes) ** 2 / (variances * saved.clip(0, excess)).clip(1e-30)
        one, other = np.unravel_index(np.argmin(np.where(saved, harm, np.inf)), harm.shape)
        spread = (inverse[one] - inverse[other]) / variances[one, other]
        sizes -= spread * (sizes[one] - sizes[other])
        sizes[one] = sizes[other]
        return np.asarray(np.sign(self.weights) * sizes[self.group])


def weighted_sum(weights: Array, terms: Sequence[Term], sums: Array, offset: float) -> Term:
    ties = Ties(weights, sums)
    total: Term = Number(offset)
    for group in dict.fromkeys(ties.group.tolist()):
        members: list[int] = np.flatnonzero(ties.group == group).tolist()
        first, *rest = sorted(members, key=lambda k: weights[k] < 0)
        part = terms[first]
        for k in rest:
            part = _joined(part, weights[k] * weights[first], terms[k])
        part = part if ties.is_one[group] else call("mul", Number(ties.sizes[group]), part)
        total = _joined(total, weights[first], part)
    return total


def _joined(total: Term, sign: float, part: Term) -> Term:
    return call("add" if sign > 0 else "sub", total, part)
