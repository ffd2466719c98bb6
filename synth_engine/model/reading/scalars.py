"""Symbols, and arithmetic that takes symbols and plain numbers alike."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import cache, reduce
from typing import Any

import numpy as np

from synth_engine.model.forms import widest
from synth_engine.model.graph import Graph
from synth_engine.model.model import Refusal
from synth_engine.model.operations import NUMPY

# A `Symbol`, bool, int or float.
Scalar = Any
_LARGEST_UNROLLED_POWER = 64


class Symbol:
    """A number that is not known while reading. One of kind `bool` is a truth of the graph."""

    __slots__ = ("graph", "kind", "node")

    def __init__(self, graph: Graph, node: int, kind: type) -> None:
        self.graph, self.node, self.kind = graph, node, kind

    # Code that is not read, such as `list.index`, must never decide anything by a symbol.
    def __bool__(self) -> bool:
        raise Refusal("a number that varies is used where a fixed one is needed")

    def __hash__(self) -> int:
        return bool(self)

    def __eq__(self, other: object) -> Scalar:
        return equal(self, other) if is_scalar(other) else False

    def _operator(function: str, swapped: bool = False) -> Any:  # type: ignore[misc]
        def method(self: Symbol, other: Any) -> Scalar:
            if not is_scalar(other):
                return NotImplemented
            return globals()[function](*((other, self) if swapped else (self, other)))

        return method

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __lt__, __gt__ = _operator("less"), _operator("less", True)
    __le__, __ge__ = _operator("less_equal"), _operator("less_equal", True)

    def __neg__(self) -> Scalar:
        return negative(self)


_SCALARS = Symbol, int, float


def is_scalar(value: Any) -> bool:
    return isinstance(value, _SCALARS)


def kind_of(value: Scalar) -> type:
    if isinstance(value, Symbol):
        return value.kind
    if not isinstance(value, int | float):
        raise Refusal(f"a {type(value).__name__} is used as a number")
    return bool if isinstance(value, bool) else int if isinstance(value, int) else float


def same(a: Any, b: Any) -> bool:
    """Whether two scalars are known to be equal."""
    if isinstance(a, Symbol) or isinstance(b, Symbol):
        return isinstance(a, Symbol) and isinstance(b, Symbol) and a.node == b.node
    return bool(a == b or (a != a and b != b))


def symbol(graph: Graph, node: int, kind: type) -> Scalar:
    """The node as a scalar: a plain number if it is constant."""
    value = graph.known(node)
    return Symbol(graph, node, kind) if value is None else _plain(value, kind)


def number_node(graph: Graph, value: Scalar) -> int:
    if not isinstance(value, Symbol):
        return graph.constant(cast(value, float))
    if value.kind is bool:
        return graph.apply("where", value.node, graph.one, graph.zero)
    return value.node


def truth_node(graph: Graph, value: Scalar) -> int:
    value = truth(value)
    return value.node if isinstance(value, Symbol) else graph.true if value else graph.false


def _plain(value: Any, kind: type) -> Scalar:
    return kind(value) if math.isfinite(value) else float(value)


def _graph_of(values: Iterable[Scalar]) -> Graph | None:
    for value in values:
        if isinstance(value, Symbol):
            return value.graph
    return None


def _operation(name: str, kind: type | None = None) -> Callable[..., Scalar]:
    """An operation on numbers. Without a `kind`, whole numbers give a whole number."""

    def function(*values: Scalar) -> Scalar:
        kinds = [kind_of(value) for value in values]
        result = kind or widest(int, *kinds)
        if graph := _graph_of(values):
            nodes = [number_node(graph, value) for value in values]
            return symbol(graph, graph.apply(name, *nodes), result)
        if result is int and float not in kinds and name in ("add", "subtract", "multiply"):
            return getattr(int, f"__{name[:3]}__")(*values)
        with np.errstate(all="ignore"):
            return _plain(getattr(NUMPY, name)(*map(float, values)), result)

    return function


add, subtract, multiply = map(_operation, ("add", "subtract", "multiply"))
negative, absolute, square = map(_operation, ("negative", "abs", "square"))
minimum, maximum = map(_operation, ("minimum", "maximum"))
divide, sqrt, exp, log = (_operation(name, float) for name in ("divide", "sqrt", "exp", "log"))
sin, cos, tanh, arctan2 = (_operation(name, float) for name in ("sin", "cos", "tanh", "arctan2"))
less, less_equal, equal = (_operation(name, bool) for name in ("less", "less_equal", "equal"))
poisson, _floor = _operation("poisson", int), _operation("floor", int)


def truth(value: Scalar) -> Scalar:
    return value if kind_of(value) is bool else logical_not(equal(value, 0))


def _logic(name: str) -> Callable[..., Scalar]:
    def function(*values: Scalar) -> Scalar:
        if graph := _graph_of(values):
            nodes = [truth_node(graph, value) for value in values]
            return symbol(graph, graph.apply(name, *nodes), bool)
        return bool(getattr(NUMPY, name)(*values))

    return function


logical_and, logical_or, logical_not = map(_logic, ("logical_and", "logical_or", "logical_not"))


def all_of(values: Iterable[Scalar]) -> Scalar:
    return reduce(logical_and, values, True)


def any_of(values: Iterable[Scalar]) -> Scalar:
    return reduce(logical_or, values, False)


def where(test: Scalar, yes: Scalar, no: Scalar) -> Scalar:
    test, kind = truth(test), widest(kind_of(yes), kind_of(no))
    if not isinstance(test, Symbol):
        return yes if test else no
    if same(yes, no):
        return cast(yes, kind)
    if kind is not bool:
        graph = test.graph
        sides = number_node(graph, yes), number_node(graph, no)
        return symbol(graph, graph.apply("where", test.node, *sides), kind)
    if yes is True or same(yes, test):
        return logical_or(test, no)
    if no is False or same(no, test):
        return logical_and(test, yes)
    if no is True:
        return logical_or(logical_not(test), yes)
    return logical_or(logical_and(test, yes), logical_and(logical_not(test), no))


def cast(value: Scalar, kind: type) -> Scalar:
    """As `bool`, `int` and `float` convert."""
    own = kind_of(value)
    if own is kind:
        return value
    if kind is bool:
        return truth(value)
    if own is float:
        return where(less(value, 0), ceil(value), floor(value))
    if isinstance(value, Symbol):
        return Symbol(value.graph, number_node(value.graph, value), kind)
    return kind(value)


def floor(value: Scalar) -> Scalar:
    return _floor(value) if kind_of(value) is float else cast(value, int)


def ceil(value: Scalar) -> Scalar:
    return negative(floor(negative(value)))


def rint(value: Scalar) -> Scalar:
    """The nearest whole number, and of two the even one."""
    if kind_of(value) is not float:
        return cast(value, int)
    above = floor(value + 0.5)
    return above - logical_and(equal(above - value, 0.5), equal(remainder(above, 2), 1))


def floor_divide(a: Scalar, b: Scalar) -> Scalar:
    return cast(floor(divide(a, b)), widest(int, kind_of(a), kind_of(b)))


def remainder(a: Scalar, b: Scalar) -> Scalar:
    if not _graph_of((a, b)) and b:
        return a % b
    return a - b * floor_divide(a, b)


def clip(value: Scalar, low: Scalar | None = None, high: Scalar | None = None) -> Scalar:
    if low is not None and not same(low, -math.inf):
        value = maximum(value, low)
    return value if high is None or same(high, math.inf) else minimum(value, high)


def power(base: Scalar, exponent: Scalar) -> Scalar:
    if not _graph_of((base, exponent)):
        if kind_of(base) is not float and kind_of(exponent) is not float and exponent >= 0:
            return base**exponent
        with np.errstate(all="ignore"):
            return float(np.float64(base) ** exponent)
    if not isinstance(exponent, Symbol):
        if exponent == 0.5:
            return sqrt(base)
        if abs(exponent) <= _LARGEST_UNROLLED_POWER and exponent == int(exponent):
            whole = _whole_power(base, abs(int(exponent)))
            kind = widest(int, kind_of(base), kind_of(exponent))
            return divide(1, whole) if exponent < 0 else cast(whole, kind)
    size = exp(exponent * log(absolute(base)))
    at_zero = where(equal(exponent, 0), 1.0, where(less(0, exponent), 0.0, math.inf))
    parity = remainder(exponent, 2)
    below_zero = where(equal(parity, 0), size, where(equal(parity, 1), -size, math.nan))
    return where(less(0, base), size, where(equal(base, 0), at_zero, below_zero))


def normal_share(x: Scalar) -> Scalar:
    """The standard normal distribution function, to seven digits of the lesser tail."""
    ratio = divide(1, 1 + absolute(x) * 0.3)
    series = reduce(lambda total, term: total * ratio + term, _tail_series())
    tail = ratio * exp(series - square(x) / 2)
    return where(less(x, 0), tail, 1 - tail)


@cache
def _tail_series() -> list[float]:
    sizes = np.linspace(0, 5, 500) ** 2
    ratios, tails = 1 / (1 + sizes * 0.3), [math.erfc(size / math.sqrt(2)) / 2 for size in sizes]
    return list(map(float, np.polyfit(ratios, np.log(tails / ratios) + sizes**2 / 2, 10)))


def _whole_power(base: Scalar, exponent: int) -> Scalar:
    if exponent < 2:
        return base if exponent else 1
    even = square(_whole_power(base, exponent // 2))
    return even * base if exponent % 2 else even
