"""Python's built-in functions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from synth_engine.model.paths import MISSING
from synth_engine.model.reading import scalars as s
from synth_engine.model.reading.attributes import (
    find_attribute,
    get_attribute,
    set_attribute,
    store,
)
from synth_engine.model.reading.conversions import (
    Varies,
    items_of,
    length,
    natively,
    scalar_of,
    to_real,
    truth_of,
    type_of,
)
from synth_engine.model.reading.flow import (
    branch,
    call,
    each,
    is_unknown,
    pin,
    read,
    unknown,
)
from synth_engine.model.reading.histories import summarising
from synth_engine.model.reading.operators import operate
from synth_engine.model.reading.rules.arrays import in_order
from synth_engine.model.reading.rules.containers import entries_of, takes_cases
from synth_engine.model.reading.rules.elementary import rounded
from synth_engine.model.reading.slices import each_length
from synth_engine.model.reading.values import (
    Bound,
    Closure,
    Container,
    Instance,
    Method,
    Raised,
    Selection,
    Span,
    new_dict,
    new_list,
)

# A number of each kind passes for Python's and for NumPy's.
_NUMBER_CLASSES = {bool: (bool, np.bool_), int: (int, np.int64), float: (np.float64, np.float32)}


def _extreme(greatest: bool, *values: Any, key: Any = None, default: Any = MISSING) -> Any:
    if isinstance(values[0], Selection):
        return call(np.max if greatest else np.min, *values)
    items = list(items_of(values[0]) if len(values) == 1 else values)
    if not items:
        if default is MISSING:
            raise Raised(ValueError)
        return default
    if key is None and all(map(s.is_scalar, items)):
        return reduce(s.maximum if greatest else s.minimum, items)
    best, *others = [(item if key is None else call(key, item), item) for item in items]
    for other in others:
        better = truth_of(operate("gt" if greatest else "lt", other[0], best[0]))
        best = branch(better, partial(tuple, other), partial(tuple, best))
    return best[1]


def _sum(values: Any, start: Any = 0) -> Any:
    if isinstance(values, Selection):
        return start + call(np.sum, values)
    return reduce(partial(operate, "add"), items_of(values), start)


def _sorted(values: Any, *, key: Any = None, reverse: bool = False) -> Any:
    items = items_of(values)
    if key is None and all(map(s.is_scalar, items)):
        return new_list(in_order(items)[:: -1 if reverse else 1])
    pairs = [(item if key is None else call(key, item), item) for item in items]
    for last in range(1, len(pairs)):
        for at in range(last, 0, -1):
            first, second = pairs[at - 1 : at + 1]
            swap = truth_of(operate("gt" if reverse else "lt", second[0], first[0]))
            if swap is False:
                break
            ways = partial(tuple, (second, first)), partial(tuple, (first, second))
            pairs[at - 1 : at + 1] = branch(swap, *ways)
    return new_list(item for _, item in pairs)


def _range(*ends: Any) -> Any:
    given = [pin(scalar_of(end)) for end in ends]
    if not any(isinstance(end, s.Symbol) for end in given):
        return range(*given)
    start, stop, *step = given if len(given) > 1 else (0, *given)
    return Span(start, stop, to_real(step[0]) if step else 1)


def _array_range(*ends: Any, dtype: Any = None) -> Any:
    are_whole = all(s.kind_of(scalar_of(end)) is not float for end in ends)
    if not are_whole or isinstance(span := _range(*ends), range):
        return natively(np.arange, *ends, dtype=dtype)
    return call(np.array, each_length(span), dtype or int)


def _is_instance(value: Any, classes: Any) -> s.Scalar:
    if is_unknown(value):
        return s.truth(value)
    own = _NUMBER_CLASSES[s.kind_of(value)] if s.is_scalar(value) else (type_of(value),)
    return any(issubclass(cls, to_real(classes)) for cls in own)


def _converter(kind: type) -> Callable[..., Any]:
    def convert(value: Any = 0) -> Any:
        return natively(kind, value) if isinstance(value, str) else s.cast(scalar_of(value), kind)

    return convert


def _round(value: Any, ndigits: Any = None) -> s.Scalar:
    number = scalar_of(value)
    return s.rint(number) if ndigits is None else rounded(number, to_real(ndigits))


def _list(values: Any = ()) -> Any:
    if isinstance(values, Span):
        return each(_list, each_length(values))
    # A copy of a long history need not look at it.
    is_list = isinstance(values, Container) and not values.is_dict
    return new_list(read(values.cell) if is_list else items_of(values))


def _text(function: Callable[..., str]) -> Callable[..., Any]:
    def rule(*values: Any) -> Any:
        try:
            return natively(function, *values)
        except Varies:
            return unknown("text that varies is used")

    return rule


def _zip(*sequences: Any, strict: bool = False) -> Any:
    return new_list(zip(*map(items_of, sequences), strict=False))


def _is_callable(value: Any) -> bool:
    if isinstance(value, Instance):
        return any("__call__" in vars(cls) for cls in value.cls.__mro__)
    return isinstance(value, Bound | Closure | Method) or callable(value)


def _has_attribute(holder: Any, name: str) -> s.Scalar:
    if s.is_scalar(holder) and not is_unknown(holder):
        return hasattr(s.kind_of(holder), name)
    return each(lambda found: found is not MISSING, find_attribute(holder, name))


RULES: dict[Any, Callable[..., Any]] = {
    abs: partial(operate, "abs"),
    pow: partial(operate, "pow"),
    divmod: lambda a, b: (operate("floordiv", a, b), operate("mod", a, b)),
    min: summarising("min", partial(_extreme, False)),
    max: summarising("max", partial(_extreme, True)),
    sum: summarising("sum", _sum),
    any: lambda values: s.any_of(map(truth_of, items_of(values))),
    all: lambda values: s.all_of(map(truth_of, items_of(values))),
    round: _round,
    float: _converter(float),
    int: _converter(int),
    bool: lambda value=False: truth_of(value),
    len: length,
    range: _range,
    np.arange: _array_range,
    slice: slice,
    list: _list,
    tuple: lambda values=(): tuple(items_of(values)),
    dict: lambda entries=(), **named: new_dict(entries_of(entries) | named),
    **dict.fromkeys((set, frozenset), lambda values=(): frozenset(map(to_real, items_of(values)))),
    sorted: _sorted,
    reversed: lambda values: new_list(reversed(items_of(values))),
    iter: lambda values: new_list(items_of(values)),
    enumerate: lambda values, start=0: new_list(
        (start + at, item) for at, item in enumerate(items_of(values))
    ),
    zip: _zip,
    map: lambda function, *lists: new_list(call(function, *own) for own in items_of(_zip(*lists))),
    isinstance: _is_instance,
    issubclass: partial(natively, issubclass),
    type: type_of,
    callable: _is_callable,
    getattr: get_attribute,
    hasattr: _has_attribute,
    setattr: set_attribute,
    object.__setattr__: store,
    object.__init__: lambda instance: None,
    **{function: _text(function) for function in (str, repr, format)},
    print: takes_cases(lambda *values, **named: None),
}
