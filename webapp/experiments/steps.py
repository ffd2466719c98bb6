"""An experiment as steps for the queue. It needs no checkpoint: each step stands alone."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from django.utils import timezone

from synth_engine.experiments.results import Results, figures
from synth_engine.experiments.settings import Reproduction, make_reproduction
from webapp.experiments.reproductions import PROGRAMS_PER_STEP, group_of, results_of
from webapp.runs.launching import versions
from webapp.runs.models import Checkpoint, Iteration, Run, Status
from webapp.runs.registry import Step
from webapp.runs.searches import search_step

if TYPE_CHECKING:
    from synth_engine.experiments.imitation import Trial
    from synth_engine.records import Iteration as Record
    from synth_engine.records import StopCheck

# One step's results, and what to store along with them.
Part = tuple[Results, Callable[[Run], None] | None]


def reproduction_steps(
    run: Run, checkpoint: bytes | None, should_stop: StopCheck
) -> Iterator[Step]:
    reproduction, so_far = make_reproduction(**run.settings), results_of(run)
    parts = _recovery_parts if reproduction.experiment == "examples" else _imitation_parts
    done = run.iteration_count
    for results, on_store in parts(reproduction, done, should_stop):
        so_far, done = so_far + results, done + 1
        headline = figures(so_far)[0]
        yield Step(
            data=asdict(results),
            summary={"headline": f"{headline.label} {headline.ours}"},
            finished="ran every trial" if done >= run.planned_iterations else "",
            on_store=on_store,
        )


def _recovery_parts(
    reproduction: Reproduction, done: int, should_stop: StopCheck
) -> Iterator[Part]:
    from synth_engine.experiments.recovery import recoveries
    from synth_engine.search.pool import Pool

    # Ten examples leave threads nothing to share.
    pool = Pool(1, should_stop)
    trials = recoveries(reproduction, done * PROGRAMS_PER_STEP, pool)
    while (batch := tuple(islice(trials, PROGRAMS_PER_STEP))) and not pool.interruption:
        yield Results(recoveries=batch), None


def _imitation_parts(
    reproduction: Reproduction, done: int, should_stop: StopCheck
) -> Iterator[Part]:
    from synth_engine.dagger import extract
    from synth_engine.envs.task import make_task
    from synth_engine.experiments import imitation
    from synth_engine.oracles.loading import load_oracle
    from synth_engine.oracles.stored import store

    task = make_task(imitation.ENV_ID)
    oracle = load_oracle(imitation.ORACLES[reproduction.experiment], task)
    if not done:
        yield Results(baselines=imitation.baselines(reproduction)), None
    for trial in imitation.trials(reproduction)[max(done - 1, 0) :]:
        records = list(extract(task, oracle, trial.dsl, trial.settings, None, should_stop))
        if should_stop():
            return
        summary = imitation.summarise(trial, records, reproduction)
        yield Results(imitations=(summary,)), partial(_keep, trial, records, store(oracle))


def _keep(trial: Trial, records: Sequence[Record], oracle: bytes, experiment: Run) -> None:
    """Store a trial as a finished extraction, which can be inspected and continued like any."""
    from synth_engine.language.dsl import dsl_text
    from webapp.runs.inputs import ORACLE_FILE

    steps, now = list(map(search_step, records)), timezone.now()
    run = Run.objects.create(
        owner_id=experiment.owner_id,
        kind="extract",
        name=f"Paper · {experiment.oracle_name} · {trial.method.lower()}",
        group=group_of(experiment, trial.method),
        env_id=experiment.env_id,
        oracle_name=experiment.oracle_name,
        dsl_name=trial.dsl.name,
        dsl_text=dsl_text(trial.dsl),
        settings=trial.settings.model_dump(),
        versions=versions(),
        status=Status.FINISHED,
        message=steps[-1].finished,
        planned_iterations=trial.settings.iterations,
        iteration_count=len(steps),
        summary=steps[-1].summary,
        seconds=sum(record.seconds for record in records),
        started_at=now,
        ended_at=now,
    )
    run.write_file(ORACLE_FILE, oracle)
    Checkpoint.objects.create(run=run, data=steps[-1].checkpoint)
    Iteration.objects.bulk_create(
        Iteration(run=run, index=index, data=step.data) for index, step in enumerate(steps)
    )
