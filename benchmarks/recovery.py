"""`fit` against Operon, on sampled programs of 10 to 18 tokens with 100 examples each.

Both run on one core. Operon gets 5 s a program and `fit` half that, with its default DSL, not the
one that the programs were sampled from. Each answers with its best fit to the examples, which is
then judged on 1,000 fresh inputs by its squared error as a share of the variance.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from itertools import islice

import numpy as np
from pyoperon.sklearn import SymbolicRegressor
from threadpoolctl import threadpool_limits

from synth_engine.arrays import Array
from synth_engine.examples import fit
from synth_engine.experiments.sampling import SIGNATURE, sample_inputs, sample_programs
from synth_engine.language.dsl import builtin_dsl
from synth_engine.language.evaluation import evaluate
from synth_engine.language.parsing import parse
from synth_engine.settings import make_settings

OPERON_SECONDS = 5
TOLERANCES = (1e-3, 1e-6)


def with_fit(inputs: Array, targets: Array, fresh: Array) -> Array:
    settings = make_settings(seconds=OPERON_SECONDS / 2, threads=1)
    *_, last = fit(SIGNATURE, inputs, targets, builtin_dsl("control"), settings)
    return evaluate(parse(last.front[-1].program), fresh)[:, 0]


def with_operon(inputs: Array, targets: Array, fresh: Array) -> Array:
    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,square,tanh,fmin,fmax,constant,variable",
        objectives=["r2", "length"],
        max_length=30,
        generations=10**6,
        max_evaluations=10**9,
        max_time=OPERON_SECONDS,
        optimizer_iterations=3,
        n_threads=1,
        random_state=0,
    ).fit(inputs, targets)
    best = min(model.pareto_front_, key=lambda entry: entry["mean_squared_error"])
    return np.asarray(model.evaluate_model(best["tree"], fresh))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    programs = list(islice(sample_programs(rng, 10, 18), options.programs))
    problems = [(p, sample_inputs(rng, 100), sample_inputs(rng, 1000)) for p in programs]
    methods: dict[str, Callable[..., Array]] = {"fit": with_fit, "Operon": with_operon}
    with_fit(problems[0][1], problems[0][1][:, 0], problems[0][2])

    missed = " | ".join(f"Missed at {tolerance:g}" for tolerance in TOLERANCES)
    print(f"| Method | Programs | {missed} | CPU s each |\n|---|--:|--:|--:|--:|")
    for name, method in methods.items():
        errors, start = [], time.process_time()
        for program, inputs, fresh in problems:
            truth = evaluate(program, fresh)[:, 0]
            guess = method(inputs, evaluate(program, inputs)[:, 0], fresh)
            errors.append(np.mean((guess - truth) ** 2) / truth.var())
        seconds = (time.process_time() - start) / len(problems)
        misses = " | ".join(str(np.sum(~(np.array(errors) < bound))) for bound in TOLERANCES)
        print(f"| {name} | {len(problems)} | {misses} | {seconds:.2f} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
