"""Exact candidate scoring against whole-program NumPy evaluation, on one core, in CPU seconds.

Both score neighbours of one 22-token program on 2,048 states that an oracle visits. The program
is what exact steps make of those states, so its neighbours are as hard to rule out as in a run.
Exact mode is timed over a whole step, bank and set-up included, and credited only with the
candidates that it really scored. NumPy is timed on programs that are already built and prepared.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from synth_engine import limits
from synth_engine.envs.episodes import FIRST_TRAINING_SEED, play
from synth_engine.envs.task import Task, make_task
from synth_engine.language.dsl import Dsl, builtin_dsl
from synth_engine.language.enumeration import enumerate_terms
from synth_engine.language.evaluation import compile_term
from synth_engine.language.neighbourhood_size import neighbourhood_size
from synth_engine.language.sites import edit, edit_sites
from synth_engine.language.terms import Term, count_tokens
from synth_engine.oracles.loading import load_oracle
from synth_engine.search.dataset import Dataset
from synth_engine.search.exact.step import exact_step
from synth_engine.search.pool import Pool
from synth_engine.settings import make_settings

STATES = 2048
TOKENS = 22
# The oracle, the DSL, d and n.
CASES = [
    ("pendulum-expert", "paper-pendulum", 5, 1),
    ("pendulum-td3", "paper-pendulum", 5, 1),
    ("pendulum-td3", "paper-pendulum", 6, 1),
    ("pendulum-td3", "control", 5, 1),
    ("pendulum-td3", "paper-pendulum", 3, 2),
]
REPEATS = 3


def least_seconds(work: Callable[[], Any]) -> tuple[float, Any]:
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def oracle_dataset(task: Task, oracle: str) -> Dataset:
    seeds = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + 11)
    played = play(task, load_oracle(oracle, task).act, seeds, "paper", record=True)
    inputs, outputs = task.inputs(played.observations), task.outputs(played.actions)
    return Dataset.of(task.signature.output, inputs[:STATES], outputs[:STATES])


def grown_program(dataset: Dataset) -> Term:
    """Take exact steps until the program has all its tokens, or no edit helps."""
    dsl, program = builtin_dsl("paper-pendulum"), None
    while True:
        step = exact_step(
            program, dataset, dsl, make_settings("paper", edit_size=5), TOKENS, Pool(1)
        )
        program = step.program
        if count_tokens(program) == TOKENS or not step.edits:
            return program


def numpy_rate(program: Term, task: Task, dataset: Dataset, dsl: Dsl) -> float:
    """Candidates a second, over 100 edits of up to 4 tokens at each site."""
    rng, prepared = np.random.default_rng(0), []
    for site in edit_sites(program, dsl, task.signature):
        found = list(enumerate_terms(site.type, site.candidates, site.context, 4))
        for index in rng.integers(len(found), size=100):
            prepared.append(compile_term(edit(program, [site], [found[index][0]])))
    inputs, targets = np.asfortranarray(dataset.inputs), dataset.targets[:, 0]

    def score_all() -> None:
        for neighbour in prepared:
            gaps = neighbour(inputs)[:, 0].clip(-1, 1) - targets
            gaps.dot(gaps)

    return len(prepared) / least_seconds(score_all)[0]


def main() -> None:
    task = make_task("Pendulum-v1")
    print(
        "| Oracle | DSL | Tokens | d | n | Neighbours | Scored | Step (s) | Scored/s | NumPy/s "
        "| Times NumPy |\n|---|---|" + "--:|" * 9
    )
    for oracle, name, edit_size, edits in CASES:
        dataset = oracle_dataset(task, oracle)
        program, dsl = grown_program(dataset), builtin_dsl(name)
        settings = make_settings("paper", edit_size=edit_size, edits=edits)
        step = partial(exact_step, program, dataset, dsl, settings, limits.PROGRAM_TOKENS, Pool(1))
        seconds, found = least_seconds(step)
        size = neighbourhood_size(program, dsl, task.signature, edit_size, edits)
        rate, plain = found.scored / seconds, numpy_rate(program, task, dataset, dsl)
        print(
            f"| {oracle} | {name} | {count_tokens(program)} | {edit_size} | {edits} | {size:,} "
            f"| {found.scored:,} | {seconds:.3f} | {rate:,.0f} "
            f"| {plain:,.0f} | {rate / plain:.0f} |"
        )


if __name__ == "__main__":
    main()
