"""Inside the engine, an observation or an action is a flat row of numbers.

The order is that of `gymnasium.spaces.flatten`, but a choice is its number, not one-hot.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

from synth_engine.arrays import Array

Space = spaces.Space[Any]
Path = tuple[str | int, ...]
NUMERIC = (Box, Discrete, MultiBinary, MultiDiscrete)


@dataclass(frozen=True)
class Leaf:
    """A space that holds no others: the keys that lead to it, and its columns in the row."""

    path: Path
    space: Any
    columns: slice


def leaves(space: Space) -> list[Leaf]:
    found, first = [], 0
    for path, part in _walk(space, ()):
        size = int(np.prod(part.shape or ()))
        found.append(Leaf(path, part, slice(first, first + size)))
        first += size
    return found


def paths(space: Space) -> list[Path]:
    """For each column, the keys and then the indices that lead to it."""
    return [
        (*leaf.path, *index)
        for leaf in leaves(space)
        for index in np.ndindex(leaf.space.shape or ())
    ]


def bounds(space: Space) -> tuple[Array, Array]:
    """The least and the greatest value of each column."""
    low, high = zip(*(_leaf_bounds(leaf.space) for leaf in leaves(space)), strict=True)
    return _joined(low).astype(np.float64), _joined(high).astype(np.float64)


def whole_columns(space: Space) -> Array:
    """Which columns hold only whole numbers."""
    parts = [leaf.space for leaf in leaves(space)]
    return _joined([np.full(part.shape, part.dtype.kind != "f") for part in parts])


def row_type(space: Space) -> np.dtype[Any]:
    """The type that holds every column."""
    return np.result_type(np.int8, *(leaf.space.dtype for leaf in leaves(space)))


def is_flat(space: Space) -> bool:
    """Whether its values are rows already."""
    return isinstance(space, NUMERIC) and len(space.shape or ()) == 1


def flatten(space: Space, value: Any) -> Array:
    """The row of a value of the space. It shares no memory with the value."""
    if type(value) is np.ndarray:
        return value.flatten()
    if isinstance(space, spaces.Dict):
        return _joined([flatten(part, value[key]) for key, part in space.spaces.items()])
    if isinstance(space, spaces.Tuple):
        return _joined([flatten(*pair) for pair in zip(space.spaces, value, strict=True)])
    return np.array(value).ravel()


def unflatten(space: Space, row: Any) -> Any:
    """The value that a row stands for, in the space's own types."""
    return unflattener(space)(np.ravel(row))


def unflattener(space: Space) -> Callable[[Any], Any]:
    """`unflatten`, with the work that does not depend on the row done once. A list will do."""
    return _unflattener(space, iter(leaves(space)))


def _unflattener(space: Space, ahead: Iterator[Leaf]) -> Callable[[Any], Any]:
    if isinstance(space, spaces.Dict):
        named = {key: _unflattener(part, ahead) for key, part in space.spaces.items()}
        return lambda row: {key: read(row) for key, read in named.items()}
    if isinstance(space, spaces.Tuple):
        parts = [_unflattener(part, ahead) for part in space.spaces]
        return lambda row: tuple(read(row) for read in parts)
    columns, dtype, shape = next(ahead).columns, space.dtype, space.shape or ()
    if isinstance(space, Discrete):
        return lambda row: round(row[columns.start])
    if np.dtype(dtype).kind != "f":
        return lambda row: np.rint(row[columns]).astype(dtype).reshape(shape)
    if len(shape) == 1:
        return lambda row: np.array(row[columns], dtype)
    return lambda row: np.array(row[columns], dtype).reshape(shape)


def _walk(space: Space, path: Path) -> Iterator[tuple[Path, Space]]:
    if isinstance(space, spaces.Dict):
        for key, part in space.spaces.items():
            yield from _walk(part, (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, part in enumerate(space.spaces):
            yield from _walk(part, (*path, index))
    else:
        yield path, space


def _leaf_bounds(space: Any) -> tuple[Any, Any]:
    if isinstance(space, Discrete):
        return space.start, space.start + space.n - 1
    if isinstance(space, MultiDiscrete):
        return space.start, space.start + space.nvec - 1
    if isinstance(space, MultiBinary):
        return np.zeros(space.shape), np.ones(space.shape)
    return space.low, space.high


def _joined(parts: Any) -> Array:
    return np.concatenate(parts, axis=None)
