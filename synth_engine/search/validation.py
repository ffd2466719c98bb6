"""The scenarios that programs are compared on, and what a reference policy earns on them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from synth_engine.arrays import Array
from synth_engine.rollout.base import SEGMENTS

# Blocks below this number are for validation. Tuning and DAgger draw from the rest.
_FIRST_FRESH_BLOCK = 1 << 12
# A lead has settled once its gain per segment stays within this share of the largest.
_SETTLED = 0.2
# A short episode has at least this many segments, or else this many steps.
_SHORTEST, _ENOUGH_STEPS = 3, 250
SHORT, WHOLE = 0, 1


@dataclass
class Validation:
    # The scenarios in a block, and the blocks that `reference` has played.
    block: int
    blocks: Array
    # The leading blocks that a program must play to join a front.
    required: int
    # How many segments a short and a whole episode last.
    segments: tuple[int, int]
    # (SHORT | WHOLE, scenarios): the oracle's returns or, with no oracle, a program's.
    reference: Array
    # The unit of all differences in return.
    lead: float
    # About what a block of short and of whole episodes costs.
    block_work: tuple[float, float]

    @classmethod
    def none(cls) -> Validation:
        """For a search that plays no episodes."""
        return cls(1, np.zeros(0, int), 0, (SEGMENTS, SEGMENTS), np.zeros((2, 0)), 1.0, (0.0, 0.0))

    def ends(self, returns: Array) -> Array:
        """Returns so far at the end of a short and of a whole episode, or as far as they go."""
        return returns[..., np.minimum(self.segments, returns.shape[-2]) - 1, :]

    def scenarios(self, places: Array) -> Array:
        """The columns of `reference` for the blocks at these places."""
        return (self.block * places[:, None] + np.arange(self.block)).ravel()

    def sample(self, count: int, short: bool, rng: np.random.Generator) -> Validation:
        """Some of the blocks, perhaps with only their short episodes."""
        places = rng.permutation(len(self.blocks))[:count]
        kept = [SHORT, SHORT if short else WHOLE]
        return replace(
            self,
            blocks=self.blocks[places],
            required=len(places),
            segments=(self.segments[kept[0]], self.segments[kept[1]]),
            reference=self.reference[kept][:, self.scenarios(places)],
            block_work=(self.block_work[kept[0]], self.block_work[kept[1]]),
        )


def fresh_blocks(rng: np.random.Generator, *shape: int) -> Array:
    return rng.integers(_FIRST_FRESH_BLOCK, 2**29, shape)


def short_segments(leads: Array, horizon: int) -> int:
    """How much of an episode shows what the rest will be like, from a lead's growth over it."""
    gains = np.diff(leads, prepend=0.0)
    if not gains.any():
        return SEGMENTS
    unsettled = np.flatnonzero(np.abs(gains - gains[-1]) > _SETTLED * np.abs(gains).max())
    shortest = min(_SHORTEST, -(-_ENOUGH_STEPS * SEGMENTS // horizon))
    return int(np.clip(unsettled.max(initial=-1) + 2, shortest, SEGMENTS))
