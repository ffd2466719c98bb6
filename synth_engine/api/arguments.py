"""From what a caller has at hand to the engine's own types."""

from __future__ import annotations

import os
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from synth_engine.api.results import Program
from synth_engine.arrays import Array
from synth_engine.envs.task import Task, as_task
from synth_engine.errors import PolicyscopeError
from synth_engine.files import read_file
from synth_engine.language.dsl import BUILTIN_DSLS, Dsl, builtin_dsl, parse_dsl
from synth_engine.language.programs import read_program
from synth_engine.oracles.base import Oracle
from synth_engine.oracles.importing import task_for
from synth_engine.oracles.loading import BUILTIN_ORACLES, as_oracle, read_files
from synth_engine.oracles.program import ProgramOracle
from synth_engine.tables import Sheet
from synth_engine.tables.sheet import Column, distinct_names, read_column
from synth_engine.text import decode

_AGENT_SUFFIXES = (".zip", ".onnx", ".oracle")
_TABLE = "The table"
# How Python, NumPy and pandas print a value that is missing.
_MISSING = ("None", "nan", "NaT", "<NA>")


def as_dsl(dsl: str | Path | Dsl) -> Dsl:
    if isinstance(dsl, Dsl):
        return dsl
    if dsl in BUILTIN_DSLS:
        return builtin_dsl(str(dsl))
    if not Path(dsl).is_file():
        raise PolicyscopeError(
            f"There is no DSL {str(dsl)!r}: it is neither a file nor one of "
            f"{', '.join(BUILTIN_DSLS)}."
        )
    return parse_dsl(decode(read_file(dsl)))


class Reading(NamedTuple):
    """How to read an oracle."""

    normalize: Any = None
    output_reading: str | None = None
    onnx_output: str | None = None
    raw_observations: bool = False
    batched: bool = False

    def refuse(self, given: str) -> None:
        if names := [name for name, value in self._asdict().items() if value]:
            raise PolicyscopeError(f"{names[0]} goes with an agent, not with {given}.")


def task_and_oracle(
    env: Any, env_kwargs: Mapping[str, Any] | None, source: Any, reading: Reading
) -> tuple[Task, Oracle | None]:
    if isinstance(env, str) and isinstance(source, str | Path) and _suffix(source) == ".oracle":
        # It remembers its environment's arguments.
        task = task_for(read_files(source), env, env_kwargs)
    else:
        task = as_task(env, env_kwargs)
    if source is None:
        reading.refuse("no oracle")
        return task, None
    if isinstance(source, Program):
        reading.refuse("a program")
        return task, ProgramOracle(task, source.text, source.dsl)
    return task, as_oracle(source, task, **reading._asdict())


def is_program(given: Any) -> bool:
    """Text is a program unless it names an agent."""
    if not isinstance(given, str):
        return isinstance(given, Program)
    is_file = _suffix(given) in _AGENT_SUFFIXES or os.path.isfile(f"{given}.zip")
    return not (is_file or given in BUILTIN_ORACLES)


def as_program(task: Task, program: str | Program, dsl: str | Path | Dsl) -> Program:
    """A `Program` brings its own DSL, and so its units."""
    if isinstance(program, Program):
        dsl, program = program.dsl, program.text
    language = as_dsl(dsl)
    return Program(read_program(program, task.signature, language), task.signature, language, task)


def as_sheet(table: Any) -> Sheet:
    if not hasattr(table, "items"):
        raise PolicyscopeError(
            f"A table is a path, a dict of columns or a data frame, not {type(table).__name__}."
        )
    given = list(table.items())
    names = distinct_names([" ".join(str(name).split()) for name, _ in given])
    # Left to choose a type, NumPy would turn a NaN in a list of text into the text "nan".
    arrays = [np.asarray(cells, None if hasattr(cells, "dtype") else object) for _, cells in given]
    shapes = {cells.shape for cells in arrays}
    if len(shapes) != 1 or arrays[0].ndim != 1 or not arrays[0].size:
        raise PolicyscopeError(
            "A table's columns must hold one value per row, and the same number each."
        )
    return Sheet(_TABLE, tuple(map(_column, names, arrays)), np.arange(1, arrays[0].size + 1))


def _suffix(path: str | Path) -> str:
    return os.path.splitext(path)[1].lower()


def _column(name: str, cells: Array) -> Column:
    if cells.dtype.kind == "O" and all(isinstance(cell, Real | None) for cell in cells):
        cells = cells.astype(np.float64)
    if cells.dtype.kind not in "iuf":
        return read_column(_TABLE, name, list(map(_text, cells)))
    missing = ~np.isfinite(cells)
    fault = f"Row {missing.argmax() + 1} of the column {name} is missing or not finite."
    return Column(name, cells.astype(np.float64), None, fault if missing.any() else "")


def _text(cell: object) -> str:
    return "" if not isinstance(cell, str) and str(cell) in _MISSING else str(cell)
