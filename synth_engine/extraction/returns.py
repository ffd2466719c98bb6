"""One iteration of the search on return, planned by what an episode costs."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.grammar import trim
from synth_engine.search.arena import CompiledArena
from synth_engine.search.constants import rounded, tune_on_return
from synth_engine.search.contest import Contest
from synth_engine.search.dataset import Dataset
from synth_engine.search.ladder import Ladder
from synth_engine.search.session import Session


def improve(
    session: Session, champions: Ladder, dataset: Dataset, rng: np.random.Generator
) -> None:
    """Look for programs that earn more than the champions of their size."""
    if session.settings.constants_only:
        _tune_shape(session, champions, rng)
    elif isinstance(champions.arena, CompiledArena):
        _with_cheap_episodes(session, champions, dataset, rng)
    else:
        _with_dear_episodes(session, champions, dataset, rng)


def _tune_shape(session: Session, champions: Ladder, rng: np.random.Generator) -> None:
    best, arena = champions.genes[champions.front()[-1:]], champions.arena
    cheap = isinstance(arena, CompiledArena)
    tuned = tune_on_return(best, arena, rng, *((30, 32, 2) if cheap else (3, 8, 1)), 0.25)
    champions.challenge(np.concatenate([rounded(tuned, d) for d in ((2, 3) if cheap else (2,))]))


def _with_cheap_episodes(
    session: Session, champions: Ladder, dataset: Dataset, rng: np.random.Generator
) -> None:
    """Climb from a fresh imitation, which brings new shapes, and then from the champions."""
    space, arena, work = session.space, champions.arena, session.work * 1.0
    fronts = session.imitation.search(space.genes([]), dataset, 0.17 * work, 1, rng)
    for front in fronts[1:][:1]:
        champions.challenge(
            Contest(space, arena, dataset, rng).climb(front, 0.42 * work / 1), racing=False
        )
    held = champions.genes[champions.held()]
    if len(held):
        champions.challenge(
            Contest(space, arena, dataset, rng).climb(held, 0.42 * work), racing=False
        )


def _with_dear_episodes(
    session: Session, champions: Ladder, dataset: Dataset, rng: np.random.Generator
) -> None:
    space, state, arena = session.space, session.state, champions.arena
    known = space.genes(state.imitations)
    best = session.imitation.search(known, dataset, session.work * 0.6, 2, rng)[0]
    state.imitations = tuple(map(space.text, best))
    tidy = space.simplified(rounded(space.simplified(best), 2))
    chosen = rng.choice(len(tidy), min(4, len(tidy)), replace=False)
    champions.challenge(tidy[chosen])
