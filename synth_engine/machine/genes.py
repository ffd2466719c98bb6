"""The flat form of a program that kernels edit and assemble into register code.

*Genes* list a program's nodes in prefix order and end with `END`, which is zero. Several outputs
simply follow each other, and after them come the values that they share, the first of those last.
A `Grammar` says what each symbol means.

Registers are laid out as: inputs, derived inputs, choices (`a0`...), then literals and cells of
memory, and from `first_free` on one per gene, followed by those that definitions need inside.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.cache import lean_kernel, subroutine
from synth_engine.machine.lanes import store

GENE = np.dtype([("symbol", np.int32), ("value", np.float32)])
END, CONSTANT = 0, 1
FLOAT, BOOL, ACTION, NO_TYPE = range(4)
TYPES = ("Float", "Bool", "Action")

# The columns of `Tables.symbols`. The arguments' types fill the rest of a row.
ARITY, TOKENS, TYPE, ROLE, FACTOR, RESULT, BODY_START, BODY_STOP, ARGUMENT_TYPES = range(9)
# Roles. `SHARING` heads a shared value, and a `SHARED` symbol reads the one numbered `RESULT`.
PLAIN, CURVED, PERIODIC, SHARING, SHARED = range(5)
# A `SCALED` input is shown times a factor, unless a constant takes that in. A factor reaches one
# through symbols that `MULTIPLY`, and through those that `SHIFT` it by a number.
_BLOCKS, SCALED, _WEIGHTED, _NUMBER, MULTIPLY, SHIFT = range(6)
_FACTOR_TOKENS = 2


class Tables(NamedTuple):
    """A grammar as kernels read it.

    A row of `bodies` is `(opcode, a, b, c)`. There and in `RESULT`, an operand of 0 or more is a
    register, and `~k` is local `k`: the symbol's arguments, then its own instructions' results.
    """

    symbols: Array
    bodies: Array
    columns: int
    first_free: int
    # The code that computes derived inputs, and for each column its range of that code.
    derivations: Array
    spans: Array
    # The register that is 1 at an episode's first step.
    first_step: int


class Machine(NamedTuple):
    """One thread's scratch space, which `assemble` fills with a program."""

    code: Array
    values: Array
    # The register of each gene's subexpression.
    slots: Array
    # Scratch space for `assemble`.
    stack: Array
    # The columns that the program reads, ending with −1.
    reads: Array
    # After assembly, the register of each output.
    outputs: Array


@subroutine
def count_genes(genes: Array) -> int:
    count = 0
    while genes[count].symbol != END:
        count += 1
    return count


@subroutine
def subtree_end(symbols: Array, genes: Array, start: int) -> int:
    at, missing = start, 1
    while missing:
        missing += symbols[genes[at].symbol, ARITY] - 1
        at += 1
    return at


@subroutine
def count_tokens(symbols: Array, genes: Array) -> int:
    """As the program is shown, but for the head of a tuple."""
    # Two bits for each finished subexpression say what it does with a factor.
    tokens = stack = 0
    for at in range(count_genes(genes) - 1, -1, -1):
        symbol = genes[at].symbol
        kind, arity = symbols[symbol, FACTOR], symbols[symbol, ARITY]
        first, second = stack & 3, stack >> 2 & 3 if arity > 1 else _BLOCKS
        low, high = min(first, second), max(first, second)
        tokens += symbols[symbol, TOKENS] + _FACTOR_TOKENS * (kind == SCALED)
        if kind == MULTIPLY:
            tokens, kind = tokens - _FACTOR_TOKENS * (low == SCALED), min(high, _WEIGHTED)
        elif kind == SHIFT:
            kind = SCALED if (low, high) == (SCALED, _NUMBER) else _BLOCKS
        stack = (stack >> 2 * arity << 2 | (_NUMBER if symbol == CONSTANT else kind)) & 2**60 - 1
    return tokens


@lean_kernel
def count_each(symbols: Array, programs: Array, tokens: Array) -> None:
    for row in range(len(programs)):
        tokens[row] = count_tokens(symbols, programs[row])


@subroutine
def _note_read(reads: Array, column: int) -> None:
    at = 0
    while reads[at] != column:
        if reads[at] < 0:
            reads[at], reads[at + 1] = column, -1
        else:
            at += 1


@subroutine
def assemble(tables: Tables, genes: Array, machine: Machine) -> int:
    """Load the constants and write the code, inlining definitions. Gives the code's length."""
    symbols, code, stack = tables.symbols, machine.code, machine.stack
    count = count_genes(genes)
    spare = tables.first_free + count
    length = depth = 0
    machine.reads[0] = -1
    for at in range(count - 1, -1, -1):
        symbol, own = genes[at].symbol, tables.first_free + at
        arity, stop = symbols[symbol, ARITY], symbols[symbol, BODY_STOP]
        top = depth - 1
        for line in range(symbols[symbol, BODY_START], stop):
            code[length, 0] = tables.bodies[line, 0]
            code[length, 1] = own if line == stop - 1 else spare
            for place in range(1, 4):
                operand = tables.bodies[line, place]
                if operand < 0:
                    operand = stack[
                        top - ~operand if ~operand < arity else depth + ~operand - arity
                    ]
                code[length, place + 1] = operand
            stack[depth + line - symbols[symbol, BODY_START]] = code[length, 1]
            spare += line < stop - 1
            length += 1
        result = symbols[symbol, RESULT]
        if symbol == CONSTANT:
            result = own
            store(machine.values, own, genes[at].value)
        elif symbols[symbol, ROLE] == SHARED:
            result = stack[result]
        elif result < 0:
            result = stack[top - ~result] if ~result < arity else own
        elif result < tables.columns:
            _note_read(machine.reads, result)
        depth -= arity - 1
        stack[depth - 1] = machine.slots[at] = result
    for output in range(min(len(machine.outputs), depth)):
        machine.outputs[output] = stack[depth - 1 - output]
    return length
