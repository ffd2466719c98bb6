"""What verdicts say about their proofs."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from synth_engine.checking.boxes import LARGEST, Side

ROUNDING = (
    "Affine arithmetic, rounded outward. It covers the program in double precision, with its "
    "observations and actions in single or double."
)
OUT_OF_WORK = "The work allowed ran out. More effort, or a looser or narrower claim, may give one."
UNDECIDABLE = "Somewhere the condition is too close to failing, or overflows, for bounds to decide."


def ranges(sides: Iterable[Side]) -> str:
    def one(side: Side) -> str:
        low, high = map(_spelled, np.clip([side.low, side.high], -LARGEST, LARGEST))
        return f"{side.name} = {low}" if low == high else f"{side.name} from {low} to {high}"

    return ", ".join(map(one, sides))


def _spelled(bound: float) -> str:
    """With all the digits that it was given, so that no range seems wider than the one proved."""
    single = np.float32(bound)
    return f"{float(str(single)) if float(single) == bound else bound:.12g}"
