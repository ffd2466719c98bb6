"""What a search asks of the place where programs earn returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.episodes import FIRST_TRAINING_SEED
from synth_engine.envs.policy import Policy
from synth_engine.envs.task import Task
from synth_engine.search.pool import Pool
from synth_engine.search.space import Space


class Arena(ABC):
    """Episodes come in *heats*, after each of which a race may drop programs."""

    episodes_per_heat: int
    validation_heats: int
    # Whether a search can afford to race thousands of programs.
    cheap: bool

    def __init__(self, task: Task, space: Space, starts: str, pool: Pool) -> None:
        self.task, self.space, self.starts, self.pool = task, space, starts, pool
        self.work = self.episodes = self.programs = 0

    def fork(self) -> Self:
        """An arena of its own for another thread."""
        return type(self)(self.task, self.space, self.starts, self.pool)

    def draw(self, rng: np.random.Generator, heats: int) -> Array:
        """Fresh episodes: a heat along the first axis, and its episodes along the last."""
        return rng.integers(FIRST_TRAINING_SEED, 2**31, (heats, self.episodes_per_heat))

    def shorten(self, program: Array, heats: Array) -> None:  # noqa: B027
        """End episodes early from now on, if that hardly changes this program's returns."""

    @abstractmethod
    def visit(self, policy: Policy, heats: Array, count: int | None = None) -> tuple[Array, Array]:
        """Any policy's returns and observations, on the first `count` episodes."""

    @abstractmethod
    def _race(self, programs: Array, heats: Array, floors: Array, returns: Array) -> None: ...

    def race(self, programs: Array, heats: Array, floors: Array | None = None) -> Array:
        """Returns as (programs, heats, episodes), and −inf for the heats that were not run.

        A program is dropped once its summed returns up to a heat are under its floor there.
        """
        shape = len(programs), len(heats)
        returns = np.full((*shape, heats.shape[-1]), -np.inf, np.float32)
        self._race(programs, heats, np.full(shape, -np.inf) if floors is None else floors, returns)
        self.programs += len(programs)
        return returns

    def means(self, programs: Array, heats: Array) -> Array:
        return self.race(programs, heats).mean(axis=(1, 2), dtype=np.float64)
