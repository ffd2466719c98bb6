"""Random programs to recover from examples, sampled and filtered as in the paper's section 3.1."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.dsl import builtin_dsl
from synth_engine.language.enumeration import dsl_candidates, enumerate_terms, heads
from synth_engine.language.evaluation import evaluate
from synth_engine.language.signature import Input, Output, Signature
from synth_engine.language.terms import Name, Number, Term, apply, count_tokens
from synth_engine.language.types import FLOAT, Context, Type

DSL = builtin_dsl("paper-examples")
SIGNATURE = Signature(tuple(Input(f"x{i + 1}", i) for i in range(3)), Output("number", ("y",)))

# The paper gives these only in words: more for higher arity and inputs, much less for `true`.
CONSTANT_WEIGHT, INPUT_WEIGHT, TRUE_WEIGHT = 1.0, 4.0, 0.1
WEIGHT_BY_ARITY = {1: 2.0, 2: 4.0, 3: 5.0}
# `and` and `xor` each open two more Boolean holes, so at full weight most samples would not end.
COMPARISON_WEIGHT = 24.0

INPUT_RANGE = 5.0
EASY_TOKENS = 4
PROBE_ROWS = 200


def sample_inputs(rng: np.random.Generator, rows: int) -> Array:
    return rng.uniform(-INPUT_RANGE, INPUT_RANGE, (rows, len(SIGNATURE.inputs)))


def sample_programs(
    rng: np.random.Generator, fewest_tokens: int = 8, most_tokens: int = 30
) -> Iterator[Term]:
    """Endless programs that are not constant and that no program of 4 tokens matches."""
    probe = sample_inputs(rng, PROBE_ROWS)
    easy_terms = enumerate_terms(FLOAT, dsl_candidates(DSL, SIGNATURE), Context(), EASY_TOKENS)
    easy = np.hstack([evaluate(term, probe) for term, _, _ in easy_terms])
    while True:
        program = _sample(rng, FLOAT, most_tokens)
        if program is None or count_tokens(program) < fewest_tokens:
            continue
        outputs = evaluate(program, probe)
        constant = np.allclose(outputs, outputs[0])
        if not constant and not np.isclose(easy, outputs).all(axis=0).any():
            yield program


def _sample(rng: np.random.Generator, request: Type, room: int) -> Term | None:
    """A term drawn from the weighted grammar, or None if it outgrows `room` tokens."""
    if room < 1:
        return None
    choices, chances = _choices(request)
    head, holes = choices[rng.choice(len(choices), p=chances)]
    arguments = []
    room -= 1
    for hole in holes:
        argument = _sample(rng, hole, room)
        if argument is None:
            return None
        arguments.append(argument)
        room -= count_tokens(argument)
    return apply(head, *arguments)


@cache
def _choices(request: Type) -> tuple[list[tuple[Term, tuple[Type, ...]]], Array]:
    found = heads(request, dsl_candidates(DSL, SIGNATURE), Context(), 1 + max(WEIGHT_BY_ARITY))
    choices = [(head.term, tuple(map(context.resolve, holes))) for head, holes, context in found]
    weights = np.array([_weight(head, len(holes)) for head, holes in choices])
    return choices, weights / weights.sum()


def _weight(head: Term, arity: int) -> float:
    if arity:
        return COMPARISON_WEIGHT if head == Name("gt") else WEIGHT_BY_ARITY[arity]
    if isinstance(head, Number):
        return CONSTANT_WEIGHT
    return TRUE_WEIGHT if head == Name("true") else INPUT_WEIGHT
