"""The form that oracles are kept in: a zip of a JSON header and NumPy arrays, with no pickle."""

from __future__ import annotations

import importlib
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.files import reading
from synth_engine.oracles.base import Oracle
from synth_engine.packing import Format

# An oracle is written in the oldest version that can hold it.
VERSION = 2
FORMAT = Format("The oracle", "a stored oracle", VERSION, header_member="oracle.json")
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
    return FORMAT.pack(header, arrays)


def oracle_file(data: bytes, env_kwargs: Mapping[str, Any]) -> bytes:
    """A stored oracle as a file that stands alone: with its environment's arguments."""
    if not env_kwargs:
        return data
    header, arrays = FORMAT.unpack(data)
    return FORMAT.pack(header | {"env_kwargs": dict(env_kwargs)}, arrays)


def restore(data: bytes, task: Task, name: str = "The oracle") -> StorableOracle:
    with reading(name, FORMAT.expected):
        header, arrays = FORMAT.unpack(data, name)
        module, class_name = _KINDS[header["kind"]]
        kind: type[StorableOracle] = getattr(importlib.import_module(module), class_name)
        return kind.unpack(task, header, arrays)
