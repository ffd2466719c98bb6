"""The box that a proof ranges over, and the smaller boxes that it is cut into.

Boxes are arrays of (boxes, 2, sides): the least corner, then the greatest.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from synth_engine.arrays import Array

# What stands in for a bound that is infinite.
LARGEST = float(np.finfo(np.float32).max)
# Sides are not cut finer than this share of their position, which single precision cannot resolve.
_FINEST = 2.0**-28


@dataclass(frozen=True)
class Side:
    name: str
    low: float
    high: float
    # How its values are spread. A `normal` side is a standard normal draw, cut off at its bounds.
    kind: Literal["even", "whole", "normal"] = "even"


class Domain:
    def __init__(self, sides: Sequence[Side]) -> None:
        self.sides = tuple(sides)
        bounds = np.array([(side.low, side.high) for side in sides], np.float64).reshape(-1, 2)
        self.box = np.ascontiguousarray(bounds.T.clip(-LARGEST, LARGEST))
        self.whole = np.array([side.kind == "whole" for side in sides], bool)
        self.normal = np.array([side.kind == "normal" for side in sides], bool)
        self.unbounded = np.abs(self.box).max(axis=0) >= LARGEST

    def at(self, shares: Array) -> Array:
        """The points that lie these shares of the way along each side."""
        low, high = self._warped(self.box)
        points = self._unwarped(low + shares * (high - low + self.whole))
        return np.where(self.whole, np.floor(points), points).clip(*self.box)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        points = self.at(rng.random((count, len(self.sides))))
        points[:, self.normal] = rng.standard_normal((count, self.normal.sum()))
        # Along a side without bounds, moderate values matter more than astronomical ones.
        moderate = rng.standard_cauchy((count - count // 4, self.unbounded.sum()))
        low, high = self.box[:, self.unbounded]
        anchor = np.clip(0.0, low, high)
        inward = np.where(
            low > -LARGEST, abs(moderate), np.where(high < LARGEST, -abs(moderate), 0)
        )
        points[count // 4 :, self.unbounded] = anchor + np.where(inward == 0, moderate, inward)
        return points

    def shares_at(self, points: Array) -> Array:
        """The inverse of `at`."""
        low, high = self._warped(self.box)
        reach = high - low + self.whole
        return (self._warped(points) - low + self.whole / 2) / np.where(reach > 0, reach, 1.0)

    def centres(self, boxes: Array) -> Array:
        middle = self._unwarped(self._warped(boxes).mean(axis=1))
        return np.where(self.whole, np.floor(middle), middle).clip(boxes[:, 0], boxes[:, 1])

    def filled(self, points: Array, sides: Sequence[int]) -> Array:
        """Points along some of the sides, with the middle of each other side."""
        rows = np.repeat(self.centres(self.box[None]), len(points), axis=0)
        rows[:, list(sides)] = points
        return rows

    def volumes(self, boxes: Array) -> Array:
        """Each box's share of the domain."""
        from scipy.special import ndtr

        def lengths(of: Array) -> Array:
            ends = np.where(self.normal, ndtr(of), self._warped(of))
            return np.asarray(ends[:, 1] - ends[:, 0] + self.whole)

        whole = lengths(self.box[None])
        return np.prod(lengths(boxes)[:, whole[0] > 0] / whole[:, whole[0] > 0], axis=1)

    def halves(self, boxes: Array, weights: Array | float = 1.0) -> tuple[Array, Array]:
        """Cut each box across its widest side, by weight. Also gives those too small to cut."""
        if not self.sides:
            return boxes[:0], boxes
        low, high = self._warped(boxes).swapaxes(0, 1)
        full = np.ptp(self._warped(self.box), axis=0)
        widths = (high - low) / np.where(full > 0, full, 1.0)
        finest = _FINEST * np.maximum(np.maximum(abs(low), abs(high)), 1e-4 * full)
        scores = np.where(high - low > finest, widths * weights, 0.0)
        can_cut = scores.max(axis=1) > 0
        sides, kept = scores[can_cut].argmax(axis=1), boxes[can_cut]
        rows, pairs = np.arange(len(kept)), np.stack([kept, kept], axis=1)
        cuts = self.centres(kept)[rows, sides]
        pairs[rows, 0, 1, sides], pairs[rows, 1, 0, sides] = cuts, cuts + self.whole[sides]
        return pairs.reshape(-1, *boxes.shape[1:]), boxes[~can_cut]

    def divided(self, boxes: Array, count: int) -> Array:
        """The same boxes, cut until none is larger than one `count`-th of the domain."""
        done = []
        while len(boxes):
            large = self.volumes(boxes) * count > 1
            halves, smallest = self.halves(boxes[large])
            done += [boxes[~large], smallest]
            boxes = halves
        return np.concatenate([boxes, *done])

    def _warped(self, values: Array) -> Array:
        """Sides without bounds are measured in orders of magnitude."""
        return np.where(self.unbounded, np.arcsinh(values), values)

    def _unwarped(self, values: Array) -> Array:
        return np.where(self.unbounded, np.sinh(values * self.unbounded), values)
