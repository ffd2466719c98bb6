"""Branches on what is not known: both sides are run, and what they did is merged."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from types import FunctionType
from typing import TYPE_CHECKING, Any

from synth_engine.model.code import Draw, Location, Source, needed
from synth_engine.model.graph import Graph
from synth_engine.model.model import Refusal
from synth_engine.model.reading import scalars
from synth_engine.model.reading.merging import Merger
from synth_engine.model.reading.scalars import Scalar, Symbol, logical_and, logical_not
from synth_engine.model.reading.values import (
    FLOW,
    UNREAD,
    Bound,
    Cell,
    Closure,
    Container,
    Either,
    Instance,
    Method,
    Raised,
)

if TYPE_CHECKING:
    from synth_engine.model.reading.mirror import Mirror

# How deep into `and`, `or` and `not` to look for what is already known.
_REASONING_DEPTH = 5
_serial_numbers = count()


@dataclass
class Flow:
    """The state of one run through the source."""

    graph: Graph
    mirror: Mirror
    # Calls any value with positional and keyword arguments.
    caller: Callable[[Any, Sequence[Any], dict[str, Any]], Any]
    # What holds on the way to here, as one truth and as known nodes.
    guard: Scalar = True
    facts: dict[int, bool] = field(default_factory=dict)
    # Work that makes no node: how often a truth or an item was looked at.
    looks: int = 0
    # Cells older than the innermost branch, with what they held before it.
    clock: int = 1
    branched_at: int = 0
    journal: dict[Cell, Any] = field(default_factory=dict)
    # The exception classes that enclosing `try` statements catch.
    caught: list[Any] = field(default_factory=list)
    faults: list[tuple[int, str, Location]] = field(default_factory=list)
    draws: list[Draw] = field(default_factory=list)
    # Generators that the source has seeded anew, and what they are since.
    seeded: dict[Source, Source] = field(default_factory=dict)


@contextmanager
def running(flow: Flow) -> Iterator[Flow]:
    token = FLOW.set(flow)
    try:
        yield flow
    finally:
        FLOW.reset(token)


@contextmanager
def assuming(test: Scalar) -> Iterator[None]:
    flow = FLOW.get()
    before = flow.guard, flow.facts
    flow.guard, flow.facts = logical_and(flow.guard, test), dict(flow.facts)
    waiting = [(test.node, True)] if isinstance(test, Symbol) else []
    while waiting:
        node, holds = waiting.pop()
        if node not in flow.facts:
            flow.facts[node] = holds
            operation, operands, _ = flow.graph.nodes[node]
            if operation == "logical_not":
                waiting.append((operands[0], not holds))
            elif operation == ("logical_and" if holds else "logical_or"):
                waiting.extend((operand, holds) for operand in operands)
    try:
        yield
    finally:
        flow.guard, flow.facts = before


def _decide(flow: Flow, node: int, depth: int = _REASONING_DEPTH) -> bool | None:
    if node in flow.facts or not depth:
        return flow.facts.get(node)
    operation, operands, _ = flow.graph.nodes[node]
    if not operation.startswith("logical"):
        return None
    flow.looks += 1
    first = _decide(flow, operands[0], depth - 1)
    if operation == "logical_not":
        return None if first is None else not first
    decisive = operation == "logical_or"
    if first is decisive or (second := _decide(flow, operands[1], depth - 1)) is decisive:
        return decisive
    return None if first is None else second


def resolve(value: Any) -> Any:
    """The value, less the choices that the way to here has already made."""
    flow = FLOW.get()
    if not flow.facts:
        return value
    if isinstance(value, Either):
        flow.looks += len(value.cases)
        cases = [(resolve(test), case) for test, case in value.cases]
        cases = [pair for pair in cases if pair[0] is True] or [
            pair for pair in cases if pair[0] is not False
        ]
        return Either(cases) if len(cases) > 1 else resolve((cases or value.cases)[0][1])
    if not isinstance(value, Symbol):
        return value
    if value.kind is bool:
        known = _decide(flow, value.node)
        return value if known is None else known
    node = value.node
    while (choice := flow.graph.nodes[node]).operation == "where":
        if (known := _decide(flow, choice.operands[0])) is None:
            break
        node = choice.operands[1 if known else 2]
    return value if node == value.node else scalars.symbol(flow.graph, node, value.kind)


def read(cell: Cell) -> Any:
    content = resolve(cell.content)
    if cell.load is None:
        return content
    if content is UNREAD:
        return resolve(cell.load())
    if isinstance(content, Either):
        for test, case in content.cases:
            if case is UNREAD:
                others = [pair for pair in content.cases if pair[1] is not UNREAD]
                stored = Either(others) if len(others) > 1 else others[0][1]
                return resolve(Merger(test).merge(cell.load(), stored))
    return content


def branch(test: Scalar, yes: Callable[[], Any], no: Callable[[], Any]) -> Any:
    flow, test = FLOW.get(), resolve(scalars.truth(test))
    if is_static(test) and flow.mirror.layout.pins_branch():
        test = pin(test)
    if not isinstance(test, Symbol):
        return yes() if test else no()
    flow.clock += 1
    flow.mirror.layout.spend(2)
    since, location = flow.clock, flow.graph.location
    merger = Merger(test, since)
    tests = test, logical_not(test)
    (first, first_stores), (second, second_stores) = sides = [
        _run_side(flow, since, *side) for side in zip(tests, (yes, no), strict=True)
    ]
    flow.graph.location = location
    for side, (result, _) in enumerate(sides):
        if isinstance(result, Raised):
            return _go_on_without(flow, tests[side], result, *sides[1 - side])
    for cell in first_stores | second_stores:
        old = cell.content
        cell.set(merger.merge(first_stores.get(cell, old), second_stores.get(cell, old)))
    return merger.merge(first, second)


def _run_side(
    flow: Flow, since: int, test: Scalar, side: Callable[[], Any]
) -> tuple[Any, dict[Cell, Any]]:
    """The side's result or exception, and its stores, which are undone."""
    outer = flow.branched_at, flow.journal
    flow.branched_at, flow.journal = since, {}
    try:
        with assuming(test):
            result = side()
    except Raised as raised:
        result = raised
    finally:
        stores = {cell: cell.content for cell in flow.journal}
        for cell, old in flow.journal.items():
            cell.content = old
        flow.branched_at, flow.journal = outer
    return result, stores


