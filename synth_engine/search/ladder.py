"""The best program of each size, on one fixed set of episodes."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.genes import GENE
from synth_engine.search.arena import Arena
from synth_engine.search.imitation import pareto
from synth_engine.search.space import Space


class Ladder:
    """Row `k` of `genes` and `returns` is for `k` tokens; an empty row's returns are −inf."""

    def __init__(self, space: Space, arena: Arena, heats: Array, patience: float) -> None:
        """A challenger may trail by `patience` standard errors after its first heat, less later."""
        self.arena, self.heats, self.patience = arena, heats, patience
        self.genes = np.zeros((space.max_tokens + 1, space.width), GENE)
        self.returns = np.full((space.max_tokens + 1, len(heats), arena.heat), -np.inf, np.float32)
        self.means = np.full(space.max_tokens + 1, -np.inf)

    def front(self) -> Array:
        return pareto(-self.means)

    def held(self) -> Array:
        return np.flatnonzero(self.means > -np.inf)

    def challenge(self, programs: Array, racing: bool = True) -> None:
        """Race each program against the best one that is no longer, and keep the winners."""
        sizes = self.arena.grammar.count_tokens(programs)
        fits = (sizes < len(self.means)) & (programs["symbol"][:, 0] > 0)
        programs, sizes = programs[fits], sizes[fits]
        floors = self._floors()[sizes] if racing else None
        self.place(programs, self.arena.race(programs, self.heats, floors))

    def place(self, programs: Array, returns: Array) -> None:
        sizes = self.arena.grammar.count_tokens(programs)
        means = returns.mean(axis=(1, 2), dtype=np.float64)
        for row in np.flatnonzero(means > self.means[sizes]):
            if means[row] > self.means[size := sizes[row]]:
                self.genes[size], self.returns[size] = programs[row], returns[row]
                self.means[size] = means[row]

    def _floors(self) -> Array:
        floors = np.full(self.returns.shape[:2], -np.inf)
        front = self.front()
        if len(front):
            rivals = self.returns[front]
            played = np.arange(1, len(self.heats) + 1)
            errors = rivals.std(axis=(1, 2))[:, None] * np.sqrt(played * self.arena.heat)
            slack = self.patience * errors * np.linspace(1, 0, len(self.heats))
            needed = rivals.sum(axis=2, dtype=np.float64).cumsum(axis=1) - slack
            floors[front[0] :] = np.repeat(needed, np.diff(front, append=len(floors)), axis=0)
        return floors
