"""The steps that the algorithms are made of. Each updates `values` or `policy` in place."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from synth_engine.arrays import Array
from synth_engine.mdp import kernels
from synth_engine.mdp.chain import Chain
from synth_engine.mdp.linear import exact_values
from synth_engine.mdp.model import Mdp
from synth_engine.mdp.termination import refuse_endless_gain

# Changes below this share of the largest value are rounding errors.
ROUNDING = 32 * float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Step:
    """One pass over the states, or one linear solve."""

    phase: Literal["evaluation", "improvement"]
    # The largest change of a value, the article's Δ.
    error: float
    changed: int = 0


@dataclass
class Estimates:
    """A policy and values for one MDP, on their way to the optimum."""

    mdp: Mdp
    gamma: float
    tolerance: float
    policy: Array
    values: Array
    # The size of the largest value, as of the last pass.
    size: float = 0.0

    @property
    def threshold(self) -> float:
        """The article's θ, raised where the values are too large to be known that closely."""
        return max(self.tolerance, ROUNDING * self.size)

    def sweep(self, chain: Chain, backward: bool = False) -> Step:
        least, greatest, self.size = kernels.sweep(chain.arrays, self.values, self.values, backward)
        return Step("evaluation", max(-least, greatest))

    def greedy_pass(self, out: Array, backward: bool = False) -> Step:
        least, greatest, self.size, changed = kernels.greedy_sweep(
            self.mdp.arrays, self.gamma, self.policy, self.values, out, backward, self.threshold / 2
        )
        if changed and self.gamma == 1:
            refuse_endless_gain(self.mdp, self.policy)
        return Step("improvement", max(-least, greatest), changed)


def evaluate_by_sweeps(estimates: Estimates) -> Iterator[Step]:
    """Sweep in place, from the first state to the last, until no value moves by θ."""
    chain = Chain(estimates.mdp, estimates.gamma).follow(estimates.policy)
    while True:
        step = estimates.sweep(chain)
        yield step
        if step.error < estimates.threshold:
            return


def evaluate_by_linear_solve(estimates: Estimates) -> Iterator[Step]:
    solved = exact_values(estimates.mdp, estimates.gamma, estimates.policy)
    error = float(np.abs(solved - estimates.values).max())
    estimates.values, estimates.size = solved, float(np.abs(solved).max())
    yield Step("evaluation", error)


def evaluate_partly(estimates: Estimates, chain: Chain, sweeps: int) -> Iterator[Step]:
    """Sweep in place a few times, mostly against the direction in which the policy moves.

    A state then reads successors that this same sweep has updated, so news travels far.
    """
    backward_share = chain.follow(estimates.policy).forward_share
    for count in range(sweeps):
        backward = round((count + 1) * backward_share) > round(count * backward_share)
        step = estimates.sweep(chain, backward)
        yield step
        if step.error < estimates.threshold / 2:
            return


def improve(estimates: Estimates) -> Step:
    """Give every state its best action under the present values, which stay as they are."""
    return estimates.greedy_pass(np.empty_like(estimates.values))


def improve_and_back_up(estimates: Estimates, backward: bool = False) -> Step:
    """Give every state its best action and, in place, that action's value."""
    return estimates.greedy_pass(estimates.values, backward)


def action_values(mdp: Mdp, gamma: float, values: Array) -> Array:
    """Q(s, a), as (states, actions)."""
    worth: Array = kernels.row_values(mdp.arrays, gamma, values, np.arange(mdp.rewards.size))
    return worth.reshape(mdp.rewards.shape)
