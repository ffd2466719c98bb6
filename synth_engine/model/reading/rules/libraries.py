"""Functions of the standard library and of Gymnasium that are not read as source."""

from __future__ import annotations

import bisect
import copy
import dataclasses
import functools
import itertools
import operator
import time
import typing
import warnings
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from synth_engine.model.paths import Item
from synth_engine.model.reading import scalars as s
from synth_engine.model.reading.attributes import get_attribute, store, stored
from synth_engine.model.reading.conversions import (
    data_of,
    elementwise,
    from_real,
    items_of,
    to_real,
    unusable,
)
from synth_engine.model.reading.flow import call, each_content, read, unknown
from synth_engine.model.reading.operators import ON_SCALARS, operate
from synth_engine.model.reading.rules.containers import entries_of, takes_cases
from synth_engine.model.reading.stand_ins import asking
from synth_engine.model.reading.values import (
    FLOW,
    Bound,
    Container,
    Generator,
    Instance,
    Method,
    Tensor,
    new_dict,
    new_list,
    new_tuple,
)


def _copy(deep: bool, value: Any) -> Any:
    def part(item: Any) -> Any:
        return each_content(functools.partial(_copy, True), item) if deep else item

    match value:
        case Tensor():
            return call(np.array, value)
        case Container() if value.is_dict:
            entries = ((key, part(item)) for key, item in read(value.cell).items())
            return new_dict(entries, value.cls, value.most)
        case Container():
            return new_list(map(part, read(value.cell)), value.cls, value.most)
        case tuple():
            return new_tuple(type(value), map(part, value))
        case Instance():
            made = Instance(value.cls, FLOW.get().clock)
            declared = getattr(value.cls, "__dataclass_fields__", None) or {}
            for name in {**declared, **getattr(value.real, "__dict__", {}), **value.cells}:
                store(made, name, part(stored(value, name)))
            return made
        case Generator():
            raise unusable(value, "copied")
    return value


def _fields(instance: Instance) -> dict[str, Any]:
    return {field.name: stored(instance, field.name) for field in dataclasses.fields(instance.cls)}


def _replace(instance: Instance, /, **changed: Any) -> Any:
    names = [field.name for field in dataclasses.fields(instance.cls) if field.init]
    kept = {name: stored(instance, name) for name in names if name not in changed}
    return call(instance.cls, **kept, **changed)


def _deque(iterable: Any = (), maxlen: Any = None) -> Container:
    made = new_list((), deque, to_real(maxlen))
    call(Method(made, "extend"), iterable)
    return made


def _reduce(function: Any, values: Any, *first: Any) -> Any:
    return functools.reduce(functools.partial(call, function), items_of(values), *first)


def _arranging(function: Callable[..., Any], lists: int | None = None) -> Callable[..., Any]:
    """One of `itertools` that only arranges the items of its first few arguments."""

    def rule(*values: Any, **named: Any) -> Any:
        given = [items_of(value) for value in values[:lists]]
        rest = map(to_real, values[len(given) :])
        return new_list(function(*given, *rest, **{key: to_real(named[key]) for key in named}))

    return rule


def _in_box(space: Instance, value: Any) -> s.Scalar:
    data, low, high = map(data_of, (value, *(get_attribute(space, end) for end in ("low", "high"))))
    tests = (*map(s.less_equal, low.flat, data.flat), *map(s.less_equal, data.flat, high.flat))
    return data.shape == low.shape and s.all_of(tests)


def _is_choice(space: Instance, value: Any) -> s.Scalar:
    if not s.is_scalar(value) or s.kind_of(value) is float:
        return False
    first = get_attribute(space, "start")
    return s.logical_and(
        s.less_equal(first, value), s.less(value, first + get_attribute(space, "n"))
    )


def _unchecked(name: str) -> Callable[..., Any]:
    return lambda wrapper, *given, **named: call(
        get_attribute(get_attribute(wrapper, "env"), name), *given, **named
    )


_silent = takes_cases(lambda *values, **named: None)

RULES: dict[Any, Callable[..., Any]] = {
    copy.copy: functools.partial(_copy, False),
    copy.deepcopy: functools.partial(_copy, True),
    dataclasses.replace: _replace,
    dataclasses.asdict: lambda instance: new_dict(_fields(instance)),
    dataclasses.astuple: lambda instance: tuple(_fields(instance).values()),
    deque: _deque,
    defaultdict: lambda factory, entries=(): new_dict(entries_of(entries), defaultdict, factory),
    Counter: lambda: new_dict((), Counter),
    asking.item_of: lambda instance, key: stored(instance, Item(to_real(key))),
    asking.run_on: lambda instance, function: from_real(function(instance.real)),
    asking.not_known: unknown,
    asking.normal_share: functools.partial(elementwise, s.normal_share),
    OrderedDict: lambda entries=(), **named: new_dict(entries_of(entries) | named, OrderedDict),
    functools.partial: lambda function, *given, **named: Bound(function, given, named),
    functools.reduce: _reduce,
    itertools.chain: _arranging(itertools.chain),
    itertools.product: _arranging(itertools.product),
    **{
        own: _arranging(own, 1)
        for own in (itertools.combinations, itertools.pairwise, itertools.islice)
    },
    bisect.bisect_left: lambda edges, value: call(np.searchsorted, edges, value),
    bisect.bisect_right: lambda edges, value: call(np.searchsorted, edges, value, "right"),
    **{getattr(operator, f"__{name}__"): functools.partial(operate, name) for name in ON_SCALARS},
    typing.cast: takes_cases(lambda kind, value: value),
    **dict.fromkeys(
        (time.time, time.perf_counter, time.monotonic), lambda: unknown("the time of day is used")
    ),
    **dict.fromkeys((time.sleep, warnings.warn, warnings.simplefilter), _silent),
    **dict.fromkeys((gym.logger.warn, gym.logger.deprecation, spaces.Space.seed), _silent),
    spaces.Box.contains: _in_box,
    spaces.Discrete.contains: _is_choice,
    gym.wrappers.PassiveEnvChecker.step: _unchecked("step"),
    gym.wrappers.PassiveEnvChecker.reset: _unchecked("reset"),
}
