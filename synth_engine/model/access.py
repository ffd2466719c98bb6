"""Between a model's rows and a real environment, as `task.factory()` makes it."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.scenarios import Scenario
from synth_engine.model.forms import place_among
from synth_engine.model.model import Model, Variable
from synth_engine.model.paths import MISSING, follow

_SUMMARIES: dict[str, Any] = {"length": len, "sum": sum, "max": max, "min": min}


def read_state(model: Model, env: Any) -> Array:
    """What is not there is 0. A value of a form that the model does not know is NaN."""
    return np.array([_read(variable, follow(env, variable.path)) for variable in model.variables])


def _read(variable: Variable, value: Any) -> float:
    if variable.aspect == "form":
        place = place_among(variable.forms, value)
        return float(place if place is not None else 0 if value is MISSING else math.nan)
    try:
        if variable.aspect != "value":
            return float(_SUMMARIES[variable.aspect](value)) if len(value) else 0.0
        return 0.0 if isinstance(value, str) else float(value)
    except TypeError:
        return 0.0


def read_parameters(model: Model, env: Any) -> Array:
    """So a keyword argument can be varied too: make an environment with it, and reset that."""
    found = [follow(env, parameter.path) for parameter in model.parameters]
    pairs = zip(found, model.defaults, strict=True)
    return np.array([usual if value is MISSING else value for value, usual in pairs], np.float64)


def scenario_from(
    model: Model, state: Array, base: Scenario, parameters: Array | None = None
) -> Scenario:
    """The scenario, but starting in this state. `parameters` are those that it leads to.

    Records such as a count of steps, and whatever has no address, stay as `reset` leaves them.
    """
    row = np.asarray(state, np.float64)
    placed = [(model.variables[k].address, float(row[k])) for k in model.axes]
    return replace(
        base,
        state=tuple((address, value) for address, value in placed if address),
        observation=tuple(model.observe(row[None], parameters)[0]) if model.view else (),
    )
