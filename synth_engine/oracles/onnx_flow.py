"""Where each output of an ONNX graph comes from, and so which is likeliest to be the action."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import Message
from onnx import numpy_helper

from synth_engine.arrays import Array

_RANDOM = {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}
_RANDOM |= {"Multinomial", "Bernoulli"}
# What stands between a network's last layer and its output without changing the value.
_RESHAPING = {"Identity", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Cast", "CastLike"}
_LIMITING = {"Clip", "Min", "Max"}
# Words in the name of an output, by what they say of it. The best sign comes first.
_ACTION_WORDS = (
    {"deterministic", "greedy"},
    {"action", "actions", "act"},
    {"mean", "means", "mu", "mode", "loc"},
    {"logits", "logit", "q", "probs", "policy", "pi"},
)
_OTHER_WORDS = {"std", "stddev", "logstd", "sigma", "scale", "var", "variance", "logvar"}
_OTHER_WORDS |= {
    "logp",
    "logprob",
    "logprobs",
    "logpi",
    "entropy",
    "value",
    "values",
    "vf",
    "shape",
}


@dataclass(frozen=True)
class Origin:
    # The graph's inputs that the value depends on.
    inputs: frozenset[str] = frozenset()
    is_random: bool = False
    # The last operator that changed it. Limits within [−1, 1] after a Tanh do not count.
    ending: str = ""


def find(message: Message, kind: Any) -> Iterator[Any]:
    """Every message of one kind, at any depth: in subgraphs, functions and attributes too."""
    if isinstance(message, kind):
        yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if isinstance(value, Message) else value:
                yield from find(child, kind)


def origins(model: onnx.ModelProto) -> dict[str, Origin]:
    """Of each output, in the graph's order."""
    random_operators = _RANDOM | {
        function.name
        for function in model.functions
        if any(node.op_type in _RANDOM for node in function.node)
    }
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    known = {
        v.name: Origin(frozenset({v.name})) for v in model.graph.input if v.name not in constants
    }
    for node in model.graph.node:
        nested = list(find(node, onnx.NodeProto))
        sources = [known[name] for inner in nested for name in inner.input if name in known]
        ending = known.get(node.input[0], Origin()).ending if node.input else ""
        keeps_tanh = ending == "Tanh" and _is_within_one(node, constants)
        origin = Origin(
            frozenset().union(*(source.inputs for source in sources)),
            any(n.op_type in random_operators for n in nested) or any(s.is_random for s in sources),
            ending if node.op_type in _RESHAPING or keeps_tanh else node.op_type,
        )
        known |= dict.fromkeys(filter(None, node.output), origin)
        if node.op_type == "Constant" and node.attribute[0].HasField("t"):
            constants[node.output[0]] = node.attribute[0].t
        elif node.op_type in _RESHAPING and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]]
    return {output.name: known.get(output.name, Origin()) for output in model.graph.output}


def words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())


def is_about_action(name: str) -> bool:
    """False for what its name shows to be a deviation, a value or a log-probability."""
    said = set(words(re.sub(r"(?i)log[\W_]*(?=p)", "_log", name)))
    return "q" in said or not said & _OTHER_WORDS


def likeliest_action(outputs: Mapping[str, Origin], candidates: Sequence[str]) -> str | None:
    """The deterministic output best named for it; failing that, the first, as SB3 exports it."""
    plausible = list(filter(is_about_action, candidates)) or candidates
    steady = [name for name in plausible if not outputs[name].is_random]
    for signs in _ACTION_WORDS:
        if named := [name for name in steady if signs.intersection(words(name))]:
            return named[0]
    return steady[0] if steady and steady[0] == plausible[0] else None


def _is_within_one(node: onnx.NodeProto, constants: Mapping[str, onnx.TensorProto]) -> bool:
    """Wider limits are the environment's own, so what they limit is in its units already."""
    if node.op_type not in _LIMITING:
        return False
    limits: list[Array] = [np.array(attribute.f) for attribute in node.attribute]
    limits += [numpy_helper.to_array(constants[n]) for n in node.input[1:] if n in constants]
    return all((np.abs(limit) <= 1).all() for limit in limits)
