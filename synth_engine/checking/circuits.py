"""A circuit: programs, a model and a requirement as one graph of elementary operations.

`Circuit` is an array namespace. The table of primitives and a model's code run over it unchanged,
so a proof reads the same definitions that everything else executes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.kernels.operations import MEANINGS, Op

# A look-up table becomes a tree of tests.
MOST_TABLE_ENTRIES = 4096
# The margin of a truth that nothing can change.
CERTAIN = 1e30


class NoProof(Exception):
    """Why no proof can be tried, as a sentence."""


class _Gate(NamedTuple):
    op: Op
    operands: tuple[int, ...] = ()
    # A constant's digits in hexadecimal, which tell −0 from 0, or an input's number.
    label: Any = None
    # Whether the real code may compute it in single precision.
    single: bool = False


def _method(op: Op, swapped: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Value:
        return operands[0].circuit.apply(op, *(operands[::-1] if swapped else operands))

    return method


@dataclass(frozen=True, eq=False)
class Value:
    circuit: Circuit
    at: int

    __add__, __radd__ = _method(Op.ADD), _method(Op.ADD, swapped=True)
    __sub__, __rsub__ = _method(Op.SUB), _method(Op.SUB, swapped=True)
    __mul__, __rmul__ = _method(Op.MUL), _method(Op.MUL, swapped=True)
    __truediv__, __rtruediv__ = _method(Op.DIV), _method(Op.DIV, swapped=True)
    __lt__, __gt__ = _method(Op.LESS), _method(Op.LESS, swapped=True)
    __le__, __ge__ = _method(Op.AT_MOST), _method(Op.AT_MOST, swapped=True)
    __and__, __or__, __invert__ = _method(Op.AND), _method(Op.OR), _method(Op.NOT)
    __neg__, __eq__ = _method(Op.NEG), _method(Op.EQUAL)
    __array_ufunc__ = None

    def __bool__(self) -> bool:
        raise TypeError("A circuit's value is not known while it is built.")


@dataclass(frozen=True, eq=False)
class Tape:
    """What some outputs depend on, in order: the inputs, the draws, the constants, the rest.

    A row of `code` is an operation, three operands, and whether it may be in single precision.
    """

    code: Array
    inputs: int
    # The range of each draw, and of each constant.
    ranges: Array
    draws: tuple[Value, ...]
    outputs: Array

    @property
    def first(self) -> int:
        return self.inputs + len(self.ranges)

    def at_points(self, inputs: Array, draws: Array | None = None) -> Array:
        """The (rows, outputs) in float64, for (rows, inputs) and (rows, draws)."""
        given = [*np.asarray(inputs, np.float64).T, *(() if draws is None else draws.T)]
        values = [*given, *self.ranges[len(given) - self.inputs :, 0]]
        with np.errstate(all="ignore"):
            for op, a, b, c, _ in self.code[self.first :].tolist():
                values.append(MEANINGS[op](np, values[a], values[b], values[c]))
        table = np.empty((len(inputs), len(self.outputs)))
        for column, at in enumerate(self.outputs):
            table[:, column] = values[at]
        return table


def _function(op: Op) -> Callable[..., Value]:
    return lambda circuit, *operands: circuit.apply(op, *operands)


class Circuit:
    """Equal operations are one gate, and truths are told apart from numbers."""

    add, subtract, multiply, divide = map(_function, (Op.ADD, Op.SUB, Op.MUL, Op.DIV))
    square, sqrt, exp, log = map(_function, (Op.SQUARE, Op.SQRT, Op.EXP, Op.LOG))
    sin, cos, tanh, arctan2 = map(_function, (Op.SIN, Op.COS, Op.TANH, Op.ATAN2))
    negative, abs, floor, rint = map(_function, (Op.NEG, Op.ABS, Op.FLOOR, Op.ROUND))
    single, nan_to_zero = map(_function, (Op.SINGLE, Op.NAN_TO_ZERO))
    minimum, maximum, where = map(_function, (Op.MIN, Op.MAX, Op.SELECT))
    less, less_equal, equal = map(_function, (Op.LESS, Op.AT_MOST, Op.EQUAL))
    logical_and, logical_or, logical_not = map(_function, (Op.AND, Op.OR, Op.NOT))

    def __init__(self, sound: bool = True) -> None:
        """A circuit that is not `sound` is only ever played, so it may ignore rounding."""
        self.sound = sound
        self._gates: list[_Gate] = []
        self._places: dict[_Gate, int] = {}
        self._truths: set[int] = set()
        self._single = False

    def constant(self, number: float) -> Value:
        return self._add(_Gate(Op.CONSTANT, label=float(number).hex()), number in (0, 1))

    def input(self, truth: bool = False) -> Value:
        return self._add(_Gate(Op.INPUT, label=len(self._gates)), truth)

    @contextmanager
    def any_precision(self) -> Iterator[None]:
        """For an environment's code, in which NumPy computes in single precision unasked."""
        self._single = self.sound
        try:
            yield
        finally:
            self._single = False

    def apply(self, op: Op, *given: Any) -> Value:
        values = [each if isinstance(each, Value) else self.constant(each) for each in given]
        numbers = [self.number(value) for value in values]
        if None not in numbers and (folded := self._fold(op, numbers)) is not None:
            return self.constant(folded)
        truths = [value.at in self._truths for value in values]
        if (simpler := self._simplify(op, values, numbers, truths)) is not None:
            return simpler
        if self._single and Op.LESS <= op <= Op.EQUAL:
            values = [self._as_compared(*values), self._as_compared(*values[::-1])]
        gate = _Gate(op, tuple(v.at for v in values), single=self._single and op <= Op.ATAN2)
        return self._add(gate, Op.LESS <= op <= Op.NOT or (op == Op.SELECT and all(truths)))

    def take(self, table: Array, index: Value, first: int = 0) -> Value:
        if len(table) > MOST_TABLE_ENTRIES:
            raise NoProof(f"The environment reads a table of over {MOST_TABLE_ENTRIES:,} numbers.")
        if np.all(table == table[0]) or len(table) == 1:
            return self.constant(table[0])
        half = len(table) // 2
        below, above = (
            self.take(table[:half], index, first),
            self.take(table[half:], index, first + half),
        )
        return self.where(index >= first + half, above, below)

    def poisson(self, mean: Value, normal: Value) -> Value:
        raise NoProof("The environment draws from a Poisson distribution, which has no bound.")

    def number(self, value: Value) -> float | None:
        """The value, if it is a constant."""
        gate = self._gates[value.at]
        return float.fromhex(gate.label) if gate.op == Op.CONSTANT else None

    def alternatives(self, truth: Value) -> list[Value]:
        """The truths that `or` joins."""
        if self._gates[truth.at].op != Op.OR:
            return [truth]
        return [each for part in self._operands(truth) for each in self.alternatives(part)]

    def reads(self, roots: Iterable[Value]) -> set[int]:
        """The places of the inputs on which some values depend."""
        return {at for at in self._needed(roots) if self._gates[at].op == Op.INPUT}

    def margin(self, truth: Value) -> Value:
        """A number that is the further above zero, the more safely the truth holds."""
        found: dict[int, Value] = {}
        for at in sorted(self._needed([truth]) & (self._truths | {truth.at})):
            value = Value(self, at)
            operands = self._operands(value)
            inner = [found.get(operand.at, operand) for operand in operands]
            match self._gates[at].op:
                case Op.CONSTANT:
                    found[at] = self.constant(CERTAIN if self.number(value) else -CERTAIN)
                case Op.LESS | Op.AT_MOST:
                    found[at] = operands[1] - operands[0]
                case Op.AND:
                    found[at] = self.minimum(*inner)
                case Op.OR:
                    found[at] = self.maximum(*inner)
                case Op.NOT:
                    found[at] = -inner[0]
                case Op.SELECT if at in self._truths:
                    test, yes, no = inner
                    found[at] = self.maximum(self.minimum(test, yes), self.minimum(-test, no))
                case _:
                    found[at] = value - 0.5
        return found[truth.at]

    def tape(
        self,
        inputs: Sequence[Value],
        outputs: Sequence[Value],
        draws: Mapping[int, tuple[float, float]] = {},
    ) -> Tape:
        """`draws` gives the range of every other input that the outputs read, by its place."""
        given = [value.at for value in inputs]
        rest = sorted(self._needed(outputs).difference(given))
        drawn = [at for at in rest if self._gates[at].op == Op.INPUT]
        constants = [at for at in rest if self._gates[at].op == Op.CONSTANT]
        order = [*given, *drawn, *constants, *(at for at in rest if self._gates[at].operands)]
        line = {at: number for number, at in enumerate(order)}
        code = np.zeros((len(order), 5), np.int32)
        for row, at in zip(code, order, strict=True):
            op, operands, _, single = self._gates[at]
            row[:] = op, *([line[each] for each in operands] * 3 or [0] * 3)[:3], single
        numbers = [float.fromhex(self._gates[at].label) for at in constants]
        ranges = [*(draws[at] for at in drawn), *((number, number) for number in numbers)]
        return Tape(
            code,
            len(given),
            np.array(ranges, np.float64).reshape(-1, 2),
            tuple(Value(self, at) for at in drawn),
            np.array([line[value.at] for value in outputs], np.int32),
        )

    def _add(self, gate: _Gate, truth: bool) -> Value:
        at = self._places.setdefault(gate, len(self._gates))
        if at == len(self._gates):
            self._gates.append(gate)
            if truth:
                self._truths.add(at)
        return Value(self, at)

    def _operands(self, value: Value) -> list[Value]:
        return [Value(self, at) for at in self._gates[value.at].operands]

    def _needed(self, roots: Iterable[Value]) -> set[int]:
        found, waiting = set(), [root.at for root in roots]
        while waiting:
            if (at := waiting.pop()) not in found:
                found.add(at)
                waiting += self._gates[at].operands
        return found

    def _as_compared(self, value: Value, other: Value) -> Value:
        """NumPy rounds a constant to compare it with a single. What it clipped rounds alike."""
        if self.number(value) is None:
            return value
        waiting, seen = [other.at], set()
        while waiting:
            if (at := waiting.pop()) not in seen:
                seen.add(at)
                op, operands, *_ = self._gates[at]
                waiting += operands[-2:] if op in (Op.MIN, Op.MAX, Op.SELECT) else ()
        return value if value.at in seen else self.single(value)

    def _fold(self, op: Op, numbers: list[Any]) -> float | None:
        """An operation on constants, unless the real code might round it otherwise."""
        with np.errstate(all="ignore"):
            result = float(MEANINGS[op](np, *np.array(numbers * 3)[:3]))
            all_single = all(float(np.float32(each)) == each for each in (*numbers, result))
        if op <= Op.SQRT:
            sure = all_single or not self._single
        else:
            sure = op > Op.ATAN2 and (op != Op.SINGLE or all_single)
        return result if sure or not self.sound else None

    def _simplify(
        self, op: Op, values: list[Value], numbers: list[Any], truths: list[bool]
    ) -> Value | None:
        """Finds the logic and the extremes that primitives spell with arithmetic and `where`."""
        a, b = values[0], values[-1]
        match op, numbers, truths:
            case Op.SELECT, _, _:
                return self._simplify_choice(values, numbers)
            case ((Op.MUL | Op.MIN), _, [True, True]):
                return a & b
            case Op.MAX, _, [True, True]:
                return a | b
            case Op.MUL, _, _ if a.at == b.at:
                return self.square(a)
            case (Op.SUB, [1.0, _], [_, True]) | (Op.EQUAL, [0.0, _], [_, True]):
                return ~b
            case Op.EQUAL, [_, 0.0], [True, _]:
                return ~a
            case (Op.LESS, [0.5, _], [_, True]) | (Op.AND, [1.0, _], _) | (Op.OR, [0.0, _], _):
                return b
            case (Op.EQUAL, [_, 1.0], [True, _]) | (Op.AND, [_, 1.0], _) | (Op.OR, [_, 0.0], _):
                return a
            case (Op.AND, [0.0, _], _) | (Op.OR, [1.0, _], _):
                return a
            case (Op.AND, [_, 0.0], _) | (Op.OR, [_, 1.0], _):
                return b
            case (Op.LESS, [0.0, _], [_, True]) | (Op.ABS, _, [True]):
                return b
            case (Op.MIN, [_, math.inf], _):
                return a
            case Op.MAX, [_, bound], _ if bound == -math.inf:
                return a
            case Op.NAN_TO_ZERO, _, [True]:
                return a
            case Op.NAN_TO_ZERO, _, _ if self._gates[a.at].op == Op.SELECT:
                test, *sides = self._operands(a)
                if any(self.number(side) is not None for side in sides):
                    return self.where(test, *map(self.nan_to_zero, sides))
            case Op.NOT, _, _ if self._gates[a.at].op == Op.NOT:
                return self._operands(a)[0]
            case Op.EQUAL, [None, float()], _ if self._gates[a.at].op == Op.SELECT:
                test, yes, no = self._operands(a)
                if self.number(yes) is not None or self.number(no) is not None:
                    return self.where(test, yes == b, no == b)
        return None

    def _simplify_choice(self, values: list[Value], numbers: list[Any]) -> Value | None:
        test, yes, no = values
        if numbers[0] is not None or yes.at == no.at:
            return yes if numbers[0] else no
        if numbers[1:] in ([1, 0], [0, 1]):
            return test if numbers[1] else ~test
        gate = self._gates[test.at]
        if gate.op == Op.LESS and gate.operands == (yes.at, no.at):
            return self.minimum(no, yes)
        if gate.op == Op.LESS and gate.operands == (no.at, yes.at):
            return self.maximum(no, yes)
        return None
