"""The usual wrappers, chosen by name and kept among the environment's arguments.

    {"wrappers": ["time_feature", "frame_stack:4"]}

The first is the innermost. All stand above the time limit, as they do after `gym.make`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import wrappers
from gymnasium.spaces import Box, Dict

from synth_engine import limits
from synth_engine.envs.attributes import layers
from synth_engine.errors import PolicyscopeError

ARGUMENT = "wrappers"
MOST_WRAPPERS = 8
MOST_FRAMES = 64
Env = gym.Env[Any, Any]


class TimeFeature(gym.Wrapper[Any, Any, Any, Any]):
    """Appends the share of the episode that is left, as sb3-contrib's TimeFeatureWrapper does."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        space: Any = env.observation_space
        # A goal environment takes it in its part "observation".
        self.in_part = isinstance(space, Dict) and "observation" in space.spaces
        box = space["observation"] if self.in_part else space
        if not (isinstance(box, Box) and len(box.shape) == 1 and box.dtype.kind == "f"):
            raise PolicyscopeError("time_feature needs observations that are a flat Box of floats.")
        self.dtype: Any = box.dtype
        low, high = (np.append(*pair).astype(box.dtype) for pair in ((box.low, 0), (box.high, 1)))
        longer = Box(low, high, dtype=self.dtype)
        self.observation_space = Dict({**space, "observation": longer}) if self.in_part else longer
        self.limit, self.steps = min(time_limits(env), default=limits.DEFAULT_EPISODE_STEPS), 0

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**options)
        self.steps = 0
        return self.timed(observation), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.steps += 1
        return self.timed(observation), reward, terminated, truncated, info

    def timed(self, observation: Any) -> Any:
        left = np.array([1 - self.steps / self.limit], self.dtype)
        if self.in_part:
            return {
                **observation,
                "observation": np.concatenate((observation["observation"], left)),
            }
        return np.concatenate((observation, left))


def time_limits(env: Env) -> list[int]:
    limited = (each for each in layers(env) if isinstance(each, wrappers.TimeLimit))
    return [int(wrapper._max_episode_steps) for wrapper in limited]


def _stack(env: Env, frames: float, padding: str = "reset") -> Env:
    if frames not in range(1, MOST_FRAMES + 1):
        raise PolicyscopeError(f"A frame stack has from 1 to {MOST_FRAMES} frames, not {frames:g}.")
    return wrappers.FrameStackObservation(env, int(frames), padding_type=padding)


def _stack_on_zeros(env: Env, frames: float) -> Env:
    space = env.observation_space
    if not isinstance(space, Box):
        return _stack(env, frames, "zero")
    stacked: Any = _stack(env, frames, "zero")
    # Gymnasium's own "zero" is the nearest bound where the space does not hold 0.
    stacked.padding_value = np.zeros(space.shape, space.dtype)
    stacked.obs_queue.extend([stacked.padding_value] * int(frames))
    return wrappers.FlattenObservation(stacked) if len(space.shape) == 1 else stacked


def _rescale(kind: Any, what: str) -> Callable[[Env, float, float], Env]:
    def wrap(env: Env, low: float, high: float) -> Env:
        space = getattr(env, f"{what}_space")
        if not (isinstance(space, Box) and space.is_bounded() and low < high):
            raise PolicyscopeError(
                f"rescale_{what} needs {what}s that are a Box with finite bounds, and a low end "
                "below the high one."
            )
        return kind(env, *(np.full(space.shape, end, space.dtype) for end in (low, high)))

    return wrap


@dataclass(frozen=True)
class Wrapper:
    label: str
    wrap: Callable[..., Env]
    # The numbers that may follow its name, each after a colon.
    defaults: tuple[float, ...] = ()


WRAPPERS = {
    "frame_stack": Wrapper("Stack frames, as Gymnasium does", _stack, (4,)),
    "frame_stack_zeros": Wrapper("Stack frames, as VecFrameStack does", _stack_on_zeros, (4,)),
    "time_feature": Wrapper("Add the share of the episode that is left", TimeFeature),
    "rescale_action": Wrapper(
        "Rescale the actions", _rescale(wrappers.RescaleAction, "action"), (-1, 1)
    ),
    "rescale_observation": Wrapper(
        "Rescale the observations", _rescale(wrappers.RescaleObservation, "observation"), (-1, 1)
    ),
    "flatten": Wrapper("Flatten the observations", wrappers.FlattenObservation),
}


def wrap(env: Env, chosen: Any) -> Env:
    for wrapper, numbers in parse(chosen):
        env = wrapper.wrap(env, *numbers)
    return env


def parse(chosen: Any) -> list[tuple[Wrapper, tuple[float, ...]]]:
    is_list = isinstance(chosen, list | tuple) and all(isinstance(text, str) for text in chosen)
    if not is_list or len(chosen) > MOST_WRAPPERS:
        raise PolicyscopeError(
            f'"{ARGUMENT}" must list up to {MOST_WRAPPERS} names, such as ["frame_stack:4"].'
        )
    return [_parse_one(text) for text in chosen]


def _parse_one(text: str) -> tuple[Wrapper, tuple[float, ...]]:
    name, *given = text.strip().split(":")
    if not (wrapper := WRAPPERS.get(name.replace("-", "_"))):
        raise PolicyscopeError(
            f"There is no wrapper {name[:40]!r}. Choose from {', '.join(WRAPPERS)}."
        )
    try:
        numbers = tuple(map(float, given)) or wrapper.defaults
    except ValueError:
        numbers = (math.nan,)
    if len(numbers) != len(wrapper.defaults) or not all(map(math.isfinite, numbers)):
        example = ":".join([name, *map(str, wrapper.defaults)])
        raise PolicyscopeError(f"The wrapper {text[:40]!r} should be written like {example}.")
    return wrapper, numbers
