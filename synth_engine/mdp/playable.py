"""The states of a tabular task in which a policy has something to choose."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.mdp.problems import Tabular, tabular_problem


def idle_states(problem: Tabular) -> Array:
    """Terminal states, and goals that list actions though every way into them ends the episode."""
    mdp, table = problem.mdp, problem.transitions
    idle = mdp.terminal.copy()
    elsewhere = (table.successor != table.state) & (table.probability > 0)
    goals = np.setdiff1d(table.successor[elsewhere & table.ends], mdp.successors)
    idle[goals if mdp.start is None else goals[mdp.start[goals] == 0]] = True
    return idle


def has_choice(task: Task, observations: Array) -> Array:
    """False for an idle state, and for a wall: a number that is no state at all."""
    codes = _codes_with_choice(task)
    if codes is None:
        return np.ones(len(observations), bool)
    return np.isin(np.ravel(observations), codes)


@lru_cache(maxsize=8)
def _codes_with_choice(task: Task) -> Array | None:
    problem = tabular_problem(task)
    return problem.codes[~idle_states(problem)] if problem else None
