"""How long environments take to compile, and how fast programs then play, beside Gymnasium.

    python -m benchmarks.models [--module FILE_OR_MODULE]... [--survey] [ID]...

`--survey` only says which of the modules' environments compile, and why not.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from synth_engine.envs import registry
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import Task, make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import builtin_dsl
from synth_engine.machine.grammar import stack_genes
from synth_engine.model import native
from synth_engine.model.compiling import model_of
from synth_engine.rollout.compiled import CompiledRollout
from synth_engine.search.space import ProgramSpace
from synth_engine.settings import make_settings

CLASSIC = ("Pendulum-v1", "CartPole-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Acrobot-v1")
BLOCKS, SECONDS = np.arange(16), 0.2


def program_for(task: Task) -> str:
    """A short program that reads the observation."""
    output = task.signature.output
    if output.is_choice:
        return (
            "(if (gt (add x1 (mul 0.3 x2)) 0) a1 a0)"
            if task.columns != 4
            else ("(if (gt (add x3 (mul 0.3 x4)) 0) a1 a0)")
        )
    parts = [
        f"(add (mul 0.01 x1) {np.clip(0.0, low, high)})"
        for low, high in zip(output.low, output.high, strict=True)
    ]
    return parts[0] if len(parts) == 1 else f"(tuple {' '.join(parts)})"


def per_second(work: Callable[[], int]) -> float:
    """The best of three rates, in CPU time."""
    rates = []
    for _ in range(3):
        done, started = 0, time.process_time()
        while (seconds := time.process_time() - started) < SECONDS / 3 or not done:
            done += work()
        rates.append(done / seconds)
    return max(rates)


def measure(env_id: str) -> str:
    task, dsl = make_task(env_id), builtin_dsl("control")
    started = time.process_time()
    model = model_of(task)
    read = time.process_time() - started
    if not model:
        return f"| {env_id} | {model} |"
    space = ProgramSpace(task.signature, dsl, make_settings())
    rollout, text = CompiledRollout(task, space, 0, model), program_for(task)
    with tempfile.TemporaryDirectory() as empty:
        usual, native.folder_of = native.folder_of, lambda _: type(usual(_))(empty)
        started = time.process_time()
        assert rollout.worlds.address
        emitted, native.folder_of = time.process_time() - started, usual
    genes = stack_genes([space.encode(text)] * 4, space.width)
    policy = ProgramPolicy(task, space.term(text), dsl)
    steps = len(genes) * int(rollout.record(policy, BLOCKS).lengths.sum())
    rollout.play(genes, BLOCKS)
    env, seeds = gym.make(env_id), iter(range(10**6))

    def compiled() -> int:
        rollout.play(genes, BLOCKS)
        return steps

    def stepped() -> int:
        act: Any = policy.start_one()
        (observation, _), done, count = env.reset(seed=next(seeds)), False, 0
        while not done:
            row = (
                gym.spaces.flatten(env.observation_space, observation)
                if isinstance(observation, dict)
                else observation
            )
            observation, _, terminated, truncated, _ = env.step(act(row.tolist()))
            done, count = terminated or truncated, count + 1
        return count

    fast, plain = per_second(compiled), per_second(stepped)
    operations = sum(bool(node.operands) for node in model.usual_step.nodes)
    return (
        f"| {env_id} | {operations:,} | {read:.2f} | {emitted:.2f} | {fast / 1e6:,.0f} "
        f"| {plain:,.0f} | {fast / plain:,.0f} |"
    )


def survey(env_id: str) -> str:
    try:
        model = model_of(make_task(env_id))
    except PolicyscopeError as error:
        return f"| {env_id} | Not a task: {error} |"
    return f"| {env_id} | {'Compiled' if model else model} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*")
    parser.add_argument("--module", action="append", default=[])
    parser.add_argument("--survey", action="store_true")
    options = parser.parse_args()
    known = set(registry.registered())
    os.environ[registry.MODULES_SETTING] = ",".join(options.module)
    added = [env_id for env_id in registry.registered() if env_id not in known]
    if options.survey:
        print("| Environment | Result |\n|---|---|")
    else:
        print("| Environment | Operations | Read and checked (s) | Machine code (s) ", end="")
        print("| Compiled (million steps/s) | Gymnasium (steps/s) | Times Gymnasium |")
        print("|---|--:|--:|--:|--:|--:|--:|")
    for env_id in options.ids or (added if options.survey else [*CLASSIC, *added]):
        print(survey(env_id) if options.survey else measure(env_id), flush=True)


if __name__ == "__main__":
    main()
