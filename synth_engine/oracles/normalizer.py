"""The observation statistics that Stable-Baselines3's VecNormalize keeps."""

from __future__ import annotations

import io
from dataclasses import dataclass

import numpy as np

from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.files import reading
from synth_engine.oracles.inert import read_array, read_pickle


@dataclass(frozen=True)
class Normalizer:
    mean: Array
    deviation: Array
    clip: Array

    def __call__(self, observations: Array) -> Array:
        scaled = (observations - self.mean) / self.deviation
        return np.asarray(np.minimum(np.maximum(scaled, -self.clip), self.clip))


def read_vecnormalize(data: bytes, name: str) -> Normalizer | None:
    """None if only rewards were normalised, which the policy never sees."""
    with reading(name, "a VecNormalize file"):
        state = getattr(read_pickle(io.BytesIO(data)), "state", None)
        if not isinstance(state, dict) or "clip_obs" not in state:
            raise PolicyscopeError(f"{name} holds no VecNormalize statistics.")
        if not state["norm_obs"]:
            return None
        if isinstance(state["obs_rms"], dict):
            raise PolicyscopeError(f"{name} is for Dict observations. Programs need flat ones.")
        mean, variance = (read_array(state["obs_rms"].state[key]) for key in ("mean", "var"))
        variance = variance + read_array(state["epsilon"])
        clip = read_array(state["clip_obs"])
        sound = np.isfinite(mean + variance).all() and (variance > 0).all() and clip > 0
        if mean.shape != variance.shape or not sound:
            raise ValueError("its means and variances are not usable numbers")
        return Normalizer(mean.reshape(-1), np.sqrt(variance).reshape(-1), clip)
