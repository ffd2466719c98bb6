"""Keeping an uploaded table, and reading it again for a fit."""

from __future__ import annotations

import os
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from synth_engine.files import check_size
from synth_engine.tables.columns import Column
from synth_engine.tables.sheet import Sheet, read_sheet
from synth_engine.tables.variables import natural_kind, reason_to_leave_out
from webapp.tables.fitting import Origin
from webapp.tables.models import StoredTable
from webapp.tables.predictions import digest_of

if TYPE_CHECKING:
    from django.contrib.auth.models import User

    from webapp.runs.models import Run

PREVIEW_ROWS = 4


def keep_table(
    owner: User, file: IO[bytes], name: str, decimal: str = "", sheet: str = ""
) -> StoredTable:
    check_size(name, file.seek(0, os.SEEK_END))
    file.seek(0)
    data = file.read()
    table = StoredTable(
        owner=owner,
        name=name[-200:],
        data=data,
        digest=digest_of(data),
        decimal=decimal,
        sheet=sheet,
    )
    read = sheet_of(table)
    table.rows, table.notes = len(read.row_numbers), list(read.notes)
    table.columns = [describe(column, read) for column in read.columns]
    # Saving takes several times the file's size in memory.
    del read
    table.save()
    return table


def sheet_of(table: StoredTable) -> Sheet:
    return read_sheet(_data_of(table), table.name, decimal=table.decimal or None, sheet=table.sheet)


def origin_of(table: StoredTable, sheet: Sheet) -> Origin | None:
    """None for a table of the first release, which kept no digest."""
    return Origin(table.digest, table.sheet, sheet.decimal_mark) if table.digest else None


def source_of(run: Run) -> bytes | None:
    """The file that was fitted, if the run's owner has it among their tables."""
    if not (origin := run.details.get("origin")):
        return None
    same = StoredTable.objects.filter(owner=run.owner_id, digest=origin["digest"])
    table = same.defer("data").first()
    return _data_of(table) if table else None


def _data_of(table: StoredTable) -> bytes:
    """A deferred field would stay on the table, and so in memory, once it was read."""
    if "data" not in table.get_deferred_fields():
        return bytes(table.data)
    return bytes(StoredTable.objects.values_list("data", flat=True).get(pk=table.pk))


def describe(column: Column, sheet: Sheet) -> dict[str, Any]:
    def cell(value: float) -> str:
        if np.isnan(value):
            return "?"
        return f"{value:.15g}" if column.labels is None else column.labels[int(value)][:40]

    is_text = column.is_free_text or bool(column.doubt)
    return {
        "name": column.name,
        "kind": "text" if is_text else natural_kind(column, sheet.columns),
        "first": [] if is_text else [cell(value) for value in column.values[:PREVIEW_ROWS]],
        "left_out": reason_to_leave_out(column),
        "fault": column.fault,
        "has_only_gaps": bool(column.fault and not column.unreadable_fault),
        "notes": column.notes,
    }
