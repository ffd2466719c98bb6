"""Solving an MDP: where each method starts, when it is cut short, and what it reports."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from synth_engine.arrays import Array
from synth_engine.mdp import algorithms
from synth_engine.mdp.linear import exact_values
from synth_engine.mdp.model import Mdp
from synth_engine.mdp.operators import (
    Estimates,
    Step,
    evaluate_by_linear_solve,
    evaluate_by_sweeps,
    improve,
)
from synth_engine.mdp.settings import Method, SolveSettings
from synth_engine.mdp.termination import terminating_policy
from synth_engine.records import StopCheck, never_stop

ALGORITHMS: dict[Method, Callable[[Estimates], Iterator[Step]]] = {
    "modified": algorithms.modified_policy_iteration,
    "policy": partial(algorithms.policy_iteration, evaluate=evaluate_by_sweeps),
    "linear": partial(algorithms.policy_iteration, evaluate=evaluate_by_linear_solve),
    "value": algorithms.value_iteration,
}

# Called with None before the first step, then after each. It must copy what it keeps.
Watcher = Callable[[Step | None, Estimates], None]


@dataclass(frozen=True, eq=False)
class Solution:
    gamma: float
    values: Array
    policy: Array
    converged: bool
    stop_reason: str
    # Passes over the states of either kind, and how many of them were improvements.
    sweeps: int
    improvements: int


def solve(
    mdp: Mdp,
    settings: SolveSettings,
    should_stop: StopCheck = never_stop,
    watch: Watcher = lambda step, estimates: None,
) -> Solution:
    estimates = _first_estimates(mdp, settings)
    watch(None, estimates)
    sweeps = improvements = 0
    cut_short = ""
    for step in _steps(estimates, settings.method):
        watch(step, estimates)
        sweeps += 1
        improvements += step.phase == "improvement"
        if sweeps >= settings.max_sweeps:
            cut_short = f"reached the limit of {settings.max_sweeps:,} sweeps"
        elif should_stop():
            cut_short = "stopped"
        if cut_short:
            break
    settled = "no action changed" if settings.method in ("policy", "linear") else "no value moved"
    return Solution(
        gamma=settings.gamma,
        values=estimates.values,
        policy=estimates.policy,
        converged=not cut_short,
        stop_reason=cut_short or settled,
        sweeps=sweeps,
        improvements=improvements,
    )


def error_bound(mdp: Mdp, solution: Solution) -> float | None:
    """How far any value can be from the optimum. At γ = 1 one backup proves no bound."""
    if solution.gamma == 1:
        return None
    without_ties = Estimates(mdp, solution.gamma, 0.0, solution.policy.copy(), solution.values)
    return improve(without_ties).error / (1 - solution.gamma)


def _steps(estimates: Estimates, method: Method) -> Iterator[Step]:
    yield from ALGORITHMS[method](estimates)
    if estimates.gamma == 1 and method != "linear":
        # Without discounting, small changes do not prove that the values are close.
        yield from ALGORITHMS["linear"](estimates)


def _first_estimates(mdp: Mdp, settings: SolveSettings) -> Estimates:
    gamma = settings.gamma
    # Rewards in tiny units must not all count as ties.
    largest = float(mdp.rewards.max())
    if largest < 1:
        largest = float(np.abs(mdp.rewards[mdp.offered]).max()) or 1.0
    tolerance = settings.tolerance * min(1.0, largest)
    if gamma == 1:
        policy = terminating_policy(mdp)
        values = exact_values(mdp, gamma, policy)
    elif settings.method == "modified":
        policy = mdp.rewards.argmax(axis=1)
        worst = np.take_along_axis(mdp.rewards, policy[:, None], axis=1).min()
        values = np.full(mdp.states, min(worst, 0.0) / (1 - gamma))
    else:
        policy, values = mdp.offered.argmax(axis=1), np.zeros(mdp.states)
    values[mdp.terminal] = mdp.rewards[mdp.terminal, 0]
    return Estimates(mdp, gamma, tolerance, policy, values, float(np.abs(values).max()))
