"""The best program of each size, at each of several prices of return."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.cache import subroutine
from synth_engine.machine.genes import END, GENE, count_genes
from synth_engine.machine.lanes import load, registers, store
from synth_engine.search.kernels.editing import below, copy_genes

# The chance that a parent is off the front, and how many are drawn for the least tried to go on.
STEPPING_STONES, _DRAWN = 0.3, 3
# A program is not kept if its loss is this many times a shorter one's. Nor, where return counts,
# if it trails a longer one by this many times the share of tokens that it saves.
_WORST_KEPT, _TRAILING = 1.2, 4
_WORST_LOSS = 1e300


class Population(NamedTuple):
    # For each *level*, what a unit of shortfall adds to a loss. The first is 0.
    prices: Array
    # (levels, sizes): a program; its loss, with oddness and shortfall, or infinity if there is
    # none; its bare loss; how often it has been a parent; and its `Trial.lacked`.
    genes: Array
    losses: Array
    bare: Array
    tries: Array
    lacked: Array
    # For each level: the work that its children have had, and the loss for a child to beat.
    spent: Array
    bars: Array

    @classmethod
    def of(cls, least: Array, most: int, width: int, prices: Array, tiles: int = 0) -> Population:
        """It holds the genes `least`, so that there is something to edit however badly all do."""
        shape = len(prices), most + 1
        genes, losses = np.zeros((*shape, width), GENE), np.full(shape, np.inf)
        genes[:, most, : len(least)], losses[:, most] = least, _WORST_LOSS
        (bare, tries), lacked = np.zeros((2, *shape)), registers(*shape, tiles)
        return cls(prices, genes, losses, bare, tries, lacked, 0 * prices, 0 * prices)


@subroutine
def copy_program(genes: Array, row: Array) -> None:
    for at in range(copy_genes(genes, 0, count_genes(genes), row, 0), len(row)):
        row[at].symbol, row[at].value = END, 0.0


@subroutine
def pick_parent(population: Population) -> tuple[int, int]:
    """A level and a size. Levels get equal work, and longer programs more tries."""
    level, parent, least = 0, 0, math.inf
    for other in range(len(population.prices)):
        level = other if population.spent[other] < population.spent[level] else level
    losses, tries = population.losses[level], population.tries[level]
    for _ in range(_DRAWN):
        on_front, best, seen, picked = np.random.random() >= STEPPING_STONES, math.inf, 0, 0
        for size in range(len(losses)):
            if losses[size] < best:
                best, seen = losses[size] * 0.998 if on_front else best, seen + 1
                picked = picked if below(seen) else size
        if (tries[picked] + _DRAWN) / picked**2 < least:
            parent, least = picked, (tries[picked] + _DRAWN) / picked**2
    tries[parent] += 1
    return level, parent


@subroutine
def set_bars(population: Population, size: int) -> None:
    for level, losses in enumerate(population.losses):
        bar = losses[size]
        for other in range(size):
            bar = min(bar, losses[other] * _WORST_KEPT)
        for other in range(size + 1, len(losses) if level else 0):
            bar = min(bar, losses[other] * (1 + _TRAILING * (other / size - 1)))
        population.bars[level] = bar


@subroutine
def keep(
    population: Population,
    genes: Array,
    size: int,
    loss: float,
    lacks: float,
    odd: float,
    lacked: Array,
) -> None:
    """At each level whose bar the program beats."""
    for level in range(len(population.prices)):
        priced = (loss + population.prices[level] * lacks) * odd
        if priced < population.bars[level]:
            population.tries[level, size] *= priced > 0.99 * population.losses[level, size]
            population.losses[level, size], population.bare[level, size] = priced, loss
            copy_program(genes, population.genes[level, size])
            for tile in range(len(lacked)):
                store(population.lacked[level, size], tile, load(lacked, tile))
