"""Joins the values that the two sides of a branch have left."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from synth_engine.model.forms import widest
from synth_engine.model.paths import MISSING
from synth_engine.model.reading.scalars import (
    Scalar,
    is_scalar,
    logical_and,
    logical_not,
    where,
)
from synth_engine.model.reading.values import (
    FLOW,
    UNBOUND,
    Cell,
    Container,
    Either,
    Forgotten,
    Generator,
    Instance,
    Tensor,
    new_tuple,
)


class Merger:
    """Objects that the two sides made, at `since` or later, become one. Older ones stay apart."""

    def __init__(self, test: Scalar, since: float = math.inf) -> None:
        self.test, self.since = test, since
        self._made: dict[tuple[Any, Any], Any] = {}

    def merge(self, a: Any, b: Any) -> Any:
        FLOW.get().looks += 1
        if a is b or b is UNBOUND:
            return a
        if a is UNBOUND:
            return b
        if self._alike(a, b):
            return self._blend(a, b)
        cases, others = [], list(_cases(b))
        FLOW.get().looks += len(others) * len(_cases(a)) // 2
        for test, value in _cases(a):
            at = next((k for k, (_, other) in enumerate(others) if self._alike(value, other)), None)
            if at is None:
                cases.append((logical_and(self.test, test), value))
            else:
                other_test, other = others.pop(at)
                cases.append((where(self.test, test, other_test), self._blend(value, other)))
        cases += [(logical_and(logical_not(self.test), test), value) for test, value in others]
        cases = [case for case in cases if case[0] is not False]
        return Either(cases) if len(cases) > 1 else cases[0][1]

    def _alike(self, a: Any, b: Any) -> bool:
        if a is b or (is_scalar(a) and is_scalar(b)):
            return True
        if type(a) is not type(b):
            return False
        match a:
            case tuple():
                return len(a) == len(b) and _is_long(a) == _is_long(b)
            case dict():
                return list(a) == list(b)
            case np.ndarray():
                return bool(a.shape == b.shape)
            case Forgotten():
                return True
            case Tensor():
                return self._new(a.cell, b.cell) and a.places.shape == b.places.shape
            case Container():
                return self._new(a.cell, b.cell) and (a.cls, a.most) == (b.cls, b.most)
            case Instance():
                return self._new(a, b) and a.cls is b.cls
        return isinstance(a, str | bytes | frozenset | range | Generator) and a == b

    def _new(self, a: Cell | Instance, b: Cell | Instance) -> bool:
        return min(a.born, b.born) >= self.since

    def _blend(self, a: Any, b: Any) -> Any:
        if a is b:
            return a
        if is_scalar(a):
            return where(self.test, a, b)
        match a:
            case tuple():
                return new_tuple(type(a), map(self.merge, a, b))
            case dict():
                return {key: self.merge(a[key], b[key]) for key in a}
            case np.ndarray():
                blended = np.empty(a.size, object)
                blended[:] = list(map(self.merge, a.astype(object).flat, b.astype(object).flat))
                return blended.reshape(a.shape)
            case Forgotten():
                return Forgotten(a.path, where(self.test, a.count, b.count))
            case Tensor() | Container() | Instance():
                return self._made.get((a, b)) or self._blend_objects(a, b)
        return a

    def _blend_objects(self, a: Any, b: Any) -> Any:
        made: Any
        if isinstance(a, Tensor):
            made = self._made[a, b] = Tensor.of(self._blend(a.data, b.data), widest(a.kind, b.kind))
        elif isinstance(a, Container):
            made = self._made[a, b] = Container(a.cls, Cell(()), a.most)
            made.cell.content = self.merge(a.cell.content, b.cell.content)
        else:
            made = self._made[a, b] = Instance(a.cls, FLOW.get().clock)
            for name in a.cells | b.cells:
                sides = (
                    one.cells[name].content if name in one.cells else MISSING for one in (a, b)
                )
                made.cells[name] = Cell(self.merge(*sides))
        return made


def _cases(value: Any) -> list[tuple[Scalar, Any]]:
    return value.cases if isinstance(value, Either) else [(True, value)]


def _is_long(items: tuple[Any, ...]) -> bool:
    return bool(items) and isinstance(items[0], Forgotten)
