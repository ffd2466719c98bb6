"""An ONNX graph's inputs, and what each is for: an observation, memory, or a fixed value."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.oracles.onnx_flow import Origin, is_about_action, likeliest_action, words

_TYPES = {
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
    "tensor(float16)": np.float16,
    "tensor(int64)": np.int64,
    "tensor(int32)": np.int32,
    "tensor(int8)": np.int8,
    "tensor(bool)": np.bool_,
}
# Every action is allowed, a sequence is one step long, and memory is cleared from outside.
_FIXED = {
    "action_mask": 1,
    "action_masks": 1,
    "seq_lens": 1,
    "episode_start": 0,
    "episode_starts": 0,
    "deterministic": 1,
}
_DIRECTIONS = {"in", "ins", "input", "out", "outs", "output", "next", "new", "prev", "previous"}
_MEMORY_WORDS = {"h", "c", "hx", "cx", "hidden", "cell", "memory", "recurrent", "lstm", "rnn"}


@dataclass(frozen=True)
class Port:
    name: str
    dtype: Any
    # For one row; `axis` is where a batch's rows go, if it has such a place.
    shape: tuple[int, ...]
    axis: int | None

    @property
    def width(self) -> int:
        return math.prod(self.shape)

    def tensor(self, rows: Array) -> Array:
        if self.axis is None:
            return np.asarray(rows[0], self.dtype).reshape(self.shape)
        stacked = np.asarray(rows, self.dtype).reshape(len(rows), *self.shape)
        return np.ascontiguousarray(stacked.swapaxes(0, self.axis + 1)[0])

    def rows(self, tensor: Array, count: int) -> Array:
        return np.moveaxis(tensor, self.axis or 0, 0).reshape(count, self.width)


@dataclass(frozen=True)
class Ports:
    observations: list[Port]
    # By the output that gives each one's next value.
    memories: dict[str, Port]
    fixed: dict[Port, float]


def read_ports(inputs: Sequence[Any], name: str) -> tuple[list[Port], int | None]:
    """The main observation first; and the size of a batch, unless that is free."""
    inputs = sorted(inputs, key=lambda each: not each.name.lower().startswith("obs"))
    if not inputs:
        raise PolicyscopeError(f"{name} takes no observation.")
    shape = inputs[0].shape
    if len(shape) > 3:
        raise PolicyscopeError(
            f"{name} takes images, of shape {shape}. Programs do not read images."
        )
    # A lone axis is a batch of state numbers, or else one observation.
    has_batch = len(shape) > 1 or (len(shape) == 1 and "int" in inputs[0].type)
    if shape and not _is_fixed(shape[-1]) and not (has_batch and len(shape) == 1):
        raise PolicyscopeError(f"{name} does not state a usable number of observations.")
    is_free = has_batch and not all(map(_is_fixed, shape))
    batch = None if is_free else shape[0] if has_batch else 1
    if batch and batch > limits.ONNX_BATCH:
        raise LimitError(f"{name} has a batch of {batch:,}; the limit is {limits.ONNX_BATCH:,}.")
    return [_port(each, batch, name) for each in inputs], batch


def fixed_value(port: Port) -> float | None:
    return _FIXED.get(port.name.lower())


def sort_ports(
    ports: Sequence[Port], outputs: Mapping[str, Origin], shapes: Mapping[str, tuple[int, ...]]
) -> Ports:
    """`shapes` are those of every input and output in a trial run."""
    main, *others = ports
    live = [name for name, origin in outputs.items() if main.name in origin.inputs]
    used = {name for output in live for name in outputs[output].inputs}
    stems = {_stem(port.name) for port in others}
    action = likeliest_action(outputs, [name for name in live if _stem(name) not in stems])
    spare = [name for name in live if name != action and is_about_action(name)]
    sorted_ = Ports([main], {}, {})
    for port in others:
        value = fixed_value(port) if port.name in used else 0
        alike = [
            name
            for name in spare
            if shapes[name] == shapes[port.name] and port.name in outputs[name].inputs
        ]
        named = [name for name in alike if _stem(name) == _stem(port.name)]
        if value is not None:
            sorted_.fixed[port] = value
        elif named or (alike and (port.width > 1 or _MEMORY_WORDS & set(words(port.name)))):
            spare.remove(output := (named or alike)[0])
            sorted_.memories[output] = port
        else:
            sorted_.observations.append(port)
    return sorted_


def _port(declared: Any, batch: int | None, name: str) -> Port:
    if declared.type not in _TYPES:
        raise PolicyscopeError(f"The input {declared.name} of {name} is a {declared.type}.")
    sizes = list(declared.shape)
    if batch is None:
        # Of two free axes, the other is a sequence.
        free = [axis for axis, size in enumerate(sizes) if not _is_fixed(size)]
        axes = [axis for axis in free if "batch" in str(sizes[axis]).lower()] or free
    else:
        axes = [axis for axis, size in enumerate(sizes) if size == batch]
    axis = axes[0] if axes else None
    shape = tuple(s if _is_fixed(s) and place != axis else 1 for place, s in enumerate(sizes))
    if math.prod(shape) > limits.MDP_STATES:
        raise PolicyscopeError(f"{name} does not state a usable number of observations.")
    return Port(declared.name, _TYPES[declared.type], shape, axis)


def _is_fixed(size: Any) -> bool:
    return isinstance(size, int) and size > 0


def _stem(name: str) -> tuple[str, ...]:
    """The same for `h_in` and `h_out`, or `state` and `next_state`."""
    return tuple(word for word in words(name) if word not in _DIRECTIONS)
