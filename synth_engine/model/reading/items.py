"""Subscripts: reading and storing items, at places that may not be known while reading."""

from __future__ import annotations

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.model.model import Refusal
from synth_engine.model.reading import scalars as s
from synth_engine.model.reading.conversions import (
    Varies,
    data_of,
    elementwise,
    from_real,
    items_of,
    natively,
    to_real,
    truth_of,
    type_of,
    unusable,
    whole_list,
)
from synth_engine.model.reading.flow import (
    branch,
    call,
    each_content,
    each_whole,
    fault,
    is_unknown,
    pin,
    read,
    resolve,
)
from synth_engine.model.reading.operators import operate
from synth_engine.model.reading.scalars import Scalar, Symbol, is_scalar
from synth_engine.model.reading.values import (
    FLOW,
    Cell,
    Container,
    Forgotten,
    Instance,
    Raised,
    Tensor,
    new_list,
)

# Up to this many constants are chosen among by tests; more are looked up in a table.
_SMALLEST_TABLE = 8
_MOST_CASES = 512


def get_item(holder: Any, key: Any) -> Any:
    return each_content(_get_item, holder, key)


def set_item(holder: Any, key: Any, value: Any) -> None:
    each_content(partial(_set_item, value=value), holder, key)


def delete_item(holder: Any, key: Any) -> None:
    def delete(container: Any) -> None:
        if not isinstance(container, Container):
            raise unusable(container, "deleted from")
        content = read(container.cell)
        held: Any = dict(content) if container.is_dict else list(whole_list(content))
        _checked(operator.delitem, held, to_real(key))
        container.cell.set(held if container.is_dict else tuple(held))

    each_content(delete, holder)


