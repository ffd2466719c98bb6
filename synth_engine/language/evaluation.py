"""The plain NumPy evaluator, in float64: the reference for every fast path and export."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.dsl import Dsl
from synth_engine.language.inlining import inline
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.terms import TUPLE, Apply, Name, Number, Term


def evaluate(term: Term, inputs: Array, dsl: Dsl | None = None) -> Array:
    """The term's value on each row of `inputs`, as (rows, width). NaN is left as it is."""
    return compile_term(term, dsl)(inputs)


def compile_term(term: Term, dsl: Dsl | None = None) -> Callable[[Array], Array]:
    """`evaluate`, with the work that does not depend on the inputs done once."""
    parts = [_function(part) for part in components(inline(term, dsl))]

    def run(inputs: Array) -> Array:
        columns = np.asarray(inputs, dtype=np.float64).T
        outputs = np.empty((columns.shape[1], len(parts)))
        with np.errstate(all="ignore"):
            for index, part in enumerate(parts):
                outputs[:, index] = part(columns)
        return outputs

    return run


def components(term: Term) -> tuple[Term, ...]:
    """An inlined program's expression for each output."""
    return term.arguments if isinstance(term, Apply) and term.function == Name(TUPLE) else (term,)


def _function(term: Term) -> Callable[[Array], Any]:
    match term:
        case Apply(Name(name), (only,)):
            meaning, first = PRIMITIVES[name].meaning, _function(only)
            return lambda columns: meaning(np, first(columns))
        case Apply(Name(name), (left, right)):
            meaning, first, second = PRIMITIVES[name].meaning, _function(left), _function(right)
            return lambda columns: meaning(np, first(columns), second(columns))
        case Apply(Name(name), arguments):
            meaning, parts = PRIMITIVES[name].meaning, list(map(_function, arguments))
            return lambda columns: meaning(np, *[part(columns) for part in parts])
        case Number(value):
            constant = np.array(value, dtype=np.float64)
        case Name(name) if name in PRIMITIVES:
            constant = np.array(PRIMITIVES[name].meaning(np))
        case Name(name) if name[0] == "a":
            constant = np.array(float(name[1:]))
        case Name(name):
            column = int(name[1:]) - 1
            return lambda columns: columns[column]
    return lambda columns: constant
