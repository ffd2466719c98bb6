"""Lays out a DSL's symbols for edits to draw from."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from synth_engine.machine.genes import CONSTANT, TYPES
from synth_engine.machine.grammar import Grammar
from synth_engine.search.kernels.editing import Productions

# Libraries hold many functions of one argument, but most of a formula joins things together.
_JOINING_WEIGHT = 4


def productions_of(grammar: Grammar, inputs: Sequence[int]) -> Productions:
    """`inputs` numbers those to offer."""
    dsl, operators = grammar.dsl, grammar.operators
    offered = [CONSTANT + 1 + k for k in inputs]
    offered += range(CONSTANT + 1 + grammar.inputs, grammar.offered)
    power = grammar.symbol_of("pow")
    if dsl.free_constants or dsl.constants:
        offered += [CONSTANT] * max(1, round(len(inputs) / 2))

    # A type is usable once some symbol builds it from usable types alone.
    closers: dict[str, list[int]] = {}
    for _ in TYPES:
        ready = [s for s in offered if set(operators[s].arguments) <= set(closers)]
        for kind in set(TYPES) - set(closers):
            if making := [s for s in ready if operators[s].result == kind]:
                closers[kind] = making
    usable = [s for s in offered if set(operators[s].arguments) <= set(closers)]

    lists = []
    for kind in TYPES:
        branches = [
            symbol
            for symbol in usable
            if operators[symbol].result == kind and operators[symbol].arguments
            for _ in range(
                _JOINING_WEIGHT if operators[symbol].arguments[1:] and symbol != power else 1
            )
        ]
        leaves = closers.get(kind, [])
        if kind == "Bool":
            # A constant condition is of no use where a comparison can stand.
            leaves = [s for s in branches if "Bool" not in operators[s].arguments] or leaves
        wrappers = [symbol for symbol in branches if kind in operators[symbol].arguments]
        lists.append([leaves, branches or leaves, wrappers])
    longest = max(len(group) for kind in lists for group in kind)
    options = [[[len(s), *s, *[0] * (longest - len(s))] for s in kind] for kind in lists]
    return Productions(
        options=np.array(options, np.int32),
        constants=np.array(dsl.constants, np.float32),
        free=dsl.free_constants,
        add=grammar.symbol_of("add"),
        multiply=grammar.symbol_of("mul"),
        power=power,
        square=grammar.symbol_of("sqr"),
    )
