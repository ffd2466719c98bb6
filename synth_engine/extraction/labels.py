"""Asks the oracle what to do in visited states, and decides how much each of them counts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.extraction.states import States
from synth_engine.oracles.base import Oracle
from synth_engine.search.dataset import Dataset

# States within a quarter of a standard deviation of each other count as near-copies.
_CELLS_PER_DEVIATION = 4


@dataclass(frozen=True)
class Labeller:
    task: Task
    oracle: Oracle
    error: Literal["squared", "absolute"]

    def plain(self, observations: Array) -> Dataset:
        """The oracle's actions, every state counting the same."""
        task = self.task
        outputs = task.outputs(self.oracle.act(observations))
        return Dataset.of(task.signature.output, task.inputs(observations), outputs, self.error)

    def for_fidelity(self, states: States, rng: np.random.Generator) -> Dataset:
        return self.plain(self._sample(states, 4096, 0.2, 0.0, rng))

    def for_return(self, states: States, rng: np.random.Generator) -> Dataset:
        """Near-copies are thinned, and an error costs what it is thought to lose."""
        observations = self._sample(states, 1024, 0.4, 0.8, rng)
        dataset = self.plain(observations)
        if self.task.discrete:
            if (preferences := self.oracle.preferences(observations)) is not None:
                regrets = (preferences.max(axis=1, keepdims=True) - preferences).astype(np.float64)
                return replace(dataset, targets=_tempered(regrets))
        elif (values := self.oracle.q_values(observations)) is not None:
            return replace(dataset, weights=_tempered(np.ptp(values, axis=1)) + 0.01)
        return dataset

    def _sample(
        self, states: States, rows: int, share: float, thinning: float, rng: np.random.Generator
    ) -> Array:
        """Draw rows, `share` of them from the programs' states."""
        groups = [(states.from_oracle, 1 - share), (states.from_programs, share)]
        observations = np.concatenate([group for group, _ in groups])
        chances = []
        for group, part in groups:
            if len(group):
                weights = (
                    _crowding(self.task.inputs(group), rng) ** -thinning
                    if thinning
                    else np.ones(len(group))
                )
                chances.append(part * weights / weights.sum())
        # Systematic sampling: each state is drawn as near its due number of times as can be.
        order = rng.permutation(len(observations))
        due = np.cumsum(np.concatenate(chances)[order])
        marks = (np.arange(rows) + rng.random()) / rows * due[-1]
        return observations[rng.permutation(order[np.searchsorted(due, marks)])]


def _crowding(inputs: Array, rng: np.random.Generator) -> Array:
    """How many of the rows are near-copies of each row."""
    scale = _CELLS_PER_DEVIATION / (inputs.std(axis=0) + 1e-12)
    cells = np.floor(inputs * scale + rng.random(len(scale))).astype(np.int64)
    keys = cells @ rng.integers(2**40, size=len(scale))
    _, cell_of_row, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return np.asarray(counts[cell_of_row], np.float64)


def _tempered(stakes: Array) -> Array:
    """Stakes on a scale of about 1, with outliers pulled in so that a few rows cannot rule."""
    softened = np.nan_to_num(stakes, posinf=1e12) ** 0.7
    usual = np.quantile(softened[softened > 0], 0.9) if softened.any() else 1.0
    return np.asarray(np.minimum(softened / usual, 3.0))
