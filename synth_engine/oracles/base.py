"""What the search asks of an oracle."""

from __future__ import annotations

from abc import ABC, abstractmethod

from synth_engine.arrays import Array


class Oracle(ABC):
    """A deterministic policy for one task. Both methods take raw observations, one per row."""

    # Whether it pickles, and a copy in another process acts the same.
    portable = False

    @abstractmethod
    def act(self, observations: Array) -> Array:
        """Actions as the environment takes them: (rows,) integers or (rows, actions) floats."""

    def preferences(self, observations: Array) -> Array | None:
        """Q-values or logits, (rows, choices), if the oracle has them for its discrete actions."""
        return None

    def q_values(self, observations: Array) -> Array | None:
        """Q-values, (rows, choices), of the continuous actions that the oracle chooses among."""
        return None
