"""Labels that respect the requirements, so that imitation does not pull against them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.repairing import nearest_allowed
from synth_engine.checking.requirements import Requirement
from synth_engine.extraction.labels import PROBES, Labels
from synth_engine.search.dataset import Dataset
from synth_engine.steering.guards import Guards


class SteeredLabels(Labels):
    """A guard does to a program what it would do to the oracle, so only the rest need repairs."""

    def __init__(self, plain: Labels, guards: Guards, unguarded: Sequence[Requirement]) -> None:
        super().__init__(plain.task, plain.oracle, plain.space, plain.arrays)
        self.guards, self.unguarded = guards, unguarded

    def probe(self, observations: Array) -> None:
        """Add rows that no episode need visit."""
        if self.oracle and not self.oracle.has_memory and len(observations):
            probes = self.arrays["probes"]
            rows = self._packed(observations, self.oracle.act(observations)).astype(probes.dtype)
            self.arrays["probes"] = np.concatenate([rows, probes])[:PROBES]

    def _packed(self, observations: Array, actions: Array, derived: Array | None = None) -> Array:
        actions = nearest_allowed(self.task, self.unguarded, observations, actions)
        return super()._packed(observations, actions, derived)

    def _dataset(self, rows: Array) -> Dataset:
        dataset = super()._dataset(rows)
        if dataset.output.is_choice:
            return dataset
        scale = self.guards.narrowed(dataset.units)
        targets = dataset.targets.clip(scale.lowest, scale.highest)
        return replace(dataset, targets=targets, scaling=scale)
