"""Rows that summarise other rows. Their arithmetic tells them, whatever their labels say.

A row is a summary if its numbers are one statistic of the rows above it, to the digits that it
shows, and a row of data would hardly have come so close by chance.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import SupportsFloat

import numpy as np

from synth_engine.arrays import Array
from synth_engine.tables.columns import Column, by_label

STATISTICS: tuple[tuple[str, Callable[[Array], SupportsFloat]], ...] = (
    ("sum", np.sum),
    ("mean", np.mean),
    ("standard deviation", lambda values: np.std(values, ddof=1)),
    ("standard deviation", np.std),
    ("variance", lambda values: np.var(values, ddof=1)),
    ("standard error", lambda values: np.std(values, ddof=1) / math.sqrt(len(values))),
    ("minimum", np.min),
    ("maximum", np.max),
    ("median", np.median),
    ("count", len),
)
SUM, MEAN = 0, 1
FOOTER_ROWS = 10
# The chances below which the rows at the end, and rows anywhere else, are taken for summaries.
UNLIKELY, VERY_UNLIKELY = 2e-3, 1e-4
# A row among them that is no known statistic makes chance this much more likely.
UNEXPLAINED_ROW = 10
# Columns may depend on each other, so each match after the best counts for only this much.
FURTHER_MATCH, MOST_FURTHER_MATCHES = 0.2, 3
# Any statistic but a sum looks like data, and there are many to try: chance is this much likelier.
LIKE_DATA, LIKE_DATA_AND_UNLABELLED = 5, 50
# The chance that a row of data has a word in place of a number.
WORD_AMONG_NUMBERS = 0.01
# How many rows a subtotal is looked for in, at first and at most, and how many are tried.
GROUP_ROWS = (64, 1024, 16_384)
MOST_TRIES = 20


# A row's numbers, each with the column above it.
_Cells = list[tuple["_Spread", float]]


@dataclass(frozen=True)
class _Match:
    statistic: str
    # That a row of data matches as well.
    chance: float
    # Whether a number is beyond its column's range, or has more decimals than the column.
    stands_out: bool


def find_summaries(columns: Sequence[Column], count: int) -> dict[int, str]:
    """The index of each summary among `count` rows, with what it holds."""
    table = _Table(columns, count)
    if not table.numbers:
        return {}
    with np.errstate(all="ignore"):
        if found := table.footer({}):
            return found
        subtotals = table.subtotals()
        return subtotals | table.footer(subtotals) if subtotals else table.leading_total()


class _Table:
    def __init__(self, columns: Sequence[Column], count: int) -> None:
        self.count = count
        self.numbers = [c for c in columns if c.labels is None and c.is_named and not c.doubt]
        self.texts = [_kinds_of_label(c) for c in columns if c.labels or c.is_free_text]
        self.worded = [c.unreadable for c in columns if len(c.unreadable) and not c.doubt]

    def footer(self, subtotals: dict[int, str]) -> dict[int, str]:
        """The last rows, where they summarise all the data above."""
        best: dict[int, str] = {}
        least = UNLIKELY
        after = max(max(subtotals, default=1) + 1, self.count // 3)
        for first in range(max(self.count - FOOTER_ROWS, after), self.count):
            above = np.delete(np.arange(first), list(subtotals)) if subtotals else slice(0, first)
            group = _Group(self, above)
            if not (opening := group.match(first)) or opening.chance > 0.5:
                continue
            found: dict[int, str] = {}
            chance = 1.0
            for row in range(first, self.count):
                if match := group.match(row):
                    reason = f"the {match.statistic} of the rows above"
                    chance *= 1.0 if reason in found.values() else match.chance
                    found[row] = reason
                    continue
                chance *= UNEXPLAINED_ROW
                # A quartile, say. A row with a gap may be one to predict.
                if group.has_new_label(row) and not self.has_gap(row):
                    found[row] = "below a summary"
            if chance < least:
                best, least = found, chance
        return best

    def leading_total(self) -> dict[int, str]:
        match = _Group(self, slice(1, None)).match(0) if self.count > 2 else None
        is_total = match and match.statistic in ("sum", "mean") and match.stands_out
        if match and is_total and match.chance < VERY_UNLIKELY:
            return {0: f"the {match.statistic} of the rows below"}
        return {}

    def subtotals(self) -> dict[int, str]:
        """Rows that each summarise the rows since the summary before."""
        found: dict[int, str] = {}
        start, section, chance = 0, 0, 1.0
        while closing := self._next_subtotal(start):
            row, group, first = closing
            # Each row of the group had its chance to match.
            chance *= min(first.chance * (row - start), 1.0)
            match: _Match | None = first
            while match:
                found[row] = f"the {match.statistic} of a group of rows above"
                row += 1
                if row == self.count:
                    break
                match = group.match(row, follows_summary=True) if group.has_new_label(row) else None
                if not match and section < start and row - section <= GROUP_ROWS[-1]:
                    # A total of several groups.
                    rows = np.array([at for at in range(section, row) if at not in found])
                    if (match := _Group(self, rows).match(row)) and match.stands_out:
                        section = row + 1
                    else:
                        match = None
            start = row
        return found if chance < VERY_UNLIKELY else {}

    def _next_subtotal(self, start: int) -> tuple[int, _Group, _Match] | None:
        for row in islice(self._candidates(start), MOST_TRIES):
            group = _Group(self, slice(start, row))
            match = group.match(row, follows_summary=self._repeats_label(row, start - 1))
            if match and (match.stands_out or self._repeats_label(row, start - 1)):
                return row, group, match
        return None

    def _candidates(self, start: int) -> Iterator[int]:
        """Rows that come near the sum or the mean of those from `start` on, or hold a word."""
        tried = 0
        for length in GROUP_ROWS:
            stop = min(start + length, self.count)
            near, filled = np.zeros(stop - start), np.zeros(stop - start)
            for column in self.numbers:
                values = column.values[start:stop]
                known = np.nan_to_num(values)
                sums = np.cumsum(known) - known
                for expected in (sums, sums / np.arange(len(values))):
                    near += np.abs(values - expected) <= 0.06 * np.abs(values)
                filled += ~np.isnan(values)
            is_candidate = (near > 0) & (2 * near >= filled)
            for rows in self.worded:
                is_candidate[rows[slice(*rows.searchsorted([start, stop]))] - start] = True
            yield from (start + int(at) for at in np.flatnonzero(is_candidate) if at > tried)
            tried = length - 1

    def _repeats_label(self, row: int, summary: int) -> bool:
        """Whether the row has a label of this earlier summary, which no row between them has."""
        return summary >= 0 and any(
            labels[row] == labels[summary] and labels[row] not in labels[summary + 1 : row]
            for labels in self.texts
        )

    def has_word(self, row: int) -> bool:
        return any(row in rows[rows.searchsorted(row) :][:1] for rows in self.worded)

    def has_gap(self, row: int) -> bool:
        gaps = sum(math.isnan(column.values[row]) for column in self.numbers)
        return gaps > self.has_word(row)


class _Group:
    """Rows that another row may summarise."""

    def __init__(self, table: _Table, rows: slice | Array) -> None:
        self._table, self._rows = table, rows
        self._spreads = [_Spread(column.values[rows]) for column in table.numbers]

    def has_new_label(self, row: int) -> bool:
        return self._table.has_word(row) or bool(self._unlike(row))

    def _unlike(self, row: int) -> list[Array]:
        """The group's labels in each column where the row has another."""
        texts = self._table.texts
        return [labels[self._rows] for labels in texts if labels[row] not in labels[self._rows]]

    def _chance_of_label(self, row: int) -> float:
        """A new label is about as likely as the share of labels that were seen only once."""
        if self._table.has_word(row):
            return WORD_AMONG_NUMBERS
        counts = [np.unique(labels[-1000:], return_counts=True)[1] for labels in self._unlike(row)]
        return min((float((n == 1).sum() + 1) / (n.sum() + 1) for n in counts), default=1.0)

    def match(self, row: int, follows_summary: bool = False) -> _Match | None:
        """The statistic that the row is least likely to equal by chance."""
        cells = [
            (spread, float(column.values[row]))
            for spread, column in zip(self._spreads, self._table.numbers, strict=True)
            if not math.isnan(column.values[row]) and spread.has_values
        ]
        has_word = self._table.has_word(row)
        is_labelled = follows_summary or self.has_new_label(row)
        matches = []
        for index, (name, _) in enumerate(STATISTICS if is_labelled else STATISTICS[:2]):
            equal = _equal_cells(cells, index, has_word)
            if equal and (follows_summary or len(equal[0][0].cells) > 1):
                chance = _chance(name, equal) * self._chance_of_label(row)
                if index != SUM:
                    chance *= LIKE_DATA if is_labelled else LIKE_DATA_AND_UNLABELLED
                stands_out = has_word or any(spread.stands_out(value) for spread, value in equal)
                matches.append(_Match(name, min(chance, 1.0), stands_out))
        return min(matches, key=lambda match: match.chance, default=None)


