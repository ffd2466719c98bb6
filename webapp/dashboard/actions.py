"""Renaming, cloning, stopping and deleting runs."""

from __future__ import annotations

from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from synth_engine import limits
from synth_engine.errors import PolicyscopeError
from webapp.accounts import access
from webapp.dashboard.listing import LISTED_RUNS, chosen_runs
from webapp.oracles.library import keep
from webapp.runs import launching
from webapp.runs.inputs import ORACLE_FILE, has_oracle, oracle_of
from webapp.runs.models import Run

INPUT_FIELDS = (
    "env_id",
    "env_kwargs",
    "oracle_name",
    "dsl_name",
    "dsl_text",
    "settings",
    "details",
    "planned_iterations",
)


class NotesForm(forms.ModelForm):
    notes = forms.CharField(
        required=False, max_length=limits.TEXT_CHARACTERS, widget=forms.Textarea({"rows": 8})
    )

    class Meta:
        model = Run
        fields = ["name", "notes"]


@require_http_methods(["GET", "POST"])
def rename(request: HttpRequest, pk: int) -> HttpResponse:
    run = access.owned(request, LISTED_RUNS, pk)
    form = NotesForm(request.POST or None, instance=run)
    if not form.is_valid():
        return render(request, "dashboard/rename.html", {"form": form, "run": run})
    form.save(commit=False).save(update_fields=NotesForm.Meta.fields)
    return redirect(run)


@require_POST
def clone(request: HttpRequest, pk: int) -> HttpResponse:
    """An extraction opens the launch page, filled in. Any other run starts again as it was."""
    run, user = access.owned(request, LISTED_RUNS, pk), access.user_of(request)
    try:
        if run.kind == "extract":
            query = {"clone": run.pk}
            if has_oracle(run):
                query["oracle"] = keep(user, oracle_of(run), run.oracle_name).pk
            return redirect(f"{reverse('dashboard:launch')}?{urlencode(query)}")
        # In any other kind of run, the oracle is a result.
        names = run.files.exclude(name=ORACLE_FILE).values_list("name", flat=True)
        files = {name: run.read_file(name) for name in names}
        fields = {name: getattr(run, name) for name in INPUT_FIELDS}
        return redirect(launching.launch(user, run.kind, run.name, files=files, **fields))
    except PolicyscopeError as error:
        messages.error(request, str(error))
        return redirect(run)


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    run = access.owned(request, LISTED_RUNS, pk)
    run.delete()
    messages.success(request, f"Deleted {run.name}.")
    return redirect("dashboard:index")


@require_POST
def act_on_selection(request: HttpRequest) -> HttpResponse:
    """Stop, delete or compare the ticked runs, and go back to the same page of the list."""
    runs = list(chosen_runs(request, request.POST))
    action = request.POST.get("action")
    if action == "compare" and runs:
        return redirect(comparison_of(runs))
    if action == "stop":
        for run in runs:
            launching.stop(run)
    elif action == "delete":
        for run in runs:
            run.delete()
        messages.success(request, f"Deleted {len(runs)} run{pluralize(len(runs))}.")
    return redirect(f"{reverse('dashboard:index')}?{request.GET.urlencode()}".rstrip("?"))


def comparison_of(runs: list[Run]) -> str:
    return f"{reverse('inspector:compare')}?{urlencode([('side', run.pk) for run in runs])}"
