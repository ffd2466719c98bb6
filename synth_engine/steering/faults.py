"""How badly an episode fails its requirements: the measure that a search is fined by.

A moment is *bad* if the condition is due and does not hold or, for `within`, has not held yet. An
episode that ends early stays as it ended. Its *fault* is 0 without a bad moment, and otherwise
rises from a half to 1 with their share, so that a search can tell a near miss from a hopeless one.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.judging import on_episodes
from synth_engine.checking.requirements import Requirement
from synth_engine.envs.episodes import Episodes
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.scenarios import Scenario
from synth_engine.language.program import Program
from synth_engine.machine.lanes import Memory, Vector, registers
from synth_engine.model.code import Outcome
from synth_engine.model.vectors import Vectors
from synth_engine.rollout.worlds import Places, Worlds

# About how many vector instructions a requirement takes in a step, besides its condition's.
_COUNTING_COST = 20

# How much a fault on each requirement counts.
Weights = Mapping[Requirement, float]


def faults_of(
    weights: Weights, policy: ProgramPolicy, scenarios: Sequence[Scenario], episodes: Episodes
) -> Array:
    """For each episode that Gymnasium played in detail, the sum of its faults."""
    task, faults = policy.task, np.zeros(len(scenarios))
    for each, weight in weights.items():
        due, names = min(each.steps, task.horizon), [column.name for column in each.columns]
        failures = on_episodes(task, each, policy, scenarios, episodes).counterexamples
        for episode, failure in failures.items():
            moments = np.arange(each.first_moment, failure.steps + 1)
            history = {names.index(name): values for name, values in failure.history.items()}
            holds = each.at_moments(history, len(moments), moments == each.first_moment)[0]
            holds = np.logical_or.accumulate(holds) if each.form == "within" else holds
            left = max(task.horizon + 1 - max(failure.steps, due), 1)
            bad = np.sum(~holds[:-1] & (moments[:-1] >= due)) + left * ~holds[-1]
            faults[episode] += weight * _fault(np, bad, due, task.horizon)
    return faults


def _fault(xp: Any, bad: Any, due: int, horizon: int) -> Any:
    return 0.5 + xp.minimum(bad * (0.5 / (horizon + 1 - due)), 0.5)


class _Tally(NamedTuple):
    """A requirement's registers."""

    bad: int
    held: int
    cells: list[int]


class _Notes(NamedTuple):
    """The registers that a monitor adds to a world."""

    # What a fault costs, and whether rewards count too.
    fine: int
    rewarded: int
    # The present moment, which is −1 once the episode has been fined; and what is true at it.
    moment: int
    inputs: dict[int, int]
    info: dict[str, int]
    tallies: list[_Tally]
    size: int


