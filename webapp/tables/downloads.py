"""A fit's rows with a program's predictions, for its page and the API."""

import tempfile
from contextlib import ExitStack

from django.http import FileResponse
from django.utils.text import slugify

from webapp.runs.models import Run
from webapp.tables.predictions import write_predictions
from webapp.tables.uploads import source_of


def predictions_file(run: Run, program: str) -> FileResponse:
    with ExitStack() as closing:
        file = closing.enter_context(tempfile.TemporaryFile())
        write_predictions(run, program, file, source_of(run))
        # The response closes it.
        closing.pop_all()
    file.seek(0)
    name = f"{slugify(run.name)[:60] or 'rows'}-predicted.csv"
    return FileResponse(file, as_attachment=True, filename=name, content_type="text/csv")
