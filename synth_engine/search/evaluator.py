"""One thread's way to rows and episodes. It counts the work, which is what budgets are made of.

Work is counted in instructions on one tile of rows: a core does 200 to 400 million a second.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.lanes import LANES, registers
from synth_engine.machine.losses import Tiles
from synth_engine.search.dataset import Dataset
from synth_engine.search.kernels import evolution
from synth_engine.search.pool import Pool
from synth_engine.search.space import ProgramSpace

if TYPE_CHECKING:
    from synth_engine.envs.episodes import Episodes
    from synth_engine.rollout.base import Rollout

# What Python spends around one call of a kernel.
CALL_WORK = 15_000
_WORST_LOSS = 1e300


class Evaluator:
    def __init__(self, space: ProgramSpace, pool: Pool, rollout: Rollout | None = None) -> None:
        self.space, self.pool, self.rollout = space, pool, rollout
        self.scratch = evolution.Scratch.of(space.grammar, space.productions, space.width)
        self.work = self.scored = self.episodes = 0
        # Episodes that programs played, for DAgger to label.
        self.visited: list[Episodes] = []
        # What can wait until threads are busy with something else.
        self.chores: list[Callable[[], object]] = []

    def do_chores(self) -> None:
        while self.chores and not self.pool.stopped():
            self.chores.pop(0)()

    def fork(self) -> Evaluator:
        """For a job of its own. `join` adds its counts to these."""
        return Evaluator(self.space, self.pool.serial(), self.rollout)

    def join(self, other: Evaluator) -> None:
        self.work += other.work
        self.scored += other.scored
        self.episodes += other.episodes
        self.visited += other.visited

    def measure(
        self, programs: Array, tiles: Tiles, bounds: Array | None = None, fitting_rounds: int = 0
    ) -> tuple[Array, Array]:
        """Losses, cut short past their bounds, and oddness. Fitting changes `programs`."""
        found = np.empty((2, len(programs)))
        bounds = np.full(len(programs), np.inf) if bounds is None else bounds
        work = evolution.measure(self.scratch, tiles, programs, fitting_rounds, bounds, found)
        self.work += work + CALL_WORK
        return np.fmin(found[0], _WORST_LOSS), found[1]

    def outputs(self, programs: Array, rows: Dataset, count: int) -> Array:
        """What takes effect on about `count` leading rows, as (programs, rows, outputs)."""
        tiles = min(-(-count // LANES), len(rows.tiles.table))
        found = registers(len(programs), self.space.outputs, tiles)
        self.work += evolution.compute(self.scratch, rows.choice_tiles, programs, found) + CALL_WORK
        return found.reshape(len(programs), self.space.outputs, tiles * LANES).transpose(0, 2, 1)

    def play(self, programs: Array, blocks: Array, segments: int) -> Array:
        """Returns so far, as (programs, segments, scenarios). After a stop they mean nothing.

        With a row of blocks for each, `programs` has groups of programs along its first axis.
        """
        assert self.rollout is not None
        played = self.rollout.play_batch(programs, blocks, segments, self.pool)
        self.work += played.work + CALL_WORK
        self.episodes += played.returns.size // segments
        self.visited += played.episodes
        return played.returns
