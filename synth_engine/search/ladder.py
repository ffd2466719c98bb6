"""The best program of each size, on one fixed set of episodes."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.genes import GENE
from synth_engine.search.arenas import Arena
from synth_engine.search.imitation import pareto


class Ladder:
    """Row `k` of `genes`, `returns` and `means` is for `k` tokens. An empty row earns −inf."""

    def __init__(self, arena: Arena, heats: Array, patience: float, most: int) -> None:
        """A challenger may trail by `patience` standard errors after its first heat, less later."""
        self.arena, self.heats, self.patience = arena, heats, patience
        self.genes = np.zeros((most + 1, arena.space.width), GENE)
        self.returns = np.full((most + 1, len(heats), heats.shape[-1]), -np.inf, np.float32)
        self.means = np.full(most + 1, -np.inf)
        # What `front` and `floors` give until the next winner is placed.
        self._front = self.held()
        self._floors: dict[float, Array] = {}

    def front(self) -> Array:
        return self._front

    def held(self) -> Array:
        return np.flatnonzero(self.means > -np.inf)

    def challenge(self, programs: Array, racing: bool = True, handicap: float = np.inf) -> None:
        """Race each program against the best one that is no longer, and keep the winners.

        With a `handicap`, it must also keep up with longer ones, less that much return per token.
        """
        sizes = self.arena.space.grammar.count_tokens(programs)
        fits = (sizes < len(self.means)) & (programs["symbol"][:, 0] > 0)
        floors = self.floors(handicap)[sizes[fits]] if racing else None
        programs = programs.compress(fits, axis=0)
        self.place(programs, self.arena.race(programs, self.heats, floors))

    def place(self, programs: Array, returns: Array) -> None:
        sizes = self.arena.space.grammar.count_tokens(programs)
        means = returns.mean(axis=(1, 2), dtype=np.float64)
        for row in np.flatnonzero(means > self.means.take(sizes, mode="clip")):
            if (size := sizes[row]) < len(self.means) and means[row] > self.means[size]:
                self.genes[size], self.returns[size] = programs[row], returns[row]
                self.means[size] = means[row]
                self._floors.clear()
        self._front = pareto(-self.means)

    def floors(self, handicap: float = np.inf) -> Array:
        """For each size, the summed returns that a challenger needs after each heat."""
        if handicap not in self._floors:
            self._floors[handicap] = self._needed(handicap)
        return self._floors[handicap]

    def _needed(self, handicap: float) -> Array:
        front = self.front()
        if not len(front):
            return np.full(self.returns.shape[:2], -np.inf)
        rivals = self.returns[front]
        played = np.arange(1, len(self.heats) + 1) * self.heats.shape[-1]
        errors = rivals.std(axis=(1, 2))[:, None] * np.sqrt(played)
        slack = self.patience * errors * np.linspace(1, 0, len(self.heats))
        needed = rivals.sum(axis=2, dtype=np.float64).cumsum(axis=1) - slack
        shorter_by = front - np.arange(len(self.means))[:, None]
        allowance = np.where(shorter_by > 0, handicap, 0.0) * shorter_by
        rival = np.argmax(self.means[front] - allowance, axis=1)
        return np.asarray(
            needed[rival] - np.take_along_axis(allowance, rival[:, None], axis=1) * played
        )
