"""Lays out a DSL's symbols for edits to draw from."""

from __future__ import annotations

import numpy as np

from synth_engine.machine.genes import CONSTANT, TYPES
from synth_engine.machine.grammar import Grammar
from synth_engine.search.kernels.editing import Menu

# Libraries hold many functions of one argument, but most of a formula joins things together.
_JOINING_WEIGHT = 4


def menu_of(grammar: Grammar) -> Menu:
    dsl, operators = grammar.dsl, grammar.operators
    offered = list(range(CONSTANT + 1, grammar.offered))
    if dsl.free_constants or dsl.constants:
        offered += [CONSTANT] * max(1, round(len(grammar.signature.inputs) / 2))

    # A type is usable once some symbol builds it from usable types alone.
    closers: dict[str, list[int]] = {}
    for _ in TYPES:
        ready = [s for s in offered if set(operators[s].arguments) <= set(closers)]
        for kind in set(TYPES) - set(closers):
            if making := [s for s in ready if operators[s].result == kind]:
                closers[kind] = making
    usable = [s for s in offered if set(operators[s].arguments) <= set(closers)]

    shelves = []
    for kind in TYPES:
        branches = [
            symbol
            for symbol in usable
            if operators[symbol].result == kind and operators[symbol].arguments
            for _ in range(_JOINING_WEIGHT if len(operators[symbol].arguments) > 1 else 1)
        ]
        leaves = closers.get(kind, [])
        if kind == "Bool":
            # A constant condition is of no use where a comparison can stand.
            leaves = [s for s in branches if "Bool" not in operators[s].arguments] or leaves
        wrappers = [symbol for symbol in branches if kind in operators[symbol].arguments]
        shelves.append([leaves, branches or leaves, wrappers])
    longest = max(len(shelf) for kind in shelves for shelf in kind)
    options = [[[len(s), *s, *[0] * (longest - len(s))] for s in kind] for kind in shelves]
    return Menu(
        options=np.array(options, np.int32),
        constants=np.array(dsl.constants, np.float32),
        free=dsl.free_constants,
        add=grammar.symbol_of("add"),
        multiply=grammar.symbol_of("mul"),
    )
