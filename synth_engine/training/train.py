"""Training an oracle: learn, measure, and keep the best network seen."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from synth_engine.envs.episodes import FIRST_TRAINING_SEED, play
from synth_engine.envs.policy import Policy
from synth_engine.envs.task import Task
from synth_engine.oracles.stored import store
from synth_engine.records import Estimate, StopCheck, never_stop
from synth_engine.training.checkpoints import CHECKPOINT
from synth_engine.training.learner import Learner
from synth_engine.training.settings import TrainingSettings


@dataclass(frozen=True)
class Progress:
    """One iteration of training. Pass `checkpoint` back to go on from here."""

    index: int
    # Environment steps so far.
    steps: int
    validation: Estimate
    best_return: float
    # Whether this iteration's network is the best so far.
    improved: bool
    seconds: float
    finished: str
    # The best network so far, in the stored form.
    oracle: bytes = field(repr=False)
    checkpoint: bytes = field(repr=False)


def train(
    task: Task,
    settings: TrainingSettings,
    checkpoint: bytes | None = None,
    should_stop: StopCheck = never_stop,
) -> Iterator[Progress]:
    """A stop discards the unfinished iteration, so that resuming gives the same network."""
    learner, done, best_return, best = Learner(task, settings), 0, -np.inf, b""
    if checkpoint:
        header, arrays = CHECKPOINT.unpack(checkpoint)
        done, best_return, best = header["done"], header["best_return"], arrays["best"].tobytes()
        learner.load(arrays)

    for index in range(done, settings.iterations):
        started = time.perf_counter()
        if not learner.update(index, should_stop):
            return
        oracle = learner.oracle()
        validation = validate(task, oracle.act, settings)
        # On a tie the later network wins: it has had longer to become robust.
        if improved := validation.mean >= best_return:
            best_return, best = validation.mean, store(oracle)

        header = {"done": index + 1, "best_return": best_return}
        yield Progress(
            index=index,
            steps=learner.steps,
            validation=validation,
            best_return=best_return,
            improved=improved,
            seconds=time.perf_counter() - started,
            finished="Trained for all its steps." if index + 1 == settings.iterations else "",
            oracle=best,
            checkpoint=CHECKPOINT.pack(
                header, learner.state() | {"best": np.frombuffer(best, np.uint8)}
            ),
        )


def validate(task: Task, policy: Policy, settings: TrainingSettings) -> Estimate:
    """The return on episodes that are the same every iteration, and never trained on."""
    seeds = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + settings.validation_episodes)
    return Estimate.of(play(task, policy, seeds).returns)
