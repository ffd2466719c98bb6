"""Reading pickles as data. Every class or function that one names becomes an inert record.

Nothing that a file names is imported or called, NumPy's and torch's constructors included.
"""

from __future__ import annotations

import io
import math
import pickle
import pickletools
import re
from collections import OrderedDict
from typing import Any, BinaryIO, ClassVar

import numpy as np

from synth_engine.arrays import Array

MOST_OPCODES = 200_000
# Counting those of the tuples inside it, as often as they occur. A generator's state has 625.
MOST_TUPLE_ITEMS = 2_000


class Inert:
    """What the pickle would have built: `name(*arguments)`, then given `state`."""

    name: ClassVar[str]
    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any, **keywords: Any) -> Inert:
        record = super().__new__(cls)
        record.arguments = arguments
        return record

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        """Drop the items of a dictionary subclass."""

    def append(self, item: Any) -> None:
        """Drop the items of a list subclass."""


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return type(name, (OrderedDict,), {})
        return type("Inert", (Inert,), {"name": name})

    def persistent_load(self, identifier: Any) -> Any:
        return identifier


def read_pickle(stream: BinaryIO) -> Any:
    """The next pickle of the stream, which is left just after it."""
    start = stream.tell()
    _check_sizes(stream)
    size = stream.tell() - start
    stream.seek(start)
    return _Unpickler(io.BytesIO(stream.read(size))).load()


def _check_sizes(stream: BinaryIO) -> None:
    """The unpickler allocates whatever a length or memo index claims, and it hashes a key's nested
    tuples with no bound on time or stack. So follow its stack first, with tuples' sizes for values.
    """
    stack: list[int] = []
    marks: list[int] = []
    memo: dict[Any, int] = {}
    for count, (opcode, argument, _) in enumerate(pickletools.genops(stream)):
        name, taken = opcode.name, opcode.stack_before
        if count > MOST_OPCODES or (name.endswith("PUT") and int(argument or 0) > count):
            raise ValueError("its pickle is too large")
        if name == "MARK":
            marks.append(len(stack))
        elif name == "POP" and marks and marks[-1] == len(stack):
            marks.pop()
        elif name.endswith("PUT") or name == "MEMOIZE":
            memo[len(memo) if argument is None else argument] = stack[-1]
        elif name.endswith("GET"):
            stack.append(memo[argument])
        else:
            if pickletools.markobject in taken:
                first = marks.pop() - taken.index(pickletools.markobject)
            else:
                first = len(stack) - len(taken)
            is_hashed = "TUPLE" in name or name == "FROZENSET"
            # Any other opcode may hand back the first thing that it took.
            size = 1 + sum(stack[first:]) if is_hashed else sum(stack[first : first + 1]) or 1
            if size > MOST_TUPLE_ITEMS:
                raise ValueError("its pickle holds too large a tuple")
            stack[first:] = [size] * len(opcode.stack_after)


def read_array(record: Any) -> Array:
    """The floats of a pickled NumPy array or scalar."""
    fortran = False
    if isinstance(record, int | float):
        return np.array(float(record))
    if record.name == "_reconstruct":
        _, shape, dtype, fortran, data = record.state
    elif record.name == "_frombuffer":
        data, dtype, shape = record.arguments[:3]
    elif record.name == "scalar":
        shape, (dtype, data) = (), record.arguments
    else:
        raise ValueError(f"it holds a {record.name} in place of an array")
    if isinstance(data, Inert):
        # Protocol 2 writes bytes as a call of `codecs.encode`.
        data = data.arguments[0].encode("latin-1")
    if not re.fullmatch(r"[fiu][1248]|b1", code := dtype.arguments[0]):
        raise ValueError("it holds an array of other things than numbers")
    values = np.frombuffer(data, dtype.state[1] + code, math.prod(shape))
    return values.reshape(shape, order="F" if fortran else "C").astype(np.float64)
