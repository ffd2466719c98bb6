"""One run of one method on one agent, as a record that goes in the results file."""

from __future__ import annotations

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.peers.arena import (
    ERROR_SIZES,
    ROUND_SEEDS,
    SIZES,
    VARIANT_SEEDS,
    Arena,
    Candidate,
)
from benchmarks.peers.learners import Examples, Learner
from synth_engine.arrays import Array
from synth_engine.envs.episodes import FIRST_TRAINING_SEED
from synth_engine.envs.policy import Policy, ProgramPolicy
from synth_engine.language.parsing import parse

Record = dict[str, Any]

MANAGE = Path(__file__).parents[2] / "manage.py"
STATES_PER_ROUND = 3000
EPISODES_AT_ONCE = 12


def run_peer(arena: Arena, learner: Learner, rounds: int, seed: int) -> Record:
    """DAgger. CPU time covers playing, labelling, fitting and choosing a round, but no start-up."""
    rng, began, episodes = np.random.default_rng(seed), time.process_time(), 0

    def gather(policy: Policy, count: int) -> Array:
        nonlocal episodes
        seen: list[Array] = []
        while sum(map(len, seen)) < count:
            seeds = rng.integers(2 * FIRST_TRAINING_SEED, 2**31, EPISODES_AT_ONCE)
            seen.append(arena.visit(policy, seeds))
            episodes += EPISODES_AT_ONCE
        return rng.choice(np.concatenate(seen), count, replace=False)

    drivers, states = [arena.oracle.act], []
    tried: list[tuple[float, Candidate]] = []
    for _ in range(rounds):
        states += [gather(driver, STATES_PER_ROUND // len(drivers)) for driver in drivers]
        fitted = learner(Examples.label(arena, np.concatenate(states)), rng)
        distinct = {candidate.text: candidate for candidate in fitted}.values()
        tried += [(arena.mean_return(each.policy, ROUND_SEEDS), each) for each in distinct]
        episodes += len(distinct) * len(ROUND_SEEDS)
        drivers = [candidate.policy for candidate in distinct] or drivers
    seconds = time.process_time() - began

    by_merit = [each for _, each in sorted(tried, key=lambda pair: (-pair[0], pair[1].tokens))]
    chosen = {}
    for size in (*SIZES, np.inf):
        if best := next((each for each in by_merit if each.tokens <= size), None):
            chosen[best.text] = best
    programs = [
        arena.test(each) | {"validation": arena.mean_return(each.policy, VARIANT_SEEDS)}
        for each in chosen.values()
    ]
    # For action error a peer chooses its round by action error, on the oracle's own states.
    validation = arena.visit(arena.oracle.act, ROUND_SEEDS)
    closest = sorted(by_merit, key=lambda each: arena.action_error(each.policy, validation))
    record = {"cpu_seconds": seconds, "episodes": episodes, "programs": programs}
    return record | {"errors": _errors(arena, closest)}


def run_policyscope(arena: Arena, goal: str, seed: int, home: str) -> Record:
    """The real command on one thread. CPU time is that of its whole process."""
    options = ["--env", arena.task.env_id, "--oracle", arena.source, "--goal", goal]
    if arena.statistics:
        options += ["--normalize", str(arena.statistics)]
    if goal == "fidelity":
        options += ["--max-tokens", str(max(ERROR_SIZES))]
    before = _child_seconds()
    result = manage(home, "extract", *options, "--seed", str(seed), "--threads", "1", "--json")
    seconds = _child_seconds() - before
    iterations = manage(home, "export", result["path"], "--format", "json")["iterations"]
    front = [
        Candidate(ProgramPolicy(arena.task, parse(e["program"])), e["tokens"], e["program"])
        for e in result["front"]
    ]
    record = {"cpu_seconds": seconds, "episodes": sum(each["episodes"] for each in iterations)}
    if goal == "fidelity":
        return record | {"programs": [], "errors": _errors(arena, front[::-1])}
    # The front is in order of its own validation return, so that no test episode chooses.
    programs = [arena.test(each) | {"validation": rank} for rank, each in enumerate(front)]
    return record | {"programs": programs, "errors": {}}


def manage(home: str, *arguments: str) -> Any:
    environment = os.environ | {"POLICYSCOPE_HOME": home}
    command = [sys.executable, str(MANAGE), *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(arguments)} failed: {done.stderr[-500:]}")
    return json.loads(done.stdout)


def _errors(arena: Arena, best_first: list[Candidate]) -> dict[str, float]:
    """The held-out action error of the first candidate within each size."""
    errors = {}
    for size in ERROR_SIZES:
        if best := next((each for each in best_first if each.tokens <= size), None):
            errors[str(size)] = arena.action_error(best.policy, arena.held_out)
    return errors


def _child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
