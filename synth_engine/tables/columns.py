"""One column as an array. It holds values or labels, and remembers its first bad cell."""

from __future__ import annotations

import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.language.signature import label_key
from synth_engine.tables.notations import DAY, MISSING, Notation, notation_of
from synth_engine.tables.numbers import is_number

SAMPLE_CELLS = 500
# As in wet, Wet and WET, before they are made one label.
_SPELLINGS_OF_A_LABEL = 3
_SHORT_WORDS = {"no", "on", "up", "ok", "go", "y", "n"}


@dataclass(frozen=True)
class Column:
    name: str
    # Numbers, or for text the index of each cell in `labels`. An empty or bad cell is NaN.
    values: Array
    # None for numbers.
    labels: tuple[str, ...] | None
    # The message for its first empty or bad cell. It only matters if the column is used.
    fault: str = ""
    is_named: bool = True
    # Text with more labels than were asked for. Its values only tell its cells apart.
    is_free_text: bool = False
    # The cells that hold something, though no value, and the message for the first of them.
    unreadable: Array = field(default_factory=lambda: np.empty(0, np.int64))
    unreadable_fault: str = ""
    # Why its cells cannot be read without a guess.
    doubt: str = ""
    # What the user is told of how it was read, if it is used.
    notes: tuple[str, ...] = ()

    def checked(self) -> Array:
        if self.fault:
            raise PolicyscopeError(self.fault)
        return self.values


def by_label(cells: Array, meanings: Sequence[float]) -> Array:
    """The meaning of each cell's label, and NaN for an empty cell."""
    return np.array([*meanings, np.nan])[np.nan_to_num(cells, nan=-1).astype(np.int64)]


class ColumnBuilder:
    """With `verbatim`, every cell is a label, and is the same as another only if written so."""

    def __init__(
        self,
        file: str,
        name: str,
        is_named: bool = True,
        verbatim: bool = False,
        most_labels: int = limits.CATEGORIES,
    ) -> None:
        self._file, self._name, self._is_named = file, name, is_named
        self._verbatim, self._most_labels = verbatim, most_labels
        self._most_spellings = most_labels * (1 if verbatim else _SPELLINGS_OF_A_LABEL)
        # The first filled cells decide; labels have no notation.
        self._is_decided = verbatim
        self._notation: Notation | None = None
        # It grows in place, where joining parts would need the room twice.
        self._values = array("d")
        self._unreadable = array("q")
        self._spellings: dict[str, int] = {}
        self._fault = self._unreadable_fault = ""

    @property
    def is_margin(self) -> bool:
        return not self._is_named and not self._is_decided

    def place(self, row: int) -> str:
        return f"{self._file}, row {row}, column {self._name}"

    def numerals(self, cells: Sequence[str]) -> Sequence[str]:
        """What the next cells hold that is written with the file's decimal mark."""
        self._decide(cells)
        return self._notation.numerals(cells) if self._notation else ()

    def add(self, cells: Sequence[str], numbers: Sequence[int], decimal: str) -> None:
        self._decide(cells)
        values = self._notation.parse(cells, decimal) if self._notation else self._encode(cells)
        for at in np.flatnonzero(np.isnan(values)).tolist():
            cell = cells[at].strip()
            self._fault = self._fault or self._complaint(cell, numbers[at], decimal)
            if cell.lower() not in MISSING:
                if not self._unreadable:
                    self._unreadable_fault = self._complaint(cell, numbers[at], decimal)
                self._unreadable.append(len(self._values) + at)
        self._values.frombytes(values.tobytes())

    def finish(self) -> Column:
        column = Column(self._name, np.asarray(self._values), None, self._fault, self._is_named)
        if self._notation:
            return self._of_values(column, self._notation)
        column = replace(column, labels=tuple(self._spellings))
        is_whole = len(self._spellings) <= self._most_spellings
        if is_whole and not self._verbatim:
            column = _merge_spellings(column)
        if not is_whole or len(column.labels or ()) > self._most_labels:
            return replace(column, labels=(), is_free_text=True)
        return column

    def _decide(self, cells: Sequence[str]) -> None:
        if self._is_decided or not "".join(cells).strip():
            return
        filled = (cell for cell in map(str.strip, cells) if cell.lower().lstrip("-") != "inf")
        sample = list(islice((c for c in filled if c.lower() not in MISSING), SAMPLE_CELLS))
        # With nothing else to go by, "none" is more likely a choice than a missing number.
        sample = sample or [cell for cell in cells if cell.strip().lower() == "none"]
        self._is_decided, self._notation = True, notation_of(sample)

    def _of_values(self, column: Column, notation: Notation) -> Column:
        values, meaning = column.values, notation.meaning
        if notation.is_date and np.nan_to_num(values % DAY).any():
            meaning = "seconds since 1970-01-01 UTC"
        elif notation.is_date:
            values, meaning = values / DAY, "days since 1970-01-01"
        return replace(
            column,
            values=values,
            unreadable=np.asarray(self._unreadable),
            unreadable_fault=self._unreadable_fault,
            doubt=notation.doubt,
            notes=(f"Read {self._name} as {meaning}.",) if meaning else (),
        )

    def _encode(self, cells: Sequence[str]) -> Array:
        known = {cell: self._code(cell.strip()) for cell in dict.fromkeys(cells)}
        return np.fromiter(map(known.__getitem__, cells), np.float64, len(cells))

    def _code(self, text: str) -> float:
        if not text:
            return np.nan
        text = unicodedata.normalize("NFC", text)
        if len(self._spellings) <= self._most_spellings:
            return self._spellings.setdefault(text, len(self._spellings))
        return self._spellings.get(text, hash(text) % 2**53)

    def _complaint(self, cell: str, row: int, decimal: str) -> str:
        if not cell or not self._notation:
            cause = "the cell is empty"
        elif is_number(cell) and not self._notation.read:
            cause = f"{cell!r} does not use this file's decimal mark, which is {decimal!r}"
        else:
            cause = f"{cell[:40]!r} is not {self._notation.expected}"
        return f"{self.place(row)}: {cause}."


