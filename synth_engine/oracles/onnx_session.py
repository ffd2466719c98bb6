"""Running an ONNX graph on any number of rows, whatever batch size it was exported with."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import cache

import numpy as np
import onnxruntime

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.onnx_flow import Origin
from synth_engine.oracles.onnx_ports import fixed_value, read_ports, sort_ports

_SILENT = 4


class Session:
    def __init__(
        self, runtime: onnxruntime.InferenceSession, name: str, outputs: Mapping[str, Origin]
    ) -> None:
        self._runtime, self._name = runtime, name
        ports, self._batch = read_ports(runtime.get_inputs(), name)
        rows = self._batch or 1
        feed = {p.name: p.tensor(np.full((rows, p.width), fixed_value(p) or 0)) for p in ports}
        trial = feed | dict(zip(outputs, self._call(list(outputs), feed), strict=True))
        self.ports = sort_ports(ports, outputs, {key: np.shape(trial[key]) for key in trial})
        self.inputs = sum(port.width for port in self.ports.observations)
        self.memory_size = sum(port.width for port in self.ports.memories.values())
        # Those that could be the action.
        self.output_names = [
            output
            for output, origin in outputs.items()
            if ports[0].name in origin.inputs and output not in self.ports.memories
        ]
        steady = [output for output in self.output_names if not outputs[output].is_random]
        if steady and self._batch != 1 and not self._keeps_rows_apart(steady[0]):
            if self._batch:
                raise PolicyscopeError(
                    f"{name} acts on {rows} observations together. Export it for one at a time."
                )
            self._batch = 1

    def run(self, output: str, rows: Array, memory: Array) -> Array:
        """One row of the output for each row of the input. `memory` is updated in place."""
        if self._batch in (None, len(rows)):
            return self._run(output, rows, memory)
        firsts = range(0, len(rows), self._batch or 1)
        parts = [slice(first, first + firsts.step) for first in firsts]
        return np.concatenate([self._run(output, rows[part], memory[part]) for part in parts])

    def _run(self, output: str, rows: Array, memory: Array) -> Array:
        count, ports = self._batch or len(rows), self.ports
        values, first = np.hstack([rows, memory]) if self.memory_size else rows, 0
        if len(rows) < count:
            values = np.pad(values, ((0, count - len(rows)), (0, 0)), "edge")
        feed = {p.name: p.tensor(np.full((count, p.width), v)) for p, v in ports.fixed.items()}
        for port in [*ports.observations, *ports.memories.values()]:
            feed[port.name] = port.tensor(values[:, first : first + port.width])
            first += port.width
        given, *states = self._call([output, *ports.memories], feed)
        try:
            if states:
                pairs = zip(ports.memories.values(), states, strict=True)
                memory[:] = np.hstack([p.rows(state, count) for p, state in pairs])[: len(rows)]
            return np.asarray(given).reshape(count, -1)[: len(rows)]
        except ValueError as error:
            raise PolicyscopeError(f"{self._name} gives no {output} for each row.") from error

    def _call(self, outputs: list[str], feed: Mapping[str, Array]) -> list[Array]:
        try:
            return list(self._runtime.run(outputs, feed))
        except Exception as error:
            # onnxruntime's errors share no base class.
            raise PolicyscopeError(f"{self._name} fails to run: {str(error)[:300]}") from error

    def _keeps_rows_apart(self, output: str) -> bool:
        """An exporter can leave a 1 in some reshape, and a free axis can turn out to be time."""
        values = np.random.default_rng(0).random((3, self.inputs + self.memory_size), np.float32)
        # State numbers must be valid.
        takes_numbers = np.issubdtype(self.ports.observations[0].dtype, np.integer)
        rows, memory = np.split(np.rint(values) if takes_numbers else values, [self.inputs], axis=1)
        together, apart = memory.copy(), memory.copy()
        with suppress(PolicyscopeError):
            whole = np.hstack([self.run(output, rows, together), together])
            alone = [self.run(output, rows[i : i + 1], apart[i : i + 1]) for i in range(3)]
            expected = np.hstack([np.concatenate(alone), apart])
            return whole.shape == expected.shape and np.allclose(whole, expected, 1e-2, 1e-3, True)
        return False


@cache
def _register_bounded_allocator() -> None:
    kind, place = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    onnxruntime.create_and_register_allocator(
        onnxruntime.OrtMemoryInfo("Cpu", kind, 0, place),
        onnxruntime.OrtArenaCfg({"max_mem": limits.ONNX_BYTES}),
    )


def open_session(model: bytes, name: str, outputs: Mapping[str, Origin]) -> Session:
    _register_bounded_allocator()
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _SILENT
    # Folding constants would allocate outside the bound. Other optimisers remove dropout.
    runtime = onnxruntime.InferenceSession(
        model, options, providers=["CPUExecutionProvider"], disabled_optimizers=["ConstantFolding"]
    )
    return Session(runtime, name, outputs)
