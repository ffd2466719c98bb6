"""Local search on imitation loss: draw an edit, fit its constants, keep it if it is the best yet."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.cache import lean_kernel, subroutine
from synth_engine.machine.genes import END, TOKENS, Machine, Tables, assemble, count_genes
from synth_engine.machine.losses import Tiles, load_tile, loss_between
from synth_engine.search.kernels.editing import Menu, below, copy_genes, edit
from synth_engine.search.kernels.tuning import Tuner, choose_constants, guess_constants, tune


class Island(NamedTuple):
    """One line of search. Row `k` holds its best program of `k` tokens, if its loss is finite."""

    genes: Array
    losses: Array


@subroutine
def _count_tokens(symbols: Array, genes: Array) -> int:
    tokens = 0
    for at in range(count_genes(genes)):
        tokens += symbols[genes[at].symbol, TOKENS]
    return tokens


@subroutine
def _pick_parent(losses: Array, any_share: float) -> int:
    """Mostly a program on the front; sometimes any, as a stepping stone."""
    on_front, best, seen, picked = np.random.random() >= any_share, math.inf, 0, 0
    for size in range(len(losses)):
        if losses[size] < best:
            if on_front:
                best = losses[size] * 0.998
            seen += 1
            if below(seen) == 0:
                picked = size
    return picked


@subroutine
def _neighbour(
    tables: Tables, menu: Menu, parent: Array, donor: Array, drafts: Array, again: float
) -> int:
    """Edit the parent once or more. Gives the row of `drafts` that holds the result, or −1."""
    row = 0
    fits = edit(tables.symbols, menu, parent, donor, drafts[row])
    while fits and np.random.random() < again:
        fits, row = edit(tables.symbols, menu, drafts[row], donor, drafts[1 - row]), 1 - row
    return row if fits else -1


@lean_kernel
def evolve(
    tables: Tables,
    menu: Menu,
    tiles: Tiles,
    machine: Machine,
    tuner: Tuner,
    drafts: Array,
    island: Island,
    parents: Island,
    donors: Array,
    budget: int,
    seed: int,
    knobs: Array,
) -> int:
    """Improve an island with edits of `parents`, which may be itself. Gives the programs scored."""
    np.random.seed(seed)
    every, losses = len(tiles.table), island.losses
    window = min(int(knobs[0]), every)
    work = scored = parent = donor = 0
    while work < budget:
        if scored % 8 == 0:
            parent, donor = _pick_parent(parents.losses, knobs[1]), below(len(donors))
        scored, work = scored + 1, work + 60
        source = parents.genes[parent]
        lender = donors[donor] if below(2) and donors[donor, 0].symbol != END else source
        row = _neighbour(tables, menu, source, lender, drafts, knobs[2])
        if row < 0:
            continue
        child = drafts[row]
        size = _count_tokens(tables.symbols, child)
        if size >= len(losses):
            continue
        bar = losses[size]
        for smaller in range(size):
            bar = min(bar, losses[smaller] * knobs[3])
        length = assemble(tables, child, machine)
        first = below(every - window + 1)
        work += 3 * size
        count = 0
        if menu.free:
            count = choose_constants(child, np.random.random() < knobs[4], tuner.chosen)
            load_tile(tiles, first, machine)
            guess_constants(tables, menu.multiply, child, machine, length)
        if count and np.random.random() < knobs[5]:
            steps = int(knobs[6])
            work += tune(tiles, first, first + window, child, machine, length, tuner, count, steps)
        slack = knobs[7] if menu.free else 1.0
        loss, read = loss_between(tiles, 0, every, machine, length, bar * slack)
        work += read * (length + 6)
        if menu.free and loss < bar * slack and (loss < bar or np.random.random() < knobs[8]):
            count = choose_constants(child, False, tuner.chosen)
            if count:
                work += tune(tiles, 0, every, child, machine, length, tuner, count, int(knobs[9]))
                loss, read = loss_between(tiles, 0, every, machine, length, bar)
                work += read * (length + 6)
        if loss < bar:
            end = copy_genes(child, 0, count_genes(child) + 1, island.genes[size], 0)
            for at in range(end, island.genes.shape[1]):
                island.genes[size, at].symbol, island.genes[size, at].value = END, 0.0
            losses[size] = loss
    return scored


@lean_kernel
def measure(tables: Tables, tiles: Tiles, machine: Machine, programs: Array, losses: Array) -> None:
    """The loss of each program; infinite for an empty row."""
    for row in range(len(programs)):
        losses[row] = math.inf
        if programs[row, 0].symbol != END:
            length = assemble(tables, programs[row], machine)
            losses[row] = loss_between(tiles, 0, len(tiles.table), machine, length, math.inf)[0]


@lean_kernel
def propose(
    tables: Tables,
    menu: Menu,
    tiles: Tiles,
    machine: Machine,
    tuner: Tuner,
    drafts: Array,
    parents: Array,
    donors: Array,
    children: Array,
    seed: int,
    knobs: Array,
) -> int:
    """Give each parent one child: of a few random edits, the one that imitates best."""
    np.random.seed(seed)
    every, work = len(tiles.table), 0
    window = min(int(knobs[0]), every)
    for index in range(len(parents)):
        source, best, first = parents[index], math.inf, below(every - window + 1)
        stop = first + window
        for _ in range(1 << below(int(knobs[1]))):
            donor = donors[below(len(donors))] if below(2) else source
            row = _neighbour(tables, menu, source, donor, drafts, knobs[2])
            if row < 0:
                continue
            child = drafts[row]
            length = assemble(tables, child, machine)
            if menu.free:
                count = choose_constants(child, np.random.random() < knobs[4], tuner.chosen)
                load_tile(tiles, first, machine)
                guess_constants(tables, menu.multiply, child, machine, length)
                if count and np.random.random() < knobs[5]:
                    work += tune(tiles, first, stop, child, machine, length, tuner, count, 2)
            loss, read = loss_between(tiles, first, stop, machine, length, best)
            work += 100 + read * (length + 6)
            if loss < best:
                best = loss
                end = copy_genes(child, 0, count_genes(child) + 1, children[index], 0)
                for at in range(end, children.shape[1]):
                    children[index, at].symbol, children[index, at].value = END, 0.0
    return work


@lean_kernel
def refit(tables: Tables, tiles: Tiles, machine: Machine, tuner: Tuner, genes: Array) -> None:
    """Fit one program's constants thoroughly."""
    np.random.seed(0)
    length = assemble(tables, genes, machine)
    for _ in range(10):
        if count := choose_constants(genes, False, tuner.chosen):
            tune(tiles, 0, len(tiles.table), genes, machine, length, tuner, count, 10)
