"""What a program reads and what it gives: all that printers and exports know of a problem."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, replace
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
    # The keys and indices that lead to it in a structured observation, as `env.step` gives that:
    # ("room", 0) is `observation["room"][0]`. Then `source` is its place in the flattened row.
    path: tuple[str | int, ...] | None = None
    # For a numbered state that has a name, which `equals` holds: 1 where the observation is this.
    at: int | None = None
    # Whether letter case tells `equals` from another label, so that the cell must be just that.
    cased: bool = False


@dataclass(frozen=True)
class Output:
    """What a program gives.

    - `continuous`: one Float per name, clipped to `low` and `high`. `units` has the details.
    - `integer`: the same, and then rounded.
    - `discrete`: an Action; `a0` is the environment's action `first`. Or see `quantity`.
    - `number`, `boolean`, `category`: a table's target; `a0` is the first of `names`. There may be
      several numbers.

    A Float output that is NaN counts as 0.
    """

    kind: Literal["continuous", "integer", "discrete", "number", "boolean", "category"]
    names: tuple[str, ...]
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    first: int = 0
    # The array that `env.step` takes: its NumPy type, and its shape if that is not (width,).
    dtype: str = "float64"
    shape: tuple[int, ...] | None = None
    # What exports give for each choice, where a file numbers its actions otherwise than in order.
    codes: tuple[int, ...] = ()

    @property
    def is_action(self) -> bool:
        """Whether it drives an environment, as opposed to predicting a table's target."""
        return self.kind in ("continuous", "integer", "discrete")

    @property
    def can_be_computed(self) -> bool:
        """Whether a program may give this choice as a number, its `quantity`."""
        return self.kind == "discrete" and not self.codes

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
        return 1 if self.is_choice else len(self.names)

    @property
    def parts(self) -> tuple[Output, ...]:
        """One single-valued Output for each value that a program gives."""
        if self.width == 1:
            return (self,)
        return tuple(
            replace(self, names=(name,), low=self.low[k:][:1], high=self.high[k:][:1], shape=None)
            for k, name in enumerate(self.names)
        )

    @property
    def quantity(self) -> Output:
        """A discrete action as the number that `env.step` takes, which a program may compute."""
        low, high = float(self.first), float(self.first + len(self.names) - 1)
        return Output("integer", ("action",), (low,), (high,), dtype="int64", shape=())


@dataclass(frozen=True)
class Signature:
    inputs: tuple[Input, ...]
    output: Output
