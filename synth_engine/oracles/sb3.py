"""Stable-Baselines3 archives, read from their JSON fields and tensors. No pickle in them runs."""

from __future__ import annotations

import base64
import io
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.files import open_zip, reading
from synth_engine.oracles.inert import read_array, read_pickle
from synth_engine.oracles.mlp import ACTIVATIONS, Layer, Mlp
from synth_engine.oracles.shape import Bounds, Shape
from synth_engine.oracles.tensors import read_state_dict


@dataclass(frozen=True)
class Family:
    # The modules whose linear layers, in this order, give the action.
    modules: tuple[str, ...]
    activation: str = "ReLU"
    squashed: bool = False


ACTOR_CRITIC = Family(
    ("mlp_extractor.shared_net", "mlp_extractor.policy_net", "action_net"), activation="Tanh"
)
_SOFT_ACTOR = Family(("actor.latent_pi", "actor.mu"), squashed=True)
FAMILIES = {
    "stable_baselines3.common.policies": ("PPO", ACTOR_CRITIC),
    "stable_baselines3.dqn.policies": ("DQN", Family(("q_net.q_net",))),
    "sb3_contrib.qrdqn.policies": ("QR-DQN", Family(("quantile_net.quantile_net",))),
    "stable_baselines3.sac.policies": ("SAC", _SOFT_ACTOR),
    "sb3_contrib.tqc.policies": ("TQC", _SOFT_ACTOR),
    "stable_baselines3.td3.policies": ("TD3", Family(("actor.mu",), squashed=True)),
    "sb3_contrib.ars.policies": ("ARS", Family(("action_net",))),
}
_TO_ONNX = "Export it to ONNX and bring that file."


@dataclass(frozen=True)
class Sb3Agent:
    algorithm: str
    mlp: Mlp
    reading: str
    shape: Shape
    # The file shows that training ran under VecNormalize.
    normalized: bool


def read_archive(data: bytes, name: str) -> Sb3Agent:
    with reading(name, "a Stable-Baselines3 archive"):
        archive = open_zip(data, name)
        members = archive.namelist()
        if "parameter_list" in members:
            raise PolicyscopeError(f"{name} is from Stable-Baselines 2 (TensorFlow). {_TO_ONNX}")
        # Some browsers unpack a download, and zipping it again adds a folder.
        weights = min((m for m in members if m.endswith("policy.pth")), key=len, default=None)
        if weights is None:
            raise PolicyscopeError(f"{name} has no policy.pth: it is not what model.save() writes.")
        fields = json.loads(archive.read(weights.removesuffix("policy.pth") + "data"))
        return _agent(fields, read_state_dict(archive.read(weights), name), name)


def linear_layers(tensors: dict[str, Array], family: Family, activation: str) -> list[Layer]:
    """The actor's layers, each but the last followed by the activation."""
    layers = []
    for module in family.modules:
        pattern = re.compile(rf"{re.escape(module)}(?:\.(\d+))?\.weight")
        found = [match for key in tensors if (match := pattern.fullmatch(key))]
        for match in sorted(found, key=lambda match: int(match[1] or 0)):
            weights = tensors[match[0]]
            biases = tensors.get(match[0].removesuffix("weight") + "bias", np.zeros(len(weights)))
            transposed = np.array(weights.T, dtype=np.float32, order="C")
            layers.append(Layer(transposed, biases.astype(np.float32), activation))
    if not layers:
        raise ValueError("it has no actor")
    return [*layers[:-1], replace(layers[-1], activation="Identity")]


def _agent(fields: dict[str, Any], tensors: dict[str, Array], name: str) -> Sb3Agent:
    options = fields.get("policy_kwargs") or {}
    algorithm, family = _family(fields, options, tensors, name)
    shape = _shape(fields, name)
    layers = linear_layers(tensors, family, _activation(options, family, name))
    last = layers.pop()
    squashed = family.squashed or _is_true(options.get("squash_output", False))
    if algorithm == "ARS":
        # Both policies share a module; the linear one clips where the other squashes.
        linear = "ARSLinearPolicy" in str(fields["policy_class"].get("__init__"))
        squashed = _is_true(options.get("squash_output", not linear))
    if algorithm == "QR-DQN":
        # The mean over quantiles is linear, so it folds into the last layer.
        weights = last.weights.reshape(len(last.weights), -1, shape.outputs or 0).mean(axis=1)
        last = Layer(weights, last.biases.reshape(-1, shape.outputs or 0).mean(axis=0))
    if family is _SOFT_ACTOR and "actor.mu.0.weight" in tensors:
        last = replace(last, clip=float(options.get("clip_mean", 2.0)))
    if squashed and not shape.discrete:
        last = replace(last, activation="Tanh")
    mlp = Mlp((*layers, last))
    if (mlp.inputs, mlp.outputs) != (shape.inputs, shape.outputs):
        raise ValueError("its layers do not match its spaces")
    how = "argmax" if shape.discrete else "scale" if squashed else "clip"
    return Sb3Agent(algorithm, mlp, how, shape, not shape.one_hot and _normalized(fields, shape))


