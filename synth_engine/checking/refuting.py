"""Looks for failures on the compiled model, and has Gymnasium repeat them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.optimising import lowest_points
from synth_engine.checking.plants import REAL_SEEDS
from synth_engine.checking.sampling import Sampler
from synth_engine.checking.trials import Case, Trials
from synth_engine.checking.variation import DELAY
from synth_engine.checking.verdicts import Counterexample

SCENARIOS = 1_000_000
# How many starts are played in Gymnasium at a time.
SUSPECTS = 8
_SCENARIO_WORK = 60_000_000_000
_FIRST_LOOK, _ROUNDS, _BROOD, _SCENARIOS_AT_ONCE = 4096, 8, 512, 131_072
# Gymnasium's noise is not the model's, so a start that failed there may need many seeds here.
_FIRST_SEEDS, _EPISODES_AT_ONCE, _INSISTING_STEPS = 4, 64, 400_000
# Episodes over which a start's margin is averaged, and from which its failure rate is estimated.
_AVERAGED, _ESTIMATED = 16, 65_536
# Starts this share of a side apart count as the same.
_JITTER = 1e-4


class Refuter:
    """A point is a value for each side of the sampler's domain."""

    def __init__(self, sampler: Sampler, trials: Trials, delay: int) -> None:
        self.sampler, self.trials, self.loop = sampler, trials, sampler.loop
        self.examples: list[Counterexample] = []
        # Points from which the model failed, and the one of the smallest margin.
        self.suspects = self.closest = sampler.domain.box[:0]
        self._delay = {DELAY: float(delay)} if trials.variation.delay else {}
        self._next_seed = trials.seeds.start

    def look(self) -> None:
        self._look_among_real_starts()
        points, margins = self._lowest(self.sampler.margins)
        self.closest = points[:1]
        self.confirm(points[margins <= 0])

    def fails_at_the_bounds(self) -> bool:
        """Whether the model fails under draws that a proof must cover, however seldom they come."""
        harsh = partial(self.sampler.margins, harsh=True)
        return bool(self.loop.draws) and self._lowest(harsh)[1][0] <= 0

    def count(self, scenarios: int) -> tuple[int, int]:
        """How many were drawn and played, as the budget allows, and how many of them failed."""
        sampler, failing = self.sampler, []
        wanted = self._affordable(scenarios)
        for first in range(0, wanted, _SCENARIOS_AT_ONCE):
            points = sampler.domain.sample(sampler.rng, min(_SCENARIOS_AT_ONCE, wanted - first))
            failing.append(points[sampler.failures(points)])
        self.confirm(np.concatenate(failing))
        return wanted, sum(map(len, failing))

    def insist(self) -> None:
        """Where failing takes bad luck too: find the worst start, and play it many times.

        The luck may be in the draws, or in last digits that a chattering loop magnifies.
        """
        sampler = self.sampler
        if not self._can_start_anywhere():
            return

        def mean_margins(points: Array) -> Array:
            margins = sampler.margins(self._around(points, _AVERAGED))
            return np.asarray(margins.reshape(-1, _AVERAGED).mean(axis=1))

        known, size = np.r_[self.closest, self.suspects], self._affordable(_BROOD)
        worst = lowest_points(
            sampler.domain, mean_margins, known, mean_margins(known), sampler.rng, _ROUNDS, size
        )[0][:1]
        rate = sampler.failures(self._around(worst, self._affordable(_ESTIMATED))).mean()
        self.suspects = np.r_[self.suspects, worst] if rate else self.suspects
        episodes = sampler.budget.scaled(_INSISTING_STEPS / max(self.loop.last, 1))
        for _ in range(math.ceil(episodes / _EPISODES_AT_ONCE) if rate * episodes > 0.1 else 0):
            if not self.examples:
                self.play(self._around(worst, _EPISODES_AT_ONCE))

    def confirm(self, points: Array) -> None:
        """Play points from which the model failed."""
        self.suspects = np.r_[self.suspects, points[:SUSPECTS]]
        if not self.examples:
            self.play(np.repeat(points[:SUSPECTS], _FIRST_SEEDS if self.loop.draws else 1, axis=0))

    def play(self, points: Array) -> None:
        self.examples += self.trials.counterexamples(self.loop.requirement, self.cases_at(points))

    def cases_at(self, points: Array) -> list[Case]:
        """Each on a seed of its own. There are none unless Gymnasium can be started there."""
        if not self._can_start_anywhere():
            return []
        first, self._next_seed = self._next_seed, self._next_seed + len(points)
        return [
            Case(first + k, values | self._delay, observation)
            for k, (values, observation) in enumerate(self.sampler.starts(points))
        ]

    def _around(self, points: Array, copies: int) -> Array:
        domain = self.sampler.domain
        shares = np.repeat(domain.shares_at(points), copies, axis=0)
        shares += self.sampler.rng.uniform(-_JITTER, _JITTER, shares.shape)
        return domain.at(shares.clip(0, 1))

    def _lowest(self, margins: Callable[[Array], Array]) -> tuple[Array, Array]:
        """Sample the starts, and then optimise them."""
        domain, rng = self.sampler.domain, self.sampler.rng
        points, size = domain.sample(rng, self._affordable(_FIRST_LOOK)), self._affordable(_BROOD)
        return lowest_points(domain, margins, points, margins(points), rng, _ROUNDS, size)

    def _can_start_anywhere(self) -> bool:
        """Not if a variable cannot be set, nor in a box that holds more than `reset` gives."""
        plant = self.loop.plant
        chosen = {side.name for side in plant.variation.starts}
        if plant.seen:
            return all(side.low == side.high or side.name in chosen for side in plant.seen)
        drawn = (k for k in plant.model.axes if self.loop.xp.number(self.loop.start[k]) is None)
        return all(plant.model.variables[k].address for k in drawn)

    def _look_among_real_starts(self) -> None:
        plant, sides = self.loop.plant, self.sampler.domain.sides
        if plant.real_starts is None:
            return
        names, points = [side.name for side in plant.seen], []
        cases = [Case(seed, plant.variation.values_for(seed) | self._delay) for seed in REAL_SEEDS]
        for case, row in zip(cases, plant.real_starts, strict=True):
            values = dict(zip(names, row, strict=True)) | case.values
            points.append([values[side.name] for side in sides])
        worst = np.argsort(self.sampler.margins(np.array(points)), kind="stable")[:SUSPECTS]
        self.examples += self.trials.counterexamples(
            self.loop.requirement, [cases[k] for k in worst]
        )

    def _affordable(self, scenarios: int) -> int:
        share = min(1.0, _SCENARIO_WORK / SCENARIOS / self.sampler.work)
        return self.sampler.budget.scaled(scenarios * share, least=256)
