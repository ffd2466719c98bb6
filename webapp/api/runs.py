from typing import Any

from django.db.models import QuerySet
from django.http import FileResponse, HttpRequest, HttpResponse
from ninja import File, Router, Status, UploadedFile
from ninja.pagination import paginate

from synth_engine.errors import PolicyscopeError
from synth_engine.export import find_export
from synth_engine.export.options import Options
from webapp.accounts import access
from webapp.api.schemas import Continuation, Front, OracleOut, Pages, RunOut, RunProgress
from webapp.dashboard.listing import RunFilter
from webapp.exports.attachments import attachment
from webapp.exports.writing import describe_search, export_program
from webapp.forms.files import read_uploads
from webapp.oracles.models import Oracle
from webapp.oracles.results import adopt
from webapp.runs import launching
from webapp.runs.models import Run
from webapp.runs.programs import choose_entry
from webapp.sharing import run_files
from webapp.tables.downloads import predictions_file

router = Router(tags=["Runs"])


@router.get("", response=list[RunOut], url_name="runs")
@paginate(Pages)
def list_runs(
    request: HttpRequest,
    q: str = "",
    status: str = "",
    kind: str = "",
    sort: str = "",
    group: str = "",
) -> QuerySet[Run]:
    """Your runs, with the dashboard's filters."""
    form = RunFilter({"q": q, "status": status, "kind": kind, "sort": sort, "group": group})
    for name, errors in form.errors.items():
        raise PolicyscopeError(f"{name}: {errors[0]}")
    # A check's job is found through the run that it checks.
    return form.apply(access.mine(request, Run).exclude(kind="check"))


@router.post("/import", response={201: RunOut})
def import_run(request: HttpRequest, file: File[UploadedFile]) -> Status[Run]:
    [(name, data)] = read_uploads([file]).items()
    return Status(201, run_files.import_run(access.user_of(request), data, name))


@router.get("/{int:id}", response=RunProgress, url_name="run")
def poll(request: HttpRequest, id: int) -> Run:
    """Ask again until `is_active` is false."""
    return access.owned(request, Run, id)


@router.delete("/{int:id}", response={204: None}, url_name="run")
def delete(request: HttpRequest, id: int) -> Status[None]:
    access.owned(request, Run, id).delete()
    return Status(204, None)


@router.post("/{int:id}/stop", response=RunProgress)
def stop(request: HttpRequest, id: int) -> Run:
    """End the run, keeping the best so far."""
    run = access.owned(request, Run, id)
    launching.stop(run)
    return run


@router.post("/{int:id}/continue", response=RunProgress)
def continue_run(
    request: HttpRequest, id: int, iterations: int | None = None, wish: Continuation | None = None
) -> Run:
    """`iterations` may be in the query or in the body."""
    run = access.owned(request, Run, id)
    given = {iterations, wish.iterations if wish else None} - {None}
    if len(given) > 1:
        raise PolicyscopeError("The query and the body give different iterations.")
    launching.continue_run(run, next(iter(given), None))
    return run


@router.get("/{int:id}/result", response=dict[str, Any])
def result(request: HttpRequest, id: int) -> dict[str, Any]:
    """The results so far of a run of any kind, as its command prints them with `--json`."""
    return access.owned(request, Run, id).result()


@router.post("/{int:id}/oracle", response={201: OracleOut})
def keep_as_oracle(request: HttpRequest, id: int) -> Status[Oracle]:
    """Add a solve's solution, or a network as it now stands, to your oracles."""
    return Status(201, adopt(access.owned(request, Run, id)))


@router.get("/{int:id}/predictions")
def predictions(
    request: HttpRequest, id: int, iteration: int | None = None, tokens: int | None = None
) -> FileResponse:
    """A fit's rows as CSV, with what the recommended program or the best within `tokens` gives."""
    run = access.owned(request, Run.objects.filter(kind="fit"), id)
    return predictions_file(run, choose_entry(run, iteration, tokens).program)


@router.get("/{int:id}/programs", response=Front)
def programs(request: HttpRequest, id: int) -> dict[str, Any]:
    """The latest front, by rising size, with each program's Python and C."""
    run = access.owned(request, Run, id)
    choose_entry(run)
    record = run.iterations.latest("index").record
    about = ("shortfall", "played_in", "oracle_validation", "oracle_test")
    return describe_search(run) | {name: getattr(record, name) for name in about}


@router.get("/{int:id}/programs/{export}")
def program_source(
    request: HttpRequest,
    id: int,
    export: str,
    iteration: int | None = None,
    tokens: int | None = None,
    precision: str = "double",
    function: str = "",
    on_nan: str = "",
) -> HttpResponse:
    """The recommended program, or the best within `tokens`, as python, c, latex, dot or svg.

    `header` and `vectors` go with `c`: ask for all three with the same `precision` (double or
    float), `function` (its name) and `on_nan` (the action for when a reading is NaN).
    """
    run = access.owned(request, Run, id)
    media_type = find_export(export).media_type
    program = choose_entry(run, iteration, tokens).program
    text = export_program(run, program, export, Options(precision, function, on_nan))
    return HttpResponse(text, content_type=f"{media_type}; charset=utf-8")


@router.get("/{int:id}/file")
def run_file(request: HttpRequest, id: int, notes: bool = False) -> FileResponse:
    """The whole run, oracle included, for another server to import. Its notes only if asked."""
    run = access.owned(request, Run, id)
    return attachment(run_files.export_run(run, notes), run.name, run_files.EXTENSION)
