"""A file's header and rows of data, with a record of every other row."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Protocol

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.errors import LimitError, PolicyscopeError, SettingError
from synth_engine.files import check_size
from synth_engine.tables.delimited import SAMPLE_ROWS, Delimited, count_filled
from synth_engine.tables.header import find_header, has_row_names
from synth_engine.tables.notations import is_value

MOST_NAMED_RANGES = 200
# Zip, as .xlsx and .ods are, and the container of .xls.
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Cells(Protocol):
    # Empty for a workbook.
    separator: str
    notes: list[str]

    def __iter__(self) -> Iterator[tuple[int, list[str]]]: ...


class Rows:
    """Iterates over (row number, cells), with one cell for each name in `header`.

    Rows are numbered as a spreadsheet numbers them. A column without a name has "" in `header`.
    """

    def __init__(
        self,
        data: bytes,
        name: str,
        sheet: str | None = None,
        decimal: str | None = None,
        expected: Collection[str] = (),
    ) -> None:
        self.name = name
        self._cells = _cells_of(data, name, sheet, decimal)
        self.separator = self._cells.separator
        sample = dict(islice(self._cells, SAMPLE_ROWS))
        if not sample:
            raise PolicyscopeError(f"{name} is empty.")
        # Before the header is looked for, which takes long in so many cells.
        self._check_width(max(map(count_filled, sample.values())))
        self._header_row, self._remarks = find_header(sample, name, expected)
        self._header_cells = sample[self._header_row]
        self.header = [
            " ".join(unicodedata.normalize("NFC", cell).split()) for cell in self._header_cells
        ]
        if has_row_names(self.header, [row for n, row in sample.items() if n > self._header_row]):
            self.header.insert(0, "")
        while not self.header[-1]:
            self.header.pop()
        self._check_width(len(self.header))
        self._skipped: defaultdict[str, list[int]] = defaultdict(list)

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        width, previous = len(self.header), self._header_row
        last_heading = max(self._remarks, default=self._header_row)
        skipped = self._skipped = defaultdict(list)
        # Lone words are footnotes only if the file ends with them.
        waiting: list[tuple[int, list[str]]] = []
        for number, cells in self._cells:
            if number <= last_heading:
                if number < self._header_row:
                    skipped["above the header"].append(number)
                elif number > self._header_row:
                    skipped["units or remarks under the header"].append(number)
            elif cells == self._header_cells:
                skipped["the header again"].append(number)
            elif cells[0].startswith("#") and self._is_comment(cells):
                skipped["a comment"].append(number)
            elif (waiting or number > previous + 1 or len(cells) == 1) and self._is_note(cells):
                waiting.append((number, self._fitted(number, cells)))
            else:
                if waiting:
                    yield from waiting
                    waiting.clear()
                yield number, cells if len(cells) == width else self._fitted(number, cells)
            previous = number
        if waiting:
            skipped["a note below the table"] = [number for number, _ in waiting]

    @property
    def notes(self) -> list[str]:
        """What the user is told, once all rows have been read."""
        skipped = (f"Skipped {name_rows(rows)}: {why}." for why, rows in self._skipped.items())
        return [*self._cells.notes, *skipped]

    def _is_comment(self, cells: list[str]) -> bool:
        """A label may start with # too, but its row then has the other columns."""
        return self._is_note(cells) and (len(cells) == 1 or cells[0].startswith("# "))

    def _is_note(self, cells: list[str]) -> bool:
        return len(self.header) > 1 and count_filled(cells) == 1 and not any(map(is_value, cells))

    def _check_width(self, width: int) -> None:
        if width > limits.TABLE_COLUMNS:
            raise LimitError(f"{self.name} has more than {limits.TABLE_COLUMNS} columns.")

    def _fitted(self, number: int, cells: list[str]) -> list[str]:
        width = len(self.header)
        if count_filled(cells[width:]):
            quoting = f", and put quotes around any cell that contains {self.separator!r}"
            raise PolicyscopeError(
                f"{self.name}, row {number} has more cells than the {width} that the header in row "
                f"{self._header_row} names. Name every column{quoting if self.separator else ''}."
            )
        return cells[:width] + [""] * (width - len(cells))


def name_rows(numbers: Iterable[int] | Array) -> str:
    """Rising numbers, as "row 3" or "rows 1–2, 9"."""
    rows = np.fromiter(numbers, np.int64)
    ends = np.flatnonzero(np.diff(rows, append=-1) != 1)[:MOST_NAMED_RANGES]
    ranges = zip(rows[np.r_[0, ends[:-1] + 1]], rows[ends], strict=True)
    named = ", ".join(f"{first}–{last}" if last > first else f"{first}" for first, last in ranges)
    more = len(rows) - 1 - ends[-1]
    return f"row{'s' * (len(rows) > 1)} {named}" + (f" and {more:,} more" if more else "")


def _cells_of(data: bytes, name: str, sheet: str | None, decimal: str | None) -> Cells:
    check_size(name, len(data))
    if data.startswith(_WORKBOOKS):
        from synth_engine.tables.workbooks import Workbook

        return Workbook(data, name, sheet, decimal or ".")
    if sheet:
        raise SettingError(f"{name} is no workbook, so it has no sheet {sheet!r}.", "sheet")
    return Delimited(data, name)
