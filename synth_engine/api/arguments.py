"""From what a caller has at hand to the engine's own types."""

from __future__ import annotations

from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.files import read_file
from synth_engine.language.dsl import BUILTIN_DSLS, Dsl, builtin_dsl, parse_dsl
from synth_engine.oracles.base import Oracle
from synth_engine.oracles.function import CallableOracle
from synth_engine.tables import Sheet
from synth_engine.tables.sheet import Column, distinct_names, read_column
from synth_engine.text import decode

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


def as_oracle(oracle: Any, task: Task, batched: bool) -> Oracle:
    """An oracle that lives in the caller's process."""
    if isinstance(oracle, Oracle):
        return oracle
    if hasattr(oracle, "get_vec_normalize_env"):
        return CallableOracle(task, partial(_predict, oracle), batched=True)
    if not callable(oracle):
        raise PolicyscopeError(
            "An oracle is a name, a path, a Stable-Baselines3 model or a function, "
            f"not {type(oracle).__name__}."
        )
    return CallableOracle(task, oracle, batched)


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


def _predict(model: Any, observations: Array) -> Array:
    # The model's own `predict` expects observations that its VecNormalize has already scaled.
    if normalizer := model.get_vec_normalize_env():
        observations = normalizer.normalize_obs(observations)
    return np.asarray(model.predict(observations, deterministic=True)[0])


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
