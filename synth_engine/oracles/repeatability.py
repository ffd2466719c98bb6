"""The check that an oracle's actions depend on nothing but what it has been shown."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.episodes import FIRST_TRAINING_SEED, play
from synth_engine.envs.policy import label
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.base import Oracle
from synth_engine.oracles.measuring import random_policy

_STEPS = 200
# A network's last bits depend on a row's place in its batch.
_TOLERANCE = 1e-4


def check_repeatable(task: Task, oracle: Oracle) -> None:
    """Ask about the same observations again, in another order if that should not matter."""
    rng, seeds = np.random.default_rng(0), [FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + 1]
    played = [
        play(task, policy, seeds, record=True, horizon=_STEPS)
        for policy in (oracle, random_policy(task, rng))
    ]
    seen = np.concatenate([episodes.observations for episodes in played])
    lengths = np.concatenate([episodes.lengths for episodes in played])
    first = label(oracle, seen, lengths)
    if oracle.has_memory:
        if not _alike(first, label(oracle, seen, lengths)):
            raise PolicyscopeError(
                "The oracle acted differently on the same episode after reset(). Its reset() "
                "must clear all that it remembers, and it must not draw random numbers."
            )
    elif not _alike(first[order := rng.permutation(len(seen))], oracle.act(seen[order])):
        raise PolicyscopeError(
            "The oracle gave different actions for the same observation, so it has hidden state "
            "or draws random numbers. If it has memory, give it a reset() method that starts an "
            "episode. If it samples, make it give its most likely action."
        )


def _alike(first: Array, second: Array) -> bool:
    return np.allclose(first, second, rtol=0, atol=_TOLERANCE * float(np.abs(first).max()))
