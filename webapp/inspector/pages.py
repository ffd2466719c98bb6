"""What the templates of the run and compare pages are given."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from django.urls import reverse

from synth_engine.analysis.traces import abilities
from synth_engine.analysis.trials import trial_seeds
from synth_engine.export import EXPORTS
from synth_engine.search.front import RULES
from webapp.inspector import comparing, history
from webapp.inspector.subjects import starts_of
from webapp.inspector.wire import Json, action_space
from webapp.runs.extraction import task_of
from webapp.runs.models import Run
from webapp.runs.progress import progress

STARTS = {"gymnasium": "Gymnasium's starts", "paper": "the paper's starts"}


def run_context(run: Run, can_edit: bool) -> dict[str, Any]:
    goal = run.settings.get("goal", "return")
    page = {
        "run": run.pk,
        "goal": goal,
        "trains_oracle": run.kind == "project",
        "task": _task(run),
        "data_url": _without_question(reverse("inspector:answer", args=[run.pk, "space"])),
        "progress": progress(run),
        "saved": history.saved_edits(run),
    }
    if can_edit:
        actions = ("read", "save", "forget", "search")
        page["urls"] = {name: reverse(f"inspector:{name}", args=[run.pk]) for name in actions}
        page["urls"]["compare"] = reverse("inspector:compare")
    return {
        "run": run,
        "can_edit": can_edit,
        "page": page,
        "rule": RULES[goal],
        "exports": EXPORTS,
        "settings": comparing.settings_of(run),
    }


def compare_context(sides: Sequence[comparing.Contender], can_edit: bool) -> dict[str, Any]:
    addresses = [side.address for side in sides]
    listed = [
        {"letter": letter, "side": side, "others": addresses[:at] + addresses[at + 1 :]}
        for at, (letter, side) in enumerate(zip(comparing.LETTERS, sides, strict=False))
    ]
    context = {
        "sides": listed,
        "addresses": addresses,
        "runs": list({side.run.pk: side.run for side in sides}.values()),
        "can_edit": can_edit,
        "has_room": len(sides) < len(comparing.LETTERS),
    }
    if len(sides) < 2:
        return context
    page = {
        "task": _task(sides[0].run),
        "data_url": _without_question(reverse("inspector:compare_answer", args=["space"])),
        "query": {"side": addresses},
        "sides": [
            {"letter": letter, "label": side.label, "run": side.run.pk}
            for letter, side in zip(comparing.LETTERS, sides, strict=False)
        ],
    }
    return context | {"page": page, "differences": comparing.differing_settings(sides)}


def _task(run: Run) -> Json:
    task = task_of(run)
    able = abilities(task)
    return {
        "env": task.env_id,
        "starts": STARTS[starts_of(run)],
        "simulated": bool(task.simulator),
        "episodes": len(trial_seeds(task)),
        "renders": able.renders,
        "rate": able.rate,
        "inputs": [
            {"name": each.name, "symbol": each.symbol or each.name}
            for each in task.signature.inputs
        ],
        "actions": action_space(task),
    }


def _without_question(url: str) -> str:
    return url.removesuffix("space")
