"""A policy's values as the solution of (I − γP) V = r."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.mdp import kernels
from synth_engine.mdp.chain import Chain
from synth_engine.mdp.model import Mdp

ALWAYS_FACTORISED = 1_000
KRYLOV_STEPS = 50
SWEEPS_PER_STEP = 4


def exact_values(mdp: Mdp, gamma: float, policy: Array) -> Array:
    """At γ = 1 the policy must end every episode."""
    chain = Chain(mdp, gamma).follow(policy)
    return solve_system(chain.matrix(), chain.earned)


def solve_system(steps: Any, earned: Array) -> Array:
    from scipy import sparse
    from scipy.sparse.linalg import LinearOperator, bicgstab, splu

    system = sparse.eye_array(len(earned), format="csr") - steps
    values: Array
    if len(earned) > ALWAYS_FACTORISED:
        # This converges at once where transitions jump anywhere or drift one way, and factors
        # would fill in. It is slow only for a local random walk, whose factors stay sparse.
        sweeps = LinearOperator(system.shape, _sweeper(steps), dtype=np.float64)
        with np.errstate(all="ignore"):
            values, _ = bicgstab(system, earned, rtol=1e-15, maxiter=KRYLOV_STEPS, M=sweeps)
            if np.abs(system @ values - earned).max() <= 1e-14 * np.abs(values).max():
                return values
    try:
        values = splu(system.tocsc()).solve(earned)
    except RuntimeError:
        raise PolicyscopeError(
            "Episodes end too rarely for their total reward to be computed. Use a smaller γ."
        ) from None
    return values


def _sweeper(steps: Any) -> Callable[[Array], Array]:
    """A rough inverse of I − steps: a few sweeps from zero, forth and back."""
    offsets, targets = steps.indptr.astype(np.uint32), steps.indices.astype(np.uint32)

    def sweep(earned: Array) -> Array:
        chain = offsets[:-1], offsets[1:], targets, steps.data, np.ascontiguousarray(earned.ravel())
        values = np.zeros(len(earned))
        for count in range(SWEEPS_PER_STEP):
            kernels.sweep(chain, values, values, count % 2 == 1)
        return values

    return sweep
