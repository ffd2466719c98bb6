"""The pages that add an oracle or start training one."""

from __future__ import annotations

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from synth_engine.envs.catalogue import available_tasks
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.importing import suggest_tasks
from webapp.accounts import access
from webapp.dashboard.once import once
from webapp.oracles import library
from webapp.oracles.forms import ProgramForm, TaskForm, UploadForm
from webapp.oracles.training_forms import ProjectionForm, TrainingForm

get_or_post = require_http_methods(["GET", "POST"])


@get_or_post
def upload(request: HttpRequest) -> HttpResponse:
    if "HX-Request" not in request.headers:
        return _form_page(request, UploadForm, "oracles/upload.html")
    # Only the errors are sent back, because a page cannot refill a file input.
    form = UploadForm(access.user_of(request), request.POST, request.FILES)
    if oracle := form.submit():
        return HttpResponseClientRedirect(oracle.get_absolute_url())
    return render(request, "oracles/problems.html", {"form": form})


@require_POST
def suggest(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {}
    try:
        if files := library.read_uploads(request.FILES.getlist("agent")):
            context = {"asked": True, "fitting": suggest_tasks(files)}
    except PolicyscopeError as error:
        context = {"problem": error}
    return render(request, "oracles/suggestions.html", context)


@get_or_post
@once
def write(request: HttpRequest) -> HttpResponse:
    return _form_page(request, ProgramForm, "oracles/write.html")


@require_safe
def variables(request: HttpRequest) -> HttpResponse:
    form = TaskForm(access.user_of(request), request.GET)
    try:
        context = {"task": form.task() if form.is_valid() else None}
    except PolicyscopeError as error:
        return render(request, "oracles/variables.html", {"problem": error})
    return render(request, "oracles/variables.html", context)


@get_or_post
@once
def train(request: HttpRequest) -> HttpResponse:
    return _form_page(request, TrainingForm, "oracles/train.html")


@get_or_post
@once
def project(request: HttpRequest) -> HttpResponse:
    return _form_page(request, ProjectionForm, "oracles/project.html")


def _form_page(request: HttpRequest, kind: type[TaskForm], template: str) -> HttpResponse:
    user = access.user_of(request)
    if request.method == "POST":
        form = kind(user, request.POST, request.FILES)
        if made := form.submit():
            return redirect(made)
    else:
        form = kind(user, initial=request.GET.dict())
    return render(request, template, {"form": form, "tasks": available_tasks()})
