"""Exports as files to download, for every kind of run."""

from django.http import Http404, HttpRequest, HttpResponse

from synth_engine.errors import PolicyscopeError
from synth_engine.export import FORMATS
from synth_engine.export.options import Options
from webapp.accounts import access
from webapp.exports.attachments import text_attachment
from webapp.exports.writing import RUN_EXPORTS, export_program
from webapp.runs.models import Run
from webapp.runs.programs import INSPECTABLE, choose_entry, holds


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
    return text_attachment(run, text, FORMATS[export].extension, FORMATS[export].media_type)


@access.shareable
def whole_run(request: HttpRequest, pk: int, export: str) -> HttpResponse:
    run = access.readable(request, Run, pk)
    if export not in RUN_EXPORTS:
        raise Http404
    media_type, write = RUN_EXPORTS[export]
    return text_attachment(run, write(run), export, media_type)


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
