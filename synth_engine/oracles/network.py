"""Oracles that are neural networks: observations go in, and the output is read as an action."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Discrete

from synth_engine.arrays import Array
from synth_engine.envs.policy import Actor
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles import features
from synth_engine.oracles.base import Oracle
from synth_engine.oracles.fitting import check_fit
from synth_engine.oracles.mlp import Layer, Lstm, Mlp
from synth_engine.oracles.normalizer import Normalizer
from synth_engine.oracles.readings import READINGS, Head
from synth_engine.oracles.shape import Sizes
from synth_engine.oracles.stored import VERSION, StorableOracle

# Bounds the memory of the hidden layers, and keeps them in cache.
ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Wiring:
    """What stood between the network and its environment in training."""

    normalizer: Normalizer | None = None
    # As VecFrameStack gives them: the latest observations, oldest first, and zeros before any.
    frames: int = 1
    # Stable-Baselines3 takes no notice of a Discrete space's `start`.
    ignores_first_state: bool = False
    ignores_first_action: bool = False

    def pack(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = asdict(self.normalizer) if self.normalizer else {}
        choices = {name: value for name, value in vars(self).items() if name != "normalizer"}
        if Wiring(**choices) == Wiring():
            return {}, arrays
        return {"wiring": choices, "version": VERSION}, arrays

    @classmethod
    def unpack(cls, header: dict[str, Any], arrays: dict[str, Array]) -> Self:
        has_statistics = "mean" in arrays
        moments = (arrays[name] for name in ("mean", "deviation", "clip"))
        return cls(Normalizer(*moments) if has_statistics else None, **header.get("wiring", {}))


class NetworkOracle(Oracle):
    def __init__(
        self, task: Task, reading: str, wiring: Wiring, one_hot: bool, memory_size: int = 0
    ) -> None:
        """`one_hot` is how the network takes choices; otherwise it takes their positions."""
        self.task, self.reading, self.wiring = task, reading, wiring
        self.normalizer = wiring.normalizer
        self._head = Head(task, reading, wiring.ignores_first_action)
        self._counts = features.option_counts(task.observation_space)
        self._has_choices, self._one_hot = bool(self._counts.any()), one_hot
        counted = (self._counts > 0) & (not wiring.ignores_first_state)
        self._first_states = np.where(counted, task.observation_low, 0.0)
        width = features.feature_count(task.observation_space) if one_hot else len(self._counts)
        self._stack_size = wiring.frames * width if wiring.frames > 1 else 0
        self._memory_size = self._stack_size + memory_size
        self.has_memory = self._memory_size > 0
        covered = len(self.normalizer.mean) if self.normalizer else width
        if covered not in (width, wiring.frames * width):
            raise PolicyscopeError(
                f"The VecNormalize statistics are for {covered} observations, but "
                f"{task.env_id} has {width}."
            )
        self._normalizes_stack = covered != width

    @abstractmethod
    def forward(self, inputs: Array, memory: Array) -> Array:
        """The network's output, (rows, outputs). It updates its memory, a row each, in place."""

    def act(self, observations: Array) -> Array:
        return self._head(self._first_outputs(observations))

    def start(self, episodes: int) -> Actor:
        memories = self._blank_memory(episodes)

        def act(observations: Array, running: Array) -> Array:
            memory = memories[running]
            outputs = self._outputs(observations, memory)
            memories[running] = memory
            return self._head(outputs)

        return act

    def preferences(self, observations: Array) -> Array | None:
        scores_each_action = self.task.discrete and self.reading == "argmax"
        if not scores_each_action or self.has_memory or self.wiring.ignores_first_action:
            return None
        return self._first_outputs(observations)

    def describe(self) -> dict[str, str]:
        seen = "Normalised, as in training" if self.normalizer else "Raw"
        if self.normalizer and (hidden := np.count_nonzero(self.normalizer.clip == 0)):
            seen += f"; the last {hidden} are given as 0, as they always were in training"
        facts = {"Output": READINGS[self.reading], "Observations": seen}
        if self.wiring.frames > 1:
            facts["Frames"] = f"The latest {self.wiring.frames}, as VecFrameStack gives them"
        return facts

    def _blank_memory(self, rows: int) -> Array:
        return np.zeros((rows, self._memory_size), np.float32)

    def _first_outputs(self, observations: Array) -> Array:
        rows = np.asarray(observations)
        if len(rows) <= ROWS_AT_ONCE:
            return self._outputs(rows, self._blank_memory(len(rows)))
        firsts = range(0, len(rows), ROWS_AT_ONCE)
        return np.concatenate([self._first_outputs(rows[i : i + ROWS_AT_ONCE]) for i in firsts])

    def _outputs(self, rows: Array, memory: Array) -> Array:
        if self._has_choices:
            rows = self._encode_choices(rows)
        if self.normalizer and not self._normalizes_stack:
            rows = self.normalizer(rows)
        if size := self._stack_size:
            rows = memory[:, :size] = np.hstack([memory[:, rows.shape[1] : size], rows])
        if self.normalizer and self._normalizes_stack:
            rows = self.normalizer(rows)
        return self.forward(rows, memory[:, size:])

    def _encode_choices(self, rows: Array) -> Array:
        chosen = self._counts > 0
        rows = np.where(chosen, np.rint(rows), rows) - self._first_states
        if (
            self.wiring.ignores_first_state
            and (chosen & ((rows < 0) | (rows >= self._counts))).any()
        ):
            raise PolicyscopeError(
                f"The agent cannot act in every state of {self.task.env_id}, because "
                "Stable-Baselines3 takes states only as numbered from 0."
            )
        # Sensor noise can push a choice past its last option.
        rows = np.where(chosen, rows.clip(0, self._counts - 1), rows)
        return features.one_hot(rows, self._counts) if self._one_hot else rows


