"""The cells of one sheet of an Excel or OpenDocument workbook, as a CSV file would hold them."""

from __future__ import annotations

import io
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from synth_engine.errors import PolicyscopeError, SettingError
from synth_engine.files import open_zip, reading
from synth_engine.tables.delimited import count_filled


class Workbook:
    """Iterates over (row number, cells) of the rows that hold anything.

    A formula gives the value that was saved with it, and is never computed.
    """

    separator = ""

    def __init__(self, data: bytes, name: str, sheet: str | None, decimal: str) -> None:
        self._name, self._decimal = name, decimal
        with reading(name, "an .xlsx, .xls or .ods workbook"):
            if data.startswith(b"PK"):
                # Bounds what it unpacks to.
                open_zip(data, name)
            book = CalamineWorkbook.from_filelike(io.BytesIO(data))
            self._sheet = self._named(book, sheet) if sheet else self._first_filled(book)
        self.notes: list[str] = []
        if not sheet and (others := [n for n in book.sheet_names if n != self._sheet.name]):
            self.notes.append(f"Read the sheet {self._sheet.name}, and not {', '.join(others)}.")

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        if not self._sheet.height:
            return
        rows: Iterator[list[Any]] = self._sheet.iter_rows(preserve_errors=True)
        for number, values in enumerate(rows, 1):
            # One stray cell makes a sheet of a million empty rows.
            if values.count("") < len(values) and count_filled(cells := [*map(self._text, values)]):
                yield number, cells

    def _named(self, book: CalamineWorkbook, sheet: str) -> CalamineSheet:
        for name in book.sheet_names:
            if name.strip().lower() == sheet.strip().lower():
                return book.get_sheet_by_name(name, load_merged_cells=False)
        raise SettingError(
            f"{self._name} has no sheet {sheet!r}. Its sheets are {', '.join(book.sheet_names)}.",
            "sheet",
        )

    def _first_filled(self, book: CalamineWorkbook) -> CalamineSheet:
        for about in book.sheets_metadata:
            if (about.typ, about.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                if min(sheet.height, sheet.width) > 1:
                    return sheet
        raise PolicyscopeError(f"{self._name} has no sheet with several rows and columns.")

    def _text(self, value: object) -> str:
        if isinstance(value, float):
            return repr(value).removesuffix(".0").replace(".", self._decimal)
        if isinstance(value, timedelta):
            minutes, seconds = divmod(abs(value).total_seconds(), 60)
            clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
            return "-" * (value.days < 0) + clock.removesuffix(".000000")
        return value.value if isinstance(value, CellError) else str(value)
