"""Local search: draw an edit, fit its constants, and keep it if it is the best yet.

Work is counted in instructions on one tile, so that a budget gives the same result on any machine.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.cache import lean_kernel, subroutine
from synth_engine.machine.genes import GENE, Machine, Tables, assemble, count_genes, count_tokens
from synth_engine.machine.grammar import Grammar
from synth_engine.machine.instructions import run
from synth_engine.machine.lanes import load, store
from synth_engine.machine.losses import Tiles, effective, load_tile, loss_between
from synth_engine.search.kernels.editing import Productions, below, copy_genes, edit, move
from synth_engine.search.kernels.fitting import Fitter, choose_constants, fit, guess_constants, jolt
from synth_engine.search.kernels.population import (
    Population,
    copy_program,
    keep,
    pick_parent,
    set_bars,
)
from synth_engine.search.kernels.reading import oddness
from synth_engine.search.kernels.trial import Trial, shortfall

_EDIT_WORK, _TILE_WORK = 60, 6
_CHILDREN_PER_PARENT, _ANOTHER_EDIT, _MOVED = 8, 0.3, 0.5
# The chances that a child's constants are fitted at all, and that the old ones are spared if the
# parent was chosen by loss, or by return. Such a parent's children may also just be jolted.
_FITTED, _SPARED, _SPARED_IF_TUNED, _JOLTED = 0.8, 0.3, 0.6, 0.25
# A child's constants are first fitted roughly. They are polished if it then beats the best of its
# size, and with `_SECOND_CHANCE` if its loss is within `_NEAR_MISS` times that.
_ROUGH_TILES, _ROUGH_STEPS, _POLISH_STEPS = 4, 2, 4
_NEAR_MISS, _SECOND_CHANCE = 1.1, 0.3
# What a token's worth of `oddness` adds to a loss, as a share of it.
ODDNESS_LOSS = 0.01


class Scratch(NamedTuple):
    """All that one thread needs to edit, run and fit programs."""

    tables: Tables
    productions: Productions
    machine: Machine
    fitter: Fitter
    # Edits go back and forth between two rows of genes.
    drafts: Array

    @classmethod
    def of(cls, grammar: Grammar, productions: Productions, width: int) -> Scratch:
        """For programs whose genes, with their `END`, fit that width."""
        machine = grammar.machine(width)
        return cls(
            grammar.tables, productions, machine, Fitter.beside(machine), np.zeros((2, width), GENE)
        )


@subroutine
def _child(
    scratch: Scratch, tiles: Tiles, parent: Array, donors: Array, sizes: int, is_tuned: bool
) -> tuple[int, int, int]:
    """Vary the parent into the first draft, assemble that, and roughly fit it on a few tiles.

    Gives its tokens, or 0 unless they are below `sizes`; its code's length; and the work.
    """
    tables, productions, machine, fitter, drafts = scratch
    donor = donors[below(len(donors))] if len(donors) and below(2) else parent
    is_jolted, row = is_tuned and productions.free and np.random.random() < _JOLTED, 0
    if is_jolted:
        copy_program(parent, drafts[0])
    is_moved = not is_jolted and np.random.random() < _MOVED
    is_moved = is_moved and move(tables.symbols, productions, parent, drafts[1], drafts[0])
    fits = is_jolted or is_moved or edit(tables.symbols, productions, parent, donor, drafts[0])
    while fits and not is_jolted and np.random.random() < _ANOTHER_EDIT:
        fits, row = edit(tables.symbols, productions, drafts[row], donor, drafts[1 - row]), 1 - row
    size = count_tokens(tables.symbols, drafts[row]) if fits else sizes
    if size >= sizes:
        return 0, 0, _EDIT_WORK
    child, window = drafts[0], min(_ROUGH_TILES, len(tiles.table))
    copy_genes(drafts[row], 0, count_genes(drafts[row]) + 1, child, 0)
    length, first = assemble(tables, child, machine), below(len(tiles.table) - window + 1)
    work = _EDIT_WORK + 3 * size
    if is_jolted:
        work += jolt(tiles, first, first + window, child, machine, length, fitter)
    elif productions.free:
        spares = np.random.random() < (_SPARED_IF_TUNED if is_tuned else _SPARED)
        count = choose_constants(child, spares, fitter.chosen)
        load_tile(tiles, first, machine)
        guess_constants(tables, productions, child, machine, length)
        if count and np.random.random() < _FITTED:
            work += fit(
                tiles, first, first + window, child, machine, length, fitter, count, _ROUGH_STEPS
            )
    return size, length, work


@subroutine
def _polish(scratch: Scratch, tiles: Tiles, genes: Array, length: int, steps: int) -> int:
    """Fit all the assembled program's constants on all rows. Gives the work."""
    count = choose_constants(genes, False, scratch.fitter.chosen)
    every = len(tiles.table)
    return (
        fit(tiles, 0, every, genes, scratch.machine, length, scratch.fitter, count, steps)
        if count
        else 0
    )


@subroutine
def _loss(
    scratch: Scratch, rows: Tiles, length: int, bound: float, bar: float
) -> tuple[float, int]:
    """The first draft's, cut short past `bound`, and the work. One near `bar` is polished."""
    machine, every, work = scratch.machine, len(rows.table), 0
    near = bar * _NEAR_MISS if scratch.productions.free else 0.0
    loss, read = loss_between(rows, 0, every, machine, length, max(bound, near))
    if loss < near and (loss < bar or np.random.random() < _SECOND_CHANCE):
        work = _polish(scratch, rows, scratch.drafts[0], length, _POLISH_STEPS)
        loss, again = loss_between(rows, 0, every, machine, length, bound)
        read += again
    return loss, work + read * (length + _TILE_WORK)


