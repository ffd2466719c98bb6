"""The values that source is run on, besides scalars, tuples and real atoms such as strings."""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.model.code import Source
from synth_engine.model.forms import widest
from synth_engine.model.model import Refusal
from synth_engine.model.paths import Path
from synth_engine.model.reading.scalars import Scalar, cast, kind_of

if TYPE_CHECKING:
    from synth_engine.model.reading.flow import Flow
    from synth_engine.model.reading.frames import Frame

FLOW: ContextVar[Flow] = ContextVar("flow")
# A local variable before it is bound; an attribute before it is read; the seed given to `reset`.
UNBOUND, UNREAD, SEED = object(), object(), object()


class Raised(Exception):
    """The source that is being read raises an exception of this class."""

    def __init__(self, kind: type[BaseException]) -> None:
        self.kind, self.location = kind, FLOW.get().graph.location


class Again(Exception):
    """What is known of the environment's layout has grown, so the reading must start again."""


class Cell:
    """Every store is to a cell, so that one side of a branch can be undone to run the other.

    Its content is never changed in place.
    """

    __slots__ = ("born", "content", "load", "shared")

    def __init__(
        self,
        content: Any,
        born: int | None = None,
        load: Callable[[], Any] | None = None,
        shared: bool = False,
    ) -> None:
        self.content, self.load, self.shared = content, load, shared
        self.born = FLOW.get().clock if born is None else born

    def set(self, content: Any) -> None:
        if self.shared:
            raise Refusal("this changes something that lives outside the environment")
        flow = FLOW.get()
        if self.born < flow.branched_at:
            flow.journal.setdefault(self, self.content)
        self.content = content


@dataclass(eq=False)
class Either:
    """One of several values that no `where` can choose between. Exactly one condition holds."""

    cases: list[tuple[Scalar, Any]]


@dataclass(eq=False)
class Container:
    """A list or a deque, whose cell holds a tuple, or a dict. The content may be an `Either`."""

    cls: type
    cell: Cell
    # A deque's greatest length, or what makes a defaultdict's items.
    most: Any = None
    # Where it is in the environment, unless the source has just made it.
    path: Path | None = None

    @property
    def is_dict(self) -> bool:
        return issubclass(self.cls, dict)


@dataclass(eq=False)
class Forgotten:
    """Stands first in a long list, for the items before those that the state keeps."""

    path: Path
    count: Scalar


@dataclass(eq=False)
class Tensor:
    """An array: places in a cell's flat array, which views share."""

    cell: Cell
    places: Array
    kind: type

    @classmethod
    def of(cls, data: Array, kind: type | None = None) -> Tensor:
        """A new array of these scalars."""
        kind = kind or (widest(*map(kind_of, data.flat)) if data.size else float)
        flat = np.empty(data.size, object)
        flat[:] = [cast(item, kind) for item in data.flat]
        return cls(Cell(flat), np.arange(data.size).reshape(data.shape), kind)

    @property
    def data(self) -> Array:
        """A copy of the scalars, as an array of objects."""
        items: Array = self.cell.content[self.places.ravel()]
        return items.astype(object).reshape(self.places.shape)

    def write(self, places: Any, data: Array) -> None:
        content = self.cell.content.astype(object)
        places = np.asarray(places)
        while data.ndim > places.ndim and len(data) == 1:
            data = data.reshape(data.shape[1:])
        try:
            items = np.broadcast_to(data, places.shape).flat
        except ValueError as error:
            raise Raised(ValueError) from error
        content[places.ravel()] = [cast(item, self.kind) for item in items]
        self.cell.set(content)


@dataclass(eq=False)
class Selection:
    """What a mask that varies picks from an array: each item, and whether it is picked."""

    items: Array
    picked: Array


class OwnSet(frozenset[Any]):
    """A set in the environment, which can be read for as long as nothing changes it."""

    path: Path | None = None


@dataclass(eq=False)
class Instance:
    """An object: the mirror of a real one, which `load` reads, or one that the source has made.

    `cls` gives its methods, and may stand in for a library's class.
    """

    cls: type
    born: int
    load: Callable[[Any], Any] | None = None
    real: Any = None
    shared: bool = False
    cells: dict[Any, Cell] = field(default_factory=dict)

    @property
    def real_class(self) -> type:
        return self.cls if self.real is None else type(self.real)


@dataclass(eq=False)
class Closure:
    """A function that the source has made."""

    node: ast.FunctionDef | ast.Lambda
    frame: Frame
    defaults: tuple[Any, ...]
    keyword_defaults: dict[str, Any]


@dataclass(eq=False)
class Bound:
    """A function with its first arguments given: a method, or a `partial`."""

    function: Any
    arguments: tuple[Any, ...]
    keywords: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Method:
    """A method that has no source, of a generator, a container or an array."""

    owner: Any
    name: str


@dataclass(eq=False)
class Rule:
    """A function of the reader's own, which takes the values above."""

    function: Callable[..., Any]


@dataclass(eq=False)
class Span:
    """A `range` whose ends vary."""

    start: Scalar
    stop: Scalar
    step: int


@dataclass(eq=False)
class Super:
    after: type
    instance: Any


@dataclass(frozen=True)
class Generator:
    source: Source


def new_list(items: Any, cls: type = list, most: int | None = None) -> Container:
    return Container(cls, Cell(tuple(items)), most)


def new_dict(items: Any, cls: type = dict, most: Any = None) -> Container:
    return Container(cls, Cell(dict(items)), most)


def new_tuple(cls: Any, items: Any) -> tuple[Any, ...]:
    return tuple.__new__(cls, items)
