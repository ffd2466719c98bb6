"""Asks the oracle what to do in visited states, and decides how much each of them counts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.extraction.states import States
from synth_engine.oracles.base import Oracle
from synth_engine.search.dataset import Dataset

FIDELITY_ROWS, RETURN_ROWS = 4096, 1024
# Fidelity is measured on the oracle's states, so the programs' own get only this share of rows.
FIDELITY_PROGRAM_SHARE = 0.15
# How often rollouts, where there are any, weigh the states instead of the oracle's own values.
ROLLOUT_SHARE = 0.8
# States within a quarter of a standard deviation of each other count as near-copies.
_CELLS_PER_DEVIATION = 4
_LEAST_WEIGHT = 0.01


@dataclass(frozen=True)
class Labeller:
    task: Task
    oracle: Oracle
    error: Literal["squared", "absolute"]

    def with_actions(self, observations: Array, actions: Array) -> Dataset:
        task = self.task
        inputs, outputs = task.inputs(observations), task.outputs(actions)
        return Dataset.of(task.signature.output, inputs, outputs, self.error)

    def plain(self, observations: Array) -> Dataset:
        """The oracle's actions, every state counting the same."""
        return self.with_actions(observations, self.oracle.act(observations))

    def for_fidelity(self, states: States, rng: np.random.Generator) -> Dataset:
        return self.plain(self._sample(states, FIDELITY_ROWS, FIDELITY_PROGRAM_SHARE, 0.0, rng))

    def for_return(
        self,
        states: States,
        rng: np.random.Generator,
        program_shares: tuple[float, float] = (0.2, 0.6),
        rollouts: Callable[[Array], Array] | None = None,
    ) -> Dataset:
        """Near-copies are thinned, and a state counts by how much its action matters.

        No one weighting suits every task, so each call draws its own and return decides.
        """
        share, thinning = rng.uniform(*program_shares), rng.uniform(0.2, 1.0)
        observations = self._sample(states, RETURN_ROWS, share, thinning, rng)
        dataset = self.plain(observations)
        if rollouts and rng.random() < ROLLOUT_SHARE:
            values: Array | None = rollouts(observations)
        elif not self.task.discrete:
            values = self.oracle.q_values(observations)
        else:
            if (preferences := self.oracle.preferences(observations)) is None:
                return dataset
            regrets = preferences.max(axis=1, keepdims=True) - preferences.astype(np.float64)
            return replace(dataset, targets=_tempered(regrets, rng))
        if values is None:
            return dataset
        return replace(dataset, weights=_tempered(np.ptp(values, axis=1), rng) + _LEAST_WEIGHT)

    def _sample(
        self, states: States, rows: int, share: float, thinning: float, rng: np.random.Generator
    ) -> Array:
        """Draw rows, `share` of them from the programs' states."""
        # Where a program lingers is often where it fails, so its states are thinned less.
        groups = [
            (states.from_oracle, 1 - share, thinning),
            (states.from_programs, share, thinning / 2),
        ]
        observations = np.concatenate([states.from_oracle, states.from_programs])
        chances = []
        for group, part, power in groups:
            if len(group):
                weights = _crowding(self.task.inputs(group), rng) ** -power
                chances.append(part * weights / weights.sum())
        # Systematic sampling: each state is drawn as near its due number of times as can be.
        order = rng.permutation(len(observations))
        due = np.cumsum(np.concatenate(chances)[order])
        marks = (np.arange(rows) + rng.random()) / rows * due[-1]
        return np.asarray(observations[rng.permutation(order[np.searchsorted(due, marks)])])


def _crowding(inputs: Array, rng: np.random.Generator) -> Array:
    """How many of the rows are near-copies of each row."""
    scaled = (inputs - inputs.mean(axis=0)) * _CELLS_PER_DEVIATION / (inputs.std(axis=0) + 1e-12)
    cells = np.floor(scaled + rng.random(inputs.shape[1])).astype(np.int64)
    keys = cells @ rng.integers(2**40, size=inputs.shape[1])
    _, cell_of_row, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return np.asarray(counts[cell_of_row], np.float64)


def _tempered(stakes: Array, rng: np.random.Generator) -> Array:
    """Stakes on a scale of about 1, with outliers pulled in so that a few rows cannot rule."""
    softened = np.nan_to_num(stakes, posinf=1e12) ** rng.uniform(0.3, 0.9)
    usual = np.quantile(softened[softened > 0], 0.9) if softened.any() else 1.0
    return np.asarray(np.minimum(softened / usual, 3.0))
