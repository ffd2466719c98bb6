"""What a network's file says of its task, and the tasks that agree with it."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
from gymnasium.spaces import Discrete

from synth_engine.envs.catalogue import available_tasks
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError

Bounds = tuple[tuple[float, ...], tuple[float, ...]]


@dataclass(frozen=True)
class Shape:
    """None marks what the file does not say."""

    # The length of an observation, or the number of states if `one_hot`.
    inputs: int
    # The number of choices, or of continuous actions.
    outputs: int | None
    one_hot: bool | None = None
    discrete: bool | None = None
    observation_bounds: Bounds | None = None
    action_bounds: Bounds | None = None

    def misfit(self, task: Task) -> str:
        """How the network and the task disagree, as the rest of a sentence; empty if they fit."""
        space, output = task.observation_space, task.signature.output
        if isinstance(space, Discrete):
            sizes = {None: (1, space.n), True: (space.n,), False: ()}[self.one_hot]
            has = f"{space.n} discrete states"
        else:
            sizes = () if self.one_hot else space.shape
            has = f"{space.shape[0]}" + " continuous observations" * bool(self.one_hot)
        if self.inputs not in sizes:
            unit = "discrete states" if self.one_hot else "observations"
            return f"takes {self.inputs} {unit}, but {task.env_id} has {has}"
        if self.discrete not in (None, task.discrete) or self.outputs not in (
            None,
            len(output.names),
        ):
            return (
                f"gives {_actions(self.outputs, self.discrete)}, but {task.env_id} has "
                f"{_actions(len(output.names), task.discrete)}"
            )
        if self.action_bounds and not _close(self.action_bounds, (output.low, output.high)):
            low, high = map(list, self.action_bounds)
            return (
                f"was trained with actions from {low} to {high}, but those of {task.env_id} go "
                f"from {list(output.low)} to {list(output.high)}"
            )
        return ""

    def check(self, task: Task, name: str) -> None:
        if misfit := self.misfit(task):
            fitting = " and ".join(other.env_id for other in self.fitting_tasks(name))
            raise PolicyscopeError(f"{name} {misfit}." + f" It fits {fitting}." * bool(fitting))

    def fitting_tasks(self, name: str = "") -> list[Task]:
        """Likeliest first: named in the file's name, then with the same observation bounds."""

        def likelihood(task: Task) -> tuple[int, bool, int]:
            family = task.env_id.rpartition("/")[2].rsplit("-v", 1)[0].lower()
            named = family in re.sub(r"[\W_]", "", name.lower())
            bounds = (tuple(task.observation_low), tuple(task.observation_high))
            alike = bool(self.observation_bounds and _close(self.observation_bounds, bounds))
            return len(family) * named, alike, -len(family)

        fitting = [task for task in available_tasks() if not self.misfit(task)]
        return sorted(fitting, key=likelihood, reverse=True)


def _actions(count: int | None, discrete: bool | None) -> str:
    kind = {None: "output", True: "discrete action", False: "continuous action"}[discrete]
    return f"{count or 'a'} {kind}" + "s" * ((count or 1) > 1)


def _close(first: Bounds, second: Bounds) -> bool:
    # Archives hold bounds as NumPy printed them, which may be rounded.
    return np.shape(first) == np.shape(second) and np.allclose(first, second, 1e-2, 1e-2)
