"""What a program reads and what it gives: all that printers and exports know of a problem."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,15})(\.[0-9]+)?(e[-+][0-9]+)?")
# The label keys for which a Boolean input is 1.
TRUE_LABELS = ("true", "yes", "1", "1.0")


def label_key(text: str) -> str:
    """Labels are one if they differ only in case, spacing, letter width or a final period."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split()).removesuffix(".")


@dataclass(frozen=True)
class Input:
    """One variable of a program, read from position `source` of an observation or table row."""

    name: str
    source: int
    # How a formula shows it, such as "cos θ", where that differs from the name.
    symbol: str = ""
    # (divisor, base): the variable is `value // divisor % base`, as a grid state's row is.
    # Such an observation is one number, not a list. With no base, the variable is all of it.
    digit: tuple[int, int | None] | None = None
    # For a column of categories: the variable is 1 where the cell has this text's `label_key`.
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
    def is_numbered(self) -> bool:
        """Whether the categories were numbers in the table, and so are given back as numbers."""
        return self.kind == "category" and all(map(_PLAIN_NUMBER.fullmatch, self.names))

    @property
    def width(self) -> int:
        """How many values a program gives for one row."""
        return len(self.names) if self.kind == "continuous" else 1


@dataclass(frozen=True)
class Signature:
    inputs: tuple[Input, ...]
    output: Output
