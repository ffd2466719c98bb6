"""Cells of a CSV file that no spreadsheet will run."""

from typing import Any

from synth_engine.tables.numbers import is_number

_FORMULA_STARTS = ("=", "+", "-", "@")


def inert(cell: Any) -> Any:
    """The cell, marked as text if a spreadsheet would otherwise run it."""
    is_risky = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_risky else cell


def safe_cell(cell: str) -> str:
    """The cell, marked as text if a spreadsheet would run it. A negative number is no formula."""
    marked: str = inert(cell)
    return cell if marked is cell or is_number(cell) else marked
