"""Policies that episodes are played with: each maps a batch of observations to actions."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from operator import itemgetter
from types import SimpleNamespace
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.language.dsl import Dsl
from synth_engine.language.evaluation import compile_term, components, evaluate
from synth_engine.language.inlining import inline
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.terms import Apply, Name, Term

Policy = Callable[[Array], Array]

# The array namespace that primitives take, for plain floats.
_FLOATS = SimpleNamespace(
    **vars(math),
    abs=abs,
    arctan2=math.atan2,
    where=lambda condition, yes, no: yes if condition else no,
)


def is_portable(policy: Policy) -> bool:
    """Whether other processes may play it: a program, or the `act` of a portable oracle."""
    return getattr(getattr(policy, "__self__", policy), "portable", False) is True


class ProgramPolicy:
    """A program driving a task, in the float64 arithmetic of the exports."""

    portable = True

    def __init__(self, task: Task, term: Term, dsl: Dsl | None = None) -> None:
        self.task, self.term = task, inline(term, dsl)
        self._outputs = compile_term(self.term)

    def __call__(self, observations: Array) -> Array:
        return self.task.actions(self._outputs(self.task.inputs(observations)))

    def __reduce__(self) -> tuple[Any, ...]:
        return ProgramPolicy, (self.task, self.term)

    @cached_property
    def act_once(self) -> Callable[[Any], Any]:
        """The action for one observation, as `env.step` gives and takes them.

        On one row, NumPy's overhead would cost more than the step of the environment.
        """
        task, first = self.task, self.task.signature.output.first
        parts = [_on_floats(part) for part in components(self.term)]
        scaling = [] if task.discrete else np.transpose(task.scaling).tolist()
        plain, discrete = task.reads_observations_as_they_are, task.discrete

        def act(observation: Any) -> Any:
            if plain:
                row = observation.tolist()
            else:
                row = task.inputs(np.reshape(observation, (1, -1)))[0].tolist()
            try:
                outputs = [part(row) for part in parts]
            except (ZeroDivisionError, ValueError):
                # Floats raise where arrays give the infinity or NaN that a primitive expects.
                outputs = self._outputs(np.array([row]))[0].tolist()
            if discrete:
                return int(outputs[0]) + first
            return np.array(
                [
                    middle + half_range * min(max(x if x == x else 0.0, lowest), highest)
                    for x, (lowest, highest, middle, half_range) in zip(
                        outputs, scaling, strict=True
                    )
                ]
            )

        return act


def _on_floats(term: Term) -> Callable[[list[float]], float]:
    match term:
        case Apply(Name(name), arguments):
            meaning = PRIMITIVES[name].meaning
            match [_on_floats(argument) for argument in arguments]:
                case [a]:
                    return lambda row: meaning(_FLOATS, a(row))
                case [a, b]:
                    return lambda row: meaning(_FLOATS, a(row), b(row))
                case [a, b, c] if name == "if":
                    return lambda row: b(row) if a(row) else c(row)
                case parts:
                    return lambda row: meaning(_FLOATS, *[part(row) for part in parts])
        case Name(name) if name[0] == "x" and name[1:].isdigit():
            return itemgetter(int(name[1:]) - 1)
    constant = float(evaluate(term, np.empty((1, 0)))[0, 0])
    return lambda row: constant
