"""Attributes of the reader's values, found as Python finds them."""

from __future__ import annotations

import types
from functools import cached_property, partial
from typing import Any

import numpy as np

from synth_engine.model.paths import MISSING, Item
from synth_engine.model.reading import stand_ins
from synth_engine.model.reading.conversions import length, unusable
from synth_engine.model.reading.flow import call, each, is_unknown, read
from synth_engine.model.reading.scalars import is_scalar, kind_of
from synth_engine.model.reading.values import (
    FLOW,
    UNREAD,
    Bound,
    Cell,
    Container,
    Generator,
    Instance,
    Method,
    OwnSet,
    Raised,
    Selection,
    Super,
    Tensor,
)


def get_attribute(holder: Any, name: str, default: Any = MISSING) -> Any:
    def or_default(value: Any) -> Any:
        if value is MISSING and default is MISSING:
            raise Raised(AttributeError)
        return default if value is MISSING else value

    return each_missing(find_attribute(holder, name), or_default)


def each_missing(value: Any, function: Any) -> Any:
    """Apply the function to a value that may be `MISSING`; any other is given as it is."""
    cases = [case for _, case in getattr(value, "cases", [(True, value)])]
    return each(function, value) if any(case is MISSING for case in cases) else value


def find_attribute(holder: Any, name: str) -> Any:
    """The attribute, or `MISSING`."""
    return each(partial(_find, name=name), holder)


def _find(holder: Any, name: str) -> Any:
    match holder:
        case Instance():
            return _of_instance(holder, name)
        case Super(after, instance):
            cls = instance.cls if isinstance(instance, Instance) else instance
            later = cls.__mro__[cls.__mro__.index(after) + 1 :]
            return _bind(_in_classes(later, name), instance, cls)
        case Container():
            if name == "maxlen":
                return holder.most
            return Method(holder, name) if hasattr(holder.cls, name) else MISSING
        case Generator():
            return Method(holder, name)
        case tuple() if name in getattr(holder, "_fields", ()):
            return holder[holder._fields.index(name)]  # type: ignore[attr-defined]
        case tuple() if name in ("_replace", "_asdict", "index", "count"):
            return Method(holder, name)
        case tuple():
            return _bind(_in_classes(type(holder).__mro__, name), holder, type(holder))
        case slice() if name in ("start", "stop", "step"):
            return getattr(holder, name)
        case OwnSet() if hasattr(set, name) and not hasattr(frozenset, name):
            FLOW.get().mirror.layout.give_up(holder.path, "is a set that changes")
        case Selection() if name in ("size", "shape"):
            return length(holder) if name == "size" else (length(holder),)
        case Selection():
            return Method(holder, name)
        case np.ufunc() if name in ("reduce", "accumulate", "outer"):
            return Bound(getattr(stand_ins.UfuncMethods, name), (holder,))
    if is_unknown(holder):
        return holder
    if isinstance(holder, Tensor) or is_scalar(holder):
        return _of_array(holder, name)
    return FLOW.get().mirror.constant(getattr(holder, name, MISSING))


def _of_array(array: Any, name: str) -> Any:
    """Plain numbers are not told apart from NumPy's, which have an array's attributes."""
    is_array = isinstance(array, Tensor)
    places = array.places if is_array else np.empty(())
    if name in ("shape", "size", "ndim"):
        return getattr(places, name)
    if name == "dtype":
        return np.dtype(array.kind if is_array else kind_of(array))
    if name in ("T", "flat") and is_array:
        return Tensor(array.cell, places.T if name == "T" else places.ravel(), array.kind)
    if name in ("T", "real") or (name == "value" and not is_array):
        return array
    return Method(array, name) if hasattr(np.ndarray if is_array else np.float64, name) else MISSING


def _in_classes(classes: Any, name: str) -> Any:
    return next((vars(cls)[name] for cls in classes if name in vars(cls)), MISSING)


def _bind(found: Any, holder: Any, cls: type) -> Any:
    match found:
        case property():
            return call(found.fget, holder)
        case cached_property():
            return call(found.func, holder)
        case staticmethod():
            return found.__func__
        case classmethod():
            return Bound(found.__func__, (cls,))
    if callable(found) and hasattr(found, "__get__"):
        return Bound(found, (holder,))
    return FLOW.get().mirror.constant(found)


def _of_instance(instance: Instance, name: str) -> Any:
    if name == "__class__":
        return instance.real_class
    found = _in_classes(instance.cls.__mro__, name)
    if isinstance(found, property) and instance.load and stand_ins.is_foreign(instance.cls):
        return stored(instance, name)
    is_code = hasattr(found, "__get__") and not isinstance(found, types.MemberDescriptorType)
    is_own = name in instance.cells or name in getattr(instance.real, "__dict__", ())
    if is_code and (isinstance(found, property) or not is_own):
        if isinstance(found, types.GetSetDescriptorType):
            raise unusable(instance, f"asked for its {name}")
        return _bind(found, instance, instance.cls)

    def or_else(value: Any) -> Any:
        if value is not MISSING:
            return value
        if found is not MISSING and not hasattr(found, "__get__"):
            return FLOW.get().mirror.constant(found)
        fallback = _in_classes(instance.cls.__mro__, "__getattr__")
        return MISSING if fallback is MISSING else call(fallback, instance, name)

    return each_missing(stored(instance, name), or_else)


def _cell(instance: Instance, name: str | Item) -> Cell:
    if name not in instance.cells:
        load = partial(instance.load, name) if instance.load else None
        instance.cells[name] = Cell(
            UNREAD if load else MISSING, instance.born, load, instance.shared
        )
    return instance.cells[name]


def stored(instance: Instance, name: str | Item) -> Any:
    return read(_cell(instance, name))


def store(instance: Instance, name: str, value: Any) -> None:
    _cell(instance, name).set(value)


def set_attribute(holder: Any, name: str, value: Any) -> None:
    def assign(instance: Any) -> None:
        if is_unknown(instance):
            return
        if not isinstance(instance, Instance):
            raise unusable(instance, "given an attribute")
        found = _in_classes(instance.cls.__mro__, name)
        if hasattr(instance.cls.__setattr__, "__code__"):
            call(instance.cls.__setattr__, instance, name, value)
        elif isinstance(found, property):
            call(found.fset, instance, value)
        else:
            store(instance, name, value)

    each(assign, holder)
