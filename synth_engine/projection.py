"""Algorithm 3, imitation-projection: train a network and keep a program that follows it.

    for j = 1, …, J
        π_j ← Update(π_{j−1})
        p_j ← Project(π_j, p_init = p_{j−1})

Update is one iteration of TD3 or PPO, and Project is Algorithm 2.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from synth_engine.dagger import extract
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import Task
from synth_engine.language.diff import edits_between
from synth_engine.language.dsl import Dsl
from synth_engine.language.programs import read_program
from synth_engine.oracles.base import Oracle
from synth_engine.oracles.stored import store
from synth_engine.records import Edit, Iteration, StopCheck, never_stop
from synth_engine.settings import Settings
from synth_engine.training.checkpoints import CHECKPOINT
from synth_engine.training.learner import Learner
from synth_engine.training.settings import TrainingSettings
from synth_engine.training.train import validate


@dataclass(frozen=True)
class Projection:
    """One j. The record's `oracle_validation` is π_j's return, and its best entry is p_j."""

    record: Iteration
    # Environment steps of training so far.
    steps: int
    # π_j, in the stored form.
    network: bytes = field(repr=False)


def imitation_projection(
    task: Task,
    dsl: Dsl,
    training: TrainingSettings,
    search: Settings,
    warm_start: bool = True,
    checkpoint: bytes | None = None,
    should_stop: StopCheck = never_stop,
) -> Iterator[Projection]:
    """J is `training.iterations`, and p_0 is `search.start_program`.

    `search` is the budget of one projection. Without `warm_start`, each starts again from p_0.
    """
    learner, done, program = Learner(task, training), 0, search.start_program
    if checkpoint:
        header, arrays = CHECKPOINT.unpack(checkpoint)
        done, program = header["done"], header["program"]
        learner.load(arrays)

    for j in range(done, training.iterations):
        started, previous = time.perf_counter(), program

        if not learner.update(j, should_stop):
            return
        network = learner.oracle()
        start = previous if warm_start else search.start_program
        record = project(task, network, dsl, search, start, should_stop)
        if record is None:
            return
        program = record.best.program

        if not should_stop():
            record = _with_returns(record, task, dsl, network, training)
        record = replace(
            record,
            index=j,
            edits=_edits(previous, program, task, dsl),
            seconds=time.perf_counter() - started,
            finished="All updates are done." if j + 1 == training.iterations else "",
            checkpoint=CHECKPOINT.pack({"done": j + 1, "program": program}, learner.state()),
        )
        yield Projection(record, learner.steps, store(network))


def project(
    task: Task,
    network: Oracle,
    dsl: Dsl,
    search: Settings,
    start: str | None,
    should_stop: StopCheck = never_stop,
) -> Iteration | None:
    """Algorithm 2's last record, with the work of all its rounds. None if stopped before one."""
    settings = search.model_copy(update={"start_program": start})
    rounds = list(extract(task, network, dsl, settings, None, should_stop))
    if not rounds:
        return None
    return replace(
        rounds[-1],
        scored=sum(each.scored for each in rounds),
        episodes=sum(each.episodes for each in rounds),
        seconds=sum(each.seconds for each in rounds),
        new_states=rounds[0].new_states,
    )


def _with_returns(
    record: Iteration, task: Task, dsl: Dsl, network: Oracle, training: TrainingSettings
) -> Iteration:
    """A search for fidelity saves its episodes where they are dear, but both curves need them."""
    if record.best.validation:
        return record
    program = ProgramPolicy(task, read_program(record.best.program, task.signature, dsl), dsl)
    front = list(record.front)
    front[record.recommended] = replace(record.best, validation=validate(task, program, training))
    earned = validate(task, network.act, training)
    return replace(record, front=tuple(front), oracle_validation=earned)


def _edits(previous: str | None, program: str, task: Task, dsl: Dsl) -> tuple[Edit, ...]:
    before = read_program(previous, task.signature, dsl) if previous else None
    return edits_between(before, read_program(program, task.signature, dsl))
