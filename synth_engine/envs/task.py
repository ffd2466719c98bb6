"""A task: an environment, and how programs read its observations and drive its actions."""

from __future__ import annotations

import copy
import hashlib
import json
import uuid
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Discrete

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.envs import making, names, spaces, watch, watchdog, wrappers
from synth_engine.envs.attributes import numbers_in
from synth_engine.envs.copying import Snapshot
from synth_engine.envs.making import HORIZON_ARGUMENT as HORIZON_ARGUMENT
from synth_engine.envs.registry import TABLE_ID, find_spec
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.language.dsl import Dsl
from synth_engine.language.signature import Output, Signature
from synth_engine.language.units import Units, units

Env = gym.Env[Any, Any]
# Arguments that are not passed on to the environment.
_OWN_ARGUMENTS = (HORIZON_ARGUMENT, wrappers.ARGUMENT)
_SMALLEST_IMAGE = 16
# An id that is registered again, as in a notebook, is another task.
_specs: dict[str, list[EnvSpec]] = {}
# These would open a window or read a file on the server.
_FORBIDDEN_ARGUMENTS = ("render_mode", "xml_file", "id", "disable_env_checker")


@dataclass(frozen=True)
class Task:
    """Tasks with the same `key` are the same task. Build one with `make_task` or `as_task`."""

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
        if not isinstance(self.observation_space, Discrete):
            return values
        columns = []
        for variable in self.signature.inputs:
            column = values[:, variable.source]
            if variable.digit and variable.digit[1]:
                column = column // variable.digit[0] % variable.digit[1]
            if variable.at is not None:
                column = (column == variable.at).astype(np.float64)
            columns.append(column)
        return np.stack(columns, axis=1)

    def typed(self, actions: Array) -> Array:
        """Rows of actions as a policy gives them: (rows,) choices, or in the space's own type."""
        return np.asarray(actions.reshape(-1) if self.discrete else actions, self.action_type)

    def actions(self, outputs: Array) -> Array:
        """The actions for outputs from −1 to 1, as a network gives them, or for choices from 0."""
        return self.typed(self._scaled.actions(outputs))

    def outputs(self, actions: Array) -> Array:
        """The inverse of `actions`, which puts actions of any units on one scale."""
        return self._scaled.outputs(actions)

    @property
    def scaling(self) -> tuple[Array, Array, Array, Array]:
        scaled = self._scaled
        return scaled.lowest, scaled.highest, scaled.offset, scaled.factor

    @cached_property
    def _scaled(self) -> Units:
        return units(self.signature.output, Dsl("", (), scaled_actions=True))


def as_task(env: Any, kwargs: Mapping[str, Any] | None = None) -> Task:
    """The task of an id, an environment, or a function that makes one. For Python callers only."""
    if isinstance(env, str):
        return make_task(env, kwargs)
    if isinstance(env, Task) and not kwargs:
        return env
    if not (isinstance(env, gym.Env) or callable(env)):
        raise PolicyscopeError(
            "An environment is an id, one Gymnasium environment, or a function that makes one, "
            f"not {type(env).__name__}."
        )
    given = dict(kwargs or {})
    _check_own_arguments(given)
    own = {name: given.pop(name) for name in _OWN_ARGUMENTS if name in given}
    made = env
    if not isinstance(env, gym.Env):
        with watch.inside("The environment could not be made"), making.global_generators_kept():
            made, another = (making.environment(env(**given)) for _ in range(2))
        if made.unwrapped is another.unwrapped:
            env, given = made, {}
    elif given:
        raise PolicyscopeError(
            f"This environment is made already, so it cannot take {', '.join(given)}. Pass its id, "
            "or a function that makes it."
        )
    spec, source = made.unwrapped.spec, Snapshot(env) if isinstance(env, gym.Env) else env
    name, maker = (
        spec.id if spec else type(made.unwrapped).__name__,
        making.Maker(source, given | own),
    )
    return task_of(name, maker, None, given | own, f"{name} {uuid.uuid4().hex}")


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
    spec = find_spec(env_id)
    if not (known := _specs.setdefault(spec.id, [])) or known[-1] is not spec:
        known.append(spec)
    return _registered_task(spec.id, text, len(known))


