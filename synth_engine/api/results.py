"""What the Python API gives back."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.export import find_export
from synth_engine.language import evaluation
from synth_engine.language.dsl import Dsl
from synth_engine.language.formula import formula
from synth_engine.language.printing import sexpr
from synth_engine.language.signature import TRUE_LABELS, Input, Signature, label_key
from synth_engine.language.terms import Term, count_tokens
from synth_engine.records import Entry, Estimate, Iteration


@dataclass(frozen=True, repr=False)
class Program:
    """Call it on an observation for the action to take, or on a table's row for its prediction."""

    term: Term
    signature: Signature
    dsl: Dsl
    # None for a program fitted to a table.
    task: Task | None = None
    # Its loss, fidelity and returns, if a search found it.
    scores: Entry | None = None

    @property
    def text(self) -> str:
        return sexpr(self.term)

    @property
    def formula(self) -> str:
        return formula(self.term, self.signature)

    @property
    def tokens(self) -> int:
        return count_tokens(self.term)

    def export(self, to: str = "python") -> str:
        """Stand-alone source: "python", "c", "latex", "dot" or "svg"."""
        return find_export(to).render(self.term, self.signature, self.dsl)

    def __call__(self, values: Any) -> Any:
        if self.task:
            observation = np.asarray(values, dtype=np.float64).reshape(1, -1)
            if observation.size != len(self.task.observation_low):
                raise PolicyscopeError(
                    f"An observation of {self.task.env_id} has {len(self.task.observation_low)} "
                    f"values, not {observation.size}."
                )
            action = self.task.actions(self._outputs(self.task.inputs(observation)))[0]
            return int(action) if self.task.discrete else action
        row = list(values)
        inputs = [[_cell(variable, row) for variable in self.signature.inputs]]
        value, output = float(self._outputs(np.array(inputs))[0, 0]), self.signature.output
        if output.kind == "number":
            return 0.0 if math.isnan(value) else value
        if output.kind == "boolean":
            return bool(value)
        name = output.names[int(value)]
        return json.loads(name) if output.is_numbered else name

    def __repr__(self) -> str:
        return f"<Program of {self.tokens} tokens: {self.formula}>"

    @cached_property
    def _outputs(self) -> Callable[[Array], Array]:
        return evaluation.compile_term(self.term, self.dsl)


@dataclass(frozen=True)
class Result:
    best: Program
    # By rising size and improving score. `best` is one of them.
    front: tuple[Program, ...]
    iterations: tuple[Iteration, ...] = field(repr=False)


@dataclass(frozen=True)
class Evaluation(Estimate):
    # One per episode, in the order of their seeds.
    returns: Array = field(repr=False, compare=False)


@dataclass(frozen=True, eq=False)
class Solved:
    # One of each per state; `policy` indexes `action_names`.
    values: Array
    policy: Array
    converged: bool
    # None where the MDP has no start distribution.
    start_value: float | None
    state_names: Sequence[str] = field(repr=False)
    action_names: Sequence[str] = field(repr=False)


def _cell(variable: Input, row: Sequence[Any]) -> float:
    if variable.source >= len(row):
        raise PolicyscopeError(
            f"The row has no value for {variable.name}. List every column but the target, in order."
        )
    cell = row[variable.source]
    if variable.equals is not None:
        return float(label_key(str(cell)) == label_key(variable.equals))
    if variable.boolean:
        return float(label_key(str(cell)) in TRUE_LABELS)
    try:
        return float(cell)
    except (TypeError, ValueError):
        raise PolicyscopeError(f"{variable.name} must be a number, not {cell!r}.") from None
