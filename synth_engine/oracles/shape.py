"""What a network says of its task, and how a given task differs from that."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, flatten_space

from synth_engine.arrays import Array
from synth_engine.envs.spaces import Space, bounds
from synth_engine.envs.task import Task
from synth_engine.oracles.features import feature_count, is_chosen, option_counts
from synth_engine.oracles.readings import CONTINUOUS_READINGS

# Some environments write the largest float32 where they mean no bound.
_UNBOUNDED = 1e30


class Shape(ABC):
    """Each misfit is the rest of a sentence that starts with the network's name, or else empty."""

    # How many numbers the network takes.
    inputs: int

    @abstractmethod
    def observation_misfit(self, task: Task) -> str: ...

    @abstractmethod
    def action_misfit(self, task: Task) -> str: ...

    @abstractmethod
    def likeness(self, task: Task) -> bool:
        """Whether all else that is known speaks for this task, among those that fit."""

    def misfit(self, task: Task) -> str:
        return self.observation_misfit(task) or self.action_misfit(task)


@dataclass(frozen=True)
class Sizes(Shape):
    """A bare network, which states only how many numbers go in and come out."""

    inputs: int
    outputs: int
    # Where they are known: how its output is read, and whether it takes one discrete state.
    reading: str | None = None
    takes_state: bool | None = None

    def observation_misfit(self, task: Task) -> str:
        space = task.observation_space
        sizes = {feature_count(space)}
        if self.takes_state is None:
            sizes.add(len(option_counts(space)))
        if self.inputs in sizes and self.takes_state in (None, isinstance(space, Discrete)):
            return ""
        taken = _count(self.inputs, "discrete state" if self.takes_state else "observation")
        return _contrast("takes", taken, task, observations_in_words(space))

    def action_misfit(self, task: Task) -> str:
        space = task.action_space
        columns = len(option_counts(space))
        if is_chosen(space):
            scores = feature_count(space)
            sizes = {None: [scores], "argmax": [scores], "index": [columns]}
        else:
            sizes = {reading: [columns] for reading in CONTINUOUS_READINGS}
            sizes[None] = [columns, 2 * columns]
            if isinstance(space, Box) and space.dtype.kind != "f":
                sizes["index"] = [columns]
        if self.outputs in sizes.get(self.reading, []):
            return ""
        units = {None: "output", "argmax": "discrete action", "index": "choice"}
        given = _count(self.outputs, units.get(self.reading, "continuous action"))
        return f"gives {given}, but {task.env_id} has {actions_in_words(space)}"

    def likeness(self, task: Task) -> bool:
        return is_chosen(task.action_space) or self.outputs == feature_count(task.action_space)


