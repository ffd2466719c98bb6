"""One number for a goal, in shares of the oracle's lead over a random policy.

    score = worth(return − the oracle's) − cost(loss, oddness)

A lead and a difference of returns are the same whatever is added to every reward, and their ratio
is the same in any unit. Size is not part of the score: a front keeps the best of each size, and
`price` says what a longer program must gain.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.signature import Signature
from synth_engine.search.dataset import Dataset
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.kernels.evolution import ODDNESS_LOSS
from synth_engine.search.validation import WHOLE
from synth_engine.settings import Goal

# Under `match`, what a program pays for explaining no more of the oracle than a constant does.
# Where returns are known only roughly it pays more, up to the second, or luck would outweigh it.
LEAST_WEIGHT, MOST_WEIGHT = 0.02, 0.2
# Leaving less than this share unexplained gains a program little.
FAITHFUL_ENOUGH = 0.06
# What one more token costs a program of the usual size, as a share of that weight.
TOKEN_PRICE = 0.0026
# Under `return`, where only size is weighed against return, tokens cost this many times more.
_RETURN_THRIFT = 6
# A shortfall within this share of the lead, or within its own error, keeps the oracle's return.
KEEPS_RETURN = 0.002
# A program gets the benefit of this share of any larger error, or luck would pay for straying.
_BENEFIT = 0.7
# Tokens cost half as much while all programs lack this share of the lead.
_WAITING = 1 / 15
_EXACT, _LONG = 1e-12, 50


def usual_size(signature: Signature) -> float:
    """It grows with the decisions to make and, more slowly, with what there is to read."""
    output = signature.output
    decisions = min(len(output.names) - 1, 6) if output.is_choice else output.width
    return 8 + 4 * decisions * math.sqrt(min(len(signature.inputs), 32))


def longness(tokens: int) -> float:
    """From 0 to 1: how little difference one edit makes to a program of that size."""
    return 1 / (1 + (_LONG / max(tokens, 1)) ** 4)


def _weight(doubt: float) -> float:
    return min(max(doubt, LEAST_WEIGHT), MOST_WEIGHT)


@dataclass(frozen=True)
class Score:
    goal: Goal
    # The rows on which a program's loss and oddness are measured.
    rows: Dataset
    usual_size: float
    weight: float
    token_price: float
    # Under `match`, return counts until it is this far above the reference's.
    headroom: float = 0.0
    # The episodes whose returns count.
    length: int = WHOLE

    @classmethod
    def of(cls, goal: Goal, rows: Dataset, signature: Signature, error: float = 0.0) -> Score:
        """`error` is the standard error of the oracle's return, in shares of its lead."""
        weight = _weight(12 * (error - KEEPS_RETURN)) * (1 if goal == "match" else _RETURN_THRIFT)
        return cls(goal, rows, usual_size(signature), weight, TOKEN_PRICE * weight)

    def behind(self, shortfall: float) -> Score:
        """While all fall short of the oracle, fidelity is a better guide, and size can wait."""
        price = self.token_price / (1 + max(shortfall, 0.0) / _WAITING)
        return replace(self, weight=max(self.weight, _weight(shortfall)), token_price=price)

    @cached_property
    def fewer_rows(self) -> Dataset:
        return self.rows.take(slice(len(self.rows) // 2 + 1))

    @property
    def is_capped(self) -> bool:
        """Whether return above the reference's buys nothing."""
        return self.goal == "match"

    def worth(self, gaps: Array, errors: Array | float = 0.0) -> Array:
        """Of being that far ahead of the reference. Capped, it is minus the shortfall to expect."""
        if not self.is_capped:
            return gaps
        # A softplus this wide is close to the mean shortfall of a normal distribution.
        width, benefit = 0.58 * errors + 1e-12, _BENEFIT * np.maximum(errors - KEEPS_RETURN, 0)
        return np.asarray(-width * np.logaddexp(0.0, -(gaps + benefit - self.headroom) / width))

    def price(self, tokens: Array) -> Array:
        """Each token costs more than the one before."""
        return np.asarray(self.token_price * tokens * (tokens / self.usual_size) ** 2 / 3)

    def costs(self, programs: Array, evaluator: Evaluator, most: Array | None = None) -> Array:
        """All that a score holds but return. One above its `most` may be cut short."""
        bounds = None if most is None else self.most_losses(most)
        bounds = np.zeros(len(programs)) if self.goal == "return" else bounds
        losses, oddness = evaluator.measure(programs, self.rows.tiles, bounds)
        unexplained = np.minimum(losses, 1e9 * self.rows.spread) / self.rows.spread
        if self.goal == "fidelity":
            return np.asarray(np.log(unexplained + _EXACT) + ODDNESS_LOSS * oddness)
        unfaithful = np.hypot(unexplained, FAITHFUL_ENOUGH) if self.goal == "match" else 0.0
        return np.asarray(self.weight * unfaithful + self.token_price * oddness)

    def most_losses(self, costs: Array) -> Array:
        """The losses that alone would cost that much."""
        if self.goal != "match":
            return np.full(len(costs), np.inf)
        unexplained = np.maximum(costs / self.weight, FAITHFUL_ENOUGH)
        return np.asarray(self.rows.spread * np.sqrt(unexplained**2 - FAITHFUL_ENOUGH**2))
