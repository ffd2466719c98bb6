"""A task: an environment, and how programs read its observations and drive its actions."""

from __future__ import annotations

import copy
import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.envs import making, names, spaces, watch
from synth_engine.envs.attributes import numbers_in
from synth_engine.envs.registry import TABLE_ID, find_spec
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.language.signature import Output, Signature

if TYPE_CHECKING:
    from synth_engine.envs.simulators import Simulator

Env = gym.Env[Any, Any]
HORIZON_ARGUMENT = "max_episode_steps"
# These would open a window or read a file on the server.
_FORBIDDEN_ARGUMENTS = ("render_mode", "xml_file", "id", "disable_env_checker")


@dataclass(frozen=True)
class Task:
    """Tasks with the same `key` are the same task. Build one with `make_task` or `task_of`."""

    key: str
    env_id: str = field(compare=False)
    kwargs: Mapping[str, Any] = field(compare=False)
    # The most steps that an episode is known to last.
    horizon: int = field(compare=False)
    signature: Signature = field(compare=False, repr=False)
    observation_space: Any = field(compare=False, repr=False)
    action_space: Any = field(compare=False, repr=False)
    # Makes a new environment as `gym.make` does, time limit included, but without its checkers.
    factory: Callable[..., Env] = field(compare=False, repr=False)
    # Where an episode is cut off if the environment has not ended it.
    step_limit: int = field(compare=False, repr=False)
    # The keyword arguments that `factory` takes, each with its value in this task.
    keywords: Mapping[str, Any] = field(compare=False, repr=False)
    # What a scenario may vary, with its usual value.
    parameters: Mapping[str, float] = field(compare=False, repr=False)
    # The numbers that `step` gives in `info`.
    info_names: tuple[str, ...] = field(compare=False, repr=False)
    # Whether it is known to keep nothing over a `reset`, and to leave the global generators alone.
    reusable: bool = field(compare=False, repr=False)

    def make_env(self, render_mode: str | None = None) -> Env:
        env = self.factory(render_mode=render_mode) if render_mode else self.factory()
        return gym.wrappers.TimeLimit(env, self.step_limit)

    @property
    def simulator(self) -> Simulator | None:
        """The compiled simulator, if there is one and it models every keyword argument."""
        from synth_engine.envs.simulators import SIMULATORS

        simulator = SIMULATORS.get(self.env_id)
        if simulator and set(self.kwargs) <= {*simulator.parameters, HORIZON_ARGUMENT}:
            return simulator
        return None

    @property
    def discrete(self) -> bool:
        return isinstance(self.action_space, Discrete)

    @cached_property
    def columns(self) -> int:
        """The length of an observation's row."""
        return len(self.observation_low)

    @cached_property
    def action_type(self) -> np.dtype[Any]:
        return np.dtype(np.int64) if self.discrete else spaces.row_type(self.action_space)

    @property
    def observation_low(self) -> Array:
        return spaces.bounds(self.observation_space)[0]

    @property
    def observation_high(self) -> Array:
        return spaces.bounds(self.observation_space)[1]

    def inputs(self, observations: Array) -> Array:
        """The values of `x1 … xn`, one row per observation."""
        values = np.asarray(observations, dtype=np.float64)
        if self.reads_observations_as_they_are:
            return values
        columns = []
        for variable in self.signature.inputs:
            column = values[:, variable.source]
            if variable.digit and variable.digit[1]:
                column = column // variable.digit[0] % variable.digit[1]
            columns.append(column)
        return np.stack(columns, axis=1)

    def actions(self, outputs: Array) -> Array:
        """What `env.step` takes for a program's outputs, (rows, width)."""
        outputs = np.where(outputs == outputs, outputs, 0.0)
        if self.discrete:
            return outputs.reshape(-1).astype(np.int64) + self.signature.output.first
        lowest, highest, middle, half_range = self.scaling
        actions = middle + half_range * np.minimum(np.maximum(outputs, lowest), highest)
        return np.asarray(actions, self.action_type)

    def outputs(self, actions: Array) -> Array:
        """The outputs with which a program takes these actions."""
        rows = np.asarray(actions, dtype=np.float64).reshape(-1, self.signature.output.width)
        if self.discrete:
            return rows - self.signature.output.first
        _, _, middle, half_range = self.scaling
        return np.asarray((rows - middle) / np.where(half_range > 0, half_range, 1.0))

    @cached_property
    def scaling(self) -> tuple[Array, Array, Array, Array]:
        """Per continuous action: the range an output is clipped to, then its offset and factor."""
        low, high = spaces.bounds(self.action_space)
        bounded = np.isfinite(low) & np.isfinite(high)
        bottom, top = np.where(bounded, low, -1.0), np.where(bounded, high, 1.0)
        return (
            np.where(bounded, -1.0, low),
            np.where(bounded, 1.0, high),
            (top + bottom) / 2,
            (top - bottom) / 2,
        )

    @cached_property
    def reads_observations_as_they_are(self) -> bool:
        reads = [(variable.source, variable.digit) for variable in self.signature.inputs]
        return reads == [(index, None) for index in range(len(self.observation_low))]


