"""Any Python callable as an oracle. If it has `reset()`, it has memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs import spaces
from synth_engine.envs.policy import Actor
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles import features
from synth_engine.oracles.base import Oracle


class ResettableOracle(Oracle):
    """Something of the caller's, whose one memory, if it has any, is cleared by its `reset()`."""

    def __init__(self, source: Any, respond: Callable[[Array], Array]) -> None:
        self._respond = respond
        # A bound method's memory is its object's.
        resets = (getattr(o, "reset", None) for o in (source, getattr(source, "__self__", None)))
        self._reset = next(filter(callable, resets), None)
        self.has_memory = self.one_at_a_time = self._reset is not None

    def act(self, observations: Array) -> Array:
        if not self.has_memory:
            return self._respond(observations)
        return np.concatenate([self.start(1)(row[None], np.zeros(1, int)) for row in observations])

    def start(self, episodes: int) -> Actor:
        if self._reset:
            if episodes > 1:
                raise ValueError("An oracle with reset() follows one episode at a time.")
            self._reset()
        return lambda observations, running: self._respond(observations)


class CallableOracle(ResettableOracle):
    """`function(observation)` gives what `env.step` takes; if `batched`, one row per row."""

    def __init__(self, task: Task, function: Callable[[Any], Any], batched: bool = False) -> None:
        super().__init__(function, self._actions)
        self.task, self.function, self.batched = task, function, batched
        self._low, self._high = spaces.bounds(task.action_space)
        self._whole = spaces.whole_columns(task.action_space)
        self._is_chosen = features.is_chosen(task.action_space)

    def _actions(self, observations: Array) -> Array:
        space, rows = self.task.observation_space, np.asarray(observations)
        if self.batched:
            given = self.function(features.as_batch(space, rows))
        else:
            given = list(map(self.function, map(spaces.unflattener(space), rows.tolist())))
        actions = self._as_rows(given, len(rows))
        if not np.isfinite(actions).all():
            raise PolicyscopeError("The oracle gave an action that is NaN or infinite.")
        allowed = np.where(self._whole, np.rint(actions), actions).clip(self._low, self._high)
        if self._is_chosen and (allowed != actions).any():
            row, column = np.argwhere(allowed != actions)[0]
            raise PolicyscopeError(
                f"The oracle gave the action {actions[row, column]:g}, but those of "
                f"{self.task.env_id} are {self._low[column]:g} to {self._high[column]:g}."
            )
        return self.task.typed(allowed)

    def _as_rows(self, given: Any, count: int) -> Array:
        space, width = self.task.action_space, len(self._low)
        is_nested = not self.batched and not isinstance(space, spaces.NUMERIC)
        try:
            flat = [spaces.flatten(space, each) for each in given] if is_nested else given
            return np.array(flat, dtype=np.float64).reshape(count, width)
        except (TypeError, ValueError, LookupError):
            raise PolicyscopeError(
                f"The oracle must give {width} number(s) per observation of "
                f"{self.task.env_id}, but it gave {repr(given if self.batched else given[0])[:80]}."
            ) from None
