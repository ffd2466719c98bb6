"""Answers that a browser saves as a file."""

from __future__ import annotations

import io

from django.http import FileResponse, HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from webapp.runs.models import Run


def attachment(data: bytes, title: str, extension: str) -> FileResponse:
    name = f"{slugify(title)[:60] or 'saved'}.{extension}"
    return FileResponse(io.BytesIO(data), as_attachment=True, filename=name)


def text_attachment(run: Run, text: str, extension: str, media_type: str) -> HttpResponse:
    # With underscores, the Python file can be imported under its own name.
    name = slugify(run.name).replace("-", "_")[:60] or "run"
    disposition = content_disposition_header(True, f"{name}.{extension}") or ""
    headers = {"Content-Disposition": disposition}
    return HttpResponse(text, content_type=f"{media_type}; charset=utf-8", headers=headers)
