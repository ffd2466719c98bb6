"""The tensors of a file written by `torch.save`, read without torch and without running it.

Importing torch would take longer than many a whole search.
"""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.files import open_zip
from synth_engine.oracles.inert import Inert, read_pickle

_STORAGE_TYPES = {
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "HalfStorage": "<f2",
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}


def read_state_dict(data: bytes, name: str) -> dict[str, Array]:
    """Read-only views of the file's bytes, by parameter name."""
    records, storage = _open_zipped(data, name) if data[:2] == b"PK" else _open_legacy(data)
    return {key: _tensor(record, storage) for key, record in records.items()}


def _open_zipped(data: bytes, name: str) -> tuple[Any, Callable[[str], Any]]:
    archive = open_zip(data, name)
    folder = archive.namelist()[0].partition("/")[0]
    storages = {
        member.rpartition("/")[2]: archive.read(member)
        for member in archive.namelist()
        if member.startswith(f"{folder}/data/")
    }
    return read_pickle(io.BytesIO(archive.read(f"{folder}/data.pkl"))), storages.__getitem__


def _open_legacy(data: bytes) -> tuple[Any, Callable[[str], Any]]:
    """Before torch 1.6: five pickles, then each storage after its count of elements."""
    stream = io.BytesIO(data)
    _magic, _protocol, _system, records, keys = (read_pickle(stream) for _ in range(5))
    types = {record.arguments[0][2]: record.arguments[0][1] for record in records.values()}
    storages = {}
    for key in keys:
        count = int.from_bytes(stream.read(8), "little")
        storages[key] = stream.read(count * np.dtype(_STORAGE_TYPES[types[key].name]).itemsize)
    return records, storages.__getitem__


def _tensor(record: Inert, storage: Callable[[str], Any]) -> Array:
    if record.name != "_rebuild_tensor_v2":
        raise ValueError(f"it holds a call of {record.name} in place of a tensor")
    (_, storage_type, key, *_), offset, shape, strides = record.arguments[:4]
    dtype = np.dtype(_STORAGE_TYPES[storage_type.name])
    buffer = storage(key)
    # NumPy checks that the view stays inside the buffer; a stride of 0 could still inflate it.
    steps = [stride * dtype.itemsize for stride in strides]
    view: Array = np.ndarray(shape, dtype, buffer, offset * dtype.itemsize, steps)
    if view.nbytes > len(buffer):
        raise ValueError("a tensor is larger than its data")
    return view