def task_of(
    env_id: str,
    factory: Callable[..., Env],
    horizon: int | None = None,
    kwargs: Mapping[str, Any] | None = None,
    key: str | None = None,
) -> Task:
    """The task of any environment. `key` must tell it from all others."""
    maker = factory if isinstance(factory, making.Maker) else making.Maker(factory, {})
    given = f" with {json.dumps(kwargs, default=repr)[:200]}" if kwargs else ""
    with watch.inside(f"{env_id} does not run{given}"), making.global_generators_kept():
        making.seed_global_generators(0)
        with closing(maker()) as env:
            observations, actions = env.observation_space, env.action_space
            _check_observations(env_id, observations)
            _check_actions(env_id, actions)
            made, sampled = numbers_in(vars(env.unwrapped)), copy.deepcopy(actions)
            sampled.seed(0)
            env.reset(seed=0)
            info = env.step(spaces.unflatten(actions, sampled.sample()))[4]
            keywords = maker.keywords(env)
            horizon, step_limit = making.lengths(env, maker, horizon)
            return Task(
                key=key or env_id,
                env_id=env_id,
                kwargs=dict(kwargs or {}),
                horizon=horizon,
                signature=Signature(names.input_names(env, maker), _output(env, maker)),
                observation_space=observations,
                action_space=actions,
                factory=maker,
                step_limit=step_limit,
                keywords=keywords,
                parameters=making.parameters(made, env, keywords),
                info_names=tuple(numbers_in(info)),
                reusable=maker.is_reusable(env),
            )


@lru_cache(maxsize=512)
def _registered_task(env_id: str, kwargs_text: str, registration: int) -> Task:
    kwargs = json.loads(kwargs_text)
    for name in _FORBIDDEN_ARGUMENTS:
        if name in kwargs:
            raise PolicyscopeError(f"The keyword argument {name} cannot be set here.")
    if kwargs.get("map_name", "") is None and not kwargs.get("desc"):
        raise PolicyscopeError("That lake would be different each time. Give its map as desc.")
    _check_own_arguments(kwargs)
    digest = hashlib.sha256(kwargs_text.encode()).hexdigest()
    maker = making.Maker(find_spec(env_id), kwargs)
    with watchdog.making(key := f"{env_id} {digest}" + "+" * (registration - 1)):
        return task_of(env_id, maker, None, kwargs, key)


def _check_own_arguments(kwargs: Mapping[str, Any]) -> None:
    wrappers.parse(kwargs.get(wrappers.ARGUMENT, ()))
    horizon = kwargs.get(HORIZON_ARGUMENT, 1)
    if type(horizon) is not int or not 1 <= horizon <= limits.EPISODE_STEPS:
        raise LimitError(
            f"{HORIZON_ARGUMENT} must be a whole number from 1 to {limits.EPISODE_STEPS:,}."
        )


def _check_observations(env_id: str, space: spaces.Space) -> None:
    leaves = spaces.leaves(space)
    for leaf in leaves:
        where = "".join(f"[{key!r}]" for key in leaf.path)
        what = f"The observation{where} of {env_id} is"
        if not isinstance(leaf.space, spaces.NUMERIC):
            raise PolicyscopeError(
                f"{what} a {type(leaf.space).__name__}. Programs read a fixed number of numbers: "
                "Box, Discrete, MultiDiscrete and MultiBinary spaces, and Dicts and Tuples of them."
            )
        if _is_image(leaf.space):
            sides = "×".join(map(str, leaf.space.shape or ()))
            raise PolicyscopeError(
                f"{what} an image of {sides}. Programs read named quantities, not images: observe "
                "the state instead."
            )
    if not leaves:
        raise PolicyscopeError(f"{env_id} has no observations.")
    if (count := leaves[-1].columns.stop) > limits.OBSERVATIONS:
        raise LimitError(
            f"{env_id} has {count:,} observations; the limit is {limits.OBSERVATIONS}."
        )


def _is_image(space: Any) -> bool:
    if not isinstance(space, Box) or len(space.shape) < 2:
        return False
    if space.low.size > limits.OBSERVATIONS:
        return sum(side >= _SMALLEST_IMAGE for side in space.shape) >= 2
    return len(space.shape) > 2 and space.dtype == np.uint8 and bool((space.high == 255).all())


def _check_actions(env_id: str, space: spaces.Space) -> None:
    if not isinstance(space, spaces.NUMERIC):
        raise PolicyscopeError(
            f"The actions of {env_id} are a {type(space).__name__}. Programs drive a Box, "
            "Discrete, MultiDiscrete or MultiBinary space."
        )
    count = int(space.n) if isinstance(space, Discrete) else spaces.leaves(space)[0].columns.stop
    if count > limits.ACTIONS:
        raise LimitError(f"{env_id} has {count:,} actions; the limit is {limits.ACTIONS}.")


def _output(env: Env, maker: making.Maker) -> Output:
    space, labels = env.action_space, names.action_names(env, maker)
    if isinstance(space, Discrete):
        codes = tuple(getattr(env.unwrapped, "action_codes", ())) if making.is_own(env) else ()
        return Output("discrete", labels, first=int(space.start), codes=codes)
    low, high = spaces.bounds(space)
    return Output(
        "integer" if spaces.whole_columns(space).all() else "continuous",
        labels,
        tuple(low.tolist()),
        tuple(high.tolist()),
        dtype=str(space.dtype),
        shape=None if spaces.is_flat(space) else space.shape,
    )
