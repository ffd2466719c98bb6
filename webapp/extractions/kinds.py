from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from synth_engine.records import Iteration
from synth_engine.settings import Settings, make_settings
from webapp.runs.inputs import dsl_of, has_oracle, oracle_of, task_of, task_signature
from webapp.runs.registry import Kind, Step
from webapp.runs.searches import search_step

if TYPE_CHECKING:
    from synth_engine.records import StopCheck
    from webapp.runs.models import Run


def extraction_steps(run: Run, checkpoint: bytes | None, should_stop: StopCheck) -> Iterator[Step]:
    from synth_engine.dagger import extract

    settings = make_settings(**run.settings)
    oracle = oracle_of(run) if has_oracle(run) else None
    records = extract(task_of(run), oracle, dsl_of(run), settings, checkpoint, should_stop)
    if not run.settings.get("requirements"):
        return map(search_step, records)
    from webapp.checks.work import with_verdicts

    return with_verdicts(run, map(search_step, records), should_stop)


def _read_oracle(run: Run) -> None:
    if has_oracle(run) or run.settings.get("goal") != "return":
        oracle_of(run)


EXTRACT = Kind(
    "Extraction",
    extraction_steps,
    "webapp.inspector.views.run_page",
    result="webapp.extractions.results.describe",
    settings=Settings,
    step=Iteration,
    read_files=_read_oracle,
    continuable=True,
    signature=task_signature,
)
