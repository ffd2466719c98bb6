"""Launching a fit, and its work."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.db import transaction
from pydantic import BaseModel, TypeAdapter

from synth_engine.language.dsl import Dsl, dsl_text, parse_dsl
from synth_engine.language.programs import read_program
from synth_engine.language.signature import Signature
from synth_engine.records import StopCheck
from synth_engine.settings import Settings
from webapp.runs.launching import launch
from webapp.runs.models import Run
from webapp.runs.registry import Step
from webapp.runs.searches import search_step

if TYPE_CHECKING:
    from django.contrib.auth.models import User

    from synth_engine.tables import Table

# The settings that mean something without an oracle to ask.
SETTINGS = (
    "seconds", "max_tokens", "iterations", "effort", "seed", "threads", "loss", "search",
    "edit_size", "edits", "steps", "constants_only", "start_program",
)  # fmt: skip


@dataclass(frozen=True)
class Origin:
    """The file that a fit's rows came from, and how it was read."""

    digest: str
    sheet: str | None
    decimal_mark: str


class FitDetails(BaseModel):
    table: str
    target: str
    signature: Signature
    # How many rows have a target, and how many lack one.
    rows: int
    unknown: int = 0
    episodes: int = 0
    # Each column's name, and why.
    left_out: list[tuple[str, str]]
    notes: list[str] = []
    origin: Origin | None = None


def launch_fit(
    owner: User,
    table: Table,
    table_name: str,
    dsl: Dsl,
    settings: Settings,
    name: str = "",
    here: bool = False,
    origin: Origin | None = None,
) -> Run:
    """`origin` tells the file again later, for a download of its rows with predictions."""
    from synth_engine.search.space import ProgramSpace
    from synth_engine.tables.choices import concerning
    from webapp.tables.stored_rows import stored

    if settings.start_program:
        with concerning("start_program"):
            read_program(settings.start_program, table.signature, dsl)
    # It refuses what is sure to fail, such as a DSL that cannot give the target.
    with concerning("dsl"):
        ProgramSpace(table.signature, dsl, settings, None)
    with stored(table) as digests, transaction.atomic():
        run = launch(
            owner,
            "fit",
            name or f"{table.target} from {table_name}",
            here=here,
            env_id=table.task.env_id if table.task else "",
            env_kwargs=dict(table.task.kwargs) if table.task else {},
            dsl_name=dsl.name,
            dsl_text=dsl_text(dsl),
            settings=settings.model_dump(),
            details=FitDetails(
                table=table_name,
                target=table.target,
                rows=len(table.fitted),
                unknown=len(table.order) - len(table.fitted),
                episodes=table.episode_count,
                left_out=list(table.left_out),
                notes=list(table.notes),
                origin=origin,
                signature=table.signature,
            ).model_dump(mode="json"),
        )
        for file, digest in digests.items():
            run.files.create(name=file, blob_id=digest)
    return run


def fit_steps(run: Run, checkpoint: bytes | None, should_stop: StopCheck) -> Iterator[Step]:
    from synth_engine.examples import fit
    from webapp.tables.stored_rows import rows_of

    rows, task = rows_of(run, fitted_only=True), None
    if run.env_id:
        from webapp.runs.inputs import task_of

        task = task_of(run)
    dsl, settings = parse_dsl(run.dsl_text), Settings(**run.settings)
    signature, log = table_signature(run), (rows.episodes, task)
    records = fit(
        signature, rows.inputs, rows.targets, dsl, settings, checkpoint, should_stop, *log
    )
    return map(search_step, records)


def table_signature(run: Run) -> Signature:
    return TypeAdapter(Signature).validate_python(run.details["signature"])
