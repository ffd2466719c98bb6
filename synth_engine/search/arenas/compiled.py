"""The arena of a task with a compiled simulator: millions of episodes a second."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.compiled import World, roll_out, tile_starts
from synth_engine.envs.policy import Policy
from synth_engine.envs.simulating import simulate
from synth_engine.envs.task import Task
from synth_engine.machine.lanes import LANES
from synth_engine.search.arenas.base import Arena
from synth_engine.search.pool import Pool
from synth_engine.search.space import Space

# Episodes may be cut where returns move by less than this share of their standard deviation.
_SETTLED = 0.03


class CompiledArena(Arena):
    episodes_per_heat, validation_heats, cheap = LANES, 16, True

    def __init__(self, task: Task, space: Space, starts: str, pool: Pool) -> None:
        super().__init__(task, space, starts, pool)
        self._machine, self._world = space.grammar.machine(space.width), World.of(task)

    def draw(self, rng: np.random.Generator, heats: int) -> Array:
        assert self.task.simulator is not None
        return tile_starts(self.task.simulator.sample_starts(rng, heats * LANES, self.starts))

    def shorten(self, program: Array, heats: Array) -> None:
        whole, earned = self._world, self.race(program[None], heats)
        for eighths in (3, 4, 6):
            self._world = whole._replace(horizon=whole.horizon * eighths // 8)
            gaps = np.abs(self.race(program[None], heats) - earned)
            # No gap means that episodes end by themselves; a cut would only excuse slow programs.
            if gaps.any() and gaps.mean() < _SETTLED * earned.std():
                return
        self._world = whole

    def visit(self, policy: Policy, heats: Array, count: int | None = None) -> tuple[Array, Array]:
        states = heats.transpose(1, 0, 2).reshape(heats.shape[1], -1)[:, :count]
        self.episodes += states.shape[1]
        return simulate(self.task, policy, tuple(states.astype(np.float64)))

    def _race(self, programs: Array, heats: Array, floors: Array, returns: Array) -> None:
        tables = self.space.grammar.tables
        self.work += roll_out(tables, self._machine, self._world, programs, heats, floors, returns)
        self.episodes += LANES * (len(programs) + int(np.isfinite(returns[:, :-1, 0]).sum()))
