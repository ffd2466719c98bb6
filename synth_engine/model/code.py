"""Straight-line code over state, action, parameters and random draws."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.model.operations import NUMPY
from synth_engine.model.paths import Path

Location = tuple[str, int]
INPUTS = ("state", "action", "parameter", "draw")


class Node(NamedTuple):
    """An operation on earlier nodes, a `constant`, or one of `INPUTS`.

    `value` is a constant's number, an input's place, or the place of the table that `take` reads.
    """

    operation: str
    operands: tuple[int, ...] = ()
    value: Any = None


class Source(NamedTuple):
    """A real generator: one at a path, a library's global one, or one made from the seed."""

    library: Literal["generator", "legacy", "python"]
    place: Path | Literal["global", "seed"]
    # Tells apart generators that were made from the same seed.
    number: int = 0


class Draw(NamedTuple):
    """A random number, independent of all others: uniform in [0, 1), or standard normal."""

    kind: Literal["uniform", "normal"]
    # The real code calls `method` of `source` where the node `guard` holds, with these nodes.
    source: Source
    method: str
    guard: int
    arguments: tuple[int, ...] = ()


class Outcome(NamedTuple):
    """What a step gives: as node numbers in `Code.outputs`, and as values from `Code.run`."""

    state: tuple[Any, ...]
    observation: tuple[Any, ...]
    reward: Any
    # These three are truths. Where `undefined` holds, the real code raises or the model does not
    # follow it, as when a loop runs for longer than was unrolled, and the rest means nothing.
    terminated: Any
    truncated: Any
    undefined: Any
    info: Mapping[str, Any]

    def map(self, function: Callable[[Any], Any]) -> Outcome:
        return Outcome(
            tuple(map(function, self.state)),
            tuple(map(function, self.observation)),
            function(self.reward),
            function(self.terminated),
            function(self.truncated),
            function(self.undefined),
            {name: function(value) for name, value in self.info.items()},
        )

    def flat(self) -> list[Any]:
        return [*self.state, *self.observation, *self[2:6], *self.info.values()]


def needed(nodes: Sequence[Node], roots: Iterable[int]) -> list[int]:
    """The roots and all that they depend on, in order."""
    found, waiting = set(), list(roots)
    while waiting:
        if (index := waiting.pop()) not in found:
            found.add(index)
            waiting.extend(nodes[index].operands)
    return sorted(found)


@dataclass(frozen=True, eq=False)
class Code:
    nodes: tuple[Node, ...]
    outputs: Outcome
    draws: tuple[Draw, ...] = ()
    tables: tuple[Array, ...] = ()
    # The file and line of each node, and the cause of each truth that makes up `undefined`.
    origins: tuple[Location, ...] = ()
    faults: tuple[tuple[int, str, Location], ...] = ()

    def run(
        self,
        xp: Any,
        state: Sequence[Any] = (),
        action: Sequence[Any] = (),
        parameters: Sequence[Any] = (),
        draws: Sequence[Any] = (),
    ) -> Outcome:
        """Evaluate over an array namespace, given one of its values for each input."""
        inputs = dict(zip(INPUTS, (state, action, parameters, draws), strict=True))
        return self.outputs.map(self.evaluate(xp, inputs, self._live).__getitem__)

    def evaluate(self, xp: Any, inputs: Mapping[str, Any], order: Iterable[int]) -> dict[int, Any]:
        """The values of the nodes in `order`, which `needed` gives."""
        values: dict[int, Any] = {}
        for index in order:
            operation, operands, value = self.nodes[index]
            if operation == "take":
                values[index] = xp.take(self.tables[value], values[operands[0]])
            elif operands:
                values[index] = getattr(xp, operation)(*[values[operand] for operand in operands])
            elif operation == "constant":
                values[index] = xp.constant(value)
            else:
                values[index] = inputs[operation][value]
        return values

    def on_rows(self, rows: int, *inputs: Array) -> Outcome:
        """`run` in float64, on arrays of (rows, inputs) or (inputs,).

        State and observation come as (rows, n) arrays, and the rest as (rows,).
        """
        with np.errstate(all="ignore"):
            columns: list[Any] = [np.asarray(part, np.float64).T for part in inputs]
            given = self.run(NUMPY, *columns)

        def table(columns: Sequence[Any]) -> Any:
            result = np.empty((len(columns), rows))
            for row, column in zip(result, columns, strict=True):
                row[:] = column
            return result.T

        return Outcome(
            table(given.state),
            table(given.observation),
            np.full(rows, given.reward),
            np.full(rows, given.terminated, bool),
            np.full(rows, given.truncated, bool),
            np.full(rows, given.undefined, bool),
            {name: np.full(rows, value) for name, value in given.info.items()},
        )

    def sample_draws(self, rng: np.random.Generator, rows: int) -> Array:
        """Random values for the draws, (rows, draws)."""
        columns = np.empty((len(self.draws), rows))
        for column, draw in zip(columns, self.draws, strict=True):
            (rng.random if draw.kind == "uniform" else rng.standard_normal)(out=column)
        return columns.T

    @cached_property
    def middle_draws(self) -> Array:
        """The median of each draw: a step without noise."""
        return np.array([0.5 if draw.kind == "uniform" else 0.0 for draw in self.draws])

    @cached_property
    def sources(self) -> tuple[Source, ...]:
        return tuple(dict.fromkeys(draw.source for draw in self.draws))

    def reads(self, kind: str, roots: Iterable[int]) -> set[int]:
        """The places of the inputs of one kind on which some nodes depend."""
        nodes = (self.nodes[index] for index in needed(self.nodes, roots))
        return {node.value for node in nodes if node.operation == kind}

    def is_never(self, truth: int) -> bool:
        """Whether a truth is false whatever the inputs."""
        operation, operands, _ = self.nodes[truth]
        sides = [self.nodes[operand] for operand in operands]
        return operation == "less" and sides == [
            Node("constant", (), 1.0),
            Node("constant", (), 0.0),
        ]

    def fixed_value(self, node: int, parameters: Array) -> float | None:
        """The value of a node that depends on nothing but parameters."""
        order = needed(self.nodes, [node])
        if any(self.nodes[index].operation in ("state", "action", "draw") for index in order):
            return None
        return float(self.evaluate(NUMPY, {"parameter": parameters}, order)[node])

    @cached_property
    def _live(self) -> list[int]:
        return needed(self.nodes, self.outputs.flat())
