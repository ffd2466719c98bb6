"""The guided search on imitation loss.

Each output is searched on its own, on several islands. One island goes on from the programs found
so far. The others start afresh, because a local search rarely leaves the shape that it first
settles on, and the most promising of them get the most work.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.evaluation import evaluate
from synth_engine.machine.genes import GENE
from synth_engine.machine.grammar import stack_genes, trim
from synth_engine.machine.losses import Tiles
from synth_engine.search.dataset import Dataset
from synth_engine.search.kernels.evolution import Bench, Island, evolve, measure
from synth_engine.search.pool import Pool
from synth_engine.search.rounding import each_roundest, roundest
from synth_engine.search.space import Space
from synth_engine.search.trees import growing_trees

# The most work in one kernel call, so that a stop is seen within about a tenth of a second.
_SLICE = 15_000_000
_DIGITS = (1, 2, 3, 4, 5, 7)
_ROUNDING_TOLERANCE = 0.01
# An island must hold something to edit, however badly it does.
_WORST_LOSS = 1e300


def pareto(losses: Array) -> Array:
    """The sizes whose loss is below that of every smaller size."""
    return np.flatnonzero(losses < np.minimum.accumulate(np.concatenate([[np.inf], losses[:-1]])))


@dataclass
class _Job:
    island: Island
    tiles: Tiles
    donors: Array
    work: int
    seed: int = 0


class Imitation:
    def __init__(self, space: Space, pool: Pool) -> None:
        self.space, self.pool, self.scored = space, pool, 0
        self._bench = Bench.of(space.grammar, space.menu, space.width)

    def search(
        self,
        known: Array,
        dataset: Dataset,
        work: float,
        rng: np.random.Generator,
        *,
        fresh: int,
        most: int,
    ) -> Array:
        """A front of up to `most` tokens, from the known programs and `fresh` new islands.

        With no known programs, decision trees stand in for them where other islands give variety.
        """
        space = self.space
        known = known[space.grammar.count_tokens(known) <= most]
        room = most - (space.outputs > 1)
        groups, plans = [], []
        for output, parts in enumerate(space.parts(known)):
            # One output may take half as much again as its even share.
            longest = int(np.count_nonzero(parts["symbol"], axis=1).max(initial=0))
            size = min(room - space.outputs + 1, max(-(-3 * room // (2 * space.outputs)), longest))
            tiles = dataset.tiles(output)
            if fresh > 1 and not len(parts):
                parts = self._trees(dataset, size)
            home, *others = (
                self._island(parts[:count], tiles, size) for count in [None] + [0] * fresh
            )
            groups.append((home, others))
            plans.append(
                _halving(home if len(parts) else None, others, tiles, work / space.outputs)
            )
        for rounds in zip(*plans, strict=True):
            self._run(list(chain(*rounds)), rng)
        for home, others in groups:
            for island in others:
                better = island.losses < home.losses
                home.genes[better], home.losses[better] = (
                    island.genes[better],
                    island.losses[better],
                )
        return self._combine([home for home, _ in groups], room)

    def losses(self, programs: Array, dataset: Dataset) -> Array:
        parts = enumerate(self.space.parts(programs))
        return np.sum(
            [self._measure(part, dataset.tiles(output)) for output, part in parts], axis=0
        )

    def changes(self, genes: Array, variants: Array, inputs: Array) -> Array:
        """How far each variant strays from `genes`: a share of choices, or an RMS of outputs."""
        space, output = self.space, self.space.signature.output
        own = Dataset.of(output, inputs, evaluate(space.grammar.decode(genes), inputs, space.dsl))
        losses = self.losses(variants, own.clipped())
        return losses if output.is_choice else np.sqrt(losses)

    def refit(self, programs: Array, dataset: Dataset) -> Array:
        """The same shapes, with their constants fitted to the rows."""
        parts = self.space.parts(programs)
        for output, part in enumerate(parts):
            self._measure(part, dataset.tiles(output), fitting_rounds=10)
        self.scored += len(programs)
        return self.space.joined(parts)

    def tidy(self, programs: Array, dataset: Dataset) -> Array:
        """Simplify each program, and give its constants the fewest digits that keep its loss."""
        space = self.space
        programs = space.simplified(programs)
        if not space.dsl.free_constants:
            return programs
        parts, noise = [], dataset.negligible_loss() / space.outputs
        for output, part in enumerate(space.parts(programs)):
            losses_of = partial(self._measure, tiles=dataset.tiles(output))
            bounds = losses_of(part) * (1 + _ROUNDING_TOLERANCE) + noise
            neat = roundest(part, _DIGITS, losses_of, _ROUNDING_TOLERANCE)
            parts.append(each_roundest(neat, losses_of, bounds))
        return space.simplified(space.joined(parts))

    def _measure(self, parts: Array, tiles: Tiles, fitting_rounds: int = 0) -> Array:
        losses = np.empty(len(parts))
        measure(self._bench, tiles, parts, fitting_rounds, losses)
        return np.fmin(losses, _WORST_LOSS)

    def _island(self, parts: Array, tiles: Tiles, most: int) -> Island:
        space = self.space
        parts = stack_genes([*parts, space.smallest_part], space.width)
        sizes = space.grammar.count_tokens(parts) - (space.outputs > 1)
        rows = max(most, sizes[-1]) + 1
        island = Island(np.zeros((rows, space.width), GENE), np.full(rows, np.inf))
        for genes, size, loss in zip(parts, sizes, self._measure(parts, tiles), strict=True):
            if size < rows and loss < island.losses[size]:
                island.genes[size], island.losses[size] = genes, loss
        return island

    def _trees(self, dataset: Dataset, most: int) -> Array:
        trees = growing_trees(dataset, self.space.dsl, most)
        programs = self.space.stacked(map(self.space.grammar.encode, trees))
        return np.asarray(programs[self.space.grammar.count_tokens(programs) <= most])

    def _run(self, jobs: list[_Job], rng: np.random.Generator) -> None:
        while (jobs := [job for job in jobs if job.work > 0]) and not self.pool.stopped():
            for job in jobs:
                job.seed = int(rng.integers(2**31))
            self.scored += sum(self.pool.map(self._evolve, jobs))

    def _evolve(self, job: _Job) -> int:
        space, work = self.space, min(job.work, _SLICE)
        job.work -= work
        bench = Bench.of(space.grammar, space.menu, space.width)
        return evolve(bench, job.tiles, job.island, job.donors, work, job.seed)

    def _combine(self, islands: Sequence[Island], room: int) -> Array:
        """The front of whole programs. The outputs' losses add up, so this is a knapsack."""
        front: list[tuple[int, float, tuple[Array, ...]]] = [(0, 0.0, ())]
        for island in islands:
            options = [
                (int(s), island.losses[s], trim(island.genes[s])) for s in pareto(island.losses)
            ]
            grown = [
                (tokens + size, so_far + loss, (*parts, genes))
                for tokens, so_far, parts in front
                for size, loss, genes in options
            ]
            front = []
            for mix in sorted(grown, key=lambda mix: mix[:2]):
                if not front or (mix[0] <= room and mix[1] < front[-1][1]):
                    front.append(mix)
        return self.space.stacked(np.concatenate(parts) for _, _, parts in front)


def _halving(
    home: Island | None, fresh: list[Island], tiles: Tiles, work: float
) -> Iterator[list[_Job]]:
    """Successive halving: each round has the same work, shared among fewer fresh islands."""
    rounds = max(1, len(fresh).bit_length())
    at_home = 0.0 if home is None else 0.5 if fresh else 1.0
    racing = fresh
    for _ in range(rounds):
        each = int(work / rounds * (1 - at_home) / max(len(racing), 1))
        jobs = [_Job(island, tiles, island.genes[:0], each) for island in racing]
        if home is not None:
            donors = np.concatenate([i.genes[pareto(i.losses)] for i in (home, *fresh)])
            jobs.insert(0, _Job(home, tiles, donors, int(work / rounds * at_home)))
        yield jobs
        racing = sorted(racing, key=_area_under_front)[: (len(racing) + 1) // 2]


def _area_under_front(island: Island) -> float:
    """In logarithms, so that every size counts; the smallest say little about promise."""
    best = np.minimum.accumulate(island.losses)
    return float(np.log(best[len(best) // 4 :].clip(1e-30, 1e30)).sum())
