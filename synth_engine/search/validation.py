"""The scenarios that programs are compared on, and what a reference policy earns on them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from synth_engine.arrays import Array
from synth_engine.rollout.base import SEGMENTS

# Blocks below this number are for validation. Tuning and DAgger draw from the rest.
_FIRST_FRESH_BLOCK = 1 << 12
# A short episode has at least this many segments, or else this many steps.
_SHORTEST, _ENOUGH_STEPS = 3, 250
SHORT, WHOLE = 0, 1


@dataclass
class Validation:
    # The scenarios in a block, and the blocks that `reference` has played.
    block: int
    blocks: Array
    # The leading blocks that it takes to tell two good programs apart, and those that any must play
    # to join a front.
    required: int
    least: int
    # How many segments a short and a whole episode last.
    segments: tuple[int, int]
    # (SHORT | WHOLE, scenarios): the oracle's returns or, with no oracle, a program's.
    reference: Array
    # The unit of all differences in return.
    lead: float
    # About what a block of short and of whole episodes costs.
    block_work: tuple[float, float]
    # Whether a short episode is one that ends once it lags, rather than at a set step.
    is_paced: bool = False

    @classmethod
    def none(cls) -> Validation:
        """For a search that plays no episodes."""
        return cls(
            1, np.zeros(0, int), 0, 0, (SEGMENTS, SEGMENTS), np.zeros((2, 0)), 1.0, (0.0, 0.0)
        )

    def ends(self, returns: Array) -> Array:
        """Returns so far at the end of a short and of a whole episode, or as far as they go."""
        return returns[..., np.minimum(self.segments, returns.shape[-2]) - 1, :]

    def scenarios(self, places: Array) -> Array:
        """The columns of `reference` for the blocks at these places."""
        return (self.block * places[:, None] + np.arange(self.block)).ravel()


def fresh_blocks(rng: np.random.Generator, *shape: int) -> Array:
    return rng.integers(_FIRST_FRESH_BLOCK, 2**29, shape)


def short_segments(leads: Array, horizon: int, steps: float) -> int:
    """How much of an episode shows what the rest will be like, from an oracle's growing lead.

    Where its `steps` end well within the time limit, only an episode that can end tells anything.
    """
    segments = np.arange(1, SEGMENTS + 1)
    shortest = min(_SHORTEST, -(-_ENOUGH_STEPS * SEGMENTS // horizon))
    ending = 1.5 * SEGMENTS * steps / horizon if steps < horizon / 2 else 0
    shows = leads * np.sign(leads[-1]) >= abs(leads[-1]) * segments / SEGMENTS / 2
    return int(segments[shows & (segments >= max(shortest, ending))][0]) if leads[-1] else SEGMENTS
