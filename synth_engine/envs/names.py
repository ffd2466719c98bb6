"""What the observations and actions of an environment are called.

Gymnasium documents these names but does not expose them. A custom environment or wrapper gives its
own in the attributes `observation_names` and `action_names`. Failing that, they come from the keys
of a Dict, or from a robot's joints.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Discrete

from synth_engine.envs import robots, spaces, tracing
from synth_engine.envs.attributes import layers
from synth_engine.errors import PolicyscopeError
from synth_engine.language.signature import Input

Factory = Callable[[], Any]
# An identifier, empty if there is none yet, and how a formula shows it.
Name = tuple[str, str]
_NAMELESS = ("", "")
_OBSERVING = {"step", "reset", "_get_obs", "_get_ob"}
# These leave observations and actions as they are.
_TRANSPARENT = (gym.wrappers.TimeLimit, gym.wrappers.RecordEpisodeStatistics, gym.RewardWrapper)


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
    "BlackjackEnv": _Names("player_sum, dealer_card, usable_ace", "stick, hit"),
    "FrozenLakeEnv": _Names(choices="left, down, right, up"),
    "CliffWalkingEnv": _Names(choices="up, right, down, left"),
    "TaxiEnv": _Names(choices="south, north, east, west, pick_up, drop_off"),
}


def input_names(env: Any, factory: Factory) -> tuple[Input, ...]:
    """The variables of a program. A grid's state number is split into its coordinates."""
    space = env.observation_space
    if isinstance(space, Discrete):
        return tuple(replace(each, digit=each.digit or (1, None)) for each in _states(env, factory))
    paths = spaces.paths(space)
    names = _observation_names(env, factory, len(layers(env)) - 1, len(paths))
    return tuple(
        Input(name, index, symbol, path=None if spaces.is_flat(space) else paths[index])
        for index, (name, symbol) in enumerate(_distinct(names, lambda index: f"x{index + 1}"))
    )


def action_names(env: Any, factory: Factory) -> tuple[str, ...]:
    space, count = env.action_space, _action_count(env.action_space)
    depth, given = _giver(env, "action_names")
    inner, discrete = layers(env)[depth].action_space, isinstance(space, Discrete)
    known = _known(env).choices if isinstance(inner, Discrete) else _known(env).controls
    if given is not None:
        names = _given("action_names", given, (_action_count(inner), count))
    elif robots.is_robot(env.unwrapped) and not isinstance(inner, Discrete):
        with factory() as spare:
            names = list(map(_as_name, robots.action_names(spare.unwrapped)))
    else:
        names = _split(known)
    if len(names) == _action_count(inner) and not _is_transparent(env, depth):
        names = _traced_actions(env, factory, depth, names)
    if len(names) != count:
        names = [_NAMELESS] * count
    numbered = _distinct(names, lambda index: f"a{index}" if discrete else f"u{index + 1}")
    return tuple(name for name, _ in numbered)


def _states(env: Any, factory: Factory) -> tuple[Input, ...]:
    """The variables of an observation that is one number."""
    depth, given = _giver(env, "observation_names")
    if not _is_transparent(env, depth):
        if not isinstance(layers(env)[depth].observation_space, Discrete):
            return (Input("state", 0),)
        with factory() as spare:
            passage = tracing.watch_observations(spare, layers(spare)[depth])
        if not np.array_equal(passage.outer, passage.inner):
            return (Input("state", 0),)
    own = getattr(env.unwrapped, "inputs", None)
    if isinstance(own, tuple) and own and isinstance(own[0], Input):
        return own
    if digits := _digits(env):
        return tuple(Input(name, 0, digit=digit) for name, digit in digits.items())
    name, symbol = ("state", "") if given is None else _given("observation_names", given, (1,))[0]
    return (Input(name, 0, symbol),)


def _observation_names(env: Any, factory: Factory, depth: int, count: int) -> list[Name]:
    """For the `count` columns that one layer gives, unless its author named the outermost's.

    The count is taken from real observations, since a wrapper may have changed the layer's space.
    """
    layer = layers(env)[depth]
    if (given := getattr(layer, "observation_names", None)) is not None:
        return _given("observation_names", given, (count, len(spaces.paths(env.observation_space))))
    names: list[Name] = []
    if not depth:
        names = _own_names(layer, factory)
    elif isinstance(layer, _TRANSPARENT):
        return _observation_names(env, factory, depth - 1, count)
    elif all(tracing.can_watch(each.observation_space) for each in (layer, layer.env)):
        with factory() as spare:
            passage = tracing.watch_observations(layers(spare)[depth], layers(spare)[depth - 1])
        inner = _observation_names(env, factory, depth - 1, passage.inner.shape[1])
        if len(inner) != passage.inner.shape[1]:
            return inner
        names = _traced_observations(passage, inner)
    keys = _key_names(layer.observation_space)
    names, keys = (each if len(each) == count else [_NAMELESS] * count for each in (names, keys))
    return [name if name[0] else key for name, key in zip(names, keys, strict=True)]


def _own_names(env: Any, factory: Factory) -> list[Name]:
    if robots.is_robot(env) and isinstance(env.observation_space, gym.spaces.Box):
        with factory() as spare:
            return list(map(_as_name, robots.observation_names(spare.unwrapped)))
    if isinstance(env.observation_space, Discrete):
        return [("state", "")]
    return _split(_known(env).observations)


