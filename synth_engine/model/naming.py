"""What a model's variables and parameters are called, and their usual ranges."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.wrappers import TimeLimit

from synth_engine.arrays import Array
from synth_engine.envs import attributes
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.model.model import Model, Parameter
from synth_engine.model.paths import Item, Path, spelled
from synth_engine.model.viewing import Shown, inverse_of, is_periodic, shown_variables

# Gymnasium's classes that the pages can draw, and the names of what they keep in `state`.
_CLASSIC = {
    "PendulumEnv": ("pendulum", "theta=θ theta_dot=θ̇"),
    "CartPoleEnv": ("cartpole", "x x_dot=ẋ theta=θ theta_dot=θ̇"),
    "MountainCarEnv": ("mountain_car", "position velocity"),
    "Continuous_MountainCarEnv": ("mountain_car", "position velocity"),
    "AcrobotEnv": ("acrobot", "theta1=θ₁ theta2=θ₂ theta1_dot=θ̇₁ theta2_dot=θ̇₂"),
}
_CLOCK = ("_elapsed_steps",)
_MARGIN = 0.25
# A declared bound this many times as wide as what is visited is no guide.
_FAR = 1000
_PROBES = 64


def described(
    model: Model, task: Task, envs: Sequence[Any], states: Array, actions: Array
) -> Model:
    """`envs` have just been reset. `states` and `actions` are steps that occur."""
    shown = shown_variables(model, states)
    drawing, known = _classic(model, envs[0])
    paths = [variable.path for variable in model.variables]
    plain = _names([*paths, *(parameter.path for parameter in model.parameters)])
    taken = {each.name for each in task.signature.inputs}
    some = np.linspace(0, len(states) - 1, _PROBES).astype(int)
    variables = []
    for place, variable in enumerate(model.variables):
        own = plain[place] + ("" if variable.aspect == "value" else f"_{variable.aspect}")
        given = known.get(place) or _observed_name(task, shown.get(place))
        name, symbol = given or (_unused(own, taken), "")
        taken.add(name)
        may_turn = place in model.axes and not variable.whole
        periodic = may_turn and is_periodic(model, place, states[some], actions[some])
        low, high = -math.pi, math.pi
        if not periodic:
            low, high = _range(model, task, place, shown.get(place), states[:, place])
        address = _address(variable.path, envs) if variable.aspect == "value" else ""
        variables.append(
            replace(
                variable,
                name=name,
                symbol=symbol or name,
                low=low,
                high=high,
                periodic=periodic,
                address=address,
            )
        )
    parameters: list[Parameter] = []
    for parameter, own in zip(model.parameters, plain[len(paths) :], strict=True):
        name = _unused(own, {each.name for each in variables} | {each.name for each in parameters})
        parameters.append(replace(parameter, name=name, address=_address(parameter.path, envs)))
    return replace(
        model,
        variables=tuple(variables),
        parameters=tuple(parameters),
        inverse=inverse_of(model, shown),
        drawing=drawing,
        clock=paths.index(_CLOCK) if type(envs[0]) is TimeLimit and _CLOCK in paths else None,
    )


def _classic(model: Model, env: Any) -> tuple[str | None, dict[int, tuple[str, str]]]:
    for cls in type(env.unwrapped).__mro__:
        if cls.__module__.startswith("gymnasium.") and cls.__name__ in _CLASSIC:
            drawing, names = _CLASSIC[cls.__name__]
            by_path = {
                f"state[{k}]": name.partition("=")[::2] for k, name in enumerate(names.split())
            }
            own = [spelled(variable.path) for variable in model.variables]
            known = {place: by_path[path] for place, path in enumerate(own) if path in by_path}
            return drawing if [own[k] for k in model.axes] == list(by_path) else None, known
    return None, {}


def _observed_name(task: Task, shown: Shown | None) -> tuple[str, str] | None:
    """The name of the observation that is this variable, unless that is only a number."""
    if shown and shown.is_plain and not task.signature.inputs[0].digit:
        seen = task.signature.inputs[shown.column]
        if not re.fullmatch(r"x\d+", seen.name):
            return seen.name, seen.symbol
    return None


def _names(paths: Sequence[Path]) -> list[str]:
    """For each, the shortest ending that no other path has."""

    def endings(path: Path) -> list[str]:
        words: list[str] = []
        for part in path:
            key = part.key if isinstance(part, Item) else part
            word = re.sub(r"\W+", "_", str(key).replace("-", "last")).strip("_")
            if words and (isinstance(key, int) or not word[:1].isalpha()):
                words[-1] += f"_{word}"
            elif part != "env":
                words.append(word)
        return ["_".join(words[first:]) for first in reversed(range(len(words)))] or ["value"]

    counts = Counter(ending for path in set(paths) for ending in endings(path))
    return [next((e for e in endings(path) if counts[e] == 1), endings(path)[-1]) for path in paths]


def _unused(name: str, taken: set[str]) -> str:
    return next(
        own for own in (name, *(f"{name}_{k + 2}" for k in range(len(taken)))) if own not in taken
    )


def _address(path: Path, envs: Sequence[Any]) -> str:
    wrappers = len(attributes.layers(envs[0])) - 1
    inside = 0
    while inside < wrappers and path[inside] == "env":
        inside += 1
    address = (f"{wrappers - inside}:" if inside < wrappers else "") + spelled(
        ("", *path[inside:])
    )[1:]
    try:
        for env in envs:
            attributes.read(env, address)
    except PolicyscopeError:
        return ""
    return address


def _range(
    model: Model, task: Task, place: int, shown: Shown | None, visited: Array
) -> tuple[float, float]:
    """As far as the observation space allows and the episode goes on; else what was visited."""
    least, most = float(visited.min()), float(visited.max())
    width = most - least or abs(most) or 1.0
    low, high = _ends(model, place)
    if shown and shown.sine is None:
        declared = task.observation_low[shown.column], task.observation_high[shown.column]
        # As they were typed, before they became float32.
        ends = sorted(
            (float(str(np.float32(end))) - shown.offset) / shown.factor for end in declared
        )
        low, high = max(low, ends[0]), min(high, ends[1])
    if model.variables[place].whole:
        wide = least, max(most, least + 1)
    else:
        unit = 10.0 ** math.floor(math.log10(width)) / 2
        wide = tuple(  # type: ignore[assignment]
            float(f"{rounding(end / unit) * unit:.6g}")
            for rounding, end in (
                (math.floor, least - _MARGIN * width),
                (math.ceil, most + _MARGIN * width),
            )
        )
    low = low if least - low < _FAR * width else wide[0]
    high = high if high - most < _FAR * width else wide[1]
    return (float(low), float(high)) if low < high else (float(wide[0]), float(wide[1]))


def _ends(model: Model, place: int) -> tuple[float, float]:
    """Where a variable is clipped, or beyond which an episode terminates whatever else holds."""
    step, low, high = model.step, -math.inf, math.inf
    own, waiting = step.outputs.state[place], [step.outputs.terminated]
    clipped = step.nodes[own]
    while clipped.operation in ("minimum", "maximum"):
        values = [step.fixed_value(operand, model.defaults) for operand in clipped.operands]
        if (limit := values[0] if values[1] is None else values[1]) is None:
            break
        low, high = (low, limit) if clipped.operation == "minimum" else (limit, high)
        clipped = step.nodes[clipped.operands[values[1] is None]]
    for index in waiting:
        operation, operands, _ = step.nodes[index]
        if operation == "logical_or":
            waiting.extend(operand for operand in operands if operand not in waiting)
        elif operation in ("less", "less_equal"):
            for side, bound in enumerate(operands):
                other = step.nodes[operands[1 - side]]
                is_size = other.operation == "abs" and other.operands == (own,) and not side
                if (operands[1 - side] == own or is_size) and (
                    value := step.fixed_value(bound, model.defaults)
                ) is not None:
                    low = max(low, value if side else -value if is_size else low)
                    high = high if side else min(high, value)
    return low, high