@dataclass(frozen=True, eq=False)
class WatchedWorlds(Worlds):
    """Worlds in which actions pass a guard, and an episode pays for its faults when it ends."""

    guard: Program | None = None
    requirements: Weights = field(default_factory=dict)

    @classmethod
    def of(cls, plain: Worlds, guard: Program | None, requirements: Weights) -> WatchedWorlds:
        # A step is stripped to its rewards and observations, so `info` goes in as more of those.
        step = plain.model.step
        info = (step.outputs.info[name] for name in info_keys(requirements))
        outputs = step.outputs._replace(observation=(*step.outputs.observation, *info))
        model = replace(plain.model, step=replace(step, outputs=outputs))
        return cls(plain.task, model, plain.disturbances, plain.units, guard, requirements)

    def watching(self, begun: Array, fine: float, rewarded: bool = True) -> Array:
        """Plain new worlds, with the monitor's registers."""
        notes, inputs = self._notes, self.places.inputs
        worlds = registers(len(begun), self.size)
        worlds[:, : notes.fine], worlds[:, inputs[0] :] = np.split(begun, [notes.fine], axis=1)
        worlds[:, notes.fine], worlds[:, notes.rewarded] = fine, rewarded
        for index, place in notes.inputs.items():
            worlds[:, place] = worlds[:, inputs[index]]
        return worlds

    @cached_property
    def _plain_places(self) -> Places:
        return Worlds(self.task, self.model, self.disturbances, self.units).places

    @cached_property
    def _notes(self) -> _Notes:
        first, wanted = self._plain_places.inputs[0], self.requirements
        columns = (each.columns[k] for each in wanted for k in each.condition.inputs)
        read, free = sorted({c.key for c in columns if c.kind == "observation"}), count(first + 3)
        inputs, info = {k: next(free) for k in read}, {k: next(free) for k in info_keys(wanted)}
        tallies = [
            _Tally(next(free), next(free), [next(free) for _ in each.condition.cells])
            for each in wanted
        ]
        return _Notes(first, first + 1, first + 2, inputs, info, tallies, next(free) - first)

    @cached_property
    def places(self) -> Places:
        plain = self._plain_places
        return plain._replace(inputs=[place + self._notes.size for place in plain.inputs])

    @cached_property
    def work(self) -> int:
        added = sum(2 * len(each.condition.lines) + _COUNTING_COST for each in self.requirements)
        added += len(self.guard.lines) if self.guard else 0
        return round(super().work * (1 + added / self.cost))

    def _identity(self) -> bytes:
        wanted = [
            (each.form, each.steps, each.condition, each.columns) for each in self.requirements
        ]
        weights = list(self.requirements.values())
        own = repr((self.guard, self.task.horizon, self.task.signature.output, wanted, weights))
        return super()._identity() + own.encode() + Path(__file__).read_bytes()

    def _actions(self, xp: Vectors, values: Memory, outputs: Sequence[Any]) -> Iterator[Vector]:
        actions, output = list(super()._actions(xp, values, outputs)), self.task.signature.output
        if guard := self.guard:
            inputs = [values[k] for k in range(len(self.places.inputs))]
            lines = guard.values(xp, [*inputs, *actions], constant=xp.constant)
            actions = guard.results(lines)[0]
            if guard.lines[guard.outputs[0]].type == "Action":
                return iter([actions[0] + output.first])
            scale = guard.output_for(output)
            for k, (low, high) in enumerate(zip(scale.low, scale.high, strict=True)):
                actions[k] = xp.clip(actions[k], xp.constant(low), xp.constant(high))
                actions[k] = xp.rint(actions[k]) if scale.kind == "integer" else actions[k]
        return iter(actions)

    def _credited(
        self, xp: Vectors, world: Memory, chosen: list[Vector], after: Outcome, earned: Vector
    ) -> Vector:
        if not self.requirements:
            return earned
        notes, horizon = self._notes, self.task.horizon
        now, zero = world[notes.moment], xp.constant(0.0)
        inputs = list(self._inputs(xp, after.observation))
        reported = zip(notes.info, after.observation[self.task.columns :], strict=True)
        info = {name: xp.where(value == value, value, 0.0) for name, value in reported}
        before: Any = {index: world[place] for index, place in notes.inputs.items()}
        told, faults = {name: world[place] for name, place in notes.info.items()}, zero
        for each, tally in zip(self.requirements, notes.tallies, strict=True):
            due, cells = min(each.steps, horizon), [world[place] for place in tally.cells]
            arguments = each.arguments(xp, before, chosen, zero, told)
            holds, cells = _judged(xp, each, arguments, now, world[tally.held], cells)
            bad = world[tally.bad] + xp.where(now >= due, 1.0 - holds, 0.0)
            for place, value in zip(
                [tally.bad, tally.held, *tally.cells], [bad, holds, *cells], strict=True
            ):
                world[place] = value
            # In case the next moment is the last. The program is not asked for an action there.
            if each.form == "within" or not each.reads_actions:
                arguments = each.arguments(
                    xp, inputs, chosen, xp.where(after.terminated, 1.0, 0.0), info
                )
                holds = _judged(xp, each, arguments, now + 1.0, holds, cells)[0]
            bad = bad + (1.0 - holds) * (horizon + 1.0 - xp.maximum(now + 1.0, due))
            fault = self.requirements[each] * _fault(xp, bad, due, horizon)
            faults = faults + xp.where(bad > 0.5, fault, 0.0)
        for index, place in notes.inputs.items():
            world[place] = inputs[index]
        for name, place in notes.info.items():
            world[place] = info[name]
        is_over = after.terminated | after.truncated | (now > horizon - 1.5)
        world[notes.moment] = xp.where(is_over | (now < 0.0), -1.0, now + 1.0)
        fine = xp.where(is_over & (now >= 0.0), world[notes.fine] * faults, 0.0)
        return xp.where(world[notes.rewarded] > 0.5, earned, 0.0) - fine


def info_keys(requirements: Iterable[Requirement]) -> list[str]:
    return sorted({name for each in requirements for name in each.info_keys})


def _judged(
    xp: Vectors,
    requirement: Requirement,
    arguments: dict[int, Vector],
    moment: Vector,
    held: Vector,
    cells: list[Vector],
) -> tuple[Vector, list[Vector]]:
    """Whether all is well at a moment, as 0 or 1, and the condition's next cells."""
    condition, skipped = requirement.condition, requirement.first_moment
    values = condition.values(xp, arguments, cells, moment <= skipped, xp.constant)
    [holds], cells = condition.results(values)
    if requirement.form == "within":
        return xp.where(moment >= skipped, xp.maximum(holds, held), 0.0), cells
    return xp.where(moment >= skipped, holds, 1.0), cells
