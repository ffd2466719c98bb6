"""A model: an environment's `step`, and where it can be read its `reset`, as straight-line code."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any, Literal

import numpy as np

from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.model.code import Code, Location, Outcome
from synth_engine.model.optimising import specialised
from synth_engine.model.paths import Path


class Refusal(Exception):
    """Why an environment has no model. It is false, where a `Model` is true."""

    def __init__(self, cause: str, file: str = "", line: int = 0) -> None:
        super().__init__(cause, file, line)
        self.cause, self.file, self.line = cause, file, line

    def __str__(self) -> str:
        # No folders: this is shown on pages, and is to be the same on every worker.
        place = f"{PurePath(self.file).name}, line {self.line}: " if self.file else ""
        return place + self.cause

    def __bool__(self) -> Literal[False]:
        return False


@dataclass(frozen=True)
class Variable:
    """One number of the state."""

    # An identifier to type, such as `theta`, and what pages show, such as θ.
    name: str
    symbol: str
    path: Path
    # `moving`: steps change it. `fixed`: `reset` draws it. `record`: only `truncated` and `info`
    # depend on it, as they do on a count of steps.
    role: Literal["moving", "fixed", "record"] = "moving"
    whole: bool = False
    # The usual range, for axes and grids. It is no bound.
    low: float = -1.0
    high: float = 1.0
    # An angle: whole turns change nothing. The state itself may hold any number of them.
    periodic: bool = False
    # The number at the path; or which of `forms` the value there has, such as None or a list of
    # three; or the length of the list there, or a summary of all its items.
    aspect: Literal["value", "form", "length", "sum", "max", "min"] = "value"
    forms: tuple[Any, ...] = ()
    # As a `Scenario` spells it. Empty if it is not a number that is there after every `reset`.
    address: str = ""


@dataclass(frozen=True)
class Parameter:
    """A numeric attribute that `step` or `reset` reads, and that neither changes."""

    name: str
    path: Path
    value: float
    whole: bool = False
    address: str = ""


@dataclass(frozen=True, eq=False)
class Model:
    """Plain data, which pickles. Actions and observations are the engine's flat rows."""

    variables: tuple[Variable, ...]
    parameters: tuple[Parameter, ...]
    actions: int
    # (state, action, parameters, draws) -> everything. The time limit is part of it.
    step: Code
    # (parameters, draws) -> state and observation. None where only real resets give starts.
    reset: Code | None
    # (state, parameters, draws) -> observation. None where that takes more than the state.
    view: Code | None
    # (observation in place of the state, parameters) -> state. None where some of it is hidden.
    inverse: Code | None = None
    # Which of the pages' drawings shows it, if any.
    drawing: str | None = None
    # The place of the count of steps of a time limit that is the outermost wrapper.
    clock: int | None = None
    # Where the environment's own `step` is defined.
    location: Location = ("", 0)

    @cached_property
    def defaults(self) -> Array:
        return np.array([parameter.value for parameter in self.parameters], np.float64)

    @cached_property
    def axes(self) -> tuple[int, ...]:
        """The places of the variables on which rewards, observations or the end depend."""
        return tuple(k for k, variable in enumerate(self.variables) if variable.role != "record")

    @cached_property
    def lasting(self) -> tuple[int, ...]:
        """Those of the axes on which later rewards or the end depend. Others are only observed."""
        step, found = self.usual_step, set[int]()
        roots = [step.outputs.reward, step.outputs.terminated]
        while more := step.reads("state", roots) - found:
            found |= more
            roots = [step.outputs.state[k] for k in more]
        return tuple(sorted(found))

    @cached_property
    def usual_step(self) -> Code:
        """`step` with the parameters as they are, and so without the code that they switch off."""
        return specialised(self.step, dict(enumerate(self.defaults)))

    @property
    def operations(self) -> int:
        return sum(bool(node.operands) for node in self.usual_step.nodes)

    @property
    def is_random(self) -> bool:
        return bool(self.usual_step.draws)

    def parameter_rows(self, changed: Mapping[str, Any], rows: int) -> Array:
        """Parameters as (rows, parameters), with some changed by name to a number or a column."""
        places = {parameter.name: k for k, parameter in enumerate(self.parameters)}
        values = np.tile(self.defaults, (rows, 1))
        for name, value in changed.items():
            if name not in places:
                known = ", ".join(places) or "none"
                raise PolicyscopeError(f"There is no parameter {name}. There are: {known}.")
            values[:, places[name]] = value
        return values

    def advance(
        self,
        states: Array,
        actions: Array,
        parameters: Array | None = None,
        draws: Array | None = None,
    ) -> Outcome:
        """One step from each row, in float64. Without `draws` there is no noise."""
        return self.step.on_rows(
            len(states),
            states,
            np.reshape(actions, (len(states), self.actions)),
            self.defaults if parameters is None else parameters,
            self.step.middle_draws if draws is None else draws,
        )

    def observe(self, states: Array, parameters: Array | None = None) -> Array:
        """The observation in each state, without noise."""
        if self.view is None:
            raise PolicyscopeError("This environment's observation depends on more than its state.")
        given = self.defaults if parameters is None else parameters
        seen = self.view.on_rows(len(states), states, np.empty(0), given, self.view.middle_draws)
        return np.asarray(seen.observation)

    def state_of(self, observations: Array) -> Array:
        """The state behind each observation. A variable that only keeps a record is 0."""
        if self.inverse is None:
            raise PolicyscopeError("This environment's observation hides part of its state.")
        found = self.inverse.on_rows(len(observations), observations, np.empty(0), self.defaults)
        return np.asarray(found.state)
