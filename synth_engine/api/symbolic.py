"""A program as a SymPy expression. It is built line by line: no text is ever parsed."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import sympy as sp

from synth_engine.language.primitives import LARGEST_EXPONENT, SMALLEST_LOGARITHM
from synth_engine.language.program import CELL, CHOICE, CONSTANT, INPUT, Program
from synth_engine.language.signature import Signature
from synth_engine.language.units import Units


class Recurrence(NamedTuple):
    """What a memory's symbol is at an episode's first step, and at the step after this one."""

    first: Any
    next: Any


class Symbolic(NamedTuple):
    expression: Any
    memory: dict[Any, Recurrence]


def _ordering(kind: Any, a: Any, b: Any) -> Any:
    # SymPy's attempt to order two long expressions takes seconds, and finds nothing.
    return kind(a, b, evaluate=a.is_number and b.is_number)


_min, _max = partial(_ordering, sp.Min), partial(_ordering, sp.Max)


def _power(a: Any, b: Any) -> Any:
    is_whole = sp.Eq(b, sp.floor(b))
    return sp.Piecewise((a**b, (a > 0) | sp.Eq(b, 0) | ((a < 0) & is_whole)), (0, True))


TEXTBOOK: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": operator.neg,
    "abs": sp.Abs,
    "sqr": lambda a: a**2,
    "sign": sp.sign,
    "min": _min,
    "max": _max,
    "clip": lambda a, b, c: _min(_max(a, b), c),
    "sin": sp.sin,
    "cos": sp.cos,
    "tanh": sp.tanh,
    "exp": sp.exp,
    "log": sp.log,
    "sqrt": sp.sqrt,
    "pow": operator.pow,
    "atan2": sp.atan2,
    "gt": sp.Gt,
    "lt": sp.Lt,
    "and": sp.And,
    "or": sp.Or,
    "xor": lambda a, b: (a & ~b) | (b & ~a),
    "not": sp.Not,
    "if": lambda a, b, c: sp.Piecewise((b, a), (c, True)),
    "true": lambda: sp.true,
    "false": lambda: sp.false,
}
# Where a primitive has a value and the textbook's function has none, or another.
GUARDED: dict[str, Callable[..., Any]] = TEXTBOOK | {
    "div": lambda a, b: sp.Piecewise((a / b, sp.Ne(b, 0)), (0, True)),
    "exp": lambda a: sp.exp(_min(a, _number(LARGEST_EXPONENT))),
    "log": lambda a: sp.log(_max(a, _number(SMALLEST_LOGARITHM))),
    "sqrt": lambda a: sp.sqrt(_max(a, sp.S.Zero)),
    "pow": _power,
    "atan2": lambda a, b: sp.Piecewise((sp.atan2(a, b), sp.Ne(a, 0) | sp.Ne(b, 0)), (0, True)),
}


def symbolic(program: Program, signature: Signature, units: Units, guards: bool) -> Symbolic:
    meanings = GUARDED if guards else TEXTBOOK
    cells = [sp.Symbol(name, real=True) for name in _cell_names(program, signature)]
    values: list[Any] = []
    for operation, operands, index, type_ in program.lines:
        arguments = [values[operand] for operand in operands]
        if operation == INPUT:
            value = sp.Symbol(signature.inputs[index].name, real=True)
        elif operation == CONSTANT:
            value = _number(program.constants[index])
        elif operation == CHOICE:
            value = sp.Integer(index)
        elif operation == CELL:
            value = cells[index] > 0 if type_ == "Bool" else cells[index]
        elif operation == "if" and type_ == "Bool":
            value = (arguments[0] & arguments[1]) | (~arguments[0] & arguments[2])
        else:
            value = meanings[operation](*arguments)
        values.append(value)

    def held(line: int) -> Any:
        is_truth = program.lines[line].type == "Bool"
        return sp.Piecewise((1, values[line]), (0, True)) if is_truth else values[line]

    def output(index: int, line: int) -> Any:
        if program.lines[line].type == "Float":
            return _action(values[line], units, index, guards)
        return values[line] + signature.output.first if signature.output.is_choice else values[line]

    outputs = [output(index, line) for index, line in enumerate(program.outputs)]
    memory = {
        symbol: Recurrence(held(program.lines[cell.line].operands[0]), held(cell.next))
        for symbol, cell in zip(cells, program.cells, strict=True)
    }
    return Symbolic(outputs[0] if len(outputs) == 1 else sp.Tuple(*outputs), memory)


def _action(value: Any, units: Units, index: int, guards: bool) -> Any:
    if guards and math.isfinite(units.lowest[index]):
        value = _max(value, _number(units.lowest[index]))
    if guards and math.isfinite(units.highest[index]):
        value = _min(value, _number(units.highest[index]))
    value = _number(units.offset[index]) + _number(units.factor[index]) * value
    if guards and units.whole:
        # Rounding, with a half going to the even neighbour.
        return sp.ceiling((2 * value - 1) / 4) + sp.floor((2 * value + 1) / 4)
    return value


def _cell_names(program: Program, signature: Signature) -> list[str]:
    names = [variable.name for variable in signature.inputs]
    for cell in program.cells:
        name = f"{cell.name}_before"
        while name in names:
            name += "_"
        names.append(name)
    return names[len(signature.inputs) :]


def _number(value: float) -> Any:
    is_whole = float(value).is_integer() and abs(value) < 2**53
    return sp.Integer(int(value)) if is_whole else sp.Float(float(value))
