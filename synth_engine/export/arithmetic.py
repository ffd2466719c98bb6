"""What the exported C computes, operation by operation, in either precision.

Sums, products, quotients and square roots are the same to the last bit. In single precision the
other functions are rounded correctly here, and a maths library may be a last bit or two away.
"""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.export.options import Options, action_numbers, nan_action
from synth_engine.language.lowering import lower
from synth_engine.language.printing import number_text
from synth_engine.language.program import as_columns
from synth_engine.language.signature import Signature
from synth_engine.language.terms import Term
from synth_engine.language.units import units

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl

# The primitives whose last bits depend on the maths library.
APPROXIMATE = frozenset({"sin", "cos", "tanh", "exp", "log", "pow", "atan2"})


def _rounded(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *values: np.asarray(function(*values, dtype=np.float64), np.float32)


_SINGLE = SimpleNamespace(
    abs=np.abs,
    rint=np.rint,
    sqrt=np.sqrt,
    where=lambda mask, a, b: np.where(mask, np.asarray(a, np.float32), np.asarray(b, np.float32)),
    **{n: _rounded(getattr(np, n)) for n in ("sin", "cos", "tanh", "exp", "log", "arctan2")},
)


class Arithmetic:
    """A program with its clipping, scaling and action for NaN, in the chosen precision."""

    def __init__(self, term: Term, signature: Signature, dsl: Dsl | None, options: Options) -> None:
        self.signature, self.program = signature, lower(term, dsl)
        self.output = self.program.output_for(signature.output)
        self.real: Any = np.float32 if options.precision == "float" else np.float64
        with np.errstate(over="ignore"):
            self._check_constants()
            scaling = units(self.output, dsl)
            self.lowest, self.highest = self._inside(scaling.lowest, scaling.highest)
            self.offset = scaling.offset.astype(self.real)
            self.factor = scaling.factor.astype(self.real)
            self.low, self.high = self._inside(*map(np.array, (self.output.low, self.output.high)))
        self.on_nan = np.array(nan_action(signature.output, options.on_nan), self.real)
        if self.output.low:
            self.on_nan = self.on_nan.clip(self.low, self.high)

    @property
    def is_exact(self) -> bool:
        """Whether every machine with IEEE arithmetic gives the same bits."""
        return APPROXIMATE.isdisjoint(line.operation for line in self.program.lines)

    def step(self, inputs: Array, memory: Array) -> tuple[Array, Array]:
        """As `Program.step`, but it gives what the C function writes to `action` or returns."""
        program, xp = self.program, _SINGLE if self.real is np.float32 else np
        with np.errstate(all="ignore"):
            columns, cells = np.asarray(inputs, self.real).T, memory.T[1:].astype(self.real)
            values = program.values(xp, columns, cells, memory[:, 0] == 0, self.real)
            outputs, kept = program.results(values)
            results = self._results(as_columns(outputs, len(inputs)).astype(self.real))
        after = as_columns([1.0, *kept], len(inputs))
        if self.output.is_action:
            unread = np.isnan(columns[list(program.inputs)]).any(axis=0)
            results[unread], after[unread] = self.on_nan, memory[unread]
        return results.astype(np.float64), after

    def _results(self, outputs: Array) -> Array:
        output = self.output
        if output.is_choice:
            numbers = map(float, output.names) if output.is_numbered else action_numbers(output)
            return np.asarray(np.array([*numbers], self.real)[outputs.astype(np.intp)])
        clipped = np.where(np.isnan(outputs), 0, outputs).clip(self.lowest, self.highest)
        if not output.is_action:
            return np.asarray(clipped)
        actions = (self.offset + self.factor * clipped).clip(self.low, self.high)
        return np.asarray(np.rint(actions) if output.kind == "integer" else actions)

    def _inside(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Bounds in this precision, rounded inwards so that no action leaves the true ones."""
        near_low, near_high = low.astype(self.real), high.astype(self.real)
        return (
            np.where(near_low < low, np.nextafter(near_low, near_high), near_low),
            np.where(near_high > high, np.nextafter(near_high, near_low), near_high),
        )

    def _check_constants(self) -> None:
        for value in self.program.constants:
            if value and not 0 < abs(self.real(value)) < np.inf:
                raise PolicyscopeError(
                    f"The constant {number_text(value)} does not fit in single precision. "
                    "Export in double precision."
                )


class ExportedPolicy:
    """The exported C as a policy that episodes can be played with.

    `inputs` turns flat observations into the program's inputs, as a task's method of that name.
    """

    portable = has_memory = True

    def __init__(self, arithmetic: Arithmetic, inputs: Callable[[Array], Array]) -> None:
        self.arithmetic, self.inputs = arithmetic, inputs

    def start(self, episodes: int) -> Callable[[Array, Array], Array]:
        memory, output = self.arithmetic.program.start(episodes), self.arithmetic.signature.output

        def act(observations: Array, running: Array) -> Array:
            inputs = self.inputs(observations)
            actions, memory[running] = self.arithmetic.step(inputs, memory[running])
            if output.codes:
                return np.asarray(output.first + (actions == output.codes).argmax(axis=1))
            return actions[:, 0].astype(np.int64) if output.is_choice else actions

        return act
