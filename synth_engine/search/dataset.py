"""Labelled rows to imitate, and the loss on them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.signature import Output
from synth_engine.language.units import Units, units
from synth_engine.machine.lanes import LANES, registers
from synth_engine.machine.losses import ABSOLUTE, ROUNDED, SQUARED, Tiles
from synth_engine.records import Agreement

# Stands in for "no bound" in the kernels: its square still fits a float32.
_LARGEST = 1e18
# A target that hardly varies is judged as if it varied by this share of its range, or as if this
# share of the choices differed.
_LEAST_SPREAD, _LEAST_CHOICES = 0.01, 0.02


@dataclass(frozen=True, eq=False)
class Dataset:
    """The loss is the weighted mean, over rows and outputs, of the error or the choice's cost."""

    output: Output
    # (rows, inputs)
    inputs: Array
    # (rows, outputs) as a program should give them; for choices, (rows, choices) costs, 0 at best.
    targets: Array
    weights: Array
    error: Literal["squared", "absolute"] = "squared"
    # What outputs are clipped to, if not the output's own bounds.
    scaling: Units | None = None
    # If the rows are whole episodes in order: whether each row starts one.
    first: Array | None = None

    @classmethod
    def of(
        cls,
        output: Output,
        inputs: Array,
        outputs: Array,
        error: Literal["squared", "absolute"] = "squared",
        scaling: Units | None = None,
        first: Array | None = None,
    ) -> Dataset:
        """Rows of equal weight, on which every wrong choice costs 1."""
        targets = np.reshape(outputs, (len(inputs), output.width)).astype(np.float64)
        if output.is_choice:
            targets = (targets != np.arange(len(output.names))).astype(np.float64)
        return cls(output, inputs, targets, np.ones(len(inputs)), error, scaling, first)

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: Array | slice) -> Dataset:
        inputs, targets, weights = self.inputs[rows], self.targets[rows], self.weights[rows]
        return replace(self, inputs=inputs, targets=targets, weights=weights, first=None)

    def labelled(self, outputs: Array) -> Dataset:
        """The leading rows, with these outputs as their targets."""
        inputs = self.inputs[: len(outputs)]
        return Dataset.of(self.output, inputs, outputs[: len(inputs)], "squared", self.scaling)

    @cached_property
    def units(self) -> Units:
        return self.scaling or units(self.output)

    @cached_property
    def _counting(self) -> float:
        if self.output.is_choice:
            return SQUARED
        is_whole = self.units.whole and (self.units.factor == 1).all()
        return ROUNDED if is_whole else ABSOLUTE if self.error == "absolute" else SQUARED

    def _errors(self, gaps: Array) -> Array:
        return gaps * gaps if self._counting == SQUARED else np.abs(gaps)

    @cached_property
    def emphasis(self) -> Array:
        """Each output's weight, so that Watts do not drown out a valve that opens from 0 to 1."""
        if self.output.width == 1 or self.units.whole:
            return np.ones(self.output.width) / self.output.width
        ranges = self.units.highest - self.units.lowest
        sizes = np.where(np.isfinite(ranges), ranges, 4 * self.targets.std(axis=0))
        return np.asarray(
            self._errors(sizes.max() / np.where(sizes > 0, sizes, np.inf)) / len(sizes)
        )

    def loss(self, outputs: Array) -> float:
        """The plain reference, in float64, for a program's (rows, outputs)."""
        if self.output.is_choice:
            errors = np.take_along_axis(self.targets, outputs.astype(np.intp), axis=1)
        else:
            with np.errstate(over="ignore"):
                errors = self._errors(self.units.clipped(outputs) - self.targets).clip(None, 1e300)
        return float(self.weights @ errors @ self.emphasis / self.weights.sum())

    @cached_property
    def spread(self) -> float:
        """The loss of the best constant, which is what a program has to explain. Never 0."""
        shares = self.weights / self.weights.sum()
        if self.output.is_choice:
            return max(float((shares @ self.targets).min()), _LEAST_CHOICES)
        loss = self.loss(np.broadcast_to(shares @ self.targets, self.targets.shape))
        ranges = np.nan_to_num(self.units.highest - self.units.lowest, posinf=0.0)
        least = float(self._errors(_LEAST_SPREAD * ranges) @ self.emphasis)
        return max(loss, least if self.output.is_action else 0.0) or 1.0

    def fidelity(self, outputs: Array) -> float:
        """The share of choices that agree, or else the share of variance explained."""
        plain = replace(self, weights=np.ones(len(self)), error="squared")
        if self.output.is_choice:
            return 1.0 - replace(plain, targets=self.targets > 0).loss(outputs)
        if self.units.whole or self.output.kind == "boolean":
            return float(np.mean(self.units.clipped(outputs) == self.targets))
        loss, variance = plain.loss(outputs), float(self.targets.var(axis=0) @ plain.emphasis)
        return max(1.0 - loss / variance, -1e300) if variance > 0 else float(loss == 0)

    def agreement(self, outputs: Array) -> tuple[Agreement, ...]:
        """For each choice that the rows have. A continuous output has none."""
        names, output = self.output.names, self.output
        if output.is_choice:
            wanted, given = self.targets.argmin(axis=1)[:, None], outputs
        elif self.units.whole:
            wanted, given = self.targets, self.units.clipped(outputs)
        else:
            return ()
        return tuple(
            Agreement(
                names[int(value)] if output.is_choice else f"{names[k]} = {value:g}",
                float(np.mean(column == value)),
                float(np.mean(given[column == value, k] == value)),
            )
            for k, column in enumerate(wanted.T)
            for value in np.unique(column)
        )

    def negligible_loss(self) -> float:
        """The loss that counts as an exact fit: errors a millionth of the targets' spread."""
        if self.output.is_choice:
            return 0.0
        return self.spread * (1e-12 if self._counting == SQUARED else 1e-6)

    @cached_property
    def tiles(self) -> Tiles:
        """The rows as kernels read them, for whole programs."""
        return self._tiles(list(range(self.output.width)))

    @cached_property
    def part_tiles(self) -> list[Tiles]:
        """The same for each output alone. Their losses add up to `loss`."""
        width = self.output.width
        return [self._tiles([index]) for index in range(width)] if width > 1 else [self.tiles]

    @cached_property
    def choice_tiles(self) -> Tiles:
        """`tiles`, but a choice reads as its number and not as its cost."""
        if not self.output.is_choice:
            return self.tiles
        numbers = np.broadcast_to(np.arange(len(self.output.names)), self.targets.shape)
        return replace(self, targets=numbers**2.0).tiles

    def _tiles(self, outputs: list[int]) -> Tiles:
        count, weights = -(-len(self) // LANES), self.weights / self.weights.sum()
        if self.output.is_choice:
            labels = [np.sqrt(self.targets), np.zeros(len(self)), weights]
            ranges = np.array([[-np.inf, np.inf]])
        else:
            labels = [c for k in outputs for c in (self.targets[:, k], weights * self.emphasis[k])]
            ranges = np.column_stack([self.units.lowest, self.units.highest])[outputs]
        rows = np.column_stack([self.inputs, *labels]).clip(-_LARGEST, _LARGEST)
        # Padding repeats real rows, with no weight, so that it holds no values of its own.
        padded = np.resize(rows, (count * LANES, rows.shape[1]))
        padded[len(self) :, 1 - 2 * len(outputs) :: 2] = 0
        table = registers(count, rows.shape[1])
        table[:] = padded.reshape(count, LANES, -1).transpose(0, 2, 1)
        return Tiles(table, ranges.clip(-_LARGEST, _LARGEST), self._counting)
