"""Spaces as networks see them: a choice goes in one-hot, and comes out as a score per option."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from synth_engine.arrays import Array
from synth_engine.envs.spaces import Space, leaves


def option_counts(space: Space) -> Array:
    """For each column, the options that it chooses among; 0 for a quantity or an on/off switch."""
    return np.concatenate([_options(leaf.space) for leaf in leaves(space)], axis=None)


def feature_count(space: Space) -> int:
    return int(np.maximum(option_counts(space), 1).sum())


def is_chosen(space: Space) -> bool:
    """Whether it holds only choices and switches."""
    kinds = (Discrete, MultiDiscrete, MultiBinary)
    return all(isinstance(leaf.space, kinds) for leaf in leaves(space))


def one_hot(rows: Array, counts: Array) -> Array:
    """The rows with each choice, counted from 0, spread over a column for each option."""
    if not counts.any():
        return rows
    columns = zip(rows.T[:, :, None], counts, strict=True)
    return np.hstack([column == np.arange(n) if n else column for column, n in columns])


def best_options(scores: Array, counts: Array) -> Array:
    """For each choice its highest score's position. A switch has one score, and is on above 0."""
    groups = np.split(scores, np.cumsum(np.maximum(counts, 1))[:-1], axis=1)
    best = [s.argmax(axis=1) if n else s[:, 0] > 0 for s, n in zip(groups, counts, strict=True)]
    return np.stack(best, axis=1).astype(np.int64)


def as_batch(space: Space, rows: Array) -> Any:
    """The rows as a vector environment gives observations: each array has a first axis more."""
    arrays = (
        rows[:, leaf.columns].astype(leaf.space.dtype).reshape(len(rows), *leaf.space.shape)
        for leaf in leaves(space)
    )

    def gather(part: Space) -> Any:
        if isinstance(part, Dict):
            return {key: gather(inner) for key, inner in part.spaces.items()}
        return tuple(map(gather, part.spaces)) if isinstance(part, Tuple) else next(arrays)

    return gather(space)


def _options(space: Any) -> Any:
    if isinstance(space, Discrete):
        return np.int64(space.n)
    if isinstance(space, MultiDiscrete):
        return space.nvec.astype(np.int64)
    return np.zeros(space.shape, np.int64)
