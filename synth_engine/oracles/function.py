"""Any Python callable as an oracle."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.base import Oracle


class CallableOracle(Oracle):
    """`function(observation)` gives what `env.step` takes; if `batched`, one row per row."""

    def __init__(self, task: Task, function: Callable[[Any], Any], batched: bool = False) -> None:
        self.task, self.function, self.batched = task, function, batched

    def act(self, observations: Array) -> Array:
        space, output = self.task.observation_space, self.task.signature.output
        rows = np.array(observations, dtype=space.dtype)
        numbered = isinstance(space, Discrete)
        if self.batched:
            given = self.function(rows[:, 0] if numbered else rows)
        else:
            given = [self.function(row) for row in (rows[:, 0].tolist() if numbered else rows)]
        try:
            actions = np.array(given, dtype=np.float64).reshape(len(rows), output.width)
        except (TypeError, ValueError):
            raise PolicyscopeError(
                f"The oracle must give {output.width} number(s) per observation of "
                f"{self.task.env_id}, but it gave {repr(given if self.batched else given[0])[:80]}."
            ) from None
        if not np.isfinite(actions).all():
            raise PolicyscopeError("The oracle gave an action that is NaN or infinite.")
        if not self.task.discrete:
            return np.asarray(np.clip(actions, output.low, output.high))
        choices = range(output.first, output.first + len(output.names))
        if len(wrong := actions[~np.isin(actions, choices)]):
            raise PolicyscopeError(
                f"The oracle gave the action {wrong[0]:g}, but those of {self.task.env_id} are "
                f"{choices[0]} to {choices[-1]}."
            )
        return actions[:, 0].astype(np.int64)