def _checked(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except LookupError as error:
        raise Raised(type(error)) from error


def _get_item(holder: Any, key: Any) -> Any:
    if isinstance(holder, Instance) and hasattr(holder.cls, "__getitem__"):
        return call(getattr(holder.cls, "__getitem__"), holder, key)  # noqa: B009
    if isinstance(holder, Container) and holder.is_dict:
        return look_up(holder, key, partial(_absent, holder))
    if isinstance(key, slice) and _varies(key):
        return _varying_slice(holder, key)
    if isinstance(holder, Tensor):
        return _tensor_item(holder, key)
    if isinstance(holder, Container | tuple):
        return _sequence_item(holder, pin(key))
    if holder is None or (is_scalar(holder) and not is_unknown(holder)):
        raise Raised(TypeError)
    if is_unknown(holder):
        return holder
    return natively(operator.getitem, holder, key)


def _absent(holder: Container) -> Any:
    if holder.cls is defaultdict:
        raise Refusal("a defaultdict makes up a missing item")
    raise Raised(KeyError)


def look_up(
    holder: Container,
    key: Any,
    absent: Callable[[], Any],
    found: Callable[[Any], Any] | None = None,
) -> Any:
    """`found(real key)`, by default its item, for the key that equals this; else `absent()`."""
    content = read(holder.cell)
    found = found or (lambda own: resolve(content[own]))
    if not _varies(key):
        own = to_real(key)
        return found(own) if own in content else absent()
    if len(content) > _MOST_CASES:
        raise Refusal(f"a key that varies is looked up among over {_MOST_CASES}")
    keys = list(content)
    tests = [truth_of(operate("eq", from_real(own), key)) for own in keys]

    def among(low: int, high: int) -> Any:
        if high - low == 1:
            return found(keys[low])
        middle = (low + high) // 2
        sides = partial(among, low, middle), partial(among, middle, high)
        return branch(s.any_of(tests[low:middle]), *sides)

    return branch(s.any_of(tests), partial(among, 0, len(keys)), absent)


def _varies(key: Any) -> bool:
    try:
        to_real(key)
    except Varies:
        return True
    return False


def _sequence_item(holder: Any, key: Any) -> Any:
    content = holder if isinstance(holder, tuple) else read(holder.cell)
    if isinstance(key, Symbol):
        items = whole_list(content)
        return choose(items, _within(key, len(items)))
    key = to_real(key)
    if content and isinstance(content[0], Forgotten):
        reached = (key.start, key.stop or -1) if isinstance(key, slice) else (key,)
        if not all(at is not None and -len(content) < at < 0 for at in reached):
            whole_list(content)
    found = _checked(operator.getitem, content, key)
    is_list = isinstance(key, slice) and isinstance(holder, Container)
    return new_list(found) if is_list else resolve(found)


def _within(index: Scalar, size: int) -> Scalar:
    """An index counted from the front."""
    if not size:
        raise Raised(IndexError)
    fault(s.logical_or(s.less(index, -size), s.less(size - 1, index)), "this index is out of range")
    return s.where(s.less(index, 0), index + size, s.cast(index, int))


def choose(options: Sequence[Any] | Array, index: Scalar) -> Any:
    """The option at an index that is in range."""
    if not isinstance(index, Symbol):
        return options[index]
    table = np.asarray(options) if _are_constants(options) else None
    if table is not None and len(table) > _SMALLEST_TABLE:
        kind = s.kind_of(table[:1].tolist()[0])
        found = s.symbol(
            index.graph, index.graph.take(table, index.node), int if kind is bool else kind
        )
        return s.cast(found, kind)
    items = options.tolist() if isinstance(options, np.ndarray) else options
    if len(items) > _SMALLEST_TABLE and (rows := _as_columns(items, index)) is not None:
        return rows
    FLOW.get().mirror.layout.spend(len(items))
    return each_whole(index, 0, len(items) - 1, items.__getitem__)


def _are_constants(options: Sequence[Any] | Array) -> bool:
    if isinstance(options, np.ndarray) and options.dtype != object:
        return True
    return all(isinstance(option, int | float) for option in options)


def _as_columns(rows: Sequence[Any], index: Symbol) -> Any:
    """One of many rows of data that have the same shape, as a look-up in each column."""
    first = rows[0]
    if not all(type_of(row) is type_of(first) for row in rows):
        return None
    if isinstance(first, tuple) and all(len(row) == len(first) for row in rows):
        return tuple.__new__(type(first), [choose(part, index) for part in zip(*rows, strict=True)])
    if not (isinstance(first, Container) and all(row.cell.shared for row in rows)):
        return None
    contents = [row.cell.content for row in rows]
    keys = list(contents[0] if first.is_dict else range(len(contents[0])))
    if not all((list(own) == keys if first.is_dict else len(own) == len(keys)) for own in contents):
        return None
    found = {key: choose([own[key] for own in contents], index) for key in keys}
    return Container(
        first.cls, Cell(found if first.is_dict else tuple(found.values()), shared=True)
    )


def _tensor_item(tensor: Tensor, key: Any) -> Any:
    if _varies(key):
        return _varying_item(tensor, key)
    real = to_real(key)
    places = _checked(operator.getitem, tensor.places, real)
    if not np.ndim(places):
        item = tensor.cell.content[places]
        return resolve(item.item() if isinstance(item, np.generic) else item)
    view = Tensor(tensor.cell, places, tensor.kind)
    is_view = np.may_share_memory(places, tensor.places)
    return view if is_view else Tensor.of(view.data, tensor.kind)


def _rows_by_index(tensor: Tensor, key: Any) -> tuple[Array, Scalar]:
    """The places for each value of the indices that vary, and one index that stands for those."""
    parts = [pin(part) for part in (key if isinstance(key, tuple) else (key,))]
    varying = [axis for axis, part in enumerate(parts) if isinstance(part, Symbol)]
    rest = [to_real(part) for part in parts if not isinstance(part, Symbol)]
    if any(part is None or part is Ellipsis for part in rest):
        raise Refusal("an index that varies is used with None or an ellipsis")
    places = np.moveaxis(tensor.places, varying, range(len(varying)))
    sizes, index = places.shape[: len(varying)], 0
    for axis, size in zip(varying, sizes, strict=True):
        index = index * size + _within(parts[axis], size)
    places = places.reshape(math.prod(sizes), *places.shape[len(varying) :])
    return places[(slice(None), *rest)], index


def _varying_item(tensor: Tensor, key: Any) -> Any:
    if isinstance(key, tuple) and isinstance(key[0], slice) and _varies(key[0]):
        rest = (slice(None), *key[1:])
        return get_item(_varying_slice(tensor, key[0]), rest)
    if isinstance(key, Tensor | Container):
        if any(s.kind_of(item) is bool for item in data_of(key).flat):
            raise Refusal("a mask that varies makes an array whose length varies")
        rows = [data_of(_get_item(tensor, index)) for index in items_of(key)]
        return Tensor.of(np.stack(rows), tensor.kind)
    places, index = _rows_by_index(tensor, key)
    content = tensor.cell.content
    if places.ndim == 1:
        return choose(content[places], index)
    if len(places) <= _SMALLEST_TABLE:
        return choose([Tensor(tensor.cell, row, tensor.kind) for row in places], index)
    columns = [choose(content[column], index) for column in places.reshape(len(places), -1).T]
    return _unchangeable(np.array(columns, object).reshape(places.shape[1:]), tensor.kind)


def _unchangeable(data: Array, kind: type) -> Tensor:
    """A copy that stands for a view: a store to it would be lost."""
    tensor = Tensor.of(data, kind)
    tensor.cell.shared = True
    return tensor


def _varying_slice(holder: Any, key: slice) -> Any:
    size = len(holder.places) if isinstance(holder, Tensor) else len(items_of(holder))
    start, stop, step = pin(key.start), pin(key.stop), to_real(key.step)
    if not isinstance(start, Symbol):
        return _in_each_place(stop, size, lambda at: _get_item(holder, slice(start, at, step)))
    width = _distance(start, stop) if step is None and isinstance(stop, Symbol) else None
    if width is None or not 0 < width < size:
        return _in_each_place(
            start, size, lambda at: _get_item(holder, slice(at, resolve(stop), step))
        )

    def window() -> Any:
        items = [_get_item(holder, start + offset) for offset in range(width)]
        if isinstance(holder, Tensor):
            return _unchangeable(data_of(tuple(items)), holder.kind)
        return tuple(items) if isinstance(holder, tuple) else new_list(items)

    def cut_short() -> Any:
        return each_whole(
            start, size - width + 1, size, lambda at: _get_item(holder, slice(at, None))
        )

    fault(s.less(start, 0), "this slice starts before the first item")
    return branch(s.less_equal(start, size - width), window, cut_short)


def _in_each_place(end: Scalar, size: int, function: Callable[[int], Any]) -> Any:
    if size > _MOST_CASES // 8:
        raise Refusal("the length of this slice varies")
    return each_whole(end, -size, size, function)


def _distance(start: Symbol, stop: Symbol) -> int | None:
    """`stop - start`, where both are the same thing plus fixed amounts."""

    def split(node: int) -> tuple[int, int]:
        graph = start.graph
        operation, operands, _ = graph.nodes[node]
        for at, operand in enumerate(operands if operation in ("add", "subtract") else ()):
            if graph.static[operand] and (at or operation == "add"):
                base, amount = split(operands[1 - at])
                more = pin(s.symbol(graph, operand, int))
                return base, amount + (more if operation == "add" else -more)
        return node, 0

    (first, low), (second, high) = split(start.node), split(stop.node)
    return high - low if first == second else None


def _set_item(holder: Any, key: Any, value: Any) -> None:
    if isinstance(holder, Instance) and hasattr(holder.cls, "__setitem__"):
        call(getattr(holder.cls, "__setitem__"), holder, key, value)  # noqa: B009
    elif isinstance(holder, Tensor):
        each_content(partial(_set_in_tensor, holder, key), value)
    elif not isinstance(holder, Container):
        raise unusable(holder, "stored into")
    elif holder.is_dict:

        def store(own: Any) -> None:
            holder.cell.set({**read(holder.cell), own: value})

        if _varies(key):
            look_up(holder, key, partial(_absent, holder), store)
        else:
            store(to_real(key))
    else:
        _set_in_list(holder, pin(key), value)


def _set_in_list(holder: Container, key: Any, value: Any) -> None:
    content = list(read(holder.cell))
    if not (isinstance(key, int) and -len(content) < key < 0):
        whole_list(tuple(content))
    if isinstance(key, Symbol):
        index = _within(key, len(content))
        each_whole(index, 0, len(content) - 1, lambda at: _set_in_list(holder, at, value))
        return
    key = to_real(key)
    _checked(operator.setitem, content, key, items_of(value) if isinstance(key, slice) else value)
    holder.cell.set(tuple(content))


def _set_in_tensor(tensor: Tensor, key: Any, value: Any) -> None:
    data = data_of(value)
    if not _varies(key):
        tensor.write(_checked(operator.getitem, tensor.places, to_real(key)), data)
    elif isinstance(key, Tensor) and key.kind is bool and data.size == 1:
        tensor.write(tensor.places, data_of(elementwise(s.where, key, data.flat[0], tensor)))
    else:
        places, index = _rows_by_index(tensor, key)
        tests = np.array([s.equal(index, at) for at in range(len(places))], object)
        chosen = Tensor.of(tests.reshape(-1, *[1] * (places.ndim - 1)), bool)
        old = Tensor(tensor.cell, places, tensor.kind)
        tensor.write(places, data_of(elementwise(s.where, chosen, value, old)))
