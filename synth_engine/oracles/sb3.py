"""Stable-Baselines3 archives, read from their JSON fields and tensors. No pickle in them runs."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.files import open_zip, reading
from synth_engine.oracles.features import feature_count, is_chosen
from synth_engine.oracles.inert import read_array
from synth_engine.oracles.mlp import ACTIVATIONS, Layer, Lstm, Mlp
from synth_engine.oracles.network import input_count
from synth_engine.oracles.sb3_spaces import read_spaces, unpickled
from synth_engine.oracles.shape import Spaces
from synth_engine.oracles.tensors import read_state_dict
from synth_engine.oracles.training_signs import check_unmasked, was_normalized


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
    "sb3_contrib.common.recurrent.policies": ("RecurrentPPO", ACTOR_CRITIC),
    "stable_baselines3.dqn.policies": ("DQN", Family(("q_net.q_net",))),
    "sb3_contrib.qrdqn.policies": ("QR-DQN", Family(("quantile_net.quantile_net",))),
    "stable_baselines3.sac.policies": ("SAC", _SOFT_ACTOR),
    "sb3_contrib.tqc.policies": ("TQC", _SOFT_ACTOR),
    "sb3_contrib.crossq.policies": ("CrossQ", _SOFT_ACTOR),
    "stable_baselines3.td3.policies": ("TD3", Family(("actor.mu",), squashed=True)),
    "sb3_contrib.ars.policies": ("ARS", Family(("action_net",))),
}
_PLAIN_EXTRACTORS = {
    f"<class 'stable_baselines3.common.torch_layers.{name}'>"
    for name in ("FlattenExtractor", "CombinedExtractor")
}
_BATCH_NORM_EPSILON = 0.001
_TO_ONNX = "Export it to ONNX and bring that file."


@dataclass(frozen=True)
class Sb3Agent:
    algorithm: str
    lstms: tuple[Lstm, ...]
    mlp: Mlp
    reading: str
    spaces: Spaces
    # The file shows that training ran under VecNormalize.
    normalized: bool


def read_archive(data: bytes, name: str) -> Sb3Agent:
    with reading(name, "a Stable-Baselines3 archive"):
        archive = open_zip(data, name)
        members = archive.namelist()
        if "parameter_list" in members:
            raise PolicyscopeError(f"{name} is from Stable-Baselines 2 (TensorFlow). {_TO_ONNX}")
        # Some browsers unpack a download, and zipping it again adds a folder.
        listed = min((m for m in members if m.rpartition("/")[2] == "data"), key=len, default="")
        fields = json.loads(archive.read(listed)) if listed else {}
        if fields and fields["policy_class"]["__module__"].startswith("sbx."):
            raise PolicyscopeError(
                f"{name} is from SBX, which keeps its weights in a pickle of JAX objects. Load it "
                "with SBX and pass the model to synth_engine.extract, or export it to ONNX."
            )
        if (weights := listed.removesuffix("data") + "policy.pth") not in members:
            raise PolicyscopeError(f"{name} has no policy.pth: it is not what model.save() writes.")
        return _agent(fields, read_state_dict(archive.read(weights), name), name)


def linear_layers(
    tensors: dict[str, Array], family: Family, activation: str, epsilon: float = _BATCH_NORM_EPSILON
) -> list[Layer]:
    """The actor's layers, each but the last followed by the activation."""
    layers, batch_norm = [], ""
    for module in family.modules:
        pattern = re.compile(rf"({re.escape(module)}(?:\.(\d+))?)\.(weight|ra_mean)")
        found = [match for key in tensors if (match := pattern.fullmatch(key))]
        for match in sorted(found, key=lambda match: int(match[2] or 0)):
            if match[3] == "ra_mean":
                batch_norm = match[1]
                continue
            weights = tensors[match[0]].T
            biases = tensors.get(f"{match[1]}.bias", np.zeros(weights.shape[1]))
            if batch_norm:
                # Once trained it only scales and shifts, which folds into the layer after it.
                factor = tensors[f"{batch_norm}.scale"] / np.sqrt(
                    tensors[f"{batch_norm}.ra_var"] + epsilon
                )
                shift = tensors[f"{batch_norm}.bias"] - factor * tensors[f"{batch_norm}.ra_mean"]
                weights, biases = factor[:, None] * weights, biases + shift @ weights
            layers.append(Layer(_floats(weights), _floats(biases), activation))
            batch_norm = ""
    if not layers:
        raise ValueError("it has no actor")
    return [*layers[:-1], replace(layers[-1], activation="Identity")]