@dataclass(frozen=True)
class Spaces(Shape):
    """An agent that has kept the spaces that it was trained on."""

    observations: Space
    actions: Space
    # They are the old `gym` package's, whose bounds were others and whose wrappers kept them.
    from_gym: bool = False
    # Something other than the bounds shows that it was trained under VecFrameStack.
    stacked: bool = False

    @property
    def inputs(self) -> int:  # type: ignore[override]
        return feature_count(self.observations)

    def frames(self, task: Task) -> int:
        """How many observations VecFrameStack joined, as far as that shows."""
        space = task.observation_space
        if not all(isinstance(s, Box) and len(s.shape) == 1 for s in (space, self.observations)):
            return 1
        count, saved, own = self.inputs // space.shape[0], _ends(self.observations), _ends(space)
        # It repeats each bound in place, where every other way of stacking repeats the row.
        is_repeated = _close(saved, np.repeat(own, count, axis=1))
        return (
            count if is_repeated and (self.stacked or not _close(saved, np.tile(own, count))) else 1
        )

    def observation_misfit(self, task: Task) -> str:
        space = task.observation_space
        taken, offered = observations_in_words(self.observations), observations_in_words(space)
        if taken == offered or self.frames(task) > 1:
            return ""
        # As under FlattenObservation. One-hot choices must show in the bounds.
        is_flattened = isinstance(self.observations, Box) and self.inputs == feature_count(space)
        if is_flattened and (not option_counts(space).any() or self._has_bounds_of(task)):
            return ""
        return _contrast("takes", taken, task, offered)

    def action_misfit(self, task: Task) -> str:
        given, offered = actions_in_words(self.actions), actions_in_words(task.action_space)
        if given != offered:
            return f"gives {given}, but {task.env_id} has {offered}"
        saved, own = _ends(self.actions), _ends(task.action_space)
        if isinstance(self.actions, Box) and not _close(saved, own):
            return (
                f"was trained with actions from {_span(saved)}, but those of {task.env_id} go "
                f"from {_span(own)}"
            )
        return ""

    def likeness(self, task: Task) -> bool:
        if not np.isinf(_ends(self.observations)).all():
            return self._has_bounds_of(task)
        # `gym` left many spaces unbounded that Gymnasium bounds.
        is_same_type = self.observations.dtype == task.observation_space.dtype
        return is_same_type and (self.from_gym or self._has_bounds_of(task))

    def _has_bounds_of(self, task: Task) -> bool:
        space = task.observation_space
        if isinstance(self.observations, Box):
            space = flatten_space(space)
        # Stacks of frames differ in the order of their bounds.
        saved, own = (np.sort(_ends(each)) for each in (self.observations, space))
        return self.frames(task) > 1 or _close(saved, own)

    def sign_of_scaling(self, task: Task) -> str:
        """The Gymnasium wrapper that seems to have scaled its observations, if any does."""
        space, saved = task.observation_space, _ends(self.observations)
        if self.from_gym or not isinstance(self.observations, Box) or not isinstance(space, Box):
            return ""
        if np.isinf(saved).all():
            # Where there were no bounds to remove, its float32 still gives it away.
            narrowed = self.observations.dtype == np.float32 and space.dtype == np.float64
            return "NormalizeObservation" if narrowed or not self._has_bounds_of(task) else ""
        finite = saved[:, np.isfinite(saved).all(axis=0)]
        # Other bounds than these change with an environment's version and arguments.
        is_regular = (finite == finite[:, :1]).all() or np.isin(finite, (-1, 0, 1)).all()
        return "RescaleObservation" if is_regular and not self._has_bounds_of(task) else ""


def observations_in_words(space: Space) -> str:
    """Spaces that a network reads in the same way have the same words."""
    if isinstance(space, Discrete):
        return _count(int(space.n), "discrete state")
    if isinstance(space, Dict):
        parts = [f"{key}{_extent(part)}" for key, part in space.spaces.items()]
        return f"the keys {', '.join(parts)}"
    if isinstance(space, Box | MultiBinary):
        return _count(feature_count(space), "observation")
    return f"observations of sizes {np.maximum(option_counts(space), 1).tolist()}"


def actions_in_words(space: Space) -> str:
    if isinstance(space, Discrete):
        return _count(int(space.n), "discrete action")
    if isinstance(space, MultiDiscrete):
        return f"choices among {option_counts(space).tolist()} options"
    unit = "on/off action" if isinstance(space, MultiBinary) else "continuous action"
    return _count(len(option_counts(space)), unit)


def _extent(space: Space) -> str:
    return "" if feature_count(space) == 1 else f" ({observations_in_words(space)})"


def _count(number: int, unit: str) -> str:
    return f"{number} {unit}" + "s" * (number != 1)


def _contrast(verb: str, own: str, task: Task, offered: str) -> str:
    number, _, unit = offered.partition(" ")
    same_unit = number.isdecimal() and own.partition(" ")[2] == unit
    return f"{verb} {own}, but {task.env_id} has {number if same_unit else offered}"


def _ends(space: Space) -> Array:
    ends = np.array(bounds(space))
    return np.where(np.abs(ends) > _UNBOUNDED, np.copysign(np.inf, ends), ends)


def _span(ends: Array) -> str:
    return "{} to {}".format(*ends.astype(np.float32).astype(str).astype(float).tolist())


def _close(first: Array, second: Array) -> bool:
    # Archives hold bounds as NumPy printed them, which may be rounded.
    return first.shape == second.shape and np.allclose(first, second, 1e-2, 1e-2)
