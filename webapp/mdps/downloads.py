"""A solution as a CSV file, one row per state."""

from __future__ import annotations

import csv
import io
from itertools import product

from django.http import HttpResponse

from webapp.exports.attachments import text_attachment
from webapp.exports.cells import safe_cell
from webapp.mdps.report import describe
from webapp.runs.models import Run


def solution_csv(run: Run) -> HttpResponse:
    result = describe(run)
    if "axes" in result:
        heading, states = list(result["axes"]), list(product(*result["axes"].values()))
    else:
        heading, states = ["state"], [(safe_cell(name),) for name in result["states"]]
    actions = [safe_cell(name) for name in result["actions"]]
    terminal = set(result.get("terminal", ()))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*heading, "action", "value"])
    for index, state in enumerate(states):
        action = "" if index in terminal else actions[result["policy"][index]]
        writer.writerow([*state, action, result["values"][index]])
    return text_attachment(run, text.getvalue(), "csv", "text/csv")
