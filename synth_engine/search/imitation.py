"""Local search on imitation loss alone.

Each output is searched on its own, in several populations. One goes on from the programs found so
far. The others start afresh, because a local search rarely leaves the shape that it first settles
on, and the most promising of them get the most work.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.grammar import stack_genes, trim
from synth_engine.machine.losses import Tiles
from synth_engine.search.dataset import Dataset
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.kernels.evolution import Scratch, evolve
from synth_engine.search.kernels.population import Population
from synth_engine.search.kernels.trial import Trial
from synth_engine.search.regression import first_programs

# The most work in one kernel call, so that a stop is seen within about a tenth of a second.
_SLICE = 15_000_000


@dataclass
class _Job:
    population: Population
    tiles: Tiles
    donors: Array
    work: int
    seed: int = 0


def imitations(
    known: Array,
    dataset: Dataset,
    evaluator: Evaluator,
    work: float,
    rng: np.random.Generator,
    fresh: int,
    most: int,
) -> Array:
    """A front of up to `most` tokens, from the known programs and `fresh` new populations.

    With no known programs regressions may stand in, but not always, or all would start alike.
    """
    space = evaluator.space
    known = known[space.grammar.count_tokens(known) <= most]
    room = most - (space.outputs > 1)
    groups, plans = [], []
    for output, (parts, tiles) in enumerate(
        zip(space.parts(known), dataset.part_tiles, strict=True)
    ):
        # One output may take half as much again as its even share.
        longest = int(np.count_nonzero(parts["symbol"], axis=1).max(initial=0))
        size = min(room - space.outputs + 1, max(-(-3 * room // (2 * space.outputs)), longest))
        if not len(parts) and (fresh > 1 or rng.random() < 0.4):
            terms = first_programs(dataset, output, space.offered_inputs, space.dsl, size)
            parts = space.stacked(space.grammar.encode(t, space.grammar.root_type) for t in terms)
        home, *others = (
            _population(parts[:count], tiles, size, evaluator) for count in [None] + [0] * fresh
        )
        groups.append((home, others))
        plans.append(
            _halving(home if len(parts) or not fresh else None, others, tiles, work / space.outputs)
        )
    for rounds in zip(*plans, strict=True):
        _run(list(chain(*rounds)), evaluator, rng)
    for home, others in groups:
        for other in others:
            better = other.losses < home.losses
            home.genes[better], home.losses[better] = other.genes[better], other.losses[better]
    return space.stacked(_combined([home for home, _ in groups], room))


def pareto(losses: Array) -> Array:
    """The sizes whose loss is below that of every smaller size."""
    return np.flatnonzero(losses < np.minimum.accumulate(np.concatenate([[np.inf], losses[:-1]])))


def _population(parts: Array, tiles: Tiles, most: int, evaluator: Evaluator) -> Population:
    space = evaluator.space
    parts = stack_genes([*parts, space.smallest_part], space.width)
    most = max(most, int(space.grammar.count_tokens(parts)[-1]) - (space.outputs > 1))
    population = Population.of(space.smallest_part, most, space.width, np.zeros(1))
    scratch, trial = evaluator.scratch, Trial.none(evaluator.scratch.machine)
    evaluator.work += evolve(scratch, tiles, tiles, trial, population, parts, parts, 0, 0)[1]
    return population


def _run(jobs: list[_Job], evaluator: Evaluator, rng: np.random.Generator) -> None:
    space = evaluator.space

    def run_slice(job: _Job) -> int:
        scratch = Scratch.of(space.grammar, space.productions, space.width)
        rest = job.population, job.donors[:0], job.donors, min(job.work, _SLICE), job.seed
        return evolve(scratch, job.tiles, job.tiles, Trial.none(scratch.machine), *rest)[0]

    while (jobs := [job for job in jobs if job.work > 0]) and not evaluator.pool.stopped():
        for job in jobs:
            job.seed = int(rng.integers(2**31))
        evaluator.scored += sum(evaluator.pool.map(run_slice, jobs))
        for job in jobs:
            evaluator.work += min(job.work, _SLICE)
            job.work -= _SLICE


def _combined(populations: Sequence[Population], room: int) -> Iterator[Array]:
    """The front of whole programs. The outputs' losses add up, so this is a knapsack."""
    front: list[tuple[int, float, tuple[Array, ...]]] = [(0, 0.0, ())]
    for population in populations:
        genes, losses = population.genes[0], population.losses[0]
        options = [(int(size), losses[size], trim(genes[size])) for size in pareto(losses)]
        grown = [
            (tokens + size, so_far + loss, (*parts, part))
            for tokens, so_far, parts in front
            for size, loss, part in options
        ]
        front = []
        for mix in sorted(grown, key=lambda mix: mix[:2]):
            if not front or (mix[0] <= room and mix[1] < front[-1][1]):
                front.append(mix)
    return (np.concatenate(parts) for _, _, parts in front)


def _halving(
    home: Population | None, fresh: list[Population], tiles: Tiles, work: float
) -> Iterator[list[_Job]]:
    """Successive halving: each round has the same work, shared among fewer fresh populations."""
    rounds = max(1, len(fresh).bit_length())
    at_home = 0.0 if home is None else 0.5 if fresh else 1.0
    racing = fresh
    for _ in range(rounds):
        each = int(work / rounds * (1 - at_home) / max(len(racing), 1))
        jobs = [_Job(population, tiles, population.genes[0, :0], each) for population in racing]
        if home is not None:
            donors = np.concatenate([i.genes[0, pareto(i.losses[0])] for i in (home, *fresh)])
            jobs.insert(0, _Job(home, tiles, donors, int(work / rounds * at_home)))
        yield jobs
        racing = sorted(racing, key=_area_under_front)[: (len(racing) + 1) // 2]


def _area_under_front(population: Population) -> float:
    """In logarithms, so that every size counts; the smallest say little about promise."""
    best = np.minimum.accumulate(population.losses[0])
    return float(np.log(best[len(best) // 4 :].clip(1e-30, 1e30)).sum())
