"""Compiled rollouts: a program drives `LANES` episodes in lockstep, in float32."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.simulators import SIMULATORS, Simulator
from synth_engine.envs.simulators.base import State
from synth_engine.envs.task import Task
from synth_engine.language.dsl import Dsl
from synth_engine.language.terms import Term
from synth_engine.machine.cache import lean_kernel
from synth_engine.machine.genes import Machine, Tables, assemble
from synth_engine.machine.grammar import grammar_for, stack_genes
from synth_engine.machine.instructions import run
from synth_engine.machine.lanes import (
    LANES,
    Memory,
    Tracer,
    load,
    registers,
    store,
    total,
    traced,
)

# A world's registers. The state follows these, and the simulator's parameters follow the state.
_RETURN, _RUNNING, _LOWEST, _HIGHEST, _MIDDLE, _HALF_RANGE, _STATE = range(7)
_STEPS_BETWEEN_CHECKS = 8


class World(NamedTuple):
    """A task as the kernel reads it, with one thread's scratch space."""

    simulator: int
    horizon: int
    best_reward: float
    best_bonus: float
    step_work: int
    registers: Array

    @classmethod
    def of(cls, task: Task) -> World:
        simulator = task.simulator
        assert simulator is not None
        scaling = (0, math.inf, 0, 1) if task.discrete else np.ravel(task.scaling)
        given = [task.kwargs.get(name, usual) for name, usual in simulator.parameters.items()]
        values = np.array([0, 0, *scaling, *simulator.state_low, *given], np.float32)
        held = registers(len(values))
        held[:] = values[:, None]
        index = list(SIMULATORS).index(task.env_id)
        bounds = simulator.best_reward, simulator.best_bonus
        return cls(index, task.horizon, *bounds, simulator.work, held)


def _state(simulator: Simulator, world: Memory) -> State:
    return tuple(world[_STATE + k] for k in range(len(simulator.state_names)))


def _show(xp: Tracer, simulator: Simulator, state: State, values: Memory) -> None:
    for k, observed in enumerate(simulator.observe(xp, state)):
        values[k] = observed


@traced()
def _observe(xp: Tracer, which: Any, world: Memory, values: Memory) -> None:
    def emit(simulator: Simulator) -> None:
        _show(xp, simulator, _state(simulator, world), values)

    xp.switch(which, [partial(emit, simulator) for simulator in SIMULATORS.values()])


@traced()
def _advance(xp: Tracer, which: Any, world: Memory, values: Memory, output: Any) -> None:
    def emit(simulator: Simulator) -> None:
        given = values[output]
        given = xp.clip(xp.where(given == given, given, 0.0), world[_LOWEST], world[_HIGHEST])
        action = given * world[_HALF_RANGE] + world[_MIDDLE]
        state = _state(simulator, world)
        parameters = {
            name: world[_STATE + len(state) + k] for k, name in enumerate(simulator.parameters)
        }
        state, reward, terminated = simulator.step(xp, state, action, parameters)
        running = world[_RUNNING] > 0.5
        world[_RETURN] = world[_RETURN] + xp.where(running, reward, 0.0)
        world[_RUNNING] = xp.where(running, 1.0 - terminated, 0.0)
        for k, value in enumerate(state):
            world[_STATE + k] = value
        _show(xp, simulator, state, values)

    xp.switch(which, [partial(emit, simulator) for simulator in SIMULATORS.values()])


@lean_kernel
def roll_out(
    tables: Tables,
    machine: Machine,
    world: World,
    programs: Array,
    starts: Array,
    floors: Array,
    returns: Array,
) -> int:
    """Play each program on each tile of `starts`, filling (programs, tiles, LANES) `returns`.

    A program is dropped, leaving the rest of its returns untouched, once it is certain that its
    summed returns up to some tile will be under `floors[program, tile]`. Gives the work done.
    """
    held, values, variables = world.registers, machine.values, starts.shape[1]
    work = 0
    for program in range(len(programs)):
        length = assemble(tables, programs[program], machine)
        earned = 0.0
        for tile in range(len(starts)):
            for k in range(variables):
                store(held, _STATE + k, load(starts, tile * variables + k))
            store(held, _RETURN, 0.0)
            store(held, _RUNNING, 1.0)
            _observe(world.simulator, held, values)
            left, running, hopeless = world.horizon, 1.0, False
            while left and running and not hopeless:
                steps = min(left, _STEPS_BETWEEN_CHECKS)
                for _ in range(steps):
                    run(machine.code, 0, length, values)
                    _advance(world.simulator, held, values, machine.stack[0])
                left -= steps
                work += steps * (length + world.step_work)
                running = total(load(held, _RUNNING)) if left else 0.0
                hope = running * (left * world.best_reward + world.best_bonus)
                hopeless = earned + total(load(held, _RETURN)) + hope < floors[program, tile]
            if hopeless:
                break
            earned += total(load(held, _RETURN))
            store(returns, program * len(starts) + tile, load(held, _RETURN))
    return work


def tile_starts(states: State) -> Array:
    """Start states as (tiles, variables, LANES), the last tile filled up with repeats."""
    count = -(-len(states[0]) // LANES)
    tiles = registers(count, len(states))
    places = np.arange(count * LANES).reshape(count, LANES)
    tiles[:] = np.array(states).take(places, axis=1, mode="wrap").swapaxes(0, 1)
    return tiles


def program_returns(task: Task, term: Term, dsl: Dsl | None, states: State) -> Array:
    """The program's return from each start state. The task must have a simulator."""
    grammar = grammar_for(task.signature, dsl or Dsl("none", ()))
    programs, starts = stack_genes([grammar.encode(term)]), tile_starts(states)
    returns, floors = registers(1, len(starts)), np.full((1, len(starts)), -np.inf)
    machine = grammar.machine(programs.shape[1])
    roll_out(grammar.tables, machine, World.of(task), programs, starts, floors, returns)
    return returns.ravel()[: len(states[0])].astype(np.float64)
