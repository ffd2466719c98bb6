"""The physics of a task, written once for NumPy and for the compiled kernels."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError

State = tuple[Any, ...]
Parameters = Mapping[str, Any]
Box = tuple[tuple[float, ...], tuple[float, ...]]


def wrap(xp: Any, angle: Any) -> Any:
    """The same direction, within [−π, π]."""
    return angle - math.tau * xp.rint(angle * (1 / math.tau))


def _state_itself(xp: Any, state: State) -> State:
    return state


def _columns(observations: Array) -> State:
    return tuple(np.asarray(observations, np.float64).T)


@dataclass(frozen=True)
class Simulator:
    """Functions take an array namespace first. A state is a tuple of arrays, one per variable."""

    state_names: tuple[str, ...]
    state_low: tuple[float, ...]
    state_high: tuple[float, ...]
    periodic: tuple[bool, ...]
    # Start states are uniform in a box; `gymnasium` names the environment's own.
    starts: Mapping[str, Box]
    # (xp, state, action, parameters) -> (state, reward, 1 where terminated)
    step: Callable[[Any, State, Any, Parameters], tuple[State, Any, Any]]
    observe: Callable[[Any, State], State] = _state_itself
    state_of: Callable[[Array], State] = _columns
    # The environment's keyword arguments, with their defaults.
    parameters: Mapping[str, float] = field(default_factory=dict)
    # No step earns more than the first, plus the second once. They let a race end early.
    best_reward: float = 0.0
    best_bonus: float = 0.0
    # About how many program instructions a step is worth, for budgets that are counted in work.
    work: int = 14

    def sample_starts(
        self, rng: np.random.Generator, count: int, starts: str = "gymnasium"
    ) -> State:
        if starts not in self.starts:
            raise PolicyscopeError(f"This environment has no {starts!r} start states.")
        low, high = np.array(self.starts[starts])
        return tuple((low + (high - low) * rng.random((count, len(low)))).T)
