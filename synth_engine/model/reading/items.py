"""Subscripts: reading and storing items, at places that may not be known while reading."""

from __future__ import annotations

import math
import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.model.model import Refusal
from synth_engine.model.reading import scalars as s
from synth_engine.model.reading.conversions import (
    Varies,
    are_alike,
    data_of,
    elementwise,
    from_real,
    is_long,
    items_of,
    length,
    natively,
    scalar_of,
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
from synth_engine.model.reading.slices import each_slice, each_slice_of_history
from synth_engine.model.reading.values import (
    FLOW,
    Cell,
    Container,
    Instance,
    Raised,
    Selection,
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
        if is_unknown(container):
            return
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
        return look_up(holder, key, partial(_absent, holder, key))
    if is_unknown(holder):
        return holder
    if isinstance(holder, Selection):
        return _selected_item(holder, key)
    if isinstance(holder, str | range) and _varies(key):
        holder = tuple(holder)
    if isinstance(key, slice) and _varies(key):
        return _varying_slice(holder, key)
    if isinstance(holder, Tensor):
        return _tensor_item(holder, key)
    if isinstance(holder, Container | tuple):
        return _sequence_item(holder, pin(key))
    if is_scalar(holder) and (key is None or key is ... or isinstance(key, tuple)):
        return _tensor_item(Tensor.of(data_of(holder)), key)
    if holder is None or is_scalar(holder):
        raise Raised(TypeError)
    return natively(operator.getitem, holder, key)


def _absent(holder: Container, key: Any) -> Any:
    if holder.cls is Counter:
        return 0
    if holder.cls is not defaultdict:
        raise Raised(KeyError)
    if holder.most is None or _varies(key):
        FLOW.get().mirror.layout.give_up(holder.path, "makes up items that cannot be foreseen")
    set_item(holder, key, made := call(holder.most))
    return made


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
    if isinstance(key, Symbol) and is_long(content):
        ends = slice(key, None), length(holder), content
        return each_slice_of_history(*ends, lambda own: _sequence_item(holder, own.start))
    if isinstance(key, Symbol):
        return choose(content, _within(key, len(content)))
    key = to_real(key)
    reached = (key.start, key.stop or -1) if isinstance(key, slice) else (key,)
    is_from_end = all(at is not None and at < 0 for at in reached)
    whole_list(content, -min(reached) if is_from_end else None)
    found = _checked(operator.getitem, content, key)
    is_list = isinstance(key, slice) and isinstance(holder, Container)
    return new_list(found) if is_list else resolve(found)


def _within(index: Scalar, size: Scalar) -> Scalar:
    """An index counted from the front."""
    if s.same(size, 0):
        raise Raised(IndexError)
    fault(s.logical_or(s.less(index, -size), s.less(size - 1, index)), "this index is out of range")
    return s.where(s.less(index, 0), index + size, s.cast(index, int))


def choose(options: Sequence[Any] | Array, index: Scalar) -> Any:
    """The option at an index that is in range."""
    if not isinstance(index, Symbol):
        return options.item(index) if isinstance(options, np.ndarray) else options[index]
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
    if all(map(is_scalar, items)):
        return _number_among(items, index, 0, len(items) - 1)
    return each_whole(index, 0, len(items) - 1, items.__getitem__)


def _number_among(numbers: Sequence[Scalar], index: Symbol, low: int, high: int) -> Scalar:
    if low == high:
        return numbers[low]
    middle = (low + high) // 2
    halves = (
        _number_among(numbers, index, low, middle),
        _number_among(numbers, index, middle + 1, high),
    )
    return s.where(s.less(index, middle + 0.5), *halves)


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
    if isinstance(key, tuple) and len(key) == 1:
        return _get_item(tensor, key[0])
    if isinstance(key, Selection):
        return elementwise(partial(_get_item, tensor), key)
    if isinstance(key, Tensor | Container):
        if any(s.kind_of(item) is bool for item in data_of(key).flat):
            return _selected(tensor, key)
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
    def window(start: Scalar, width: int) -> Any:
        items = [_get_item(holder, start + offset) for offset in range(width)]
        if isinstance(holder, Tensor):
            return _unchangeable(data_of(tuple(items)), holder.kind)
        return tuple(items) if isinstance(holder, tuple) else new_list(items)

    if isinstance(holder, Container) and is_long(content := read(holder.cell)):
        return each_slice_of_history(key, length(holder), content, partial(_get_item, holder))
    return each_slice(key, length(holder), partial(_get_item, holder), window)


def _selected(tensor: Tensor, mask: Any) -> Selection:
    if data_of(mask).shape != tensor.places.shape:
        raise Refusal("a mask that varies picks whole rows")
    return Selection(tensor.data.ravel(), data_of(mask).ravel())


def _selected_item(selection: Selection, key: Any) -> Scalar:
    index = _within(scalar_of(key), length(selection))
    found, before = selection.items[0], 0
    for item, picked in zip(selection.items, selection.picked, strict=True):
        found = s.where(s.logical_and(picked, s.equal(before, index)), item, found)
        before = before + picked
    return found


def _set_item(holder: Any, key: Any, value: Any) -> None:
    if isinstance(holder, Instance) and hasattr(holder.cls, "__setitem__"):
        call(getattr(holder.cls, "__setitem__"), holder, key, value)  # noqa: B009
    elif isinstance(holder, Tensor):
        each_content(partial(_set_in_tensor, holder, key), value)
    elif is_unknown(holder):
        return
    elif not isinstance(holder, Container):
        raise unusable(holder, "stored into")
    elif holder.is_dict:

        def store(own: Any) -> None:
            holder.cell.set({**read(holder.cell), own: value})

        layout, size = FLOW.get().mirror.layout, len(read(holder.cell))
        if not _varies(key):
            store(to_real(key))
        elif not size or (holder.path and layout.longest(holder.path) > size):
            layout.give_up(holder.path, "gets new keys that vary")
        else:
            look_up(holder, key, partial(fault, True, "this adds a key that varies"), store)
    else:
        _set_in_list(holder, pin(key), value)


def _set_in_list(holder: Container, key: Any, value: Any) -> None:
    content = list(read(holder.cell))
    whole_list(tuple(content), -key if isinstance(key, int) and key < 0 else None)
    if is_long(tuple(content)) and FLOW.get().mirror.layout.summaries.get(content[0].path):
        raise Refusal("an item is changed in a long history that is also read whole")
    if isinstance(key, Symbol):
        index = _within(key, len(content))
        each_whole(index, 0, len(content) - 1, lambda at: _set_in_list(holder, at, value))
        return
    key = to_real(key)
    _checked(operator.setitem, content, key, items_of(value) if isinstance(key, slice) else value)
    holder.cell.set(tuple(content))


def _set_in_tensor(tensor: Tensor, key: Any, value: Any) -> None:
    if not _varies(key):
        tensor.write(_checked(operator.getitem, tensor.places, to_real(key)), data_of(value))
    elif isinstance(key, Tensor) and key.kind is bool:
        if isinstance(value, Selection) and are_alike(value.picked, key.data.ravel()):
            value = Tensor.of(value.items.reshape(key.places.shape))
        else:
            value = scalar_of(value)
        rows = key.data.reshape(key.places.shape + (1,) * (tensor.places.ndim - key.places.ndim))
        tensor.write(tensor.places, data_of(elementwise(s.where, Tensor.of(rows), value, tensor)))
    elif isinstance(key, slice):
        _set_in_slice(tensor, key, value)
    else:
        places, index = _rows_by_index(tensor, key)
        tests = np.array([s.equal(index, at) for at in range(len(places))], object)
        chosen = Tensor.of(tests.reshape(-1, *[1] * (places.ndim - 1)), bool)
        old = Tensor(tensor.cell, places, tensor.kind)
        tensor.write(places, data_of(elementwise(s.where, chosen, value, old)))


def _set_in_slice(tensor: Tensor, key: slice, value: Any) -> None:
    data = data_of(value)
    if data.ndim == tensor.places.ndim and len(data) != 1 and key.step is None:
        # The real code raises unless the slice is as long as the value.
        for offset, item in enumerate(items_of(value)):
            _set_in_tensor(tensor, (0 if key.start is None else key.start) + offset, item)
        return

    def window(start: Scalar, width: int) -> None:
        for offset in range(width):
            _set_in_tensor(tensor, start + offset, value)

    each_slice(key, len(tensor.places), lambda own: _set_in_tensor(tensor, own, value), window)
