"""The paper's first experiment (section 3.1): recover sampled programs from ten examples."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.experiments.results import Recovery
from synth_engine.experiments.sampling import DSL, SIGNATURE, sample_inputs, sample_programs
from synth_engine.experiments.settings import Reproduction
from synth_engine.language.evaluation import evaluate
from synth_engine.language.printing import sexpr
from synth_engine.language.terms import Term
from synth_engine.search.dataset import Dataset
from synth_engine.search.exact.step import exact_step
from synth_engine.search.pool import Pool
from synth_engine.settings import Settings, make_settings

EXAMPLES = 10
FRESH_INPUTS = 1000
ITERATIONS = 20


def recoveries(reproduction: Reproduction, done: int, pool: Pool) -> Iterator[Recovery]:
    """The trials from number `done` on. One that is stopped part of the way is left out."""
    settings = make_settings(
        "paper",
        edit_size=reproduction.edit_size,
        iterations=reproduction.iterations or ITERATIONS,
    )
    truths = enumerate(sample_programs(np.random.default_rng(reproduction.seed)))
    for index, truth in islice(truths, done, reproduction.programs):
        trial = recover(truth, np.random.default_rng([reproduction.seed, 1, index]), settings, pool)
        if pool.interruption:
            return
        yield trial


def recover(truth: Term, rng: np.random.Generator, settings: Settings, pool: Pool) -> Recovery:
    """Repeat Algorithm 1 from no program, until the fit is exact or no edit helps."""
    examples, fresh = sample_inputs(rng, EXAMPLES), sample_inputs(rng, FRESH_INPUTS)
    dataset = Dataset.of(SIGNATURE.output, examples, evaluate(truth, examples), "absolute")
    steps = []
    program = None
    for _ in range(settings.iterations):
        step = exact_step(program, dataset, DSL, settings, limits.PROGRAM_TOKENS, pool)
        steps.append(step)
        program, fits = step.program, _agree(truth, step.program, examples)
        if fits or not step.edits:
            break
    return Recovery(
        truth=sexpr(truth),
        found=sexpr(step.program),
        errors=(*(step.loss for step in steps[:-1]), 0.0 if fits else step.loss),
        scored=tuple(np.cumsum([step.scored for step in steps]).tolist()),
        fits=fits,
        generalises=fits and _agree(truth, step.program, fresh),
    )


def _agree(truth: Term, program: Term, inputs: Array) -> bool:
    return np.allclose(evaluate(program, inputs), evaluate(truth, inputs), rtol=1e-9, atol=1e-9)
