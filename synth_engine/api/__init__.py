"""Policyscope from Python, with no Django, database or worker."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from synth_engine.api.arguments import as_dsl, as_oracle, as_sheet
from synth_engine.api.results import Evaluation, Program, Result, Solved
from synth_engine.envs.episodes import TEST_SEEDS, play, reporting_seeds
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import Task, make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.files import read_file
from synth_engine.language.dsl import Dsl
from synth_engine.language.programs import read_program
from synth_engine.language.signature import Signature
from synth_engine.oracles.base import Oracle
from synth_engine.oracles.loading import load_oracle
from synth_engine.records import Estimate, Iteration
from synth_engine.settings import make_settings
from synth_engine.tables import make_table, read_table
from synth_engine.tables.table import IGNORED

Kwargs = Mapping[str, Any] | None
Watcher = Callable[[Iteration], object] | None


def extract(
    env: str,
    oracle: Any,
    *,
    env_kwargs: Kwargs = None,
    dsl: str | Path | Dsl = "control",
    preset: str = "default",
    normalize: str | Path | None = None,
    output_reading: str | None = None,
    raw_observations: bool = False,
    batched: bool = False,
    on_iteration: Watcher = None,
    **settings: Any,
) -> Result:
    """Search for short programs that do an oracle's job.

    `oracle` is a built-in name, the path of an agent, a Stable-Baselines3 model, or any function
    from an observation to an action (from rows to rows, if `batched`). `settings` are the fields
    of `Settings`, on top of the preset.
    """
    from synth_engine import dagger

    task, language, chosen = (
        make_task(env, env_kwargs),
        as_dsl(dsl),
        make_settings(preset, **settings),
    )
    if isinstance(oracle, str | Path):
        teacher: Oracle = load_oracle(oracle, task, normalize, output_reading, raw_observations)
    elif normalize or output_reading:
        raise PolicyscopeError("Statistics and an output reading go with an agent's file.")
    else:
        teacher = as_oracle(oracle, task, batched)
    records = dagger.extract(task, teacher, language, chosen)
    return _result(records, task.signature, language, task, on_iteration)


def evaluate(
    env: str,
    program: str | Program,
    *,
    env_kwargs: Kwargs = None,
    dsl: str | Path | Dsl = "control",
    episodes: int = len(TEST_SEEDS),
    starts: str = "gymnasium",
) -> Evaluation:
    """Play a program in Gymnasium, on seeds that no search trains or selects on."""
    seeds = reporting_seeds(episodes)
    if isinstance(program, Program):
        dsl, program = program.dsl, program.text
    read = read_policy(env, program, env_kwargs=env_kwargs, dsl=dsl)
    task = make_task(env, env_kwargs)
    returns = play(task, ProgramPolicy(task, read.term, read.dsl), seeds, starts).returns
    estimate = Estimate.of(returns)
    return Evaluation(estimate.mean, estimate.error, estimate.episodes, returns)


def read_policy(
    env: str, text: str, *, env_kwargs: Kwargs = None, dsl: str | Path | Dsl = "control"
) -> Program:
    """A program for an environment, from a formula or an S-expression."""
    task, language = make_task(env, env_kwargs), as_dsl(dsl)
    return Program(read_program(text, task.signature, language), task.signature, language, task)


def fit(
    table: Any,
    target: str,
    *,
    kind: str | None = None,
    ignore: Collection[str] = (),
    decimal: str | None = None,
    dsl: str | Path | Dsl = "control",
    preset: str = "default",
    on_iteration: Watcher = None,
    **settings: Any,
) -> Result:
    """Search for programs that predict the column `target` from the others.

    `table` is the path of a CSV or TSV file, a dict of columns, or a data frame.
    """
    from synth_engine import examples

    language, chosen = as_dsl(dsl), make_settings(preset, **settings)
    if isinstance(table, str | Path):
        read = read_table(table, target, kind=kind, ignore=ignore, decimal=decimal)
    else:
        read = make_table(as_sheet(table), target, kind=kind, ignore=ignore)
    for name, reason in read.left_out:
        if reason != IGNORED:
            warnings.warn(f"Left out {name}: {reason}.", stacklevel=2)
    records = examples.fit(read.signature, read.inputs, read.targets, language, chosen)
    return _result(records, read.signature, language, None, on_iteration)


def solve(
    source: str | Path,
    gamma: float,
    *,
    env_kwargs: Kwargs = None,
    resolution: int | None = None,
    decimal: str | None = None,
    **settings: Any,
) -> Solved:
    """The optimal values and policy of an environment, or of a file of transitions."""
    from synth_engine.mdp import problems, reading, solving
    from synth_engine.mdp.settings import solve_settings

    chosen = solve_settings(gamma=gamma, **settings)
    problem: problems.Problem
    if isinstance(source, Path) or Path(source).is_file():
        if env_kwargs or resolution is not None:
            raise PolicyscopeError("Keyword arguments and a resolution go with an environment.")
        transitions = reading.read_transitions(read_file(source), Path(source).name, decimal)
        problem = problems.table_problem(transitions)
    else:
        problem = problems.environment_problem(source, env_kwargs, resolution)
    found = solving.solve(problem.mdp, chosen)
    return Solved(
        found.values,
        found.policy,
        found.converged,
        problem.mdp.start_value(found.values),
        problem.mdp.state_names,
        problem.action_names,
    )


def _result(
    records: Iterable[Iteration], signature: Signature, dsl: Dsl, task: Task | None, watch: Watcher
) -> Result:
    iterations = []
    for record in records:
        if watch:
            watch(record)
        # A checkpoint holds the whole dataset, so a long run's would fill the memory.
        iterations.append(replace(record, checkpoint=b""))
    last = iterations[-1]
    front = tuple(
        Program(read_program(entry.program, signature, dsl), signature, dsl, task, entry)
        for entry in last.front
    )
    return Result(front[last.recommended], front, tuple(iterations))