def _traced_observations(passage: tracing.Passage, inner: list[Name]) -> list[Name]:
    names = []
    for column, source in enumerate(tracing.sources(passage)):
        if source is None:
            names.append((("", "time", "time_left")[tracing.clock(passage, column)], ""))
        elif source.lag and (name := inner[source.column][0]):
            names.append((f"{name}_lag{source.lag}", ""))
        else:
            names.append(inner[source.column])
    return names


def _traced_actions(env: Any, factory: Factory, depth: int, inner: list[Name]) -> list[Name]:
    """A wrapper that only delays or repeats actions leaves their names where they were."""
    outer_space, inner_space = env.action_space, layers(env)[depth].action_space
    is_alike = isinstance(outer_space, Discrete) == isinstance(inner_space, Discrete)
    if not (is_alike and tracing.can_watch(inner_space)):
        return []
    with factory() as spare:
        passage = tracing.watch_actions(spare, layers(spare)[depth])
    if not isinstance(outer_space, Discrete):
        sources = tracing.sources(passage)
        traced = [inner[source.column] if source else _NAMELESS for source in sources]
        return traced if any(sources) else inner
    taken, given = passage.outer - outer_space.start, passage.inner - inner_space.start
    pairs = np.unique(np.hstack([taken, given]).astype(int), axis=0).tolist()
    if len(dict(pairs)) < len(pairs) or all(ours == theirs for ours, theirs in pairs):
        return inner[: outer_space.n] if len(dict(pairs)) == len(pairs) else inner
    names = {ours: inner[theirs] for ours, theirs in pairs}
    return [names.get(choice, _NAMELESS) for choice in range(outer_space.n)]


def _action_count(space: Any) -> int:
    return int(space.n) if isinstance(space, Discrete) else len(spaces.paths(space))


def _giver(env: Any, key: str) -> tuple[int, Any]:
    """The outermost layer that gives names, and those; or else the innermost, and None."""
    given = [(depth, getattr(layer, key, None)) for depth, layer in enumerate(layers(env))]
    return next((pair for pair in reversed(given) if pair[1] is not None), (0, None))


def _is_transparent(env: Any, depth: int) -> bool:
    return all(isinstance(wrapper, _TRANSPARENT) for wrapper in layers(env)[depth + 1 :])


def _known(env: Any) -> _Names:
    """A subclass keeps the names of Gymnasium's class, unless it may observe something else."""
    env, kinds = env.unwrapped, type(env.unwrapped).__mro__
    base = next(kind for kind in kinds if kind.__module__.startswith("gymnasium."))
    known = _BY_CLASS.get(base.__name__, _Names())
    overrides = any(_OBSERVING & vars(kind).keys() for kind in kinds[: kinds.index(base)])
    if known.observations and overrides and env.observation_space != base().observation_space:
        return replace(known, observations="")
    return known


def _digits(env: Any) -> dict[str, tuple[int, int]]:
    grid, known = env.unwrapped, _known(env)
    if known is _BY_CLASS["TaxiEnv"] and env.observation_space.n == 500:
        return {"row": (100, 5), "column": (20, 5), "passenger": (4, 5), "destination": (1, 4)}
    if known not in (_BY_CLASS["FrozenLakeEnv"], _BY_CLASS["CliffWalkingEnv"]):
        return {}
    rows, columns = (grid.nrow, grid.ncol) if hasattr(grid, "nrow") else grid.shape
    if rows * columns != env.observation_space.n:
        return {}
    return {"row": (int(columns), int(rows)), "column": (1, int(columns))}


def _key_names(space: Any) -> list[Name]:
    """`T_room` for the one number under that key; `goal_0` and `goal_1` for two."""
    names, paths = [], spaces.paths(space)
    for leaf in spaces.leaves(space):
        own = paths[leaf.columns]
        for keys in own if len(own) != 1 else [leaf.path]:
            if any(isinstance(key, str) for key in keys):
                names.append(_as_name("_".join(map(str, keys))))
            else:
                names.append(("x_" + "_".join(map(str, keys)), "") if len(keys) > 1 else _NAMELESS)
    return names


def _split(text: str) -> list[Name]:
    return [item.partition("=")[::2] for item in text.split(", ") if item]


def _given(key: str, labels: Sequence[str], counts: tuple[int, ...]) -> list[Name]:
    names = [_as_name(str(label)) for label in labels]
    if len(names) not in counts or len({name for name, _ in names} - {""}) != len(names):
        raise PolicyscopeError(
            f"The environment's {key} must list {counts[0]} distinct names, not {list(labels)}."
        )
    return names


def _as_name(label: str) -> Name:
    name = re.sub(r"^(?=\d)|\W+", "_", label, flags=re.ASCII)
    return name, "" if name == label else label


def _distinct(names: list[Name], numbered: Callable[[int], str]) -> list[Name]:
    """What has no name of its own goes by its number."""
    taken, distinct = {""}, []
    for index, name in enumerate(names):
        distinct.append((numbered(index), "") if name[0] in taken else name)
        taken.add(distinct[-1][0])
    return distinct
