"""A file's columns as arrays. Each is numbers or labels, and remembers its first bad cell."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.language.signature import label_key
from synth_engine.tables.numbers import (
    DECIMAL_MARKS,
    is_ambiguous,
    is_number,
    parse_numbers,
    telling_decimal_mark,
)
from synth_engine.tables.rows import Rows

BATCH_CELLS = 5_000
SAMPLE_CELLS = 500
# What programs write in place of a number. Among labels these are labels like any other.
_NO_NUMBER = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "inf", "-inf"}


@dataclass(frozen=True)
class Column:
    name: str
    # Numbers, or for text the index of each cell in `labels`. An empty cell is NaN.
    values: Array
    # None for numbers. Cells with the same `label_key` share a label.
    labels: tuple[str, ...] | None
    # The message for its first bad cell. It only matters if the column is used.
    fault: str = ""
    is_named: bool = True
    # Text with more labels than were asked for; it has no values.
    is_free_text: bool = False

    def checked(self) -> Array:
        if self.fault:
            raise PolicyscopeError(self.fault)
        return self.values


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: tuple[Column, ...]
    # Where each row stands in the file, counted as a spreadsheet counts.
    row_numbers: Array

    def column(self, name: str) -> Column:
        """The column of this name, or else the only one that differs from it in letter case."""
        name = " ".join(name.split())
        found = [column for column in self.columns if column.name == name] or [
            column for column in self.columns if column.name.lower() == name.lower()
        ]
        if len(found) != 1:
            names = ", ".join(column.name for column in self.columns)
            raise PolicyscopeError(f"{self.name} has no column {name!r}. Its columns are {names}.")
        return found[0]


def read_sheet(
    data: bytes,
    name: str,
    *,
    decimal: str | None = None,
    text_columns: Collection[str] = (),
    most_labels: int = limits.CATEGORIES,
) -> Sheet:
    """Read a whole file. `text_columns`, in lower case, are labels even if they look numeric."""
    if decimal is not None and decimal not in DECIMAL_MARKS:
        raise PolicyscopeError(f"The decimal mark is point or comma, not {decimal!r}.")
    rows = Rows(data, name)
    mark = DECIMAL_MARKS[decimal] if decimal else None
    builders = [
        _ColumnBuilder(name, title, bool(given), given.lower() in text_columns, most_labels)
        for title, given in zip(distinct_names(rows.header), rows.header, strict=True)
    ]
    row_numbers = []
    for numbers, columns in _batches(rows):
        pairs = list(zip(builders, columns, strict=True))
        numeric = [(builder, cells) for builder, cells in pairs if builder.holds_numbers(cells)]
        mark = mark or _decimal_mark(numeric, numbers, rows.separator)
        for builder, cells in pairs:
            builder.add(cells, numbers, mark or ".")
        row_numbers.append(np.array(numbers))
    if not row_numbers:
        raise PolicyscopeError(f"{name} has a header but no rows.")
    finished = tuple(builder.finish() for builder in builders if not builder.is_margin)
    return Sheet(name, finished, np.concatenate(row_numbers))


def read_column(table: str, name: str, cells: Sequence[str]) -> Column:
    """Text from elsewhere, read as a file's column is. Rows count from 1."""
    builder = _ColumnBuilder(table, name, True, False, limits.CATEGORIES)
    builder.holds_numbers(cells)
    builder.add(cells, range(1, len(cells) + 1), ".")
    return builder.finish()


def distinct_names(names: Sequence[str]) -> list[str]:
    """A repeated name gets a number, and a missing one its position."""
    chosen: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        base = candidate = name or f"column {position}"
        count = 1
        while candidate in chosen or (candidate != name and candidate in names):
            count += 1
            candidate = f"{base} ({count})"
        chosen[candidate] = None
    return list(chosen)


