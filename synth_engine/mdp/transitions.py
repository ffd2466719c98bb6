"""An MDP as people write it down: a list of what can happen. It is checked, then compiled."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any
from zipfile import ZIP_DEFLATED

import numpy as np

from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.files import reading
from synth_engine.mdp.model import Mdp, check_size
from synth_engine.packing import Format

FORMAT = Format("The stored MDP", "a table of transitions", version=1, compression=ZIP_DEFLATED)
# Thirds typed as 0.3333 pass, and are scaled to sum to 1.
PROBABILITY_SLACK = 2e-4
LARGEST_REWARD = 1e100

COLUMN_TYPES = {
    "state": np.int32,
    "action": np.int32,
    "successor": np.int32,
    "probability": np.float64,
    "reward": np.float64,
    "ends": np.bool_,
}
Outcome = tuple[int, int, int, float, float, bool]


@dataclass(frozen=True, eq=False)
class Transitions:
    """The first six arrays have one entry per outcome. A state without outcomes is terminal."""

    state: Array
    action: Array
    successor: Array
    probability: Array
    reward: Array
    # The episode ends with this outcome, so its successor's value does not count.
    ends: Array
    state_names: Array
    action_names: Array
    # Per state: the probability of starting there, and what it is worth if it is terminal.
    start: Array | None = None
    terminal_values: Array | None = None
    # What the user is told of how a file was read. It is not stored.
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        outcomes: Iterable[Outcome],
        state_names: Iterable[object],
        action_names: Iterable[str],
        start: Array | None = None,
    ) -> Transitions:
        table = np.fromiter(outcomes, dtype=list(COLUMN_TYPES.items()))
        columns: dict[str, Any] = {name: table[name].copy() for name in COLUMN_TYPES}
        return cls(
            **columns,
            state_names=np.array([str(name) for name in state_names]),
            action_names=np.array(list(action_names)),
            start=start,
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.state_names), len(self.action_names)

    @property
    def rows(self) -> Array:
        return self.state.astype(np.int64) * self.shape[1] + self.action

    def compile(self) -> Mdp:
        from scipy.sparse import csr_array

        self._check_numbers()
        states, actions = self.shape
        rows = self.rows

        def per_pair(weights: Array | None) -> Array:
            return np.bincount(rows, weights, states * actions).reshape(states, actions)

        offered, totals = per_pair(None) > 0, per_pair(self.probability)
        self._check_totals(offered, totals)
        probability = self.probability / totals.ravel()[rows]
        possible = probability > 0

        # A state that only ever returns to itself for nothing is terminal in all but name.
        active = possible & ((self.successor != self.state) | (self.reward != 0))
        terminal = np.bincount(self.state[active], minlength=states) == 0
        rewards = np.where(offered, per_pair(probability * self.reward), -np.inf)
        rewards[terminal] = (
            0 if self.terminal_values is None else self.terminal_values[terminal, None]
        )
        can_end = (per_pair(possible & self.ends) > 0) | terminal[:, None]

        kept = possible & ~self.ends & ~terminal[self.state]
        # The conversion adds up repeated successors.
        matrix = csr_array(
            (probability[kept], (rows[kept].astype(np.int32), self.successor[kept])),
            shape=(states * actions, states),
        )
        offsets, successors = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32)
        names: list[str] = self.state_names  # type: ignore[assignment]
        return Mdp(offsets, successors, matrix.data, rewards, can_end, terminal, self.start, names)

    def with_every_action(self) -> Transitions:
        """Give a meaning to the actions that a state lacks, since a program may choose them.

        They go nowhere and earn less than any real step, so no optimal policy takes one.
        """
        offered = np.zeros(self.shape, bool)
        offered[self.state, self.action] = True
        state, action = np.nonzero(~offered & offered.any(axis=1, keepdims=True))
        # An absorbing state is left as it is, so that it stays terminal.
        playing = ~self.compile().terminal[state]
        state, action = state[playing], action[playing]
        penalty = min(self.reward.min(), 0.0) - (np.abs(self.reward).max() or 1.0)
        added = np.broadcast_arrays(state, action, state, 1.0, penalty, False)
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), extra], dtype=kind)
            for (name, kind), extra in zip(COLUMN_TYPES.items(), added, strict=True)
        }
        return replace(self, **columns)

    def to_bytes(self) -> bytes:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        del arrays["notes"]
        return FORMAT.pack({}, {name: each for name, each in arrays.items() if each is not None})

    @classmethod
    def from_bytes(cls, data: bytes) -> Transitions:
        with reading(FORMAT.name, FORMAT.expected):
            arrays: dict[str, Any] = FORMAT.unpack(data)[1]
            return cls(**arrays)

    def _pair_name(self, state: int, action: int) -> str:
        return f"action '{self.action_names[action]}' in state '{self.state_names[state]}'"

    def _check_numbers(self) -> None:
        states, actions = self.shape
        check_size(states, actions, len(self.state))
        if not len(self.state):
            raise PolicyscopeError("The MDP has no transitions.")
        if self.start is not None and self.start.shape != (states,):
            raise PolicyscopeError("The start distribution needs one probability per state.")
        # The kernels check no bounds.
        for name, count in (("state", states), ("action", actions), ("successor", states)):
            indices = getattr(self, name)
            if indices.min() < 0 or indices.max() >= count:
                raise PolicyscopeError(f"A transition's {name} is outside 0 to {count - 1}.")
        for name, sound, expected in (
            ("probability", (self.probability >= 0) & (self.probability < 1.001), "from 0 to 1"),
            ("reward", np.abs(self.reward) <= LARGEST_REWARD, f"within ±{LARGEST_REWARD:g}"),
        ):
            if not sound.all():
                at = int(np.argmin(sound))
                raise PolicyscopeError(
                    f"A {name} of {self._pair_name(self.state[at], self.action[at])} is "
                    f"{getattr(self, name)[at]:g}. It must be {expected}."
                )

    def _check_totals(self, offered: Array, totals: Array) -> None:
        wrong = np.argwhere(offered & (np.abs(totals - 1) > PROBABILITY_SLACK))
        if len(wrong):
            state, action = wrong[0]
            others = f" In all, {len(wrong):,} sums are off." if len(wrong) > 1 else ""
            raise PolicyscopeError(
                f"The probabilities of {self._pair_name(state, action)} sum to "
                f"{totals[state, action]:.6g}, not 1.{others}"
            )
