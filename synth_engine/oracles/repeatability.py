"""The check that an oracle's actions depend on nothing but what it has been shown."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.episodes import FIRST_TRAINING_SEED, AnyPolicy, Episodes, play
from synth_engine.envs.policy import label
from synth_engine.envs.random_actions import random_policy
from synth_engine.envs.spaces import whole_columns
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.base import Oracle

_SEEDS = (FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + 1)
_STEPS = 200
# A network's last bits depend on a row's place in its batch.
_TOLERANCE = 1e-4
_HIDDEN_STATE = (
    "The oracle gave different actions for the same observation, so it has hidden state or draws "
    "random numbers. If it has memory, give it a reset() method that starts an episode. If it "
    "samples, make it give its most likely action."
)
_INCOMPLETE_RESET = (
    "The oracle acted differently on the same episode after reset(). Its reset() must clear all "
    "that it remembers, and it must not draw random numbers."
)


def check_repeatable(task: Task, oracle: Oracle) -> None:
    if oracle.has_memory:
        own = _play(task, oracle)
        _compare(own.actions, label(oracle, own.observations, own.lengths), _INCOMPLETE_RESET)
        return

    def ask_twice(observations: Array) -> Array:
        _compare(actions := oracle.act(observations), oracle.act(observations), _HIDDEN_STATE)
        return actions

    # First, while in control: an integral that has wound up would give one action everywhere.
    own = _play(task, ask_twice)
    # A switch with hysteresis repeats itself, but depends on what came before.
    rng = np.random.default_rng(0)
    seen = np.concatenate([own.observations, _play(task, random_policy(task, rng)).observations])
    seen = np.concatenate([seen, _spread_out(task, seen, rng)])
    order = rng.permutation(len(seen))
    _compare(oracle.act(seen)[order], oracle.act(seen[order]), _HIDDEN_STATE)


def _play(task: Task, policy: AnyPolicy) -> Episodes:
    return play(task, policy, _SEEDS, record=True, horizon=_STEPS)


def _spread_out(task: Task, seen: Array, rng: np.random.Generator) -> Array:
    """A few episodes may never have crossed both thresholds of a switch."""
    moved = seen + rng.normal(size=seen.shape) * np.ptp(seen.astype(float), axis=0)
    inside = moved.clip(task.observation_low, task.observation_high)
    return np.where(whole_columns(task.observation_space), seen, inside).astype(seen.dtype)


def _compare(first: Array, again: Array, fault: str) -> None:
    if not np.allclose(first, again, rtol=0, atol=_TOLERANCE * float(np.abs(first).max())):
        raise PolicyscopeError(fault)
