"""The observation statistics that VecNormalize, or Gymnasium's NormalizeObservation, keeps."""

from __future__ import annotations

import io
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.spaces import Space, leaves
from synth_engine.errors import PolicyscopeError
from synth_engine.files import reading
from synth_engine.oracles.features import feature_count
from synth_engine.oracles.inert import read_array, read_pickle

# What Gymnasium's wrapper adds to the variance unless told otherwise. It does not clip.
_GYMNASIUM_SETTINGS = {"epsilon": 1e-8, "clip_obs": np.inf}
_FORCES_ON_A_BODY = 6


@dataclass(frozen=True)
class Normalizer:
    mean: Array
    deviation: Array
    # One bound for all, or one for each. An observation whose bound is 0 is never seen.
    clip: Array

    def __call__(self, observations: Array) -> Array:
        scaled = (observations - self.mean) / self.deviation
        return np.asarray(np.minimum(np.maximum(scaled, -self.clip), self.clip))

    def without_dead_tail(self) -> Normalizer:
        """Hide the last observations if training only ever saw them at 0.

        mujoco-py 2 left the contact forces of Ant and Humanoid at 0. Today's are real, and
        dividing them by a deviation of nearly 0 would blind the agent.
        """
        dead = (self.mean == 0) & (self.deviation < 1e-3)
        tail = np.logical_and.accumulate(dead[::-1])[::-1]
        if tail.sum() < _FORCES_ON_A_BODY:
            return self
        return Normalizer(self.mean, self.deviation, np.where(tail, 0.0, self.clip))


# For a Dict of observations, by key.
Statistics = Normalizer | Mapping[str, Normalizer]


def read_vecnormalize(data: bytes, name: str) -> Statistics | None:
    """None if only rewards were normalised, which the policy never sees."""
    with reading(name, "a VecNormalize file"):
        record = read_pickle(io.BytesIO(data))
        if getattr(record, "name", "") == "RunningMeanStd":
            return _normalizer(record, _GYMNASIUM_SETTINGS)
        state = getattr(record, "state", None)
        if not isinstance(state, dict) or "clip_obs" not in state:
            raise PolicyscopeError(f"{name} holds no VecNormalize statistics.")
        if not state["norm_obs"]:
            return None
        if isinstance(state["obs_rms"], dict):
            return {str(key): _normalizer(each, state) for key, each in state["obs_rms"].items()}
        return _normalizer(state["obs_rms"], state)


def statistics_of(source: Any) -> Statistics | None:
    """Of a VecNormalize, a NormalizeObservation or its `obs_rms`, read as its file would be."""
    is_gymnasiums = hasattr(source, "update_running_mean")
    if not is_gymnasiums and not hasattr(source, "normalize_obs") and not hasattr(source, "var"):
        raise PolicyscopeError(
            f"Statistics are a path or a VecNormalize, not {type(source).__name__}."
        )
    return read_vecnormalize(pickle.dumps(source.obs_rms if is_gymnasiums else source), "normalize")


def normalizer_for(statistics: Statistics | None, space: Space, one_hot: bool) -> Normalizer | None:
    """Statistics by key, laid out as a row. Keys that have none pass unchanged."""
    if not isinstance(statistics, Mapping):
        return statistics
    parts, unused = [], dict(statistics)
    for leaf in leaves(space):
        size = feature_count(leaf.space) if one_hot else int(np.prod(leaf.space.shape))
        key = str(leaf.path[0]) if leaf.path else ""
        part = unused.pop(key, Normalizer(np.zeros(size), np.ones(size), np.array(np.inf)))
        if len(part.mean) != size:
            raise PolicyscopeError(
                f"The statistics have {len(part.mean)} numbers for {key}, but it has {size}."
            )
        parts.append([part.mean, part.deviation, np.full(size, part.clip)])
    if unused:
        raise PolicyscopeError(
            f"The statistics are for observations with the key {min(unused)}, which these lack."
        )
    return Normalizer(*np.concatenate(parts, axis=1))


def _normalizer(moments: Any, settings: Mapping[str, Any]) -> Normalizer:
    mean, variance = (read_array(moments.state[key]) for key in ("mean", "var"))
    variance = variance + read_array(settings["epsilon"])
    clip = read_array(settings["clip_obs"])
    sound = np.isfinite(mean + variance).all() and (variance > 0).all() and clip > 0
    if mean.shape != variance.shape or not sound:
        raise ValueError("its means and variances are not usable numbers")
    return Normalizer(mean.reshape(-1), np.sqrt(variance).reshape(-1), clip)
