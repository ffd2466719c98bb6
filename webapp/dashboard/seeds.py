"""Runs that differ only in their seed, summarised together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from synth_engine.records import Estimate
from webapp.runs.models import Run, Status

FIGURES = {
    "return": "Return",
    "oracle_return": "The oracle's return",
    "tokens": "Tokens",
    "fidelity": "Fidelity",
}


@dataclass(frozen=True)
class Spread:
    mean: float
    margin: float
    median: float
    low: float
    high: float


@dataclass(frozen=True)
class SeedSummary:
    first: Run
    seeds: int
    finished: int
    is_active: bool
    # By label.
    figures: dict[str, Spread]
    distinct_programs: int


def spreads(runs: Sequence[Run]) -> dict[str, Spread]:
    """Over the finished runs, since the others have no test return."""
    summaries, found = [run.summary for run in runs if run.status == Status.FINISHED], {}
    for name in FIGURES:
        if values := [each[name] for each in summaries if each.get(name) is not None]:
            estimate = Estimate.of(np.array(values))
            reach = estimate.margin
            found[name] = Spread(estimate.mean, reach, median(values), min(values), max(values))
    return found


def summarise(runs: Sequence[Run]) -> SeedSummary:
    finished = [run for run in runs if run.status == Status.FINISHED]
    return SeedSummary(
        first=runs[0],
        seeds=len(runs),
        finished=len(finished),
        is_active=any(run.is_active for run in runs),
        figures={FIGURES[name]: spread for name, spread in spreads(runs).items()},
        distinct_programs=len({run.summary.get("program") for run in finished}),
    )