def make_task(env_id: str, kwargs: Mapping[str, Any] | None = None) -> Task:
    """The task of a registered environment. `kwargs` must be plain JSON values."""
    if not isinstance(kwargs, Mapping | None):
        raise PolicyscopeError('Keyword arguments must be a JSON object, such as {"g": 9.81}.')
    try:
        text = json.dumps(dict(kwargs or {}), sort_keys=True, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise PolicyscopeError(f"Keyword arguments must be plain JSON values: {error}.") from None
    most = limits.UPLOAD_BYTES if env_id == TABLE_ID else limits.TEXT_CHARACTERS
    if len(text) > most:
        raise LimitError(f"Keyword arguments are limited to {most:,} characters.")
    return _registered_task(find_spec(env_id).id, text)


def task_of(
    env_id: str,
    factory: Callable[..., Env],
    horizon: int | None = None,
    kwargs: Mapping[str, Any] | None = None,
    key: str | None = None,
) -> Task:
    """The task of any environment. `factory` must pickle, and `key` tell it from all others."""
    given = f" with {json.dumps(kwargs)[:200]}" if kwargs else ""
    with watch.inside(f"{env_id} does not run{given}"), making.global_generators_kept():
        making.seed_global_generators(0)
        env = factory()
        observations, actions = _flat(env_id, "observations", env), _flat(env_id, "actions", env)
        made, sampled = numbers_in(vars(env.unwrapped)), copy.deepcopy(actions)
        sampled.seed(0)
        env.reset(seed=0)
        info = env.step(sampled.sample())[4]
        inputs = names.input_names(env, len(spaces.bounds(observations)[0]))
        signature = Signature(inputs, _output(env))
        horizon, step_limit = making.lengths(env, factory, horizon)
        keywords, reusable = making.keywords(env, factory), making.is_reusable(env, factory)
        parameters = making.parameters(made, env, keywords)
        env.close()
    return Task(
        key or env_id,
        env_id,
        dict(kwargs or {}),
        horizon,
        signature,
        observations,
        actions,
        factory,
        step_limit,
        keywords,
        parameters,
        tuple(numbers_in(info)),
        reusable,
    )


@lru_cache(maxsize=64)
def _registered_task(env_id: str, kwargs_text: str) -> Task:
    kwargs = json.loads(kwargs_text)
    for name in _FORBIDDEN_ARGUMENTS:
        if name in kwargs:
            raise PolicyscopeError(f"The keyword argument {name} cannot be set here.")
    if kwargs.get("map_name", "") is None and not kwargs.get("desc"):
        raise PolicyscopeError("That lake would be different each time. Give its map as desc.")
    horizon = kwargs.get(HORIZON_ARGUMENT)
    if HORIZON_ARGUMENT in kwargs and not (
        type(horizon) is int and 1 <= horizon <= limits.EPISODE_STEPS
    ):
        raise LimitError(
            f"{HORIZON_ARGUMENT} must be a whole number from 1 to {limits.EPISODE_STEPS:,}."
        )
    factory = making.Registered(find_spec(env_id), kwargs)
    digest = hashlib.sha256(kwargs_text.encode()).hexdigest()
    return task_of(env_id, factory, None, kwargs, f"{env_id} {digest}")


def _flat(env_id: str, what: str, env: Env) -> Box | Discrete[Any]:
    space = env.observation_space if what == "observations" else env.action_space
    if isinstance(space, Discrete):
        count = int(space.n) if what == "actions" else 1
    elif isinstance(space, Box) and len(space.shape) == 1:
        count = space.shape[0]
    else:
        shape = f" of shape {space.shape}" if space.shape else ""
        raise PolicyscopeError(
            f"The {what} of {env_id} are a {type(space).__name__}{shape}. Programs need a "
            "Discrete space or a flat Box."
        )
    most = limits.ACTIONS if what == "actions" else limits.OBSERVATIONS
    if count > most:
        raise LimitError(f"{env_id} has {count:,} {what}; the limit is {most}.")
    return space


def _output(env: Env) -> Output:
    space = env.action_space
    if isinstance(space, Discrete):
        choices = names.action_names(env, int(space.n), discrete=True)
        return Output("discrete", choices, first=int(space.start))
    low, high = spaces.bounds(space)
    controls = names.action_names(env, len(low), discrete=False)
    return Output("continuous", controls, tuple(low.tolist()), tuple(high.tolist()))