def _batches(rows: Rows) -> Iterator[tuple[Sequence[int], list[Sequence[str]]]]:
    """Row numbers and columns of cells, a few rows at a time, so that little text is held."""
    remaining, width, total = iter(rows), len(rows.header), 0
    most = min(limits.TABLE_ROWS, limits.TABLE_CELLS // width)
    while batch := list(islice(remaining, max(BATCH_CELLS // width, SAMPLE_CELLS))):
        total += len(batch)
        if total > most:
            raise LimitError(f"{rows.name} is too long: {width} columns allow {most:,} rows.")
        numbers, cells = zip(*batch, strict=True)
        yield numbers, list(zip(*cells, strict=True))


def _decimal_mark(
    columns: list[tuple[_ColumnBuilder, Sequence[str]]], numbers: Sequence[int], separator: str
) -> str | None:
    """The file's decimal mark, or None while its numbers have no use for one."""
    for size in (SAMPLE_CELLS, None):
        if mark := telling_decimal_mark([cells[:size] for _, cells in columns]):
            return mark
    for builder, cells in columns:
        for number, cell in zip(numbers, cells, strict=True):
            if ("," in cell or "." in cell) and is_ambiguous(cell):
                if separator == "," or (separator != ";" and "." in cell):
                    return "."
                raise PolicyscopeError(
                    f"{builder.place(number)}: {cell.strip()} may have a decimal mark or a "
                    "thousands separator. Set the decimal mark to point or comma."
                )
    return None


class _ColumnBuilder:
    def __init__(
        self, file: str, name: str, is_named: bool, is_text: bool, most_labels: int
    ) -> None:
        self._file, self._name, self._is_named = file, name, is_named
        self._most_labels = most_labels
        # Undecided until a cell is filled.
        self._is_numeric: bool | None = False if is_text else None
        self._parts: list[Array] = []
        self._codes: dict[str, int] = {}
        self._labels: list[str] = []
        self._fault = ""

    @property
    def is_margin(self) -> bool:
        return not self._is_named and self._is_numeric is None

    @property
    def _is_free_text(self) -> bool:
        return len(self._labels) > self._most_labels

    def place(self, row: int) -> str:
        return f"{self._file}, row {row}, column {self._name}"

    def holds_numbers(self, cells: Sequence[str]) -> bool:
        if self._is_numeric is None and "".join(cells).strip():
            filled = (cell for cell in cells if cell.strip().lower() not in {"", *_NO_NUMBER})
            sample = list(islice(filled, SAMPLE_CELLS))
            # With nothing else to go by, "none" is more likely a choice than a missing number.
            sample = sample or [cell for cell in cells if cell.strip().lower() == "none"]
            self._is_numeric = 2 * sum(map(is_number, sample)) >= len(sample)
        return bool(self._is_numeric)

    def add(self, cells: Sequence[str], numbers: Sequence[int], decimal: str) -> None:
        if self._is_free_text:
            return
        values = parse_numbers(cells, decimal) if self._is_numeric else self._encode(cells)
        self._parts.append(values)
        if not self._fault and len(bad := np.flatnonzero(np.isnan(values))):
            self._fault = f"{self.place(numbers[bad[0]])}: {_complaint(cells[bad[0]], decimal)}."

    def finish(self) -> Column:
        parts, self._parts = self._parts, []
        values = np.empty(0) if self._is_free_text else np.concatenate(parts)
        labels = None if self._is_numeric else tuple(self._labels)
        return Column(self._name, values, labels, self._fault, self._is_named, self._is_free_text)

    def _encode(self, cells: Sequence[str]) -> Array:
        known = {cell: self._code(cell.strip()) for cell in dict.fromkeys(cells)}
        return np.fromiter(map(known.__getitem__, cells), np.float64, len(cells))

    def _code(self, label: str) -> float:
        if not label:
            return np.nan
        key = label_key(label)
        code = self._codes.setdefault(key, len(self._labels))
        if code == len(self._labels):
            self._labels.append(label)
        elif label.lower() == key != self._labels[code].lower():
            # "wet" names the label even where "wet." came first.
            self._labels[code] = label
        return code


def _complaint(cell: str, decimal: str) -> str:
    cell = cell.strip()
    if not cell:
        return "the cell is empty"
    if is_number(cell):
        return f"{cell!r} does not use this file's decimal mark, which is {decimal!r}"
    return f"{cell[:40]!r} is not a finite number"
