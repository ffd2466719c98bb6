"""Runs register code, forwards for values and backwards for slopes.

Code is an int32 array with one row per instruction: `(opcode, target, a, b, c)`. The opcode is a
primitive's place in the library; the rest index a (registers, LANES) array.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from synth_engine.arrays import Array
from synth_engine.language.primitives import PRIMITIVES, Primitive
from synth_engine.machine.cache import subroutine
from synth_engine.machine.lanes import LANES, Memory, Tracer, Vector, traced

OPCODES = {name: opcode for opcode, name in enumerate(PRIMITIVES)}
INSTRUCTION_WIDTH = 5


@traced()
def execute(xp: Tracer, values: Memory, opcode: Any, target: Any, *operands: Any) -> None:
    def emit(primitive: Primitive) -> None:
        arguments = [values[operand] for operand in operands[: primitive.arity]]
        values[target] = primitive.meaning(xp, *arguments)

    xp.switch(opcode, [partial(emit, primitive) for primitive in PRIMITIVES.values()])


@traced()
def _pull_back(
    xp: Tracer, values: Memory, slopes: Memory, blur: Vector, opcode: Any, target: Any, *reads: Any
) -> None:
    def emit(primitive: Primitive) -> None:
        operands = reads[: primitive.arity]
        arguments = [values[operand] for operand in operands]
        slope = slopes[target]
        if primitive.margin:
            # A step has no slope, so take that of a ramp as wide as a share of the usual margin.
            distance = xp.abs(primitive.margin(xp, *arguments))
            width = xp.spread(xp.total(distance)) * blur * (1 / LANES) + 1e-12
            slope = slope * 0.5 * width / ((width + distance) * (width + distance))
        partials = primitive.slopes(xp, values[target], *arguments)
        for operand, factor in zip(operands, partials, strict=True):
            slopes[operand] = slope * factor + slopes[operand]

    xp.switch(opcode, [partial(emit, primitive) for primitive in PRIMITIVES.values()])


@subroutine
def run(code: Array, start: int, stop: int, values: Array) -> None:
    for at in range(start, stop):
        execute(values, code[at, 0], code[at, 1], code[at, 2], code[at, 3], code[at, 4])


@subroutine
def run_backward(code: Array, length: int, values: Array, slopes: Array, blur: float) -> None:
    """Add each instruction's slope to its operands' slopes: reverse-mode differentiation."""
    for at in range(length - 1, -1, -1):
        _pull_back(
            values, slopes, blur, code[at, 0], code[at, 1], code[at, 2], code[at, 3], code[at, 4]
        )
