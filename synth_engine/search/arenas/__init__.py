"""Where programs earn returns during a search: the cheapest way that a task allows."""

from __future__ import annotations

from gymnasium.spaces import Discrete

from synth_engine.envs.task import Task
from synth_engine.search.arenas.base import Arena
from synth_engine.search.arenas.compiled import CompiledArena
from synth_engine.search.arenas.stepped import SteppedArena
from synth_engine.search.pool import Pool
from synth_engine.search.space import Space

__all__ = ["Arena", "arena_for"]


def arena_for(task: Task, space: Space, starts: str, pool: Pool) -> Arena:
    if task.simulator:
        return CompiledArena(task, space, starts, pool)
    if isinstance(task.observation_space, Discrete):
        # The solver is slow to import, and only these tasks need it.
        from synth_engine.search.arenas.tabular import TabularArena, small_table

        if small_table(task):
            return TabularArena(task, space, starts, pool)
    return SteppedArena(task, space, starts, pool)
