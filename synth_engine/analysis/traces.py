"""One episode in Gymnasium, step by step, and the pictures of it."""

from __future__ import annotations

import io
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from synth_engine.analysis.bodies import Bodies, Shape, has_bodies
from synth_engine.arrays import Array
from synth_engine.envs import watch
from synth_engine.envs.episodes import AnyPolicy
from synth_engine.envs.policy import start
from synth_engine.envs.scenarios import Scenario
from synth_engine.envs.stepping import Episode, open_episode
from synth_engine.envs.task import Task

MOST_FRAMES = 200
MOST_POSES = 500
FRAME_WIDTH = 360
USUAL_RATE = 30

Frame = TypeVar("Frame")

# pygame's state is global, and closing one environment ends it for all.
_drawing = threading.Lock()


@dataclass(frozen=True)
class Trace:
    """There is one more observation than there are actions and rewards."""

    # What the policy saw, and the same without any sensor noise.
    observations: Array
    true_observations: Array
    actions: Array
    rewards: Array


@dataclass(frozen=True)
class Film:
    """One frame every `stride` steps, and the last. Each is a JPEG, or the poses of `shapes`."""

    frames: tuple[Any, ...]
    stride: int
    shapes: tuple[Shape, ...] = ()


@dataclass(frozen=True)
class Abilities:
    renders: bool
    has_bodies: bool
    # Steps a second at natural speed.
    rate: float
    # Gymnasium's toy-text environments keep their state's number, and nothing else, in `s`.
    is_toy_text: bool


@lru_cache(maxsize=64)
def abilities(task: Task) -> Abilities:
    with open_episode(task, 0) as episode:
        env = episode.env
        kept = getattr(env.unwrapped, "s", None)
        return Abilities(
            renders=has_bodies(env) or "rgb_array" in env.metadata.get("render_modes", ()),
            has_bodies=has_bodies(env),
            rate=env.metadata.get("render_fps") or USUAL_RATE,
            is_toy_text=isinstance(kept, int | np.integer)
            and episode.observation.tolist() == [kept],
        )


def trace(task: Task, policy: AnyPolicy, scenario: Scenario, starts: str = "gymnasium") -> Trace:
    act, only = start(policy, 1), np.zeros(1, np.int64)
    with open_episode(task, scenario, starts) as episode:
        seen, truths, actions, rewards = [episode.observation], [episode.true_observation], [], []
        while not episode.done:
            actions.append(np.ravel(act(episode.observation[None], only)).copy())
            episode.step(actions[-1])
            seen.append(episode.observation)
            truths.append(episode.true_observation)
            rewards.append(episode.reward)
    return Trace(*map(np.array, (seen, truths, actions, rewards)))


def film(task: Task, actions: Array, scenario: Scenario, starts: str = "gymnasium") -> Film:
    """Replay the actions of a trace. With none, the film is the first picture alone."""
    if abilities(task).has_bodies:
        with open_episode(task, scenario, starts) as episode:
            bodies = Bodies(episode.env)
            return Film(*_replay(episode, actions, bodies.poses, MOST_POSES), bodies.shapes)
    # Some environments open pygame's display and mixer even to draw into an array.
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    with _drawing, open_episode(task, scenario, starts, "rgb_array") as episode:

        def picture() -> bytes:
            with watch.inside(f"{task.env_id} failed to draw itself"):
                return _jpeg(episode.env.render())

        return Film(*_replay(episode, actions, picture, MOST_FRAMES))


def _replay(
    episode: Episode, actions: Array, take: Callable[[], Frame], most: int
) -> tuple[tuple[Frame, ...], int]:
    stride, frames = max(1, -(-len(actions) // most)), [take()]
    for step, action in enumerate(actions, 1):
        episode.step(action)
        if step % stride == 0 or step == len(actions):
            frames.append(take())
    return tuple(frames), stride


def _jpeg(pixels: Any) -> bytes:
    import pygame

    height, width, _ = pixels.shape
    picture = pygame.image.frombytes(pixels.tobytes(), (width, height), "RGB")
    if width > FRAME_WIDTH:
        picture = pygame.transform.smoothscale_by(picture, FRAME_WIDTH / width)
    file = io.BytesIO()
    pygame.image.save(picture, file, "frame.jpg")
    return file.getvalue()
