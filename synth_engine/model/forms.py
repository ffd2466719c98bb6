"""The form of a value in an environment: all that there is to say of it but its numbers."""

from __future__ import annotations

import enum
import random
import types
from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from synth_engine.model.paths import MISSING, Item

_ATOMS = (
    *(str, bytes, type(None), type(MISSING), type(...), enum.Enum, range, slice, frozenset),
    *(type, np.dtype, np.ufunc, types.ModuleType, types.GenericAlias, types.UnionType),
)
_FUNCTIONS = (
    *(types.FunctionType, types.MethodType, types.BuiltinFunctionType, partial),
    *(types.WrapperDescriptorType, types.MethodDescriptorType, type(np.random.default_rng)),
)
_GENERATORS = {np.random.Generator: "generator", np.random.RandomState: "legacy"}
KINDS: dict[str, type] = {"b": bool, "i": int, "u": int, "f": float}


class Form(NamedTuple):
    # number, array, tuple, list, dict, object, generator, function, atom or other.
    sort: str
    # A number's or an array's kind (bool, int or float), an atom itself, or else a class.
    detail: Any = None
    # A shape, a length, or the keys.
    extent: Any = None
    # A deque's greatest length, or the class of a defaultdict's new items.
    most: Any = None
    # A list that holds more than its last `extent` items, which are all that is ever read.
    longer: bool = False

    def keys(self, from_end: bool = False) -> Sequence[Item]:
        if self.sort == "array":
            return [Item(at[0] if len(at) == 1 else at) for at in np.ndindex(self.extent)]
        if self.sort in ("tuple", "list"):
            return [Item(at - self.extent * from_end) for at in range(self.extent)]
        return [Item(key) for key in self.extent] if self.sort == "dict" else []

    def resembles(self, other: Form) -> bool:
        """The same but for the kind of its numbers."""
        if self.sort in ("number", "array"):
            return (self.sort, self.extent) == (other.sort, other.extent)
        return self == other

    def within(self, window: int | None) -> Form:
        """The form of a list of which only the last `window` items are kept."""
        if self.sort == "list" and window is not None and self.extent > window:
            return self._replace(extent=window, longer=True)
        return self


def form_of(value: Any) -> Form:
    if isinstance(value, bool | np.bool_):
        return Form("number", bool)
    if isinstance(value, int | np.integer):
        return Form("number", int)
    if isinstance(value, float | np.floating):
        return Form("number", float)
    if type(value) is np.ndarray and value.dtype.kind in KINDS:
        kind = KINDS[value.dtype.kind]
        return Form("array", kind, value.shape) if value.ndim else Form("number", kind)
    if isinstance(value, _ATOMS):
        return Form("atom", value)
    if isinstance(value, set):
        return Form("atom", frozenset(value))
    if isinstance(value, tuple):
        return Form("tuple", type(value), len(value))
    if type(value) in (list, deque):
        return Form("list", type(value), len(value), getattr(value, "maxlen", None))
    if isinstance(value, dict) and type(value).__module__ in ("builtins", "collections"):
        factory = getattr(value, "default_factory", None)
        return Form("dict", type(value), tuple(value), factory if type(factory) is type else None)
    if library := "python" if type(value) is random.Random else _GENERATORS.get(type(value)):
        return Form("generator", library)
    if isinstance(value, _FUNCTIONS) or (callable(value) and hasattr(value, "__wrapped__")):
        return Form("function", getattr(value, "__qualname__", None))
    return Form("other" if isinstance(value, np.ndarray | complex) else "object", type(value))


def place_among(forms: Sequence[Form], value: Any) -> int | None:
    """Which of these forms a real value has."""
    window = next((form.extent for form in forms if form.longer), None)
    own = form_of(value).within(window)
    return next((place for place, form in enumerate(forms) if form.resembles(own)), None)


def widest(*kinds: type) -> type:
    return float if float in kinds else int if int in kinds else bool
