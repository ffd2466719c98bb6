"""Reading an ONNX file into one self-contained graph, and checking that it can be a policy."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import onnx
from google.protobuf.message import Message
from onnx.external_data_helper import ExternalDataInfo, uses_external_data

from synth_engine import limits
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.files import reading
from synth_engine.oracles.onnx_session import Session, open_session

_RANDOM = {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}
_RANDOM |= {"Multinomial", "Bernoulli"}
_RECURRENT = {"LSTM", "GRU", "RNN"}
# These can run without end.
_UNBOUNDED = {"Loop", "Scan", "SequenceMap"}
_DOMAINS = {"", "ai.onnx", "ai.onnx.ml"}
# What stands between a network's last layer and its output without changing the value.
_RESHAPING = {"Identity", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Cast"}


@dataclass(frozen=True)
class Graph:
    model: bytes
    session: Session
    # For each output that no random node feeds, the operator that computes it.
    deterministic: dict[str, str]


def read_graph(data: bytes, name: str, companions: Mapping[str, bytes]) -> Graph:
    """Weights in a second file come from `companions`. No path is ever opened."""
    with reading(name, "an ONNX model"):
        model = onnx.load_model_from_string(data)
        if not model.graph.output:
            raise ValueError("it has no graph")
        _check_operators(model, name)
        _embed_weights(model, name, companions)
        whole = model.SerializeToString()
        return Graph(whole, open_session(whole, name), _deterministic_outputs(model))


def _find(message: Message, kind: Any) -> Iterator[Any]:
    """Every message of one kind, at any depth: in subgraphs, functions and attributes too."""
    if isinstance(message, kind):
        yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if isinstance(value, Message) else value:
                yield from _find(child, kind)


def _check_operators(model: onnx.ModelProto, name: str) -> None:
    domains = _DOMAINS | {function.domain for function in model.functions}
    for node in _find(model, onnx.NodeProto):
        if node.op_type in _RECURRENT:
            raise PolicyscopeError(f"{name} is a recurrent policy, and a program has no memory.")
        if node.op_type in _UNBOUNDED or node.domain not in domains:
            raise PolicyscopeError(
                f"{name} uses the operator {node.op_type}. Only feed-forward graphs of standard "
                "operators can be oracles."
            )


def _embed_weights(model: onnx.ModelProto, name: str, companions: Mapping[str, bytes]) -> None:
    total = 0
    for tensor in filter(uses_external_data, list(_find(model, onnx.TensorProto))):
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


def _deterministic_outputs(model: onnx.ModelProto) -> dict[str, str]:
    random_operators = _RANDOM | {
        function.name
        for function in model.functions
        if any(node.op_type in _RANDOM for node in function.node)
    }
    random: set[str] = set()
    made_by: dict[str, str] = {}
    for node in model.graph.node:
        nested = list(_find(node, onnx.NodeProto))
        if any(n.op_type in random_operators or random.intersection(n.input) for n in nested):
            random.update(filter(None, node.output))
        reshapes = node.op_type in _RESHAPING
        operator = made_by.get(node.input[0], "") if reshapes else node.op_type
        made_by |= dict.fromkeys(node.output, operator)
    outputs = [output.name for output in model.graph.output]
    return {output: made_by.get(output, "") for output in outputs if output not in random}
