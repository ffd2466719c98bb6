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


class Tiles(NamedTuple):
    """Rows for one output."""

    # (tiles, columns + 2, LANES): the grammar's columns, then the target, then the weight.
    table: Array
    # The output is clipped to this range before it meets the target.
    low: float
    high: float
    # 1.0 for absolute error, 0.0 for squared.
    absolute: float


def residual(xp: Tracer, output: Vector, target: Vector, low: Vector, high: Vector) -> Vector:
    is_number = output == output
    return xp.clip(xp.where(is_number, output, 0.0), low, high) - target


@traced(REGISTER)
def weighted_error(
    xp: Tracer, output: Vector, target: Vector, weight: Vector, low: Any, high: Any, absolute: Any
) -> Vector:
    error = xp.abs(residual(xp, output, target, low, high))
    return weight * error * xp.where(absolute > 0.0, 1.0, error)


@subroutine
def tile_loss(tiles: Tiles, tile: int, values: Array, register: int) -> float:
    """The tile's share of the loss, if the program's output is in that register."""
    end = (tile + 1) * tiles.table.shape[1]
    target, weight = load(tiles.table, end - 2), load(tiles.table, end - 1)
    output = load(values, register)
    return total(weighted_error(output, target, weight, tiles.low, tiles.high, tiles.absolute))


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
        loss += tile_loss(tiles, tile, machine.values, machine.stack[0])
        if not loss <= bound:
            return loss, tile + 1 - start
    return loss, stop - start
