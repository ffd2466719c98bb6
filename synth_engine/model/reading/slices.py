"""Slices and ranges whose ends vary, as a few cases that each have a fixed length."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

from synth_engine.model.graph import Graph
from synth_engine.model.model import Refusal
from synth_engine.model.reading import scalars as s
from synth_engine.model.reading.conversions import to_real, whole_list
from synth_engine.model.reading.flow import branch, each_whole, fault, pin, resolve
from synth_engine.model.reading.scalars import Scalar, Symbol
from synth_engine.model.reading.values import Span

_MOST_CASES, _DEPTH = 130, 8
Fixed = Callable[[slice], Any]


def each_slice(key: slice, size: int, fixed: Fixed, window: Callable[[Scalar, int], Any]) -> Any:
    """Call `fixed` with plain ends, or `window` with a start that varies and a length."""
    start, stop, step = pin(key.start), pin(key.stop), to_real(key.step)
    if not isinstance(start, Symbol):
        return _each_value(stop, -size, size, lambda at: fixed(slice(start, at, step)))
    if not isinstance(stop, Symbol) or step is not None or _bounds(start)[1] < 0:
        return _each_value(start, -size, size, lambda at: fixed(slice(at, resolve(stop), step)))

    def of_width(width: int) -> Any:
        def cut_short() -> Any:
            return each_whole(start, size - width + 1, size, lambda at: fixed(slice(at, None)))

        if not width:
            return fixed(slice(0, 0))
        return branch(s.less_equal(start, size - width), lambda: window(start, width), cut_short)

    fault(s.less(start, 0), "this slice starts before the first item")
    return _each_value(_difference(stop, start), 0, size, of_width)


def each_slice_of_history(key: slice, size: Symbol, content: tuple[Any, ...], fixed: Fixed) -> Any:
    """Of a list whose last items are kept, so that its ends must count from there."""

    def from_end(end: Scalar) -> Scalar:
        return end if _bounds(end)[1] < 0 else _difference(end, size)

    if key.start is None or not math.isfinite(depth := -_bounds(from_end(pin(key.start)))[0]):
        whole_list(content)
    whole_list(content, int(depth))

    def with_start(start: int) -> Any:
        stop = 0 if key.stop is None else from_end(pin(key.stop))
        return _each_value(stop, start, 0, lambda at: fixed(slice(start, at or None, key.step)))

    return _each_value(from_end(pin(key.start)), -int(depth), -1, with_start)


def each_length(span: Span) -> Any:
    """The items of a range, as a tuple for each length that it may have."""
    sign = 1 if span.step > 0 else -1
    distance = (
        _difference(span.stop, span.start) if sign > 0 else _difference(span.start, span.stop)
    )

    def items(reach: int) -> tuple[Scalar, ...]:
        return tuple(span.start + offset for offset in range(0, sign * reach, span.step))

    return _each_value(distance, 0, _MOST_CASES + 1, items)


def _each_value(number: Scalar, least: int, most: int, function: Callable[[int], Any]) -> Any:
    low, high = (int(min(max(end, least), most)) for end in _bounds(number))
    if high - low > _MOST_CASES:
        raise Refusal("the length of this sequence varies too widely")
    return each_whole(number, low, high, function)


def _bounds(number: Scalar, depth: int = _DEPTH) -> tuple[float, float]:
    number = pin(number)
    if not isinstance(number, Symbol):
        return number, number
    graph = number.graph
    operation, operands, _ = graph.nodes[number.node]
    if not depth or operation not in ("add", "subtract", "negative", "minimum", "maximum", "where"):
        return graph.bounds.get(number.node, (-math.inf, math.inf))
    parts = [_bounds(s.symbol(graph, node, int), depth - 1) for node in operands[-2:]]
    lows, highs = zip(*parts, strict=True)
    match operation:
        case "add":
            return sum(lows), sum(highs)
        case "subtract":
            return lows[0] - highs[1], highs[0] - lows[1]
        case "negative":
            return -highs[0], -lows[0]
        case "minimum":
            return min(lows), min(highs)
        case "maximum":
            return max(lows), max(highs)
    return min(lows), max(highs)


def _difference(a: Scalar, b: Scalar) -> Scalar:
    """`a - b`, with what both add up cancelled, so that its bounds can be seen."""
    graph = next((each.graph for each in (a, b) if isinstance(each, Symbol)), None)
    if graph is None:
        return a - b
    terms: Counter[int] = Counter()
    amount = _gather(graph, a, 1, terms) + _gather(graph, b, -1, terms)
    for node, times in terms.items():
        operation, operands, _ = graph.nodes[node]
        if abs(times) == 1 and operation in ("minimum", "maximum"):
            # As in `t - max(0, t - 5)`: the rest may cancel against one side.
            rest = _total(graph, Counter({**terms, node: 0}), amount)
            sides = [s.symbol(graph, operand, int) for operand in operands]
            if isinstance(rest, Symbol):
                found = [_difference(rest, -times * side) for side in sides]
                return (s.minimum if (operation == "minimum") == (times > 0) else s.maximum)(*found)
    return _total(graph, terms, amount)


def _total(graph: Graph, terms: Counter[int], amount: int) -> Scalar:
    for node, times in terms.items():
        term = s.symbol(graph, node, int)
        amount = amount - term if times == -1 else amount + term * times
    return amount


def _gather(graph: Graph, number: Scalar, sign: int, terms: Counter[int]) -> int:
    """Count the terms of a sum that vary, and give the total of the others."""
    number = pin(number)
    if not isinstance(number, Symbol):
        return sign * int(number)
    operation, operands, _ = graph.nodes[number.node]
    parts = [s.symbol(graph, node, int) for node in operands]
    signs = {"add": (1, 1), "subtract": (1, -1), "negative": (-1,)}.get(operation)
    if operation in ("minimum", "maximum"):
        for lesser, greater in (parts, parts[::-1]):
            if _bounds(lesser)[1] <= _bounds(greater)[0]:
                return _gather(graph, lesser if operation == "minimum" else greater, sign, terms)
    if signs is None:
        terms[number.node] += sign
        return 0
    return sum(_gather(graph, x, sign * own, terms) for x, own in zip(parts, signs, strict=True))
