"""Turns operators and programs with holes into the lines of code that exact mode's kernels read."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.dsl import Dsl
from synth_engine.language.inlining import inline
from synth_engine.language.operators import Operator, operators
from synth_engine.language.programs import leaves
from synth_engine.language.signature import Signature
from synth_engine.language.terms import Name, Number, Term, children, head_name
from synth_engine.language.types import show_type
from synth_engine.machine.instructions import OPCODES
from synth_engine.machine.lanes import LANES, registers
from synth_engine.search.exact.kernels import COLUMN, Symbols, Workspace


class Listing:
    """Lines of code for first-order terms. `known` gives the operand of a term that needs none."""

    def __init__(self, known: Callable[[Term], int | None], arguments: int = 0) -> None:
        self._known, self._arguments = known, arguments
        self._lines: dict[tuple[int, ...], int] = {}

    def add(self, term: Term) -> int:
        operand = self._known(term)
        if operand is not None:
            return operand
        name = head_name(term)
        opcode = ~int(name[1:]) if name[0] == "?" else OPCODES[name]
        line = (opcode, *map(self.add, children(term)))
        return ~(self._arguments + self._lines.setdefault(line, len(self._lines)))

    def lines(self) -> Array:
        width = max([4, *map(len, self._lines)])
        padded = [line + (0,) * (width - len(line)) for line in self._lines]
        return np.array(padded, np.int32).reshape(-1, width)


class Vocabulary:
    """The symbols of bank entries: the problem's leaves, the constants, then the operators."""

    def __init__(self, dsl: Dsl, signature: Signature, edit_size: int) -> None:
        columns = [
            Operator(Name(name), (), show_type(scheme.type), 1)
            for name, scheme in leaves(signature).items()
        ]
        self.types = ("Float", "Bool", "Action")[: 2 + signature.output.is_choice]
        self.edit_size = edit_size
        self.columns = [column.template for column in columns]
        self.operators = [
            *columns,
            *(Operator(Number(value), (), "Float", 1) for value in dsl.constants),
            *operators(dsl, self.types, edit_size),
        ]
        self._column_of = {term: COLUMN + index for index, term in enumerate(self.columns)}
        self._constants = {0.0: 0}
        table, bodies, length = [], [], 0
        for operator in self.operators:
            listing = Listing(self._operand, len(operator.arguments))
            result = listing.add(inline(operator.template, dsl))
            bodies.append(listing.lines())
            table.append((len(operator.arguments), result, length, length + len(bodies[-1])))
            length += len(bodies[-1])
        self.symbols = Symbols(np.array(table, np.int32), np.concatenate(bodies))
        self._longest_entry = edit_size * max(1, *map(len, bodies))

    def _operand(self, term: Term) -> int | None:
        if isinstance(term, Number):
            return self._constants.setdefault(term.value, len(self._constants))
        if isinstance(term, Name) and term.name[0] == "?":
            return ~int(term.name[1:])
        return self._column_of.get(term)

    def workspace(self, columns: Sequence[Array], entries: int, lines: int = 0) -> Workspace:
        """Memory with these columns, and room for the code of so many entries and other lines."""
        tiles, first_scratch = len(columns[0]) // LANES, len(self._constants)
        length = entries * self._longest_entry + lines
        first_column = first_scratch + length
        memory = registers(first_column + tiles * len(columns))
        with np.errstate(over="ignore"):
            memory[:first_scratch] = np.array([*self._constants])[:, None]
        table = memory[first_column:].reshape(tiles, len(columns), LANES)
        for index, column in enumerate(columns):
            table[:, index] = column.reshape(tiles, LANES)
        code = np.zeros((length, 4), np.int32)
        stack = np.zeros(self.edit_size + self._longest_entry, np.int32)
        return Workspace(memory, code, stack, first_scratch, first_column, len(columns), tiles)
