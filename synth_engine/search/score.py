"""One number for a goal, in shares of the oracle's lead over a random policy.

    score = worth(return − the oracle's) − cost(loss, oddness)

A lead and a difference of returns are the same whatever is added to every reward, and their ratio
is the same in any unit. Size is not part of the score: a front keeps the best of each size, and
`price` says what a longer program must gain.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.signature import Signature
from synth_engine.search.dataset import Dataset
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.kernels.evolution import ODDNESS_LOSS
from synth_engine.settings import Goal

# Under `match`, what a program pays for explaining no more of the oracle than a constant does.
UNFAITHFUL = 0.05
# What one more token costs a program of the usual size. Shorter ones pay less for it.
TOKEN_PRICE = 0.0003
# A shortfall within this share of the lead, or within its own error, keeps the oracle's return.
KEEPS_RETURN = 0.002
_EXACT = 1e-12


def usual_size(signature: Signature) -> float:
    """It grows with the decisions to make and, more slowly, with what there is to read."""
    output = signature.output
    decisions = min(len(output.names) - 1, 6) if output.is_choice else output.width
    return 8 + 4 * decisions * math.sqrt(min(len(signature.inputs), 32))


@dataclass(frozen=True)
class Score:
    goal: Goal
    # The rows on which a program's loss and oddness are measured.
    rows: Dataset
    usual_size: float
    # Whether return above the reference's buys nothing.
    is_capped: bool

    def worth(self, gaps: Array, errors: Array | float = 0.0) -> Array:
        """Of being that far ahead of the reference. Capped, it is minus the shortfall to expect."""
        if not self.is_capped:
            return gaps
        # Softplus, as wide as the standard error, is within 3% of that error of the Gaussian's.
        width = 0.58 * errors + 1e-12
        return np.asarray(-width * np.logaddexp(0.0, -gaps / width))

    def price(self, tokens: Array) -> Array:
        return np.asarray(TOKEN_PRICE * tokens * tokens / (2 * self.usual_size))

    def costs(self, programs: Array, evaluator: Evaluator, most: Array | None = None) -> Array:
        """All that a score holds but return. One above its `most` may be cut short."""
        spread = self.rows.spread
        if self.goal == "fidelity":
            losses, oddness = evaluator.measure(programs, self.rows.tiles)
            return np.asarray(np.log(losses / spread + _EXACT) + ODDNESS_LOSS * oddness)
        weight = UNFAITHFUL / spread if self.goal == "match" else 0.0
        bounds = np.zeros(len(programs)) if not weight else None if most is None else most / weight
        losses, oddness = evaluator.measure(programs, self.rows.tiles, bounds)
        return np.asarray(weight * np.minimum(losses, 1e9 * spread) + TOKEN_PRICE * oddness)
