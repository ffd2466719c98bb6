"""The mean return of a policy on a tabular task, exactly: no episode is played."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.mdp import kernels
from synth_engine.mdp.operators import action_values
from synth_engine.mdp.problems import Tabular


def expected_returns(problem: Tabular, horizon: int, policies: Array) -> tuple[Array, int]:
    """For (policies, states) action indices. Also gives the number of transitions read."""
    policies = np.clip(policies, 0, problem.mdp.actions - 1).astype(np.int64)
    model, final = problem.mdp.arrays, _final_values(problem)
    return kernels.play_out(model, _discount(problem), problem.start, final, horizon, policies)


def best_possible_return(problem: Tabular, horizon: int) -> float:
    """The most that any policy earns on average, even one that counts the steps left."""
    returns = _final_values(problem)
    for _ in range(horizon):
        returns = action_values(problem.mdp, _discount(problem), returns).max(axis=1)
    return float(problem.start @ returns)


def _discount(problem: Tabular) -> float:
    return 1.0 if problem.gamma is None else problem.gamma


def _final_values(problem: Tabular) -> Array:
    """A terminal state's value is collected on arriving, even with no step left."""
    return np.where(problem.mdp.terminal, problem.mdp.rewards[:, 0], 0.0)
