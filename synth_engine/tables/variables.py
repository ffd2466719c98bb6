"""What a column is to a program: its inputs, or what it predicts."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.errors import LimitError, PolicyscopeError, SettingError
from synth_engine.language.printing import number_text
from synth_engine.language.signature import Input, Output, label_key
from synth_engine.tables.columns import Column, by_label
from synth_engine.tables.sheet import distinct_names

TARGET_KINDS = ("number", "boolean", "category")
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
# A target that is 0, 1, … with no more values than this, each often repeated, numbers choices…
_MOST_NUMBERED_CHOICES = 8
_FEWEST_ROWS_PER_CHOICE = 10
# …unless a weighted sum of other whole numbers explains this share of its variance.
_SHARE_EXPLAINED_BY_COUNTS = 0.9
_SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class Variables:
    """A program's inputs, each with the column that it is read from."""

    inputs: tuple[Input, ...]
    columns: tuple[Column, ...]

    @classmethod
    def of(cls, columns: dict[int, Column]) -> Variables:
        """`columns` are keyed by their place in the row that an exported program is given."""
        pairs = [(each, column) for at, column in columns.items() for each in _inputs(column, at)]
        names = distinct_names([each.name for each, _ in pairs])
        named = (dataclasses.replace(v, name=n) for (v, _), n in zip(pairs, names, strict=True))
        return cls(tuple(named), tuple(column for _, column in pairs))

    def values(self, rows: Array) -> Array:
        values = np.empty((len(rows), len(self.inputs)))
        for index, (variable, column) in enumerate(zip(self.inputs, self.columns, strict=True)):
            cells = column.values[rows]
            if variable.equals is not None and column.labels:
                cells = cells == column.labels.index(variable.equals)
            values[:, index] = _truths(column, cells) if variable.boolean else cells
        return values


def reason_to_leave_out(column: Column) -> str:
    if not column.is_named:
        return "it has no name"
    if column.is_free_text:
        return f"text with over {limits.CATEGORIES} different values"
    if column.labels is None or _is_boolean(column):
        return column.doubt
    if np.isnan(column.values).mean() > 0.5:
        return "mostly empty"
    if len(column.labels) == len(column.values):
        return "text that differs in every row"
    return "the same text in every row" if len(column.labels) == 1 else ""


def natural_kind(column: Column, others: Sequence[Column] = ()) -> str:
    """How a column is read as the target, unless the user says otherwise."""
    if column.labels is not None:
        return "boolean" if _is_boolean(column) else "category"
    known = column.values[~np.isnan(column.values)]
    if not len(known) or known.min() != 0 or known.max() >= _MOST_NUMBERED_CHOICES:
        return "number"
    values = np.unique(known)
    if len(values) < 2 or not np.array_equal(values, np.arange(len(values))):
        return "number"
    if len(values) == 2:
        return "boolean"
    is_rare = len(known) < _FEWEST_ROWS_PER_CHOICE * len(values)
    return "number" if is_rare or _is_count(column, others) else "category"


def read_targets(
    columns: Sequence[Column], kind: str | None, others: Sequence[Column]
) -> tuple[Output, Array]:
    """A target is a number, 0 or 1, or a category's index, and NaN where its cell is empty."""
    if kind and kind not in TARGET_KINDS:
        raise SettingError(f"A target is a number, boolean or category, not {kind!r}.", "kind")
    for column in columns:
        check_target(column)
    names = tuple(column.name for column in columns)
    if len(columns) > 1:
        if kind not in (None, "", "number"):
            raise SettingError(f"Several targets are numbers. Fit each {kind} on its own.", "kind")
        fix = "Several targets must all be numbers, so fit it on its own."
        return Output("number", names), np.column_stack([_numbers(c, fix) for c in columns])
    [column] = columns
    kind = kind or natural_kind(column, others)
    if kind == "category":
        return _categories(column)
    values = _numbers(column, f"It cannot be a {kind}.")
    if kind == "number":
        return Output("number", names), values
    if not np.isin(values[~np.isnan(values)], (0, 1)).all():
        raise SettingError(f"The target {column.name} holds more than 0 and 1.", "kind")
    return Output("boolean", names), values


def check_target(column: Column) -> None:
    """An empty cell is one to predict, but any other must be readable."""
    if column.doubt:
        raise PolicyscopeError(f"The target {column.name} holds {column.doubt}.")
    if column.unreadable_fault:
        raise PolicyscopeError(column.unreadable_fault)
    if np.isinf(column.values).any() or np.isnan(column.values).all():
        column.checked()


def _is_count(column: Column, others: Sequence[Column]) -> bool:
    known = np.flatnonzero(~np.isnan(column.values))
    rows = known[:: len(known) // _SAMPLE_ROWS + 1]
    numbers = (o.values[rows] for o in others if o is not column and o.labels is None)
    counts = [values for values in numbers if (values == np.round(values)).all()]
    counts = [values - values.mean() for values in counts if np.abs(values).max() < 2**53]
    target = column.values[rows] - column.values[rows].mean()
    # With few rows, many columns explain anything.
    if not counts or 3 * len(counts) > len(rows):
        return False
    terms = np.column_stack(counts)
    left = target - terms @ np.linalg.lstsq(terms, target)[0]
    return bool(left @ left < (1 - _SHARE_EXPLAINED_BY_COUNTS) * (target @ target))


def _is_boolean(column: Column) -> bool:
    return bool(column.labels) and set(map(label_key, column.labels or ())) <= set(_TRUTH)


def _truths(column: Column, cells: Array) -> Array:
    return by_label(cells, [_TRUTH[label_key(label)] for label in column.labels or ()])


def _inputs(column: Column, source: int) -> Iterator[Input]:
    column.checked()
    if column.labels is None or _is_boolean(column):
        yield Input(column.name, source, boolean=column.labels is not None)
        return
    alike = Counter(map(label_key, column.labels))
    for label in sorted(column.labels, key=lambda label: (label.lower(), label)):
        name, symbol = f"{column.name}_is_{label}", f"[{column.name} = {label}]"
        yield Input(name, source, symbol, equals=label, cased=alike[label_key(label)] > 1)


def _numbers(column: Column, fix: str) -> Array:
    if column.labels is None:
        return column.values
    if not _is_boolean(column):
        raise PolicyscopeError(f"The target {column.name} holds text. {fix}")
    return _truths(column, column.values)


def _categories(column: Column) -> tuple[Output, Array]:
    values = np.unique(column.values[~np.isnan(column.values)])
    if len(values) > limits.CATEGORIES:
        raise LimitError(f"The target {column.name} has over {limits.CATEGORIES} categories.")
    if len(values) == 1:
        only = column.labels[0] if column.labels else number_text(values[0])
        raise PolicyscopeError(f"The target {column.name} is {only!r} in every row.")
    if column.labels is None:
        ranks = np.where(np.isnan(column.values), np.nan, values.searchsorted(column.values))
        return Output("category", tuple(map(number_text, values))), ranks
    names = sorted(column.labels, key=lambda label: (label.lower(), label))
    ranks = by_label(column.values, [names.index(label) for label in column.labels])
    return Output("category", tuple(names)), ranks
