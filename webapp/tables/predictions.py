"""What one of a fit's programs predicts, and the user's rows with that beside them."""

from __future__ import annotations

import csv
import hashlib
import io
import math
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.dsl import parse_dsl
from synth_engine.language.evaluation import line_values
from synth_engine.language.lowering import lower
from synth_engine.language.programs import read_program
from synth_engine.language.signature import Output
from synth_engine.language.units import units
from synth_engine.tables import Examples
from synth_engine.tables.rows import Rows
from webapp.exports.cells import safe_cell
from webapp.runs.models import Run
from webapp.tables.fitting import Origin, table_signature
from webapp.tables.stored_rows import rows_of

Line = Sequence[str]


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def predict(run: Run, program: str, examples: Examples) -> Array:
    """(rows, targets), as `Examples.targets` has them."""
    signature, dsl = table_signature(run), parse_dsl(run.dsl_text)
    first = None if examples.episodes is None else np.diff(examples.episodes, prepend=-1) != 0
    lowered, output = lower(read_program(program, signature, dsl), dsl), signature.output
    values = line_values(lowered, lowered.outputs, examples.inputs, first)
    values[np.isnan(values)] = 0.0
    if output.is_action:
        return units(output, dsl, lowered).actions(values).reshape(values.shape) - output.first
    return values


def classes_of(output: Output) -> tuple[str, ...] | None:
    if output.kind == "boolean":
        return ("false", "true")
    return output.names if output.is_choice else None


def as_text(output: Output, value: float) -> str:
    """A target or a prediction, to the 15 digits that a spreadsheet keeps."""
    if math.isnan(value):
        return ""
    classes = classes_of(output)
    return classes[int(value)] if classes else f"{value + 0.0:.15g}"


def unknown_rows(run: Run, program: str) -> list[tuple[int, list[str]]]:
    """The number of each row without a target, with the predictions for it."""
    if not run.details.get("unknown"):
        return []
    rows, output = rows_of(run), table_signature(run).output
    unknown = ~rows.has_target
    numbers, predicted = rows.row_numbers[unknown], predict(run, program, rows)[unknown]
    texts = ([as_text(output, value) for value in values] for values in predicted.tolist())
    return sorted(zip(numbers.tolist(), texts, strict=True))


def write_predictions(run: Run, program: str, file: IO[bytes], source: bytes | None) -> None:
    """Write a CSV file. Given the very file that was fitted as `source`, it has all its columns.

    Otherwise it has what the run kept: the rows' numbers, the inputs and the targets.
    """
    rows, output = rows_of(run), table_signature(run).output
    order = rows.row_numbers.argsort()
    predicted = predict(run, program, rows)[order]
    separator, mark = ",", "."
    origin = Origin(**run.details["origin"]) if run.details.get("origin") else None
    if source and origin and digest_of(source) == origin.digest:
        given = Rows(source, run.details["table"], origin.sheet, origin.decimal_mark)
        # Where the decimal mark is a comma, spreadsheets expect semicolons.
        separator, mark = ";" if origin.decimal_mark == "," else ",", origin.decimal_mark
        header, lines = given.header, _given_lines(given, rows.row_numbers[order])
    else:
        inputs = (variable.name for variable in table_signature(run).inputs)
        header, lines = ["row", *inputs, *_target_names(run)], _kept_lines(output, rows, order)
    # The byte order mark tells Excel that this is UTF-8.
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    writer = csv.writer(text, delimiter=separator)
    writer.writerow(map(safe_cell, [*header, *(f"predicted {n}" for n in _target_names(run))]))
    for line, values in zip(lines, predicted, strict=True):
        cells = [as_text(output, value) for value in values.tolist()]
        cells = cells if classes_of(output) else [cell.replace(".", mark) for cell in cells]
        writer.writerow(map(safe_cell, [*line, *cells]))
    text.detach()


def _target_names(run: Run) -> Sequence[str]:
    output = table_signature(run).output
    return output.names if output.width > 1 else [run.details["target"]]


def _given_lines(given: Rows, numbers: Array) -> Iterator[Line]:
    is_kept = np.zeros(numbers[-1] + 1, bool)
    is_kept[numbers] = True
    return (cells for number, cells in given if number < len(is_kept) and is_kept[number])


def _kept_lines(output: Output, rows: Examples, order: Array) -> Iterator[Line]:
    for at in order:
        inputs = (repr(value).removesuffix(".0") for value in rows.inputs[at].tolist())
        targets = (as_text(output, value) for value in np.ravel(rows.targets[at]).tolist())
        yield [str(rows.row_numbers[at]), *inputs, *targets]
