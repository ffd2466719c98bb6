"""Exact mode's kernels: assemble a bank entry into a program, and score it tile by tile.

An *entry* is a row `(size, reuses, symbol, symbol, …)` with its symbols in postfix order. In a
line of code `(opcode, a, b, c, …)`, the operand `~k` is local `k`: an operator's arguments and
then its earlier lines. An opcode `~k` calls the entry that fills hole `k`.

Memory holds constants, then scratch registers, then a table of (tiles, columns). A register
numbered `COLUMN + k` is column `k` of the current tile.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.cache import lean_kernel, subroutine
from synth_engine.machine.instructions import execute
from synth_engine.machine.lanes import (
    LANES,
    Vector,
    load,
    multiply_add,
    spread,
    store,
    total,
)
from synth_engine.machine.losses import Tiles, tile_loss, weighted_error

COLUMN = 1 << 24
SIZE, REUSES, SYMBOLS = range(3)
# The symbol `REUSED - k` is operand `k` of the call: the edited expression, then bound variables.
PADDING, REUSED = -1, -2
ARITY, RESULT, BODY_START, BODY_STOP = range(4)
FIRST, COUNT, EXTRA_TOKENS = range(3)

# Losses this close count as a tie, which the shorter program wins.
TOKEN_PENALTY = 1e-6
FINGERPRINT_TILES = 3


class Symbols(NamedTuple):
    table: Array
    bodies: Array


class Workspace(NamedTuple):
    memory: Array
    code: Array
    stack: Array
    first_scratch: int
    first_column: int
    columns: int
    tiles: int


class Target(NamedTuple):
    """A program with holes, and the labels that it is scored against."""

    # Only what depends on a hole is code. Every other subexpression is a column.
    lines: Array
    # Per hole: its range of entries, and the tokens that each reuse adds beyond one.
    holes: Array
    # Per output that depends on a hole: its operand, and the range it is clipped to.
    outputs: Array
    ranges: Array
    # (outputs × tiles, 2, LANES): target and weight.
    labels: Array
    error: float
    # The loss on rows and outputs that no hole can change, and the tokens outside the holes.
    fixed_loss: float
    fixed_tokens: int


@subroutine
def _emit(
    symbols: Symbols, entries: Array, entry: int, operands: Array, space: Workspace, length: int
) -> tuple[int, int]:
    """Append an entry's code. Gives the code's new length and the register of the result."""
    table, bodies, code, stack = symbols.table, symbols.bodies, space.code, space.stack
    depth = 0
    for at in range(SYMBOLS, SYMBOLS + entries[entry, SIZE]):
        symbol = entries[entry, at]
        if symbol == PADDING:
            continue
        if symbol <= REUSED:
            result = operands[REUSED - symbol]
        else:
            top = depth
            depth -= table[symbol, ARITY]
            for line in range(table[symbol, BODY_START], table[symbol, BODY_STOP]):
                code[length, 0] = bodies[line, 0]
                for place in range(1, 4):
                    operand = bodies[line, place]
                    code[length, place] = stack[depth + ~operand] if operand < 0 else operand
                stack[top] = space.first_scratch + length
                top += 1
                length += 1
            result = table[symbol, RESULT]
            if result < 0:
                result = stack[depth + ~result]
        stack[depth] = result
        depth += 1
    return length, stack[0]


@subroutine
def _address(register: int, space: Workspace, tile: int) -> int:
    shift = space.first_column + tile * space.columns - COLUMN
    return register + (shift if register >= COLUMN else 0)


@subroutine
def _run(space: Workspace, length: int, tile: int) -> None:
    code = space.code
    for at in range(length):
        execute(
            space.memory,
            code[at, 0],
            space.first_scratch + at,
            _address(code[at, 1], space, tile),
            _address(code[at, 2], space, tile),
            _address(code[at, 3], space, tile),
        )


@lean_kernel
def fingerprint(
    symbols: Symbols, entries: Array, space: Workspace, bits: Array, salt: Array, keys: Array
) -> None:
    """Hash each entry's first few tiles. `bits` is the workspace's memory, as integers."""
    for entry in range(len(entries)):
        length, result = _emit(symbols, entries, entry, space.stack, space, 0)
        key = np.uint64(0)
        for tile in range(min(space.tiles, FINGERPRINT_TILES)):
            _run(space, length, tile)
            register = _address(result, space, tile)
            for lane in range(LANES):
                word = np.uint64(bits[register, lane])
                # Folding the sign bit down keeps it from leaving the product. −0.0 is 0.0.
                word = word ^ (word >> np.uint64(16)) if word != 1 << 31 else np.uint64(0)
                key += word * salt[tile, lane]
        keys[entry] = key


@lean_kernel
def confirm(symbols: Symbols, entries: Array, pairs: Array, space: Workspace, same: Array) -> None:
    """Whether the two entries of each pair agree on every row."""
    memory = space.memory
    for pair in range(len(pairs)):
        length, left = _emit(symbols, entries, pairs[pair, 0], space.stack, space, 0)
        length, right = _emit(symbols, entries, pairs[pair, 1], space.stack, space, length)
        highest = max(left, right)
        for at in range(length):
            highest = max(highest, space.code[at, 1], space.code[at, 2], space.code[at, 3])
        differing = 0
        for tile in range(space.tiles if highest >= COLUMN else 1):
            _run(space, length, tile)
            first, second = _address(left, space, tile), _address(right, space, tile)
            for lane in range(LANES):
                differing += memory[first, lane] != memory[second, lane]
            if differing:
                break
        same[pair] = not differing


@lean_kernel
def apply_to_columns(opcode: int, block: Array) -> None:
    """Run one primitive down whole columns: `block[0]` from `block[1]`, `block[2]`, `block[3]`."""
    tiles = block.shape[1]
    for tile in range(tiles):
        execute(block, opcode, tile, tiles + tile, 2 * tiles + tile, 3 * tiles + tile)


@lean_kernel
def column_loss(tiles: Tiles, column: Array) -> float:
    loss = 0.0
    for tile in range(len(tiles.table)):
        loss += tile_loss(tiles, tile, 0, column, tile)
    return loss


@subroutine
def _assemble(
    symbols: Symbols, entries: Array, chosen: Array, lines: Array, space: Workspace, held: Array
) -> int:
    """Write the code for one filling of the holes. `held[0, k]` becomes the register of line k."""
    length = 0
    for line in range(len(lines)):
        for place in range(1, lines.shape[1]):
            operand = lines[line, place]
            held[1, place - 1] = held[0, ~operand] if operand < 0 else operand
        opcode = lines[line, 0]
        if opcode < 0:
            length, held[0, line] = _emit(symbols, entries, chosen[~opcode], held[1], space, length)
        else:
            space.code[length, 0] = opcode
            for place in range(3):
                space.code[length, place + 1] = held[1, place]
            held[0, line] = space.first_scratch + length
            length += 1
    return length


@subroutine
def _error(target: Target, space: Workspace, held: Array, output: int, tile: int) -> Vector:
    value = load(space.memory, _address(held[0, ~target.outputs[output]], space, tile))
    at = 2 * (output * space.tiles + tile)
    label, weight = load(target.labels, at), load(target.labels, at + 1)
    low, high = target.ranges[output, 0], target.ranges[output, 1]
    return weighted_error(value, label, weight, low, high, target.error)


@subroutine
def _choose(holes: Array, number: int, chosen: Array) -> None:
    """The entries of the filling with this number."""
    for hole in range(len(holes) - 1, -1, -1):
        chosen[hole] = holes[hole, FIRST] + number % holes[hole, COUNT]
        number //= holes[hole, COUNT]


@lean_kernel
def row_errors(
    symbols: Symbols,
    entries: Array,
    target: Target,
    space: Workspace,
    chosen: Array,
    held: Array,
    numbers: Array,
    errors: Array,
) -> None:
    """Add to `errors`, which is (fillings, tiles, LANES), each filling's loss on each row."""
    for index in range(len(numbers)):
        _choose(target.holes, numbers[index], chosen)
        length = _assemble(symbols, entries, chosen, target.lines, space, held)
        for tile in range(space.tiles):
            _run(space, length, tile)
            at = index * space.tiles + tile
            for output in range(len(target.outputs)):
                error = _error(target, space, held, output, tile)
                store(errors, at, multiply_add(error, spread(1.0), load(errors, at)))


