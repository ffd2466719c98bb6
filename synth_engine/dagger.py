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
    oracle: Oracle | None,
    dsl: Dsl,
    settings: Settings,
    checkpoint: bytes | None = None,
    should_stop: StopCheck = never_stop,
) -> Iterator[Iteration]:
    """Yield each iteration. Given one's `checkpoint`, go on from there with the same results."""
    kind = Extraction
    if settings.requirements or settings.vary:
        # Checking is slow to import, and only these runs need it.
        from synth_engine.steering.run import steered

        kind = steered(settings)
    run = kind(task, oracle, dsl, settings, checkpoint, should_stop)
    for rng in run.iterations():
        run.begin_iteration(rng)
        while run.search.has_work():
            run.label_new_episodes()
            candidates = run.search.propose(run.sample, rng)
            run.search.race(candidates, rng)
        yield run.finish_iteration()
