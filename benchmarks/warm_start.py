"""What Algorithm 3's warm start saves: the same networks, projected with and without it."""

from __future__ import annotations

import argparse
import time
from statistics import fmean

from synth_engine.envs.task import Task, make_task
from synth_engine.language.dsl import builtin_dsl
from synth_engine.oracles.base import Oracle
from synth_engine.projection import project
from synth_engine.records import never_stop
from synth_engine.settings import Settings, make_settings
from synth_engine.training.learner import Learner
from synth_engine.training.settings import make_training_settings

# Whether it starts from the previous program, and its rounds per projection.
ARMS = ((True, 1), (False, 1), (False, 4))
HEADER = ("Start", "Rounds", "Return", "Fidelity", "Tokens", "Programs scored", "CPU s")


def train_networks(task: Task, updates: int) -> list[Oracle]:
    learner, networks = Learner(task, make_training_settings(task)), []
    for update in range(updates):
        learner.update(update, never_stop)
        networks.append(learner.oracle())
    return networks


def follow(
    task: Task, networks: list[Oracle], search: Settings, warm: bool
) -> list[tuple[float, ...]]:
    """The figures of each projection after the first, which has nothing to start from."""
    program, figures = None, []
    for network in networks:
        began = time.process_time()
        record = project(task, network, builtin_dsl("control"), search, program if warm else None)
        assert record and record.best.test
        best, seconds = record.best, time.process_time() - began
        program = best.program
        figures.append((record.best.test.mean, best.fidelity, best.tokens, record.scored, seconds))
    return figures[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="Pendulum-v1")
    parser.add_argument("--goal", choices=("return", "fidelity"), default="return")
    parser.add_argument("--updates", type=int, default=4)
    parser.add_argument("--seeds", type=int, default=1, help="Of the search.")
    options = parser.parse_args()
    task = make_task(options.env)
    networks = train_networks(task, options.updates)
    # Load the kernels outside the timed part.
    follow(task, networks[:1], make_settings(iterations=1, goal=options.goal), False)

    print(f"{task.env_id}, goal {options.goal}: means over projections 2 to {options.updates}.\n")
    print(f"| {' | '.join(HEADER)} |\n|{' --- |' * len(HEADER)}")
    for warm, rounds in ARMS:
        figures = []
        for seed in range(options.seeds):
            search = make_settings(iterations=rounds, goal=options.goal, seed=seed, threads=1)
            figures += follow(task, networks, search, warm)
        earned, fidelity, tokens, scored, seconds = map(fmean, zip(*figures, strict=True))
        print(
            f"| {'previous program' if warm else 'scratch'} | {rounds} | {earned:.1f} | "
            f"{fidelity:.3f} | {tokens:.0f} | {scored:,.0f} | {seconds:.2f} |"
        )


if __name__ == "__main__":
    main()
