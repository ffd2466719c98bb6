"""What the forms that take files have in common."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from django import forms
from django.core.files import File

from synth_engine.errors import PolicyscopeError
from synth_engine.files import check_size

FILE_TYPES = ".csv,.tsv,.txt,.tab,.xlsx,.xlsm,.xls,.ods"


def decimal_field() -> forms.Field:
    return forms.ChoiceField(
        label="Decimal mark",
        choices=[("", "As the numbers show"), ("point", "Point: 1.5"), ("comma", "Comma: 1,5")],
        required=False,
    )


def sheet_field() -> forms.Field:
    return forms.CharField(
        help_text="Of a workbook. If empty, the first that holds a table.",
        max_length=100,
        required=False,
    )


def read_uploads(files: Iterable[File[Any]]) -> dict[str, bytes]:
    contents = {}
    for file in files:
        name = Path(str(file.name)).name
        if name in contents:
            raise PolicyscopeError(f"Two of the files are called {name}.")
        check_size(name, file.size)
        file.seek(0)
        contents[name] = file.read()
    return contents
