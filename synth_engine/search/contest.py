"""The guided search on return: imitation proposes edits, and rollouts choose among them."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.genes import GENE
from synth_engine.machine.grammar import stack_genes
from synth_engine.machine.losses import Tiles
from synth_engine.search.arena import Arena
from synth_engine.search.constants import rounded, tune_on_return
from synth_engine.search.dataset import Dataset
from synth_engine.search.kernels.evolution import propose
from synth_engine.search.kernels.tuning import Tuner
from synth_engine.search.ladder import Ladder
from synth_engine.search.space import Space


class Contest:
    """Climbs from given programs on fresh episodes. It needs episodes to be cheap."""

    def __init__(
        self, space: Space, arena: Arena, dataset: Dataset, rng: np.random.Generator
    ) -> None:
        self.space, self.arena, self.rng = space, arena, rng
        self.ladder = Ladder(space, arena, arena.draw(rng, 4), 0.25)
        self._tiles = dataset.tiles()
        machine = space.grammar.machine(space.width)
        self._scratch = machine, Tuner.beside(machine), np.zeros((2, space.width), GENE)

    def climb(self, programs: Array, work: float) -> Array:
        """The front that this much work reaches from those programs."""
        arena, ladder = self.arena, self.ladder
        end = arena.work + work
        ladder.challenge(programs, racing=False)
        self._tune(4, 0.25)
        generation = 0
        while arena.work < end and not arena.pool.stopped():
            ladder.challenge(self._children(128))
            generation += 1
            if generation % 2 == 0:
                self._tune(1, 0.15)
        return self._tidied()

    def _pick(self, count: int) -> Array:
        front = self.ladder.front()
        chances = np.arange(1, len(front) + 1) ** 0.5 * np.exp(-front / 1e9)
        return self.rng.choice(front, count, p=chances / chances.sum())

    def _tune(self, count: int, spread: float) -> None:
        if self.space.dsl.free_constants:
            programs = self.ladder.genes[np.unique(self._pick(count))]
            self.ladder.challenge(tune_on_return(programs, self.arena, self.rng, 8, 16, 1, spread))

    def _children(self, count: int) -> Array:
        space, ladder, rng = self.space, self.ladder, self.rng
        held = ladder.held()
        sizes = np.where(rng.random(count) < 0.3, rng.choice(held, count), self._pick(count))
        parents, children = ladder.genes[sizes], np.zeros((count, space.width), GENE)
        nudged = int(count * 0.25) if space.dsl.free_constants else 0
        knobs = np.array([2, 3, 0.3, 0, 0.7, 0.5])
        self.arena.work += propose(
            space.grammar.tables,
            space.menu,
            self._tiles,
            *self._scratch,
            parents[nudged:],
            ladder.genes[held],
            children[nudged:],
            int(rng.integers(2**31)),
            knobs,
        )
        shape = nudged, space.width
        spread = 0.5 ** rng.integers(1, 6, (nudged, 1)) * (rng.random(shape) < 0.6)
        children[:nudged] = parents[:nudged]
        children["value"][:nudged] *= 1 + spread * rng.standard_normal(shape)
        return children[(children.view(np.int64) != parents.view(np.int64)).any(axis=1)]

    def _tidied(self) -> Array:
        """The front simplified, with the fewest digits that keep each program's return."""
        space = self.space
        programs = space.simplified(self.ladder.genes[self.ladder.front()])
        if not space.dsl.free_constants:
            return programs
        variants = np.stack([rounded(programs, digits) for digits in (1, 2, 3)])
        means = self.arena.means(variants.reshape(-1, space.width), self.ladder.heats).reshape(
            3, -1
        )
        best = means.max(axis=0)
        chosen = np.argmax(means >= best - 0.001 * np.abs(best), axis=0)
        return space.simplified(variants[chosen, np.arange(len(programs))])
