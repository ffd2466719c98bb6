"""Feed-forward networks in NumPy float32."""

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
            if not (np.isfinite(layer.weights).all() and np.isfinite(layer.biases).all()):
                raise ValueError("some weights are NaN or infinite, as when training diverges")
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
            values = layer.weights[values] if values.ndim == 1 else values @ layer.weights
            values += layer.biases
            if layer.clip is not None:
                values = np.clip(values, -layer.clip, layer.clip)
            values = ACTIVATIONS[layer.activation](values)
        return values
