"""Rows of inputs that know which row came before, as a program with memory needs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.program import Program


@dataclass(frozen=True)
class Steps:
    inputs: Array
    # How many steps of its episode came before each row, and the row of the last of them, or -1.
    ages: Array
    before: Array

    @classmethod
    def of_episodes(cls, inputs: Array, lengths: Array) -> Steps:
        rows = np.arange(len(inputs))
        ages = rows - np.repeat(np.cumsum(lengths) - lengths, lengths)
        return cls(inputs, ages, np.where(ages > 0, rows - 1, -1))

    @classmethod
    def following(cls, history: Array, inputs: Array) -> Steps:
        """The start of an episode, then rows that could each be its next step."""
        ages = np.minimum(np.arange(len(history) + len(inputs)), len(history))
        return cls(np.concatenate([history, inputs]), ages, ages - 1)

    def values(self, program: Program) -> Array:
        """The program's outputs on each row."""
        if not program.has_memory:
            return program.step(self.inputs)[0]
        # The spare last row, which -1 finds, stays the memory of a new episode.
        memory = program.start(len(self.ages) + 1)
        values = np.empty((len(self.ages), len(program.outputs)))
        order = np.argsort(self.ages, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(self.ages[order])) + 1):
            values[rows], memory[rows] = program.step(self.inputs[rows], memory[self.before[rows]])
        return values
