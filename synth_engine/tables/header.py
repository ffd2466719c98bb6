"""Which of a file's first rows names its columns."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection
from itertools import groupby, pairwise, takewhile

from synth_engine.errors import PolicyscopeError
from synth_engine.tables.delimited import count_filled
from synth_engine.tables.notations import MISSING, is_unit, is_value
from synth_engine.tables.numbers import parse_number

# Rows by their numbers.
Sample = dict[int, list[str]]


def find_header(sample: Sample, name: str, expected: Collection[str] = ()) -> tuple[int, list[int]]:
    """The header's row, and the rows of units or remarks that stand between it and the data.

    A row with two of the `expected` names, which are in lower case, is the header.
    """
    header, remarks = _header_and_remarks(sample, name, expected)
    # Only some columns may have a unit, which leaves its row too empty to be seen as a heading.
    below = max(remarks, default=header) + 1
    units = [cell.strip() for cell in sample.get(below, ()) if cell.strip()]
    if 0 < len(units) < count_filled(sample[header]) and all(map(_is_unit_cell, units)):
        remarks.append(below)
    return header, remarks


def _header_and_remarks(
    sample: Sample, name: str, expected: Collection[str]
) -> tuple[int, list[int]]:
    known = {n: sum(cell.strip().lower() in expected for cell in row) for n, row in sample.items()}
    if max(known.values()) > 1:
        return max(known, key=known.__getitem__), []
    usual = Counter(map(count_filled, sample.values())).most_common()
    full = max(usual, key=lambda pair: (pair[0] > 1, pair[1], pair[0]))[0]
    # Titles and comments are less full than the table.
    top = _Top({number: row for number, row in sample.items() if count_filled(row) > full / 2})
    if not top.numeric:
        header = min(top.rows, key=lambda number: abs(count_filled(sample[number]) - full))
        if 2 * top.shared_labels(header) > full:
            raise _no_header(name, header)
        return header, []
    first = next(iter(top.rows))
    if not top.count(first)[0] and top.is_numbering(first):
        return first, []
    if headings := top.headings():
        # Of equals, the nearest to the data. One column of numbers is too little to be sure that
        # the nearest is no row of data.
        order = headings[::-1] if len(top.numeric) > 1 else headings
        header = max(order, key=lambda number: _naming(sample[number]))
        below = (number for number in headings if number > header)
        return header, list(takewhile(lambda number: not top.count(number)[1], below))
    if top.count(first)[0]:
        return first, []
    raise _no_header(name, first)


def _no_header(name: str, row: int) -> PolicyscopeError:
    return PolicyscopeError(
        f"{name} has no header: row {row} reads as data. Put a row of column names above the "
        "data, and start each name with a letter."
    )


def has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """R writes no cell above its row names, so the header is one cell short."""
    if not rows or any(len(row) != len(header) + 1 for row in rows):
        return False
    names = [row[0].strip() for row in rows]
    if len(set(names)) < len(names) or not any(row[-1].strip() for row in rows):
        return False
    return names == [str(n + 1) for n in range(len(names))] or not any(map(is_value, names))


class _Top:
    """The full rows at the top of a file, and which of their columns hold values further down."""

    def __init__(self, rows: Sample) -> None:
        width = max(map(len, rows.values()))
        self.rows = {
            n: [*map(str.strip, row), *[""] * (width - len(row))] for n, row in rows.items()
        }
        self._counts: dict[int, tuple[int, int]] = {}
        # A few rows show what a column holds.
        lower = list(self.rows.values())[len(rows) // 2 :][-20:]
        body = [row for row in lower if any(map(is_value, row))]
        columns = zip(*body, strict=True) if 3 * len(body) >= len(lower) else ()
        self.numeric = [
            index
            for index, cells in enumerate(columns)
            if 2 * sum(map(is_value, cells)) > len(body)
        ]

    def count(self, number: int) -> tuple[int, int]:
        """How many words and how many values the row has in the columns of values."""
        if number not in self._counts:
            cells = [self.rows[number][index] for index in self.numeric]
            filled = sum(cell.lower() not in MISSING for cell in cells)
            values = sum(map(is_value, cells))
            self._counts[number] = filled - values, values
        return self._counts[number]

    def headings(self) -> list[int]:
        """The adjoining rows of words that the data follows."""
        blocks = _adjoining(list(self.rows))
        # What an instrument writes first ends with an empty row, and a header comes after that.
        while len(blocks) > 1 and self._is_preamble(blocks[0], blocks[1:]):
            del blocks[0]
        found: list[int] = []
        for number in (number for block in blocks for number in block):
            if self._is_heading(number):
                found.append(number)
            elif found and self.count(number)[1]:
                break
        return _adjoining(found)[-1] if found else []

    def is_numbering(self, number: int) -> bool:
        """Whether the row's numbers are names: pandas' 0, 1, 2, or a series such as years."""
        row, below = self.rows[number], [row for n, row in self.rows.items() if n > number]
        if row == ["", *map(str, range(len(row) - 1))]:
            return True
        names = [parse_number(row[index], ".") for index in self.numeric]
        steps = {after - before for before, after in pairwise(names)}
        if len(steps) != 1 or not steps.pop() > 0 or len(below) < 3:
            return False
        return all(
            _stands_out(name, [parse_number(other[index], ".") for other in below])
            for index, name in zip(self.numeric, names, strict=True)
        )

    def _is_preamble(self, block: list[int], later: list[list[int]]) -> bool:
        next_row = later[0][0]
        if not self._is_heading(next_row) or self.rows[next_row] in map(self.rows.get, block):
            return False
        return sum(not self.count(number)[0] for number in block) < sum(map(len, later)) - 1

    def _is_heading(self, number: int) -> bool:
        words, values = self.count(number)
        return words > values and not self.shared_labels(number)

    def shared_labels(self, number: int) -> int:
        """In how many columns a row of data further down has this row's cell, as no name would."""
        row = self.rows[number]
        below = [
            other
            for n, other in self.rows.items()
            if n > number and other != row and (self.count(n)[1] or not self.numeric)
        ]
        return sum(
            cell.lower() not in MISSING and any(other[at] == cell for other in below)
            for at, cell in enumerate(row)
        )


def _adjoining(numbers: list[int]) -> list[list[int]]:
    runs = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    return [[number for _, number in run] for _, run in runs]


def _naming(row: list[str]) -> tuple[bool, int]:
    """How well a row would do as names. Units do badly, and so do the repeated names of groups."""
    cells = [cell.strip() for cell in row if cell.strip()]
    units = sum(map(_is_unit_cell, cells))
    names = len({cell for cell in cells if not is_value(cell)})
    return 2 * units < len(cells), names


def _is_unit_cell(cell: str) -> bool:
    is_bracketed = cell[0] + cell[-1] in ("[]", "()") and not any(map(str.isdigit, cell[:3]))
    return is_bracketed or cell == "-" or is_unit(cell)


def _stands_out(name: float, column: list[float]) -> bool:
    values = [value for value in column if not math.isnan(value)]
    if not values or not name.is_integer():
        return False
    low, high = min(values), max(values)
    is_far = not 2 * low - high <= name <= 2 * high - low
    return is_far or 2 * sum(value.is_integer() for value in values) < len(values)
