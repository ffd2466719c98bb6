"""A fit's results, for the terminal and the API."""

from __future__ import annotations

from typing import Any

from webapp.exports.writing import describe_search
from webapp.runs.models import Run
from webapp.tables.predictions import unknown_rows


def describe(run: Run) -> dict[str, Any]:
    result = describe_search(run)
    unknown = unknown_rows(run, result["front"][result["recommended"]]["program"])
    return result | {
        "kind": run.details["signature"]["output"]["kind"],
        "env": run.env_id or None,
        "left_out": dict(run.details["left_out"]),
        "notes": run.details.get("notes", []),
        "predictions": [{"row": row, "values": values} for row, values in unknown],
    }
