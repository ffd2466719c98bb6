"""Uploading a table and launching a fit of it."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from synth_engine.tables import make_table
from synth_engine.tables.choices import concerning
from synth_engine.tables.variables import reason_to_leave_out
from webapp.accounts import access
from webapp.dsls.library import resolve_dsl
from webapp.runs.models import Run
from webapp.tables.fitting import launch_fit
from webapp.tables.forms import FitForm, UploadForm
from webapp.tables.models import StoredTable
from webapp.tables.uploads import keep_table, origin_of, sheet_of

RECENT_FITS = 10


@require_http_methods(["GET", "HEAD", "POST"])
def index(request: HttpRequest) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        file, decimal, sheet = (form.cleaned_data[name] for name in ("file", "decimal", "sheet"))
        with form.blaming():
            return redirect(keep_table(access.user_of(request), file, file.name, decimal, sheet))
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
        with form.blaming():
            return redirect(_launch(owner, stored, form))
    return render(request, "tables/detail.html", {"table": stored, "form": form})


def _launch(owner: User, stored: StoredTable, form: FitForm) -> Run:
    chosen = form.cleaned_data
    with concerning("dsl"):
        dsl = resolve_dsl(owner, chosen["dsl"])
    stored.decimal = chosen["decimal"] or stored.decimal
    sheet = sheet_of(stored)
    unticked = (column for column in sheet.columns if column.name not in chosen["inputs"])
    ignore = [column.name for column in unticked if not reason_to_leave_out(column)]
    table = make_table(
        sheet,
        form.targets(),
        kind=chosen["kind"],
        ignore=ignore,
        episode=chosen["episode"],
        task=form.task,
    )
    origin = origin_of(stored, sheet)
    return launch_fit(owner, table, stored.name, dsl, form.settings(), origin=origin)


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    table = access.owned(request, StoredTable.objects.defer("data"), pk)
    table.delete()
    messages.success(request, f"Deleted {table.name}. Its fits are kept.")
    return redirect("tables:index")
