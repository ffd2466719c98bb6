"""Keeping an uploaded table, and reading it again for a fit."""

from __future__ import annotations

import os
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from synth_engine.files import check_size
from synth_engine.language.printing import number_text
from synth_engine.tables.sheet import Column, Sheet, read_sheet
from synth_engine.tables.variables import natural_kind, reason_to_leave_out
from webapp.tables.models import StoredTable

if TYPE_CHECKING:
    from django.contrib.auth.models import User

PREVIEW_ROWS = 4


def keep_table(owner: User, file: IO[bytes], name: str, decimal: str = "") -> StoredTable:
    check_size(name, file.seek(0, os.SEEK_END))
    file.seek(0)
    table = StoredTable(owner=owner, name=name[-200:], data=file.read(), decimal=decimal)
    sheet = sheet_of(table)
    table.rows, table.columns = len(sheet.row_numbers), list(map(describe, sheet.columns))
    table.save()
    return table


def sheet_of(table: StoredTable) -> Sheet:
    return read_sheet(bytes(table.data), table.name, decimal=table.decimal or None)


def describe(column: Column) -> dict[str, Any]:
    def cell(value: float) -> str:
        if np.isnan(value) or column.is_free_text:
            return "?"
        return number_text(value) if column.labels is None else column.labels[int(value)][:40]

    return {
        "name": column.name,
        "kind": "text" if column.is_free_text else natural_kind(column),
        "first": [cell(value) for value in column.values[:PREVIEW_ROWS]],
        "left_out": reason_to_leave_out(column),
        "fault": column.fault,
    }