def _equal_cells(cells: _Cells, statistic: int, has_word: bool) -> _Cells:
    """The cells that are this statistic of their columns, if enough of them are."""
    if statistic != SUM and not has_word:
        # Rows that are numbered from 0 each hold the count of those above.
        is_telling = len(cells) > 1 or STATISTICS[statistic][0] != "count"
        return cells if is_telling and all(s.equals(v, statistic) for s, v in cells) else []
    equal = fitting = [(s, value) for s, value in cells if s.equals(value, statistic)]
    if equal and statistic == SUM:
        # A row of totals may give the mean where a sum makes no sense.
        fitting = [(s, v) for s, v in cells if s.equals(v, SUM) or s.equals(v, MEAN)]
    return equal if 2 * len(fitting) >= len(cells) else []


def _chance(name: str, equal: _Cells) -> float:
    """That a row of data has all these numbers."""
    if np.logical_and.reduce([spread.cells == value for spread, value in equal]).any():
        return 1.0
    best, *others = sorted(spread.chance(value, name) for spread, value in equal)
    # A column that is a weighted sum of others matches whenever they do.
    sample = np.nan_to_num(np.column_stack([spread.cells[-50:] for spread, _ in equal]))
    rank = int(np.linalg.matrix_rank(sample / np.abs(sample).max(axis=0).clip(1e-300), rtol=1e-9))
    further = others[: min(max(rank - 1, 0), MOST_FURTHER_MATCHES)]
    return best * math.prod(max(chance, FURTHER_MATCH) for chance in further)


