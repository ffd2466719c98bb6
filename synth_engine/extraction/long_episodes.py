"""An iteration of the search on return, where episodes are dear, long and much the same throughout.

Gaits are like this. Imitation seldom finds one, and what it finds walks well only once its
constants are tuned. So each iteration tunes a program before judging it, and to afford that, plays
only the opening of each episode. Validation still plays them whole.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from synth_engine.arrays import Array
from synth_engine.extraction.dear_episodes import EXPLORING_ITERATIONS, TOKENS_PER_OUTPUT, Plan
from synth_engine.search.arenas.stepped import SteppedArena
from synth_engine.search.dataset import Dataset
from synth_engine.search.ladder import Ladder

if TYPE_CHECKING:
    from synth_engine.extraction.run import Extraction

# The opening is this share of the time limit, and worth playing alone from this many steps.
OPENING, SHORTEST_OPENING = 0.25, 100
# Shares of the oracle's return. Until a program is fair, walking matters more than being short.
EARLY_TOKEN_PRICE, LATE_TOKEN_PRICE = 0.001, 0.003
# Of gradient steps, for a new program and for a champion.
FIRST_STEPS, LATER_STEPS = 8, 10
# The least limit on size, as a share of the run's, and the heats that pick a program to tune.
LOWEST_CEILING, PICKING_HEATS = 0.3, 4


def suits(run: Extraction, champions: Ladder, rng: np.random.Generator) -> bool:
    """Whether the oracle is still far ahead, plays long episodes, and leads from their opening."""
    plan, horizon = _LongPlan(run, champions, rng), run.task.horizon
    is_long = run.state.oracle_steps > horizon / 2 and OPENING * horizon >= SHORTEST_OPENING
    can_tune = run.space.dsl.free_constants and len(champions.held()) > 0
    if not (is_long and can_tune) or plan.is_fair:
        return False
    least, opening = champions.held()[0], plan.tuning_arena
    early_lead = opening.visit(run.oracle.act, run.validation)[0].mean()
    early_lead -= opening.means(champions.genes[[least]], run.validation)[0]
    run.arena.episodes += opening.episodes
    lead = plan.target - champions.means[least]
    return not run.pool.stopped() and bool(early_lead > OPENING / 2 * lead)


def improve(run: Extraction, champions: Ladder, dataset: Dataset, rng: np.random.Generator) -> None:
    plan, effort, done = _LongPlan(run, champions, rng), run.settings.effort, run.state.done
    if done >= EXPLORING_ITERATIONS and done % 2:
        plan.tune(plan.favourite(), dataset, math.ceil(LATER_STEPS * effort), settling=True)
    else:
        repeats = max(1, round(effort * run.action_scale))
        found = np.concatenate([plan.explore() for _ in range(repeats)])
        for best in plan.best_of(found):
            plan.tune(best, dataset, math.ceil(FIRST_STEPS * effort))
            plan.validate(best[None])
    run.arena.episodes += plan.tuning_arena.episodes
    run.arena.programs += plan.tuning_arena.programs


class _LongPlan(Plan):
    def __init__(self, run: Extraction, champions: Ladder, rng: np.random.Generator) -> None:
        super().__init__(run, champions, rng)
        opening = replace(run.task, horizon=math.ceil(OPENING * run.task.horizon))
        self.tuning_arena = SteppedArena(opening, run.space, run.arena.starts, run.pool)
        self.round_work *= run.input_scale

    @property
    def price(self) -> float:
        return (LATE_TOKEN_PRICE if self.is_fair else EARLY_TOKEN_PRICE) * self.scale

    @property
    def handicap(self) -> float:
        return 3 * self.price

    def ceiling(self) -> int:
        """Short imitations walk more often on some tasks, and long ones on others."""
        if self.is_fair:
            return super().ceiling()
        most = self.space.max_tokens
        least = min(most, TOKENS_PER_OUTPUT * self.space.outputs)
        return max(least, int(most * self.rng.uniform(LOWEST_CEILING, 1.0)))

    def best_of(self, programs: Array) -> Array:
        worth = self.tuning_arena.means(programs, self.run.arena.draw(self.rng, PICKING_HEATS))
        return np.asarray(programs[np.argsort(-worth, kind="stable")[:1]])
