"""Running an ONNX graph on any number of rows, whatever batch size it was exported with."""

from __future__ import annotations

from contextlib import suppress
from functools import cache

import numpy as np
import onnxruntime

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.errors import LimitError, PolicyscopeError

_INPUT_TYPES = {
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
    "tensor(float16)": np.float16,
    "tensor(int64)": np.int64,
    "tensor(int32)": np.int32,
}
_SILENT = 4


class Session:
    def __init__(self, runtime: onnxruntime.InferenceSession, name: str) -> None:
        self._runtime, self._name = runtime, name
        inputs = runtime.get_inputs()
        if len(inputs) != 1:
            raise PolicyscopeError(
                f"{name} has {len(inputs)} inputs ({', '.join(each.name for each in inputs)}). An "
                "oracle takes the observation alone: no hidden state, mask or switch."
            )
        self._input, shape = inputs[0].name, list(inputs[0].shape)
        self.dtype = _INPUT_TYPES[inputs[0].type] if len(shape) <= 2 else None
        if self.dtype is None:
            raise PolicyscopeError(
                f"{name} takes images or other input of shape {shape}. Programs need flat "
                "observations."
            )
        if len(shape) < 2 and np.issubdtype(self.dtype, np.integer):
            # State numbers: one to a row.
            self.inputs, self._layout = 1, [-1] * len(shape)
            batch = shape[0] if shape else 1
        else:
            self.inputs, self._layout = shape[-1], [-1] * (len(shape) - 1) + shape[-1:]
            batch = shape[0] if len(shape) == 2 else 1
        if not isinstance(self.inputs, int) or self.inputs > limits.MDP_STATES:
            raise PolicyscopeError(f"{name} does not state a usable number of observations.")
        self._batch = batch if isinstance(batch, int) and batch > 0 else None
        if self._batch and self._batch > limits.ONNX_BATCH:
            raise LimitError(
                f"{name} has a batch of {batch:,}; the limit is {limits.ONNX_BATCH:,}."
            )
        if self._batch is None and not self._takes_batches():
            self._batch = 1

    @property
    def output_names(self) -> list[str]:
        return [output.name for output in self._runtime.get_outputs()]

    def run(self, output: str, rows: Array) -> Array:
        """One row of the output for each row of the input."""
        if self._batch is None:
            return self._run(output, rows)
        padded = np.pad(rows, ((0, -len(rows) % self._batch), (0, 0)), "edge")
        batches = padded.reshape(-1, self._batch, rows.shape[1])
        return np.concatenate([self._run(output, batch) for batch in batches])[: len(rows)]

    def _run(self, output: str, rows: Array) -> Array:
        feed = {self._input: np.asarray(rows, self.dtype).reshape(self._layout)}
        try:
            return np.asarray(self._runtime.run([output], feed)[0]).reshape(len(rows), -1)
        except Exception as error:
            # onnxruntime's errors share no base class.
            raise PolicyscopeError(f"{self._name} fails to run: {str(error)[:300]}") from error

    def _takes_batches(self) -> bool:
        """An exporter can declare a free batch size, yet leave a 1 in some reshape."""
        with suppress(PolicyscopeError):
            one, three = (np.zeros((count, self.inputs)) for count in (1, 3))
            first = self.output_names[0]
            return self._run(first, one).shape[1] == self._run(first, three).shape[1]
        return False


@cache
def _register_bounded_allocator() -> None:
    kind, place = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    onnxruntime.create_and_register_allocator(
        onnxruntime.OrtMemoryInfo("Cpu", kind, 0, place),
        onnxruntime.OrtArenaCfg({"max_mem": limits.ONNX_BYTES}),
    )


def open_session(model: bytes, name: str) -> Session:
    _register_bounded_allocator()
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _SILENT
    # Folding constants would allocate outside the bound. Other optimisers remove dropout.
    runtime = onnxruntime.InferenceSession(
        model, options, providers=["CPUExecutionProvider"], disabled_optimizers=["ConstantFolding"]
    )
    return Session(runtime, name)
