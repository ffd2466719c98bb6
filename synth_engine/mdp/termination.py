"""What γ = 1 needs. The optimum is then taken over the policies that end every episode.

The solvers start from such a policy and its exact values, and change an action only for a gain.
Values then only rise, and a policy can stop terminating only by entering a loop that earns reward.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.mdp import kernels
from synth_engine.mdp.chain import Chain
from synth_engine.mdp.model import Mdp


def terminating_policy(mdp: Mdp) -> Array:
    """A policy that ends every episode: each state's action may bring the end a step closer."""
    steps = kernels.steps_to_end(mdp.offsets, mdp.successors, mdp.can_end)
    if not steps.any():
        raise PolicyscopeError(
            "This MDP has no terminal state, so at γ = 1 no policy terminates. Use a γ below 1."
        )
    if not steps.all():
        raise PolicyscopeError(
            f"No policy terminates from state '{mdp.name_of(int(steps.argmin()))}', which cannot "
            "reach a terminal state. At γ = 1 its rewards never end. Make it terminal, or use a "
            "γ below 1."
        )
    counts = np.diff(mdp.offsets)
    nearest = np.full(len(counts), np.inf)
    nearest[counts > 0] = np.minimum.reduceat(
        steps.astype(np.int32)[mdp.successors], mdp.offsets[:-1][counts > 0].astype(np.int64)
    )
    closer = mdp.can_end | (nearest.reshape(mdp.rewards.shape) < steps[:, None])
    # Of those, the best on average: one that only slips closer could take ages to arrive.
    costless = (*mdp.arrays[:3], np.zeros_like(mdp.rewards))
    expected = kernels.row_values(costless, 1.0, steps.astype(np.float64), np.arange(len(counts)))
    policy: Array = np.where(closer, expected.reshape(closer.shape), np.inf).argmin(axis=1)
    return policy


def endless_states(mdp: Mdp, policy: Array) -> Array:
    """Where the policy has no chance of ever ending the episode."""
    steps = Chain(mdp, 1.0).follow(policy).matrix()
    return ~may_reach(steps, mdp.can_end[np.arange(mdp.states), policy])


def may_reach(steps: Any, goals: Array) -> Array:
    """The states from which a chain with this sparse matrix can come to one of `goals`."""
    starts, targets = steps.indptr.astype(np.uint32), steps.indices.astype(np.uint32)
    reaching: Array = kernels.steps_to_end(starts, targets, goals.reshape(-1, 1)) > 0
    return reaching


def refuse_endless_gain(mdp: Mdp, policy: Array) -> None:
    endless = endless_states(mdp, policy)
    if endless.any():
        raise PolicyscopeError(
            f"From state '{mdp.name_of(int(endless.argmax()))}' a policy can earn reward forever "
            "without terminating, so at γ = 1 no best policy exists. Use a γ below 1."
        )
