"""Stress: return and failure rate in Gymnasium, as the plant departs from the one searched on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.boxes import Side
from synth_engine.checking.budget import Budget, Stopped, budget_of
from synth_engine.checking.contrasts import Disagreement, Movement, disagreements, movements
from synth_engine.checking.requirements import Requirement
from synth_engine.checking.trials import Trials, played
from synth_engine.checking.variation import (
    DELAY,
    NOISE,
    Ranges,
    Variation,
    noisy_columns,
    start_names,
    variation_of,
)
from synth_engine.envs import spaces
from synth_engine.envs.episodes import AnyPolicy, Episodes, reporting_seeds
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import Task
from synth_engine.envs.watch import EnvironmentFault
from synth_engine.records import Estimate, StopCheck, never_stop

EPISODES = 20
_POINTS, _MAP_POINTS = 7, 5
# With no ranges given: so many of each kind, a parameter from half to one and a half of its value.
_USUAL_PARAMETERS, _USUAL_STARTS = 6, 4
_USUAL_NOISE, _USUAL_DELAY = (0.0, 0.6), (0, 4)
_WATCHED_EPISODES = 20


@dataclass(frozen=True)
class Score:
    """A policy at one point."""

    mean: float
    margin: float
    failure_rate: float


@dataclass(frozen=True)
class Axis:
    name: str
    label: str
    values: tuple[float, ...]
    # Its value in the task itself, where it has one.
    usual: float | None


@dataclass(frozen=True)
class Sweep:
    """Scores along one axis or over two, the first changing fastest. None where the plant broke."""

    axes: tuple[Axis, ...]
    program: tuple[Score | None, ...]
    oracle: tuple[Score | None, ...] = ()
    kind: Literal["sweep"] = "sweep"

    def __str__(self) -> str:
        def cell(score: Score | None) -> str:
            return (
                f"{score.mean:12.4g} {score.failure_rate:8.0%}" if score else f"{'-':>12} {'-':>8}"
            )

        sides = {"program": self.program} | ({"oracle": self.oracle} if self.oracle else {})
        head = "".join(f"{axis.name[-14:]:>15}" for axis in self.axes)
        lines = [" and ".join(axis.label for axis in self.axes)]
        lines.append(head + "".join(f"{name:>13} {'failures':>8}" for name in sides))
        for point, *scores in zip(_points(self.axes), *sides.values(), strict=True):
            place = "".join(f"{value:15.4g}" for value in point)
            lines.append(" ".join([place, *map(cell, scores)]))
        return "\n".join(lines)


@dataclass(frozen=True)
class Overview:
    episodes: int
    # What counts as a failure, as a sentence.
    failure: str
    movements: tuple[Movement, ...]
    disagreements: tuple[Disagreement, ...] = ()
    kind: Literal["overview"] = "overview"

    def __str__(self) -> str:
        apart = [f"  {each}" for each in self.disagreements]
        return "\n".join(
            [
                *map(str, self.movements),
                *(["Program and oracle disagree most at:", *apart] if apart else []),
                f"Each point below is {self.episodes} episodes. {self.failure}",
            ]
        )


@dataclass(frozen=True)
class Stress:
    """Build one with `stress_of`. Its parts: an overview, each axis, a map of the first two."""

    policy: ProgramPolicy
    oracle: AnyPolicy | None
    requirements: Sequence[Requirement]
    plain: Variation
    sides: tuple[Side, ...]
    # Whether noise is in shares of each reading's spread, as when no range was given for it.
    relative_noise: bool
    seeds: range
    budget: Budget = field(repr=False)

    def __len__(self) -> int:
        return 1 + len(self.sides) + (len(self.sides) > 1)

    def parts(self, first: int = 0) -> Iterator[Overview | Sweep]:
        """From part number `first` on. After a stop there are no more."""
        with suppress(Stopped):
            for index in range(first, len(self)):
                if index == 0:
                    yield self._overview()
                elif index <= len(self.sides):
                    yield self._sweep(self.sides[index - 1 : index], _POINTS)
                else:
                    yield self._sweep(self.sides[:2], _MAP_POINTS)

    @property
    def _policies(self) -> list[AnyPolicy]:
        return [self.policy] if self.oracle is None else [self.policy, self.oracle]

    @cached_property
    def _watched(self) -> list[Episodes]:
        scenarios = self.plain.scenarios(self.seeds[:_WATCHED_EPISODES])
        return [played(each, self.plain, scenarios, self.budget) for each in self._policies]

    @cached_property
    def _least_return(self) -> float:
        """Halfway from the better policy's usual return down to a random policy's."""
        scenarios = self.plain.scenarios(self.seeds[:_WATCHED_EPISODES])
        random = played(_random_policy(self.plain.task), self.plain, scenarios, self.budget, False)
        best = max(episodes.returns.mean() for episodes in self._watched)
        return float(best + random.returns.mean()) / 2

    def _overview(self) -> Overview:
        task = self.plain.task
        if self.requirements:
            failure = "An episode fails if it breaks a requirement."
        else:
            failure = (
                f"An episode fails if it earns under {self._least_return:.4g}, which is halfway "
                "to what a random policy earns."
            )
        seen = np.concatenate([episodes.observations for episodes in self._watched])
        apart = () if self.oracle is None else disagreements(self.policy, self.oracle, seen)
        return Overview(len(self.seeds), failure, movements(task, *self._watched), apart)

    def _sweep(self, sides: Sequence[Side], count: int) -> Sweep:
        axes = tuple(self._axis(side, count) for side in sides)
        task, units = self.plain.task, self._watched[-1].observations.std(axis=0)
        scores = []
        for point in _points(axes):
            fixed = {axis.name: (value, value) for axis, value in zip(axes, point, strict=True)}
            variation = variation_of(task, fixed, self.plain.start_kind)
            if self.relative_noise:
                variation = replace(variation, noise_units=tuple(units.tolist()))
            scores.append([self._score(policy, variation) for policy in self._policies])
        program, *oracle = zip(*scores, strict=True)
        return Sweep(axes, program, oracle[0] if oracle else ())

    def _axis(self, side: Side, count: int) -> Axis:
        values = np.linspace(side.low, side.high, count)
        values = np.unique(np.rint(values) if side.kind == "whole" else values)
        name, parameters = side.name, self.plain.task.parameters
        if name in parameters:
            label, usual = name, float(parameters[name])
        elif name == DELAY:
            label, usual = "action delay, in steps", 0.0
        elif name in noisy_columns(self.plain.task):
            unit = ", as a share of each reading's spread" if self.relative_noise else ""
            label, usual = name.replace(NOISE, "sensor noise").replace(".", " on ", 1) + unit, 0.0
        else:
            label, usual = f"{name} at the start", None
        return Axis(name, label, tuple(float(f"{value:.12g}") for value in values), usual)

    def _score(self, policy: AnyPolicy, variation: Variation) -> Score | None:
        trials = Trials(policy, variation, self.requirements, self.seeds, self.budget)
        try:
            returns = Estimate.of(trials.returns)
        except EnvironmentFault:
            return None
        if self.requirements:
            failed = np.any([trials.usual(each).failed for each in self.requirements], axis=0)
        else:
            failed = trials.returns < self._least_return
        return Score(returns.mean, returns.margin, float(np.mean(failed)))


def stress_of(
    policy: ProgramPolicy,
    oracle: AnyPolicy | None = None,
    requirements: Sequence[Requirement] = (),
    ranges: Ranges | None = None,
    starts: str = "gymnasium",
    *,
    episodes: int = EPISODES,
    threads: int | None = None,
    should_stop: StopCheck = never_stop,
) -> Stress:
    """Without `ranges`, it varies the delay, the noise, and the first parameters and starts."""
    task = policy.task
    chosen = ranges or usual_ranges(task)
    sides = {side.name: side for side in variation_of(task, chosen, starts).domain.sides}
    return Stress(
        policy,
        oracle,
        [each for each in requirements if each.form != "everywhere"],
        variation_of(task, None, starts),
        tuple(sides[name] for name in chosen),
        not ranges,
        reporting_seeds(episodes),
        budget_of(1.0, threads, should_stop),
    )


def usual_ranges(task: Task) -> dict[str, tuple[float, float]]:
    from synth_engine.model.compiling import model_of

    ranges: dict[str, tuple[float, float]] = {DELAY: _USUAL_DELAY}
    if noisy_columns(task):
        ranges[NOISE] = _USUAL_NOISE
    model = model_of(task)
    # A model tells which attributes matter. CartPole's `masscart`, for one, is never read again.
    read = {each.name for each in model.parameters} if model else task.parameters
    names = [
        n for n, usual in task.parameters.items() if usual and (n in read or n in task.keywords)
    ]
    for name in names[:_USUAL_PARAMETERS]:
        low, high = sorted(share * task.parameters[name] for share in (0.5, 1.5))
        ranges[name] = low, high
    for name, place in list(start_names(task).items())[:_USUAL_STARTS]:
        if model and name not in task.parameters:
            ranges[name] = model.variables[place].low, model.variables[place].high
    return ranges


def _points(axes: Sequence[Axis]) -> list[tuple[float, ...]]:
    grids = np.meshgrid(*(axis.values for axis in axes))
    return list(zip(*(grid.ravel().tolist() for grid in grids), strict=True))


def _random_policy(task: Task) -> AnyPolicy:
    rng, (low, high) = np.random.default_rng(0), spaces.bounds(task.action_space)
    low = np.where(np.isfinite(low), low, np.minimum(high - 2, -1))
    high = np.where(np.isfinite(high), high, low + 2)
    whole = task.action_type.kind != "f"

    def act(observations: Array) -> Array:
        actions = rng.uniform(low, high + whole, (len(observations), len(low)))
        return np.floor(actions) if whole else actions

    return act
