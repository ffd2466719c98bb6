"""Labelled rows to imitate, and the loss on them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.signature import Output
from synth_engine.machine.lanes import LANES, registers
from synth_engine.machine.losses import Tiles

# Stands in for "no bound": its square still fits a float32.
LARGEST_VALUE = 1e18


@dataclass(frozen=True)
class Dataset:
    """The loss is the weighted mean, over rows and outputs, of the error or the choice's cost."""

    output: Output
    # (rows, inputs)
    inputs: Array
    # (rows, outputs) as a program should give them; for choices, (rows, choices) costs, 0 at best.
    targets: Array
    weights: Array
    error: Literal["squared", "absolute"] = "squared"

    @classmethod
    def of(
        cls,
        output: Output,
        inputs: Array,
        outputs: Array,
        error: Literal["squared", "absolute"] = "squared",
    ) -> Dataset:
        """Rows of equal weight, on which every wrong choice costs 1."""
        targets = np.reshape(outputs, (len(inputs), output.width))
        if output.is_choice:
            targets = (targets != np.arange(len(output.names))).astype(np.float64)
        return cls(output, inputs, targets, np.ones(len(inputs)), error)

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: Array | slice) -> Dataset:
        return replace(
            self, inputs=self.inputs[rows], targets=self.targets[rows], weights=self.weights[rows]
        )

    def _range(self) -> tuple[Array, Array]:
        """What each output is clipped to."""
        if self.output.kind != "continuous":
            return np.array([-LARGEST_VALUE]), np.array([LARGEST_VALUE])
        low, high = np.array(self.output.low), np.array(self.output.high)
        scaled = np.isfinite(low) & np.isfinite(high)
        return np.where(scaled, -1, low).clip(-LARGEST_VALUE), np.where(scaled, 1, high).clip(
            None, LARGEST_VALUE
        )

    def clipped(self) -> Dataset:
        """With targets that a program can reach, where they came from a program's raw outputs."""
        if self.output.is_choice:
            return self
        return replace(self, targets=np.nan_to_num(self.targets).clip(*self._range()))

    def loss(self, outputs: Array) -> float:
        """The plain reference, in float64, for a program's (rows, outputs)."""
        if self.output.is_choice:
            errors = np.take_along_axis(self.targets, outputs.astype(np.intp), axis=1)
        else:
            gaps = np.where(np.isnan(outputs), 0.0, outputs).clip(*self._range()) - self.targets
            errors = np.abs(gaps) if self.error == "absolute" else gaps * gaps
        return float(
            np.einsum("r,ro->", self.weights, errors) / self.weights.sum() / errors.shape[1]
        )

    def fidelity(self, outputs: Array) -> float:
        """The share of choices that agree, or else the share of variance explained."""
        plain = replace(self, weights=np.ones(len(self)), error="squared")
        if self.output.is_choice:
            return 1.0 - replace(plain, targets=self.targets > 0).loss(outputs)
        loss, variance = plain.loss(outputs), float(self.targets.var(axis=0).mean())
        if self.output.kind == "boolean":
            return 1.0 - loss
        return 1.0 - loss / variance if variance > 0 else float(loss == 0)

    def negligible_loss(self) -> float:
        """The loss that float32's rounding alone can cause."""
        error = 0.0 if self.output.is_choice else 1e-6 * float(np.sqrt(np.mean(self.targets**2)))
        return error if self.error == "absolute" else error * error

    def tiles(self, index: int = 0) -> Tiles:
        """The rows for one output, as kernels read them. The outputs' losses add up to `loss`."""
        weights = self.weights / self.weights.sum() / self.output.width
        if self.output.is_choice:
            labels = [np.sqrt(self.targets), np.zeros(len(self))]
        else:
            labels = [self.targets[:, index]]
        rows = np.column_stack([self.inputs, *labels, weights])
        count = -(-len(self) // LANES)
        # Padding repeats real rows, with no weight, so that it holds no values of its own.
        padded = np.resize(rows, (count * LANES, rows.shape[1]))
        padded[len(self) :, -1] = 0
        table = registers(count, rows.shape[1])
        table[:] = (
            padded.clip(-LARGEST_VALUE, LARGEST_VALUE).reshape(count, LANES, -1).transpose(0, 2, 1)
        )
        low, high = self._range()
        absolute = self.error == "absolute" and not self.output.is_choice
        return Tiles(table, float(low[index]), float(high[index]), float(absolute))
