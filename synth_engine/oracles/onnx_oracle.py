"""Oracles in ONNX. A graph does not say which output is the action, or in what units."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Discrete

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.network import NetworkOracle
from synth_engine.oracles.normalizer import Normalizer
from synth_engine.oracles.onnx_graph import Graph, read_graph
from synth_engine.oracles.shape import Shape
from synth_engine.oracles.stored import restore, store


class OnnxOracle(NetworkOracle):
    kind = "onnx"

    def __init__(
        self,
        task: Task,
        graph: Graph,
        name: str,
        reading: str | None = None,
        normalizer: Normalizer | None = None,
    ) -> None:
        self.graph, self.output = graph, _action_output(graph, name)
        shape = graph_shape(graph, name)
        if reading == "index" and shape.outputs == 1:
            shape = replace(shape, outputs=None)
        shape.check(task, name)
        likeliest = _likeliest_reading(graph, self.output, task, shape)
        super().__init__(task, reading or likeliest, normalizer)
        if task.discrete and self.reading != likeliest:
            raise PolicyscopeError(f"The output of {name} can only be read as {likeliest!r}.")

    def forward(self, observations: Array) -> Array:
        session, space = self.graph.session, self.task.observation_space
        if isinstance(space, Discrete):
            observations = observations.astype(np.int64) - space.start
            if session.inputs > 1:
                observations = observations == np.arange(session.inputs)
        outputs = session.run(self.output, observations)
        if np.isnan(outputs).any():
            raise PolicyscopeError("The ONNX model gave NaN for an observation.")
        return outputs

    def __reduce__(self) -> tuple[Any, ...]:
        # A session cannot be sent to a worker process.
        return restore, (store(self), self.task)

    def with_reading(self, reading: str) -> OnnxOracle:
        return OnnxOracle(self.task, self.graph, "The oracle", reading, self.normalizer)

    def describe(self) -> dict[str, str]:
        return {"Algorithm": "ONNX", "Graph output": self.output} | super().describe()

    def pack(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header, arrays = super().pack()
        model = np.frombuffer(self.graph.model, np.uint8)
        return header, arrays | {"model": model}

    @classmethod
    def unpack(cls, task: Task, header: dict[str, Any], arrays: dict[str, Array]) -> Self:
        # Checked again, because a stored oracle can come from anywhere.
        graph = read_graph(arrays["model"].tobytes(), "The oracle", {})
        return cls(task, graph, "The oracle", header["reading"], cls.unpack_normalizer(arrays))


def graph_shape(graph: Graph, name: str) -> Shape:
    session = graph.session
    sample = session.run(_action_output(graph, name), np.zeros((1, session.inputs)))
    if sample.dtype.kind in "iu" and sample.size == 1:
        return Shape(session.inputs, None, discrete=True)
    return Shape(session.inputs, sample.size)


def _action_output(graph: Graph, name: str) -> str:
    """The first output named for the action; failing that, the first of all, as SB3 exports it."""
    outputs = graph.session.output_names
    for output in [output for output in outputs if "action" in output.lower()] or outputs[:1]:
        if output in graph.deterministic:
            return output
    raise PolicyscopeError(
        f"{name} samples its action, so it is not deterministic. Export the mean or the most "
        "likely action (deterministic=True in Stable-Baselines3)."
    )


def _likeliest_reading(graph: Graph, output: str, task: Task, shape: Shape) -> str:
    if task.discrete:
        return "index" if shape.outputs is None else "argmax"
    # SAC's and TD3's graphs end in tanh and leave the scaling to SB3; the rest give real units.
    return "scale" if graph.deterministic[output] == "Tanh" else "clip"
