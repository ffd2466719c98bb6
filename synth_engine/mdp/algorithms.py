"""Policy iteration and its relatives. Each yields its steps, and returns once it has converged."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count

from synth_engine.mdp.chain import Chain
from synth_engine.mdp.extrapolation import iterate_while_mixing
from synth_engine.mdp.operators import (
    Estimates,
    Step,
    evaluate_by_linear_solve,
    evaluate_partly,
    improve,
    improve_and_back_up,
)

Evaluation = Callable[[Estimates], Iterator[Step]]

# An improvement costs about one sweep per action. This keeps it to a third of the work.
SWEEPS_PER_ACTION = 2
# A linear solve of n states costs about this many sweeps times √n, and at least the second number.
SOLVE_COST, LEAST_SOLVE_COST = 5, 500


def policy_iteration(estimates: Estimates, evaluate: Evaluation) -> Iterator[Step]:
    """Alternate evaluation and improvement until no action changes."""
    while True:
        yield from evaluate(estimates)
        step = improve(estimates)
        yield step
        if not step.changed:
            return


def value_iteration(estimates: Estimates) -> Iterator[Step]:
    """Give every state the value of its best action until no value moves."""
    while True:
        step = improve_and_back_up(estimates)
        yield step
        if step.error < estimates.threshold:
            return


def modified_policy_iteration(estimates: Estimates) -> Iterator[Step]:
    """Value iteration, with a few cheap sweeps of evaluation after each improvement.

    The values must start below the optimum; they then rise to it.
    """
    if (yield from iterate_while_mixing(estimates)):
        return
    mdp = estimates.mdp
    chain = Chain(mdp, estimates.gamma, fold=True)
    sweeps = SWEEPS_PER_ACTION * mdp.actions
    rounds_per_solve = max(int(SOLVE_COST * mdp.states**0.5), LEAST_SOLVE_COST) // sweeps
    for rounds in count(1):
        step = improve_and_back_up(estimates, backward=rounds % 2 == 0)
        yield step
        if step.error < estimates.threshold:
            return
        if rounds % rounds_per_solve:
            yield from evaluate_partly(estimates, chain, sweeps)
        else:
            # With γ very close to 1, sweeps alone would crawl.
            yield from evaluate_by_linear_solve(estimates)
