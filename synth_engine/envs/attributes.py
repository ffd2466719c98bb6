"""The numbers inside an environment, by path: `state[0]`, `plant.mass`, `levels['top']`.

A path starts at the unwrapped environment or, after `1:`, `2:` and so on, at the first or second
wrapper around it. Paths may come from a form, so they are never evaluated and reach only numbers.
"""

from __future__ import annotations

import ast
import numbers
import re
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from synth_engine.errors import PolicyscopeError

_MOST_CHARACTERS = 500
# What these hold outlives the environment.
_SHARED = (type, ModuleType, FunctionType, MethodType)


class _Key(NamedTuple):
    is_attribute: bool
    name: Any


def layers(env: Any) -> list[Any]:
    """The unwrapped environment, then each wrapper outwards."""
    return [*layers(env.env), env] if isinstance(env, gym.Wrapper) else [env]


def numbers_in(values: Any) -> dict[str, Any]:
    """The entries of a mapping that are single numbers or truth values."""
    kinds = numbers.Real | np.bool_
    return {
        name: value.item() if isinstance(value, np.generic | np.ndarray) else value
        for name, value in values.items()
        if isinstance(name, str)
        and (isinstance(value, kinds) or (isinstance(value, np.ndarray) and _is_number(value)))
    }


def read(env: Any, path: str) -> Any:
    return _follow(env, path)[0][-1]


def write(env: Any, path: str, value: float) -> None:
    held, keys = _follow(env, path)
    new: Any = _like(held.pop(), value)
    for holder, key in zip(reversed(held), reversed(keys), strict=True):
        if not isinstance(holder, tuple):
            _store(holder, key, new)
            return
        fields = getattr(holder, "_fields", ())
        items = list(holder)
        items[fields.index(key.name) if key.is_attribute else key.name] = new
        new = type(holder)(*items) if fields else tuple(items)


def _is_number(array: Any) -> bool:
    return bool(array.size == 1 and array.dtype.kind in "biuf")


def _follow(env: Any, path: str) -> tuple[list[Any], list[_Key]]:
    """Each object on the way, the number last, and the keys between them."""
    prefix = re.match(r"(\d{1,2}):", path)
    try:
        text = path[prefix.end() if prefix else 0 : _MOST_CHARACTERS]
        keys = _keys(ast.parse(text, mode="eval").body)
        held = [layers(env)[int(prefix[1]) if prefix else 0]]
        for key in keys:
            if isinstance(held[-1], _SHARED) or (key.is_attribute and key.name.startswith("__")):
                raise LookupError
            held.append(getattr(held[-1], key.name) if key.is_attribute else held[-1][key.name])
        is_bare_array = isinstance(held[-1], np.ndarray) and not held[-1].ndim
        if not (is_bare_array or isinstance(held[-1], numbers.Real | np.bool_)):
            raise LookupError
    except (SyntaxError, ValueError, TypeError, LookupError, AttributeError):
        raise PolicyscopeError(f"The environment has no number called {path[:80]!r}.") from None
    return held, keys


def _keys(node: ast.expr) -> list[_Key]:
    match node:
        case ast.Name(name):
            return [_Key(True, name)]
        case ast.Attribute(inner, name):
            return [*_keys(inner), _Key(True, name)]
        case ast.Subscript(inner, index):
            return [*_keys(inner), _Key(False, ast.literal_eval(index))]
    raise ValueError


def _like(old: Any, value: float) -> Any:
    """A whole number stays one, since it may be an index."""
    if isinstance(old, numbers.Integral | np.bool_) and value != round(value):
        return value
    return np.array(value, old.dtype) if isinstance(old, np.ndarray) else type(old)(value)


def _store(holder: Any, key: _Key, value: Any) -> None:
    if key.is_attribute:
        # As a frozen dataclass does itself.
        object.__setattr__(holder, key.name, value)
    else:
        holder[key.name] = value
