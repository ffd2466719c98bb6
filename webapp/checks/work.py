"""Doing a check: as a job of its own, or as the last act of a search that had requirements."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from synth_engine.checking.requirements import Requirement, read_requirements
from synth_engine.checking.variation import variation_of
from synth_engine.errors import PolicyscopeError
from synth_engine.records import StopCheck, never_stop
from webapp.checks.models import Check
from webapp.runs.inputs import has_oracle, oracle_of, policy_of, task_of
from webapp.runs.models import Run
from webapp.runs.registry import Step

if TYPE_CHECKING:
    from synth_engine.checking.stress import Stress
    from synth_engine.oracles.base import Oracle

# With fewer, a mean's interval is wider than anything that a plot has to show.
_FEWEST_STRESS_EPISODES = 6


def job_steps(job: Run, should_stop: StopCheck) -> Iterator[Step]:
    """One step for each result, so that those finished outlast a Stop or a lost worker."""
    check = Check.objects.filter(job=job).select_related("run").first()
    if check is None:
        raise PolicyscopeError("The run that this job checked is gone.")
    for result in _results(check, should_stop):
        check.results = [*check.results, result]
        done = len(check.results) == job.planned_iterations
        keep = partial(_keep, check.pk, check.results)
        yield Step({}, finished="Checked." if done else "", on_store=keep)


def with_verdicts(run: Run, steps: Iterator[Step], should_stop: StopCheck) -> Iterator[Step]:
    """A search's steps. With the last, the verdicts on its recommended program are stored."""
    for step in steps:
        if step.finished and run.settings.get("requirements") and not should_stop():
            check = Check(
                run=run,
                what=Check.What.VERIFY,
                program=step.summary["program"],
                requirements=[
                    each.text for each in _requirements(run, run.settings["requirements"])
                ],
                vary=[[name, *ends] for name, ends in run.settings.get("vary", {}).items()],
            )
            check.results = list(_results(check, should_stop))
            step = replace(step, on_store=partial(_add, check))
        yield step


def stress_for(check: Check, oracle: Oracle | None, should_stop: StopCheck = never_stop) -> Stress:
    from synth_engine.checking.stress import EPISODES, stress_of

    run = check.run
    return stress_of(
        policy_of(run, check.program),
        oracle,
        _requirements(run, check.requirements),
        check.ranges,
        run.settings.get("starts", "gymnasium"),
        episodes=max(_FEWEST_STRESS_EPISODES, round(EPISODES * check.effort)),
        threads=run.settings.get("threads"),
        should_stop=should_stop,
    )


def _results(check: Check, should_stop: StopCheck) -> Iterator[dict[str, Any]]:
    """Those that the check does not have yet."""
    from synth_engine.checking.verdicts import Verdict
    from synth_engine.checking.verifying import EPISODES, verdicts

    run, done = check.run, len(check.results)
    oracle = oracle_of(run) if has_oracle(run) else None
    if check.what == Check.What.STRESS:
        return map(asdict, stress_for(check, oracle, should_stop).parts(done))
    found = verdicts(
        policy_of(run, check.program),
        _requirements(run, check.requirements)[done:],
        variation_of(task_of(run), check.ranges, run.settings.get("starts", "gymnasium")),
        oracle,
        effort=check.effort,
        episodes=max(2, round(EPISODES * check.effort)),
        threads=run.settings.get("threads"),
        should_stop=should_stop,
    )
    return map(Verdict.as_json, found)


def _requirements(run: Run, texts: list[str]) -> tuple[Requirement, ...]:
    return read_requirements(texts, task_of(run))


def _keep(pk: int, results: list[dict[str, Any]], job: Run) -> None:
    Check.objects.filter(pk=pk).update(results=results)


def _add(check: Check, run: Run) -> None:
    # The transaction may be tried again.
    check.pk = None
    check.save()
