"""Rewrites a step for speed."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Mapping

from synth_engine.model.code import Code, Node, Outcome, needed
from synth_engine.model.graph import Graph
from synth_engine.model.operations import COMPARISONS

_DEAR = ("sin", "cos", "exp", "log", "tanh")


def specialised(
    code: Code, parameters: Mapping[int, float], state: Mapping[int, float] | None = None
) -> Code:
    """With constants for these inputs. Results stay exactly as they were."""
    given = {"parameter": parameters, "state": state or {}}
    graph = Graph()

    def replace(_: int, node: Node) -> int | None:
        value = given.get(node.operation, {}).get(node.value)
        return None if value is None else graph.constant(value)

    copies = graph.copy(code, code.outputs.flat(), replace)
    return with_used_draws(graph, code, code.outputs.map(copies.__getitem__))


def with_used_draws(graph: Graph, source: Code, outputs: Outcome) -> Code:
    """Code made from `source`, with only the draws that are left. It cannot be replayed."""
    used = (graph.nodes[index] for index in needed(graph.nodes, outputs.flat()))
    drawn = [node.value for node in used if node.operation == "draw"]
    draws = [source.draws[place]._replace(guard=graph.true, arguments=()) for place in drawn]
    return graph.freeze(outputs, draws, (), {("draw", old): new for new, old in enumerate(drawn)})


def for_returns(code: Code, whole: Collection[int]) -> Code:
    """Only what returns and observations need, in cheaper operations that round otherwise.

    `whole` has the places of the variables that are whole numbers.
    """
    outputs = code.outputs
    roots = [*outputs.observation, *outputs[2:5]]
    live: set[int] = set()
    while more := code.reads("state", [*roots, *(outputs.state[k] for k in live)]) - live:
        live |= more
    order = needed(code.nodes, [*roots, *(outputs.state[k] for k in live)])
    rewriter = _Rewriter(code, order, whole)
    new, graph = rewriter.copies, rewriter.graph
    state = [
        new[node] if k in live else graph.input("state", k) for k, node in enumerate(outputs.state)
    ]
    kept = outputs._replace(state=(), undefined=outputs.terminated, info={}).map(new.__getitem__)
    return with_used_draws(graph, code, kept._replace(state=tuple(state), undefined=graph.false))


def for_dynamics(code: Code, places: Collection[int]) -> Code:
    """Only these variables, the reward and `terminated`: without the noise of the sensors."""
    graph, outputs = Graph(), code.outputs
    wanted = [*(outputs.state[k] for k in places), outputs.reward, outputs.terminated]
    new = graph.copy(code, wanted, lambda *_: None)
    kept = graph.outcome(
        new[node] if k in places else graph.zero for k, node in enumerate(outputs.state)
    )
    kept = kept._replace(reward=new[outputs.reward], terminated=new[outputs.terminated])
    return with_used_draws(graph, code, kept)


def with_carried(code: Code) -> tuple[Code, list[tuple[str, int]]]:
    """A step need not take the sine of an angle if the step before did, for its observation.

    Such values become further variables. Each is listed as its operation and its operand's place.
    """
    numbers, state = {node: index for index, node in enumerate(code.nodes)}, code.outputs.state
    carried: dict[int, tuple[str, int]] = {}
    for index, (operation, operands, _) in enumerate(code.nodes):
        operand = code.nodes[operands[0]] if operation in _DEAR else Node("")
        if operand.operation == "state" and Node(operation, (state[operand.value],)) in numbers:
            carried[index] = operation, operand.value
    graph = Graph()
    inputs = {index: graph.input("state", len(state) + k) for k, index in enumerate(carried)}
    later = [numbers[Node(operation, (state[place],))] for operation, place in carried.values()]
    outputs = code.outputs._replace(state=(*state, *later))
    copies = graph.copy(code, outputs.flat(), lambda index, _: inputs.get(index))
    return with_used_draws(graph, code, outputs.map(copies.__getitem__)), list(carried.values())


class _Rewriter:
    """Gathers constant factors and terms, and multiplies where the source divides."""

    def __init__(self, code: Code, order: list[int], whole: Collection[int]) -> None:
        self.code, self.graph, self.copies = code, Graph(), dict[int, int]()
        nodes = [code.nodes[index] for index in order]
        self.divisors = Counter(node.operands[1] for node in nodes if node.operation == "divide")
        # A quotient of counts may be exactly on a threshold, and has to stay there.
        self.decisive = {
            operand
            for node in nodes
            if node.operation in ("floor", *COMPARISONS)
            for operand in node.operands
        }
        self.counted: set[int] = set()
        for index, node in zip(order, nodes, strict=True):
            is_count = node.operation == "state" and node.value in whole
            if (
                is_count
                or node.operation in ("constant", "floor")
                or (node.operands and self.counted.issuperset(node.operands))
            ):
                self.counted.add(index)
            self.copies[index] = self._rewritten(index, node)

    def _rewritten(self, index: int, node: Node) -> int:
        graph, operands = self.graph, [self.copies[operand] for operand in node.operands]
        if node.operation == "take":
            return graph.take(self.code.tables[node.value], *operands)
        if not operands:
            return graph.input(node.operation, node.value)
        if index not in self.counted:
            if node.operation == "divide":
                return self._quotient(index, node, *operands)
            if node.operation in ("add", "multiply"):
                return self._gathered(node.operation, *operands)
            if node.operation == "subtract" and (amount := graph.known(operands[1])) is not None:
                return self._gathered("add", operands[0], graph.constant(-amount))
        return graph.apply(node.operation, *operands)

    def _quotient(self, index: int, node: Node, top: int, bottom: int) -> int:
        graph = self.graph
        value = graph.known(bottom)
        if value is None:
            may_invert = self.divisors[node.operands[1]] > 1 and index not in self.decisive
        else:
            is_exact = math.frexp(value)[0] == 0.5
            may_invert = bool(value) and (is_exact or index not in self.decisive or value % 1 != 0)
        if may_invert:
            return self._gathered("multiply", top, graph.apply("divide", graph.one, bottom))
        return graph.apply("divide", top, bottom)

    def _gathered(self, operation: str, a: int, b: int) -> int:
        """`(x ∘ c) ∘ d` as `x ∘ (c ∘ d)`, for constants `c` and `d`."""
        graph = self.graph
        for varying, constant in ((a, b), (b, a)):
            inner = graph.nodes[varying]
            if graph.known(constant) is not None and inner.operation == operation:
                rest, other = inner.operands
                if graph.known(other) is not None:
                    return graph.apply(operation, rest, graph.apply(operation, other, constant))
        return graph.apply(operation, a, b)
