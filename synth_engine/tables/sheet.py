"""A file's columns as arrays, without the rows that are not data."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.errors import LimitError, PolicyscopeError, SettingError
from synth_engine.tables.columns import SAMPLE_CELLS, Column, ColumnBuilder
from synth_engine.tables.numbers import decimal_mark, is_ambiguous, telling_decimal_mark
from synth_engine.tables.rows import Rows, name_rows
from synth_engine.tables.summaries import find_summaries

__all__ = ["Column", "Sheet", "distinct_names", "read_column", "read_rows", "read_sheet"]

BATCH_CELLS = 5_000


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: tuple[Column, ...]
    # Where each row stands in the file, counted as a spreadsheet counts.
    row_numbers: Array
    # Sentences for the user, which name every row that was skipped.
    notes: tuple[str, ...] = ()
    decimal_mark: str = "."

    def column(self, name: str) -> Column:
        """The column of this name, or else the only one that differs from it in letter case."""
        name = " ".join(name.split())
        found = [column for column in self.columns if column.name == name] or [
            column for column in self.columns if column.name.lower() == name.lower()
        ]
        if len(found) != 1:
            names = ", ".join(column.name for column in self.columns)
            missing = f"{self.name} has no column {name!r}. Its columns are {names}."
            raise PolicyscopeError(" ".join([missing, *self.notes]))
        return found[0]


def read_sheet(
    data: bytes, name: str, *, decimal: str | None = None, sheet: str | None = None
) -> Sheet:
    """Read a table of examples, whose totals and other summaries are no examples."""
    mark = decimal_mark(decimal)
    rows = Rows(data, name, sheet, mark)
    whole = read_rows(rows, mark)
    found = find_summaries(whole.columns, len(whole.row_numbers))
    if not found:
        return whole
    summaries = {int(whole.row_numbers[index]): reason for index, reason in sorted(found.items())}
    del whole
    by_reason = defaultdict(list)
    for number, reason in summaries.items():
        by_reason[reason].append(number)
    notes = [f"Skipped {name_rows(numbers)}: {reason}." for reason, numbers in by_reason.items()]
    # Read again, since a summary's cells may have decided what their columns hold.
    rest = read_rows(rows, mark, without=summaries)
    return replace(rest, notes=(*rest.notes, *notes))


def read_rows(
    rows: Rows,
    mark: str | None,
    without: Collection[int] = (),
    verbatim: Collection[str] = (),
    most_labels: int = limits.CATEGORIES,
) -> Sheet:
    """The columns named in `verbatim` are labels just as they are written."""
    builders = [
        ColumnBuilder(rows.name, title, bool(given), title in verbatim, most_labels)
        for title, given in zip(distinct_names(rows.header), rows.header, strict=True)
    ]
    mark = mark or (None if rows.separator else ".")
    row_numbers = []
    for numbers, columns in _batches(rows, without):
        pairs = list(zip(builders, columns, strict=True))
        mark = mark or _decimal_mark(pairs, numbers, rows.separator)
        for builder, cells in pairs:
            builder.add(cells, numbers, mark or ".")
        row_numbers.append(np.array(numbers, np.int32))
    if not row_numbers:
        raise PolicyscopeError(" ".join([f"{rows.name} has a header but no rows.", *rows.notes]))
    finished = tuple(builder.finish() for builder in builders if not builder.is_margin)
    return Sheet(rows.name, finished, np.concatenate(row_numbers), tuple(rows.notes), mark or ".")


def read_column(table: str, name: str, cells: Sequence[str]) -> Column:
    """Text from elsewhere, read as a file's column is. Rows count from 1."""
    builder = ColumnBuilder(table, name)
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


def _batches(
    rows: Rows, without: Collection[int]
) -> Iterator[tuple[Sequence[int], list[Sequence[str]]]]:
    """Row numbers and columns of cells, a few rows at a time, so that little text is held."""
    remaining = (row for row in rows if row[0] not in without) if without else iter(rows)
    width, total = len(rows.header), 0
    most = min(limits.TABLE_ROWS, limits.TABLE_CELLS // width)
    while batch := list(islice(remaining, max(BATCH_CELLS // width, SAMPLE_CELLS))):
        total += len(batch)
        if total > most:
            raise LimitError(f"{rows.name} is too long: {width} columns allow {most:,} rows.")
        numbers, cells = zip(*batch, strict=True)
        yield numbers, list(zip(*cells, strict=True))


def _decimal_mark(
    columns: list[tuple[ColumnBuilder, Sequence[str]]], numbers: Sequence[int], separator: str
) -> str | None:
    """The file's decimal mark, or None while its numbers have no use for one."""
    numerals = {builder: builder.numerals(cells) for builder, cells in columns}
    if mark := telling_decimal_mark(list(numerals.values())):
        return mark
    for builder, cells in numerals.items():
        together = "".join(cells)
        if "," not in together and "." not in together:
            continue
        for number, cell in zip(numbers, cells, strict=True):
            if is_ambiguous(cell):
                if separator == ",":
                    return "."
                raise SettingError(
                    f"{builder.place(number)}: {cell.strip()} may have a decimal mark or a "
                    "thousands separator. Set the decimal mark to point or comma.",
                    "decimal",
                )
    return None
