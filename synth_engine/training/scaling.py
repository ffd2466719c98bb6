"""A network learns nothing from 293 K or 101,325 Pa, so such observations are standardised."""

from __future__ import annotations

import numpy as np

from synth_engine.envs.episodes import FIRST_TRAINING_SEED, play
from synth_engine.envs.random_actions import random_policy
from synth_engine.envs.task import Task
from synth_engine.oracles import features
from synth_engine.oracles.normalizer import Normalizer

EPISODES = 8
# An observation whose root mean square is within these is left as it is.
SMALL, LARGE = 0.02, 10.0


def input_scaling(task: Task) -> Normalizer | None:
    """From random play, and the same for every seed. None if no observation needs it."""
    seeds = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + EPISODES)
    policy = random_policy(task, np.random.default_rng(0))
    rows = play(task, policy, seeds, record=True).observations.astype(np.float64)
    counts = features.option_counts(task.observation_space)
    size = np.sqrt(np.mean(rows**2, axis=0))
    awkward = (counts == 0) & np.isfinite(size) & (size > 0) & ((size < SMALL) | (size > LARGE))
    if not awkward.any():
        return None
    # One that random play leaves still may yet move, by an amount that only its size suggests.
    deviation = np.where(rows.std(axis=0) > 1e-6 * size, rows.std(axis=0), size)
    widths = np.maximum(counts, 1)
    return Normalizer(
        np.where(awkward, rows.mean(axis=0), 0.0).repeat(widths),
        np.where(awkward, deviation, 1.0).repeat(widths),
        np.array(np.inf),
    )
