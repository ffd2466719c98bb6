"""Local search on return: imitation proposes edits, and rollouts choose among them."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.genes import GENE
from synth_engine.search.arenas import Arena
from synth_engine.search.dataset import Dataset
from synth_engine.search.kernels.evolution import Bench, propose
from synth_engine.search.ladder import Ladder
from synth_engine.search.rounding import roundest
from synth_engine.search.strategy import tune_on_return

HEATS = 4
CHILDREN = 256
# The shares of children that only differ in their constants, and whose parent is off the front.
NUDGED, STEPPING_STONES = 0.25, 0.3
ROUNDING_TOLERANCE = 0.001


class Contest:
    """Climbs on episodes of its own, which must be cheap, among programs of up to `most` tokens."""

    def __init__(self, arena: Arena, dataset: Dataset, most: int, rng: np.random.Generator) -> None:
        self.space, self.arena, self.rng = arena.space, arena, rng
        self.ladder = Ladder(arena, arena.draw(rng, HEATS), 0.25, most)
        self._tiles = dataset.tiles()
        # Short drafts keep `propose` from offering programs that are too long to enter.
        bench = Bench.of(self.space.grammar, self.space.menu, self.space.width)
        self._bench = bench._replace(drafts=np.zeros((2, most + 1), GENE))

    def climb(self, programs: Array, work: float) -> Array:
        """The front that this much work reaches from those programs, simplified and rounded."""
        space, arena, ladder = self.space, self.arena, self.ladder
        end = arena.work + work
        ladder.challenge(programs, racing=False)
        if not len(ladder.held()):
            return programs[:0]
        self._tune(4, spread=0.25)
        while arena.work < end and not arena.pool.stopped():
            ladder.challenge(self._children())
            self._tune(1, spread=0.15)
        front = space.simplified(ladder.genes[ladder.front()])
        if space.dsl.free_constants:
            front = space.simplified(roundest(front, (1, 2, 3), self._losses, ROUNDING_TOLERANCE))
        # Simplifying may have had to inline a definition.
        return np.asarray(front[space.grammar.count_tokens(front) < len(ladder.means)])

    def _losses(self, programs: Array) -> Array:
        return -self.arena.means(programs, self.ladder.heats)

    def _pick(self, count: int) -> Array:
        """Sizes on the front, the better ones more often."""
        front = self.ladder.front()
        chances = np.arange(1, len(front) + 1) ** 0.5
        return self.rng.choice(front, count, p=chances / chances.sum())

    def _tune(self, count: int, spread: float) -> None:
        if self.space.dsl.free_constants:
            programs = self.ladder.genes[np.unique(self._pick(count))]
            self.ladder.challenge(tune_on_return(programs, self.arena, self.rng, spread, 6))

    def _children(self) -> Array:
        ladder, rng, held = self.ladder, self.rng, self.ladder.held()
        anywhere = rng.random(CHILDREN) < STEPPING_STONES
        sizes = np.where(anywhere, rng.choice(held, CHILDREN), self._pick(CHILDREN))
        # On rows of genes, `take` and `compress` are ten times as fast as indexing.
        parents = ladder.genes.take(sizes, axis=0)
        children = np.zeros(parents.shape, GENE)
        nudged = int(CHILDREN * NUDGED) if self.space.dsl.free_constants else 0
        donors, seed = ladder.genes[held], int(rng.integers(2**31))
        self.arena.work += propose(
            self._bench, self._tiles, parents[nudged:], donors, children[nudged:], seed
        )
        shape = children[:nudged].shape
        spread = 0.5 ** rng.integers(1, 6, (nudged, 1)) * (rng.random(shape) < 0.6)
        children[:nudged] = parents[:nudged]
        children["value"][:nudged] *= 1 + spread * rng.standard_normal(shape)
        changed = (children.view(np.int64) != parents.view(np.int64)).any(axis=1)
        return children.compress(changed, axis=0)
