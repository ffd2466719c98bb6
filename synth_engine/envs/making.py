"""Making environments, and finding out how long their episodes last and what they depend on."""

from __future__ import annotations

import copy
import inspect
import itertools
import math
import random
import re
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from synth_engine import limits
from synth_engine.envs import robots, spaces, wrappers
from synth_engine.envs.attributes import layers, numbers_in
from synth_engine.envs.wrappers import time_limits
from synth_engine.errors import PolicyscopeError

Env = gym.Env[Any, Any]
Factory = Callable[..., Env]
HORIZON_ARGUMENT = "max_episode_steps"

# Their `reset` has been read, and leaves nothing of the last episode. Others are made anew.
_OWN = "synth_engine.mdp.environments"
_FORGETFUL = (
    "gymnasium.envs.classic_control.",
    "gymnasium.envs.toy_text.",
    "gymnasium.envs.box2d.lunar_lander",
    "gymnasium.envs.mujoco.",
    _OWN,
)
_FEWEST_PROBES, _PROBE_STEPS, _SHORTEST_FIXED = 3, 300, 10
_STEP_FOR_STEP = (
    gym.ObservationWrapper,
    gym.ActionWrapper,
    gym.RewardWrapper,
    gym.wrappers.FrameStackObservation,
    wrappers.TimeFeature,
)
_CHECKERS = (gym.wrappers.PassiveEnvChecker, gym.wrappers.OrderEnforcing)
_NO_PARAMETER = re.compile(r"_|screen_|render|camera|width$|height$|max_episode_steps$")
# Gymnasium's own advice would install what does not fit.
_ABSENT = {
    "Box2D": "This environment needs Box2D, which is built only for x86 Linux and macOS, with "
    "Python 3.11 to 3.13.",
    **dict.fromkeys(
        ("mujoco", "imageio"),
        'Robots need MuJoCo. In Policyscope\'s folder, run: pip install ".[mujoco]" '
        "(or make mujoco, if you use make run).",
    ),
}
_global_generators = threading.RLock()


@dataclass(frozen=True, eq=False)
class Maker:
    """Makes new environments from a function or a spec, which a worker's registry may lack."""

    source: EnvSpec | Factory
    kwargs: Mapping[str, Any]

    def __call__(self, **changed: Any) -> Env:
        kwargs = {**self.kwargs, **changed}
        chosen = kwargs.pop(wrappers.ARGUMENT, ())
        with warnings.catch_warnings():
            # Box2D's bindings warn as they load, and crash if warnings are errors.
            warnings.simplefilter("ignore")
            creator = self.creator
            robots.quieten()
            if isinstance(self.source, EnvSpec):
                spec = replace(self.source, order_enforce=False)
                env = gym.make(spec, disable_env_checker=True, **copy.deepcopy(kwargs))
            else:
                limit = kwargs.pop(HORIZON_ARGUMENT, None)
                env = environment(creator(**kwargs))
                env = gym.wrappers.TimeLimit(env, limit) if limit else env
            return wrappers.wrap(_unchecked(env), chosen)

    @property
    def creator(self) -> Any:
        entry: Any = getattr(self.source, "entry_point", self.source)
        try:
            return entry if callable(entry) else load_env_creator(entry)
        except (ImportError, gym.error.DependencyNotInstalled) as error:
            if advice := _ABSENT.get(getattr(error.__cause__ or error, "name", "")):
                raise PolicyscopeError(advice) from error
            raise

    def is_reusable(self, env: Env) -> bool:
        spec = self.source
        return (
            isinstance(spec, EnvSpec)
            and str(spec.entry_point).startswith(_FORGETFUL)
            and not spec.additional_wrappers
            and type(env.unwrapped) is self.creator
        )

    def keywords(self, env: Env) -> dict[str, Any]:
        """The keyword arguments that it takes, with the values that it uses."""
        passed_on = _defaults(type(env.unwrapped)) if _takes_any(self.creator) else {}
        registered = self.source.kwargs if isinstance(self.source, EnvSpec) else {}
        return {**passed_on, **_defaults(self.creator), **registered, **self.kwargs}


def is_own(env: Env) -> bool:
    """Whether it is one of Policyscope's own, which plays an MDP."""
    return type(env.unwrapped).__module__ == _OWN


