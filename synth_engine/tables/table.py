"""Examples to fit: a sheet's target column, and the others as a program's inputs."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.files import read_file
from synth_engine.language.printing import number_text
from synth_engine.language.signature import Input, Output, Signature, label_key
from synth_engine.tables.sheet import Column, Sheet, distinct_names, read_sheet

TARGET_KINDS = ("number", "boolean", "category")
IGNORED = "ignored"
# The search computes in float32, where the square of a larger number overflows.
LARGEST_NUMBER = 1e18
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
# A target that is 0, 1, … with no more values than this, each often repeated, numbers choices.
_MOST_NUMBERED_CHOICES = 8
_FEWEST_ROWS_PER_CHOICE = 10


@dataclass(frozen=True)
class Table:
    target: str
    signature: Signature
    inputs: Array
    # A number, 0 or 1, or the index of a category.
    targets: Array
    # Each column that is no input, with the reason.
    left_out: tuple[tuple[str, str], ...] = ()


def read_table(
    path: str | Path,
    target: str,
    *,
    kind: str | None = None,
    ignore: Collection[str] = (),
    decimal: str | None = None,
) -> Table:
    sheet = read_sheet(read_file(path), Path(path).name, decimal=decimal)
    return make_table(sheet, target, kind=kind, ignore=ignore)


def make_table(
    sheet: Sheet, target: str, *, kind: str | None = None, ignore: Collection[str] = ()
) -> Table:
    """`kind` is one of `TARGET_KINDS`; by default the target's cells decide."""
    rows = len(sheet.row_numbers)
    if len(sheet.columns) < 2:
        raise PolicyscopeError(
            f"{sheet.name} has one column. Separate columns with commas, semicolons or tabs."
        )
    chosen = sheet.column(target)
    output, targets = _read_target(chosen, kind or natural_kind(chosen))
    if rows < 2:
        raise PolicyscopeError(f"{sheet.name} has one row. Fitting needs at least two.")
    ignored = {sheet.column(name).name for name in ignore}
    left_out, variables = [], []
    for source, column in enumerate(other for other in sheet.columns if other is not chosen):
        if reason := IGNORED if column.name in ignored else reason_to_leave_out(column):
            left_out.append((column.name, reason))
        else:
            variables += [(variable, column) for variable in _variables(column, source)]
    if not variables:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in left_out)
        raise PolicyscopeError(f"{sheet.name} has no column to use as an input ({reasons}).")
    if len(variables) > limits.OBSERVATIONS or len(variables) * rows > limits.TABLE_CELLS:
        raise LimitError(
            f"With one for each category, {sheet.name} has {len(variables)} inputs. Its "
            f"{rows:,} rows allow {min(limits.OBSERVATIONS, limits.TABLE_CELLS // rows)}."
        )
    for column in (chosen, *(column for _, column in variables)):
        _check_size(sheet, column)
    inputs = np.empty((rows, len(variables)))
    for index, (variable, column) in enumerate(variables):
        inputs[:, index] = _values(variable, column)
    names = distinct_names([variable.name for variable, _ in variables])
    named = (dataclasses.replace(v, name=n) for (v, _), n in zip(variables, names, strict=True))
    return Table(chosen.name, Signature(tuple(named), output), inputs, targets, tuple(left_out))


def natural_kind(column: Column) -> str:
    if column.labels is not None:
        return "boolean" if _is_boolean(column) else "category"
    values, rows = np.unique(column.values), len(column.values)
    if len(values) < 2 or not np.array_equal(values, np.arange(len(values))):
        return "number"
    if len(values) == 2:
        return "boolean"
    are_choices = len(values) <= min(_MOST_NUMBERED_CHOICES, rows / _FEWEST_ROWS_PER_CHOICE)
    return "category" if are_choices else "number"


def reason_to_leave_out(column: Column) -> str:
    if not column.is_named:
        return "it has no name"
    if column.is_free_text:
        return f"text with over {limits.CATEGORIES} different values"
    if column.labels is None or _is_boolean(column):
        return ""
    if np.isnan(column.values).mean() > 0.5:
        return "mostly empty"
    if len(column.labels) == len(column.values):
        return "text that differs in every row"
    return "the same text in every row" if len(column.labels) == 1 else ""


def _check_size(sheet: Sheet, column: Column) -> None:
    if len(large := np.flatnonzero(np.abs(column.values) > LARGEST_NUMBER)):
        raise LimitError(
            f"{sheet.name}, row {sheet.row_numbers[large[0]]}, column {column.name}: "
            f"{column.values[large[0]]:g} is beyond ±{LARGEST_NUMBER:g}. Use larger units, or "
            "ignore the column."
        )


def _is_boolean(column: Column) -> bool:
    return bool(column.labels) and set(map(label_key, column.labels or ())) <= set(_TRUTH)


def _truths(column: Column) -> Array:
    truths = np.array([_TRUTH[label_key(label)] for label in column.labels or ()])
    return truths[column.checked().astype(int)]


def _variables(column: Column, source: int) -> Iterator[Input]:
    if column.labels is None or _is_boolean(column):
        yield Input(column.name, source, boolean=column.labels is not None)
        return
    for label in sorted(column.labels, key=str.lower):
        yield Input(f"{column.name}_is_{label}", source, f"[{column.name} = {label}]", equals=label)


def _values(variable: Input, column: Column) -> Array:
    if variable.equals is not None and column.labels:
        return np.asarray(column.checked() == column.labels.index(variable.equals))
    return _truths(column) if variable.boolean else column.checked()


def _read_target(column: Column, kind: str) -> tuple[Output, Array]:
    if kind not in TARGET_KINDS:
        raise PolicyscopeError(f"A target is a number, boolean or category, not {kind!r}.")
    if kind == "category":
        return _read_categories(column)
    if column.labels is not None and not _is_boolean(column):
        column.checked()
        raise PolicyscopeError(f"The target {column.name} holds text, so it cannot be a {kind}.")
    values = column.checked() if column.labels is None else _truths(column)
    if kind == "number":
        return Output("number", (column.name,)), values
    if not np.isin(values, (0, 1)).all():
        raise PolicyscopeError(f"The target {column.name} holds more than 0 and 1.")
    return Output("boolean", (column.name,)), values


def _read_categories(column: Column) -> tuple[Output, Array]:
    values, indices = np.unique(column.checked(), return_inverse=True)
    if column.is_free_text or len(values) > limits.CATEGORIES:
        raise LimitError(f"The target {column.name} has over {limits.CATEGORIES} categories.")
    if column.labels is None:
        return Output("category", tuple(map(number_text, values))), indices.astype(np.float64)
    names = sorted(column.labels, key=str.lower)
    ranks = np.array([names.index(label) for label in column.labels], np.float64)
    return Output("category", tuple(names)), ranks[indices]
