"""Trials in Gymnasium itself. Only these refute a requirement that speaks of episodes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.budget import Budget, Stopped
from synth_engine.checking.judging import Judgement, on_episodes
from synth_engine.checking.optimising import lowest_points
from synth_engine.checking.requirements import Requirement
from synth_engine.checking.variation import Variation
from synth_engine.checking.verdicts import Counterexample, Tally
from synth_engine.envs.episodes import AnyPolicy, Episodes, play_many
from synth_engine.envs.scenarios import Scenario

IN_GYMNASIUM = "scenarios in Gymnasium"
# Episodes are recorded in full, so they are played and judged a few at a time.
_STEPS_AT_ONCE = 100_000
# Below this, starting other processes costs more than it saves.
_STEPS_FOR_PROCESSES = 50_000


class Case(NamedTuple):
    """What `Variation.scenario` takes."""

    seed: int
    values: dict[str, float]
    observation: tuple[float, ...] = ()


class Trials:
    """One policy's episodes, judged against every requirement so that none is played twice."""

    def __init__(
        self,
        policy: AnyPolicy,
        variation: Variation,
        requirements: Sequence[Requirement],
        seeds: range,
        budget: Budget,
    ) -> None:
        self.policy, self.variation, self.seeds, self.budget = policy, variation, seeds, budget
        self.requirements = [each for each in requirements if each.form != "everywhere"]

    def usual(self, requirement: Requirement) -> Judgement:
        """On the seeds, each somewhere in the ranges."""
        return self._usual[0][self.requirements.index(requirement)]

    @cached_property
    def returns(self) -> Array:
        return np.concatenate(self._usual[1])

    def tally(self, requirement: Requirement) -> Tally:
        failed = self.usual(requirement).failed
        return Tally(len(failed), int(failed.sum()), IN_GYMNASIUM)

    def cases(self, count: int | None = None) -> list[Case]:
        return [Case(seed, self.variation.values_for(seed)) for seed in self.seeds[:count]]

    def counterexamples(
        self, requirement: Requirement, cases: Sequence[Case]
    ) -> list[Counterexample]:
        return worst_first(self._judge([requirement], cases)[0][0]) if cases else []

    def optimise(self, requirement: Requirement, rng: np.random.Generator) -> list[Counterexample]:
        """Search the ranges for a failure, on the seed that came closest to one."""
        domain, margins = self.variation.domain, self.usual(requirement).margins
        seed, found = self.seeds[int(margins.argmin())], []

        def margins_at(points: Array) -> Array:
            [judged], _ = self._judge(
                [requirement], [Case(seed, self.variation.named(p)) for p in points]
            )
            found.extend(worst_first(judged))
            return judged.margins

        points = np.array([list(case.values.values()) for case in self.cases()])
        lowest_points(domain, margins_at, points, margins, rng, 4, max(4, len(self.seeds) // 4))
        return found

    @cached_property
    def _usual(self) -> tuple[list[Judgement], list[Array]]:
        return self._judge(self.requirements, self.cases())

    def _judge(
        self, requirements: Sequence[Requirement], cases: Sequence[Case]
    ) -> tuple[list[Judgement], list[Array]]:
        """A judgement for each requirement, and the returns in batches."""
        task, returns = self.variation.task, []
        found = [Judgement(np.empty(len(cases)), {}) for _ in requirements]
        size = max(1, _STEPS_AT_ONCE // task.horizon)
        for first in range(0, len(cases), size):
            scenarios = [self.variation.scenario(*case) for case in cases[first : first + size]]
            episodes = played(self.policy, self.variation, scenarios, self.budget, bool(found))
            returns.append(episodes.returns)
            for requirement, whole in zip(requirements, found, strict=True):
                part = on_episodes(task, requirement, self.policy, scenarios, episodes)
                whole.margins[first : first + len(scenarios)] = part.margins
                for k, example in part.counterexamples.items():
                    whole.counterexamples[first + k] = replace(
                        example, changes=cases[first + k].values
                    )
        return found, returns


def played(
    policy: AnyPolicy,
    variation: Variation,
    scenarios: Sequence[Scenario],
    budget: Budget,
    detail: bool = True,
) -> Episodes:
    task, starts = variation.task, variation.start_kind
    threads = budget.threads if len(scenarios) * task.horizon > _STEPS_FOR_PROCESSES else 1
    finished = play_many(
        task, [policy], scenarios, starts, threads, budget.should_stop, detail=detail
    )
    if not finished:
        raise Stopped
    return finished[0]


def worst_first(judgement: Judgement) -> list[Counterexample]:
    examples = judgement.counterexamples
    return [examples[k] for k in sorted(examples, key=judgement.margins.__getitem__)]
