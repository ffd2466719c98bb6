"""What the observations and actions of an environment are called.

Gymnasium documents these names but does not expose them. A custom environment gives its own in
the attributes `observation_names` and `action_names`.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym

from synth_engine.errors import PolicyscopeError
from synth_engine.language.signature import Input


@dataclass(frozen=True)
class _Names:
    # Comma-separated, each `identifier` or `identifier=symbol`.
    observations: str = ""
    choices: str = ""
    controls: str = ""


def _legs(parts: str) -> str:
    return ", ".join(parts.format(leg=leg) for leg in (1, 2))


_BY_CLASS = {
    "PendulumEnv": _Names("cos_theta=cos θ, sin_theta=sin θ, theta_dot=θ̇", controls="torque"),
    "CartPoleEnv": _Names("x, x_dot=ẋ, theta=θ, theta_dot=θ̇", "left, right"),
    "MountainCarEnv": _Names("position, velocity", "left, coast, right"),
    "Continuous_MountainCarEnv": _Names("position, velocity", controls="force"),
    "AcrobotEnv": _Names(
        "cos_theta1=cos θ₁, sin_theta1=sin θ₁, cos_theta2=cos θ₂, sin_theta2=sin θ₂, "
        "theta1_dot=θ̇₁, theta2_dot=θ̇₂",
        "negative_torque, no_torque, positive_torque",
    ),
    "LunarLander": _Names(
        "x, y, x_dot=ẋ, y_dot=ẏ, theta=θ, theta_dot=θ̇, left_contact, right_contact",
        "idle, fire_left, fire_main, fire_right",
        "main_engine, side_engines",
    ),
    "BipedalWalker": _Names(
        "hull_angle, hull_spin, x_dot=ẋ, y_dot=ẏ, "
        + _legs("hip{leg}_angle, hip{leg}_speed, knee{leg}_angle, knee{leg}_speed, contact{leg}")
        + "".join(f", lidar{ray}" for ray in range(1, 11)),
        controls=_legs("hip{leg}, knee{leg}"),
    ),
    "FrozenLakeEnv": _Names(choices="left, down, right, up"),
    "CliffWalkingEnv": _Names(choices="up, right, down, left"),
    "TaxiEnv": _Names(choices="south, north, east, west, pick_up, drop_off"),
}


def input_names(env: Any, count: int) -> tuple[Input, ...]:
    """The variables of a program. A grid's state number is split into its coordinates."""
    inputs = _inputs(env, count)
    space = env.observation_space
    if not isinstance(space, gym.spaces.Discrete):
        return inputs
    return tuple(replace(variable, digit=variable.digit or (1, None)) for variable in inputs)


def _inputs(env: Any, count: int) -> tuple[Input, ...]:
    own = getattr(env.unwrapped, "inputs", None)
    if isinstance(own, tuple) and own and isinstance(own[0], Input):
        return own
    if digits := _digits(env):
        return tuple(Input(name, 0, digit=digit) for name, digit in digits.items())
    given = _given(env, "observation_names", count) or _split(_known(env).observations)
    if len(given) == count:
        return tuple(Input(name, index, symbol) for index, (name, symbol) in enumerate(given))
    if isinstance(env.observation_space, gym.spaces.Discrete):
        return (Input("state", 0),)
    return tuple(Input(f"x{index + 1}", index) for index in range(count))


def action_names(env: Any, count: int, discrete: bool) -> tuple[str, ...]:
    known = _known(env)
    given = _given(env, "action_names", count) or _split(
        known.choices if discrete else known.controls
    )
    if len(given) == count:
        return tuple(name for name, _ in given)
    return tuple(f"a{index}" if discrete else f"u{index + 1}" for index in range(count))


def _known(env: Any) -> _Names:
    kind = type(env.unwrapped)
    ours = kind.__module__.startswith("gymnasium.envs.")
    return _BY_CLASS.get(kind.__name__, _Names()) if ours else _Names()


def _digits(env: Any) -> dict[str, tuple[int, int]]:
    if not isinstance(env.observation_space, gym.spaces.Discrete) or _known(env) == _Names():
        return {}
    grid = env.unwrapped
    if type(grid).__name__ == "TaxiEnv":
        return {"row": (100, 5), "column": (20, 5), "passenger": (4, 5), "destination": (1, 4)}
    rows, columns = (grid.nrow, grid.ncol) if hasattr(grid, "nrow") else grid.shape
    return {"row": (int(columns), int(rows)), "column": (1, int(columns))}


def _split(text: str) -> list[tuple[str, str]]:
    return [item.partition("=")[::2] for item in text.split(", ") if item]


def _given(env: Any, key: str, count: int) -> list[tuple[str, str]]:
    labels: Sequence[str] | None = getattr(env.unwrapped, key, None)
    if labels is None:
        return []
    names = [re.sub(r"^(?=\d)|\W+", "_", label, flags=re.ASCII) for label in labels]
    if len(names) != count or len(set(names) - {""}) != count:
        raise PolicyscopeError(
            f"The environment's {key} must list {count} distinct names, not {list(labels)}."
        )
    return [(n, "" if n == label else label) for n, label in zip(names, labels, strict=True)]
