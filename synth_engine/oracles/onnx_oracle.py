"""Oracles in ONNX. A graph does not say which output is the action, or in what units."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.spaces import leaves
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.features import feature_count
from synth_engine.oracles.fitting import MisfitError, check_fit
from synth_engine.oracles.network import NetworkOracle, Wiring
from synth_engine.oracles.normalizer import Statistics, normalizer_for
from synth_engine.oracles.onnx_flow import likeliest_action
from synth_engine.oracles.onnx_graph import Graph, read_graph
from synth_engine.oracles.readings import OutputError, choose_reading, stated_reading
from synth_engine.oracles.shape import Sizes
from synth_engine.oracles.stored import VERSION, StorableOracle, restore, store


class OnnxOracle(NetworkOracle, StorableOracle):
    kind = "onnx"

    def __init__(
        self,
        task: Task,
        graph: Graph,
        name: str,
        statistics: Statistics | None = None,
        reading: str | None = None,
        output: str | None = None,
    ) -> None:
        self.graph, self.output = graph, _action_output(graph, name, output)
        sizes = graph_sizes(graph, name, self.output)
        stated = stated_reading(task, reading, sizes.reading == "index")
        check_fit(replace(sizes, reading=stated), task, name)
        chosen = choose_reading(task, reading, stated, sizes.outputs, self._ending(), name)
        if not reading and chosen == "clip" and self._precedes_squashing():
            chosen = "tanh"
        one_hot = sizes.inputs == feature_count(task.observation_space)
        wiring = Wiring(normalizer_for(statistics, task.observation_space, one_hot))
        super().__init__(task, chosen, wiring, one_hot, graph.session.memory_size)
        self._order = _input_order(task, graph, name, one_hot)

    @property
    def outputs(self) -> list[str]:
        """Those that can be chosen as the action."""
        return steady_outputs(self.graph)

    def forward(self, inputs: Array, memory: Array) -> Array:
        outputs = self.graph.session.run(self.output, inputs[:, self._order], memory)
        if np.isnan(outputs).any():
            raise PolicyscopeError("The ONNX model gave NaN for an observation.")
        return outputs.astype(np.int64) if outputs.dtype == bool else outputs

    def __reduce__(self) -> tuple[Any, ...]:
        # A session cannot be sent to a worker process.
        return restore, (store(self), self.task)

    def read_as(self, reading: str | None, output: str | None) -> OnnxOracle:
        """What is not given stays, except that another output gets its own likeliest reading."""
        if (output := output or self.output) == self.output:
            reading = reading or self.reading
        return OnnxOracle(self.task, self.graph, "The oracle", self.normalizer, reading, output)

    def describe(self) -> dict[str, str]:
        facts = {"Algorithm": "ONNX", "Graph output": self.output}
        if others := [output for output in self.outputs if output != self.output]:
            facts["Other outputs"] = ", ".join(others)
        if memories := self.graph.session.ports.memories:
            facts["Memory"] = ", ".join(f"{out} → {port.name}" for out, port in memories.items())
        return facts | super().describe()

    def pack(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header, arrays = self.wiring.pack()
        if self.output != _version_1_output(self.graph):
            header |= {"output": self.output, "version": VERSION}
        model = np.frombuffer(self.graph.model, np.uint8)
        return header | {"reading": self.reading}, arrays | {"model": model}

    @classmethod
    def unpack(cls, task: Task, header: dict[str, Any], arrays: dict[str, Array]) -> Self:
        # Checked again, because a stored oracle can come from anywhere.
        graph = read_graph(arrays["model"].tobytes(), "The oracle", {})
        normalizer = Wiring.unpack(header, arrays).normalizer
        output = header.get("output") or _version_1_output(graph)
        return cls(task, graph, "The oracle", normalizer, header["reading"], output)

    def _ending(self) -> str:
        return self.graph.origins[self.output].ending

    def _precedes_squashing(self) -> bool:
        """Whether it is the mean beside a sampled action that ends in Tanh, as in SAC."""
        sampled = [origin for origin in self.graph.origins.values() if origin.is_random]
        is_linear = self._ending() in ("Gemm", "MatMul", "Add")
        return is_linear and any(origin.ending == "Tanh" for origin in sampled)


def graph_sizes(graph: Graph, name: str, output: str | None = None) -> Sizes:
    session = graph.session
    blank = np.zeros((1, session.inputs)), np.zeros((1, session.memory_size), np.float32)
    sample = session.run(_action_output(graph, name, output), *blank)
    return Sizes(session.inputs, sample.size, "index" if sample.dtype.kind in "iub" else None)


def steady_outputs(graph: Graph) -> list[str]:
    return [name for name in graph.session.output_names if not graph.origins[name].is_random]


def _action_output(graph: Graph, name: str, chosen: str | None) -> str:
    steady = steady_outputs(graph)
    output = chosen or likeliest_action(graph.origins, graph.session.output_names)
    if output in graph.origins and not graph.origins[output].is_random:
        return output
    choices = f" Its deterministic outputs are {', '.join(steady)}." if steady else ""
    if chosen and chosen not in graph.origins:
        raise OutputError(f"{name} has no output {chosen!r}.{choices}")
    if not any(origin.is_random for origin in graph.origins.values()):
        raise OutputError(f"No output of {name} depends on its observation.")
    raise OutputError(
        f"{name} samples its action, so it is not deterministic. Export the mean or the most "
        f"likely action (deterministic=True in Stable-Baselines3).{choices}"
    )


def _version_1_output(graph: Graph) -> str | None:
    """The output of a stored oracle that names none."""
    outputs = list(graph.origins)
    named = [output for output in outputs if "action" in output.lower()] or outputs[:1]
    return next((output for output in named if not graph.origins[output].is_random), None)


def _input_order(task: Task, graph: Graph, name: str, one_hot: bool) -> Array | slice:
    """Inputs that are named for a Dict's keys get those; others take the row in their order."""
    ports, columns, first = graph.session.ports.observations, {}, 0
    for leaf in leaves(task.observation_space):
        size = feature_count(leaf.space) if one_hot else leaf.columns.stop - leaf.columns.start
        columns["/".join(map(str, leaf.path))] = np.arange(first, first + size)
        first += size
    if len(ports) == 1 or not any(port.name in columns for port in ports):
        return slice(None)
    if any(len(columns.get(port.name, ())) != port.width for port in ports):
        raise MisfitError(
            f"The inputs of {name} ({', '.join(port.name for port in ports)}) differ in name or "
            f"size from the keys of {task.env_id} ({', '.join(columns)})."
        )
    return np.concatenate([columns[port.name] for port in ports])
