"""Uploading a table and launching a fit of it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from synth_engine.errors import PolicyscopeError
from synth_engine.settings import make_settings
from synth_engine.tables import make_table
from webapp.accounts import access
from webapp.dsls.library import resolve_dsl
from webapp.runs.models import Run
from webapp.tables.fitting import launch_fit
from webapp.tables.forms import FitForm, UploadForm
from webapp.tables.models import StoredTable
from webapp.tables.uploads import keep_table, sheet_of

RECENT_FITS = 10


@require_http_methods(["GET", "HEAD", "POST"])
def index(request: HttpRequest) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        file, decimal = form.cleaned_data["file"], form.cleaned_data["decimal"]
        try:
            return redirect(keep_table(access.user_of(request), file, file.name, decimal))
        except PolicyscopeError as error:
            form.add_error("file", str(error))
    context = {
        "form": form,
        "tables": access.mine(request, StoredTable).defer("data"),
        "fits": access.mine(request, Run).filter(kind="fit")[:RECENT_FITS],
    }
    return render(request, "tables/index.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    stored, owner = (
        access.owned(request, StoredTable.objects.defer("data"), pk),
        access.user_of(request),
    )
    form = FitForm(owner, stored, request.POST if request.method == "POST" else None)
    if form.is_valid():
        chosen = form.cleaned_data
        try:
            settings = make_settings(chosen["preset"], **form.settings())
            dsl = resolve_dsl(owner, chosen["dsl"])
            table = make_table(
                sheet_of(stored), chosen["target"], kind=chosen["kind"], ignore=form.ignored()
            )
            return redirect(launch_fit(owner, table, stored.name, dsl, settings))
        except PolicyscopeError as error:
            form.add_error(None, str(error))
    return render(request, "tables/detail.html", {"table": stored, "form": form})


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    table = access.owned(request, StoredTable.objects.defer("data"), pk)
    table.delete()
    messages.success(request, f"Deleted {table.name}. Its fits are kept.")
    return redirect("tables:index")
