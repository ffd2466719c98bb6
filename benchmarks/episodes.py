"""What episodes in Gymnasium cost beyond the environment, and how they spread over processes.

    python -m benchmarks.episodes [--steps N] [--threads N] [ENV ...]

The plain loop replays the same actions in `gym.make`, so it pays for no policy at all.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable

import gymnasium as gym
import numpy as np

from synth_engine.envs.episodes import Episodes, play, play_many
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import Task, make_task
from synth_engine.language.programs import read_program

ENVIRONMENTS = ("CartPole-v1", "LunarLander-v3", "BipedalWalker-v3", "Hopper-v5", "HalfCheetah-v5")
SEEDS = range(4)


def linear_policy(task: Task, rng: np.random.Generator) -> ProgramPolicy:
    """Four random terms for each output."""

    def terms() -> str:
        inputs = rng.integers(1, task.columns + 1, 4)
        return " + ".join(f"{rng.normal():.3f} * x{index}" for index in inputs)

    outputs = ", ".join(terms() for _ in range(task.signature.output.width))
    text = f"if {outputs} > 0 then a1 else a0" if task.discrete else f"({outputs})"
    return ProgramPolicy(task, read_program(text, task.signature))


def replay(task: Task, played: list[Episodes]) -> None:
    env = gym.make(task.env_id)
    for episodes in played:
        for index, seed in enumerate(SEEDS):
            env.reset(seed=seed)
            for action in episodes.actions[episodes.rows(index)]:
                env.step(action)


def seconds(work: Callable[[], object], clock: Callable[[], float]) -> float:
    began = clock()
    work()
    return clock() - began


def report(task: Task, least_steps: int, threads: int) -> str:
    rng, policies, played, steps = np.random.default_rng(0), [], [], 0
    while steps < least_steps:
        policies.append(linear_policy(task, rng))
        played.append(play(task, policies[-1], SEEDS, record=True))
        steps += int(played[-1].lengths.sum())
    plain = seconds(lambda: replay(task, played), time.process_time)
    ours = seconds(lambda: play_many(task, policies, SEEDS), time.process_time)
    # The first batch starts the processes.
    spread = min(
        seconds(lambda: play_many(task, policies, SEEDS, threads=threads), time.perf_counter)
        for _ in range(2 if threads > 1 else 1)
    )
    return (
        f"| {task.env_id} | {1e6 * plain / steps:.1f} | {1e6 * ours / steps:.1f} | "
        f"{ours / spread:.2f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("environments", nargs="*", default=ENVIRONMENTS)
    parser.add_argument("--steps", type=int, default=40_000)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    print(f"| Environment | Plain loop, µs a step | With a program | Speed-up on {args.threads} |")
    print("|---|--:|--:|--:|")
    for env_id in args.environments:
        print(report(make_task(env_id), args.steps, args.threads), flush=True)


if __name__ == "__main__":
    main()
