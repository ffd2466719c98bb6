"""The ways in which a column writes values: as numbers, with a unit, as dates or as durations."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import numpy as np

from synth_engine.arrays import Array
from synth_engine.tables.numbers import is_number, parse_numbers

DAY = 86_400
# What programs write in place of a number. Among labels these are labels like any other.
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"})

_SYMBOL = (
    r"(?:[nµμumcdhkMG]?(?:m|g|s|l|L|V|A|W|Wh|Ah|J|N|Nm|Pa|Hz|Ω|ohm|bar|mol|rad|B|K)"
    r"|[°º][CF]?|deg ?[CF]?|h|hrs?|min|sec|days?|years?|ft|lbs?|oz|mph|psi|rpm|ppm|dB|pcs"
    r"|[%$€£]|EUR|USD)[23²³]?"
)
_UNIT = re.compile(rf"(?:1/)?{_SYMBOL}(?:[/·* ]{_SYMBOL})*")
_QUANTITY = re.compile(r"(.{0,40}[0-9])(\s?)((?:[^\W\d_]|°)\S{0,11})")
_CLOCK = re.compile(
    r"(-?)(?:([0-9]{1,9}):(?=[0-5][0-9]:))?([0-9]{1,9}):([0-5][0-9](?:[.,][0-9]+)?) ?([AaPp][Mm])?"
)
_DATE = re.compile(
    r"([0-9]{1,4})([-./])([0-9]{1,2})\2([0-9]{1,4})"
    r"(?:[T ,]+([0-9]{1,2})(:[0-9:.,]+) ?([AaPp][Mm])?(Z|[-+][0-9:]{2,5})?(?: ?UTC)?)?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_WORDED_DATE = re.compile(
    rf"(?:(\d\d?)[-. ]+({_MONTH})|({_MONTH}) (\d\d?))[-, ]+(\d{{4}})\b", re.I | re.A
)
# Dates whose day, century or language would have to be guessed.
_OTHER_DATE = re.compile(
    rf"(?:\w+, )?(?:\d\d?[-. ]+{_MONTH}|{_MONTH}(?: \d\d?)?)[-, ]+\d\d(?:\d\d)?\b.*"
    r"|(?:\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d)(?: .*)?|(?:19|20)\d\d-(?:0\d|1[012])",
    re.I,
)


@dataclass(frozen=True)
class Notation:
    # Completes "… is not".
    expected: str = "a finite number"
    unit: str = ""
    # Reads a cell that is not written as a number, and gives NaN where it cannot.
    read: Callable[[str], float] | None = None
    is_date: bool = False
    # Completes "Read the column as".
    meaning: str = ""
    # Why no cell can be read without a guess.
    doubt: str = ""

    def numerals(self, cells: Sequence[str]) -> Sequence[str]:
        """The part of each cell that follows the file's decimal mark."""
        if self.read:
            return ()
        return [cell.strip().removesuffix(self.unit) for cell in cells] if self.unit else cells

    def parse(self, cells: Sequence[str], decimal: str) -> Array:
        if self.read:
            return np.array([self.read(cell.strip()) for cell in cells], np.float64)
        return parse_numbers(self.numerals(cells), decimal)


def is_unit(text: str) -> bool:
    return _UNIT.fullmatch(text) is not None


def is_value(cell: str) -> bool:
    """Whether the cell is written in any notation."""
    cell = cell.strip()
    if is_number(cell) or _CLOCK.fullmatch(cell) or _date_parts(cell):
        return True
    quantity = _QUANTITY.fullmatch(cell)
    return bool(quantity and is_number(quantity[1]) and is_unit(quantity[3]))


def notation_of(cells: Sequence[str]) -> Notation | None:
    """The notation of at least half of these filled cells, or None if they are labels."""

    def most(matching: int) -> bool:
        return 2 * matching >= len(cells)

    if most(sum(map(is_number, cells))):
        return Notation()
    if most(len(clocks := [found for cell in cells if (found := _CLOCK.fullmatch(cell))])):
        has_hours = any(found[2] for found in clocks)
        meaning = "seconds" if has_hours else "a count of its smaller unit, so that 1:30 is 90"
        return Notation("a time such as 1:30", read=_duration, meaning=meaning)
    if most(len(dates := [found for cell in cells if (found := _date_parts(cell))])):
        return _date_notation(dates)
    if most(sum(1 for cell in cells if _OTHER_DATE.fullmatch(cell))):
        return _unclear_dates(cells[0])
    quantities = [found for found in map(_QUANTITY.fullmatch, cells) if found]
    if most(len(quantities := [found for found in quantities if is_number(found[1])])):
        return _unit_notation(quantities)
    return None


def _unit_notation(quantities: list[re.Match[str]]) -> Notation | None:
    units = Counter(found[3] for found in quantities)
    # 4WD, and 1st or 2nd, are labels.
    if all(map(is_unit, units)) or (len(units) == 1 and all(found[2] for found in quantities)):
        [(unit, _)] = units.most_common(1)
        return Notation(
            f"a number in {unit}, as the others are", unit, meaning=f"numbers in {unit}"
        )
    return None


def _duration(cell: str) -> float:
    if not (found := _CLOCK.fullmatch(cell)):
        return math.nan
    sign, hours, minutes, seconds, half = found.groups("0")
    length = 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))
    if found[5]:
        twelve_hours = 12 * (3600 if found[2] else 60)
        length = length % twelve_hours + twelve_hours * (half.lower() == "pm")
    return -length if sign else length


def _date_parts(cell: str) -> re.Match[str] | None:
    if worded := _WORDED_DATE.match(cell):
        month = 1 + _MONTHS.index((worded[2] or worded[3])[:3].lower())
        cell = f"{worded[5]}-{month}-{worded[1] or worded[4]}{cell[worded.end() :]}"
    found = _DATE.fullmatch(cell)
    return found if found and 4 in (len(found[1]), len(found[4])) else None


def _date_notation(dates: list[re.Match[str]]) -> Notation:
    year_last = [found for found in dates if len(found[1]) < 4]
    day_first = any(found[2] == "." or int(found[1]) > 12 for found in year_last)
    month_first = any(int(found[3]) > 12 for found in year_last)
    if year_last and day_first == month_first:
        return _unclear_dates(year_last[0][0])
    read = partial(_seconds_since_1970, day_first=day_first)
    return Notation(f"a date such as {dates[0][0]}", read=read, is_date=True)


def _unclear_dates(example: str) -> Notation:
    doubt = f"dates such as {example[:30]}, which must be written as 2024-03-31 to be read"
    return Notation(read=lambda cell: math.nan, doubt=doubt)


def _seconds_since_1970(cell: str, day_first: bool) -> float:
    if not (found := _date_parts(cell)):
        return math.nan
    year, _, month, day, hour, rest, half, offset = found.groups("")
    if len(year) < 4:
        year, month, day = (day, month, year) if day_first else (day, year, month)
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour or 0)
    try:
        moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hours:02}{rest}{offset}")
    except ValueError:
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
