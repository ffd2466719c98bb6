"""A finite Markov decision process, stored sparsely.

Taking action a in state s earns r(s, a) on average, and leads to s′ with probability p(s′ | s, a).
What a row of p lacks of 1 is the probability that the episode ends. The optimal values solve

    V(s) = max over a of  r(s, a) + γ Σ p(s′ | s, a) V(s′).

A terminal state is one where every action ends the episode; its reward there is its value.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.errors import LimitError


@dataclass(frozen=True, eq=False)
class Mdp:
    """Row `s * actions + a` has the entries from `offsets[row]` up to `offsets[row + 1]`.

    No row names a successor twice or with probability 0. Indices are uint32: Numba then leaves
    out its test for negative ones.
    """

    offsets: Array
    successors: Array
    probabilities: Array
    # (states, actions); −inf where a state does not offer the action.
    rewards: Array
    # (states, actions): whether the episode can end on this step.
    can_end: Array
    # (states,): where there is nothing to choose.
    terminal: Array
    start: Array | None = None
    state_names: Sequence[str] = ()

    @property
    def states(self) -> int:
        return int(self.rewards.shape[0])

    @property
    def actions(self) -> int:
        return int(self.rewards.shape[1])

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        """What the kernels read."""
        return self.offsets, self.successors, self.probabilities, self.rewards

    @cached_property
    def offered(self) -> Array:
        return self.rewards > -np.inf

    def name_of(self, state: int) -> str:
        return self.state_names[state] if len(self.state_names) else str(state)

    def start_value(self, values: Array) -> float | None:
        return None if self.start is None else float(self.start @ values)


def check_size(states: int, actions: int, transitions: int) -> None:
    for count, limit, noun in (
        (states, limits.MDP_STATES, "states"),
        (actions, limits.ACTIONS, "actions"),
        (transitions, limits.MDP_TRANSITIONS, "transitions"),
        (states * actions, limits.MDP_TRANSITIONS, "pairs of a state and an action"),
    ):
        if count > limit:
            raise LimitError(f"The MDP has {count:,} {noun}. The limit is {limit:,}.")
