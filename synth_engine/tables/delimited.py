"""The cells of a CSV or TSV file."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from synth_engine import limits
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.text import UNICODE, encoding_of

SEPARATORS = "\t;|,"
SAMPLE_ROWS = 200


def count_filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


class Delimited:
    """Iterates over (row number, cells) of the rows that hold anything."""

    def __init__(self, data: bytes, name: str) -> None:
        self._data, self._name, self._encoding = data, name, encoding_of(data)
        self._check_text()
        self.separator = max(SEPARATORS, key=self._regularity)
        self.notes: list[str] = []
        if self._encoding not in UNICODE:
            self.notes.append(
                f"Read in the encoding {self._encoding}. If letters look wrong, save the file as "
                "CSV UTF-8."
            )

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        return self._records(self.separator)

    def _text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._data), self._encoding, "replace", newline="")

    def _check_text(self) -> None:
        text, most = self._text(), limits.TABLE_LINE_BYTES
        while part := text.read(most):
            if "\0" in part:
                raise PolicyscopeError(f"{self._name} is not text. Save it as CSV, in UTF-8.")
            # One long line, as JSON often is, would be split into millions of cells at once.
            if len(part) == most and "\n" not in part and "\r" not in part:
                raise LimitError(
                    f"{self._name} has a line of over {most // limits.MEGABYTE} MB. "
                    "Save it as CSV, one row to a line."
                )

    def _records(self, separator: str) -> Iterator[tuple[int, list[str]]]:
        number = 0
        try:
            # The added line reads as an empty row, unless an open quote has swallowed it.
            lines = chain(self._text(), [""])
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            for number, cells in enumerate(reader, 1):
                if cells and (cells[0].strip() or count_filled(cells)):
                    yield number, cells
        except csv.Error as error:
            raise PolicyscopeError(
                f"{self._name}, row {number + 1} cannot be read: {error}. Is a quote left open?"
            ) from None
        if cells:
            raise PolicyscopeError(f'{self._name}, row {number} opens a " that is never closed.')

    def _regularity(self, separator: str) -> int:
        """How many of the first rows this separator cuts into the same number of cells."""
        widths: Counter[int] = Counter()
        with suppress(PolicyscopeError):
            for _, cells in islice(self._records(separator), SAMPLE_ROWS):
                widths[len(cells)] += count_filled(cells) > 1
        return max(widths.values(), default=0)
