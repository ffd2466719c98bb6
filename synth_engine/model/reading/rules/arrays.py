"""NumPy's functions of arrays. Where NumPy can do the work on an array of symbols, it does."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.model.model import Refusal
from synth_engine.model.reading import scalars as s
from synth_engine.model.reading.conversions import (
    data_of,
    elementwise,
    from_data,
    items_of,
    kind_named,
    scalar_of,
    to_real,
    unusable,
)
from synth_engine.model.reading.flow import call, each_content, fault
from synth_engine.model.reading.histories import summarising
from synth_engine.model.reading.items import choose, get_item
from synth_engine.model.reading.rules.elementary import into, rounded
from synth_engine.model.reading.scalars import Scalar
from synth_engine.model.reading.values import FLOW, Cell, Raised, Selection, Tensor, new_list

Rule = Callable[..., Any]
# What stands for an item that a mask leaves out.
_NEUTRAL: dict[Any, Scalar] = {np.sum: 0, np.prod: 1, np.any: False, np.all: True}
_NEUTRAL |= {np.min: math.inf, np.amin: math.inf, np.max: -math.inf, np.amax: -math.inf}
# More fixed edges than these are searched by halves.
_FEW_EDGES = 32
_LARGEST_NUMBER = float(np.finfo(np.float32).max)


def _array(
    value: Any, dtype: Any = None, copy: Any = True, ndmin: int = 0, order: Any = None
) -> Any:
    kind = kind_named(dtype)
    if isinstance(value, Selection):
        return elementwise(partial(s.cast, kind=kind), value) if kind else value
    if isinstance(value, Tensor) and kind in (None, value.kind) and ndmin <= value.places.ndim:
        # A copy may share the content, which is never changed in place.
        return Tensor(Cell(value.cell.content), value.places, value.kind) if copy else value
    data = data_of(value)
    return from_data(data.reshape((1,) * (ndmin - data.ndim) + data.shape), kind)


def _as_array(value: Any, dtype: Any = None) -> Any:
    return _array(value, dtype, copy=False)


def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    data = np.broadcast_to(data_of(fill_value), to_real(shape))
    FLOW.get().mirror.layout.spend(data.size // 20)
    return from_data(data, kind_named(dtype))


def _full_like(array: Any, fill_value: Any, dtype: Any = None) -> Any:
    model = _as_array(array)
    kind = model.kind if isinstance(model, Tensor) else s.kind_of(model)
    return _full(data_of(model).shape, fill_value, dtype or kind)


def _real_arguments(rest: Sequence[Any], named: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    return [to_real(value) for value in rest], {key: to_real(value) for key, value in named.items()}


def _view(function: Rule) -> Rule:
    """One that only arranges the places of an array."""

    def rule(array: Any, *rest: Any, **named: Any) -> Any:
        if not isinstance(array, Tensor):
            data = data_of(array)
            array = Tensor.of(data)
        given, keywords = _real_arguments(rest, named)
        view = Tensor(
            array.cell, np.asarray(function(array.places, *given, **keywords)), array.kind
        )
        return view if view.places.ndim else scalar_of(view)

    return rule


def _checked(function: Rule, *given: Any, **named: Any) -> Any:
    """Shapes that do not fit would make the real code raise too."""
    try:
        return function(*given, **named)
    except ValueError as error:
        raise Raised(ValueError) from error


def _on_data(function: Rule, arrays: int) -> Rule:
    """One that only moves, adds and multiplies the items of its first few arguments."""

    def rule(*values: Any, dtype: Any = None, out: Any = None, **named: Any) -> Any:
        given, keywords = _real_arguments(values[arrays:], named)
        result = _checked(function, *map(data_of, values[:arrays]), *given, **keywords)
        return into(out, from_data(result, kind_named(dtype)))

    return rule


def _joining(function: Rule) -> Rule:
    def rule(parts: Any, *rest: Any, dtype: Any = None, out: Any = None, **named: Any) -> Any:
        given, keywords = _real_arguments(rest, named)

        def join(*cases: Any) -> Any:
            joined = _checked(function, list(map(data_of, cases)), *given, **keywords)
            return into(out, from_data(joined, kind_named(dtype)))

        return each_content(join, *items_of(parts))

    return rule


def reduction(function: Callable[..., Scalar]) -> Rule:
    """From a function of a list of scalars, one that takes an array and an `axis`."""

    def rule(
        array: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False, **named: Any
    ) -> Any:
        data, axis = data_of(array), to_real(axis)
        FLOW.get().mirror.layout.spend(data.size // 4)
        rows = data.reshape(1, -1) if axis is None else np.moveaxis(data, axis, -1)
        result = np.empty(rows.shape[:-1], object)
        for at in np.ndindex(result.shape):
            result[at] = function(list(rows[at]), **named)
        shape = np.empty(data.shape).sum(axis, keepdims=keepdims).shape
        return from_data(result.reshape(shape), kind_named(dtype))

    return rule


def _reducing(function: Rule, of_items: Callable[..., Scalar]) -> Rule:
    """`reduction`, also of a selection or a long history."""

    def rule(array: Any, *rest: Any, **named: Any) -> Any:
        if isinstance(array, Selection) and not rest and not named:
            return _of_selection(function, array)
        return reduction(of_items)(array, *rest, **named)

    name = function.__name__.removeprefix("a")
    return summarising(name, rule) if name in ("sum", "mean", "max", "min") else rule


def _of_selection(function: Rule, selection: Selection) -> Scalar:
    if function is np.mean:
        return s.divide(_of_selection(np.sum, selection), sum(selection.picked))
    if function not in _NEUTRAL:
        raise unusable(selection, f"given to {function.__name__}")
    if math.isinf(neutral := _NEUTRAL[function]):
        fault(s.logical_not(s.any_of(selection.picked)), "this raises ValueError")
    pairs = zip(selection.picked, selection.items, strict=True)
    return call(function, tuple(s.where(picked, item, neutral) for picked, item in pairs))


def mean(items: Sequence[Scalar]) -> Scalar:
    return s.divide(sum(items), len(items))


def _variance(items: Sequence[Scalar], ddof: int = 0) -> Scalar:
    middle = mean(items)
    return s.divide(sum(s.square(item - middle) for item in items), len(items) - ddof)


def _place_of_least(items: Sequence[Scalar]) -> Scalar:
    place, least = 0, items[0]
    for at, item in enumerate(items[1:], 1):
        place, least = s.where(s.less(item, least), at, place), s.minimum(item, least)
    return place


def in_order(items: Sequence[Scalar]) -> list[Scalar]:
    ordered = list(items)
    FLOW.get().mirror.layout.spend(len(ordered) ** 2 // 4)
    for last in range(1, len(ordered)):
        for at in range(last, 0, -1):
            pair = ordered[at - 1 : at + 1]
            ordered[at - 1 : at + 1] = s.minimum(*pair), s.maximum(*pair)
    return ordered


def order_of(items: Sequence[Scalar]) -> list[Scalar]:
    """The places of the items from least to greatest. Of equal ones, the first comes first."""
    FLOW.get().mirror.layout.spend(len(items) ** 2 // 4)
    ranks = [
        sum(s.less_equal(other, item) for other in items[:at])
        + sum(s.logical_not(s.less_equal(item, other)) for other in items[at + 1 :])
        for at, item in enumerate(items)
    ]
    return [
        sum(s.where(s.equal(own, rank), at, 0) for at, own in enumerate(ranks))
        for rank in range(len(items))
    ]


def _median(items: Sequence[Scalar]) -> Scalar:
    return mean(in_order(items)[(len(items) - 1) // 2 : len(items) // 2 + 1])


def _vector(array: Any) -> Array:
    data = data_of(array)
    if data.ndim != 1:
        raise TypeError
    return data


def _average(array: Any, axis: Any = None, weights: Any = None) -> Any:
    if weights is None:
        return reduction(mean)(array, axis)
    return s.divide(sum(_vector(array) * _vector(weights)), sum(_vector(weights)))


def _clip(array: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **named: Any) -> Any:
    low, high = named.pop("min", a_min), named.pop("max", a_max)
    ends = -math.inf if low is None else low, math.inf if high is None else high
    return into(out, elementwise(s.clip, array, *ends, **named))


def _edges_passed(edges: Array, side: str, value: Scalar) -> Scalar:
    passed = s.less if side == "left" else s.less_equal
    if len(edges) <= _FEW_EDGES or any(isinstance(edge, s.Symbol) for edge in edges):
        return sum(passed(edge, value) for edge in edges)
    table, count = edges.astype(float), 0
    for power in reversed(range(len(edges).bit_length())):
        more = s.minimum(count + 2**power, len(edges))
        count = s.where(passed(scalar_of(choose(table, more - 1)), value), more, count)
    return count


def _search_sorted(edges: Any, values: Any, side: str = "left") -> Any:
    return elementwise(partial(_edges_passed, _vector(edges), side), values)


def _interpolate(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    knots, heights = _vector(xp), _vector(fp)

    def at(value: Scalar) -> Scalar:
        if len(knots) == 1:
            return heights[0]
        piece = _edges_passed(knots[1:-1], "right", value)
        (first, last), (low, high) = (
            (choose(part[:-1], piece), choose(part[1:], piece)) for part in (knots, heights)
        )
        inside = s.divide(high - low, last - first) * (value - first) + low
        inside = s.where(s.less(value, knots[0]), heights[0] if left is None else left, inside)
        inside = s.where(s.equal(value, knots[-1]), heights[-1], inside)
        return s.where(s.less(knots[-1], value), heights[-1] if right is None else right, inside)

    return elementwise(lambda value: s.cast(at(value), float), x)


def _is_close(a: Any, b: Any, rtol: Scalar = 1e-5, atol: Scalar = 1e-8) -> Any:
    return elementwise(
        lambda x, y: s.less_equal(s.absolute(x - y), atol + rtol * s.absolute(y)), a, b
    )


def _are_equal(a: Any, b: Any) -> Scalar:
    left, right = data_of(a), data_of(b)
    return left.shape == right.shape and s.all_of(map(s.equal, left.flat, right.flat))


def _nan_to_num(array: Any, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    def mend(x: Scalar) -> Scalar:
        x = s.where(s.equal(x, math.inf), _LARGEST_NUMBER if posinf is None else posinf, x)
        x = s.where(s.equal(x, -math.inf), -_LARGEST_NUMBER if neginf is None else neginf, x)
        return s.where(s.equal(x, x), x, nan)

    return elementwise(mend, array)


def _select(conditions: Any, choices: Any, default: Any = 0) -> Any:
    for test, choice in reversed(list(zip(items_of(conditions), items_of(choices), strict=True))):
        default = elementwise(s.where, test, choice, default)
    return default


def _insert(array: Any, at: Any, values: Any, axis: Any = None) -> Any:
    return from_data(np.insert(data_of(array), to_real(at), data_of(values), to_real(axis)))


def _pad(array: Any, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Any:
    if mode not in ("constant", "edge", "wrap"):
        raise TypeError
    data = data_of(array)
    places = np.pad(np.arange(1, data.size + 1).reshape(data.shape), to_real(pad_width), mode)  # type: ignore[call-overload]
    return from_data(np.array([scalar_of(constant_values), *data.flat], object)[places])


def _where(test: Any, *sides: Any) -> Any:
    return elementwise(s.where, test, *sides) if sides else call(np.nonzero, test)


def _einsum(subscripts: str, *operands: Any) -> Any:
    return from_data(np.einsum(subscripts, *map(data_of, operands)))


def _round(array: Any, decimals: Any = 0) -> Any:
    return elementwise(partial(rounded, digits=to_real(decimals)), array)


def _rules() -> dict[Any, Rule]:
    views = (np.reshape, np.ravel, np.squeeze, np.transpose, np.expand_dims, np.atleast_1d)
    views += (np.flipud, np.fliplr, np.rot90, np.diagonal)  # type: ignore[assignment]
    views += (np.atleast_2d, np.swapaxes, np.moveaxis, np.flip, np.broadcast_to)  # type: ignore[assignment]
    of_one = (np.roll, np.tile, np.repeat, np.diag, np.delete, np.cumsum, np.cumprod, np.diff)
    of_two = (np.append, np.dot, np.matmul, np.inner, np.outer, np.kron, np.polyval, np.convolve)
    joining = (np.concatenate, np.stack, np.hstack, np.vstack, np.column_stack)
    reductions: dict[Any, Callable[..., Scalar]] = {
        np.sum: sum,
        np.prod: lambda items: reduce(s.multiply, items, 1),
        np.mean: mean,
        np.median: _median,
        np.var: _variance,
        np.std: lambda items, ddof=0: s.sqrt(_variance(items, ddof)),
        **dict.fromkeys((np.min, np.amin), partial(reduce, s.minimum)),
        **dict.fromkeys((np.max, np.amax), partial(reduce, s.maximum)),
        np.ptp: lambda items: reduce(s.maximum, items) - reduce(s.minimum, items),
        np.argmin: _place_of_least,
        np.argmax: lambda items: _place_of_least([s.negative(item) for item in items]),
        np.all: s.all_of,
        np.any: s.any_of,
        np.count_nonzero: lambda items: sum(map(s.truth, items)),
    }
    numbers = (np.float16, np.float32, np.float64, np.bool_, np.int8, np.int16, np.int32, np.int64)
    return {
        **{function: _view(function) for function in views},
        **{
            function: _on_data(function, 1)
            for function in (*of_one, np.trace, np.tril, np.triu, np.resize)
        },
        **{function: _on_data(function, 2) for function in (*of_two, np.cross, np.tensordot)},
        **{function: _joining(function) for function in joining},
        **{function: _reducing(function, rule) for function, rule in reductions.items()},
        **{
            cls: partial(_array, dtype=cls)
            for cls in (*numbers, np.uint8, np.uint16, np.uint32, np.uint64)
        },
        **dict.fromkeys((np.asarray, np.asanyarray, np.ascontiguousarray), _as_array),
        **dict.fromkeys((np.round, np.around), _round),
        np.array: _array,
        np.copy: _array,
        np.full: _full,
        np.full_like: _full_like,
        np.zeros_like: partial(_full_like, fill_value=0),
        np.empty_like: partial(_full_like, fill_value=0),
        np.ones_like: partial(_full_like, fill_value=1),
        np.empty: lambda shape, dtype=float: _full(shape, 0, dtype),
        np.copyto: lambda target, source: target.write(target.places, data_of(source)),
        np.shape: lambda array: data_of(array).shape,
        np.ndim: lambda array: data_of(array).ndim,
        np.size: lambda array: data_of(array).size,
        np.isscalar: lambda value: s.is_scalar(value) or isinstance(value, str),
        np.take: lambda array, at: get_item(_view(np.ravel)(array), at),
        np.clip: _clip,
        np.where: _where,
        np.einsum: _einsum,
        np.argsort: lambda array, kind=None: call(np.array, tuple(order_of(list(_vector(array))))),
        np.select: _select,
        np.insert: _insert,
        np.pad: _pad,
        np.average: _average,
        np.sort: lambda array: from_data(np.array(in_order(list(_vector(array))), object)),
        np.searchsorted: _search_sorted,
        np.digitize: lambda x, bins, right=False: _search_sorted(
            bins, x, "left" if right else "right"
        ),
        np.interp: _interpolate,
        np.isclose: _is_close,
        np.allclose: lambda *given, **named: s.all_of(data_of(_is_close(*given, **named)).flat),
        np.array_equal: _are_equal,
        np.nan_to_num: _nan_to_num,
    }


RULES = _rules()


def _to_list(array: Any) -> Any:
    return new_list(map(_to_list, items_of(array))) if isinstance(array, Tensor) else array


def _with_shape(function: Rule) -> Rule:
    """A method that takes a shape either whole or spread out."""
    return lambda array, *shape: _view(function)(array, *(shape if len(shape) < 2 else [shape]))


_METHODS: dict[str, Rule] = {
    "astype": lambda array, dtype, copy=True: _array(array, dtype, copy),
    "flatten": lambda array: _array(_view(np.ravel)(array)),
    "reshape": _with_shape(np.reshape),
    "transpose": _with_shape(np.transpose),
    "item": lambda array, at=None: scalar_of(array) if at is None else RULES[np.take](array, at),
    "tolist": _to_list,
    "fill": lambda array, value: array.write(array.places, data_of(value)),
    "sort": lambda array: array.write(array.places, RULES[np.sort](array).data),
    "is_integer": lambda number: s.equal(s.floor(number), number),
}


def method(name: str) -> Rule:
    if name in _METHODS:
        return _METHODS[name]
    if not (name == "nonzero" or getattr(np, name, None) in RULES):
        raise Refusal(f"there is no rule for an array's method {name}")
    return partial(call, getattr(np, name))
