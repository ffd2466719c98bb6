"""The form that oracles are kept in: a zip of a JSON header and NumPy arrays, with no pickle."""

from __future__ import annotations

import importlib
import io
import json
import zipfile
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.files import open_zip, read_arrays, reading
from synth_engine.oracles.base import Oracle

# An oracle is written in the oldest version that can hold it.
VERSION = 2
HEADER = "oracle.json"
# Each kind's module is imported only when an oracle of that kind is opened.
_KINDS = {
    "network": ("synth_engine.oracles.network", "MlpOracle"),
    "onnx": ("synth_engine.oracles.onnx_oracle", "OnnxOracle"),
    "program": ("synth_engine.oracles.program", "ProgramOracle"),
    "tabular": ("synth_engine.oracles.tabular", "SolvedOracle"),
}


class StorableOracle(Oracle):
    kind: ClassVar[str]
    task: Task

    @abstractmethod
    def pack(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """JSON values and named arrays from which `unpack` rebuilds the oracle."""

    @classmethod
    @abstractmethod
    def unpack(cls, task: Task, header: dict[str, Any], arrays: dict[str, Array]) -> Self:
        """Raises PolicyscopeError if the oracle does not fit the task."""

    def describe(self) -> dict[str, str]:
        """Facts to show, by their labels."""
        return {}


def store(oracle: StorableOracle) -> bytes:
    """The same oracle always gives the same bytes."""
    header, arrays = oracle.pack()
    header = {"version": 1, "kind": oracle.kind, "env_id": oracle.task.env_id} | header
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header, sort_keys=True))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def oracle_file(data: bytes, env_kwargs: Mapping[str, Any]) -> bytes:
    """A stored oracle as a file that stands alone: with its environment's arguments."""
    if not env_kwargs:
        return data
    header = read_header(data) | {"env_kwargs": dict(env_kwargs)}
    source, buffer = open_zip(data, "The oracle"), io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for member in source.namelist():
            contents = json.dumps(header) if member == HEADER else source.read(member)
            archive.writestr(zipfile.ZipInfo(member), contents)
    return buffer.getvalue()


def restore(data: bytes, task: Task, name: str = "The oracle") -> StorableOracle:
    with reading(name, "a stored oracle"):
        header = read_header(data, name)
        module, class_name = _KINDS[header["kind"]]
        kind: type[StorableOracle] = getattr(importlib.import_module(module), class_name)
        return kind.unpack(task, header, read_arrays(data, name))


def read_header(data: bytes, name: str = "The oracle") -> dict[str, Any]:
    with reading(name, "a stored oracle"):
        header: dict[str, Any] = json.loads(open_zip(data, name).read(HEADER))
        if header["version"] > VERSION:
            raise PolicyscopeError(f"{name} was saved by a newer Policyscope. Upgrade to open it.")
        return header
