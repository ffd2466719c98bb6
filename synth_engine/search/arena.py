"""Where programs earn returns during a search: a compiled simulator, or else Gymnasium."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.compiled import World, roll_out, tile_starts
from synth_engine.envs.episodes import FIRST_TRAINING_SEED, play_many
from synth_engine.envs.policy import Policy, ProgramPolicy
from synth_engine.envs.simulating import simulate
from synth_engine.envs.task import Task
from synth_engine.machine.grammar import Grammar
from synth_engine.machine.lanes import LANES
from synth_engine.search.pool import Pool


class Arena(ABC):
    """Episodes come in *heats* of `heat` episodes, after each of which a race may drop programs."""

    heat: int
    validation_heats: int

    def __init__(self, task: Task, grammar: Grammar, starts: str, pool: Pool) -> None:
        self.task, self.grammar, self.starts, self.pool = task, grammar, starts, pool
        self.work = self.episodes = self.programs = 0

    @abstractmethod
    def draw(self, rng: np.random.Generator, heats: int) -> Array:
        """Fresh episodes, one heat per row."""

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
        returns = np.full((*shape, self.heat), -np.inf, np.float32)
        self._race(programs, heats, np.full(shape, -np.inf) if floors is None else floors, returns)
        begun = np.isfinite(returns[:, :-1, 0]).sum() + len(programs)
        self.episodes += int(begun) * self.heat
        self.programs += len(programs)
        return returns

    def means(self, programs: Array, heats: Array) -> Array:
        return self.race(programs, heats).mean(axis=(1, 2), dtype=np.float64)


class CompiledArena(Arena):
    heat, validation_heats = LANES, 16

    def __init__(self, task: Task, grammar: Grammar, starts: str, pool: Pool, genes: int) -> None:
        super().__init__(task, grammar, starts, pool)
        assert task.simulator is not None
        self.simulator = task.simulator
        self._scratch = [(grammar.machine(genes), World.of(task)) for _ in range(pool.threads)]

    def draw(self, rng: np.random.Generator, heats: int) -> Array:
        return tile_starts(self.simulator.sample_starts(rng, heats * LANES, self.starts))

    def visit(self, policy: Policy, heats: Array, count: int | None = None) -> tuple[Array, Array]:
        states = heats.transpose(1, 0, 2).reshape(heats.shape[1], -1)[:, :count]
        self.episodes += states.shape[1]
        return simulate(self.task, policy, tuple(states.astype(np.float64)))

    def _race(self, programs: Array, heats: Array, floors: Array, returns: Array) -> None:
        shares = max(1, min(self.pool.threads, len(programs)))

        def play(share: int) -> int:
            machine, world = self._scratch[share]
            rows = slice(share, None, shares)
            own, bars, earned = programs[rows].copy(), floors[rows].copy(), returns[rows].copy()
            work = roll_out(self.grammar.tables, machine, world, own, heats, bars, earned)
            returns[rows] = earned
            return work

        self.work += sum(self.pool.map(play, range(shares)))


class GymnasiumArena(Arena):
    heat, validation_heats = 4, 8
    # A step of a Box2D environment takes about as long as this many instructions.
    STEP_WORK = 5000

    def draw(self, rng: np.random.Generator, heats: int) -> Array:
        return rng.integers(FIRST_TRAINING_SEED, 2**31, (heats, self.heat))

    def visit(self, policy: Policy, heats: Array, count: int | None = None) -> tuple[Array, Array]:
        (played,) = play_many(self.task, [policy], heats.ravel()[:count], self.starts, record=True)
        self.episodes += len(played.returns)
        return played.returns, played.observations

    def _race(self, programs: Array, heats: Array, floors: Array, returns: Array) -> None:
        grammar, pool = self.grammar, self.pool
        policies = [ProgramPolicy(self.task, grammar.decode(p), grammar.dsl) for p in programs]
        earned, left = np.zeros(len(programs)), np.arange(len(programs))
        for heat, seeds in enumerate(heats):
            racing = [policies[program] for program in left]
            played = play_many(self.task, racing, seeds, self.starts, pool.threads, pool.stopped)
            left = left[: len(played)]
            for program, episodes in zip(left, played, strict=True):
                returns[program, heat] = episodes.returns
                earned[program] += episodes.returns.sum()
                self.work += int(episodes.lengths.sum()) * self.STEP_WORK
            left = left[earned[left] >= floors[left, heat]]


def arena_for(task: Task, grammar: Grammar, starts: str, pool: Pool, genes: int) -> Arena:
    """The fastest arena for a task, with room for programs of that many genes."""
    if task.simulator:
        return CompiledArena(task, grammar, starts, pool, genes)
    return GymnasiumArena(task, grammar, starts, pool)
