"""What wrappers do to the columns of an observation or action, found by watching them at work.

Names belong to the environment or wrapper that gives them. The wrappers above it may reorder,
drop, stack or rescale, so each outer column is traced to the inner one that it follows.
"""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium.wrappers import NormalizeObservation

from synth_engine.arrays import Array
from synth_engine.envs import spaces
from synth_engine.envs.attributes import layers
from synth_engine.envs.robots import correlations
from synth_engine.envs.wrappers import MOST_FRAMES

_STEPS = 48
_MOST_COLUMNS = 2048
# Enough to tell apart columns that are equal or constant.
_JITTER = 0.01
_SAME = 1 - 1e-7
# A column that keeps its place keeps its name if it is only clipped or noisy.
_ALIKE = 0.85


class Source(NamedTuple):
    column: int
    # How many steps ago.
    lag: int = 0


@dataclass(frozen=True)
class Passage:
    """Rows of a few random steps, at the outside and at one layer within."""

    outer: Array
    inner: Array
    # For each row, its step in its episode.
    steps: Array


def can_watch(space: spaces.Space) -> bool:
    leaves = spaces.leaves(space)
    is_numeric = bool(leaves) and all(isinstance(leaf.space, spaces.NUMERIC) for leaf in leaves)
    return is_numeric and leaves[-1].columns.stop <= _MOST_COLUMNS


def watch_observations(env: Any, layer: Any) -> Passage:
    """Spoils `env`."""
    rng = np.random.default_rng(0)
    latest: list[Array] = []

    def watched(method: Any) -> Any:
        def call(*arguments: Any, **options: Any) -> tuple[Any, ...]:
            observation, *rest = method(*arguments, **options)
            observation = _jittered(observation, rng)
            latest[:] = [spaces.flatten(layer.observation_space, observation)]
            return observation, *rest

        return call

    for wrapper in layers(env):
        if isinstance(wrapper, NormalizeObservation):
            wrapper.update_running_mean = False
    layer.reset, layer.step = watched(layer.reset), watched(layer.step)
    # A stack of frames has to fill first.
    count = _STEPS + min(len(spaces.paths(env.observation_space)), MOST_FRAMES)
    rows = [(seen, latest[0], step) for seen, _, step in _random_play(env, count)]
    return Passage(*(np.array(column, np.float64) for column in zip(*rows, strict=True)))


def watch_actions(env: Any, layer: Any) -> Passage:
    """Spoils `env`."""
    step = layer.step
    latest: list[Array] = []

    def watched(action: Any) -> Any:
        latest[:] = [spaces.flatten(layer.action_space, action)]
        return step(action)

    layer.step = watched
    rows = [(taken, latest[0], at) for _, taken, at in _random_play(env, 2 * _STEPS) if at]
    return Passage(*(np.array(column, np.float64) for column in zip(*rows, strict=True)))


def sources(passage: Passage) -> list[Source | None]:
    """For each outer column, the inner one that it is."""
    outer, inner, steps = passage.outer, passage.inner, passage.steps
    width = inner.shape[1]
    found: list[list[Source]] = [[] for _ in outer.T]
    for lag in range(min(MOST_FRAMES, int(steps.max()) + 1)):
        rows = np.flatnonzero(steps >= lag)
        if lag and (len(rows) < 6 or (lag * width >= len(found) and all(found))):
            break
        now, then = outer[rows], inner[rows - lag]
        same = correlations(now, then) > _SAME
        for column, candidates in enumerate(found):
            same[column] |= (now[:, [column]] == then).all(axis=0)
            candidates += [Source(int(each), lag) for each in np.flatnonzero(same[column])]
    alike = np.diag(correlations(outer[2:], inner[2:])) > _ALIKE
    chosen: list[Source | None] = []
    for column, candidates in enumerate(found):
        if not candidates and len(found) == width and alike[column]:
            candidates = [Source(column)]
        # Whole numbers may happen to be equal throughout. Take them in their order.
        free = [source for source in candidates if source not in chosen]
        before = chosen[-1] if chosen else None
        expected = Source(before.column + 1, before.lag) if before else Source(column)
        chosen.append(expected if expected in free else free[0] if len(free) == 1 else None)
    return chosen


def clock(passage: Passage, column: int) -> int:
    """1 if an outer column counts the steps, −1 if it counts them down, or else 0."""
    alike = correlations(passage.outer[:, [column]], passage.steps[:, None])[0, 0]
    return int(np.sign(alike)) if abs(alike) > _SAME else 0


def _random_play(env: Any, count: int) -> Any:
    actions = copy.deepcopy(env.action_space)
    actions.seed(0)
    done, step, action = True, 0, actions.sample()
    for seed in range(count):
        if done:
            observation, step, done = env.reset(seed=seed)[0], 0, False
        else:
            action = actions.sample()
            observation, _, terminated, truncated, _ = env.step(copy.deepcopy(action))
            step, done = step + 1, terminated or truncated
        yield spaces.flatten(env.observation_space, observation), np.ravel(action), step


def _jittered(value: Any, rng: np.random.Generator) -> Any:
    if isinstance(value, dict):
        return {key: _jittered(part, rng) for key, part in value.items()}
    if isinstance(value, tuple):
        return tuple(_jittered(part, rng) for part in value)
    if not (isinstance(value, np.ndarray) and value.dtype.kind == "f"):
        return value
    return (value + _JITTER * (1 + np.abs(value)) * rng.normal(size=value.shape)).astype(
        value.dtype
    )
