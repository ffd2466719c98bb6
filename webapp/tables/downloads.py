"""Exports as files to download, for every kind of run."""

from django.http import Http404, HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from synth_engine.errors import PolicyscopeError
from synth_engine.export import FORMATS
from synth_engine.export.options import Options
from webapp.accounts import access
from webapp.inspector.history import holds
from webapp.inspector.subjects import INSPECTABLE
from webapp.runs.models import Run
from webapp.tables.exports import RUN_EXPORTS, choose_entry, export_program


@access.shareable
def program(request: HttpRequest, pk: int, export: str) -> HttpResponse:
    run = access.readable(request, Run, pk)
    if export not in FORMATS:
        raise Http404
    try:
        asked = request.GET.get
        options = Options(asked("precision", "double"), asked("function", ""), asked("on_nan", ""))
        text = export_program(run, chosen_program(request, run), export, options)
    except PolicyscopeError as error:
        return HttpResponse(str(error), content_type="text/plain; charset=utf-8", status=400)
    return attachment(run, text, FORMATS[export].extension, FORMATS[export].media_type)


@access.shareable
def whole_run(request: HttpRequest, pk: int, export: str) -> HttpResponse:
    run = access.readable(request, Run, pk)
    if export not in RUN_EXPORTS:
        raise Http404
    media_type, write = RUN_EXPORTS[export]
    return attachment(run, write(run), export, media_type)


def chosen_program(request: HttpRequest, run: Run) -> str:
    """The program that `iteration` and `tokens` pick out, or a `program` that the owner wrote."""
    typed = request.GET.get("program")
    if typed:
        if not (
            access.is_owner(request, run)
            or (run.kind in INSPECTABLE and holds(run, typed))
            or access.was_shared(request, typed)
        ):
            raise Http404
        return typed
    iteration, tokens = (whole_number(request, name) for name in ("iteration", "tokens"))
    return choose_entry(run, iteration, tokens).program


def whole_number(request: HttpRequest, name: str) -> int | None:
    text = request.GET.get(name, "")
    if text and not (text.isdecimal() and len(text) < 10):
        raise PolicyscopeError(f"The parameter {name} must be a whole number.")
    return int(text) if text else None


def attachment(run: Run, text: str, extension: str, media_type: str) -> HttpResponse:
    # With underscores, the Python file can be imported under its own name.
    name = slugify(run.name).replace("-", "_")[:60] or "run"
    disposition = content_disposition_header(True, f"{name}.{extension}") or ""
    headers = {"Content-Disposition": disposition}
    return HttpResponse(text, content_type=f"{media_type}; charset=utf-8", headers=headers)
