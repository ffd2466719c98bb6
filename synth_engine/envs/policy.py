"""Policies that episodes are played with: each maps a batch of observations to actions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.language.terms import Term

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl

Policy = Callable[[Array], Array]


class ProgramPolicy:
    """A program driving a task, in the float64 arithmetic of the exports."""

    def __init__(self, task: Task, term: Term, dsl: Dsl | None = None) -> None:
        from synth_engine.language.evaluation import compile_term

        self.task, self.term, self.dsl = task, term, dsl
        self._outputs = compile_term(term, dsl)

    def __call__(self, observations: Array) -> Array:
        return self.task.actions(self._outputs(self.task.inputs(observations)))

    def __reduce__(self) -> tuple[Any, ...]:
        return ProgramPolicy, (self.task, self.term, self.dsl)