def _normalized(fields: dict[str, Any], shape: Shape) -> bool:
    if "buffer_size" not in fields:
        return fields.get("_last_original_obs") is not None
    # Off-policy algorithms fill that field with or without VecNormalize. What gives them away is
    # a last observation that the environment cannot have produced, beside an original that it can.
    if shape.observation_bounds is None:
        return False
    low, high = np.array(shape.observation_bounds)
    slack = 0.01 * (high - low)

    def possible(key: str) -> bool:
        pickled = io.BytesIO(base64.b64decode(fields[key][":serialized:"]))
        observation = read_array(read_pickle(pickled))
        return bool(((low - slack <= observation) & (observation <= high + slack)).all())

    # The fields are only a hint, so a file in which they are missing or corrupt still imports.
    with suppress(Exception):
        return possible("_last_original_obs") and not possible("_last_obs")
    return False


def _family(
    fields: dict[str, Any], options: dict[str, Any], tensors: dict[str, Array], name: str
) -> tuple[str, Family]:
    module = fields["policy_class"]["__module__"]
    extractor = str(options.get("features_extractor_class", "FlattenExtractor"))
    if "recurrent" in module or any("lstm" in key for key in tensors):
        raise PolicyscopeError(f"{name} is a recurrent policy, and a program has no memory.")
    if any(tensor.ndim > 2 for tensor in tensors.values()):
        raise PolicyscopeError(f"{name} is an image policy (CNN). Programs need flat observations.")
    _shape(fields, name)
    if "FlattenExtractor" not in extractor or any("features_extractor" in key for key in tensors):
        raise PolicyscopeError(f"{name} has a custom features extractor. {_TO_ONNX}")
    if module not in FAMILIES:
        raise PolicyscopeError(f"{name} has a custom policy class, from {module}. {_TO_ONNX}")
    algorithm, family = FAMILIES[module]
    if family is ACTOR_CRITIC and "clip_range" not in fields:
        algorithm = "TRPO" if "cg_max_steps" in fields else "A2C"
    if (
        algorithm == "TD3"
        and fields.get("policy_delay") == 1
        and "critic.qf1.0.weight" not in tensors
    ):
        algorithm = "DDPG"
    return algorithm, family


def _activation(options: dict[str, Any], family: Family, name: str) -> str:
    if "activation_fn" not in options:
        return family.activation
    text = str(options["activation_fn"])
    match = re.fullmatch(r"<class 'torch\.nn\.modules\.\w+\.(\w+)'>", text)
    if not match or match[1] not in ACTIVATIONS:
        raise PolicyscopeError(f"{name} uses the activation {text}, which is unknown. {_TO_ONNX}")
    return match[1]


def _shape(fields: dict[str, Any], name: str) -> Shape:
    observations, actions = fields["observation_space"], fields["action_space"]
    inputs, one_hot = _size(observations, "observations", name)
    outputs, discrete = _size(actions, "actions", name)
    return Shape(inputs, outputs, one_hot, discrete, _bounds(observations), _bounds(actions))


def _size(space: dict[str, Any], what: str, name: str) -> tuple[int, bool]:
    kind = space[":type:"].rpartition(".")[2].rstrip("'>")
    if kind == "Discrete":
        return int(space["n"]), True
    shape: Sequence[int] = space.get("_shape") or space.get("shape") or ()
    if kind != "Box" or len(shape) != 1:
        found = f"images of shape {tuple(shape)}" if kind == "Box" and len(shape) == 3 else kind
        raise PolicyscopeError(
            f"The {what} of {name} are {found}. Programs need a Discrete space or a flat Box."
        )
    return int(shape[0]), False


def _bounds(space: dict[str, Any]) -> Bounds | None:
    if "low" not in space or "..." in space["low"] + space["high"]:
        return None
    low, high = (tuple(map(float, space[end].strip("[]").split())) for end in ("low", "high"))
    return low, high


def _is_true(value: Any) -> bool:
    return str(value) == "True"
