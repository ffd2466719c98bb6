"""How a program's outputs become actions, and back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.signature import Output

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl
    from synth_engine.language.program import Program


@dataclass(frozen=True, eq=False)
class Units:
    """For each output: action = offset + factor * clip(output, lowest, highest).

    An output that is NaN counts as 0. Where `whole`, the action is then rounded, half to even.
    """

    lowest: Array
    highest: Array
    offset: Array
    factor: Array
    whole: bool = False

    def clipped(self, outputs: Array) -> Array:
        """The outputs that take effect, as (rows, width)."""
        return self.outputs(self.actions(outputs)) if self.whole else self._within(outputs)

    def actions(self, outputs: Array) -> Array:
        """Flat rows of actions in the environment's units, as float64 (rows, width)."""
        actions = self.offset + self.factor * self._within(outputs)
        return np.asarray(np.rint(actions) if self.whole else actions)

    def outputs(self, actions: Array) -> Array:
        """The outputs with which a program takes these actions, as (rows, width)."""
        rows = np.asarray(actions, dtype=np.float64).reshape(-1, len(self.lowest))
        return np.asarray((rows - self.offset) / np.where(self.factor > 0, self.factor, 1.0))

    def _within(self, outputs: Array) -> Array:
        rows = np.asarray(outputs, dtype=np.float64).reshape(-1, len(self.lowest))
        rows = np.where(rows == rows, rows, 0.0)
        return np.asarray(np.minimum(np.maximum(rows, self.lowest), self.highest))


def units(output: Output, dsl: Dsl | None = None, program: Program | None = None) -> Units:
    """Outputs are in real units, unless the DSL scales them from [−1, 1].

    Give `program` where it may compute a choice as a number instead of picking `a0`, `a1`, ….
    """
    if program is not None:
        output = program.output_for(output)
    zeros, ones = np.zeros(output.width), np.ones(output.width)
    if output.is_choice:
        return Units(zeros, ones * (len(output.names) - 1), ones * output.first, ones, whole=True)
    if not output.low:
        return Units(-np.inf * ones, np.inf * ones, zeros, ones)
    low, high = np.array(output.low, np.float64), np.array(output.high, np.float64)
    whole = output.kind == "integer"
    if not (dsl and dsl.scaled_actions):
        return Units(low, high, zeros, ones, whole)
    bounded = np.isfinite(low) & np.isfinite(high)
    bottom, top = np.where(bounded, low, -1.0), np.where(bounded, high, 1.0)
    return Units(
        np.where(bounded, -1.0, low),
        np.where(bounded, 1.0, high),
        (top + bottom) / 2,
        (top - bottom) / 2,
        whole,
    )
