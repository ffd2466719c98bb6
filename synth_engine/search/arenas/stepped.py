"""The arena of any other task: Gymnasium itself, at some hundred episodes a second."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.episodes import play, play_many, processes_for
from synth_engine.envs.policy import Policy, ProgramPolicy
from synth_engine.search.arenas.base import Arena

# Enough episodes at once for a network to work in batches, and few enough to see a stop soon.
_LOCKSTEP = 8


class SteppedArena(Arena):
    episodes_per_heat, validation_heats, cheap = 2, 20, False

    def visit(self, policy: Policy, heats: Array, count: int | None = None) -> tuple[Array, Array]:
        """After a stop, only the leading episodes."""
        seeds, parts, threads = heats.ravel()[:count], [], self.pool.threads
        size = _LOCKSTEP * processes_for([policy], threads)
        for first in range(0, len(seeds), size):
            batch = seeds[first : first + size]
            parts.append(play(self.task, policy, batch, self.starts, True, threads, _LOCKSTEP))
            self.episodes += len(batch)
            if self.pool.stopped():
                break
        returns = np.concatenate([part.returns for part in parts])
        return returns, np.concatenate([part.observations for part in parts])

    def _race(self, programs: Array, heats: Array, floors: Array, returns: Array) -> None:
        space, pool = self.space, self.pool
        policies = [ProgramPolicy(self.task, space.grammar.decode(p), space.dsl) for p in programs]
        earned, left = np.zeros(len(programs)), np.arange(len(programs))
        for heat, seeds in enumerate(heats):
            racing = [policies[program] for program in left]
            played = play_many(self.task, racing, seeds, self.starts, pool.threads, pool.stopped)
            left = left[: len(played)]
            for program, episodes in zip(left, played, strict=True):
                returns[program, heat] = episodes.returns
                earned[program] += episodes.returns.sum()
                self.episodes += len(seeds)
            left = left[earned[left] >= floors[left, heat]]
