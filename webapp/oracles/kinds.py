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


def training_steps(run: Run, checkpoint: bytes | None, should_stop: StopCheck) -> Iterator[Step]:
    from synth_engine.oracles.stored import restore
    from synth_engine.training.train import train
    from webapp.oracles import library

    task = task_of(run)
    settings = make_training_settings(task, **run.settings)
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
            row = library.prepare(run.owner, restore(progress.oracle, task), run.name)
            step = replace(step, on_store=lambda _, row=row: row.save())  # type: ignore[misc]
        yield step


def projection_steps(run: Run, checkpoint: bytes | None, should_stop: StopCheck) -> Iterator[Step]:
    from synth_engine.projection import imitation_projection

    # The run's iterations are the updates; each projection has `rounds` of its own.
    task, details = task_of(run), run.details
    updates = {"iterations": run.settings["iterations"], "seed": run.settings["seed"]}
    training = make_training_settings(task, **details["training"] | updates)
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
    settings=TrainingSettings,
    step=Estimate,
    continuable=True,
    uses_kernels=False,
)
PROJECT = Kind(
    "Imitation-projection",
    projection_steps,
    "webapp.oracles.run_views.projection_page",
    settings=Settings,
    details=ProjectionDetails,
    step=Iteration,
    continuable=True,
    signature=task_signature,
)
