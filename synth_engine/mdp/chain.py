"""The Markov chain that a policy makes of an MDP, packed so that sweeps read it in order."""

from __future__ import annotations

from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.mdp import kernels
from synth_engine.mdp.model import Mdp


class Chain:
    """Follows a changing policy by copying only the rows whose action changed."""

    def __init__(self, mdp: Mdp, gamma: float, fold: bool = False) -> None:
        self._mdp, self._gamma, self._fold = mdp, gamma, fold
        starts = kernels.make_room(mdp.offsets, mdp.actions)
        room = int(starts[-1])
        stops, earned = np.empty(mdp.states, np.uint32), np.empty(mdp.states)
        self.arrays = starts[:-1], stops, np.empty(room, np.uint32), np.empty(room), earned
        self._policy = np.full(mdp.states, -1)
        self._lean = np.empty(mdp.states)

    def follow(self, policy: Array) -> Chain:
        changed = np.flatnonzero(policy != self._policy)
        rows = changed * self._mdp.actions + policy[changed]
        kernels.copy_rows(self._mdp.arrays, self._gamma, rows, self.arrays, self._fold, self._lean)
        self._policy[:] = policy
        return self

    @property
    def forward_share(self) -> float:
        """How much of the movement leads to later states rather than earlier ones."""
        return float(self._lean.mean())

    @property
    def earned(self) -> Array:
        return self.arrays[4]

    def matrix(self) -> Any:
        """γP as a SciPy array."""
        from scipy.sparse import csr_array

        starts, stops, targets, weights, _ = self.arrays
        lengths = (stops - starts).astype(np.int32)
        offsets = np.concatenate([[0], np.cumsum(lengths)], dtype=np.int32)
        used = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
        return csr_array(
            (weights[used], targets[used].astype(np.int32), offsets), shape=(len(starts),) * 2
        )