def _kinds_of_label(column: Column) -> Array:
    """A code for each row, which labels share if only their digits differ, as P1 and P20 do."""
    if not column.labels:
        return column.values
    kinds = [re.sub("[0-9]+", "0", label) for label in column.labels]
    return by_label(column.values, [kinds.index(kind) for kind in kinds])


class _Spread:
    """One column's numbers in a group."""

    def __init__(self, cells: Array) -> None:
        self.cells = cells
        gaps = np.isnan(cells)
        self._values = cells[~gaps] if gaps.any() else cells
        self.has_values = len(self._values) > 0
        self._statistics: dict[int, float] = {}

    def equals(self, value: float, index: int) -> bool:
        name, compute = STATISTICS[index]
        if len(self._values) == 1 and name not in ("sum", "mean"):
            return False
        if index not in self._statistics:
            self._statistics[index] = float(compute(self._values))
        return abs(value - self._statistics[index]) <= self._slack(value, name)

    def chance(self, value: float, name: str) -> float:
        """That a number like the column's own comes so near."""
        values, slack = self._values, self._slack(value, name)
        low, high = self._range
        span = max(high, value) - min(low, value)
        # Zero is the sum and the mean of whatever is balanced, and its centre too.
        if not value or not span:
            return 1.0
        if not low <= value <= high:
            return min(2 * slack / span, 1.0) * max(0.5 ** len(values), 1e-3)
        if self.stands_out(value):
            return min(2 * slack / span, 1.0) / (len(values) + 1)
        return min(max(2 * slack / span, float(np.mean(np.abs(values - value) <= slack))), 1.0)

    def stands_out(self, value: float) -> bool:
        low, high = self._range
        return not low <= value <= high or _last_digit(value) < self._last_digit

    def _slack(self, value: float, name: str) -> float:
        """The cell is rounded, and a sum may be of more digits than the column shows."""
        own, columns = _last_digit(value), self._last_digit
        # A whole number under fractions is more likely exact than rounded.
        slack = (columns if own == 1 else own) / 2
        if name == "sum" and columns < 1:
            slack += min(columns * math.sqrt(len(self._values)) / 2, 0.01 * abs(value))
        return slack + 1e-12 * abs(value)

    @cached_property
    def _range(self) -> tuple[float, float]:
        return float(self._values.min()), float(self._values.max())

    @cached_property
    def _last_digit(self) -> float:
        return min(map(_last_digit, self._values[-30:].tolist()))


def _last_digit(value: float) -> float:
    """What the last digit that the number needs is worth, and 1 for any whole number."""
    if value.is_integer():
        return 1.0
    return 10.0 ** int(Decimal(repr(value)).as_tuple().exponent)
