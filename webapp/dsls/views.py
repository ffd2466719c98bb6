"""The DSL list and editor."""

import dataclasses
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import BUILTIN_DSLS, builtin_dsl, dsl_text
from synth_engine.language.memory import ALL_PRIMITIVES
from webapp.accounts import access
from webapp.dsls.files import read_dsl
from webapp.dsls.forms import (
    DslForm,
    ImportForm,
    LanguageForm,
    StepForm,
    initial_values,
    stored_text,
    typed_values,
)
from webapp.dsls.library import unused_name
from webapp.dsls.models import StoredDsl
from webapp.forms.step_size import size_step


@require_http_methods(["GET", "HEAD", "POST"])
def index(request: HttpRequest) -> HttpResponse:
    owner = access.user_of(request)
    form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
    if form.is_valid():
        file = form.cleaned_data["file"]
        try:
            dsl, definitions = read_dsl(file, file.name)
        except PolicyscopeError as error:
            form.add_error("file", str(error))
        else:
            dsl = dataclasses.replace(dsl, name=unused_name(owner, dsl.name))
            messages.success(request, f"Imported {dsl.name}.")
            return redirect(
                StoredDsl.objects.create(
                    owner=owner, name=dsl.name, text=stored_text(dsl, definitions)
                )
            )
    cards = [(builtin_dsl(name), None) for name in BUILTIN_DSLS]
    own = [(stored.dsl, stored) for stored in access.mine(request, StoredDsl)]
    return render(request, "dsls/index.html", {"form": form, "cards": [*own, *cards]})


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    owner = access.user_of(request)
    stored = None if pk is None else access.owned(request, StoredDsl, pk)
    wanted = request.POST.get("then", "")
    if request.method != "POST":
        form = DslForm(owner, stored, initial=_initial(request, stored))
    elif wanted == "copy":
        name = unused_name(owner, f"{request.POST.get('name', '')} copy".strip())
        form, stored = (
            DslForm(owner, None, initial=typed_values(request.POST) | {"name": name}),
            None,
        )
        messages.info(request, "This is a copy of what you had on screen. It is not saved yet.")
    else:
        form = DslForm(owner, stored, request.POST)
    if wanted == "export":
        # A file may have any name.
        form.taken.clear()
        if form.is_valid():
            return _attachment(form.dsl.name, form.text())
    elif form.is_valid():
        stored = stored or StoredDsl(owner=owner)
        stored.name, stored.text = form.dsl.name, form.text()
        stored.save()
        messages.success(request, f"Saved {stored.name}. Runs that have started keep their copy.")
        return redirect(stored)
    context = {
        "form": form,
        "step": StepForm(request.POST or None),
        "stored": stored,
        "is_export": wanted == "export",
        "primitives": ALL_PRIMITIVES.values(),
    }
    return render(request, "dsls/edit.html", context)


@require_POST
def check(request: HttpRequest) -> HttpResponse:
    """Types, errors and the size of a step, for a DSL that is being typed."""
    form, step = LanguageForm(request.POST), StepForm(request.POST)
    context: dict[str, Any] = {"form": form, "step": step}
    if form.is_valid() and step.is_valid():
        try:
            context["size"] = size_step(form.dsl, **step.cleaned_data)
        except PolicyscopeError as error:
            step.add_error(None, str(error))
    return render(request, "dsls/check.html", context)


@require_safe
def export(request: HttpRequest) -> HttpResponse:
    name = request.GET.get("name", "")
    return _attachment(name, _text_of(request, name))


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    stored = access.owned(request, StoredDsl, pk)
    stored.delete()
    messages.success(request, f"Deleted {stored.name}. Its runs keep their copy.")
    return redirect("dsls:index")


def _attachment(name: str, text: str) -> HttpResponse:
    disposition = content_disposition_header(True, f"{slugify(name) or 'custom'}.dsl") or ""
    headers = {"Content-Disposition": disposition}
    return HttpResponse(text, content_type="text/plain; charset=utf-8", headers=headers)


def _initial(request: HttpRequest, stored: StoredDsl | None) -> dict[str, Any]:
    if stored:
        return initial_values(stored.text)
    original = request.GET.get("copy")
    name = unused_name(access.user_of(request), f"{original} copy" if original else "my DSL")
    return initial_values(_text_of(request, original or "control")) | {"name": name}


def _text_of(request: HttpRequest, name: str) -> str:
    if name in BUILTIN_DSLS:
        return dsl_text(builtin_dsl(name))
    if stored := access.mine(request, StoredDsl).filter(name=name).first():
        return stored.text
    raise Http404
