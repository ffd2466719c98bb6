"""The results of a search for a policy, for the terminal and the API."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from webapp.checks.reading import latest, unchecked_lines
from webapp.exports.writing import describe_search
from webapp.runs.models import Run


def describe(run: Run) -> dict[str, Any]:
    last = asdict(run.iterations.latest("index").record)
    best = last["front"][last["recommended"]]
    check = latest(run, "verify", best["program"])
    returns = {"validation": last["oracle_validation"], "test": last["oracle_test"]}
    return describe_search(run) | {
        "env": run.env_id,
        "env_kwargs": run.env_kwargs,
        "oracle": {"name": run.oracle_name} | returns if run.oracle_name else None,
        "requirements": check.results if check else [],
        "unchecked": unchecked_lines(run, best["program"]),
        "shortfall": last["shortfall"],
        "played_in": last["played_in"],
    }
