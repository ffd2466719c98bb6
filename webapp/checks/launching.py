"""Starting and stopping checks: the same code for the page and the HTTP API."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from django.db import transaction

from synth_engine import limits
from synth_engine.checking.requirements import read_requirements
from synth_engine.checking.variation import variation_of
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.language.printing import sexpr
from synth_engine.language.programs import read_program
from webapp.checks.models import Check
from webapp.checks.work import stress_for
from webapp.runs import launching
from webapp.runs.inputs import dsl_of, starts_of, task_of
from webapp.runs.models import ACTIVE, Run
from webapp.runs.programs import INSPECTABLE_RUNS

# A run keeps so many checks. The oldest then make room.
KEPT_CHECKS = 50


def launch_check(
    run: Run,
    what: str,
    program: str,
    requirements: Iterable[str] = (),
    vary: Mapping[str, Sequence[float]] | None = None,
    effort: float = 1.0,
) -> Check:
    """Queue the check of a program, given in any spelling. One already under way for it stops."""
    if not INSPECTABLE_RUNS.filter(pk=run.pk).exists():
        raise PolicyscopeError(f"Run {run.pk} has no programs that drive an environment.")
    if what not in Check.What.values:
        raise PolicyscopeError(f"A check is one of: {', '.join(Check.What.values)}.")
    if not 0 < effort <= limits.EFFORT:
        raise LimitError(f"The effort must be above 0 and at most {limits.EFFORT:g}.")
    task = task_of(run)
    texts = [each.text for each in read_requirements(requirements, task)]
    if what == Check.What.VERIFY and not texts:
        raise PolicyscopeError("There is nothing to check: write at least one requirement.")
    variation_of(task, vary, starts_of(run))
    check = Check(
        run=run,
        what=what,
        program=sexpr(read_program(program, task.signature, dsl_of(run))),
        requirements=texts,
        vary=[[name, *map(float, ends)] for name, ends in (vary or {}).items()],
        effort=effort,
    )
    parts = len(texts) if what == Check.What.VERIFY else len(stress_for(check, oracle=None))
    with transaction.atomic():
        for earlier in run.checks.filter(what=what, program=check.program, job__status__in=ACTIVE):
            stop_check(earlier)
        check.job = launching.launch(
            run.owner,
            "check",
            f"Check of {run.name}",
            env_id=run.env_id,
            env_kwargs=run.env_kwargs,
            planned_iterations=parts,
        )
        check.save()
        for old in run.checks.all()[KEPT_CHECKS:]:
            old.delete()
    return check


def stop_check(check: Check) -> None:
    """What it has finished is kept."""
    if check.job:
        launching.stop(check.job)
