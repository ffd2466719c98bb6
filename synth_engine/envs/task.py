"""A task: an environment, and how programs read its observations and drive its actions."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Discrete

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.envs import names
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
    horizon: int = field(compare=False)
    signature: Signature = field(compare=False, repr=False)
    observation_space: Box | Discrete[Any] = field(compare=False, repr=False)
    action_space: Box | Discrete[Any] = field(compare=False, repr=False)
    # Makes the environment without a time limit; it takes `render_mode`.
    factory: Callable[..., Env] = field(compare=False, repr=False)

    def make_env(self, render_mode: str | None = None) -> Env:
        env = self.factory(render_mode=render_mode) if render_mode else self.factory()
        return gym.wrappers.TimeLimit(env, self.horizon)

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

    @property
    def observation_low(self) -> Array:
        return _bounds(self.observation_space)[0]

    @property
    def observation_high(self) -> Array:
        return _bounds(self.observation_space)[1]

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
        return np.asarray(middle + half_range * np.minimum(np.maximum(outputs, lowest), highest))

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
        low, high = _bounds(self.action_space)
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
    try:
        env = factory()
        env.reset(seed=0)
        env.action_space.seed(0)
        env.step(env.action_space.sample())
    except PolicyscopeError:
        raise
    except Exception as error:
        # An environment's own checks raise anything, assertions included.
        cause = str(error).split(" was raised from the environment creator")[0].rstrip(".")
        given = f" with {json.dumps(kwargs)[:200]}" if kwargs else ""
        raise PolicyscopeError(
            f"{env_id} does not run{given}: {cause or type(error).__name__}."
        ) from error
    observations, actions = _flat(env_id, "observations", env), _flat(env_id, "actions", env)
    signature = Signature(names.input_names(env, len(_bounds(observations)[0])), _output(env))
    env.close()
    horizon = horizon or getattr(env.unwrapped, "horizon", None) or limits.DEFAULT_EPISODE_STEPS
    steps = min(int(horizon), limits.EPISODE_STEPS)
    return Task(
        key or env_id, env_id, dict(kwargs or {}), steps, signature, observations, actions, factory
    )


@lru_cache(maxsize=64)
def _registered_task(env_id: str, kwargs_text: str) -> Task:
    kwargs = json.loads(kwargs_text)
    for name in _FORBIDDEN_ARGUMENTS:
        if name in kwargs:
            raise PolicyscopeError(f"The keyword argument {name} cannot be set here.")
    if kwargs.get("map_name", "") is None and not kwargs.get("desc"):
        raise PolicyscopeError("That lake would be different each time. Give its map as desc.")
    passed = {name: value for name, value in kwargs.items() if name != HORIZON_ARGUMENT}
    horizon = kwargs.get(HORIZON_ARGUMENT, find_spec(env_id).max_episode_steps)
    if HORIZON_ARGUMENT in kwargs and not (
        type(horizon) is int and 1 <= horizon <= limits.EPISODE_STEPS
    ):
        raise LimitError(
            f"{HORIZON_ARGUMENT} must be a whole number from 1 to {limits.EPISODE_STEPS:,}."
        )
    # The factory holds the spec, since a worker process may not have it in its registry.
    spec = dataclasses.replace(find_spec(env_id), order_enforce=False, max_episode_steps=None)
    factory = partial(_bare_env, spec, **passed)
    digest = hashlib.sha256(kwargs_text.encode()).hexdigest()
    return task_of(env_id, factory, horizon, kwargs, f"{env_id} {digest}")


def _bare_env(spec: EnvSpec, /, **kwargs: Any) -> Env:
    """The environment without Gymnasium's checking wrappers, which only cost time."""
    with warnings.catch_warnings():
        # Box2D's bindings warn as they load, and crash if warnings are errors.
        warnings.simplefilter("ignore")
        return gym.make(spec, disable_env_checker=True, **kwargs)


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
    low, high = _bounds(space)
    controls = names.action_names(env, len(low), discrete=False)
    return Output("continuous", controls, tuple(low.tolist()), tuple(high.tolist()))


def _bounds(space: Any) -> tuple[Array, Array]:
    if isinstance(space, Discrete):
        return np.array([float(space.start)]), np.array([float(space.start + space.n - 1)])
    return space.low.astype(np.float64), space.high.astype(np.float64)
