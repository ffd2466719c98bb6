"""From a term to a `Program`: functions applied, equal parts shared, memory made of cells."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from synth_engine import limits
from synth_engine.language.inlining import reduce, too_large
from synth_engine.language.memory import MEMORY
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.program import CELL, CHOICE, CONSTANT, INPUT, Cell, Line, Program
from synth_engine.language.terms import Let, Name, Number, Path, Term, replace, subterm

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl


def lower(term: Term, dsl: Dsl | None = None) -> Program:
    """The term must be well typed, with no free names but inputs, choices and the DSL's."""
    lines = _Lines()
    value = reduce(term, dsl, lines)
    return lines.program(value if isinstance(value, tuple) else (value,))


def lower_parts(term: Term, paths: Sequence[Path], dsl: Dsl | None = None) -> Program:
    """A program whose outputs are these parts of the term, each with the value that it has there.

    Each must be one value, outside any `lambda`.
    """
    # Names that no text can spell. The deepest are marked first, so the other paths still hold.
    marks = {path: f" {number}" for number, path in enumerate(paths)}
    for path in sorted(marks, reverse=True):
        term = replace(term, path, Let(marks[path], subterm(term, path), Name(marks[path])))
    lines = _Lines()
    reduce(term, dsl, lines)
    return lines.program(tuple(lines.marked[marks[path]] for path in paths))


def has_memory(term: Term, dsl: Dsl | None = None) -> bool:
    return lower(term, dsl).has_memory


@dataclass(frozen=True, slots=True)
class _Value:
    """A line, with the arithmetic that a memory primitive's `update` uses."""

    lines: _Lines
    line: int

    def __add__(self, other: _Value) -> _Value:
        return self.lines.node("add", (self, other))

    def __sub__(self, other: _Value) -> _Value:
        return self.lines.node("sub", (self, other))

    def __mul__(self, other: _Value) -> _Value:
        return self.lines.node("mul", (self, other))


class _Lines:
    def __init__(self) -> None:
        self._lines: list[Line] = []
        self._numbers: dict[Line, int] = {}
        self._constants: list[float] = []
        self._places: dict[float, int] = {}
        self._cells: list[Cell] = []
        self._names: dict[int, str] = {}
        self.marked: dict[str, _Value] = {}
        self._stateful: dict[tuple[str, tuple[_Value, ...]], _Value] = {}

    def leaf(self, term: Name | Number) -> _Value:
        if isinstance(term, Number):
            index = self._places.setdefault(term.value, len(self._constants))
            if index == len(self._constants):
                self._constants.append(term.value + 0.0)
            return self._add(Line(CONSTANT, index=index))
        if term.name in PRIMITIVES:
            return self.node(term.name, ())
        if term.name[0] == "a":
            return self._add(Line(CHOICE, index=int(term.name[1:]), type="Action"))
        return self._add(Line(INPUT, index=int(term.name[1:]) - 1))

    def node(self, name: str, arguments: tuple[_Value, ...]) -> _Value:
        if name in MEMORY:
            return self._memory_primitive(name, arguments)
        operands = tuple([argument.line for argument in arguments])
        if name == "if":
            return self._add(Line(name, operands, type=self._lines[operands[1]].type))
        return self._add(Line(name, operands, type=PRIMITIVES[name].scheme.rpartition(" ")[2]))

    def named(self, name: str, value: _Value) -> _Value:
        if name.startswith(" "):
            self.marked[name] = value
            return value
        if (line := self._lines[value.line]).operation == CONSTANT:
            # A line of its own, or an equal number elsewhere would seem to be this one.
            self._constants.append(self._constants[line.index])
            value = self._add(Line(CONSTANT, index=len(self._constants) - 1))
        self._names.setdefault(value.line, name)
        return value

    def remember(self, name: str, start: _Value, update: Callable[[_Value], _Value]) -> _Value:
        return self._with_cell(name, start, lambda old: (update(old),) * 2)

    def _memory_primitive(self, name: str, arguments: tuple[_Value, ...]) -> _Value:
        # The same history gives the same value, so equal uses share a cell.
        if (name, arguments) not in self._stateful:
            primitive = MEMORY[name]
            start = arguments[0] if primitive.starts_at_argument else self.leaf(Number(0.0))
            self._stateful[name, arguments] = self._with_cell(
                name, start, lambda old: primitive.update(old, *arguments)
            )
        return self._stateful[name, arguments]

    def _with_cell(
        self, name: str, start: _Value, update: Callable[[_Value], tuple[_Value, ...]]
    ) -> _Value:
        index = len(self._cells)
        old = self._add(Line(CELL, (start.line,), index, self._lines[start.line].type))
        self._cells.append(Cell(name, old.line, old.line))
        result, kept = update(old)
        self._cells[index] = Cell(name, old.line, kept.line)
        return result

    def _add(self, line: Line) -> _Value:
        number = self._numbers.setdefault(line, len(self._lines))
        if number == len(self._lines):
            self._lines.append(line)
            if number > limits.INLINED_TOKENS:
                raise too_large()
        return _Value(self, number)

    def program(self, outputs: tuple[_Value, ...]) -> Program:
        """Keeps only what the outputs depend on, now or at a later step."""
        place = {old: new for new, old in enumerate(sorted(self._needed(outputs)))}
        lines: list[Line] = []
        constants: list[float] = []
        cells: list[Cell] = []
        for old in place:
            operation, operands, index, type_ = self._lines[old]
            if operation == CONSTANT:
                constants.append(self._constants[index])
                index = len(constants) - 1
            elif operation == CELL:
                cell = self._cells[index]
                cells.append(Cell(cell.name, place[old], place[cell.next]))
                index = len(cells) - 1
            lines.append(Line(operation, tuple([place[o] for o in operands]), index, type_))
        return Program(
            tuple(lines),
            tuple(place[output.line] for output in outputs),
            tuple(constants),
            tuple(cells),
            tuple((self._names[old], place[old]) for old in sorted(self._names) if old in place),
        )

    def _needed(self, outputs: tuple[_Value, ...]) -> set[int]:
        needed: set[int] = set()
        waiting = [output.line for output in outputs]
        while waiting:
            if (number := waiting.pop()) not in needed:
                needed.add(number)
                line = self._lines[number]
                waiting += line.operands
                if line.operation == CELL:
                    waiting.append(self._cells[line.index].next)
        return needed
