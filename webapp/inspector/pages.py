"""What the templates of the run and compare pages are given."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from synth_engine.analysis.traces import abilities
from synth_engine.analysis.trials import is_simulated, is_slow
from synth_engine.envs.episodes import TEST_SEEDS
from synth_engine.export import EXPORTS
from synth_engine.language.units import units
from synth_engine.model.compiling import model_of
from synth_engine.search.front import RULES
from webapp.forms.environment import as_field_values
from webapp.inspector import comparing, history
from webapp.inspector.wire import Json, action_space, as_formula, drawing_of
from webapp.runs.environments import title
from webapp.runs.inputs import dsl_of, has_oracle, starts_of, task_of
from webapp.runs.models import Run
from webapp.runs.programs import start_program
from webapp.runs.progress import progress

STARTS = {"gymnasium": "Gymnasium's starts", "paper": "the paper's starts"}
GOALS = {
    "match": "act like the {}, and keep its return.",
    "return": "earn the most return, as a controller of its own.",
    "fidelity": "copy the {}'s actions, whatever that earns.",
}


def run_context(run: Run, can_edit: bool) -> dict[str, Any]:
    is_fit = run.kind == "fit"
    goal = "fidelity" if is_fit else run.settings.get("goal", "return")
    imitated = "log" if is_fit else "oracle"
    goals = {name: meaning.format(imitated) for name, meaning in GOALS.items()}
    page: Json = {
        "run": run.pk,
        "imitated": imitated,
        "goal": goal,
        "has_oracle": has_oracle(run),
        "has_fidelity": has_oracle(run) or is_fit,
        "trains_oracle": run.kind == "project",
        "start_program": start_program(run),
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
        "goal": goals[goal],
        "goals": goals if has_oracle(run) else {goal: goals[goal]},
        "units": _units(run),
        "why_not_compiled": "" if (model := model_of(task_of(run))) else str(model),
        "environment": title(run.env_id, run.env_kwargs),
        "environment_query": urlencode(as_field_values(run.env_id, run.env_kwargs)),
        "exports": EXPORTS,
        "settings": comparing.settings_of(run),
    }


def compare_context(sides: Sequence[comparing.Contender], can_edit: bool) -> dict[str, Any]:
    addresses = [side.address for side in sides]
    listed = [
        {
            "letter": letter,
            "side": side,
            "others": addresses[:at] + addresses[at + 1 :],
            "environment": title(side.run.env_id, side.run.env_kwargs),
        }
        for at, (letter, side) in enumerate(zip(comparing.LETTERS, sides, strict=False))
    ]
    context = {
        "sides": listed,
        "addresses": addresses,
        "runs": list({side.run.pk: side.run for side in sides}.values()),
        "can_edit": can_edit,
        "has_room": len(sides) < len(comparing.LETTERS),
    }
    if len(sides) == 1 and sides[0].program:
        listed[0]["formula"] = as_formula(sides[0].program, task_of(sides[0].run).signature)
    if len(sides) < 2:
        return context
    page = {
        "task": _task(sides[0].run),
        "data_url": _without_question(reverse("inspector:compare_answer", args=["space"])),
        "has_fidelity": any(has_oracle(side.run) for side in sides),
        "query": {"side": addresses},
        "sides": [
            {"letter": letter, "label": side.label, "run": side.run.pk}
            for letter, side in zip(comparing.LETTERS, sides, strict=False)
        ],
    }
    return context | {"page": page, "differences": comparing.differing_settings(sides)}


def _units(run: Run) -> str:
    """What the program's value means."""
    output = task_of(run).signature.output
    if output.is_choice:
        return "The action to take:"
    scale = units(output, dsl_of(run))
    subject = output.names[0] if output.width == 1 else "Each action"
    ranges = set(zip(output.low, output.high, strict=True))
    bounds = (
        "[{:g},\N{NO-BREAK SPACE}{:g}]".format(*min(ranges)) if len(ranges) == 1 else "its bounds"
    )
    if scale.offset.any() or (scale.factor != 1).any():
        how = f"in this DSL's units: clipped to [-1, 1], then scaled to {bounds}"
    else:
        how = f"in the environment's units, {'rounded and ' * scale.whole}clipped to {bounds}"
    return f"{subject}, {how.replace('-', '−')}:"


def _task(run: Run) -> Json:
    task = task_of(run)
    able = abilities(task)
    return {
        "env": task.env_id,
        "starts": STARTS[starts_of(run)],
        "simulated": is_simulated(task),
        "is_slow": is_slow(task),
        "episodes": len(TEST_SEEDS),
        "drawing": drawing_of(task),
        "renders": able.renders,
        "has_bodies": able.has_bodies,
        "rate": able.rate,
        "inputs": [
            {"name": each.name, "symbol": each.symbol or each.name}
            for each in task.signature.inputs
        ],
        "actions": action_space(task),
    }


def _without_question(url: str) -> str:
    return url.removesuffix("space")
