"""The page from which a program is shipped as C, and the return of that very arithmetic."""

from __future__ import annotations

import io
import zipfile
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header, urlencode
from django.views.decorators.http import require_safe

from synth_engine.arrays import Array
from synth_engine.envs.episodes import TEST_SEEDS, play
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.export.arithmetic import Arithmetic, ExportedPolicy
from synth_engine.export.identifiers import check_function_name
from synth_engine.export.options import Options, nan_action
from synth_engine.language.dsl import Dsl
from synth_engine.language.formula import formula
from synth_engine.language.programs import read_program
from synth_engine.language.signature import Output
from synth_engine.records import Estimate
from webapp.accounts import access
from webapp.exports.downloads import chosen_program
from webapp.exports.writing import export_program
from webapp.runs.inputs import dsl_of, task_of
from webapp.runs.intervals import as_interval
from webapp.runs.models import Run
from webapp.runs.programs import signature_of

PRECISIONS = {"float": "Single (float)", "double": "Double"}
FILES = {"c": "{}.c", "header": "{}.h", "vectors": "{}_test.c"}


class ShipForm(forms.Form):
    precision = forms.ChoiceField(choices=PRECISIONS, widget=forms.RadioSelect)
    function = forms.CharField(label="Function name", required=False)
    on_nan = forms.CharField(label="Action when a reading is NaN", required=False)

    def __init__(self, output: Output, chosen: dict[str, str]) -> None:
        super().__init__({"precision": "float"} | chosen)
        self.output, self.usual_name = output, "policy" if output.is_action else "predict"
        self.fields["function"].widget.attrs["placeholder"] = self.usual_name
        field = self.fields["on_nan"]
        if not output.is_action:
            del self.fields["on_nan"]
        elif output.is_choice:
            field.widget = forms.Select(
                choices=[("", "The action whose number is nearest 0")]
                + [(name, name) for name in output.names]
            )
        else:
            field.widget.attrs["placeholder"] = " ".join(f"{v:.7g}" for v in nan_action(output))
            several = (
                "One number for all, or one each for " if output.width > 1 else "A number for "
            )
            field.help_text = f"{several}{', '.join(output.names)}, in the environment's units."

    def clean(self) -> None:
        checks = {
            "function": check_function_name,
            "on_nan": lambda typed: nan_action(self.output, typed),
        }
        for name, check in checks.items():
            try:
                if typed := self.cleaned_data.get(name):
                    check(typed)
            except PolicyscopeError as error:
                self.add_error(name, str(error))


@access.shareable
@require_safe
def page(request: HttpRequest, pk: int) -> HttpResponse:
    run = access.readable(request, Run, pk)
    try:
        program, signature = chosen_program(request, run), signature_of(run)
        shown = formula(read_program(program, signature, dsl_of(run)), signature, apart=True)
    except PolicyscopeError as error:
        return render(request, "exports/ship.html", {"run": run, "problem": error}, status=400)
    form = ShipForm(signature.output, request.GET.dict())
    # A run that is still going may recommend another program by the time of the download.
    selection = {key: request.GET[key] for key in ("program", "tokens") if request.GET.get(key)}
    if "program" not in selection:
        selection["iteration"] = request.GET.get("iteration") or str(run.iteration_count)
    context: dict[str, Any] = {"run": run, "form": form, "formula": shown}
    context |= {"selection": selection, "query": urlencode(selection)}
    if form.is_valid():
        options = Options(**form.cleaned_data)
        name = options.function or form.usual_name
        try:
            context["files"] = {
                pattern.format(name): export_program(run, program, export, options)
                for export, pattern in FILES.items()
            }
        except PolicyscopeError as error:
            form.add_error("precision", str(error))
        else:
            if "download" in request.GET:
                return _zipped(name, context["files"])
    return render(request, "exports/ship.html", context)


@access.slow
@access.shareable
@require_safe
def returns(request: HttpRequest, pk: int) -> HttpResponse:
    run = access.readable(request, Run.objects.exclude(env_id=""), pk)
    try:
        program, starts = chosen_program(request, run), run.settings.get("starts", "gymnasium")
        single, double = (
            _returns(task_of(run), starts, program, dsl_of(run), precision)
            for precision in PRECISIONS
        )
    except PolicyscopeError as error:
        return render(request, "exports/returns.html", {"problem": error})
    context = {
        "single": as_interval(asdict(Estimate.of(single))),
        "double": as_interval(asdict(Estimate.of(double))),
        "episodes": len(single),
        "change": f"{(single - double).mean():+.4g}",
        "largest": f"{abs(single - double).max():.2g}",
    }
    return render(request, "exports/returns.html", context)


@lru_cache(maxsize=64)
def _returns(task: Task, starts: str, program: str, dsl: Dsl, precision: str) -> Array:
    term = read_program(program, task.signature, dsl)
    policy = ExportedPolicy(Arithmetic(term, task.signature, dsl, Options(precision)), task.inputs)
    return play(task, policy, TEST_SEEDS, starts).returns


def _zipped(name: str, files: dict[str, str]) -> HttpResponse:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for file, text in files.items():
            archive.writestr(file, text)
    headers = {"Content-Disposition": content_disposition_header(True, f"{name}.zip") or ""}
    return HttpResponse(packed.getvalue(), content_type="application/zip", headers=headers)