class MlpOracle(NetworkOracle, StorableOracle):
    """LSTM layers, if there are any, and then feed-forward ones."""

    kind = "network"
    portable = True

    def __init__(
        self,
        task: Task,
        mlp: Mlp,
        reading: str,
        algorithm: str,
        wiring: Wiring | None = None,
        lstms: tuple[Lstm, ...] = (),
    ) -> None:
        # A state among thousands picks its row of weights, rather than multiplying them all.
        self._looks_up = isinstance(task.observation_space, Discrete)
        memory_size = sum(2 * lstm.width for lstm in lstms)
        super().__init__(task, reading, wiring or Wiring(), not self._looks_up, memory_size)
        self.mlp, self.lstms, self.algorithm = mlp, lstms, algorithm

    def forward(self, inputs: Array, memory: Array) -> Array:
        if self._looks_up:
            values = inputs[:, 0].astype(np.int64)
        else:
            values = inputs.astype(np.float32, copy=False)
        for lstm in self.lstms:
            own, memory = np.split(memory, [2 * lstm.width], axis=1)
            values = lstm(values, own)
        return self.mlp(values)

    def describe(self) -> dict[str, str]:
        layers = self.mlp.layers
        widths = [
            input_count(self.mlp, self.lstms),
            *(f"LSTM of {lstm.width}" for lstm in self.lstms),
            *(len(layer.biases) for layer in layers),
        ]
        hidden = f", {layers[0].activation}" if len(layers) > 1 else ""
        return {
            "Algorithm": self.algorithm,
            "Layers": " → ".join(map(str, widths)) + hidden,
            "Parameters": f"{sum(array.size for array in self._parameters().values()):,}",
        } | super().describe()

    def pack(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header, arrays = self.wiring.pack()
        header |= {"reading": self.reading, "algorithm": self.algorithm, "one_hot": self._looks_up}
        header["layers"] = [[layer.activation, layer.clip] for layer in self.mlp.layers]
        if self.lstms:
            header |= {"lstms": len(self.lstms), "version": VERSION}
        return header, arrays | self._parameters()

    @classmethod
    def unpack(cls, task: Task, header: dict[str, Any], arrays: dict[str, Array]) -> Self:
        mlp = Mlp(
            tuple(
                Layer(arrays[f"weights{index}"], arrays[f"biases{index}"], activation, clip)
                for index, (activation, clip) in enumerate(header["layers"])
            )
        )
        lstms = tuple(
            Lstm(*(arrays[f"lstm{index}_{name}"] for name in ("weights", "feedback", "biases")))
            for index in range(header.get("lstms", 0))
        )
        wiring, reading = Wiring.unpack(header, arrays), header["reading"]
        inputs = input_count(mlp, lstms) // wiring.frames
        check_fit(Sizes(inputs, mlp.outputs, reading, header["one_hot"]), task, "The oracle")
        return cls(task, mlp, reading, str(header["algorithm"]), wiring, lstms)

    def _parameters(self) -> dict[str, Array]:
        arrays: dict[str, Array] = {}
        for index, layer in enumerate(self.mlp.layers):
            arrays |= {f"weights{index}": layer.weights, f"biases{index}": layer.biases}
        for index, lstm in enumerate(self.lstms):
            arrays |= {f"lstm{index}_{name}": array for name, array in vars(lstm).items()}
        return arrays


def input_count(mlp: Mlp, lstms: tuple[Lstm, ...]) -> int:
    """How many numbers the first of these layers takes."""
    takes = [*(len(lstm.weights) for lstm in lstms), mlp.inputs]
    if takes[1:] != [lstm.width for lstm in lstms]:
        raise ValueError("its layers do not fit together")
    return takes[0]
