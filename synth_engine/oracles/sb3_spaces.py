"""The spaces in a Stable-Baselines3 archive, rebuilt from their numbers alone."""

from __future__ import annotations

import base64
import io
import math
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.envs.spaces import Space
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.oracles.inert import Inert, read_array, read_pickle
from synth_engine.oracles.shape import Spaces


def read_spaces(fields: dict[str, Any], name: str) -> Spaces:
    observations, actions = fields["observation_space"], fields["action_space"]
    return Spaces(
        _from_field(observations, f"The observations of {name}"),
        _from_field(actions, f"The actions of {name}"),
        from_gym="'gym." in observations[":type:"],
    )


def unpickled(field: dict[str, Any]) -> Any:
    """What a field's pickle holds, as inert records."""
    return read_pickle(io.BytesIO(base64.b64decode(field[":serialized:"])))


def _from_field(field: dict[str, Any], what: str) -> Space:
    """A field prints a space's attributes. Those of a Dict's parts are only in its pickle."""
    kind = field[":type:"].rpartition(".")[2].rstrip("'>")
    if kind != "Dict":
        return _space(kind, field, what)
    parts = unpickled(field).state["spaces"].items()
    return Dict([(str(key), _space(part.name, part.state, what)) for key, part in parts])


def _space(kind: str, attributes: dict[str, Any], what: str) -> Space:
    if kind == "Discrete":
        count, start = (int(_numbers(attributes.get(key, 0)).item()) for key in ("n", "start"))
        return Discrete(count, start=start)
    if kind not in ("Box", "MultiDiscrete", "MultiBinary"):
        raise PolicyscopeError(f"{what} hold a {kind}, which Stable-Baselines3 does not read.")
    shape = tuple(map(int, _numbers(attributes.get("_shape") or attributes["shape"])))
    if math.prod(shape) > limits.OBSERVATIONS:
        found = "images" if len(shape) == 3 else "arrays"
        raise LimitError(
            f"{what} are {found} of shape {shape}. The limit is {limits.OBSERVATIONS} numbers."
        )
    if kind == "MultiBinary":
        return MultiBinary(shape)
    if kind == "MultiDiscrete":
        counts = _numbers(attributes["nvec"]).astype(np.int64)
        starts = _numbers(attributes.get("start", 0)).astype(np.int64) + 0 * counts
        return MultiDiscrete(counts.reshape(shape), start=starts.reshape(shape))
    dtype: Any = np.float32 if attributes["dtype"] == "float32" else np.float64
    low, high = (_numbers(attributes[end]).reshape(shape).astype(dtype) for end in ("low", "high"))
    return Box(low, high, dtype=dtype)


def _numbers(value: Any) -> Array:
    """Of an array that was printed, pickled or written as JSON."""
    if isinstance(value, str):
        value = value.translate(str.maketrans("[](),", "     ")).split()
    return np.ravel(read_array(value) if isinstance(value, Inert) else np.array(value, float))
