"""Mirrors real values as they are reached: state as variables, other numbers as parameters."""

from __future__ import annotations

import enum
import math
import random
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import gymnasium as gym
import numpy as np

from synth_engine.model.code import Source
from synth_engine.model.forms import Form, form_of
from synth_engine.model.graph import Graph
from synth_engine.model.paths import MISSING, Item, Path, follow, spelled
from synth_engine.model.reading import stand_ins
from synth_engine.model.reading.flow import unknown
from synth_engine.model.reading.layout import Layout
from synth_engine.model.reading.scalars import Scalar, Symbol, cast, equal, less, maximum, same
from synth_engine.model.reading.values import (
    Bound,
    Cell,
    Container,
    Either,
    Forgotten,
    Generator,
    Instance,
    Method,
    OwnSet,
    Tensor,
    new_tuple,
)

# The numbers of a longer list or array are data, not parameters; of a far longer one, one table.
_MOST_PARAMETERS_TOGETHER, _TABLE, _LARGEST_STATE = 16, 256, 600
_LIBRARY_CLASSES = ("gymnasium.wrappers", "gymnasium.spaces", "gymnasium.core")
_SHAREABLE = ("array", "list", "dict", "object", "generator")


class Mirror:
    """Each path is looked at in several real environments at once, to see whether it varies."""

    def __init__(self, graph: Graph, layout: Layout) -> None:
        self.graph, self.layout = graph, layout
        # What each path that was read held at first, and the real value where that never varied.
        self.initial: dict[Path, Any] = {}
        self.first_forms: dict[Path, Form] = {}
        self.steady: dict[Path, Any] = {}
        # Paths that lead to an object that was first reached by another.
        self.aliases: set[Path] = set()
        self.attributes: dict[Path, dict[str | Item, None]] = {}
        # The content of each table, which is state only if a step replaces it.
        self.tables: dict[Path, Any] = {}
        # By identity. The real value is kept too, so that its identity is not used again.
        self._met: dict[int, tuple[Any, Any]] = {}
        self._constants: dict[int, tuple[Any, Any]] = {}

    def environment(self, envs: Sequence[Any]) -> Instance:
        """The outermost wrapper. Those inside are met now, before any closure can lead to them."""
        root = layer = self.lift((), envs)
        while isinstance(layer, Instance) and issubclass(layer.cls, gym.Wrapper) and layer.load:
            layer = layer.load("env")
        return root

    def constant(self, real: Any) -> Any:
        """A value from outside the environment, such as a global. It cannot be stored to."""
        if met := self._met.get(id(real)) or self._constants.get(id(real)):
            return met[1]
        form = form_of(real)
        if form.sort == "number":
            return form.detail(real)
        if form.sort == "generator":
            return _global_generator(real) or unknown("a generator outside the environment is used")
        value = self._build(None, form, [real], False, False)
        self._constants[id(real)] = real, value
        return value

    def lift(
        self, path: Path, reals: Sequence[Any], varies: bool = False, tunable: bool = False
    ) -> Any:
        """The value at a path, given what is there in each real environment that has one."""
        layout = self.layout
        if path in layout.opaque:
            return unknown(*layout.opaque[path])
        seen = [form_of(real) for real in reals]
        if varies or path in layout.forms or _differ(seen, reals):
            for form in seen:
                layout.add(path, form)
            value = self._changing(path, reals, seen, varies, tunable)
        elif not reals:
            value = MISSING
        elif met := self._met.get(id(reals[0])):
            self.aliases.add(path)
            value = met[1]
        else:
            self.steady[path] = reals[0]
            if seen[0].sort == "number":
                value = self._parameter(path, seen[0].detail, reals[0], tunable)
            else:
                value = self._build(path, seen[0], reals, False, tunable)
            if seen[0].sort in _SHAREABLE:
                self._met[id(reals[0])] = reals[0], value
        self.initial[path] = value
        self.first_forms[path] = seen[0] if seen else form_of(MISSING)
        return value

    def variable(self, path: Path, aspect: str, kind: type) -> Scalar:
        number = Symbol(self.graph, self.graph.input("state", (path, aspect)), float)
        return less(0.5, number) if kind is bool else Symbol(self.graph, number.node, kind)

    def _parameter(self, path: Path, kind: type, real: Any, tunable: bool) -> Scalar:
        value = kind(real)
        if not tunable or kind is bool or isinstance(real, enum.Enum) or not math.isfinite(value):
            return value
        if path in self.layout.pinned:
            return value
        return Symbol(self.graph, self.graph.input("parameter", (path, float(value))), kind)

    def _changing(
        self, path: Path, reals: Sequence[Any], seen: list[Form], varies: bool, tunable: bool
    ) -> Any:
        forms, window = self.layout.forms.get(path, []), self.layout.windows.get(path)
        varies = varies or len(forms) > 1 or window is not None
        values = []
        for form in list(forms):
            if form.sort == "number":
                values.append(self.variable(path, "value", form.detail))
            else:
                pairs = zip(reals, seen, strict=True)
                alike = [real for real, own in pairs if form.resembles(own.within(window))]
                values.append(self._build(path, form, alike, varies, tunable))
        if len(values) < 2:
            return values[0] if values else MISSING
        which = self.variable(path, "form", int)
        return Either([(equal(which, place), value) for place, value in enumerate(values)])

    def _build(
        self, path: Path | None, form: Form, reals: Sequence[Any], varies: bool, tunable: bool
    ) -> Any:
        if form.sort == "atom" and isinstance(form.detail, frozenset):
            (own := OwnSet(form.detail)).path = path
            return own
        if form.sort == "atom":
            return form.detail
        if form.sort == "object":
            return self._instance(path, form.detail, reals, varies)
        if form.sort == "function" and reals:
            return self._function(path, reals)
        if form.sort == "generator" and path is not None and reals:
            return _global_generator(reals[0]) or Generator(Source(form.detail, path))
        if form.sort not in ("array", "tuple", "list", "dict"):
            name = getattr(form.detail, "__name__", form.sort)
            return unknown(f"{spelled(path or ('a value',))} is a {name}, which cannot be read")
        return self._collection(path, form, reals, varies, tunable)

    def _collection(
        self, path: Path | None, form: Form, reals: Sequence[Any], varies: bool, tunable: bool
    ) -> Any:
        size = size_of(form)
        is_table = path is None or (size > _TABLE and not varies and path not in self.layout.forms)
        content: Any
        if is_table and form.sort == "array":
            content = reals[0].flatten()
        elif is_table:
            self.layout.spend(size // 20)
            content = tuple(
                map(self.constant, reals[0].values() if form.sort == "dict" else reals[0])
            )
        else:
            assert path is not None
            if size > _LARGEST_STATE:
                self.layout.give_up(path, f"changes, and holds over {_LARGEST_STATE} values")
            tunable = tunable and size <= _MOST_PARAMETERS_TOGETHER
            self.layout.spend(size // 4)
            content = tuple(
                self.lift((*path, key), [real[key.key] for real in reals], varies, tunable)
                for key in form.keys(from_end=path in self.layout.windows)
            )
            if form.longer:
                count = maximum(self.variable(path, "length", int) - form.extent, 1)
                content = (Forgotten(path, count), *content)
            if form.sort == "array":
                content = np.array([cast(item, form.detail) for item in content], object)
        if form.sort == "dict":
            content = dict(zip(form.extent, content, strict=True))
        if form.sort == "tuple":
            content = new_tuple(form.detail, content)
        if is_table and path is not None:
            self.tables[path] = content
        if form.sort == "tuple":
            return content
        cell = Cell(content, born=0, shared=path is None)
        if form.sort == "array":
            return Tensor(cell, np.arange(size).reshape(form.extent), form.detail)
        return Container(form.detail, cell, form.most, path)

    def _instance(self, path: Path | None, cls: type, reals: Sequence[Any], varies: bool) -> Any:
        tunable = not (cls.__module__.startswith(_LIBRARY_CLASSES) or stand_ins.is_foreign(cls))

        @cache
        def load(name: str | Item) -> Any:
            found = [_own_attribute(real, name) for real in reals]
            if path is None:
                return self.constant(found[0])
            self.attributes.setdefault(path, {})[name] = None
            return self.lift((*path, name), found, varies, tunable)

        real = reals[0] if reals else None
        return Instance(stand_ins.for_class(cls), 0, load, real, shared=path is None)

    def _function(self, path: Path | None, reals: Sequence[Any]) -> Any:
        real = reals[0]
        if isinstance(real, partial):
            function, *arguments = map(self.constant, (real.func, *real.args))
            keywords = {name: self.constant(value) for name, value in real.keywords.items()}
            return Bound(function, tuple(arguments), keywords)
        owner = getattr(real, "__self__", None)
        if form_of(owner).sort in ("atom", "function") and not isinstance(owner, type):
            return real
        if path is None:
            mirrored = self.constant(owner)
        else:
            mirrored = self.lift((*path, "__self__"), [each.__self__ for each in reals])
        if hasattr(real, "__func__") and not isinstance(mirrored, Generator):
            return Bound(real.__func__, (mirrored,))
        return real if isinstance(owner, type) else Method(mirrored, real.__name__)


def size_of(form: Form) -> int:
    if form.sort == "array":
        return math.prod(form.extent)
    return len(form.extent) if form.sort == "dict" else int(form.extent)


def _own_attribute(real: Any, name: str | Item) -> Any:
    """Without running `__getattr__`, which is read as source instead."""
    if isinstance(name, Item):
        return follow(real, (name,))
    try:
        return object.__getattribute__(real, name)
    except AttributeError:
        return MISSING


def _global_generator(real: Any) -> Generator | None:
    if real is getattr(np.random.normal, "__self__", None):
        return Generator(Source("legacy", "global"))
    is_pythons = real is getattr(random.random, "__self__", None)
    return Generator(Source("python", "global")) if is_pythons else None


def _differ(forms: Sequence[Form], reals: Sequence[Any]) -> bool:
    """Whether these values differ in any way that their parts will not show."""
    return any(
        not is_unchanged(reals[0], real, forms[0], form)
        for real, form in zip(reals[1:], forms[1:], strict=True)
    )


def is_unchanged(first: Any, other: Any, first_form: Form, other_form: Form) -> bool:
    if not first_form.resembles(other_form):
        return False
    if first_form.sort == "number":
        return same(first, other)
    if first_form.sort in ("array", "tuple", "list", "dict") and size_of(first_form) > _TABLE:
        try:
            if first_form.sort == "array":
                return bool(np.array_equal(first, other, equal_nan=True))
            return bool(first == other)
        except ValueError:
            return False
    return True
