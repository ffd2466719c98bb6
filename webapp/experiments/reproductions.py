"""Launching one of the paper's experiments, and reading its results back."""

from __future__ import annotations

import uuid
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError

from synth_engine.errors import PolicyscopeError
from synth_engine.experiments.results import Results
from synth_engine.experiments.settings import TITLES, Reproduction
from webapp.runs.launching import launch
from webapp.runs.models import Run

if TYPE_CHECKING:
    from django.contrib.auth.models import User

PROGRAMS_PER_STEP = 5

_RESULTS = TypeAdapter(Results)


def launch_reproduction(owner: User, reproduction: Reproduction, here: bool = False) -> Run:
    about: dict[str, Any] = {}
    if reproduction.experiment == "examples":
        steps = -(-reproduction.programs // PROGRAMS_PER_STEP)
    else:
        from synth_engine.experiments.imitation import ENV_ID, ORACLES, trials

        steps = 1 + len(trials(reproduction))
        about = {"env_id": ENV_ID, "oracle_name": ORACLES[reproduction.experiment]}
    return launch(
        owner,
        "reproduce",
        f"Paper · {TITLES[reproduction.experiment]}",
        here=here,
        settings=reproduction.model_dump(),
        planned_iterations=steps,
        **about,
    )


def results_of(run: Run) -> Results:
    """All that the run has stored so far."""
    steps = run.counted_iterations().values_list("data", flat=True)
    try:
        return sum(map(_RESULTS.validate_python, steps), Results())
    except ValidationError:
        raise PolicyscopeError("This run's results are damaged.") from None


def group_of(run: Run, method: str) -> uuid.UUID:
    """What ties one method's extractions to the experiment that made them."""
    return uuid.uuid5(uuid.NAMESPACE_OID, f"{run.pk} {run.created_at.timestamp()} {method}")
