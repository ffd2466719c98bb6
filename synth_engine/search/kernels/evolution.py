"""Local search on imitation loss: draw an edit, fit its constants, keep it if it is the best yet.

Work is counted in instructions on one tile, so that a budget gives the same result on any machine.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.cache import lean_kernel, subroutine
from synth_engine.machine.genes import END, GENE, TOKENS, Machine, Tables, assemble, count_genes
from synth_engine.machine.grammar import Grammar
from synth_engine.machine.instructions import run
from synth_engine.machine.lanes import load, store
from synth_engine.machine.losses import Tiles, effective, load_tile, loss_between
from synth_engine.search.kernels.editing import Productions, below, copy_genes, edit
from synth_engine.search.kernels.fitting import Fitter, choose_constants, fit, guess_constants
from synth_engine.search.kernels.reading import oddness

_EDIT_WORK, _TILE_WORK = 60, 6
_CHILDREN_PER_PARENT = 8
# Chances: that an edit is followed by another, and that a parent is off the front.
_ANOTHER_EDIT, _STEPPING_STONES = 0.3, 0.3
# A child's constants are first fitted roughly. They are polished if it then beats the best of its
# size, and with `_SECOND_CHANCE` if its loss is within `_NEAR_MISS` times that.
_ROUGH_TILES, _ROUGH_STEPS, _POLISH_STEPS = 4, 2, 4
_NEAR_MISS, _SECOND_CHANCE = 1.1, 0.3
# A program is not kept if its loss is this many times a shorter one's.
_WORST_KEPT = 1.2
# What a token's worth of `oddness` adds to a loss, as a share of it.
ODDNESS_LOSS = 0.01


class Population(NamedTuple):
    """Row `k` holds the best program of `k` tokens, if its loss, oddness included, is finite."""

    genes: Array
    losses: Array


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
def _count_tokens(symbols: Array, genes: Array) -> int:
    tokens = 0
    for at in range(count_genes(genes)):
        tokens += symbols[genes[at].symbol, TOKENS]
    return tokens


@subroutine
def _keep(genes: Array, row: Array) -> None:
    for at in range(copy_genes(genes, 0, count_genes(genes), row, 0), len(row)):
        row[at].symbol, row[at].value = END, 0.0


@subroutine
def _pick_parent(losses: Array) -> int:
    """Mostly a program on the front; sometimes any, as a stepping stone."""
    on_front, best, seen, picked = np.random.random() >= _STEPPING_STONES, math.inf, 0, 0
    for size in range(len(losses)):
        if losses[size] < best:
            if on_front:
                best = losses[size] * 0.998
            seen += 1
            if below(seen) == 0:
                picked = size
    return picked


@subroutine
def _neighbour(scratch: Scratch, parent: Array, donors: Array) -> int:
    """Edit the parent once or more. Gives the row of `drafts` that holds the result, or −1."""
    symbols, drafts, row = scratch.tables.symbols, scratch.drafts, 0
    donor = donors[below(len(donors))] if len(donors) and below(2) else parent
    fits = edit(symbols, scratch.productions, parent, donor, drafts[row])
    while fits and np.random.random() < _ANOTHER_EDIT:
        fits, row = edit(symbols, scratch.productions, drafts[row], donor, drafts[1 - row]), 1 - row
    return row if fits else -1


@subroutine
def _prepare(
    scratch: Scratch,
    tiles: Tiles,
    start: int,
    stop: int,
    child: Array,
    new_only: float,
    fitted: float,
) -> tuple[int, int]:
    """Assemble a child and roughly fit its constants on a few tiles. Gives code length and work.

    `fitted` is the chance of fitting at all, and `new_only` that of sparing the old constants.
    """
    machine, work = scratch.machine, 3 * count_genes(child)
    length = assemble(scratch.tables, child, machine)
    if scratch.productions.free:
        count = choose_constants(child, np.random.random() < new_only, scratch.fitter.chosen)
        load_tile(tiles, start, machine)
        guess_constants(scratch.tables, scratch.productions, child, machine, length)
        if count and np.random.random() < fitted:
            work += fit(
                tiles, start, stop, child, machine, length, scratch.fitter, count, _ROUGH_STEPS
            )
    return length, work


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


@lean_kernel
def evolve(
    scratch: Scratch, tiles: Tiles, population: Population, donors: Array, budget: int, seed: int
) -> int:
    """Improve a population, borrowing subexpressions from donors. Gives the programs scored."""
    np.random.seed(seed)
    every, losses = len(tiles.table), population.losses
    window = min(_ROUGH_TILES, every)
    slack = _NEAR_MISS if scratch.productions.free else 1.0
    work = drawn = scored = parent = 0
    while work < budget:
        if drawn % _CHILDREN_PER_PARENT == 0:
            parent = _pick_parent(losses)
        drawn, work = drawn + 1, work + _EDIT_WORK
        row = _neighbour(scratch, population.genes[parent], donors)
        child = scratch.drafts[row]
        size = _count_tokens(scratch.tables.symbols, child) if row >= 0 else len(losses)
        if size >= len(losses):
            continue
        bar = losses[size]
        for smaller in range(size):
            bar = min(bar, losses[smaller] * _WORST_KEPT)
        first = below(every - window + 1)
        length, spent = _prepare(
            scratch, tiles, first, first + window, child, new_only=0.3, fitted=0.8
        )
        loss, read = loss_between(tiles, 0, every, scratch.machine, length, bar * slack)
        if (
            scratch.productions.free
            and loss < bar * slack
            and (loss < bar or np.random.random() < _SECOND_CHANCE)
        ):
            spent += _polish(scratch, tiles, child, length, _POLISH_STEPS)
            loss, again = loss_between(tiles, 0, every, scratch.machine, length, bar)
            read += again
        if loss < bar:
            loss *= 1 + ODDNESS_LOSS * oddness(
                scratch.tables, child, tiles, scratch.machine, length
            )
        if loss < bar:
            _keep(child, population.genes[size])
            losses[size] = loss
        scored, work = scored + 1, work + spent + read * (length + _TILE_WORK)
    return scored


@lean_kernel
def propose(
    scratch: Scratch,
    tiles: Tiles,
    judging: Tiles,
    bounds: Array,
    parents: Array,
    children: Array,
    budget: int,
    seed: int,
) -> tuple[int, int, int]:
    """Edit random parents until `children` is full or the budget spent.

    A child's constants are fitted to `tiles`, and it is kept if its loss on `judging` is under the
    bound for its size. Gives the children kept, those scored, and the work.
    """
    np.random.seed(seed)
    machine, every, judged = scratch.machine, len(tiles.table), len(judging.table)
    window = min(_ROUGH_TILES, every)
    kept = scored = work = 0
    while work < budget and kept < len(children):
        work += _EDIT_WORK
        row = _neighbour(scratch, parents[below(len(parents))], parents)
        child = scratch.drafts[row]
        size = _count_tokens(scratch.tables.symbols, child) if row >= 0 else len(bounds)
        if size >= len(bounds) or not bounds[size] > 0:
            continue
        first, bound = below(every - window + 1), bounds[size]
        # The parent was tuned on return, so imitation does not always get to move its constants.
        length, spent = _prepare(scratch, tiles, first, first + window, child, 0.6, 0.7)
        scored, loss, read = scored + 1, 0.0, 0
        if bound < math.inf:
            loss, read = loss_between(judging, 0, judged, machine, length, bound * _NEAR_MISS)
            if scratch.productions.free and loss < bound * _NEAR_MISS and below(3) == 0:
                spent += _polish(scratch, tiles, child, length, 1 + below(_POLISH_STEPS))
                loss, again = loss_between(judging, 0, judged, machine, length, bound)
                read += again
        work += spent + read * (length + _TILE_WORK)
        if loss < bound:
            _keep(child, children[kept])
            kept += 1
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