def _go_on_without(
    flow: Flow, test: Scalar, raised: Raised, result: Any, stores: dict[Cell, Any]
) -> Any:
    if any(issubclass(raised.kind, kinds) for kinds in flow.caught):
        raise Refusal("an exception is caught that is raised only sometimes", *raised.location)
    fault(test, f"this raises {raised.kind.__name__}", raised.location)
    if isinstance(result, Raised):
        raise result
    for cell, content in stores.items():
        cell.set(content)
    return result


def each(function: Callable[..., Any], *values: Any) -> Any:
    """Call the function in each case of those values that are an `Either`."""
    for at, value in enumerate(values):
        if isinstance(value, Either):
            before, after = values[:at], values[at + 1 :]
            return _in_cases(value.cases, function, before, after)
    return function(*values)


def _in_cases(
    cases: Sequence[tuple[Scalar, Any]], function: Callable[..., Any], before: Any, after: Any
) -> Any:
    (test, value), *rest = cases

    def first() -> Any:
        return each(function, *before, value, *map(resolve, after))

    return (
        branch(test, first, lambda: _in_cases(rest, function, before, after)) if rest else first()
    )


def each_content(function: Callable[..., Any], *values: Any) -> Any:
    """As `each`, and also for each length or set of keys that a container may have."""

    def with_contents(*cases: Any) -> Any:
        contents = [read(case.cell) for case in cases if isinstance(case, Container)]
        return each(lambda *_: function(*cases), *contents)

    return each(with_contents, *values)


def call(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    return FLOW.get().caller(function, arguments, keywords)


def each_whole(number: Scalar, low: int, high: int, function: Callable[[int], Any]) -> Any:
    """Call the function for each value of a whole number. The ends stand for all beyond them."""
    if low == high:
        return function(low)
    middle = (low + high) // 2
    return branch(
        scalars.less(number, middle + 0.5),
        lambda: each_whole(number, low, middle, function),
        lambda: each_whole(number, middle + 1, high, function),
    )


def fault(test: Scalar, cause: str, location: Location | None = None) -> None:
    """Note that the model is undefined where the test holds here."""
    flow = FLOW.get()
    if (holds := logical_and(flow.guard, resolve(test))) is not False:
        node = scalars.truth_node(flow.graph, holds)
        flow.faults.append((node, cause, location or flow.graph.location))


def unknown(cause: str, location: Location | None = None) -> Symbol:
    """A value that cannot be worked out. It refuses the model only if something depends on it."""
    graph = FLOW.get().graph
    node = graph.input("unknown", (cause, next(_serial_numbers)))
    graph.origins[node] = location or graph.location
    return Symbol(graph, node, float)


def or_unknown(function: Callable[..., Any], *values: Any) -> Any:
    """Call a function that has no effects. If it cannot be read, its result may not be needed."""
    if not all(map(_is_plain_data, values)):
        return function(*values)
    try:
        return function(*values)
    except (Refusal, Raised, TypeError, ValueError, LookupError, AttributeError) as error:
        # What is unknown passes for a number, though it may be anything.
        if (given := next(filter(is_unknown, _parts(values)), None)) is not None:
            return given
        if not isinstance(error, Refusal):
            raise
        return unknown(error.cause, (error.file, error.line) if error.file else None)


def _is_plain_data(value: Any) -> bool:
    return not isinstance(value, Instance | Bound | Closure | Method | FunctionType)


def _parts(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        yield value
        held = value.cell.content if isinstance(value, Container) else value
        if isinstance(held, tuple):
            yield from held


def is_unknown(value: Any) -> bool:
    return isinstance(value, Symbol) and value.node in value.graph.unknowns


def is_static(value: Any) -> bool:
    """Whether it is a symbol that depends on parameters alone."""
    return isinstance(value, Symbol) and value.graph.static[value.node]


def usual_value(value: Symbol) -> Scalar:
    """What a static symbol is with the parameters as they are."""
    graph, location = value.graph, value.graph.location
    copies = graph.copy(
        graph,
        [value.node],
        lambda _, node: graph.constant(node.value[1]) if node.operation == "parameter" else None,
    )
    graph.location = location
    return scalars.symbol(graph, copies[value.node], value.kind)


def pin(value: Any) -> Any:
    """A plain number for a static symbol, whose parameters then cannot be varied."""
    value = resolve(value)
    if not is_static(value):
        return value
    nodes = value.graph.nodes
    used = (nodes[index] for index in needed(nodes, [value.node]))
    FLOW.get().mirror.layout.pinned.update(
        node.value[0] for node in used if node.operation == "parameter"
    )
    return usual_value(value)
