"""The subexpressions of a program: their values, when they matter, and life without them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from synth_engine.analysis.rounding import rounded_within
from synth_engine.analysis.steps import Steps
from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import Dsl
from synth_engine.language.lowering import lower_parts
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.programs import types_by_path
from synth_engine.language.signature import Signature
from synth_engine.language.terms import (
    Lambda,
    Name,
    Number,
    Path,
    Term,
    action_name,
    call,
    children,
    head_name,
    locations,
    replace,
    subterm,
)

SINGLE_VALUES = ("Float", "Bool", "Action")
# Operators that still make sense as their other operand alone.
SYMMETRIC = tuple(name for name, primitive in PRIMITIVES.items() if primitive.commutative)


@dataclass(frozen=True)
class Ablation:
    program: Term
    # What took the part's place, or None if it was left out.
    held_at: Term | None


class Parts:
    def __init__(self, program: Term, signature: Signature, dsl: Dsl | None = None) -> None:
        self.program, self.dsl = program, dsl
        self.types = types_by_path(program, signature, dsl)

    def values(self, path: Path, steps: Steps) -> Array:
        """The part's value at each step."""
        if path not in self.types:
            raise PolicyscopeError("The program has no such part.")
        if self.types[path] not in SINGLE_VALUES:
            raise PolicyscopeError(
                f"This part is a {self.types[path]}, not one value. Select a part inside it."
            )
        if self._is_in_function(path):
            raise PolicyscopeError("This part is inside a function, so it has no one value.")
        return steps.values(lower_parts(self.program, [path], self.dsl))[:, 0]

    def without(self, path: Path, steps: Steps) -> Ablation:
        """Leave the part out where its parent can do without it, or else hold it constant.

        The constant is its mean or its commonest value over `steps`; a number becomes zero.
        """
        values = self.values(path, steps)
        if path and (rest := _remainder(subterm(self.program, path[:-1]), path[-1])):
            return Ablation(replace(self.program, path[:-1], rest), None)
        constant: Term
        if isinstance(subterm(self.program, path), Number):
            constant = Number(0.0)
        elif self.types[path] == "Float":
            finite = values[np.isfinite(values)]
            constant = Number(rounded_within(finite.mean(), np.ptp(finite)) if len(finite) else 0.0)
        else:
            usual = int(np.bincount(values.astype(np.int64)).argmax())
            is_action = self.types[path] == "Action"
            constant = Name(action_name(usual) if is_action else ("false", "true")[usual])
        return Ablation(replace(self.program, path, constant), constant)

    def branches(self, steps: Steps) -> dict[Path, Array]:
        """For each branch of an `if`, `min` or `max`, the rows on which it is the one taken."""
        taken: dict[Path, Array] = {}
        for path, term in locations(self.program):
            name, count = head_name(term), len(children(term))
            if name not in ("if", "min", "max") or self._is_in_function(path):
                continue
            if name == "if" and count == 3:
                holds = self.values((*path, 0), steps) > 0.5
                taken |= {(*path, 1): holds, (*path, 2): ~holds}
            elif name != "if" and count == 2:
                first, second = (self.values((*path, index), steps) for index in (0, 1))
                wins = second < first if name == "min" else second > first
                taken |= {(*path, 0): ~wins, (*path, 1): wins}
        return taken

    def _is_in_function(self, path: Path) -> bool:
        return any(isinstance(subterm(self.program, path[:n]), Lambda) for n in range(len(path)))


def _remainder(parent: Term, index: int) -> Term | None:
    """What is left of `parent` once its operand `index` is gone."""
    name, operands = head_name(parent), children(parent)
    if name == "if" and len(operands) == 3 and index:
        return operands[3 - index]
    if len(operands) != 2:
        return None
    if name in SYMMETRIC or (name in ("sub", "div") and index == 1):
        return operands[1 - index]
    return call("neg", operands[1]) if name == "sub" else None
