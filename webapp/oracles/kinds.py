"""The two kinds of run that train a network. Each keeps its network as the run's oracle file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from synth_engine.records import Estimate, Iteration
from synth_engine.settings import Settings, make_settings
from synth_engine.training.settings import TrainingSettings, make_training_settings
from webapp.oracles.launching import ProjectionDetails
from webapp.runs.inputs import ORACLE_FILE, dsl_of, task_of, task_signature
from webapp.runs.registry import Kind, Step
from webapp.runs.searches import search_step

if TYPE_CHECKING:
    from synth_engine.records import StopCheck
    from webapp.runs.models import Run

_SHOWN = ("steps", "best_return", "improved", "seconds")


def _training_of(run: Run, iterations: int) -> TrainingSettings:
    """In a projection, the run's iterations are the updates of the network."""
    chosen = run.details["training"] if run.kind == "project" else run.settings
    updates = {"iterations": iterations, "seed": run.settings["seed"]}
    return make_training_settings(task_of(run), **chosen | updates)


def training_steps(run: Run, checkpoint: bytes | None, should_stop: StopCheck) -> Iterator[Step]:
    from synth_engine.oracles.stored import restore
    from synth_engine.training.train import train
    from webapp.oracles.results import trained

    task = task_of(run)
    settings = _training_of(run, run.settings["iterations"])
    for progress in train(task, settings, checkpoint, should_stop):
        step = Step(
            {name: getattr(progress, name) for name in _SHOWN} | asdict(progress.validation),
            progress.checkpoint,
            {
                "return": progress.best_return,
                "headline": f"best return {progress.best_return:.4g} in {progress.steps:,} steps",
            },
            progress.finished,
            {ORACLE_FILE: progress.oracle} if progress.improved else {},
        )
        if progress.finished:
            # Measured here, so that the transaction that saves it stays short.
            row = trained(run, restore(progress.oracle, task))
            step = replace(step, on_store=lambda _, row=row: row.save())  # type: ignore[misc]
        yield step


def projection_steps(run: Run, checkpoint: bytes | None, should_stop: StopCheck) -> Iterator[Step]:
    from synth_engine.projection import imitation_projection

    task, details = task_of(run), run.details
    training = _training_of(run, run.settings["iterations"])
    search = make_settings(**run.settings | {"iterations": details["rounds"]})
    for projection in imitation_projection(
        task, dsl_of(run), training, search, details["warm_start"], checkpoint, should_stop
    ):
        step = search_step(projection.record)
        data = step.data | {"steps": projection.steps}
        yield replace(step, data=data, files={ORACLE_FILE: projection.network})


TRAIN = Kind(
    "Training",
    training_steps,
    "webapp.oracles.run_views.training_page",
    result="webapp.oracles.results.describe_training",
    settings=TrainingSettings,
    step=Estimate,
    continuable=True,
    check_length=_training_of,
    uses_kernels=False,
)
PROJECT = Kind(
    "Imitation-projection",
    projection_steps,
    "webapp.oracles.run_views.projection_page",
    result="webapp.extractions.results.describe",
    settings=Settings,
    details=ProjectionDetails,
    step=Iteration,
    continuable=True,
    check_length=_training_of,
    signature=task_signature,
)
