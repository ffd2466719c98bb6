"""Compiled rollouts against stepping Gymnasium, and a whole search on one thread and on two.

Given ids, it measures only those environments' rollouts.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import gymnasium as gym
import numpy as np

from benchmarks.scoring import least_seconds
from synth_engine.dagger import extract
from synth_engine.envs.task import Task, make_task
from synth_engine.export import EXPORTS
from synth_engine.language.dsl import builtin_dsl
from synth_engine.language.parsing import parse
from synth_engine.language.terms import count_tokens
from synth_engine.machine.grammar import stack_genes
from synth_engine.model.compiling import model_of
from synth_engine.oracles.loading import EXPERT, load_oracle
from synth_engine.records import Iteration
from synth_engine.rollout.compiled import CompiledRollout
from synth_engine.search.space import ProgramSpace
from synth_engine.settings import make_settings

PROGRAMS = {
    "Pendulum-v1": EXPERT,
    "CartPole-v1": "(if (gt (add x3 (mul 0.3 x4)) 0) a1 a0)",
    "MountainCar-v0": "(if (gt x2 0) a2 a0)",
    "MountainCarContinuous-v0": "(mul 0.2 (sign x2))",
    "Acrobot-v1": "(if (gt x5 0) a0 a2)",
}
THREAD_SEEDS = 3
COMPILED_EPISODES, STEPPED_EPISODES = 65_536, 30


def any_program(task: Task) -> str:
    """A threshold on a weighted sum, for each action."""
    output, last = task.signature.output, len(task.signature.inputs)
    test = f"(gt (add x1 (mul 0.3 x{last})) 0.1)"
    if task.discrete:
        return f"(if {test} a1 a0)"
    ends = zip(output.low, output.high, strict=True)
    parts = [f"(if {test} {low + (high - low) / 4:g} {(low + high) / 2:g})" for low, high in ends]
    return parts[0] if len(parts) == 1 else f"(tuple {' '.join(parts)})"


def step_gymnasium(task: Task, program: str) -> None:
    """Play the program's Python export, as its user would."""
    namespace: dict = {}
    exec(EXPORTS["python"].render(parse(program), task.signature, None), namespace)
    env, policy = gym.make(task.env_id), namespace["policy"]
    for seed in range(STEPPED_EPISODES):
        observation, done = env.reset(seed=seed)[0], False
        while not done:
            observation, _, terminated, truncated, _ = env.step(policy(observation))
            done = terminated or truncated


def rollouts(env_ids: Sequence[str]) -> None:
    print("| Environment | Operations | Compiling (s) | Tokens | Compiled episodes/s ", end="")
    print("| Gymnasium episodes/s | Times Gymnasium |\n|---|--:|--:|--:|--:|--:|--:|")
    for env_id in env_ids:
        task = make_task(env_id)
        program = PROGRAMS.get(env_id) or any_program(task)
        space = ProgramSpace(task.signature, builtin_dsl("control"), make_settings())
        started = time.process_time()
        if not (model := model_of(task)):
            print(f"| {env_id} | Not compiled: {model} |")
            continue
        rollout = CompiledRollout(task, space, 0, model)
        assert rollout.worlds.address
        compiling = time.process_time() - started
        genes = stack_genes([space.encode(program)], space.width)
        blocks = np.arange(COMPILED_EPISODES // rollout.block)
        fast = COMPILED_EPISODES / least_seconds(partial(rollout.play, genes, blocks))[0]
        plain = STEPPED_EPISODES / least_seconds(partial(step_gymnasium, task, program))[0]
        print(
            f"| {env_id} | {model.operations} | {compiling:.2f} | {count_tokens(parse(program))} "
            f"| {fast:,.0f} | {plain:,.0f} | {fast / plain:,.0f} |"
        )


def timed_run(goal: str, seed: int, threads: int) -> list[Iteration]:
    task, dsl = make_task("Pendulum-v1"), builtin_dsl("control")
    oracle = load_oracle("pendulum-td3", task)
    loading = make_settings(goal=goal, iterations=2, effort=0.1, seed=THREAD_SEEDS)
    list(extract(task, oracle, dsl, loading))
    return list(extract(task, oracle, dsl, make_settings(goal=goal, seed=seed, threads=threads)))


def threads() -> None:
    print("\n| Goal | Timed | One thread (s) | Two threads (s) | Speed-up | Same programs |")
    print("|---|---|--:|--:|--:|---|")
    # A process for each run, so that none finds its programs simplified already.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
        for goal in ("match", "fidelity"):
            pairs = [
                [processes.submit(timed_run, goal, seed, count).result() for count in (1, 2)]
                for seed in range(THREAD_SEEDS)
            ]
            same = "yes" if all(one[-1].front == two[-1].front for one, two in pairs) else "NO"
            # The last iteration also plays the test episodes, in Gymnasium on one thread.
            for timed, part in (
                ("the whole run", slice(None)),
                ("all but the last iteration", slice(-1)),
            ):
                seconds = [[sum(step.seconds for step in run[part]) for run in p] for p in pairs]
                one, two = np.mean(seconds, axis=0)
                print(f"| {goal} | {timed} | {one:.1f} | {two:.1f} | {one / two:.2f} | {same} |")


if __name__ == "__main__":
    rollouts(sys.argv[1:] or list(PROGRAMS))
    if not sys.argv[1:]:
        threads()
