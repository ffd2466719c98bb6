"""The imitation loss of assembled code, a tile of `LANES` rows at a time.

Every loss is the error of one Float against a target. For choices, `a0` reads a column holding the
square root of what that choice costs on each row, and the target is zero. So the squared error of
a decision tree is its cost, and one kernel serves every kind of output.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from synth_engine.arrays import Array
from synth_engine.machine.cache import subroutine
from synth_engine.machine.genes import Machine
from synth_engine.machine.instructions import run
from synth_engine.machine.lanes import REGISTER, Tracer, Vector, load, store, total, traced

# How an error counts. `ROUNDED` is its size once the output is rounded to a whole number.
SQUARED, ABSOLUTE, ROUNDED = 0.0, 1.0, 2.0


class Tiles(NamedTuple):
    # (tiles, columns + 2 × outputs, LANES): the grammar's columns, then each output's target and
    # weight.
    table: Array
    # (outputs, 2): what each output is clipped to before it meets its target.
    ranges: Array
    error: float


def clipped(xp: Tracer, output: Vector, low: Vector, high: Vector) -> Vector:
    is_number = output == output
    return xp.clip(xp.where(is_number, output, 0.0), low, high)


@traced(REGISTER)
def effective(xp: Tracer, output: Vector, low: Any, high: Any, error: Any) -> Vector:
    """The output as it takes effect."""
    output = clipped(xp, output, low, high)
    return xp.where(error > ABSOLUTE, xp.rint(output), output)


@traced(REGISTER)
def weighted_error(
    xp: Tracer, output: Vector, target: Vector, weight: Vector, low: Any, high: Any, error: Any
) -> Vector:
    gap = xp.abs(effective(xp, output, low, high, error) - target)
    return weight * gap * xp.where(error > SQUARED, 1.0, gap)


@subroutine
def target_register(tiles: Tiles, tile: int, output: int) -> int:
    """Where the output's target is in the table. Its weight is next."""
    return (tile + 1) * tiles.table.shape[1] - 2 * (len(tiles.ranges) - output)


@subroutine
def tile_loss(tiles: Tiles, tile: int, output: int, values: Array, register: int) -> float:
    """The tile's share of one output's loss, if that output is in the register."""
    at = target_register(tiles, tile, output)
    low, high = tiles.ranges[output, 0], tiles.ranges[output, 1]
    target, weight = load(tiles.table, at), load(tiles.table, at + 1)
    return total(weighted_error(load(values, register), target, weight, low, high, tiles.error))


@subroutine
def load_tile(tiles: Tiles, tile: int, machine: Machine) -> None:
    """Copy in the columns that the assembled program reads."""
    at = 0
    while machine.reads[at] >= 0:
        column = machine.reads[at]
        store(machine.values, column, load(tiles.table, tile * tiles.table.shape[1] + column))
        at += 1


@subroutine
def loss_between(
    tiles: Tiles, start: int, stop: int, machine: Machine, length: int, bound: float
) -> tuple[float, int]:
    """The loss on a range of tiles, and how many were read: it gives up once past `bound`."""
    loss = 0.0
    for tile in range(start, stop):
        load_tile(tiles, tile, machine)
        run(machine.code, 0, length, machine.values)
        for output in range(len(tiles.ranges)):
            loss += tile_loss(tiles, tile, output, machine.values, machine.outputs[output])
        if not loss <= bound:
            return loss, tile + 1 - start
    return loss, stop - start
