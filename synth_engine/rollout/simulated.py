"""Rollouts in a compiled simulator."""

from __future__ import annotations

import threading

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.compiled import (
    _RETURN,
    _RUNNING,
    _STATE,
    World,
    _advance,
    _observe,
    tile_starts,
)
from synth_engine.envs.episodes import Episodes
from synth_engine.envs.policy import Policy, start
from synth_engine.envs.task import Task
from synth_engine.machine.acting import act, begin_episode
from synth_engine.machine.cache import lean_kernel
from synth_engine.machine.genes import Machine, Tables, assemble
from synth_engine.machine.lanes import LANES, load, registers, store, total
from synth_engine.rollout.base import SEGMENTS, Played, Programs, Rollout, segment_ends


@lean_kernel
def _roll_out(
    tables: Tables,
    machine: Machine,
    world: World,
    programs: Array,
    starts: Array,
    ends: Array,
    returns: Array,
) -> int:
    held, values, variables, work = world.registers, machine.values, starts.shape[1], 0
    for program in range(len(programs)):
        length = assemble(tables, programs[program], machine)
        for tile in range(len(starts)):
            for k in range(variables):
                store(held, _STATE + k, load(starts, tile * variables + k))
            store(held, _RETURN, 0.0)
            store(held, _RUNNING, 1.0)
            _observe(world.simulator, held, values)
            begin_episode(tables, machine)
            step = 0
            for segment in range(len(ends)):
                while step < ends[segment] and (step % 8 or total(load(held, _RUNNING))):
                    work += act(tables, machine, length) + world.step_work
                    _advance(world.simulator, held, values, machine.outputs[0])
                    step += 1
                store(
                    returns,
                    (program * len(ends) + segment) * len(starts) + tile,
                    load(held, _RETURN),
                )
    return work


class SimulatedRollout(Rollout):
    block, description = LANES, "a compiled simulator"

    def __init__(self, task: Task, programs: Programs, seed: int, starts: str) -> None:
        super().__init__(task, programs, seed)
        assert task.simulator is not None
        self.simulator, self._own = task.simulator, threading.local()
        self.step_work = (self.simulator.work + 12) / LANES
        self._bank = tile_starts(
            self.simulator.sample_starts(np.random.default_rng(seed), 512 * LANES, starts)
        )
        self._ends = segment_ends(task.horizon)

    def _starts(self, blocks: Array) -> Array:
        return self._bank[np.where(blocks < 64, blocks, 64 + blocks % 448)]

    def play(self, genes: Array, blocks: Array, segments: int = SEGMENTS) -> Played:
        own, grammar, units = self._own, self.programs.grammar, self.programs.units
        if not hasattr(own, "world"):
            own.world, own.machine = World.of(self.task), grammar.machine(self.programs.width)
            own.world.registers[2:6] = np.array(
                [units.lowest, units.highest, units.offset, units.factor]
            )
        returns = registers(len(genes), segments, len(blocks))
        work = _roll_out(
            grammar.tables,
            own.machine,
            own.world,
            genes,
            self._starts(blocks),
            self._ends[:segments],
            returns,
        )
        return Played(returns.reshape(len(genes), segments, -1), work)

    def record(self, policy: Policy, blocks: Array, count: int | None = None) -> Episodes:
        simulator, task = self.simulator, self.task
        tiles = self._starts(blocks)
        states = tuple(
            tiles.transpose(1, 0, 2).reshape(tiles.shape[1], -1)[:, :count].astype(np.float64)
        )
        running, steps = np.arange(len(states[0])), []
        actor = start(policy, len(running))
        for _ in range(task.horizon):
            seen = np.array(simulator.observe(np, states), np.float32).T
            actions = actor(seen, running)
            states, rewards, ended = simulator.step(
                np,
                states,
                np.ravel(actions).astype(np.float64),
                {**simulator.parameters, **task.kwargs},
            )
            steps.append((running, seen, actions, rewards))
            if ended.any():
                running, states = running[ended == 0], tuple(each[ended == 0] for each in states)
                if not len(running):
                    break
        numbers, *columns = map(np.concatenate, zip(*steps, strict=True))
        order = np.argsort(numbers, kind="stable")
        return Episodes(
            np.bincount(numbers, columns[2]),
            np.bincount(numbers),
            *(each[order] for each in columns),
        )
