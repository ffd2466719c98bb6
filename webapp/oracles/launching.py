"""Launching training and imitation-projection: the same code for pages and commands."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import BaseModel

from synth_engine.envs.task import Task
from synth_engine.language.dsl import Dsl, dsl_text
from synth_engine.settings import Settings
from synth_engine.training.settings import TrainingSettings
from webapp.extractions.launching import refuse_what_must_fail
from webapp.runs.launching import launch
from webapp.runs.models import Run

if TYPE_CHECKING:
    from django.contrib.auth.models import User


# The settings of the search that a projection offers.
PROJECTION_SETTINGS = ("goal", "effort", "max_tokens", "start_program", "threads")


class ProjectionDetails(BaseModel):
    # But for its iterations and seed, which are among the run's settings.
    training: TrainingSettings
    # Of search, in one projection.
    rounds: int
    warm_start: bool


def launch_training(
    owner: User, task: Task, settings: TrainingSettings, name: str = "", here: bool = False
) -> Run:
    return launch(
        owner,
        "train",
        name or f"{settings.algorithm.upper()} on {task.env_id}",
        here=here,
        env_id=task.env_id,
        env_kwargs=dict(task.kwargs),
        settings=settings.model_dump(),
    )


def launch_projection(
    owner: User,
    task: Task,
    dsl: Dsl,
    training: TrainingSettings,
    search: Settings,
    warm_start: bool = True,
    name: str = "",
    here: bool = False,
) -> Run:
    """`search.iterations` is the number of rounds in one projection."""
    refuse_what_must_fail(task, True, dsl, search)
    details = ProjectionDetails(training=training, rounds=search.iterations, warm_start=warm_start)
    algorithm = training.algorithm.upper()
    return launch(
        owner,
        "project",
        name or f"{task.env_id} · {algorithm} with projection",
        here=here,
        env_id=task.env_id,
        env_kwargs=dict(task.kwargs),
        oracle_name=f"{algorithm} network",
        dsl_name=dsl.name,
        dsl_text=dsl_text(dsl),
        settings=search.model_dump() | {"iterations": training.iterations, "seed": training.seed},
        details=details.model_dump(exclude={"training": {"iterations", "seed"}}),
    )
