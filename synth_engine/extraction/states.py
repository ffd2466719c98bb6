"""The states that DAgger has visited."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array

# Beyond these, states are thinned evenly, so that a long run's checkpoint stays small.
MOST_ORACLE_STATES = 16_384
MOST_PROGRAM_STATES = 16_384
MOST_ADDED = 2048


def thinned(rows: Array, most: int) -> Array:
    if len(rows) <= most:
        return rows
    # Episodes are stored in lockstep, so a fixed stride could keep just a few of them.
    return rows[np.sort(np.random.default_rng(len(rows)).choice(len(rows), most, replace=False))]


class States:
    """A view of the arrays in a checkpoint."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self._arrays = arrays
        self.latest = np.empty((0, 0))

    @property
    def from_oracle(self) -> Array:
        return self._arrays["oracle"]

    @property
    def from_programs(self) -> Array:
        return self._arrays["programs"]

    def begin(self, observations: Array) -> None:
        self.latest = self._arrays["oracle"] = thinned(observations, MOST_ORACLE_STATES)
        self._arrays["programs"] = observations[:0]

    def aggregate(self, observations: Array, keep_earlier: bool) -> None:
        self.latest = thinned(observations, MOST_ADDED)
        earlier = self.from_programs if keep_earlier else self.from_programs[:0]
        self._arrays["programs"] = thinned(
            np.concatenate([earlier, self.latest]), MOST_PROGRAM_STATES
        )
