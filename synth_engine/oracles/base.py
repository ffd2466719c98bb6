"""What the search asks of an oracle."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from synth_engine.arrays import Array

if TYPE_CHECKING:
    from synth_engine.envs.policy import Actor


class Oracle(ABC):
    """A deterministic policy for one task. Its methods take raw observations, one per row.

    To an oracle with memory, each such row is the first of an episode. `start` follows episodes.
    """

    # Whether it pickles, and a copy in another process acts the same.
    portable = False
    has_memory = False
    # Whether it has a single memory, and so cannot follow several episodes at once.
    one_at_a_time = False

    @abstractmethod
    def act(self, observations: Array) -> Array:
        """Actions as the environment takes them: (rows,) integers or (rows, actions) floats."""

    def start(self, episodes: int) -> Actor:
        """An actor for so many new episodes."""
        return lambda observations, running: self.act(observations)

    def preferences(self, observations: Array) -> Array | None:
        """Q-values or logits, (rows, choices), if the oracle has them for its discrete actions."""
        return None

    def q_values(self, observations: Array) -> Array | None:
        """Q-values, (rows, choices), of the continuous actions that the oracle chooses among."""
        return None
