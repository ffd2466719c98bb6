"""Launching a fit, and what its run keeps: the table's signature, its rows and a sample of them."""

from __future__ import annotations

import io
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np
from pydantic import TypeAdapter

from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.files import read_arrays, reading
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

FORMAT_VERSION = 1
SAMPLE_ROWS = 500
# The settings that mean something without an environment.
SETTINGS = (
    "seconds", "max_tokens", "iterations", "effort", "seed", "threads", "loss", "search",
    "edit_size", "edits", "steps", "constants_only", "start_program",
)  # fmt: skip


def launch_fit(
    owner: User,
    table: Table,
    table_name: str,
    dsl: Dsl,
    settings: Settings,
    name: str = "",
    here: bool = False,
) -> Run:
    if settings.start_program:
        read_program(settings.start_program, table.signature, dsl)
    rows = len(table.targets)
    sample = np.sort(np.random.default_rng(0).choice(rows, min(rows, SAMPLE_ROWS), replace=False))
    return launch(
        owner,
        "fit",
        name or f"{table.target} from {table_name}",
        here=here,
        files={
            "examples": _pack(table.inputs, table.targets),
            "sample": _pack(table.inputs[sample], table.targets[sample]),
        },
        dsl_name=dsl.name[:200],
        dsl_text=dsl_text(dsl),
        settings=settings.model_dump(),
        details={
            "table": table_name,
            "target": table.target,
            "rows": rows,
            "left_out": table.left_out,
            "signature": asdict(table.signature),
        },
    )


def fit_steps(run: Run, checkpoint: bytes | None, should_stop: StopCheck) -> Iterator[Step]:
    from synth_engine.examples import fit

    inputs, targets = examples_of(run, "examples")
    dsl, settings = parse_dsl(run.dsl_text), Settings(**run.settings)
    records = fit(table_signature(run), inputs, targets, dsl, settings, checkpoint, should_stop)
    return map(search_step, records)


def table_signature(run: Run) -> Signature:
    return TypeAdapter(Signature).validate_python(run.details["signature"])


def examples_of(run: Run, file: str) -> tuple[Array, Array]:
    """The inputs and targets in the run's file "examples" or "sample"."""
    data, name = run.read_file(file), "This run's table"
    with reading(name, "from this release"):
        arrays = read_arrays(data, name)
        if arrays["version"] != FORMAT_VERSION:
            raise PolicyscopeError(f"{name} was stored by a later release.")
        return arrays["inputs"], arrays["targets"]


def _pack(inputs: Array, targets: Array) -> bytes:
    packed = io.BytesIO()
    np.savez(packed, version=FORMAT_VERSION, inputs=inputs, targets=targets)
    return packed.getvalue()
