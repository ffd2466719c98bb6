"""The pages that add an oracle or start training one."""

from __future__ import annotations

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from webapp.accounts import access
from webapp.forms.environment import TaskFields
from webapp.oracles import library
from webapp.oracles.forms import NameForm, ProgramForm, TaskForm
from webapp.oracles.training_forms import ProjectionForm, TrainingForm
from webapp.oracles.upload_form import UploadForm

get_or_post = require_http_methods(["GET", "POST"])


@get_or_post
def upload(request: HttpRequest) -> HttpResponse:
    posted = request.POST if request.method == "POST" else None
    source = UploadForm(access.user_of(request), posted, request.FILES, request.GET.dict())
    naming = NameForm(posted)
    if source.is_valid() and naming.is_valid():
        oracle = source.cleaned_data["oracle"]
        if name := naming.cleaned_data["name"]:
            oracle = library.keep(source.user, oracle.load(), name)
        source.finish()
        return redirect(library.settle(oracle))
    context = {"source": source, "naming": naming, "sent": source.is_bound}
    return render(request, "oracles/upload.html", context)


@require_POST
def check_upload(request: HttpRequest) -> HttpResponse:
    source = UploadForm(access.user_of(request), request.POST, request.FILES)
    source.full_clean()
    return render(request, "oracles/source.html", {"source": source})


@get_or_post
def write(request: HttpRequest) -> HttpResponse:
    return _form_page(request, ProgramForm, "oracles/write.html")


@require_safe
def variables(request: HttpRequest) -> HttpResponse:
    form = TaskFields(request.GET)
    context = {"task": form.find_task(), "form": form} if request.GET.get("env") else {}
    return render(request, "oracles/variables.html", context)


@get_or_post
def train(request: HttpRequest) -> HttpResponse:
    return _form_page(request, TrainingForm, "oracles/train.html")


@get_or_post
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
    return render(request, template, {"form": form})
