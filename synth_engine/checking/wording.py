"""What verdicts say about their proofs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.boxes import LARGEST, Side
from synth_engine.checking.verdicts import Region

if TYPE_CHECKING:
    from synth_engine.checking.proving import Prover

ROUNDING = (
    "The arithmetic is affine and rounded outward. It covers the program in double precision, with "
    "its observations and actions in single or double."
)
OUT_OF_WORK = "The work allowed ran out. More effort, or a looser or narrower claim, may give one."
UNDECIDABLE = "Somewhere the condition is too close to failing, or overflows, for bounds to decide."
_PAINTED_BOXES = 2000


def ranges(sides: Iterable[Side]) -> str:
    def one(side: Side) -> str:
        low, high = (f"{bound:.6g}" for bound in np.clip([side.low, side.high], -LARGEST, LARGEST))
        return f"{side.name} = {low}" if low == high else f"{side.name} from {low} to {high}"

    return ", ".join(map(one, sides))


def region_of(
    prover: Prover, names: tuple[str, ...], shown: Callable[[Array], Array]
) -> Region | None:
    """What the prover has proved so far. `shown` gives its boxes in terms of the names."""
    boxes, domain = np.concatenate(prover.proved), prover.domain
    if not len(boxes):
        return None
    largest = boxes[np.argsort(-domain.volumes(boxes), kind="stable")[:_PAINTED_BOXES]]
    share = None if domain.unbounded.any() else min(prover.share, 1 - 1e-9)
    return Region(share, names, shown(largest).tolist())
