"""What the Python API gives back."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from synth_engine.api import notebook
from synth_engine.arrays import Array
from synth_engine.envs import spaces
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.export import find_export
from synth_engine.export.options import Options, Provenance
from synth_engine.language.dsl import Dsl
from synth_engine.language.formula import formula
from synth_engine.language.lowering import lower
from synth_engine.language.printing import sexpr
from synth_engine.language.program import Program as Lowered
from synth_engine.language.signature import TRUE_LABELS, Input, Signature, label_key
from synth_engine.language.terms import Term, count_tokens
from synth_engine.language.units import Units, units
from synth_engine.records import Entry, Estimate, Iteration

if TYPE_CHECKING:
    from synth_engine.api.symbolic import Recurrence, Symbolic


@dataclass(frozen=True, repr=False)
class Program:
    """Call it on an observation for the action to take, or on a table's row for its prediction."""

    term: Term
    signature: Signature
    dsl: Dsl
    # None for a program fitted to a table.
    task: Task | None = None
    # Its returns, fidelity, branches and agreement by action, if a search found it.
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

    def export(
        self, to: str = "python", *, precision: str = "double", function: str = "", on_nan: str = ""
    ) -> str:
        """Stand-alone source: "python", "c", "header", "vectors", "latex", "dot" or "svg"."""
        origin = Provenance(environment=self.task.env_id if self.task else "")
        options = Options(precision, function, str(on_nan), origin)
        return find_export(to).render(self.term, self.signature, self.dsl, options)

    def sympy(self, guards: bool = True) -> Any:
        """An expression over real symbols named as the inputs; a `Tuple` for several outputs.

        A choice is its number. Without `guards`, it leaves out the action's bounds and rounding,
        and what gives `a / 0` or `sqrt(-1)` a value, so it may then differ from the program.
        """
        return self._symbolic(guards).expression

    def sympy_memory(self, guards: bool = True) -> dict[Any, Recurrence]:
        """For each symbol of `sympy()` that is remembered, its `first` and its `next` value."""
        return self._symbolic(guards).memory

    @property
    def has_memory(self) -> bool:
        return self._lowered.has_memory

    def reset(self) -> None:
        """Start an episode: forget what the calls so far have left in the program's memory."""
        self._memory[:] = 0

    def __call__(self, values: Any) -> Any:
        if self.task:
            return self._act(self.task, values)
        row, variables = list(values), self.signature.inputs
        inputs, output = np.zeros((1, len(variables))), self.signature.output
        for index in self._lowered.inputs:
            inputs[0, index] = _cell(variables[index], row)
        value, *others = self._units.clipped(self._outputs(inputs))[0].tolist()
        if output.kind == "number":
            return [value, *others] if others else value
        if output.kind == "boolean":
            return bool(value)
        name = output.names[int(value)]
        return json.loads(name) if output.is_numbered else name

    def __repr__(self) -> str:
        return f"<Program of {self.tokens} tokens: {self.formula}>"

    def _repr_html_(self) -> str:
        return notebook.program_html(self)

    def _symbolic(self, guards: bool) -> Symbolic:
        from synth_engine.api.symbolic import symbolic

        return symbolic(self._lowered, self.signature, self._units, guards)

    def _act(self, task: Task, observation: Any) -> Any:
        try:
            row = spaces.flatten(task.observation_space, observation).astype(np.float64)
        except (LookupError, TypeError, ValueError):
            raise PolicyscopeError(
                f"{repr(observation)[:80]} is no observation of {task.env_id}."
            ) from None
        if len(row) != task.columns:
            raise PolicyscopeError(
                f"An observation of {task.env_id} has {task.columns} values, not {len(row)}."
            )
        action = self._units.actions(self._outputs(task.inputs(row[None])))
        return spaces.unflatten(task.action_space, action)

    def _outputs(self, inputs: Array) -> Array:
        outputs, self._memory[:] = self._lowered.step(inputs, self._memory)
        return outputs

    @cached_property
    def _lowered(self) -> Lowered:
        return lower(self.term, self.dsl)

    @cached_property
    def _units(self) -> Units:
        return units(self.signature.output, self.dsl, self._lowered)

    @cached_property
    def _memory(self) -> Array:
        return self._lowered.start(1)


@dataclass(frozen=True)
class Result:
    best: Program
    # By rising size and improving score. `best` is one of them.
    front: tuple[Program, ...]
    iterations: tuple[Iteration, ...] = field(repr=False)

    @property
    def shortfall(self) -> str:
        """Under `match`, one sentence if `best` does not keep the oracle's return; else empty."""
        return self.iterations[-1].shortfall

    @property
    def oracle(self) -> Estimate | None:
        """The oracle's return on the test episodes, if there is an oracle and an environment."""
        return self.iterations[-1].oracle_test

    def sympy(self, guards: bool = True) -> Any:
        """`best` as a SymPy expression."""
        return self.best.sympy(guards)

    def _repr_html_(self) -> str:
        return notebook.result_html(self)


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
    if variable.cased:
        return float(str(cell).strip() == variable.equals)
    if variable.equals is not None:
        return float(label_key(str(cell)) == label_key(variable.equals))
    if variable.boolean:
        return float(label_key(str(cell)) in TRUE_LABELS)
    try:
        return float(cell)
    except (TypeError, ValueError):
        raise PolicyscopeError(f"{variable.name} must be a number, not {cell!r}.") from None
