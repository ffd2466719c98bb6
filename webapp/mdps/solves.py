"""Launching a solve, and reading back its MDP, its solution and the oracle that it makes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel

from synth_engine.arrays import Array
from synth_engine.envs.registry import TABLE_ID, find_spec
from synth_engine.envs.task import Task, make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.files import reading
from synth_engine.mdp import tiles
from synth_engine.mdp.environments import pack
from synth_engine.mdp.problems import Problem, Tabular, environment_problem, table_problem
from synth_engine.mdp.settings import Method, solve_settings
from synth_engine.mdp.termination import terminating_policy
from synth_engine.mdp.transitions import Transitions
from synth_engine.oracles.tabular import SolvedOracle, solved_oracle
from synth_engine.packing import Format
from synth_engine.records import Estimate
from synth_engine.tables.choices import concerning
from webapp.runs.launching import launch
from webapp.runs.models import Run

if TYPE_CHECKING:
    from django.contrib.auth.models import User

MDP_FILE, SOLUTION_FILE = "mdp", "solution"
SOLUTION = Format("This run's solution", "from this release", version=1)


@dataclass(frozen=True)
class Source:
    """An environment or, with `table`, a file of transitions that is called `name`."""

    name: str
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    resolution: int | None = None
    table: Transitions | None = None

    def problem(self) -> Problem:
        if self.table:
            return table_problem(self.table)
        return environment_problem(self.name, self.kwargs, self.resolution)


class SolveDetails(BaseModel):
    source: str
    resolution: int | None
    methods: list[Method]
    notes: list[str] = []


class Outcome(BaseModel):
    """How one method ended. The rest of its step is for the page's script alone."""

    method: Method
    converged: bool
    stop_reason: str
    sweeps: int
    improvements: int
    error_bound: float | None
    returns: dict[str, Estimate] = {}


def launch_solve(
    owner: User,
    source: Source,
    beside: Method | None = None,
    name: str = "",
    here: bool = False,
    **choices: Any,
) -> Run:
    """`choices` are those of `SolveSettings`. A second method, `beside`, is run for comparison."""
    with concerning("kwargs" if source.kwargs else "env"):
        problem = source.problem()
    if isinstance(problem, Tabular):
        # Compiling checks the table, so that a bad one is refused before anything is queued.
        with concerning("file"):
            problem.mdp  # noqa: B018
    if choices.get("gamma") is None:
        choices["gamma"] = problem.usual_gamma
    settings = solve_settings(**choices)
    if settings.gamma == 1:
        with concerning("gamma"):
            terminating_policy(problem.mdp)
    methods = [settings.method, *([beside] if beside not in (None, settings.method) else [])]
    env_id = "" if source.table else find_spec(source.name).id
    return launch(
        owner,
        "solve",
        name or f"{env_id or source.name} · γ = {settings.gamma:g}",
        files={MDP_FILE: source.table.to_bytes()} if source.table else {},
        here=here,
        env_id=env_id,
        env_kwargs=dict(source.kwargs),
        settings=settings.model_dump(),
        details=SolveDetails(
            source=env_id or source.name,
            resolution=None if isinstance(problem, Tabular) else problem.grid.resolution,
            methods=methods,
            notes=list(source.table.notes) if source.table else [],
        ).model_dump(),
        planned_iterations=len(methods),
    )


def source_of(run: Run) -> Source:
    table = None
    if not run.env_id:
        notes = tuple(run.details.get("notes", ()))
        table = replace(Transitions.from_bytes(run.read_file(MDP_FILE)), notes=notes)
    return Source(run.details["source"], run.env_kwargs, run.details["resolution"], table)


def pack_solution(values: Array, policy: Array) -> bytes:
    return SOLUTION.pack({}, {"values": values, "policy": policy.astype(np.uint8)})


def solution_of(run: Run, problem: Problem) -> tuple[Array, Array]:
    """The values and the policy that the run's first method came to."""
    if not run.iteration_count:
        raise PolicyscopeError("This run has no solution yet.")
    _, stored = SOLUTION.unpack(run.read_file(SOLUTION_FILE))
    with reading(SOLUTION.name, SOLUTION.expected):
        values, policy = stored["values"].astype(np.float64), stored["policy"].astype(np.int64)
    states = len(problem.codes) if isinstance(problem, Tabular) else problem.grid.states
    if not values.shape == policy.shape == (states,):
        raise PolicyscopeError("This run's solution does not fit its MDP. Solve it again.")
    return values, policy


def solved_oracle_of(run: Run) -> SolvedOracle:
    source, gamma = source_of(run), run.settings["gamma"]
    values, policy = solution_of(run, source.problem())
    if not run.iterations.get(index=0).data["converged"]:
        raise PolicyscopeError("This solve did not converge, so its policy is no oracle.")
    return solved_oracle(_task(source, gamma), gamma, values, policy, source.resolution)


def _task(source: Source, gamma: float) -> Task:
    if source.table:
        return make_task(TABLE_ID, {"table": pack(source.table), "gamma": gamma, "own_names": True})
    if source.name == tiles.NAME:
        return make_task(tiles.NAME, {**source.kwargs, "gamma": gamma})
    return make_task(source.name, source.kwargs)


def oracle_name(run: Run) -> str:
    return f"{'optimal' if run.env_id else run.details['source']} at γ = {run.settings['gamma']:g}"
