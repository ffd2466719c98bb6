"""The part of a claim's domain that is proved, as a heatmap can show it."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.boxes import Domain
from synth_engine.checking.proving import Prover
from synth_engine.checking.verdicts import Region

_PAINTED_BOXES, _MOST_CUTS = 2000, 2000


class Shown(NamedTuple):
    """A variable that is `offset + factor *` one side of the domain."""

    name: str
    side: int
    offset: float = 0.0
    factor: float = 1.0


def region_of(provers: Sequence[Prover], shown: Sequence[Shown]) -> Region | None:
    """What provers over one domain have proved so far, as a share of all that they were given.

    A box is proved by each of them, whatever the sides not shown are.
    """
    boxes = np.concatenate([part for prover in provers for part in prover.proved])
    if not len(boxes):
        return None
    domain = provers[0].domain
    mean = float(domain.volumes(boxes).sum()) / len(provers)
    share = None if domain.unbounded.any() else min(mean, 1 - 1e-9)
    if not shown:
        return Region(share, (), [])
    names, sides, offsets, factors = map(list, zip(*shown, strict=True))
    visible, boxes = Domain([domain.sides[k] for k in sides]), boxes[:, :, sides]
    if len(sides) < len(domain.sides) or len(provers) > 1:
        unproved = [part for prover in provers for part in (prover.open, prover.lost)]
        boxes = clear_of(visible, np.concatenate(unproved)[:, :, sides])
    largest = boxes[np.argsort(-visible.volumes(boxes), kind="stable")[:_PAINTED_BOXES]]
    corners = np.sort(offsets + largest * factors, axis=1).tolist()
    return Region(share, tuple(names) if corners else (), corners)


def clear_of(domain: Domain, obstacles: Array) -> Array:
    """Boxes of the domain, the larger first, that share no more than a wall with any obstacle."""
    clear, waiting = [domain.box[None][:0]], deque([(domain.box, np.unique(obstacles, axis=0))])
    for _ in range(_MOST_CUTS):
        if not waiting:
            break
        box, near = waiting.popleft()
        overlaps = np.minimum(near[:, 1], box[1]) - np.maximum(near[:, 0], box[0]) + domain.whole
        near = near[np.all((overlaps > 0) | (domain.box[0] == domain.box[1]), axis=1)]
        spans = (near[:, 0] <= box[0]) & (box[1] <= near[:, 1])
        if not len(near):
            clear.append(box[None])
        elif not spans.all(axis=1).any():
            halves, _ = domain.halves(box[None], 1.0 * ~spans.all(axis=0))
            waiting.extend((half, near) for half in halves)
    return np.concatenate(clear)
