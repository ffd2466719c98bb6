"""A model as native code, with all that lies between it and a program.

A *world* is the registers of `LANES` episodes. One call turns the program's outputs into actions,
delays them, takes a step, adds up the return, and gives the program its next inputs, with noise.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete
from llvmlite import ir

from synth_engine.arrays import Array
from synth_engine.envs.scenarios import Scenario
from synth_engine.envs.task import Task
from synth_engine.language.units import Units
from synth_engine.machine.acting import RETURN, RUNNING, Course
from synth_engine.machine.genes import Machine
from synth_engine.machine.lanes import LANES, Memory, Vector, registers
from synth_engine.model import native
from synth_engine.model.code import Code, Outcome
from synth_engine.model.model import Model
from synth_engine.model.optimising import for_returns, specialised, with_carried
from synth_engine.model.starts import Starts
from synth_engine.model.vectors import Vectors

REWARD, TERMINATED, _COUNTER, _FIRST_FREE = range(RUNNING + 1, RUNNING + 5)
# About how many vector instructions an operation takes, where that is more than one.
_COSTS = {"divide": 6, "sqrt": 6, "take": 12, "poisson": 170, "arctan2": 28, "tanh": 28}
_COSTS |= dict.fromkeys(("sin", "cos", "exp", "log"), 14)
_DRAW_COSTS, _OVERHEAD = {"uniform": 10, "normal": 45}, 20
# One instruction of a program takes as long as about so many of those.
_PER_INSTRUCTION = 8
# Longer code is emitted for a part of the lanes and run in a loop, since it compiles faster so.
_LONG_CODE, _FEWER_LANES = 1500, 32


class Disturbances(NamedTuple):
    """What differs between scenarios, besides their starts and their draws."""

    # The places of the parameters, and the columns of the observation that have noise.
    parameters: tuple[int, ...] = ()
    noisy: tuple[int, ...] = ()
    bounded: bool = False
    longest_delay: int = 0

    @classmethod
    def among(cls, model: Model, starts: Starts, scenarios: Sequence[Scenario]) -> Disturbances:
        changed = np.any(starts.parameters != model.defaults, axis=0)
        noisy = {k for each in scenarios for k, level in enumerate(each.noise) if level}
        return cls(
            tuple(np.flatnonzero(changed).tolist()),
            tuple(sorted(noisy)),
            any(each.bounded for each in scenarios),
            max(each.delay for each in scenarios),
        )


class Places(NamedTuple):
    """The registers of a world, after the first."""

    state: list[int]
    parameters: list[int]
    noise: list[int]
    # If there is a delay: its length, whether a step was taken, and the actions of earlier steps.
    delay: list[int]
    waiting: list[list[int]]
    # Only where the program's inputs are other than the observation.
    observation: list[int]
    # A new episode's inputs, which are for the caller to copy.
    inputs: list[int]


@dataclass(frozen=True, eq=False)
class Worlds:
    task: Task
    model: Model
    disturbances: Disturbances
    # Without units, the outputs are actions already, and each step's reward and end are kept.
    units: Units | None = None

    @cached_property
    def _prepared(self) -> tuple[Code, list[tuple[str, int]]]:
        model, free = self.model, self.disturbances.parameters
        fixed = {k: value for k, value in enumerate(model.defaults) if k not in free}
        whole = {k for k, variable in enumerate(model.variables) if variable.whole}
        # Episodes are cut at the horizon anyway, so an outermost time limit need not count.
        clock = {} if model.clock is None or model.clock in model.axes else {model.clock: 0.0}
        return with_carried(for_returns(specialised(model.step, fixed, clock), whole))

    @property
    def code(self) -> Code:
        return self._prepared[0]

    @cached_property
    def places(self) -> Places:
        free, model, given = count(_FIRST_FREE), self.model, self.disturbances

        def take(size: int) -> list[int]:
            return [next(free) for _ in range(size)]

        return Places(
            take(len(self.code.outputs.state)),
            take(len(given.parameters)),
            take(len(given.noisy)),
            take(2 if given.longest_delay else 0),
            [take(model.actions) for _ in range(given.longest_delay)],
            take(isinstance(self.task.observation_space, Discrete)),
            take(len(self.task.signature.inputs)),
        )

    @property
    def size(self) -> int:
        return self.places.inputs[-1] + 1

    @cached_property
    def cost(self) -> int:
        """About how many vector instructions a step takes."""
        steps = sum(_COSTS.get(node.operation, 1) for node in self.code.nodes if node.operands)
        return steps + sum(_DRAW_COSTS[kind] for kind in self._draw_kinds) + _OVERHEAD

    @property
    def work(self) -> int:
        """The same, in a program's instructions."""
        return -(-self.cost // _PER_INSTRUCTION)

    @cached_property
    def tables(self) -> Array:
        return np.concatenate([*self.code.tables, [0.0]]).astype(np.float32)

    @cached_property
    def address(self) -> int:
        """Of `step(world, values, outputs, tables)`.

        It reads output `k` from the register `outputs[k]` of `values`, and writes the inputs to
        the first registers there.
        """
        return native.address_of(self._identity(), self._define)

    def course(self, bank: Array, machine: Machine) -> Course:
        native = self.address, self.work, self.tables
        return Course(bank, self.places.inputs[0], *native, registers(self.size), machine)

    def _identity(self) -> bytes:
        """All that the native code depends on."""
        code, inputs = self.code, self.task.signature.inputs
        shape = code.nodes, code.outputs, self._draw_kinds, list(map(len, code.tables))
        reads = [(each.source, each.digit, each.at) for each in inputs]
        description = repr((shape, reads, self.places, self._scales, self.disturbances)).encode()
        return description + Path(__file__).read_bytes()

    def begun(
        self, starts: Starts, rng: np.random.Generator, scenarios: Sequence[Scenario] = ()
    ) -> Array:
        """New worlds, (tiles, size, LANES), for a whole number of tiles."""
        places, given, rows = self.places, self.disturbances, len(starts.states)
        held, seen = np.zeros((rows, self.size), np.float32), starts.observations.copy()
        held[:, RUNNING] = 1
        held.view(np.uint32)[:, _COUNTER] = rng.integers(2**32, size=rows, dtype=np.uint32)
        with np.errstate(all="ignore"):
            carried = [getattr(np, name)(starts.states[:, k]) for name, k in self._prepared[1]]
        held[:, places.state] = np.column_stack([starts.states, *carried])
        held[:, places.parameters] = starts.parameters[:, given.parameters]
        if given.noisy:
            held[:, places.noise] = [[each.noise[k] for k in given.noisy] for each in scenarios]
            seen += np.concatenate([each.sensor_errors(1) for each in scenarios])
        if places.delay:
            held[:, places.delay[0]] = [each.delay for each in scenarios]
        held[:, places.observation] = seen[:, : len(places.observation)]
        held[:, places.inputs] = self.task.inputs(seen)
        worlds = registers(rows // LANES, self.size)
        worlds[:] = held.reshape(-1, LANES, self.size).swapaxes(1, 2)
        return worlds

    @cached_property
    def _scales(self) -> list[list[float]]:
        """For each action: the lowest and the highest output, offset, factor, and whether whole."""
        if (units := self.units) is None:
            return []
        parts = np.broadcast_arrays(
            units.lowest, units.highest, units.offset, units.factor, units.whole
        )
        return np.column_stack(parts).tolist()

    @cached_property
    def _draw_kinds(self) -> list[str]:
        given = self.disturbances
        noise = ["uniform" if given.bounded else "normal"] * len(given.noisy)
        return [*(draw.kind for draw in self.code.draws), *noise]

    def _define(self, module: ir.Module) -> None:
        floats, whole = ir.FloatType().as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [floats, floats, whole.as_pointer(), floats])
        function = ir.Function(module, kind, native.NAME)
        world, values, outputs, tables = function.args
        for argument in function.args:
            argument.add_attribute("noalias")
        lanes = _FEWER_LANES if self.cost > _LONG_CODE else LANES
        entry, body, end = (function.append_basic_block() for _ in range(3))
        ir.IRBuilder(entry).branch(body)
        builder = ir.IRBuilder(body)
        first = builder.phi(whole)
        xp = Vectors(builder, lanes, self.code.tables, tables)
        sources = [
            builder.load(builder.gep(outputs, [whole(k)])) for k in range(self.model.actions)
        ]
        own, shared = (Memory(xp, builder.gep(data, [first])) for data in (world, values))
        self._step(xp, own, shared, sources)
        following = builder.add(first, whole(lanes))
        first.add_incoming(whole(0), entry)
        if lanes < LANES:
            first.add_incoming(following, body)
            builder.cbranch(builder.icmp_signed("<", following, whole(LANES)), body, end)
        else:
            builder.branch(end)
        ir.IRBuilder(end).ret_void()

    def _step(self, xp: Vectors, world: Memory, values: Memory, outputs: Sequence[Any]) -> None:
        places, given, code = self.places, self.disturbances, self.code
        chosen = list(self._actions(xp, values, outputs))
        actions = self._delayed(xp, world, chosen)
        state = [world[place] for place in places.state]
        parameters: Any = {
            k: world[at] for k, at in zip(given.parameters, places.parameters, strict=True)
        }
        draws, counter = xp.draws(world[_COUNTER], self._draw_kinds)
        after = code.run(xp, state, actions, parameters, draws)
        if draws:
            world[_COUNTER] = counter
        for place, old, new in zip(places.state, state, after.state, strict=True):
            if new is not old:
                world[place] = new
        earned = after.reward
        if not all(map(code.is_never, code.outputs[3:5])):
            running = world[RUNNING]
            earned = xp.where(running > 0.5, earned, 0.0)
            world[RUNNING] = xp.where(after.terminated | after.truncated, 0.0, running)
        world[RETURN] = world[RETURN] + self._credited(xp, world, chosen, after, earned)
        if self.units is None:
            world[REWARD], world[TERMINATED] = after.reward, xp.where(after.terminated, 1.0, 0.0)
        seen = list(after.observation)
        for column, place, draw in zip(
            given.noisy, places.noise, draws[len(code.draws) :], strict=True
        ):
            seen[column] = seen[column] + world[place] * (
                2.0 * draw - 1.0 if given.bounded else draw
            )
        for place in places.observation:
            world[place] = seen[0]
        for register, value in enumerate(self._inputs(xp, seen)):
            values[register] = value

    def _credited(
        self, xp: Vectors, world: Memory, chosen: list[Vector], after: Outcome, earned: Vector
    ) -> Vector:
        """What a step adds to the return. `chosen` are the actions before any delay."""
        return earned

    def _inputs(self, xp: Vectors, seen: Sequence[Vector]) -> Iterator[Vector]:
        for read in self.task.signature.inputs:
            value = seen[read.source]
            if read.digit and read.digit[1]:
                value = xp.floor(value / read.digit[0])
                value = value - read.digit[1] * xp.floor(value / read.digit[1])
            yield value if read.at is None else xp.where(value == read.at, 1.0, 0.0)

    def _actions(self, xp: Vectors, values: Memory, outputs: Sequence[Any]) -> Iterator[Vector]:
        for place, output in enumerate(outputs):
            action = values[output]
            if self._scales:
                lowest, highest, offset, factor, whole = self._scales[place]
                action = xp.clip(
                    xp.where(action == action, action, 0.0), *map(xp.constant, (lowest, highest))
                )
                action = action if (offset, factor) == (0, 1) else action * factor + offset
                action = xp.rint(action) if whole else action
            yield action

    def _delayed(self, xp: Vectors, world: Memory, actions: list[Vector]) -> list[Vector]:
        """Until an action has waited long enough, the first is held."""
        if not self.places.delay:
            return actions
        delay, has_stepped = (world[place] for place in self.places.delay)
        world[self.places.delay[1]] = 1.0
        taken, newer = actions, actions
        for age, places in enumerate(self.places.waiting, 1):
            older = [
                xp.where(has_stepped > 0.5, world[at], now)
                for at, now in zip(places, actions, strict=True)
            ]
            taken = [xp.where(delay == age, *pair) for pair in zip(older, taken, strict=True)]
            for place, value in zip(places, newer, strict=True):
                world[place] = value
            newer = older
        return taken
