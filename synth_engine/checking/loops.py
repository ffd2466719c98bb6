"""The closed loop as a circuit: model, sensors, program, actuator and the requirement's monitor."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from synth_engine.checking.boxes import Domain, Side
from synth_engine.checking.circuits import Circuit, NoProof, Value
from synth_engine.checking.controllers import Controller
from synth_engine.checking.plants import Plant, draw_side
from synth_engine.checking.proving import Claim
from synth_engine.checking.requirements import Requirement
from synth_engine.checking.variation import noisy_columns
from synth_engine.model.code import Code, Outcome


@dataclass
class Moment:
    """What the circuit gives at the start, or after a step."""

    holds: Value
    ended: Value
    undefined: Value
    # The value of each carried variable, by the place of the input that reads it in the next step.
    state: dict[int, Value] = field(default_factory=dict)


class Loop:
    """`begin` is a function of the `sides`, and `step` of the carried variables. Both may draw."""

    def __init__(
        self,
        plant: Plant,
        controller: Controller,
        requirement: Requirement,
        delay: int = 0,
        sound: bool = True,
    ) -> None:
        self.plant, self.controller, self.requirement = plant, controller, requirement
        self.xp = Circuit(sound)
        self.sides: list[tuple[Side, Value]] = []
        # The kind of each draw that is made anew at every step, by its place.
        self.draws: dict[int, str] = {}
        self._initial: dict[int, Value] = {}
        self._next: dict[int, Value] = {}
        self._build(delay)

    @property
    def late(self) -> int:
        """The moment from which the condition must hold, or for `within` must have held."""
        return min(self.requirement.steps, self.controller.task.step_limit)

    @property
    def last(self) -> int:
        return self.late if self.requirement.form == "within" else self.controller.task.step_limit

    def fails(self, moment: Moment, late: Value) -> Value:
        return ~moment.holds & (late | moment.ended)

    def over(self, moment: Moment) -> Value:
        return moment.ended | moment.holds if self.requirement.form == "within" else moment.ended

    def ranges(self) -> dict[int, tuple[float, float]]:
        sides = {at: draw_side(kind, self.plant.noise_bound) for at, kind in self.draws.items()}
        return {at: (side.low, side.high) for at, side in sides.items()}

    def carried(self, roots: Sequence[Value]) -> list[Value]:
        """The carried variables on which some values depend, now or through earlier steps."""
        found: set[int] = set()
        while new := (self.xp.reads(roots) & self._next.keys()) - found:
            found |= new
            roots = [self._next[at] for at in new]
        return [Value(self.xp, at) for at in sorted(found)]

    def claim(self) -> tuple[Claim, list[int]]:
        """What there is to prove, over the sides that matter to it, and which those are."""
        xp, late = self.xp, self.xp.input(truth=True)
        step = Moment(self.step.holds, self._ending_that_matters(), self.step.undefined, self._next)
        state = self.carried([step.holds, step.ended, step.undefined])

        def outputs(moment: Moment) -> list[Value]:
            fails = self.fails(moment, late) | moment.undefined
            return [*(moment.state[each.at] for each in state), fails, self.over(moment)]

        read = xp.reads(outputs(self.begin))
        used = [k for k, (_, value) in enumerate(self.sides) if value.at in read]
        starts = [self.sides[k][1] for k in used]
        claim = Claim(
            Domain([self.sides[k][0] for k in used]),
            xp.tape([*starts, late], outputs(self.begin), self.ranges()),
            xp.tape([*state, late], outputs(step), self.ranges()),
            self.late,
            self.last,
            timed=self.requirement.form == "within" or any(map(self._is_clock, state)),
        )
        return claim, used

    def _ending_that_matters(self) -> Value:
        """It is sound to go on past the time limit, and for `always` past any end.

        That spares following what causes it.
        """
        task, step = self.controller.task, self.step
        if task.horizon < task.step_limit:
            return step.ended
        followed = {each.at for each in self.carried([step.holds, step.undefined])}
        ended = self.xp.constant(0)
        for cause in self.xp.alternatives(step.ended):
            needs = {each.at for each in self.carried([cause])}
            is_time_limit = bool(needs) and needs == self._clock
            if needs <= followed or not (is_time_limit or self.requirement.form == "always"):
                ended = ended | cause
        return ended

    def _is_clock(self, variable: Value) -> bool:
        following = self._next[variable.at]
        return following.at != variable.at and self.xp.reads([following]) == {variable.at}

    def _build(self, delay: int) -> None:
        xp, plant, requirement = self.xp, self.plant, self.requirement
        model, false = plant.model, xp.constant(0)
        parameters = self._parameters()
        first = self._start(parameters)
        self.start, first_observation = list(first.state), self._stored(first.observation)
        self.first_observation = first_observation
        parameters = list(map(self._kept, parameters))
        levels = self._noise_levels()
        seen = self._sensed(first_observation, levels)
        first_cells = self.controller.first_cells(xp, seen)
        first_action, second_cells = self.controller.act(xp, seen, first_cells)
        holds, first_notes = self._first_condition(first_observation, first_action)
        self.begin = Moment(holds, false, first.undefined, self._initial)

        state, notes = list(map(self._carry, self.start)), list(map(self._carry, first_notes))
        levels = {column: self._kept(level) for column, level in levels.items()}
        # Deciding anew from the state spares a proof the actions as variables of their own.
        if xp.sound and plant.view and not delay and not notes:
            cells, queue = list(map(self._carry, first_cells)), []
            shown = self._run(plant.view, state, (), parameters).observation
            seen = self._sensed(self._stored(shown), levels)
            applied, next_cells = self.controller.act(xp, seen, cells)
        else:
            cells = next_cells = list(map(self._carry, second_cells))
            queue = [list(map(self._carry, first_action)) for _ in range(delay + 1)]
            applied = queue[0]
        outcome = self._run(model.step, state, applied, parameters)
        observation = self._stored(outcome.observation)
        action, later_cells = self.controller.act(xp, self._sensed(observation, levels), next_cells)
        inputs = self.controller.inputs(xp, observation)
        info = self._info(outcome)
        arguments = requirement.arguments(xp, inputs, action, outcome.terminated, info)
        holds, next_notes = self._condition(arguments, notes)
        self._update(state, outcome.state)
        self._update(notes, next_notes)
        self._update(cells, later_cells if queue else next_cells)
        for waiting, following in zip(queue, [*queue[1:], action], strict=False):
            self._update(waiting, following)
        self._clock = set() if model.clock is None else {state[model.clock].at}
        ended = outcome.terminated | outcome.truncated
        self.step = Moment(holds, ended, outcome.undefined, self._next)

    def _side(self, side: Side) -> Value:
        value = self.xp.input()
        self.sides.append((side, value))
        return self.xp.constant(side.low) if side.low == side.high else value

    def _draw(self, kind: str) -> Value:
        value = self.xp.input()
        self.draws[value.at] = kind
        return value

    def _carry(self, initial: Value) -> Value:
        value = self.xp.input()
        self._initial[value.at], self._next[value.at] = initial, value
        return value

    def _kept(self, value: Value) -> Value:
        """A value of the start that every step may read."""
        if self.xp.number(value) is None:
            self._initial[value.at] = self._next[value.at] = value
        return value

    def _update(self, variables: Sequence[Value], values: Sequence[Value]) -> None:
        self._next.update((old.at, new) for old, new in zip(variables, values, strict=True))

    def _run(
        self,
        code: Code,
        state: Sequence[Value],
        action: Sequence[Value],
        parameters: Sequence[Value],
    ) -> Outcome:
        draws = [self._draw(draw.kind) for draw in code.draws]
        with self.xp.any_precision():
            return code.run(self.xp, state, action, parameters, draws)

    def _parameters(self) -> list[Value]:
        varied = {side.name: self._side(side) for side in self.plant.variation.parameters}
        links = self.plant.links
        return [
            varied[links[k]] if k in links else self.xp.constant(value)
            for k, value in enumerate(self.plant.model.defaults)
        ]

    def _start(self, parameters: list[Value]) -> Outcome:
        """The first state and observation."""
        plant, model, undefined = self.plant, self.plant.model, self.xp.constant(0)
        chosen = {side.name: self._side(side) for side in plant.variation.starts}
        state: Sequence[Any]
        if plant.seen or not model.reset:
            state = [None if side.name in chosen else self._side(side) for side in plant.seen]
        else:
            sides = [draw_side(draw.kind, plant.noise_bound) for draw in model.reset.draws]
            with self.xp.any_precision():
                outcome = model.reset.run(self.xp, (), (), parameters, [*map(self._side, sides)])
            state, undefined = outcome.state, outcome.undefined
        state = [chosen.get(v.name, x) for v, x in zip(model.variables, state, strict=True)]
        if model.view and (chosen or plant.seen or not model.reset):
            outcome = self._run(model.view, state, (), parameters)
        return outcome._replace(state=tuple(state), undefined=undefined)

    def _info(self, outcome: Outcome) -> dict[str, Value]:
        """The model gives NaN for an entry that a step leaves out."""
        for name in self.requirement.info_keys:
            if name not in outcome.info:
                raise NoProof(f"The compiled model cannot work out info[{name!r}].")
        return {
            name: self.xp.nan_to_zero(outcome.info[name]) for name in self.requirement.info_keys
        }

    def _stored(self, observation: Sequence[Value]) -> list[Value]:
        return [self.xp.single(value) if self.xp.sound else value for value in observation]

    def _noise_levels(self) -> dict[int, Value]:
        """By column. For a proof, the highest level covers all the lower ones."""
        levels = {}
        for side in self.plant.variation.noise:
            level = self._side(side)
            for column in noisy_columns(self.controller.task)[side.name]:
                levels[column] = self.xp.constant(side.high) if self.xp.sound else level
        return levels

    def _sensed(self, observation: list[Value], levels: Mapping[int, Value]) -> list[Value]:
        return [
            value + levels[k] * (2 * self._draw("uniform") - 1) if k in levels else value
            for k, value in enumerate(observation)
        ]

    def _first_condition(
        self, observation: list[Value], action: list[Value]
    ) -> tuple[Value, list[Value]]:
        """As `_condition`, at moment 0."""
        xp, requirement = self.xp, self.requirement
        count = len(requirement.condition.cells)
        if requirement.first_moment:
            notes = [xp.constant(0)] * count + [xp.constant(1)] * bool(count)
            return xp.constant(requirement.form != "within"), notes
        inputs = self.controller.inputs(xp, observation)
        arguments = requirement.arguments(xp, inputs, action, xp.constant(0))
        return self._condition(arguments, [xp.constant(0)] * count + [xp.constant(1)] * bool(count))

    def _condition(
        self, arguments: Mapping[int, Value], notes: list[Value]
    ) -> tuple[Value, list[Value]]:
        """Whether it holds, and its next notes: any cells, and then whether it is yet to begin."""
        xp, condition = self.xp, self.requirement.condition
        first = notes[-1] > 0.5 if notes else None
        values = condition.values(xp, arguments, notes[:-1], first, xp.constant)
        [holds], cells = condition.results(values)
        return holds > 0.5, cells + [xp.constant(0)] * bool(cells)
