"""Between the reader's values and real ones, arrays, truths and lists of items."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.model.forms import KINDS, form_of
from synth_engine.model.model import Refusal
from synth_engine.model.paths import MISSING
from synth_engine.model.reading import scalars
from synth_engine.model.reading.flow import (
    call,
    each,
    each_content,
    is_static,
    is_unknown,
    pin,
    read,
    resolve,
)
from synth_engine.model.reading.scalars import Scalar, Symbol, is_scalar
from synth_engine.model.reading.values import (
    FLOW,
    SEED,
    Bound,
    Cell,
    Closure,
    Container,
    Either,
    Forgotten,
    Generator,
    Instance,
    Method,
    Raised,
    Rule,
    Selection,
    Tensor,
    new_dict,
    new_list,
    new_tuple,
)

_LONGEST_LOOP, _LONG_ARRAY = 20_000, 64


class Varies(Refusal):
    """A value that is needed for real is not known while reading."""


def type_of(value: Any) -> type:
    if isinstance(value, Container):
        return value.cls
    if isinstance(value, Instance):
        return value.real_class
    if isinstance(value, Generator):
        is_new = value.source.library == "generator"
        return np.random.Generator if is_new else np.random.RandomState
    if isinstance(value, Symbol):
        return value.kind
    if isinstance(value, Tensor | Selection):
        return np.ndarray
    return int if value is SEED else type(value)


def unusable(value: Any, use: str) -> Refusal:
    """Why a value cannot be used so. One that is unknown has a cause of its own."""
    if is_unknown(value):
        graph, cause = value.graph, value.graph.unknowns[value.node]
        return Refusal(graph.nodes[cause].value[0], *graph.origins[cause])
    if isinstance(value, Selection):
        return Refusal(f"an array whose length varies cannot be {use} here")
    return Refusal(f"a {type_of(value).__name__} cannot be {use} here")


def to_real(value: Any) -> Any:
    """The real value, if it depends on nothing but parameters, which this pins."""
    match value := pin(value):
        case Tensor():
            held = value.cell.content[value.places]
            items = list(map(to_real, held.flat)) if held.dtype == object else held
            return np.array(items, value.kind).reshape(value.places.shape)
        case Container() if not isinstance(content := read(value.cell), Either):
            if value.is_dict:
                return {key: to_real(item) for key, item in content.items()}
            return value.cls(map(to_real, items_of(value)))
        case tuple():
            return new_tuple(type(value), map(to_real, value))
        case slice():
            return slice(*map(to_real, (value.start, value.stop, value.step)))
        case Instance() if value.shared:
            return value.real
        case Symbol() | Either() | Container() | Instance() | Generator() | Selection():
            raise Varies("a value that varies is used where a fixed one is needed")
        case Bound() | Closure() | Method() | Rule():
            raise Varies("a function of the environment is handed to code that cannot be read")
    return value


def from_real(real: Any) -> Any:
    """A value that real code has just made."""
    form = form_of(real)
    match form.sort:
        case "array":
            return Tensor(
                Cell(real.flatten()), np.arange(real.size).reshape(real.shape), form.detail
            )
        case "tuple":
            return new_tuple(type(real), map(from_real, real))
        case "list":
            return new_list(map(from_real, real), type(real), form.most)
        case "dict":
            return new_dict((key, from_real(item)) for key, item in real.items())
    return FLOW.get().mirror.constant(real)


def natively(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Really call a function that has no effects, on values that are known."""
    given = [to_real(value) for value in arguments]
    named = {name: to_real(value) for name, value in keywords.items()}
    try:
        with np.errstate(all="ignore"):
            return from_real(function(*given, **named))
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise Raised(type(error)) from error


def are_tables(values: Sequence[Any]) -> bool:
    """Whether there is a long array among them and nothing varies, so that NumPy should work."""
    arrays = [value for value in values if isinstance(value, Tensor)]
    return (
        any(array.places.size > _LONG_ARRAY for array in arrays)
        and all(array.cell.content.dtype != object for array in arrays)
        and all(
            value is None or isinstance(value, Tensor | int | float | str) or is_static(value)
            for value in values
        )
    )


def items_of(value: Any) -> Sequence[Any]:
    """What iterating gives. A container's length must be settled, as `each_content` does."""
    match value := resolve(value):
        case Container() if not isinstance(content := read(value.cell), Either):
            if value.is_dict:
                return [from_real(key) for key in content]
            return whole_list(content)
        case tuple():
            return value
        case Tensor() if value.places.ndim == 1:
            return list(value.data)
        case Tensor():
            return [Tensor(value.cell, row, value.kind) for row in value.places]
        case Instance() if hasattr(value.cls, "__iter__"):
            return items_of(call(getattr(value.cls, "__iter__"), value))  # noqa: B009
        case Container() | Either():
            raise Refusal("the length of this sequence varies")
        case range() if len(value) > _LONGEST_LOOP:
            raise Refusal(f"this loop has over {_LONGEST_LOOP:,} rounds")
        case range() | str() | frozenset() | type():
            return [from_real(item) for item in value]  # type: ignore[union-attr]
    if value is None or (is_scalar(value) and not is_unknown(value)):
        raise Raised(TypeError)
    raise unusable(value, "iterated over")


