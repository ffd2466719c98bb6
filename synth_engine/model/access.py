"""Between a model's rows and a real environment, as `task.factory()` makes it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.scenarios import Scenario
from synth_engine.model.forms import place_among
from synth_engine.model.model import Model, Variable
from synth_engine.model.paths import MISSING, follow


def read_state(model: Model, env: Any) -> Array:
    """What is not there is 0. A value of a form that the model does not know is NaN."""
    return np.array([_read(variable, follow(env, variable.path)) for variable in model.variables])


def _read(variable: Variable, value: Any) -> float:
    if variable.aspect == "form":
        place = place_among(variable.forms, value)
        return float(place if place is not None else 0 if value is MISSING else math.nan)
    try:
        if variable.aspect == "length":
            return float(len(value))
        return 0.0 if isinstance(value, str) else float(value)
    except TypeError:
        return 0.0


def read_parameters(model: Model, env: Any) -> Array:
    """So a keyword argument can be varied too: make an environment with it, and reset that."""
    found = [follow(env, parameter.path) for parameter in model.parameters]
    pairs = zip(found, model.defaults, strict=True)
    return np.array([usual if value is MISSING else value for value, usual in pairs], np.float64)


def scenario_at(
    model: Model, state: Array, seed: int = 0, parameters: Mapping[str, float] | None = None
) -> Scenario:
    """The scenario that starts Gymnasium in this state, with some parameters changed by name.

    Records such as a count of steps, and whatever has no address, stay as `reset` leaves them.
    """
    changed, row = dict(parameters or {}), np.asarray(state, np.float64)
    values = model.parameter_rows(changed, 1)
    placed = [(model.variables[k], float(row[k])) for k in model.axes]
    addresses = {parameter.name: parameter.address for parameter in model.parameters}
    return Scenario(
        seed,
        tuple((variable.address, value) for variable, value in placed if variable.address),
        tuple(model.observe(row[None], values)[0]) if model.view else (),
        tuple((addresses[name] or name, value) for name, value in changed.items()),
    )
