"""Oracles that are neural networks: observations go in, and the output is read as an action."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import asdict
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Discrete

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.mlp import Layer, Mlp
from synth_engine.oracles.normalizer import Normalizer
from synth_engine.oracles.shape import Shape
from synth_engine.oracles.stored import StorableOracle

CONTINUOUS_READINGS = {
    "scale": "An action in [−1, 1], scaled to the bounds (SAC, TD3)",
    "clip": "An action in the environment's units, clipped to the bounds (PPO, CleanRL)",
    "tanh": "A mean that is squashed by tanh, then scaled to the bounds",
}
DISCRETE_READINGS = {
    "argmax": "A score per action; the highest is taken",
    "index": "The position of the action, counted from 0",
}
READINGS = CONTINUOUS_READINGS | DISCRETE_READINGS
# Bounds the memory of the hidden layers, and keeps them in cache.
ROWS_AT_ONCE = 2048


class NetworkOracle(StorableOracle):
    def __init__(self, task: Task, reading: str, normalizer: Normalizer | None) -> None:
        allowed = DISCRETE_READINGS if task.discrete else CONTINUOUS_READINGS
        if reading not in allowed:
            raise PolicyscopeError(
                f"The output cannot be read as {reading!r} on {task.env_id}. "
                f"Choose from {', '.join(allowed)}."
            )
        if normalizer and len(normalizer.mean) != len(task.observation_low):
            raise PolicyscopeError(
                f"The VecNormalize statistics are for {len(normalizer.mean)} observations, but "
                f"{task.env_id} has {len(task.observation_low)}."
            )
        self.task, self.reading, self.normalizer = task, reading, normalizer

    @abstractmethod
    def forward(self, observations: Array) -> Array:
        """The network's output, (rows, outputs), for observations that are already normalised."""

    def act(self, observations: Array) -> Array:
        outputs, output = self._outputs(observations), self.task.signature.output
        if self.reading == "argmax":
            return np.asarray(outputs.argmax(axis=1) + output.first)
        if self.reading == "index":
            return outputs[:, 0].astype(np.int64).clip(0, len(output.names) - 1) + output.first
        if self.reading == "clip":
            actions = np.minimum(np.maximum(outputs, output.low), output.high)
        else:
            actions = self.task.actions(np.tanh(outputs) if self.reading == "tanh" else outputs)
        return np.asarray(actions, dtype=self.task.action_space.dtype)

    def preferences(self, observations: Array) -> Array | None:
        return self._outputs(observations) if self.reading == "argmax" else None

    def describe(self) -> dict[str, str]:
        return {
            "Output": READINGS[self.reading],
            "Observations": "Normalised by VecNormalize" if self.normalizer else "Raw",
        }

    def pack(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return {"reading": self.reading}, asdict(self.normalizer) if self.normalizer else {}

    @staticmethod
    def unpack_normalizer(arrays: dict[str, Array]) -> Normalizer | None:
        if "mean" not in arrays:
            return None
        return Normalizer(arrays["mean"], arrays["deviation"], arrays["clip"])

    def _outputs(self, observations: Array) -> Array:
        rows = np.asarray(observations)
        if len(rows) > ROWS_AT_ONCE:
            firsts = range(0, len(rows), ROWS_AT_ONCE)
            return np.concatenate([self._outputs(rows[i : i + ROWS_AT_ONCE]) for i in firsts])
        return self.forward(self.normalizer(rows) if self.normalizer else rows)


class MlpOracle(NetworkOracle):
    kind = "network"
    portable = True

    def __init__(
        self,
        task: Task,
        mlp: Mlp,
        reading: str,
        algorithm: str,
        normalizer: Normalizer | None = None,
    ) -> None:
        super().__init__(task, reading, normalizer)
        self.mlp, self.algorithm = mlp, algorithm
        space = task.observation_space
        self._first_state = int(space.start) if isinstance(space, Discrete) else None

    def forward(self, observations: Array) -> Array:
        if self._first_state is None:
            return self.mlp(observations.astype(np.float32, copy=False))
        return self.mlp(observations[:, 0].astype(np.int64) - self._first_state)

    def describe(self) -> dict[str, str]:
        layers = self.mlp.layers
        widths = [self.mlp.inputs, *(len(layer.biases) for layer in layers)]
        hidden = f", {layers[0].activation}" if len(layers) > 1 else ""
        return {
            "Algorithm": self.algorithm,
            "Layers": " → ".join(map(str, widths)) + hidden,
            "Parameters": f"{sum(layer.weights.size + layer.biases.size for layer in layers):,}",
        } | super().describe()

    def pack(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header, arrays = super().pack()
        header["algorithm"] = self.algorithm
        header["one_hot"] = self._first_state is not None
        header["layers"] = [[layer.activation, layer.clip] for layer in self.mlp.layers]
        for index, layer in enumerate(self.mlp.layers):
            arrays |= {f"weights{index}": layer.weights, f"biases{index}": layer.biases}
        return header, arrays

    @classmethod
    def unpack(cls, task: Task, header: dict[str, Any], arrays: dict[str, Array]) -> Self:
        mlp = Mlp(
            tuple(
                Layer(arrays[f"weights{index}"], arrays[f"biases{index}"], activation, clip)
                for index, (activation, clip) in enumerate(header["layers"])
            )
        )
        discrete = header["reading"] in DISCRETE_READINGS
        Shape(mlp.inputs, mlp.outputs, header["one_hot"], discrete).check(task, "The oracle")
        normalizer = cls.unpack_normalizer(arrays)
        return cls(task, mlp, header["reading"], str(header["algorithm"]), normalizer)