def is_long(content: Any) -> bool:
    """Whether a list has items before those that are kept."""
    return isinstance(content, tuple) and bool(content) and isinstance(content[0], Forgotten)


def whole_list(content: tuple[Any, ...], depth: int | None = None) -> tuple[Any, ...]:
    """The content, if all of it is kept, or with a `depth` so many of its last items."""
    if is_long(content) and (depth is None or depth >= len(content)):
        FLOW.get().mirror.layout.look_further_back(content[0].path, depth)
    return content


def length(value: Any) -> Scalar:
    def of(case: Any) -> Scalar:
        if isinstance(case, Container):
            content = read(case.cell)
            return content[0].count + (len(content) - 1) if is_long(content) else len(content)
        if isinstance(case, Selection):
            return sum(case.picked)
        if isinstance(case, Instance) and hasattr(case.cls, "__len__"):
            return call(getattr(case.cls, "__len__"), case)  # noqa: B009
        return len(case.places) if isinstance(case, Tensor) else len(items_of(case))

    return each_content(of, value)


def truth_of(value: Any) -> Scalar:
    match value:
        case Symbol() | int() | float():
            return resolve(scalars.truth(value))
        case Either():
            return each(truth_of, value)
        case Tensor():
            return truth_of(scalar_of(value))
        case Container():
            return each(bool, read(value.cell))
        case Instance() if hasattr(value.cls, "__bool__"):
            return truth_of(call(getattr(value.cls, "__bool__"), value))  # noqa: B009
        case Instance() if hasattr(value.cls, "__len__"):
            return truth_of(length(value))
    if value is SEED:
        raise Refusal("this depends on the value of the seed")
    return bool(value)


def scalar_of(value: Any) -> Scalar:
    """A number, or the one number of an array."""
    if is_scalar(value):
        return value
    data = data_of(value)
    if data.size != 1:
        raise Raised(ValueError)
    return data.flat[0]


def data_of(value: Any) -> Array:
    """The scalars of anything that NumPy would make an array of, as an array of objects."""
    data = each_content(_data_of, value)
    if isinstance(data, Either):
        raise Refusal("the shape of this array varies")
    return data


def _data_of(value: Any) -> Array:
    if isinstance(value, Tensor):
        return value.data
    if is_scalar(value):
        data = np.empty((), object)
        data[()] = value
        return data
    if value is None or value is MISSING:
        raise Raised(TypeError)
    if isinstance(value, Instance) and hasattr(value.cls, "__array__"):
        return data_of(call(getattr(value.cls, "__array__"), value))  # noqa: B009
    if not isinstance(value, tuple | range | Container):
        raise unusable(value, "used as numbers")
    items = items_of(value)
    if all(map(is_scalar, items)):
        return np.array(items, object)
    return np.stack([data_of(item) for item in items])


def from_data(data: Any, kind: type | None = None) -> Any:
    """A new array of these scalars or, without dimensions, the scalar itself."""
    if isinstance(data, np.ndarray) and data.ndim:
        return Tensor.of(data.astype(object), kind)
    value = data.item() if isinstance(data, np.ndarray | np.generic) else data
    return scalars.cast(value, kind) if kind else value


def kind_named(dtype: Any) -> type | None:
    if dtype is None:
        return None
    if (kind := KINDS.get(np.dtype(dtype).kind)) is None:
        raise Refusal(f"arrays of {np.dtype(dtype)} cannot be read")
    return kind


def elementwise(function: Callable[..., Scalar], *values: Any) -> Any:
    """Apply a function of scalars as NumPy would, with broadcasting."""
    if all(map(is_scalar, values)):
        return function(*values)
    if picked := [value.picked for value in values if isinstance(value, Selection)]:
        if any(isinstance(value, Tensor) for value in values) or not are_alike(*picked):
            raise Refusal("arrays whose lengths vary are used together")
        parts = (from_data(own.items) if isinstance(own, Selection) else own for own in values)
        return Selection(data_of(elementwise(function, *parts)), picked[0])
    arrays = list(map(data_of, values))
    try:
        np.broadcast_shapes(*(array.shape for array in arrays))
    except ValueError as error:
        raise Raised(ValueError) from error
    with np.errstate(all="ignore"):
        data = np.frompyfunc(function, len(values), 1)(*arrays)
    FLOW.get().mirror.layout.spend(np.size(data) // 4)
    return from_data(data)


def are_alike(first: Array, *others: Array) -> bool:
    return all(len(first) == len(own) and all(map(scalars.same, first, own)) for own in others)


def is_sequence(value: Any) -> bool:
    return isinstance(value, tuple) or type_of(value) in (list, deque)
