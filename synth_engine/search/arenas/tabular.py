"""The arena of a tabular task, where a program's mean return is computed instead of sampled."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.episodes import play
from synth_engine.envs.policy import Policy
from synth_engine.envs.task import Task
from synth_engine.language.evaluation import evaluate
from synth_engine.mdp.problems import Tabular, tabular_problem
from synth_engine.mdp.returns import expected_returns
from synth_engine.search.arenas.base import Arena
from synth_engine.search.pool import Pool
from synth_engine.search.space import Space

# Beyond this many states times steps, sampling episodes is cheaper.
MOST_STATE_STEPS = 2_000_000
# Decoding and evaluating a program in NumPy takes about as long as this many instructions.
_PROGRAM_WORK = 30_000


def small_table(task: Task) -> Tabular | None:
    problem = tabular_problem(task)
    return problem if problem and len(problem.codes) * task.horizon <= MOST_STATE_STEPS else None


class TabularArena(Arena):
    """Every episode of every heat is credited with the exact mean, so no choice rests on luck."""

    episodes_per_heat, validation_heats, cheap = 1, 32, True

    def __init__(self, task: Task, space: Space, starts: str, pool: Pool) -> None:
        super().__init__(task, space, starts, pool)
        problem = small_table(task)
        assert problem is not None
        self._problem, self._observations = problem, problem.codes[:, None]
        self._inputs = task.inputs(self._observations)

    def visit(self, policy: Policy, heats: Array, count: int | None = None) -> tuple[Array, Array]:
        played = play(self.task, policy, heats.ravel()[:count], record=True)
        self.episodes += len(played.returns)
        mean = self._means(self.task.outputs(policy(self._observations)).T)[0]
        return np.full(len(played.returns), np.float32(mean), np.float64), played.observations

    def _race(self, programs: Array, heats: Array, floors: Array, returns: Array) -> None:
        terms = map(self.space.grammar.decode, programs)
        outputs = [evaluate(term, self._inputs, self.space.dsl)[:, 0] for term in terms]
        self.work += _PROGRAM_WORK * len(programs)
        if outputs:
            returns[:] = self._means(np.nan_to_num(outputs))[:, None, None]

    def _means(self, policies: Array) -> Array:
        distinct, places = np.unique(policies, axis=0, return_inverse=True)
        means, work = expected_returns(self._problem, self.task.horizon, distinct)
        self.work += work
        return np.asarray(means[places])