def parameters(made: Mapping[str, Any], env: Env, keywords: Mapping[str, Any]) -> dict[str, float]:
    """Numeric keyword arguments, then the attributes that are still as they were when `made`."""
    now = vars(env.unwrapped)
    kept = {name: value for name, value in made.items() if np.array_equal(value, now.get(name, ()))}
    return {
        name: value
        for name, value in (numbers_in(keywords) | kept | numbers_in(keywords)).items()
        if not isinstance(value, bool) and math.isfinite(value) and not _NO_PARAMETER.match(name)
    }


def lengths(env: Env, factory: Factory, given: int | None) -> tuple[int, int]:
    """The most steps that an episode is known to last, and where to cut one off."""
    if is_own(env) and not time_limits(env):
        given = given or env.get_wrapper_attr("horizon")
    stated = time_limits(env) + ([given] if given else [])
    most = min([*stated, limits.EPISODE_STEPS])
    above = itertools.takewhile(
        lambda each: type(each) is not gym.wrappers.TimeLimit, layers(env)[::-1]
    )
    if given or all(isinstance(wrapper, _STEP_FOR_STEP) for wrapper in above):
        return most, most
    # The environment ends its own episodes, if at all; or a wrapper may repeat or skip steps.
    cut = limits.EPISODE_STEPS if stated else limits.DEFAULT_EPISODE_STEPS
    if not (first := _random_episode(factory, 0)):
        return min(most, cut), cut
    steps, truncated = first
    # A random policy may well fail at the same early step a few times running.
    others = range(1, max(_FEWEST_PROBES, _PROBE_STEPS // steps))
    can_be_fixed = truncated or steps >= _SHORTEST_FIXED
    if can_be_fixed and all(_random_episode(factory, seed) == first for seed in others):
        return steps, max(steps, cut)
    cut = limits.EPISODE_STEPS if truncated and steps > cut else cut
    return min(most, cut), cut


def seed_global_generators(seed: int) -> None:
    np.random.seed(seed % 2**32)
    random.seed(seed)


@contextmanager
def global_generators_kept() -> Iterator[None]:
    """Episodes seed `random` and `np.random`. Neither the caller nor other threads notice."""
    with _global_generators:
        python, numpy = random.getstate(), np.random.get_state()
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)


def global_generators() -> tuple[Any, ...]:
    """A value that changes with every draw from `random` or `np.random`."""
    _, key, *rest = np.random.get_state()
    return random.getstate(), np.asarray(key).tobytes(), *rest


def random_steps(factory: Factory, seed: int) -> Iterator[tuple[Any, ...]]:
    """What `step` gives in one episode of random actions."""
    seed_global_generators(seed)
    with factory() as env:
        actions = copy.deepcopy(env.action_space)
        actions.seed(seed)
        env.reset(seed=seed)
        for _ in range(limits.EPISODE_STEPS):
            yield (step := env.step(spaces.unflatten(actions, actions.sample())))
            if step[2] or step[3]:
                return


def _random_episode(factory: Factory, seed: int) -> tuple[int, bool] | None:
    """Its length and whether time ran out, unless it does not end."""
    [(steps, (_, _, terminated, truncated, _))] = deque(
        enumerate(random_steps(factory, seed), 1), 1
    )
    return (steps, bool(truncated)) if terminated or truncated else None


def environment(made: Any) -> Env:
    if not isinstance(made, gym.Env):
        raise PolicyscopeError(
            f"The function must give one Gymnasium environment, but it gave {type(made).__name__}."
        )
    return made


def _unchecked(env: Any) -> Env:
    """Without Gymnasium's checking wrappers, which only cost time."""
    while type(env) in _CHECKERS:
        env = env.env
    if isinstance(env, gym.Wrapper):
        env.env = _unchecked(env.env)
    return env


def _defaults(creator: Any) -> dict[str, Any]:
    named = inspect.signature(creator).parameters.values()
    return {each.name: each.default for each in named if each.default is not each.empty}


def _takes_any(creator: Any) -> bool:
    named = inspect.signature(creator).parameters.values()
    return any(each.kind is each.VAR_KEYWORD for each in named)
