"""The transitions that an environment lists in `P`, as Gymnasium's toy-text tasks do.

`P` tells of the innermost environment only. Wrappers and subclasses may pay other rewards, so each
listed outcome is brought about in the real environment, and the table is then tried on episodes.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Discrete

from synth_engine.arrays import Array
from synth_engine.envs import making, watch
from synth_engine.envs.attributes import layers, numbers_in
from synth_engine.envs.episodes import FIRST_TRAINING_SEED
from synth_engine.envs.stepping import isolated, open_episode
from synth_engine.envs.task import Task
from synth_engine.mdp.environments import TabularEnv
from synth_engine.model.compiling import model_of

_TRIED_STEPS, _REAL_RESETS, _FEW_RESETS = 2000, 20_000, 300
# Every count up to 16 divides it, so even chances among so many starts come out exactly.
_EVEN_DRAWS = 720_720


class Listed(NamedTuple):
    """States and actions are as the environment numbers them."""

    state: int
    action: int
    successor: int
    chance: float
    reward: float
    ends: bool


@lru_cache(maxsize=64)
def lists_transitions(task: Task) -> bool:
    if not isinstance(task.observation_space, Discrete) or not task.discrete:
        return False
    with open_episode(task, 0) as episode:
        inner = episode.env.unwrapped
        has_table = isinstance(getattr(inner, "P", None), dict)
        # A fickle passenger changes the destination outside `P`.
        return isinstance(inner, TabularEnv) or (
            has_table and not getattr(inner, "fickle_passenger", False)
        )


def is_plain(env: Any) -> bool:
    """Whether nothing stands between the table and the agent."""
    own = all(
        getattr(env.unwrapped, name).__module__.startswith(
            ("gymnasium.envs.", TabularEnv.__module__)
        )
        for name in ("step", "reset")
    )
    return own and all(type(wrapper) is gym.wrappers.TimeLimit for wrapper in layers(env)[1:])


def true_table(task: Task) -> tuple[list[Listed], Array] | None:
    """The outcomes and the chance of each start, unless episodes do not follow any such table."""
    with isolated(task), watch.inside(f"{task.env_id} failed"), closing(task.factory()) as env:
        inner: Any = env.unwrapped
        if not isinstance(getattr(inner, "P", None), dict):
            return None
        outcomes = [
            Listed(state, action, successor, chance, reward, ends)
            for state, choices in inner.P.items()
            for action, listed in choices.items()
            for chance, successor, reward, ends in listed
        ]
        if is_plain(env):
            return outcomes, inner.initial_state_distrib
        if (inner.observation_space, inner.action_space) != (
            env.observation_space,
            env.action_space,
        ):
            return None
        steps = list(_random_steps(task))
        if (brought_about := _brought_about(env, outcomes, steps)) is None:
            return None
        known = {
            (*each[:3], round(each.reward, 9), each.ends) for each in brought_about if each.chance
        }
        if not all(step in known for step, _ in steps):
            return None
    return brought_about, _start_chances(task)


def _random_steps(task: Task) -> Iterator[tuple[tuple[Any, ...], set[str]]]:
    """Each with the names of the attributes that held the state that it led to."""
    rng, space, count = np.random.default_rng(0), task.action_space, 0
    while count < _TRIED_STEPS:
        with open_episode(task, FIRST_TRAINING_SEED + count) as episode:
            while not episode.done and count < _TRIED_STEPS:
                state, action = (
                    int(episode.observation[0]),
                    int(space.start + rng.integers(space.n)),
                )
                episode.step([action])
                reached, count = int(episode.observation[0]), count + 1
                held = numbers_in(vars(episode.env.unwrapped))
                step = state, action, reached, round(episode.reward, 9), episode.terminated
                yield step, {name for name, value in held.items() if value == reached}


def _brought_about(
    env: Any, outcomes: list[Listed], steps: list[tuple[Any, set[str]]]
) -> list[Listed] | None:
    """With the rewards and ends that `env` gives. This leaves `env` unfit for anything else."""
    inner, holders = env.unwrapped, set.intersection(*(names for _, names in steps))
    is_wrapped = any(type(each) is not gym.wrappers.TimeLimit for each in layers(env)[1:])
    if not holders:
        return None if is_wrapped else outcomes
    inner.P, found = {state: dict(choices) for state, choices in inner.P.items()}, []
    real_reset = inner.reset

    def reset_to(state: int) -> Any:
        def reset(**given: Any) -> Any:
            _, info = real_reset(**given)
            vars(inner).update(dict.fromkeys(holders, state))
            return state, info

        return reset

    for each in outcomes:
        inner.P[each.state][each.action] = [(1.0, each.successor, each.reward, each.ends)]
        inner.reset = reset_to(each.state)
        env.reset(seed=0)
        reached, reward, terminated, _, _ = env.step(each.action)
        if reached == each.successor:
            found.append(each._replace(reward=np.asarray(reward).item(), ends=bool(terminated)))
        elif is_wrapped:
            return None
        else:
            # Its `step` does not read `P`, which only describes it.
            found.append(each)
    return found


def _start_chances(task: Task) -> Array:
    """From the compiled `reset` where it makes at most one even draw, and else from real ones."""
    model, space = model_of(task), task.observation_space
    if model and model.reset and [draw.kind for draw in model.reset.draws] in ([], ["uniform"]):
        draws, nothing = (np.arange(_EVEN_DRAWS)[:, None] + 0.5) / _EVEN_DRAWS, np.empty(0)
        parts = (
            model.reset.on_rows(len(part), nothing, nothing, model.defaults, part).observation
            for part in np.array_split(draws, 100)
        )
        firsts = np.concatenate(list(parts))[:, 0].astype(np.int64)
    else:
        firsts = _real_firsts(task, _FEW_RESETS)
        firsts = firsts if len(set(firsts)) == 1 else _real_firsts(task, _REAL_RESETS)
    return np.bincount(firsts - space.start, minlength=space.n) / len(firsts)


def _real_firsts(task: Task, count: int) -> Array:
    with isolated(task), watch.inside(f"{task.env_id} failed"), closing(task.factory()) as env:
        if not task.reusable:
            making.seed_global_generators(FIRST_TRAINING_SEED)
        env.reset(seed=FIRST_TRAINING_SEED)
        return np.array([env.reset()[0] for _ in range(count)], np.int64)