def _agent(fields: dict[str, Any], tensors: dict[str, Array], name: str) -> Sb3Agent:
    options = fields.get("policy_kwargs") or {}
    algorithm, family = _family(fields, options, tensors, name)
    spaces = read_spaces(fields, name)
    outputs, is_discrete = feature_count(spaces.actions), is_chosen(spaces.actions)
    epsilon = float(options.get("batch_norm_eps", _BATCH_NORM_EPSILON))
    layers = linear_layers(tensors, family, _activation(options, family, name), epsilon)
    last = layers.pop()
    squashed = family.squashed or _is_true(options.get("squash_output", False))
    if algorithm == "ARS":
        # Both policies share a module; the linear one clips where the other squashes.
        linear = "ARSLinearPolicy" in str(fields["policy_class"].get("__init__"))
        squashed = _is_true(options.get("squash_output", not linear))
    if algorithm == "QR-DQN":
        # The mean over quantiles is linear, so it folds into the last layer.
        weights = last.weights.reshape(len(last.weights), -1, outputs).mean(axis=1)
        last = Layer(weights, last.biases.reshape(-1, outputs).mean(axis=0))
    if family is _SOFT_ACTOR and "actor.mu.0.weight" in tensors:
        last = replace(last, clip=float(options.get("clip_mean", 2.0)))
    if squashed and not is_discrete:
        last = replace(last, activation="Tanh")
    lstms, mlp = _lstms(tensors), Mlp((*layers, last))
    if (input_count(mlp, lstms), mlp.outputs) != (spaces.inputs, outputs):
        raise ValueError("its layers do not match its spaces")
    how = "argmax" if is_discrete else "scale" if squashed else "clip"
    return Sb3Agent(algorithm, lstms, mlp, how, spaces, _normalized(fields, spaces))


def _lstms(tensors: dict[str, Array]) -> tuple[Lstm, ...]:
    layers: list[Lstm] = []
    while f"lstm_actor.weight_ih_l{len(layers)}" in tensors:
        weights, feedback, *biases = (
            tensors.get(f"lstm_actor.{part}_l{len(layers)}", np.zeros(1))
            for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        total = sum(biases, np.zeros(len(weights)))
        layers.append(Lstm(_floats(weights.T), _floats(feedback.T), _floats(total)))
    return tuple(layers)


def _normalized(fields: dict[str, Any], spaces: Spaces) -> bool:
    def last(key: str) -> Any:
        if fields.get(key) is None:
            return None
        # The fields are only a hint, so a file in which they are corrupt still imports.
        with suppress(Exception):
            held = unpickled(fields[key])
            if isinstance(held, dict):
                return {part: read_array(value) for part, value in held.items()}
            return read_array(held)
        return np.empty(0)

    is_off_policy = "buffer_size" in fields
    return was_normalized(spaces, is_off_policy, last("_last_obs"), last("_last_original_obs"))


def _family(
    fields: dict[str, Any], options: dict[str, Any], tensors: dict[str, Array], name: str
) -> tuple[str, Family]:
    module = fields["policy_class"]["__module__"]
    check_unmasked(module, name)
    if any(tensor.ndim > 2 for tensor in tensors.values()):
        raise PolicyscopeError(f"{name} is an image policy (CNN). Programs do not read images.")
    extractor = options.get("features_extractor_class")
    is_plain = extractor is None or str(extractor) in _PLAIN_EXTRACTORS
    if not is_plain or any("features_extractor" in key for key in tensors):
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


def _floats(array: Array) -> Array:
    return np.array(array, dtype=np.float32, order="C")


def _is_true(value: Any) -> bool:
    return str(value) == "True"