@lean_kernel
def score(
    symbols: Symbols,
    entries: Array,
    target: Target,
    space: Workspace,
    chosen: Array,
    held: Array,
    start: int,
    stop: int,
    max_tokens: int,
    floor: float,
    bound: float,
    ranks: Array,
    numbers: Array,
) -> int:
    """Score the fillings numbered `start` to `stop`, and say how many were short enough.

    The best that rank no worse than `bound` are kept, in order, in `ranks` and `numbers`.
    """
    holes, scored = target.holes, 0
    _choose(holes, start, chosen)
    for number in range(start, stop):
        tokens = target.fixed_tokens
        for hole in range(len(holes)):
            entry = chosen[hole]
            tokens += entries[entry, SIZE] + entries[entry, REUSES] * holes[hole, EXTRA_TOKENS]
        if tokens <= max_tokens:
            scored += 1
            length = _assemble(symbols, entries, chosen, target.lines, space, held)
            penalty = 1.0 + TOKEN_PENALTY * tokens
            loss, tile = target.fixed_loss, 0
            # Errors only add up, so a candidate that has passed the bound can never come back.
            while tile < space.tiles and loss * penalty <= bound:
                _run(space, length, tile)
                for output in range(len(target.outputs)):
                    loss += total(_error(target, space, held, output, tile))
                tile += 1
            rank = max(loss, floor) * penalty
            if loss * penalty <= bound and rank <= bound and rank < ranks[-1]:
                place = len(ranks) - 1
                while place and ranks[place - 1] > rank:
                    ranks[place], numbers[place] = ranks[place - 1], numbers[place - 1]
                    place -= 1
                ranks[place], numbers[place] = rank, number
                bound = min(bound, ranks[-1])
        for hole in range(len(holes) - 1, -1, -1):
            chosen[hole] += 1
            if chosen[hole] < holes[hole, FIRST] + holes[hole, COUNT]:
                break
            chosen[hole] = holes[hole, FIRST]
    return scored
