"""The rows of a CSV or TSV file: finds its separator and its header, and skips what is not data."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from synth_engine import limits
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.files import check_size
from synth_engine.tables.numbers import is_number
from synth_engine.text import decode

SEPARATORS = "\t;|,"
SAMPLE_ROWS = 200
_TOTALS = {"total", "totals", "grand total"}
_STATISTICS = {"sum", "average", "mean", "median"}
# Every spelling is listed, so that an ordinary row costs one lookup.
_SUMMARIES = {
    case(word) + end: word
    for word in _TOTALS | _STATISTICS
    for case in (str.lower, str.upper, str.title, str.capitalize)
    for end in ("", ":")
}
_LINE_END = re.compile(rb"[\r\n]")
# Excel workbooks, old and new, and OpenDocument ones.
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Rows:
    """Iterates over (row number, cells), with one cell for each name in `header`.

    Rows are numbered as a spreadsheet numbers them. A column without a name has "" in `header`.
    """

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        self._data = _as_utf8(data, name)
        self.separator = max(SEPARATORS, key=self._regularity)
        sample = self._sample(self.separator)
        if not sample:
            raise PolicyscopeError(f"{name} is empty.")
        self._header_row = _find_header(sample, name)
        self._header_cells = sample[self._header_row]
        self.header = [" ".join(cell.split()) for cell in self._header_cells]
        while not self.header[-1]:
            self.header.pop()
        if len(self.header) > limits.TABLE_COLUMNS:
            raise LimitError(f"{name} has more than {limits.TABLE_COLUMNS} columns.")

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        width, previous = len(self.header), self._header_row
        # Totals, and lone cells after a gap, are footnotes only if the file ends with them.
        notes: list[tuple[int, list[str]]] = []
        # A word that starts two rows is one of the first column's labels.
        unseen = set(_SUMMARIES)
        for number, cells in self._records(self.separator):
            if number <= self._header_row or cells == self._header_cells:
                continue
            if len(cells) != width:
                cells = self._fitted(number, cells)
            is_summary = False
            if cells[0] in unseen:
                unseen.remove(cells[0])
                is_summary = _is_summary(cells)
            if is_summary or ((notes or number > previous + 1) and _is_note(cells)):
                notes.append((number, cells))
                continue
            if notes:
                yield from notes
                notes.clear()
            yield number, cells
            previous = number

    def _fitted(self, number: int, cells: list[str]) -> list[str]:
        width = len(self.header)
        if _filled(cells[width:]):
            raise PolicyscopeError(
                f"{self.name}, row {number} has more cells than the {width} that the header in row "
                f"{self._header_row} names. Name every column, and put quotes around any cell "
                f"that contains {self.separator!r}."
            )
        return cells[:width] + [""] * (width - len(cells))

    def _records(self, separator: str) -> Iterator[tuple[int, list[str]]]:
        text = io.TextIOWrapper(io.BytesIO(self._data), "utf-8", newline="")
        number = 0
        try:
            # The added line reads as an empty row, unless an open quote has swallowed it.
            reader = csv.reader(chain(text, [""]), delimiter=separator, skipinitialspace=True)
            for number, cells in enumerate(reader, 1):
                if cells and (cells[0].strip() or _filled(cells)):
                    yield number, cells
        except csv.Error as error:
            raise PolicyscopeError(
                f"{self.name}, row {number + 1} cannot be read: {error}. Is a quote left open?"
            ) from None
        if cells:
            raise PolicyscopeError(f'{self.name}, row {number} opens a " that is never closed.')

    def _sample(self, separator: str) -> dict[int, list[str]]:
        return dict(islice(self._records(separator), SAMPLE_ROWS))

    def _regularity(self, separator: str) -> int:
        """How many of the first rows this separator cuts into the same number of cells."""
        widths: Counter[int] = Counter()
        with suppress(PolicyscopeError):
            for _, cells in islice(self._records(separator), SAMPLE_ROWS):
                widths[len(cells)] += _filled(cells) > 1
        return max(widths.values(), default=0)


def _as_utf8(data: bytes, name: str) -> bytes:
    check_size(name, len(data))
    if data.startswith(_WORKBOOKS):
        raise PolicyscopeError(f"{name} is a workbook or an archive. Save the sheet as CSV.")
    text = decode(data)
    if "\0" in text:
        raise PolicyscopeError(f"{name} is not text. Save it as CSV, in UTF-8.")
    # Held as bytes, since a StringIO would take four for each character.
    data = unicodedata.normalize("NFC", text).encode(errors="replace")
    # A file that is one long line, as JSON often is, would be split into millions of cells at once.
    most = limits.TABLE_LINE_BYTES
    for start in range(0, len(data) - most, most):
        if not _LINE_END.search(data, start, start + most):
            raise LimitError(
                f"{name} has a line of over {most // limits.MEGABYTE} MB. "
                "Save it as CSV, one row to a line."
            )
    return data


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _is_summary(cells: list[str]) -> bool:
    """Beside other text, "average" is more likely a label, such as the name of an MDP's state."""
    return _SUMMARIES[cells[0]] in _TOTALS or not any(cell[:1].isalpha() for cell in cells[1:])


def _is_note(cells: list[str]) -> bool:
    return len(cells) > 1 and _filled(cells) == 1 and not any(map(is_number, cells))


def _find_header(sample: dict[int, list[str]], name: str) -> int:
    """The fullest row above the numbers. Titles and comments are less full than the header."""
    usual = Counter(map(_filled, sample.values())).most_common()
    full = max(usual, key=lambda pair: (pair[0] > 1, pair[1], pair[0]))[0]
    wide = [number for number, cells in sample.items() if _filled(cells) > full / 2]
    first_data = next(
        (n for n in wide if _filled(sample[n]) >= full and any(map(is_number, sample[n]))), None
    )
    above = [n for n in wide if first_data is None or n < first_data] or wide[:1]
    header = min(above, key=lambda number: abs(_filled(sample[number]) - full))
    if all(is_number(cell) for cell in sample[header] if cell.strip()):
        raise PolicyscopeError(f"{name} has no header: put a row of column names above the data.")
    return header
