"""Numbers as spreadsheets format them: 1,234.5 or 1.234,5, with a currency or percent sign."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from synth_engine.arrays import Array
from synth_engine.errors import SettingError

DECIMAL_MARKS = {"point": ".", "comma": ","}

_SPACE = " \u00a0\u202f"
_SIGNS = f"[-+−–($€£¥₹'{_SPACE}]*"
_UNITS = f"[)%$€£¥₹{_SPACE}]*"
_EXPONENT = r"(?:[eE][-+]?\d+)?"
# The one shape that reads both ways, as 1.234 does.
_EITHER = r"[1-9]\d{0,2}[.,]\d{3}"


def _digits(decimal: str) -> str:
    group = f"[{',' if decimal == '.' else '.'}'’{_SPACE}]"
    whole = rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}|\d+)"
    return rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)"


_NUMBER = {
    mark: re.compile(f"({_SIGNS})({_digits(mark)})({_EXPONENT})({_UNITS})", re.ASCII)
    for mark in DECIMAL_MARKS.values()
}
_TELLING = {
    mark: re.compile(
        rf"^{_SIGNS}(?!{_EITHER}{_UNITS}$)(?=.*[.,]){_digits(mark)}{_EXPONENT}{_UNITS}$", re.M
    )
    for mark in DECIMAL_MARKS.values()
}
_AMBIGUOUS = re.compile(f"{_SIGNS}{_EITHER}{_UNITS}")


def decimal_mark(name: str | None) -> str | None:
    if name is not None and name not in DECIMAL_MARKS:
        raise SettingError(f"The decimal mark is point or comma, not {name!r}.", "decimal")
    return DECIMAL_MARKS[name] if name else None


def parse_number(cell: str, decimal: str) -> float:
    """NaN where the cell is not a finite number."""
    found = _NUMBER[decimal].fullmatch(cell.strip())
    if not found:
        return math.nan
    before, digits, exponent, after = found.groups()
    minus_signs = sum(map(before.count, "-−–("))
    if minus_signs > 1 or ("(" in before) != (")" in after):
        return math.nan
    digits = re.sub(rf"[^\d{decimal}]", "", digits).replace(",", ".")
    value = float(digits + (exponent or "e-2" * ("%" in after)))
    if exponent and "%" in after:
        value /= 100
    return (-value if minus_signs else value) if math.isfinite(value) else math.nan


def is_number(cell: str) -> bool:
    return any(not math.isnan(parse_number(cell, mark)) for mark in DECIMAL_MARKS.values())


def is_ambiguous(cell: str) -> bool:
    return _AMBIGUOUS.fullmatch(cell.strip()) is not None


def parse_numbers(cells: Sequence[str], decimal: str) -> Array:
    """`parse_number` for many cells, much faster where all are plain."""
    together = "".join(cells)
    # `float` also reads 1_000, and the digits of other scripts.
    if together.isascii() and "_" not in together and (decimal == "." or "." not in together):
        plain = cells if decimal == "." else [cell.replace(",", ".") for cell in cells]
        with suppress(ValueError):
            values = np.fromiter(map(float, plain), np.float64, len(cells))
            return np.where(np.isfinite(values), values, np.nan)
    return np.array([parse_number(cell, decimal) for cell in cells], np.float64)


def telling_decimal_mark(columns: Sequence[Sequence[str]]) -> str | None:
    """The mark that most cells show, or None if every cell reads both ways."""
    votes = dict.fromkeys(_TELLING, 0)
    for cells in columns:
        lines = "\n".join(cells)
        if "." in lines or "," in lines:
            for mark, pattern in _TELLING.items():
                votes[mark] += len(pattern.findall(lines))
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None
