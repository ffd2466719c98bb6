"""The paper's Algorithm 2: extract a program from an oracle by dataset aggregation."""

from __future__ import annotations

from collections.abc import Iterator

from synth_engine.envs.task import Task
from synth_engine.extraction.run import Extraction
from synth_engine.language.dsl import Dsl
from synth_engine.oracles.base import Oracle
from synth_engine.records import Iteration, StopCheck, never_stop
from synth_engine.settings import Settings


def extract(
    task: Task,
    oracle: Oracle,
    dsl: Dsl,
    settings: Settings,
    checkpoint: bytes | None = None,
    should_stop: StopCheck = never_stop,
) -> Iterator[Iteration]:
    """Yield each iteration. Given one's `checkpoint`, go on from there with the same results."""
    run = Extraction(task, oracle, dsl, settings, checkpoint, should_stop)
    for rng in run.iterations():
        if run.is_first:
            run.states.begin(run.visit(oracle.act, settings.oracle_episodes, rng))
        else:
            visited = run.visit(run.previous_program(rng), settings.program_episodes, rng)
            run.states.aggregate(visited, keep_earlier=settings.aggregate == "all")
        dataset = run.label(rng)
        front = run.search(dataset, rng)
        yield run.finish_iteration(front, dataset)
