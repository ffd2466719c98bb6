"""One episode in Gymnasium, step by step, and the pictures that Gymnasium draws of it."""

from __future__ import annotations

import io
import os
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.episodes import reset
from synth_engine.envs.policy import Policy, ProgramPolicy
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError

MOST_FRAMES = 200
FRAME_WIDTH = 360
USUAL_RATE = 30

# pygame's state is global, and closing one environment ends it for all.
_drawing = threading.Lock()


@dataclass(frozen=True)
class Start:
    """An episode's seed. With `state`, the episode begins there, and shows `observation`."""

    seed: int
    starts: str = "gymnasium"
    state: tuple[float, ...] | None = None
    observation: tuple[float, ...] = ()


@dataclass(frozen=True)
class Trace:
    """There is one more observation than there are actions and rewards."""

    observations: Array
    actions: Array
    rewards: Array


@dataclass(frozen=True)
class Film:
    """JPEG frames: one every `stride` steps, and the last."""

    frames: tuple[bytes, ...]
    stride: int


@dataclass(frozen=True)
class Abilities:
    renders: bool
    # Steps a second at natural speed.
    rate: float
    starts_anywhere: bool


@lru_cache(maxsize=64)
def abilities(task: Task) -> Abilities:
    env = task.factory()
    observation, _ = env.reset(seed=0)
    # Gymnasium's toy-text environments keep their state's number, and nothing else, in `s`.
    kept = getattr(env.unwrapped, "s", None)
    is_toy_text = isinstance(kept, int | np.integer) and np.array_equal(int(kept), observation)
    return Abilities(
        renders="rgb_array" in env.metadata.get("render_modes", ()),
        rate=env.metadata.get("render_fps") or USUAL_RATE,
        starts_anywhere=bool(task.simulator) or is_toy_text,
    )


def trace(task: Task, policy: Policy, start: Start) -> Trace:
    env = task.make_env()
    observations, actions, rewards = [np.atleast_1d(_begin(task, env, start))], [], []
    act = policy.act_once if isinstance(policy, ProgramPolicy) else lambda row: policy(row[None])[0]
    ended = False
    while not ended:
        action = np.asarray(act(observations[-1]))
        observation, reward, terminated, truncated, _ = env.step(_for_env(task, action))
        observations.append(np.array(observation, ndmin=1))
        actions.append(action)
        rewards.append(float(reward))
        ended = terminated or truncated
    return Trace(np.array(observations), np.array(actions), np.array(rewards))


def film(task: Task, actions: Array, start: Start) -> Film:
    """Replay the actions of a trace. With none, the film is the first picture alone."""
    # Some environments open pygame's display and mixer even to draw into an array.
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    stride = max(1, -(-len(actions) // MOST_FRAMES))
    with _drawing, task.make_env("rgb_array") as env:
        _begin(task, env, start)
        frames = [_jpeg(env.render())]
        for step, action in enumerate(actions, 1):
            env.step(_for_env(task, action))
            if step % stride == 0 or step == len(actions):
                frames.append(_jpeg(env.render()))
    return Film(tuple(frames), stride)


def _begin(task: Task, env: Any, start: Start) -> Any:
    observation = reset(env, start.seed, start.starts)
    if start.state is None:
        return observation
    if not abilities(task).starts_anywhere:
        raise PolicyscopeError(f"{task.env_id} cannot start from a chosen state.")
    if task.simulator:
        env.unwrapped.state = np.array(start.state)
    else:
        env.unwrapped.s = int(start.observation[0])
    return np.array(start.observation, dtype=task.observation_space.dtype)


def _for_env(task: Task, action: Any) -> Any:
    return int(action) if task.discrete else action


def _jpeg(pixels: Any) -> bytes:
    import pygame

    height, width, _ = pixels.shape
    picture = pygame.image.frombytes(pixels.tobytes(), (width, height), "RGB")
    if width > FRAME_WIDTH:
        picture = pygame.transform.smoothscale_by(picture, FRAME_WIDTH / width)
    file = io.BytesIO()
    pygame.image.save(picture, file, "frame.jpg")
    return file.getvalue()
