"""What a program reads and what it gives: all that printers and exports know of a problem."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Input:
    """One variable of a program, read from position `source` of an observation or table row."""

    name: str
    source: int
    # How a formula shows it, such as "cos θ", where that differs from the name.
    symbol: str = ""
    # (divisor, base): the variable is `value // divisor % base`, as a grid state's row is.
    digit: tuple[int, int] | None = None
    # For a column of categories: the variable is 1 where the cell is this text, else 0.
    # Letter case and surrounding space do not count.
    equals: str | None = None
    # For a column of true and false, or yes and no: the variable is 1 or 0.
    boolean: bool = False


@dataclass(frozen=True)
class Output:
    """What a program gives.

    - `continuous`: one Float per name, clipped to [−1, 1] and scaled to `low` and `high`. An
      action with an infinite bound is not scaled, only clipped to its bounds.
    - `discrete`: an Action; `a0` is the environment's action `first`.
    - `number`, `boolean`, `category`: a table's target; `a0` is the first of `names`.

    A Float output that is NaN counts as 0.
    """

    kind: Literal["continuous", "discrete", "number", "boolean", "category"]
    names: tuple[str, ...]
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    first: int = 0

    @property
    def is_choice(self) -> bool:
        return self.kind in ("discrete", "category")

    @property
    def width(self) -> int:
        """How many values a program gives for one row."""
        return len(self.names) if self.kind == "continuous" else 1


@dataclass(frozen=True)
class Signature:
    inputs: tuple[Input, ...]
    output: Output