@lean_kernel
def evolve(
    scratch: Scratch,
    fitting: Tiles,
    rows: Tiles,
    trial: Trial,
    population: Population,
    entrants: Array,
    donors: Array,
    budget: int,
    seed: int,
) -> tuple[int, int]:
    """Add the entrants to a population and improve it, borrowing subexpressions from donors.

    Losses are on `rows`, and constants fit those or `fitting`. Gives the programs scored and work.
    """
    np.random.seed(seed)
    tables, child, bars = scratch.tables, scratch.drafts[0], population.bars
    sizes, top, drawn = population.losses.shape[1], len(bars) - 1, -len(entrants)
    work = scored = level = parent = 0
    while work < budget or drawn < 0:
        if drawn < 0:
            copy_program(entrants[drawn + len(entrants)], child)
            size, spent = count_tokens(tables.symbols, child), _EDIT_WORK
            length = assemble(tables, child, scratch.machine)
        else:
            if drawn % _CHILDREN_PER_PARENT == 0:
                level, parent = pick_parent(population)
            genes, tiles = population.genes[level, parent], fitting if below(2) else rows
            size, length, spent = _child(scratch, tiles, genes, donors, sizes, level > 0)
        if 0 < size < sizes:
            set_bars(population, size)
            # Episodes are dear, so a child's loss must be good enough for the next level at least.
            bound = max(bars[level], bars[top if drawn < 0 else min(level + 1, top)], bars[0])
            bound = bound if level or drawn < 0 else min(bound, bars[0] * _NEAR_MISS)
            loss, more = _loss(scratch, rows, length, bound, bars[0] if drawn >= 0 else 0.0)
            scored, spent, lacks, most = scored + 1, spent + more, 0.0, 0.0
            # An edit that changes no row's action would only repeat its parent's episodes.
            is_idle = (
                top and drawn >= 0 and size > parent and loss == population.bare[level, parent]
            )
            if loss < bound and not is_idle:
                odd = 1 + ODDNESS_LOSS * oddness(tables, child, rows, scratch.machine, length)
                for other in range(top + 1):
                    if loss * odd < bars[other]:
                        most = max(most, (bars[other] / odd - loss) / population.prices[other])
                if most and top:
                    lacked = population.lacked[level, parent]
                    lacks, more = shortfall(tables, trial, child, lacked, most)
                    spent += more
                keep(population, child, size, loss, lacks, odd, trial.lacked)
        population.spent[level] += spent if drawn >= 0 else 0
        drawn, work = drawn + 1, work + spent
    return scored, work


@lean_kernel
def propose(
    scratch: Scratch,
    fitting: Tiles,
    rows: Tiles,
    bounds: Array,
    parents: Array,
    children: Array,
    budget: int,
    seed: int,
) -> tuple[int, int, int]:
    """Vary random parents until `children` is full or the budget spent.

    A child is kept if its loss is under the bound for its size. Gives the children kept, those
    scored, and the work.
    """
    np.random.seed(seed)
    kept = scored = work = 0
    while work < budget and kept < len(children):
        parent = parents[below(len(parents))]
        size, length, spent = _child(scratch, fitting, parent, parents, len(bounds), True)
        loss, bound, more = 0.0, bounds[size] if size else 0.0, 0
        if 0 < bound < math.inf:
            loss, more = _loss(scratch, rows, length, bound, 0.0 if below(3) else bound)
        if loss < bound:
            copy_program(scratch.drafts[0], children[kept])
            kept += 1
        scored, work = scored + (bound > 0), work + spent + more
    return kept, scored, work


@lean_kernel
def measure(
    scratch: Scratch, tiles: Tiles, programs: Array, rounds: int, bounds: Array, found: Array
) -> int:
    """Fill `found` with the programs' losses and their oddness. Gives the work.

    Constants are first fitted in place for that many rounds. A loss past its bound is cut short.
    """
    np.random.seed(0)
    machine, work = scratch.machine, 0
    for row in range(len(programs)):
        length = assemble(scratch.tables, programs[row], machine)
        for _ in range(rounds):
            work += _polish(scratch, tiles, programs[row], length, 10)
        found[0, row], read = loss_between(tiles, 0, len(tiles.table), machine, length, bounds[row])
        found[1, row] = oddness(scratch.tables, programs[row], tiles, machine, length)
        work += _EDIT_WORK + read * (length + _TILE_WORK)
    return work


@lean_kernel
def compute(scratch: Scratch, tiles: Tiles, programs: Array, outputs: Array) -> int:
    """Fill `outputs`, (programs, outputs, tiles, LANES), from the leading tiles. Gives the work."""
    machine, (_, width, count, _), work = scratch.machine, outputs.shape, 0
    for row in range(len(programs)):
        length = assemble(scratch.tables, programs[row], machine)
        for tile in range(count):
            load_tile(tiles, tile, machine)
            run(machine.code, 0, length, machine.values)
            for k in range(width):
                value = load(machine.values, machine.outputs[k])
                value = effective(value, tiles.ranges[k, 0], tiles.ranges[k, 1], tiles.error)
                store(outputs, (row * width + k) * count + tile, value)
        work += _EDIT_WORK + count * (length + _TILE_WORK)
    return work
