"""Feed-forward and LSTM layers in NumPy float32."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from synth_engine.arrays import Array


def _sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * x))


def _elu(x: Array, alpha: float = 1.0) -> Array:
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0)))


def _gelu(x: Array) -> Array:
    from scipy.special import ndtr

    return np.asarray(x * ndtr(x), dtype=np.float32)


# By the names of torch's classes, each at its default arguments.
ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "Identity": lambda x: x,
    "ReLU": lambda x: np.maximum(x, 0, out=x),
    "Tanh": lambda x: np.tanh(x, out=x),
    "LeakyReLU": lambda x: np.maximum(x, 0.01 * x),
    "ReLU6": lambda x: np.clip(x, 0, 6),
    "Hardtanh": lambda x: np.clip(x, -1, 1),
    "ELU": _elu,
    "CELU": _elu,
    "SELU": lambda x: 1.0507009873554805 * _elu(x, 1.6732632423543772),
    "GELU": _gelu,
    "Sigmoid": _sigmoid,
    "SiLU": lambda x: x * _sigmoid(x),
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Softsign": lambda x: x / (1 + np.abs(x)),
    "Mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
}


@dataclass(frozen=True)
class Layer:
    # (inputs, outputs): the transpose of torch's layout.
    weights: Array
    biases: Array
    activation: str = "Identity"
    # Applied before the activation, as gSDE clips its mean.
    clip: float | None = None


@dataclass(frozen=True)
class Mlp:
    layers: tuple[Layer, ...]

    def __post_init__(self) -> None:
        width = self.inputs
        for layer in self.layers:
            if layer.biases.ndim != 1 or layer.weights.shape != (width, len(layer.biases)):
                raise ValueError("its layers do not fit together")
            _check_finite(layer.weights, layer.biases)
            if layer.activation not in ACTIVATIONS:
                raise ValueError(f"its activation {layer.activation} is unknown")
            width = len(layer.biases)

    @property
    def inputs(self) -> int:
        return len(self.layers[0].weights)

    @property
    def outputs(self) -> int:
        return len(self.layers[-1].biases)

    def __call__(self, features: Array) -> Array:
        """Rows of floats; or, for a one-hot input, the (rows,) positions of the ones."""
        values = features
        for layer in self.layers:
            values = _times(values, layer.weights)
            values += layer.biases
            if layer.clip is not None:
                values = np.clip(values, -layer.clip, layer.clip)
            values = ACTIVATIONS[layer.activation](values)
        return values


@dataclass(frozen=True)
class Lstm:
    """One layer. Its gates lie side by side in torch's order: input, forget, candidate, output."""

    weights: Array
    feedback: Array
    biases: Array

    def __post_init__(self) -> None:
        gates = (4 * self.width,)
        if not self.weights.shape[1:] == self.feedback.shape[1:] == self.biases.shape == gates:
            raise ValueError("its layers do not fit together")
        _check_finite(self.weights, self.feedback, self.biases)

    @property
    def width(self) -> int:
        return len(self.feedback)

    def __call__(self, features: Array, memory: Array) -> Array:
        """The new hidden state. `memory` holds that and the cell, and is updated in place."""
        hidden, cell = np.split(memory, 2, axis=1)
        gates = _times(features, self.weights) + hidden @ self.feedback + self.biases
        admit, keep, candidate, show = np.split(gates, 4, axis=1)
        cell[:] = _sigmoid(keep) * cell + _sigmoid(admit) * np.tanh(candidate)
        hidden[:] = _sigmoid(show) * np.tanh(cell)
        return hidden


def _times(features: Array, weights: Array) -> Array:
    return np.asarray(weights[features] if features.ndim == 1 else features @ weights)


def _check_finite(*arrays: Array) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise ValueError("some weights are NaN or infinite, as when training diverges")
