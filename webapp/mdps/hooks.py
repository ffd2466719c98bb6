"""The ground truth that the pages of an extraction show beside its programs."""

from __future__ import annotations

from dataclasses import asdict
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from django.db import transaction

from synth_engine.arrays import Array
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import Task
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.mdp.grid import can_grid
from synth_engine.mdp.playable import has_choice
from synth_engine.mdp.problems import tabular_problem
from synth_engine.oracles.stored import restore
from synth_engine.oracles.tabular import SolvedOracle, optimal_oracle
from webapp.mdps.models import BestKnown
from webapp.mdps.solves import Source, launch_solve
from webapp.runs.inputs import dsl_of, has_oracle, oracle_of, task_of
from webapp.runs.models import Run, Status

if TYPE_CHECKING:
    from synth_engine.language.terms import Term

Json = dict[str, Any]

GRID_NOTE = (
    "What the optimal policy of a grid over the state space earns in Gymnasium, on the test "
    "episodes. The true optimum may be a little higher."
)
EXACT_NOTE = "The highest mean return that any policy can earn within the time limit."


def ground_truth(run: Run, start: bool) -> Json | None:
    """The best return for the run's task. `start` allows queueing the job that computes it."""
    task = task_of(run)
    if can_grid(task):
        return _best_known(run, task, start) | {"label": "grid approximation"}
    if not _solution(run):
        return None
    from synth_engine.analysis.regret import best_possible_return

    best = best_possible_return(task)
    return {"status": "ready", "best_return": best, "label": "exact", "note": EXACT_NOTE}


def regret(run: Run, observations: Array, actions: Array) -> Array | None:
    best = _solution(run)
    if not best:
        return None
    return np.where(has_choice(best.task, observations), best.regret(observations, actions), np.nan)


def exact_value(run: Run, term: Term) -> Json | None:
    """On a tabular task, the value of a program without definitions."""
    task = task_of(run)
    if can_grid(task) or not (best := _solution(run)):
        return None
    from synth_engine.analysis.regret import exact_value

    policy = ProgramPolicy(task, term, dsl_of(run))
    if policy.has_memory:
        # Its action is no function of the state, so no linear system gives its value.
        return None
    exact = exact_value(best, policy)
    note = "" if exact.value is not None else "This program may never end its episode."
    return asdict(exact) | {"note": note}


def _best_known(run: Run, task: Task, start: bool) -> Json:
    row = BestKnown.objects.defer("oracle").select_related("run").filter(pk=task.key).first()
    if start and (not row or _needs_solve(row, run.owner_id)):
        try:
            row = _start(run, task)
        except LimitError as error:
            return {"status": "failed", "best_return": None, "note": str(error)}
    if row and row.returns:
        earned = row.returns[run.settings.get("starts", "gymnasium")]
        return {"status": "ready", "best_return": earned["mean"], "note": GRID_NOTE}
    if row and row.run and not row.run.is_active:
        note = "The solve that computes it did not finish. Delete that run to try again."
        return {"status": "failed", "best_return": None, "note": note}
    return {"status": "pending", "best_return": None, "note": "Solving a grid over this task."}


def _needs_solve(row: BestKnown, owner_id: int) -> bool:
    """Whoever stops the solve goes without its result. Nobody else does."""
    solve = row.run
    is_given_up = not solve or (solve.status == Status.STOPPED and solve.owner_id != owner_id)
    return is_given_up and not row.returns


def _start(run: Run, task: Task) -> BestKnown:
    with transaction.atomic():
        BestKnown.objects.get_or_create(pk=task.key)
        row = BestKnown.objects.select_for_update().defer("oracle").get(pk=task.key)
        if _needs_solve(row, run.owner_id):
            source, name = Source(task.env_id, task.kwargs), f"{task.env_id} · best known return"
            row.run = launch_solve(run.owner, source, name=name)
            row.save(update_fields=["run"])
    return row


def _solution(run: Run) -> SolvedOracle | None:
    task = task_of(run)
    try:
        if can_grid(task):
            return _stored_solution(task)
        if not tabular_problem(task):
            return None
        # Against a solved oracle, optimal means at that oracle's γ.
        oracle = oracle_of(run) if has_oracle(run) else None
        return _solve(task, oracle.gamma if isinstance(oracle, SolvedOracle) else None)
    except (BestKnown.DoesNotExist, PolicyscopeError):
        return None


_solve = lru_cache(maxsize=16)(optimal_oracle)


@lru_cache(maxsize=8)
def _stored_solution(task: Task) -> Any:
    stored = BestKnown.objects.exclude(oracle=None).values_list("oracle", flat=True)
    return restore(bytes(stored.get(pk=task.key) or b""), task)
