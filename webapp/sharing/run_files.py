"""A run as one versioned file, for another server to import.

The file is a zip: `run.json`, the run's own files under `files/` (its oracle among them), and its
`checkpoint`, so that the search can go on where it arrives. Nothing in it is a pickle.
"""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from django.contrib.auth.models import User
from django.db import OperationalError, transaction
from django.utils import timezone
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from synth_engine import limits
from synth_engine.errors import PolicyscopeError
from synth_engine.files import check_size, open_zip, reading
from webapp.checks import travelling
from webapp.inspector.models import SavedEdit
from webapp.runs.models import Checkpoint, Iteration, Run
from webapp.runs.registry import get_kind
from webapp.runs.validation import validate
from webapp.sharing.formats import check_header

HEADER = {"format": "policyscope-run", "version": 2}
EXTENSION = "policyscope"

Name = Annotated[str, Field(max_length=200)]
Text = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)]


class Summary(BaseModel, extra="allow"):
    """The figures that the dashboard sorts by and does sums on."""

    program: Text | None = None
    tokens: int | None = Field(None, ge=0, lt=2**31)
    fidelity: float | None = None
    oracle_return: float | None = None
    shortfall: Text = ""
    earned: float | None = Field(None, alias="return")


class RunFields(BaseModel, from_attributes=True):
    """The columns of a run that travel. Those of the queue stay behind."""

    kind: str
    name: Name
    notes: Text
    env_id: Name
    env_kwargs: dict[str, Any]
    oracle_name: Name
    dsl_name: Name
    dsl_text: Text
    settings: dict[str, Any]
    details: dict[str, Any]
    versions: dict[str, str]
    status: Literal["finished", "stopped", "failed"]
    message: str
    planned_iterations: int = Field(ge=0, lt=2**31)
    summary: Summary
    seconds: float = Field(ge=0)
    created_at: AwareDatetime
    started_at: AwareDatetime | None
    ended_at: AwareDatetime | None


class EditFields(BaseModel, from_attributes=True):
    name: str = Field(max_length=100)
    program: Text


class Contents(BaseModel):
    run: RunFields
    iterations: list[dict[str, Any]]
    edits: list[EditFields]
    checks: list[travelling.CheckFields] = []
    files: list[Annotated[str, Field(max_length=100)]]


def export_run(run: Run, with_notes: bool = False) -> bytes:
    """A run that is still going is saved as it stands, and marked as stopped."""
    if run.kind == "check":
        raise PolicyscopeError(f"Run {run.pk} only checks another. Save that run instead.")
    packed = io.BytesIO()
    with transaction.atomic():
        # The lock keeps a worker from storing an iteration between these reads.
        run = Run.objects.select_for_update().get(pk=run.pk)
        iterations = list(run.iterations.values_list("data", flat=True))
        files = dict(run.files.values_list("name", "blob__data"))
        checkpoint = run.read_checkpoint()
    if not with_notes:
        run.notes = ""
    if run.is_active:
        run.status, run.message = "stopped", "Exported while it was running."
        run.ended_at = timezone.now()
    contents = Contents(
        run=RunFields.model_validate(run),
        iterations=iterations,
        edits=list(map(EditFields.model_validate, SavedEdit.objects.filter(run=run))),
        checks=travelling.checks_of(run),
        files=list(files),
    )
    described = contents.model_dump(mode="json", by_alias=True, exclude_unset=True)
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("run.json", json.dumps(HEADER | described))
        archive.writestr("checkpoint", checkpoint or b"")
        for index, data in enumerate(files.values()):
            archive.writestr(f"files/{index}", bytes(data))
    return packed.getvalue()


def import_run(owner: User, data: bytes, file_name: str) -> Run:
    """A new run of `owner`'s: whole and checked, or not at all."""
    check_size(file_name, len(data))
    with (
        reading(file_name, "a Policyscope run file", but=OperationalError),
        _naming_the_first_fault(),
        transaction.atomic(),
    ):
        archive = open_zip(data, file_name)
        contents = _read_contents(archive.read("run.json"), file_name)
        get_kind(contents.run.kind)
        if contents.run.kind == "check":
            raise ValueError("a check travels only with its run")
        fields = contents.run.model_dump(by_alias=True, exclude_unset=True)
        run = Run.objects.create(owner=owner, iteration_count=len(contents.iterations), **fields)
        for index, name in enumerate(contents.files):
            run.write_file(name, _member(archive, f"files/{index}", file_name))
        if checkpoint := _member(archive, "checkpoint", file_name):
            Checkpoint.objects.create(run=run, data=checkpoint)
        Iteration.objects.bulk_create(
            Iteration(run=run, index=index, data=step)
            for index, step in enumerate(contents.iterations)
        )
        SavedEdit.objects.bulk_create(
            SavedEdit(run=run, **edit.model_dump()) for edit in contents.edits
        )
        validate(run)
        for check in contents.checks:
            travelling.take_in(run, check)
    return run


def _member(archive: zipfile.ZipFile, name: str, file_name: str) -> bytes:
    """One that is an archive itself is held to the same bounds, since a worker will open it."""
    data = archive.read(name)
    if data.startswith(b"PK\x03\x04"):
        open_zip(data, f"{name} in {file_name}")
    return data


def _read_contents(text: bytes, file_name: str) -> Contents:
    found = json.loads(text)
    check_header(found, HEADER, file_name, "run file")
    # Raises on NaN and infinity, which no database takes in JSON.
    json.dumps(found, allow_nan=False)
    return Contents.model_validate(found)


@contextmanager
def _naming_the_first_fault() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
