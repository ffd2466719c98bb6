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
ROUNDS_PER_LINEAR_SOLVE = 100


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
    for rounds in count(1):
        step = improve_and_back_up(estimates, backward=rounds % 2 == 0)
        yield step
        if step.error < estimates.threshold:
            return
        if rounds % ROUNDS_PER_LINEAR_SOLVE:
            yield from evaluate_partly(estimates, chain, SWEEPS_PER_ACTION * mdp.actions)
        else:
            # With γ very close to 1, sweeps alone would crawl.
            yield from evaluate_by_linear_solve(estimates)
