"""How far a policy is from the best possible, where a solved MDP says what that is."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.policy import Policy
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.mdp.chain import Chain
from synth_engine.mdp.linear import solve_system
from synth_engine.mdp.model import Mdp
from synth_engine.mdp.operators import action_values
from synth_engine.mdp.problems import Tabular, tabular_problem
from synth_engine.mdp.termination import endless_states, may_reach
from synth_engine.oracles.tabular import SolvedOracle

# A policy is optimal if it falls short by less than this share of the optimal values that it starts
# from. It is above the solver's own error at the default tolerance.
SHORTFALL = 1e-7


@dataclass(frozen=True)
class ExactValue:
    # Discounted, from the start distribution. None at γ = 1 if an episode may never end.
    value: float | None
    best: float
    optimal: bool
    gamma: float
    # The mean return within the task's time limit.
    expected_return: float


def exact_value(best: SolvedOracle, policy: Policy) -> ExactValue:
    """A policy's value on a tabular task, beside the optimum at the solution's γ."""
    task, problem = best.task, _problem(best.task)
    mdp, observations = problem.mdp, problem.codes[:, None]
    chosen = np.asarray(policy(observations), np.int64).ravel() - task.signature.output.first
    chosen = np.clip(chosen, 0, mdp.actions - 1)
    start = _start(mdp)
    used = start > 0
    value = float(start[used] @ policy_values(mdp, best.gamma, chosen)[used])
    optimal_values = policy_values(
        mdp, best.gamma, best.act(observations) - task.signature.output.first
    )
    optimum = float(start @ optimal_values)
    chain = Chain(mdp, _discount(problem)).follow(chosen)
    steps, returns = chain.matrix(), _final_values(mdp)
    for _ in range(task.horizon):
        returns = chain.earned + steps @ returns
    return ExactValue(
        value=None if np.isnan(value) else value,
        best=optimum,
        optimal=optimum - value <= SHORTFALL * float(start @ np.abs(optimal_values)),
        gamma=best.gamma,
        expected_return=float(start @ returns),
    )


@lru_cache(maxsize=32)
def best_possible_return(task: Task) -> float:
    """The most that any policy earns on average within the time limit, even one with a clock."""
    problem = _problem(task)
    returns = _final_values(problem.mdp)
    for _ in range(task.horizon):
        returns = action_values(problem.mdp, _discount(problem), returns).max(axis=1)
    return float(_start(problem.mdp) @ returns)


def policy_values(mdp: Mdp, gamma: float, policy: Array) -> Array:
    """By a linear solve. At γ = 1, NaN wherever the episode may never end."""
    chain = Chain(mdp, gamma).follow(policy)
    steps = chain.matrix()
    if gamma < 1:
        return solve_system(steps, chain.earned)
    sound = np.flatnonzero(~may_reach(steps, endless_states(mdp, policy)))
    values = np.full(mdp.states, np.nan)
    if len(sound):
        values[sound] = solve_system(steps[sound][:, sound], chain.earned[sound])
    return values


def _problem(task: Task) -> Tabular:
    if problem := tabular_problem(task):
        return problem
    raise PolicyscopeError(f"{task.env_id} has no table of transitions, so no value is exact.")


def _start(mdp: Mdp) -> Array:
    return np.full(mdp.states, 1 / mdp.states) if mdp.start is None else mdp.start


def _discount(problem: Tabular) -> float:
    return 1.0 if problem.gamma is None else problem.gamma


def _final_values(mdp: Mdp) -> Array:
    """A terminal state's value is collected on arriving, even with no step left."""
    return np.where(mdp.terminal, mdp.rewards[:, 0], 0.0)
