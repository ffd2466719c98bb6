"""How far a policy is from the best possible, where a solved MDP says what that is."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.policy import Policy
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.mdp import returns
from synth_engine.mdp.chain import Chain
from synth_engine.mdp.linear import solve_system
from synth_engine.mdp.model import Mdp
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
    first, used = task.signature.output.first, problem.start > 0
    chosen = np.clip(np.asarray(policy(observations), np.int64).ravel() - first, 0, mdp.actions - 1)
    own, optimal = (
        policy_values(mdp, best.gamma, actions)[used]
        for actions in (chosen, best.act(observations) - first)
    )
    value, optimum, size = np.array([own, optimal, np.abs(optimal)]) @ problem.start[used]
    return ExactValue(
        value=None if np.isnan(value) else float(value),
        best=float(optimum),
        optimal=bool(optimum - value <= SHORTFALL * size),
        gamma=best.gamma,
        expected_return=float(returns.expected_returns(problem, task.horizon, chosen[None])[0][0]),
    )


@lru_cache(maxsize=32)
def best_possible_return(task: Task) -> float:
    return returns.best_possible_return(_problem(task), task.horizon)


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
