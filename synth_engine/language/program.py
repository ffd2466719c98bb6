"""A program lowered to straight-line code: what the evaluator, the exports and intervals read.

Each line is one value, and reads only lines before it. Equal lines are one line, and none is dead.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.signature import Output

INPUT, CONSTANT, CHOICE, CELL = "input", "constant", "choice", "cell"


class Line(NamedTuple):
    """A primitive of `PRIMITIVES` applied to earlier lines, or one of four kinds of leaf.

    - `INPUT`, `CONSTANT`, `CHOICE`: input, constant or choice number `index`, from 0.
    - `CELL`: what cell `index` holds; at an episode's first step, its one operand instead.
    """

    operation: str
    operands: tuple[int, ...] = ()
    index: int = 0  # type: ignore[assignment]
    # Float, Bool or Action.
    type: str = "Float"


class Cell(NamedTuple):
    # What `remember` calls it, or else the name of the primitive that owns it.
    name: str
    # The line that reads it, and the line whose value it holds at the next step.
    line: int
    next: int


@dataclass(frozen=True)
class Program:
    """Build one with `lowering.lower`."""

    lines: tuple[Line, ...]
    # The line of each output.
    outputs: tuple[int, ...]
    constants: tuple[float, ...] = ()
    cells: tuple[Cell, ...] = ()
    # The name and line of each value that `let` names.
    shared: tuple[tuple[str, int], ...] = ()

    @property
    def has_memory(self) -> bool:
        return bool(self.cells)

    @property
    def inputs(self) -> tuple[int, ...]:
        """The inputs that it reads, in order."""
        return tuple(sorted(line.index for line in self.lines if line.operation == INPUT))

    def output_for(self, output: Output) -> Output:
        """The problem's output, or its `quantity` if this program computes the choice."""
        computes = output.kind == "discrete" and self.lines[self.outputs[0]].type == "Float"
        return output.quantity if computes else output

    def values(
        self,
        xp: Any,
        inputs: Any,
        cells: Any = (),
        first: Any = None,
        constant: Callable[[float], Any] = np.float64,
    ) -> list[Any]:
        """Every line's value at one step, in any array namespace.

        `inputs[k]` and `cells[k]` are values of that namespace, and `constant` makes one. `first`
        is a mask of where the episode has just started; None means everywhere.
        """
        values: list[Any] = []
        for meaning, (operation, operands, index, _) in self._meanings:
            if operands and meaning:
                value = meaning(xp, *[values[operand] for operand in operands])
            elif operation == INPUT:
                value = inputs[index]
            elif operation == CONSTANT:
                value = constant(self.constants[index])
            elif operation == CELL:
                start = values[operands[0]]
                value = start if first is None else xp.where(first, start, cells[index])
            else:
                value = constant(meaning(xp) if meaning else float(index))
            values.append(value)
        return values

    def results(self, values: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """The outputs and the next cells, out of `values`."""
        return [values[line] for line in self.outputs], [values[cell.next] for cell in self.cells]

    def start(self, episodes: int) -> Array:
        """The memory of new episodes, a row each: whether it has begun, then the cells. All 0."""
        return np.zeros((episodes, 1 + len(self.cells)))

    def step(self, inputs: Array, memory: Array | None = None) -> tuple[Array, Array]:
        """The (rows, outputs) of one step of several episodes in float64, and their next memory.

        Without `memory`, every row is a first step. NaN is left as it is.
        """
        columns = np.asarray(inputs, dtype=np.float64).T
        held = () if memory is None or not self.cells else (memory.T[1:], memory[:, 0] == 0)
        with np.errstate(all="ignore"):
            outputs, cells = self.results(self.values(np, columns, *held))
        return as_columns(outputs, columns.shape[1]), as_columns([1.0, *cells], columns.shape[1])

    @cached_property
    def _meanings(self) -> list[tuple[Callable[..., Any] | None, Line]]:
        found = (PRIMITIVES.get(line.operation) for line in self.lines)
        return [(p.meaning if p else None, line) for p, line in zip(found, self.lines, strict=True)]

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self.lines, self.outputs, self.constants, self.cells, self.shared)


def as_columns(values: Sequence[Any], rows: int) -> Array:
    table = np.empty((rows, len(values)))
    for index, value in enumerate(values):
        table[:, index] = value
    return table
