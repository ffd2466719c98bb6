"""The tasks that a network fits: as they come, in an older version, or under a usual wrapper."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from gymnasium.spaces import Box

from synth_engine.envs import wrappers
from synth_engine.envs.catalogue import available_tasks
from synth_engine.envs.registry import registered
from synth_engine.envs.task import Task, make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.features import feature_count
from synth_engine.oracles.shape import Shape, Spaces

# The arguments of Gymnasium's robots that change what they observe.
_SWITCHES = {"use_contact_forces": True, "exclude_current_positions_from_observation": False}
_MOST_NAMED = 3


class MisfitError(PolicyscopeError):
    """The network is not one for this task. `fitting` lists those that it is for."""

    def __init__(self, message: str, fitting: Sequence[Task] = ()) -> None:
        named = " and ".join(map(_as_typed, fitting[:_MOST_NAMED]))
        super().__init__(message + f" It fits {named}." * bool(named))
        self.fitting = fitting


def check_fit(shape: Shape, task: Task, name: str) -> None:
    if misfit := shape.misfit(task):
        raise MisfitError(f"{name} {misfit}.", fitting_tasks(shape, name, task))


def fitting_tasks(shape: Shape, name: str = "", asked: Task | None = None) -> list[Task]:
    """Likeliest first: the one asked for or in the file's name, then those most like its own."""
    tasks = available_tasks()
    fitting = [task for task in tasks if not shape.misfit(task)]
    meant = [asked] if asked else []
    meant += [task for task in tasks if _mention(task, name) and task not in [*fitting, *meant]]
    adapted = _adapted(shape, meant)
    if not fitting and not adapted:
        guesses = _adapted(shape, [task for task in tasks if not shape.action_misfit(task)])
        # Some wrapper makes the sizes of nearly any network agree. Only its bounds are evidence.
        adapted = [
            task
            for task in guesses
            if wrappers.ARGUMENT not in task.kwargs
            or (isinstance(shape, Spaces) and shape.likeness(task))
        ]

    def likelihood(task: Task) -> tuple[bool, int, bool, bool, int]:
        is_asked = asked is not None and _family(task.env_id) == _family(asked.env_id)
        # Few agents are trained on the example, which has Pendulum's sizes.
        is_common, brevity = task.env_id != "Cruise-v0", -len(_family(task.env_id))
        return is_asked, _mention(task, name), shape.likeness(task), is_common, brevity

    return sorted(dict.fromkeys(fitting + adapted), key=likelihood, reverse=True)


def rescaled_tasks(spaces: Spaces, task: Task) -> list[Task]:
    """The task with its observations rescaled to the saved bounds, if they are one range."""
    saved: Any = spaces.observations
    wrapper = f"rescale_observation:{saved.low.min():g}:{saved.high.max():g}"
    return list(filter(spaces.likeness, _made(task.env_id, _wrapped(task, wrapper))))


def _adapted(shape: Shape, tasks: Iterable[Task]) -> list[Task]:
    """For each task, the least changes that make the network fit it."""
    found = []
    for task in tasks:
        for variants in (_variants(shape, task), _older_variants(shape, task)):
            fitting = [variant for variant in variants if not shape.misfit(variant)]
            found += list(filter(shape.likeness, fitting)) or fitting
            if fitting:
                break
    return found


def _variants(shape: Shape, task: Task) -> Iterator[Task]:
    if shape.action_misfit(task):
        if not isinstance(task.action_space, Box):
            return
        rescaled = _made(task.env_id, _wrapped(task, "rescale_action"))
        if not rescaled or shape.action_misfit(task := rescaled[0]):
            return
    yield task
    if not shape.observation_misfit(task):
        return
    for wrapper in _wrappers_for(shape, task):
        yield from _made(task.env_id, _wrapped(task, wrapper))
    for switch, value in _SWITCHES.items():
        if switch in task.keywords:
            yield from _made(task.env_id, {**task.kwargs, switch: value})


def _older_variants(shape: Shape, task: Task) -> Iterator[Task]:
    others = [spec for spec in registered().values() if _family(spec.id) == _family(task.env_id)]
    for spec in sorted(others, key=lambda spec: spec.version or 0, reverse=True):
        for version in _made(spec.id, {}) if spec.id != task.env_id else []:
            yield from _variants(shape, version)


def _wrappers_for(shape: Shape, task: Task) -> list[str]:
    """Those that would give the network as many numbers as it takes."""
    size = feature_count(task.observation_space)
    names = ["time_feature"] if shape.inputs == size + 1 else []
    if shape.inputs > size and shape.inputs % size == 0:
        frames = shape.inputs // size
        names += [f"frame_stack:{frames}", f"frame_stack_zeros:{frames}"]
    return names


def _wrapped(task: Task, wrapper: str) -> dict[str, Any]:
    return {**task.kwargs, wrappers.ARGUMENT: [*task.kwargs.get(wrappers.ARGUMENT, []), wrapper]}


def _made(env_id: str, kwargs: Mapping[str, Any]) -> list[Task]:
    with suppress(PolicyscopeError):
        return [make_task(env_id, kwargs)]
    return []


def _family(env_id: str) -> str:
    return env_id.rpartition("/")[2].rsplit("-v", 1)[0]


def _mention(task: Task, name: str) -> int:
    """How many letters of the file's name spell the environment's."""
    family, letters = (re.sub(r"[\W_]", "", text.lower()) for text in (_family(task.env_id), name))
    return len(family) * (family in letters)


def _as_typed(task: Task) -> str:
    return (
        f"{task.env_id} with the arguments {json.dumps(task.kwargs)}"
        if task.kwargs
        else task.env_id
    )
