"""A policy's values as the solution of (I − γP) V = r."""

from __future__ import annotations

from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.mdp.chain import Chain
from synth_engine.mdp.model import Mdp

ALWAYS_FACTORISED = 1_000
KRYLOV_STEPS = 100


def exact_values(mdp: Mdp, gamma: float, policy: Array) -> Array:
    """At γ = 1 the policy must end every episode."""
    chain = Chain(mdp, gamma).follow(policy)
    return solve_system(chain.matrix(), chain.earned)


def solve_system(steps: Any, earned: Array) -> Array:
    from scipy import sparse
    from scipy.sparse.linalg import bicgstab, splu

    system = sparse.eye_array(len(earned), format="csr") - steps
    values: Array
    if len(earned) > ALWAYS_FACTORISED:
        # Where transitions jump anywhere, factors would fill in but this converges at once.
        # Where they are local, it is the other way round.
        with np.errstate(all="ignore"):
            values, _ = bicgstab(system, earned, rtol=1e-15, maxiter=KRYLOV_STEPS)
            if np.abs(system @ values - earned).max() <= 1e-14 * np.abs(values).max():
                return values
    try:
        values = splu(system.tocsc()).solve(earned)
    except RuntimeError:
        raise PolicyscopeError(
            "Episodes end too rarely for their total reward to be computed. Use a smaller γ."
        ) from None
    return values