def _merge_spellings(column: Column) -> Column:
    """Make one label of those with the same `label_key`, unless letter case tells them apart."""
    spellings = column.labels or ()
    codes = np.nan_to_num(column.values, nan=len(spellings)).astype(np.int32)
    counts = dict(zip(spellings, np.bincount(codes).tolist(), strict=False))
    alike = defaultdict(list)
    for spelling in spellings:
        alike[label_key(spelling)].append(spelling)
    label_of: dict[str, str] = {}
    notes = []
    for key, group in alike.items():
        listed = ", ".join(repr(spelling[:40]) for spelling in group)
        repeated = [spelling for spelling in group if counts[spelling] > 1]
        if _are_codes(key, repeated if len(alike) > 1 else group):
            label_of |= {spelling: spelling for spelling in group}
            notes.append(f"In {column.name}, kept {listed} apart.")
            continue
        # "wet" names the label even where "wet." came first.
        label = next((spelling for spelling in group if spelling.lower() == key), group[0])
        label_of |= dict.fromkeys(group, label)
        if len(group) > 1:
            notes.append(f"In {column.name}, read {listed} as one label.")
    labels = tuple(dict.fromkeys(label_of.values()))
    values = by_label(column.values, [labels.index(label_of[each]) for each in spellings])
    return replace(column, values=values, labels=labels, notes=tuple(notes))


def _are_codes(key: str, spellings: list[str]) -> bool:
    """Aa and aa are two genotypes, and mW and MW two units, but Wet and wet are one word."""
    cased = {"".join(filter(str.isalpha, unicodedata.normalize("NFKC", s))) for s in spellings}
    if len(cased) < 2 or key in _SHORT_WORDS:
        return False
    return sum(map(str.isalpha, key)) <= 2 or any(
        text not in (text.lower(), text.upper(), text.title(), text.capitalize())
        for text in spellings
    )
