"""An iteration of the search on return, where a task can be played millions of times."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.search.contest import Contest
from synth_engine.search.dataset import Dataset
from synth_engine.search.imitation import Imitation
from synth_engine.search.ladder import Ladder
from synth_engine.search.pool import Pool
from synth_engine.search.rounding import rounded
from synth_engine.search.strategy import tune_on_return

if TYPE_CHECKING:
    from synth_engine.extraction.run import Extraction

LINES = 4
# The rest of an iteration's work is left for rounding and validating the lines' fronts.
CLIMBING_SHARE = 0.83
# Of a fresh line's work.
IMITATION_SHARE = 0.3
# Each line draws its own limit on size, down to this share of the run's, so short programs get
# as much attention as long ones.
LOWEST_CEILING = 0.35
# Most oracles are matched within this many iterations. One that is not gets more effort.
EARLY_ITERATIONS, CATCHING_UP = 4, 3


class _Line(NamedTuple):
    dataset: Dataset
    most: int
    is_fresh: bool
    rng: np.random.Generator


def improve(run: Extraction, champions: Ladder, dataset: Dataset, rng: np.random.Generator) -> None:
    """Climb side by side: from fresh imitations, which bring new shapes, and from champions."""
    space, known = run.space, champions.genes[champions.held()]
    push = CATCHING_UP if _is_late_and_behind(run, champions) else 1
    count = 2 * max(1, round(LINES / 2 * math.sqrt(push * run.settings.effort)))
    work, floors = CLIMBING_SHARE * push * run.work / count, champions.floors()

    def climb(line: _Line) -> tuple[Array, Array, int, int]:
        arena, imitation = run.arena.fork(), Imitation(space, Pool(1, run.pool.stopped))
        start, left = known, work
        if line.is_fresh:
            left = work * (1 - IMITATION_SHARE)
            start = imitation.search(
                known[:0], line.dataset, work - left, line.rng, fresh=1, most=line.most
            )
        contest = Contest(arena, line.dataset, line.most, line.rng)
        if len(known):
            arena.shorten(champions.genes[champions.front()[-1]], contest.ladder.heats)
        front = contest.climb(start, left)
        judge = run.arena.fork()
        earned = judge.race(front, champions.heats, floors[space.grammar.count_tokens(front)])
        return front, earned, arena.episodes + judge.episodes, arena.programs + imitation.scored

    lines = []
    for index, own in enumerate(rng.spawn(count)):
        ceiling = space.max_tokens * LOWEST_CEILING ** own.random()
        most = max(round(ceiling), min(space.max_tokens, 12))
        is_fresh = index % 2 == 1 or not len(known)
        lines.append(
            _Line(run.label(own) if is_fresh and index > 1 else dataset, most, is_fresh, own)
        )
    for front, earned, episodes, programs in run.pool.map(climb, lines):
        champions.place(front, earned)
        run.arena.episodes += episodes
        run.arena.programs += programs


def _is_late_and_behind(run: Extraction, champions: Ladder) -> bool:
    assert run.state.oracle_validation is not None
    is_behind = champions.means.max() < run.state.oracle_validation.mean
    return run.state.done >= EARLY_ITERATIONS and bool(is_behind)


def tune(run: Extraction, champions: Ladder, dataset: Dataset, rng: np.random.Generator) -> None:
    """Tune the best champion's constants, and leave its shape alone."""
    best = champions.genes[champions.front()[-1:]]
    tuned = tune_on_return(best, run.arena, rng, spread=0.25, generations=40, heats=4)
    champions.challenge(np.concatenate([rounded(tuned, digits) for digits in (2, 3)]))
