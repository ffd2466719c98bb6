"""The primitives that keep a value from one step of an episode to the next.

Each use of one owns a *cell*. Every cell is updated at every step, whichever branch of an `if` is
taken, so what a cell holds depends only on its arguments' history.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from synth_engine.language.notation import Notation, function
from synth_engine.language.primitives import BINARY, PRIMITIVES, UNARY, Primitive


@dataclass(frozen=True)
class MemoryPrimitive:
    name: str
    scheme: str
    summary: str
    # The result and the next cell, given the cell and then the arguments. It uses only +, − and ×,
    # so that it runs on arrays, on registers, and on the lines of a `Program` being built.
    update: Callable[..., tuple[Any, Any]]
    # Whether the cell starts an episode at the first argument's value, or else at 0.
    starts_at_argument: bool = True
    # As a `Primitive` has them; `?k` stands for any number.
    rules: tuple[tuple[str, str], ...] = ()

    @property
    def arity(self) -> int:
        return self.scheme.count("->")

    @property
    def notation(self) -> Notation:
        return function(self.name)

    def step(self, xp: Any, cell: Any, first: Any, *arguments: Any) -> tuple[Any, Any]:
        """The result and the next cell. `first` is a mask: where the episode has just started."""
        start = arguments[0] if self.starts_at_argument else 0.0
        return self.update(xp.where(first, start, cell), *arguments)


def _kept(value: Any) -> tuple[Any, Any]:
    return value, value


_LIBRARY = (
    MemoryPrimitive(
        "previous", UNARY, "a as it was one step ago; a itself at the first step",
        update=lambda cell, a: (cell, a),
        rules=(("(previous ?k)", "?k"),),
    ),
    MemoryPrimitive(
        "delta", UNARY, "how much a has changed in one step; 0 at the first step",
        update=lambda cell, a: (a - cell, a),
        rules=(("(delta ?k)", "0"), ("(sub ?a (previous ?a))", "(delta ?a)")),
    ),
    MemoryPrimitive(
        "total", UNARY, "the sum of a over the episode, this step included",
        update=lambda cell, a: _kept(cell + a),
        starts_at_argument=False,
        rules=(("(total 0)", "0"),),
    ),
    MemoryPrimitive(
        "smooth", BINARY, "the value that starts at a, and each step moves the share b towards it",
        update=lambda cell, a, b: _kept(cell + b * (a - cell)),
        rules=(("(smooth ?k ?a)", "?k"), ("(smooth ?a 1)", "?a")),
    ),
)  # fmt: skip

MEMORY: dict[str, MemoryPrimitive] = {primitive.name: primitive for primitive in _LIBRARY}
ALL_PRIMITIVES: dict[str, Primitive | MemoryPrimitive] = {**PRIMITIVES, **MEMORY}
# Words that users want for inputs, values and definitions of their own, which then hide these.
HIDEABLE = frozenset({"pow", *MEMORY})
