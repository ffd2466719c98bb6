"""Policyscope from Python, with no Django, database or worker."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from synth_engine.api.arguments import (
    Reading,
    as_dsl,
    as_program,
    as_sheet,
    is_program,
    task_and_oracle,
)
from synth_engine.api.results import Evaluation, Program, Result, Solved
from synth_engine.envs.episodes import TEST_SEEDS, AnyPolicy, play, reporting_seeds
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import Task, as_task
from synth_engine.errors import PolicyscopeError
from synth_engine.files import read_file
from synth_engine.language.dsl import Dsl
from synth_engine.language.programs import read_program
from synth_engine.language.signature import Signature
from synth_engine.records import Estimate, Iteration
from synth_engine.settings import make_settings

Kwargs = Mapping[str, Any] | None
Watcher = Callable[[Iteration], object] | None


def extract(
    env: Any,
    oracle: Any = None,
    *,
    env_kwargs: Kwargs = None,
    dsl: str | Path | Dsl = "control",
    preset: str = "default",
    normalize: Any = None,
    output_reading: str | None = None,
    onnx_output: str | None = None,
    raw_observations: bool = False,
    batched: bool = False,
    on_iteration: Watcher = None,
    **settings: Any,
) -> Result:
    """Search for short programs that do an oracle's job.

    `env` is an id, an environment or a function that makes one. `oracle` is a built-in name, the
    path of an agent, a Stable-Baselines3 model, a torch module, or any function from an
    observation to an action (from rows to rows, if `batched`); `goal="return"` needs none.
    `settings` are the fields of `Settings`, on top of the preset.
    """
    from synth_engine import dagger

    language, chosen = as_dsl(dsl), make_settings(preset, **settings)
    if oracle is None and chosen.goal != "return":
        raise PolicyscopeError(
            f'The goal {chosen.goal} needs an oracle. Without one, pass goal="return".'
        )
    reading = Reading(normalize, output_reading, onnx_output, raw_observations, batched)
    task, teacher = task_and_oracle(env, env_kwargs, oracle, reading)
    records = dagger.extract(task, teacher, language, chosen)
    return _result(records, task.signature, language, task, on_iteration)


def evaluate(
    env: Any,
    program: Any,
    *,
    env_kwargs: Kwargs = None,
    dsl: str | Path | Dsl = "control",
    episodes: int = len(TEST_SEEDS),
    starts: str = "gymnasium",
    normalize: Any = None,
    output_reading: str | None = None,
    onnx_output: str | None = None,
    raw_observations: bool = False,
    batched: bool = False,
    threads: int = 1,
) -> Evaluation:
    """Play in Gymnasium, on seeds that no search trains or selects on.

    `program` is a program, its text, or anything that `extract` takes as an oracle.
    """
    seeds = reporting_seeds(episodes)
    reading = Reading(normalize, output_reading, onnx_output, raw_observations, batched)
    policy: AnyPolicy | None
    if is_program(program):
        reading.refuse("a program")
        task = as_task(env, env_kwargs)
        read = as_program(task, program, dsl)
        policy = ProgramPolicy(task, read.term, read.dsl)
    else:
        task, policy = task_and_oracle(env, env_kwargs, program, reading)
    if policy is None:
        raise PolicyscopeError("There is nothing to evaluate: pass a program or an agent.")
    returns = play(task, policy, seeds, starts, threads=threads).returns
    estimate = Estimate.of(returns)
    return Evaluation(estimate.mean, estimate.error, estimate.episodes, returns)


def read_policy(
    env: Any, text: str, *, env_kwargs: Kwargs = None, dsl: str | Path | Dsl = "control"
) -> Program:
    """A program for an environment, from a formula or an S-expression."""
    return as_program(as_task(env, env_kwargs), text, dsl)


def fit(
    table: Any,
    target: str | Sequence[str],
    *,
    kind: str | None = None,
    ignore: Collection[str] = (),
    decimal: str | None = None,
    sheet: str | None = None,
    episode: str | None = None,
    env: Any = None,
    env_kwargs: Kwargs = None,
    dsl: str | Path | Dsl = "control",
    preset: str = "default",
    on_iteration: Watcher = None,
    **settings: Any,
) -> Result:
    """Search for programs that predict the `target` columns from the others.

    `table` is the path of a CSV or TSV file or a workbook, a dict of columns, or a data frame. In
    a log, the column `episode` tells episodes apart. With `env`, the programs are its policies.
    """
    from synth_engine import examples
    from synth_engine.tables import make_table, read_table
    from synth_engine.tables.table import IGNORED

    language, chosen = as_dsl(dsl), make_settings(preset, **settings)
    if env is None and env_kwargs:
        raise PolicyscopeError("env_kwargs go with env.")
    task = None if env is None else as_task(env, env_kwargs)
    choices: dict[str, Any] = {"kind": kind, "ignore": ignore, "episode": episode, "task": task}
    if isinstance(table, str | Path):
        read = read_table(table, target, decimal=decimal, sheet=sheet, **choices)
    else:
        read = make_table(as_sheet(table), target, **choices)
    _warn(f"Left out {name}: {reason}." for name, reason in read.left_out if reason != IGNORED)
    _warn(read.notes)
    records = examples.fit(
        read.signature,
        read.inputs,
        read.targets,
        language,
        chosen,
        episodes=read.episodes,
        task=task,
    )
    return _result(records, read.signature, language, task, on_iteration)


def solve(
    source: str | Path,
    gamma: float,
    *,
    env_kwargs: Kwargs = None,
    resolution: int | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    ignore: Collection[str] = (),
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
        data, name = read_file(source), Path(source).name
        transitions = reading.read_transitions(data, name, decimal, ignore, sheet)
        _warn(note for note in transitions.notes if not note.startswith("Terminal,"))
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


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)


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
    if last.shortfall:
        warnings.warn(last.shortfall, stacklevel=3)
    return Result(front[last.recommended], front, tuple(iterations))
