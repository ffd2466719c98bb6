"""Fits a program's constants to rows, by Levenberg-Marquardt."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.cache import subroutine
from synth_engine.machine.genes import (
    CONSTANT,
    FLOAT,
    TYPE,
    Machine,
    Tables,
    count_genes,
    subtree_end,
)
from synth_engine.machine.instructions import run, run_backward
from synth_engine.machine.lanes import (
    LANES,
    Memory,
    Tracer,
    Vector,
    load,
    multiply_add,
    registers,
    store,
    total,
    traced,
)
from synth_engine.machine.losses import (
    ABSOLUTE,
    Tiles,
    clipped,
    load_tile,
    loss_between,
    target_register,
    tile_loss,
)
from synth_engine.search.kernels.editing import Productions, below

MOST_FITTED = 16
_SETTLED = 0.003


class Fitter(NamedTuple):
    """One thread's scratch space for fitting."""

    # The genes to fit, ending with −1.
    chosen: Array
    slopes: Array
    # The weighted error, and the weight of a squared slope, on the current tile.
    pull: Array
    # Per lane, the lower triangle of the normal equations, each row followed by its right side.
    sums: Array
    # Those equations summed over lanes, and a copy to solve in.
    equations: Array

    @classmethod
    def beside(cls, machine: Machine) -> Fitter:
        return cls(
            chosen=np.zeros(MOST_FITTED + 1, np.int32),
            slopes=registers(len(machine.values)),
            pull=registers(2),
            sums=registers(MOST_FITTED * (MOST_FITTED + 3) // 2),
            equations=np.zeros((2, MOST_FITTED, MOST_FITTED + 1)),
        )


@subroutine
def choose_constants(genes: Array, unset_only: bool, chosen: Array) -> int:
    """Pick the constants to fit; at random where there are too many."""
    seen = 0
    for at in range(count_genes(genes)):
        if genes[at].symbol == CONSTANT and (math.isnan(genes[at].value) or not unset_only):
            place = seen if seen < MOST_FITTED else below(seen + 1)
            chosen[min(place, MOST_FITTED)] = at
            seen += 1
    chosen[min(seen, MOST_FITTED)] = -1
    return min(seen, MOST_FITTED)


@subroutine
def _parent_and_sibling(symbols: Array, genes: Array, at: int) -> tuple[int, int]:
    """The node above this one, and another Float under that; −1 for what is not there."""
    parent = at - 1
    while parent >= 0 and subtree_end(symbols, genes, parent) <= at:
        parent -= 1
    if parent >= 0:
        sibling, stop = parent + 1, subtree_end(symbols, genes, parent)
        while sibling < stop:
            if sibling != at and symbols[genes[sibling].symbol, TYPE] == FLOAT:
                return parent, sibling
            sibling = subtree_end(symbols, genes, sibling)
    return parent, -1


@subroutine
def guess_constants(
    tables: Tables, productions: Productions, genes: Array, machine: Machine, length: int
) -> None:
    """Give each unset constant a value on the scale of its neighbours, on the loaded tile."""
    count, values, slots = count_genes(genes), machine.values, machine.slots
    for at in range(count):
        if math.isnan(genes[at].value):
            store(values, slots[at], 1.0)
    for at in range(count - 1, -1, -1):
        if not math.isnan(genes[at].value):
            continue
        run(machine.code, 0, length, values)
        parent, sibling = _parent_and_sibling(tables.symbols, genes, at)
        lane, guess = below(LANES), np.random.standard_normal()
        beside = values[slots[sibling], lane] if sibling >= 0 else values[0, lane]
        if 0 <= sibling < at and genes[parent].symbol == productions.power:
            guess = 0.5 * guess + below(2)
        elif sibling >= 0 and genes[parent].symbol == productions.multiply:
            uncle = _parent_and_sibling(tables.symbols, genes, parent)[1]
            if uncle >= 0 and below(4):
                guess *= 0.5 * values[slots[uncle], lane] / beside
            else:
                guess *= 2.0 / beside if below(3) == 0 else 2.0
        elif below(4):
            guess = beside if below(2) else 0.3 * guess * beside
        genes[at].value = guess if abs(guess) < 1e30 else 1.0
        store(values, slots[at], genes[at].value)


@traced()
def _pull(
    xp: Tracer, pull: Memory, output: Vector, target: Vector, weight: Vector, *loss: Any
) -> None:
    low, high, counting = loss
    error = clipped(xp, output, low, high) - target
    size = xp.abs(error)
    typical = xp.spread(xp.total(size)) * (0.1 / LANES) + 1e-20
    weight = xp.where(counting == ABSOLUTE, weight / (size + typical), weight)
    # A clipped row has no slope. Lend it one where it is wrong, or it could never come back.
    slope = xp.where((output >= low) & (output <= high), 1.0, xp.minimum(size / (high - low), 0.5))
    pull[0], pull[1] = weight * slope * error, weight * slope * slope


@subroutine
def _add_equations(
    tiles: Tiles,
    tile: int,
    output: int,
    machine: Machine,
    length: int,
    fitter: Fitter,
    count: int,
    blur: float,
) -> None:
    """Add what one output contributes on the tile that has just been run."""
    values, slopes, sums, chosen = machine.values, fitter.slopes, fitter.sums, fitter.chosen
    for line in range(length):
        store(slopes, machine.code[line, 1], 0.0)
    for row in range(count):
        store(slopes, machine.slots[chosen[row]], 0.0)
    register, at = machine.outputs[output], target_register(tiles, tile, output)
    store(slopes, register, 1.0)
    run_backward(machine.code, length, values, slopes, blur)
    target, weight = load(tiles.table, at), load(tiles.table, at + 1)
    low, high = tiles.ranges[output, 0], tiles.ranges[output, 1]
    _pull(fitter.pull, load(values, register), target, weight, low, high, tiles.error)
    entry = 0
    for row in range(count):
        slope = load(slopes, machine.slots[chosen[row]])
        weighted = multiply_add(slope, load(fitter.pull, 1), 0.0)
        for column in range(row + 1):
            other = load(slopes, machine.slots[chosen[column]])
            store(sums, entry, multiply_add(weighted, other, load(sums, entry)))
            entry += 1
        store(sums, entry, multiply_add(slope, load(fitter.pull, 0), load(sums, entry)))
        entry += 1


@subroutine
def _linearise(
    tiles: Tiles, start: int, stop: int, machine: Machine, length: int, fitter: Fitter, count: int
) -> float:
    """Build the normal equations on a range of tiles, and give the loss there."""
    sums, loss, blur = fitter.sums, 0.0, 0.6 * 0.5 ** below(5)
    for entry in range(count * (count + 3) // 2):
        store(sums, entry, 0.0)
    for tile in range(start, stop):
        load_tile(tiles, tile, machine)
        run(machine.code, 0, length, machine.values)
        for output in range(len(tiles.ranges)):
            loss += tile_loss(tiles, tile, output, machine.values, machine.outputs[output])
            _add_equations(tiles, tile, output, machine, length, fitter, count, blur)
    entry = 0
    for row in range(count):
        for column in range(row + 2):
            fitter.equations[0, row, column if column <= row else MOST_FITTED] = total(
                load(sums, entry)
            )
            entry += 1
    return loss


@subroutine
def _solve(equations: Array, count: int, damping: float, share: float, noise: float) -> None:
    """Cholesky's method on the damped equations. The step ends up in `equations[1, :, -1]`.

    It goes that share of the way, and strays by `noise` along each direction of equal effect.
    """
    given, work = equations[0], equations[1]
    for row in range(count):
        for column in range(row + 1):
            rest = (
                given[row, column] * (1 + damping) + 1e-30 if column == row else given[row, column]
            )
            for k in range(column):
                rest -= work[row, k] * work[column, k]
            # The diagonal holds reciprocals.
            work[row, column] = (
                1 / math.sqrt(rest) if column == row else rest * work[column, column]
            )
        rest = given[row, MOST_FITTED]
        for k in range(row):
            rest -= work[row, k] * work[k, MOST_FITTED]
        work[row, MOST_FITTED] = rest * work[row, row]
    for row in range(count - 1, -1, -1):
        rest = share * work[row, MOST_FITTED] + (noise and noise * np.random.standard_normal())
        for k in range(row + 1, count):
            rest -= work[k, row] * work[k, MOST_FITTED]
        work[row, MOST_FITTED] = rest * work[row, row]


@subroutine
def fit(
    tiles: Tiles,
    start: int,
    stop: int,
    genes: Array,
    machine: Machine,
    length: int,
    fitter: Fitter,
    count: int,
    steps: int,
) -> int:
    """Lower the assembled program's loss on a range of tiles. Gives the work that it took."""
    chosen, values = fitter.chosen, machine.values
    work, damping, loss, moved = 0, 1e-3, math.inf, True
    for _ in range(steps):
        if moved:
            loss = _linearise(tiles, start, stop, machine, length, fitter, count)
            passes = (stop - start) * len(tiles.ranges)
            work += passes * (4 * length + 12) + (passes + 2) * count * (count + 3) // 2
            if not 0 < loss < math.inf:
                break
        _solve(fitter.equations, count, damping, 1.0, 0.0)
        for row in range(count):
            proposed = genes[chosen[row]].value - fitter.equations[1, row, MOST_FITTED]
            store(values, machine.slots[chosen[row]], proposed if abs(proposed) < 1e30 else 1.0)
        new_loss, read = loss_between(tiles, start, stop, machine, length, loss)
        work += read * (length + 6) + count * count
        moved = new_loss < loss
        for row in range(count):
            slot = machine.slots[chosen[row]]
            if moved:
                genes[chosen[row]].value = values[slot, 0]
            store(values, slot, genes[chosen[row]].value)
        if moved and new_loss > loss * (1 - _SETTLED):
            break
        damping = damping * 0.1 if moved else damping * 30 + 0.1
    return work


@subroutine
def jolt(
    tiles: Tiles, start: int, stop: int, genes: Array, machine: Machine, length: int, fitter: Fitter
) -> int:
    """Move the constants part of the way to a better fit, and a little aside. Gives the work."""
    count = choose_constants(genes, False, fitter.chosen)
    loss = _linearise(tiles, start, stop, machine, length, fitter, count)
    noise = math.sqrt(loss / max(count, 1)) * 0.03 ** np.random.random()
    _solve(fitter.equations, count, 0.001 ** np.random.random(), np.random.random() ** 3, noise)
    for row in range(count):
        place = fitter.chosen[row]
        moved = genes[place].value - fitter.equations[1, row, MOST_FITTED]
        genes[place].value = moved if abs(moved) < 1e30 else genes[place].value
        store(machine.values, machine.slots[place], genes[place].value)
    return (stop - start) * len(tiles.ranges) * (4 * length + 12 + count * (count + 3) // 2)
