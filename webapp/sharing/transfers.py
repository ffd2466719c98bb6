"""Pages that take a run to another server, and a shared program or DSL to a colleague's library."""

from __future__ import annotations

from dataclasses import replace

from django import forms
from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import dsl_text
from synth_engine.oracles.program import ProgramOracle
from webapp.accounts import access
from webapp.dsls.library import unused_name
from webapp.dsls.models import NAME_LENGTH, StoredDsl
from webapp.exports.attachments import attachment
from webapp.forms.files import read_uploads
from webapp.oracles.library import keep
from webapp.runs.inputs import dsl_of, task_of
from webapp.runs.models import Run
from webapp.runs.programs import choose_entry, selected_program
from webapp.sharing.run_files import EXTENSION, export_run, import_run


class ImportForm(forms.Form):
    file = forms.FileField(
        label="Run file",
        help_text=f"A .{EXTENSION} file, from “Save as a run file” on a run's page.",
    )


@access.slow
@require_safe
def export(request: HttpRequest, pk: int) -> FileResponse:
    """For the owner alone: the file holds the oracle's weights."""
    run = access.owned(request, Run.objects.exclude(kind="check"), pk)
    return attachment(export_run(run, request.GET.get("notes") == "1"), run.name, EXTENSION)


@require_http_methods(["GET", "POST"])
def import_page(request: HttpRequest) -> HttpResponse:
    form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
    if form.is_valid():
        try:
            [(name, data)] = read_uploads([form.cleaned_data["file"]]).items()
            return redirect(import_run(access.user_of(request), data, name))
        except PolicyscopeError as error:
            form.add_error("file", str(error))
    return render(request, "sharing/import.html", {"form": form})


@require_POST
def copy_program(request: HttpRequest, pk: int) -> HttpResponse:
    """The program that the page's query selects becomes one of the visitor's own oracles."""
    run = access.readable(request, Run.objects.exclude(env_id=""), pk)
    try:
        # Refuses a run that has no programs.
        choose_entry(run)
        oracle = ProgramOracle(task_of(run), selected_program(run, request.GET), dsl_of(run))
        kept = keep(access.user_of(request), oracle, f"Program from {run.name}")
    except PolicyscopeError as error:
        messages.error(request, str(error))
        return redirect(run)
    messages.success(request, "The program is now one of your oracles.")
    return redirect(kept)


@require_POST
def copy_dsl(request: HttpRequest, pk: int) -> HttpResponse:
    run, user = (
        access.readable(request, Run.objects.exclude(dsl_text=""), pk),
        access.user_of(request),
    )
    dsl = dsl_of(run)
    # Room is left for the number that tells it from a namesake.
    name = unused_name(user, dsl.name[: NAME_LENGTH - 6].strip())
    stored = StoredDsl.objects.create(owner=user, name=name, text=dsl_text(replace(dsl, name=name)))
    messages.success(request, f"The DSL is now yours, as {name}.")
    return redirect(stored)
