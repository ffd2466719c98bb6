"""Builds code node by node, folding constants and sharing equal subexpressions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.model.code import Code, Draw, Location, Node, Outcome, needed
from synth_engine.model.operations import COMPARISONS, NUMPY, TRUTHS, take

_COMMUTATIVE = {"add", "multiply", "minimum", "maximum", "equal", "logical_and", "logical_or"}


class Graph:
    """Nodes are known by their numbers. An input's `value` is any key until the code is frozen."""

    def __init__(self) -> None:
        # How many operations have been asked for, as a measure of work.
        self.applied = 0
        self.nodes: list[Node] = []
        self.tables: list[Array] = []
        self.origins: list[Location] = []
        # Whether each node depends on constants and parameters alone.
        self.static: list[bool] = []
        # For each node that depends on an `unknown` input, that input.
        self.unknowns: dict[int, int] = {}
        self.location: Location = ("", 0)
        # Ranges that some inputs never leave.
        self.bounds: dict[int, tuple[float, float]] = {}
        self._numbers: dict[Node, int] = {}
        self._known: dict[int, float | bool] = {}
        self._table_numbers: dict[bytes, int] = {}
        self.zero, self.one = self.constant(0), self.constant(1)
        self.true = self._add(Node("less", (self.zero, self.one)))
        self.false = self._add(Node("less", (self.one, self.zero)))
        self._known |= {self.true: True, self.false: False}

    def constant(self, value: float) -> int:
        return self._add(Node("constant", (), float(value)))

    def input(self, kind: str, key: Any) -> int:
        return self._add(Node(kind, (), key))

    def known(self, node: int) -> float | bool | None:
        """The value of a node that is constant."""
        return self._known.get(node)

    def take(self, table: Array, index: int) -> int:
        table = np.ascontiguousarray(table, np.float64)
        if (place := self.known(index)) is not None:
            return self.constant(take(table, place))
        number = self._table_numbers.setdefault(table.tobytes(), len(self.tables))
        if number == len(self.tables):
            self.tables.append(table)
        return self._add(Node("take", (index,), number))

    def apply(self, operation: str, *operands: int) -> int:
        self.applied += 1
        values = [self.known(operand) for operand in operands]
        if None not in values:
            with np.errstate(all="ignore"):
                result = getattr(NUMPY, operation)(*values)
            if operation in TRUTHS:
                return self.true if result else self.false
            return self.constant(result)
        if operation in _COMMUTATIVE:
            # A constant comes second, so that the rules need look only there.
            first, second = sorted(operands)
            operands = (second, first) if self.known(first) is not None else (first, second)
        simpler = self._simplify(operation, *operands)
        return self._add(Node(operation, operands)) if simpler is None else simpler

    def copy(
        self,
        source: Graph | Code,
        roots: Iterable[int],
        replace: Callable[[int, Node], int | None],
    ) -> dict[int, int]:
        """Rebuild nodes here, folding anew. `replace` may give a node to stand for one of them."""
        copies: dict[int, int] = {}
        for index in needed(source.nodes, roots):
            node = source.nodes[index]
            self.location = source.origins[index]
            operands = [copies[operand] for operand in node.operands]
            if (replacement := replace(index, node)) is not None:
                copies[index] = replacement
            elif node.operation == "take":
                copies[index] = self.take(source.tables[node.value], *operands)
            else:
                copies[index] = (
                    self.apply(node.operation, *operands) if operands else self._add(node)
                )
        return copies

    def freeze(
        self,
        outputs: Outcome,
        draws: Sequence[Draw] = (),
        faults: Sequence[tuple[int, str, Location]] = (),
        places: Mapping[tuple[str, Any], int] | None = None,
    ) -> Code:
        """The code of these outputs alone. `places` numbers the inputs, by kind and key."""
        roots = [*outputs.flat(), *(node for node, _, _ in faults)]
        roots += [node for draw in draws for node in (draw.guard, *draw.arguments)]
        order = needed(self.nodes, roots)
        new = {index: place for place, index in enumerate(order)}
        nodes, tables = [], dict[int, int]()
        for operation, operands, value in (self.nodes[index] for index in order):
            if operation == "take":
                value = tables.setdefault(value, len(tables))
            elif places:
                value = places.get((operation, value), value)
            nodes.append(Node(operation, tuple(new[operand] for operand in operands), value))
        return Code(
            tuple(nodes),
            outputs.map(new.__getitem__),
            tuple(renumbered(draw, new) for draw in draws),
            tuple(self.tables[number] for number in tables),
            tuple(self.origins[index] for index in order),
            tuple((new[node], cause, where) for node, cause, where in faults),
        )

    def outcome(self, state: Iterable[int] = (), observation: Iterable[int] = ()) -> Outcome:
        """The outputs of code that is not a step."""
        never = self.false
        return Outcome(tuple(state), tuple(observation), self.zero, never, never, never, {})

    def _add(self, node: Node) -> int:
        number = self._numbers.setdefault(node, len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(node)
            self.origins.append(self.location)
            self.static.append(
                all(self.static[operand] for operand in node.operands)
                if node.operands
                else node.operation in ("constant", "parameter")
            )
            if node.operation == "constant":
                self._known[number] = node.value
            elif node.operation == "unknown":
                self.unknowns[number] = number
            elif self.unknowns:
                for operand in self.unknowns.keys() & node.operands:
                    self.unknowns[number] = self.unknowns[operand]
        return number

    def _simplify(self, operation: str, a: int, b: int = -1, c: int = -1) -> int | None:
        """Only rules that leave every finite result exactly as it was."""
        if operation == "where":
            return self._simplify_choice(a, b, c)
        if operation in COMPARISONS:
            return self._simplify_comparison(operation, a, b)
        if operation in ("logical_and", "logical_or"):
            return self._simplify_logic(operation, a, b)
        inner = self.nodes[a]
        match operation:
            case "add" | "subtract" if b == self.zero:
                return a
            case "subtract" if a == self.zero:
                return self.apply("negative", b)
            case "multiply" | "divide" if b == self.one:
                return a
            case "multiply" if b == self.zero:
                return b
            case "multiply" if a == b:
                return self.apply("square", a)
            case "minimum" | "maximum" if a == b or (
                inner.operation == operation and b in inner.operands
            ):
                return a
            case "negative" | "logical_not" if inner.operation == operation:
                return inner.operands[0]
            case "abs" | "floor" if inner.operation == operation:
                return a
        return None

    def _simplify_choice(self, test: int, yes: int, no: int) -> int | None:
        operation, operands, _ = self.nodes[test]
        if test == self.true or yes == no:
            return yes
        if test == self.false:
            return no
        if operation == "logical_not":
            return self.apply("where", operands[0], no, yes)
        if operation in ("less", "less_equal") and {yes, no} == set(operands):
            return self.apply("minimum" if yes == operands[0] else "maximum", yes, no)
        for side, taken in ((yes, 1), (no, 2)):
            inner = self.nodes[side]
            if inner.operation == "where" and inner.operands[0] == test:
                sides = (inner.operands[1], no) if taken == 1 else (yes, inner.operands[2])
                return self.apply("where", test, *sides)
        return None

    def _simplify_comparison(self, operation: str, a: int, b: int) -> int | None:
        for choice, other in ((a, b), (b, a)):
            inner = self.nodes[choice]
            if self.known(other) is None:
                continue
            if choice in self.bounds and operation != "equal":
                ends = (self.constant(end) for end in self.bounds[choice])
                low, high = (
                    self.apply(operation, *((end, b) if choice == a else (a, end))) for end in ends
                )
                return low if low == high else None
            if inner.operation != "where":
                continue
            # A choice between two constants, compared with a third, is a matter of its test.
            test, *sides = inner.operands
            if all(self.known(side) is not None for side in sides):
                yes, no = (
                    self.apply(operation, *((side, b) if choice == a else (a, side)))
                    for side in sides
                )
                if yes == no:
                    return yes
                return test if yes == self.true else self.apply("logical_not", test)
        return None

    def _simplify_logic(self, operation: str, a: int, b: int) -> int | None:
        neutral, decisive = self.true, self.false
        if operation == "logical_or":
            neutral, decisive = decisive, neutral
        if b in (neutral, a):
            return a
        opposed = Node("logical_not", (a,)) == self.nodes[b]
        return decisive if b == decisive or opposed else None


def renumbered(draw: Draw, new: Mapping[int, int]) -> Draw:
    return draw._replace(guard=new[draw.guard], arguments=tuple(new[k] for k in draw.arguments))
