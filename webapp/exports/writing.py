"""Taking a run away: one of its programs in any format, or its figures as CSV or JSON."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from synth_engine.export import EXPORTS, find_export
from synth_engine.export.options import USUAL, Options
from synth_engine.language.dsl import parse_dsl
from synth_engine.language.formula import formula
from synth_engine.language.parsing import parse
from synth_engine.language.programs import read_program
from webapp.exports.cells import inert
from webapp.exports.provenance import provenance_of
from webapp.runs.models import Run
from webapp.runs.programs import signature_of

FORMAT_VERSION = 1
_ITERATION_COLUMNS = ("train_loss", "scored", "episodes", "rows", "seconds", "stop_reason")


def export_program(run: Run, program: str, export: str, options: Options = USUAL) -> str:
    signature, dsl = signature_of(run), parse_dsl(run.dsl_text)
    term = read_program(program, signature, dsl)
    return find_export(export).render(
        term, signature, dsl, replace(options, provenance=provenance_of(run, term))
    )


def describe_search(run: Run) -> dict[str, Any]:
    """The run's last front, with each program's code."""
    record = run.iterations.latest("index").record
    signature, dsl = signature_of(run), parse_dsl(run.dsl_text)
    front = []
    for entry in record.front:
        term = parse(entry.program)
        options = Options(provenance=provenance_of(run, term))
        code = {
            name: EXPORTS[name].render(term, signature, dsl, options) for name in ("python", "c")
        }
        front.append(asdict(entry) | {"formula": formula(term, signature)} | code)
    return {
        "message": run.message,
        "iterations": run.iteration_count,
        "seconds": run.seconds,
        "settings": run.settings,
        "recommended": record.recommended,
        "formula_lines": formula(parse(record.best.program), signature, apart=True),
        "front": front,
    }


def run_json(run: Run) -> str:
    content = {
        "version": FORMAT_VERSION,
        "kind": run.kind,
        "name": run.name,
        "status": run.status,
        "environment": run.env_id,
        "oracle": run.oracle_name,
        "dsl": run.dsl_text,
        "settings": run.settings,
        "versions": run.versions,
        "summary": run.summary,
        "iterations": list(run.iterations.values_list("data", flat=True)),
    }
    return json.dumps(content, indent=1, allow_nan=False) + "\n"


def run_csv(run: Run) -> str:
    """A row for each program of each front or, for other kinds of run, for each iteration."""
    rows = list(_front_rows(run) if run.behaviour.signature else _step_rows(run))
    columns = dict.fromkeys(name for row in [{"iteration": 0}, *rows] for name in row)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(columns), quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows({name: inert(cell) for name, cell in row.items()} for row in rows)
    return text.getvalue()


RUN_EXPORTS = {"csv": ("text/csv", run_csv), "json": ("application/json", run_json)}


def _front_rows(run: Run) -> Iterator[dict[str, Any]]:
    signature = signature_of(run)
    for record in (iteration.record for iteration in run.iterations.all()):
        for entry in record.front:
            row = {
                "iteration": record.index + 1,
                "recommended": int(entry is record.best),
                "tokens": entry.tokens,
                "program": entry.program,
                "formula": formula(parse(entry.program), signature),
                "loss": entry.loss,
                "fidelity": entry.fidelity,
            }
            for name, estimate in (("validation", entry.validation), ("test", entry.test)):
                if estimate:
                    row |= {f"{name}_return": estimate.mean, f"{name}_error": estimate.error}
            yield row | {name: getattr(record, name) for name in _ITERATION_COLUMNS}


def _step_rows(run: Run) -> Iterator[dict[str, Any]]:
    for index, data in run.iterations.values_list("index", "data"):
        plain = {name: cell for name, cell in data.items() if not isinstance(cell, list | dict)}
        yield plain | {"iteration": index + 1}
