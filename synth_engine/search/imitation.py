"""The guided search on imitation loss.

Each output is searched on its own, on several islands. One island goes on from the programs found
so far; the others start afresh, and only the most promising of them are carried on, because a
local search rarely leaves the shape that it first settles on.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.genes import GENE
from synth_engine.machine.grammar import stack_genes, trim
from synth_engine.machine.losses import Tiles
from synth_engine.search.constants import rounded
from synth_engine.search.dataset import Dataset
from synth_engine.search.kernels.evolution import Island, evolve, measure, refit
from synth_engine.search.kernels.tuning import Tuner
from synth_engine.search.pool import Pool
from synth_engine.search.space import Space

# The most work in one kernel call, so that a stop is seen within about a tenth of a second.
_SLICE = 15_000_000
_DIGITS = (1, 2, 3, 4, 5, 7)
_ROUNDING_TOLERANCE = 0.01


def knobs() -> Array:
    return np.array([4, 0.3, 0.3, 1.2, 0.3, 0.8, 2, 1.1, 0.3, 4], float)


def pareto(losses: Array) -> Array:
    """The sizes whose loss is below that of every smaller size."""
    return np.flatnonzero(losses < np.minimum.accumulate(np.concatenate([[np.inf], losses[:-1]])))


@dataclass
class _Job:
    tiles: Tiles
    island: Island
    donors: Array
    work: int
    seed: int


class Imitation:
    def __init__(self, space: Space, pool: Pool) -> None:
        self.space, self.pool, self.scored = space, pool, 0
        self._machine = space.grammar.machine(space.width)

    def losses(self, programs: Array, tiles: Tiles) -> Array:
        losses = np.empty(len(programs))
        measure(self.space.grammar.tables, tiles, self._machine, programs, losses)
        return np.where(np.isnan(losses), np.inf, losses)

    def search(
        self, known: Array, dataset: Dataset, work: float, fresh: int, rng: np.random.Generator
    ) -> list[Array]:
        """Fronts of whole programs: the best overall, then one per fresh island, best first."""
        space = self.space
        parts = [space.grammar.split(genes) for genes in known]
        by_output = [
            self._search_output(
                [part[output] for part in parts],
                dataset.tiles(output),
                work / space.outputs,
                fresh,
                rng,
            )
            for output in range(space.outputs)
        ]
        return [self._combine(islands) for islands in zip(*by_output, strict=True)]

    def _search_output(
        self, known: list[Array], tiles: Tiles, work: float, fresh: int, rng: np.random.Generator
    ) -> list[Island]:
        """Successive halving: each round has the same work, shared among fewer islands."""
        home = self._island(known, tiles)
        islands = [self._island([], tiles) for _ in range(fresh)]
        rounds = max(1, fresh.bit_length())
        share = 0.4 if known else 0.0
        racing = len(islands)
        for _ in range(rounds):
            each = work / rounds * (1 - share) / max(racing, 1)
            jobs = [
                _Job(tiles, island, home.genes[:1], int(each), 0) for island in islands[:racing]
            ]
            if known:
                donors = np.concatenate([i.genes[pareto(i.losses)] for i in (home, *islands)])
                jobs.insert(0, _Job(tiles, home, donors, int(work / rounds * share), 0))
            self._run(jobs, rng)
            islands[:racing] = sorted(islands[:racing], key=_promise)
            racing = (racing + 1) // 2
        for island in islands:
            better = island.losses < home.losses
            home.genes[better], home.losses[better] = island.genes[better], island.losses[better]
        return [home, *islands]

    def _island(self, known: Sequence[Array], tiles: Tiles) -> Island:
        space = self.space
        # Every other output needs a token, and so does the tuple.
        most = space.max_tokens - (space.outputs if space.outputs > 1 else 0)
        most = min(most, max([-(-3 * most // (2 * space.outputs)), *map(len, known)]))
        island = Island(np.zeros((most + 1, space.width), GENE), np.full(most + 1, np.inf))
        programs = stack_genes([*known, space.smallest_part()], space.width)
        sizes = space.grammar.count_tokens(programs) - (space.outputs > 1)
        for genes, size, loss in zip(programs, sizes, self.losses(programs, tiles), strict=True):
            if size <= most and min(loss, 1e300) < island.losses[size]:
                island.genes[size], island.losses[size] = genes, min(loss, 1e300)
        return island

    def _run(self, jobs: list[_Job], rng: np.random.Generator) -> None:
        while (jobs := [job for job in jobs if job.work > 0]) and not self.pool.stopped():
            for job in jobs:
                job.seed = int(rng.integers(2**31))
            self.scored += sum(self.pool.map(self._evolve, jobs))

    def _evolve(self, job: _Job) -> int:
        space, work = self.space, min(job.work, _SLICE)
        job.work -= work
        machine = space.grammar.machine(space.width)
        scratch = machine, Tuner.beside(machine), np.zeros((2, space.width), GENE)
        tables = space.grammar.tables
        return evolve(
            tables,
            space.menu,
            job.tiles,
            *scratch,
            job.island,
            job.island,
            job.donors,
            work,
            job.seed,
            knobs(),
        )

    def _combine(self, islands: Sequence[Island]) -> Array:
        """The front of whole programs. The outputs' losses add up, so this is a knapsack."""
        room = self.space.max_tokens - (len(islands) > 1)
        front: list[tuple[int, float, tuple[Array, ...]]] = [(0, 0.0, ())]
        for island in islands:
            options = [
                (int(s), island.losses[s], trim(island.genes[s])) for s in pareto(island.losses)
            ]
            grown = [
                (s + size, x + loss, (*parts, genes))
                for s, x, parts in front
                for size, loss, genes in options
            ]
            front = []
            for mix in sorted(grown, key=lambda mix: mix[:2]):
                if mix[0] <= room and (not front or mix[1] < front[-1][1]):
                    front.append(mix)
        joined = [np.concatenate(parts) for _, _, parts in front]
        return stack_genes(
            [genes for genes in joined if len(genes) < self.space.width], self.space.width
        )

    def refit(self, programs: Array, dataset: Dataset) -> Array:
        """The same shapes, with their constants fitted to the rows."""
        space, tuner = self.space, Tuner.beside(self._machine)
        tiles = [dataset.tiles(output) for output in range(space.outputs)]
        fitted = []
        for genes in programs:
            parts = stack_genes(space.grammar.split(genes), space.width)
            for part, rows in zip(parts, tiles, strict=True):
                refit(space.grammar.tables, rows, self._machine, tuner, part)
            fitted.append(np.concatenate([trim(part) for part in parts]))
        self.scored += len(programs)
        return stack_genes(fitted, space.width)

    def tidy(self, programs: Array, dataset: Dataset) -> Array:
        """Simplify each program, and give its constants the fewest digits that keep its loss."""
        space = self.space
        programs = space.simplified(programs)
        if not space.dsl.free_constants:
            return programs
        parts = [space.grammar.split(genes) for genes in programs]
        tidied = []
        for output in range(space.outputs):
            exact = stack_genes([part[output] for part in parts], space.width)
            variants = np.stack([rounded(exact, digits) for digits in _DIGITS])
            losses = self.losses(variants.reshape(-1, space.width), dataset.tiles(output))
            losses = losses.reshape(len(_DIGITS), -1)
            chosen = np.argmax(losses <= losses.min(axis=0) * (1 + _ROUNDING_TOLERANCE), axis=0)
            tidied.append([trim(genes) for genes in variants[chosen, np.arange(len(exact))]])
        joined = [np.concatenate(parts) for parts in zip(*tidied, strict=True)]
        return space.simplified(stack_genes(joined, space.width))


def _promise(island: Island) -> float:
    """The area under an island's front, in logarithms so that every size counts."""
    best = np.minimum.accumulate(island.losses)
    return float(np.log(best[len(best) // 4 :].clip(1e-30, 1e30)).sum())
