"""An experiment's results as the page and the command show them."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from synth_engine.experiments.results import error_by_iteration, figures
from webapp.experiments.reproductions import group_of, results_of
from webapp.runs.intervals import with_margin
from webapp.runs.models import Run


def report(run: Run, with_links: bool) -> dict[str, Any]:
    """`with_links` adds the path of each trial's own run, which only the owner may open."""
    results = results_of(run)
    methods = {group_of(run, trial.method): trial.method for trial in results.imitations}
    kept = Run.objects.filter(owner_id=run.owner_id, group__in=methods if with_links else [])
    paths = {
        (methods[own.group], own.settings.get("seed")): own.get_absolute_url()
        for own in kept.only("group", "settings").order_by("-id")
        if own.group
    }
    return {
        "figures": [figure._asdict() for figure in figures(results)],
        "recoveries": [
            asdict(trial) | {"relative_errors": trial.relative_errors}
            for trial in results.recoveries
        ],
        "error_by_iteration": error_by_iteration(results.recoveries),
        "baselines": list(map(asdict, results.baselines)),
        "imitations": [
            asdict(trial)
            | {
                "earned": with_margin(asdict(trial.earned)),
                "path": paths.get((trial.method, trial.seed)),
            }
            for trial in results.imitations
        ],
    }


def describe(run: Run) -> dict[str, Any]:
    return {"experiment": run.settings["experiment"]} | report(run, with_links=True)
