"""A short cut for MDPs that never end and soon forget where they started.

If a synchronous backup moves every value by between `least` and `greatest`, all the backups still
to come add between γ/(1 − γ) times those two (MacQueen's bounds). In a chain that mixes quickly
the two meet after a few sweeps, long before the values would settle, and the rest is added at once.
"""

from __future__ import annotations

from collections.abc import Generator

import numpy as np

from synth_engine.arrays import Array
from synth_engine.mdp import kernels
from synth_engine.mdp.chain import Chain
from synth_engine.mdp.operators import Estimates, Step

# Mixing counts as quick while this many sweeps halve the gap between the bounds.
PATIENCE = 5


class Rivals:
    """The actions that the policy does not take.

    One that lost by some amount cannot win until the values have drifted apart by that amount, so
    it is not looked at until then.
    """

    def __init__(self, estimates: Estimates) -> None:
        self._estimates = estimates
        rewards, taken = estimates.mdp.rewards, estimates.policy[:, None]
        self._due = np.take_along_axis(rewards, taken, axis=1) - rewards
        np.put_along_axis(self._due, taken, np.inf, axis=1)
        self._seen, self._drift = np.zeros(len(rewards)), 0.0

    def challenge(self, backed_up: Array) -> int:
        """Improve the policy, and with it `backed_up`, the policy's backup of the values."""
        now = self._estimates
        self._drift += float(np.ptp(now.values - self._seen))
        self._seen[:] = now.values
        model, due, margin = now.mdp.arrays, self._due.ravel(), now.threshold / 2
        return kernels.challenge(
            model, now.gamma, now.policy, now.values, backed_up, due, self._drift, margin
        )


def iterate_while_mixing(estimates: Estimates) -> Generator[Step, None, bool]:
    """Modified policy iteration with synchronous backups. True if it converged."""
    mdp, gamma = estimates.mdp, estimates.gamma
    if mdp.can_end.any():
        return False
    chain, rivals = Chain(mdp, gamma).follow(estimates.policy), Rivals(estimates)
    backed_up = np.empty(mdp.states)
    gaps: list[float] = []
    precision = 0.2
    while True:
        values = estimates.values
        least, greatest, estimates.size = kernels.sweep(chain.arrays, values, backed_up, False)
        gaps.append(greatest - least)
        step = Step("evaluation", gaps[-1])
        converged, stalled = False, len(gaps) > PATIENCE and gaps[-1] > gaps[-1 - PATIENCE] / 2
        # The middle of the bounds is off by only half their gap.
        close = gaps[-1] < 2 * estimates.threshold
        if close or gaps[-1] < precision * gaps[0]:
            changed = rivals.challenge(backed_up)
            chain.follow(estimates.policy)
            converged = close and not changed
            gaps = [float(np.ptp(backed_up - values))]
            step = Step("improvement", gaps[0], changed)
            # The fewer actions changed, the likelier this policy is the last, and worth knowing.
            precision = (changed / mdp.states) ** 0.5 / 2
        if step.phase == "improvement" or stalled:
            # Short of the end, the lower bound keeps the values below the optimum.
            backed_up += ((least + greatest) / 2 if converged else least) * gamma / (1 - gamma)
        estimates.values, backed_up = backed_up, values
        yield step
        if converged or stalled:
            return converged
