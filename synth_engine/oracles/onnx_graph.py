"""Reading an ONNX file into one self-contained graph, and checking that it can be a policy."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

import onnx
from onnx.external_data_helper import ExternalDataInfo, uses_external_data

from synth_engine import limits
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.files import reading
from synth_engine.oracles.onnx_flow import Origin, find, origins
from synth_engine.oracles.onnx_session import Session, open_session

_RECURRENT = {"LSTM", "GRU", "RNN"}
# These can run without end.
_UNBOUNDED = {"Loop", "Scan", "SequenceMap"}
_DOMAINS = {"", "ai.onnx", "ai.onnx.ml"}


@dataclass(frozen=True)
class Graph:
    model: bytes
    session: Session
    origins: dict[str, Origin]


def read_graph(data: bytes, name: str, companions: Mapping[str, bytes]) -> Graph:
    """Weights in a second file come from `companions`. No path is ever opened."""
    with reading(name, "an ONNX model"):
        model = onnx.load_model_from_string(data)
        if not model.graph.output:
            raise ValueError("it has no graph")
        _check_operators(model, name)
        _embed_weights(model, name, companions)
        whole = model.SerializeToString()
        outputs = origins(model)
        session = open_session(whole, name, outputs)
        operators = {node.op_type for node in find(model, onnx.NodeProto)}
        if operators & _RECURRENT and not session.memory_size:
            raise PolicyscopeError(
                f"{name} is a recurrent policy that keeps its hidden state to itself. Export it "
                "with that state as an input, and the next state as an output."
            )
        return Graph(whole, session, outputs)


def _check_operators(model: onnx.ModelProto, name: str) -> None:
    domains = _DOMAINS | {function.domain for function in model.functions}
    for node in find(model, onnx.NodeProto):
        if node.op_type in _UNBOUNDED or node.domain not in domains:
            raise PolicyscopeError(
                f"{name} uses the operator {node.op_type}. Only graphs of standard operators, "
                "without loops, can be oracles."
            )


def _embed_weights(model: onnx.ModelProto, name: str, companions: Mapping[str, bytes]) -> None:
    total = 0
    for tensor in filter(uses_external_data, list(find(model, onnx.TensorProto))):
        place = ExternalDataInfo(tensor)
        file = PurePosixPath(place.location).name
        # Renaming both files is common, and leaves the old name inside the graph.
        weights = companions.get(file) or companions.get(f"{name}.data")
        if weights is None:
            raise PolicyscopeError(f"{name} keeps its weights in {file}, which is missing. Add it.")
        start = place.offset or 0
        end = len(weights) if place.length is None else start + place.length
        if not 0 <= start <= end <= len(weights):
            raise PolicyscopeError(f"{file} is truncated, or does not belong to {name}.")
        if (total := total + end - start) > limits.UNPACKED_BYTES:
            raise LimitError(
                f"{name} has over {limits.UNPACKED_BYTES // limits.MEGABYTE:,} MB of weights."
            )
        tensor.raw_data = weights[start:end]
        tensor.data_location = onnx.TensorProto.DEFAULT
        del tensor.external_data[:]
