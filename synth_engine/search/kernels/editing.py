"""Draws well-typed edits from a program's neighbourhood.

A neighbourhood with fitted constants is too large to list, so the guided search samples it. As in
the paper, an edit replaces the subexpression at one location by a small new one that may reuse it.
New constants are left as NaN, for `fitting.guess_constants` to fill in.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.cache import subroutine
from synth_engine.machine.genes import (
    ARGUMENT_TYPES,
    ARITY,
    CONSTANT,
    END,
    FLOAT,
    ROLE,
    SHARED,
    SHARING,
    TYPE,
    count_genes,
    subtree_end,
)

LEAVES, BRANCHES, WRAPPERS = range(3)
REPLACE, WRAP, ADD_TERM, ADD_FACTOR, HOIST, RENAME, SWAP, NUDGE = range(8)
# Each kind of edit is drawn as often as it stands here.
_KINDS: tuple[int, ...] = (
    (REPLACE,) * 10 + (WRAP,) * 11 + (ADD_TERM,) * 10 + (ADD_FACTOR,) + (HOIST,) * 6
)
_KINDS += (RENAME, SWAP, NUDGE, NUDGE) * 2
# The chances that a new expression is one of the donor's, and else a product of two inputs.
_BORROWING, _PRODUCT = 0.15, 0.2
# The chance that a part which moves gains a weight, or loses its own.
_REWEIGHED = 0.4


class Productions(NamedTuple):
    """What a DSL offers to edits."""

    # (type, LEAVES | BRANCHES | WRAPPERS, 1 + options): a count, then symbols to draw from.
    # A wrapper has an argument of its own type. A type with no leaf lists its smallest symbols.
    options: Array
    # The constants to draw from, where they are not free.
    constants: Array
    free: bool
    add: int
    multiply: int
    power: int
    square: int


@subroutine
def below(count: int) -> int:
    return int(np.random.random() * count)


@subroutine
def copy_genes(source: Array, start: int, stop: int, target: Array, at: int) -> int:
    """Writers give the place after their last gene. What does not fit is dropped."""
    for offset in range(min(stop - start, len(target) - at)):
        target[at + offset] = source[start + offset]
    return at + stop - start


@subroutine
def _write(productions: Productions, symbol: int, child: Array, at: int) -> int:
    if at < len(child):
        child[at].symbol, child[at].value = symbol, 0.0
        if symbol == CONSTANT:
            child[at].value = (
                math.nan
                if productions.free
                else productions.constants[below(len(productions.constants))]
            )
    return at + 1


@subroutine
def _draw(productions: Productions, kind: int, group: int) -> int:
    return productions.options[kind, group, 1 + below(productions.options[kind, group, 0])]


@subroutine
def _draw_input(productions: Productions) -> int:
    """Or else a constant, if that is drawn again and again."""
    symbol = CONSTANT
    for _ in range(4):
        symbol = _draw(productions, FLOAT, LEAVES) if symbol == CONSTANT else symbol
    return symbol


@subroutine
def _find(symbols: Array, genes: Array, start: int, stop: int, kind: int) -> int:
    """A random gene of that type in a range, or −1."""
    first = below(stop - start)
    for offset in range(stop - start):
        at = start + (first + offset) % (stop - start)
        if symbols[genes[at].symbol, TYPE] == kind:
            return at
    return -1


@subroutine
def _reads_shared(symbols: Array, genes: Array, start: int, stop: int) -> bool:
    """Whether the genes read a shared value, which may not exist elsewhere."""
    found = False
    for at in range(start, stop):
        found |= symbols[genes[at].symbol, ROLE] == SHARED
    return found


@subroutine
def _fill(
    symbols: Array, productions: Productions, kind: int, donor: Array, child: Array, at: int
) -> int:
    """Write a small random expression, or one borrowed from the donor."""
    if np.random.random() < _BORROWING:
        start = _find(symbols, donor, 0, count_genes(donor), kind)
        stop = subtree_end(symbols, donor, start) if start >= 0 else 0
        if stop and not _reads_shared(symbols, donor, start, stop):
            return copy_genes(donor, start, stop, child, at)
    if kind == FLOAT and productions.multiply and np.random.random() < _PRODUCT:
        left, right = _draw_input(productions), _draw_input(productions)
        is_square = left == right and productions.square != END
        at = _write(
            productions, productions.square if is_square else productions.multiply, child, at
        )
        at = _write(productions, left, child, at)
        return at if is_square else _write(productions, right, child, at)
    branches = 0
    while np.random.random() < 0.35:
        branches += 1
    # The holes still open are a stack of types, two bits each, above a marker bit.
    holes = 4 + kind
    while holes > 1:
        kind, holes = holes & 3, holes >> 2
        symbol = _draw(productions, kind, LEAVES)
        if branches and not symbols[symbol, ARITY] and (holes == 1 or below(2)):
            symbol, branches = _draw(productions, kind, BRANCHES), branches - 1
        for place in range(symbols[symbol, ARITY] - 1, -1, -1):
            if holes >> 58:
                return len(child)
            holes = holes << 2 | symbols[symbol, ARGUMENT_TYPES + place]
        at = _write(productions, symbol, child, at)
    return at


@subroutine
def _argument_of_type(symbols: Array, symbol: int, kind: int) -> int:
    place = below(symbols[symbol, ARITY])
    while symbols[symbol, ARGUMENT_TYPES + place] != kind:
        place = below(symbols[symbol, ARITY])
    return place


@subroutine
def _same_signature(symbols: Array, first: int, second: int) -> bool:
    same = symbols[first, ARITY] == symbols[second, ARITY]
    for place in range(ARGUMENT_TYPES, symbols.shape[1]):
        same &= symbols[first, place] == symbols[second, place]
    return same


@subroutine
def _rewrite(
    symbols: Array,
    productions: Productions,
    parent: Array,
    start: int,
    stop: int,
    donor: Array,
    child: Array,
) -> int:
    """Write a successor of the subexpression at its place in the child. −1 if the edit is void."""
    edit, old, at = _KINDS[below(len(_KINDS))], parent[start].symbol, start
    kind = symbols[old, TYPE]
    if symbols[old, ROLE] == SHARING:
        return -1
    if edit == REPLACE:
        return _fill(symbols, productions, kind, donor, child, at)
    if edit == WRAP and productions.options[kind, WRAPPERS, 0]:
        wrapper = _draw(productions, kind, WRAPPERS)
        kept = _argument_of_type(symbols, wrapper, kind)
        at = _write(productions, wrapper, child, at)
        for place in range(symbols[wrapper, ARITY]):
            if place == kept:
                at = copy_genes(parent, start, stop, child, at)
            else:
                at = _fill(
                    symbols, productions, symbols[wrapper, ARGUMENT_TYPES + place], donor, child, at
                )
        return at
    if (
        edit == ADD_TERM
        and kind == FLOAT
        and productions.free
        and productions.add
        and productions.multiply
    ):
        for symbol in (productions.add, productions.multiply, CONSTANT):
            at = _write(productions, symbol, child, at)
        return copy_genes(
            parent, start, stop, child, _fill(symbols, productions, kind, donor, child, at)
        )
    if edit == ADD_FACTOR and kind == FLOAT and productions.power and productions.multiply:
        for symbol in (productions.multiply, productions.power):
            at = _write(productions, symbol, child, at)
        at = _write(
            productions, CONSTANT, child, _fill(symbols, productions, kind, donor, child, at)
        )
        return copy_genes(parent, start, stop, child, at)
    if edit == HOIST:
        inner = _find(symbols, parent, start + 1, stop, kind)
        if inner >= 0:
            return copy_genes(parent, inner, subtree_end(symbols, parent, inner), child, at)
    if edit == RENAME and symbols[old, ARITY]:
        new = _draw(productions, kind, BRANCHES)
        if new != old and _same_signature(symbols, old, new):
            return copy_genes(parent, start + 1, stop, child, _write(productions, new, child, at))
    if edit == SWAP and symbols[old, ARITY] > 1:
        first = start + 1
        for _ in range(symbols[old, ARITY] - 2):
            first = subtree_end(symbols, parent, first)
        second = subtree_end(symbols, parent, first)
        if symbols[parent[first].symbol, TYPE] == symbols[parent[second].symbol, TYPE]:
            at = copy_genes(parent, start, first, child, at)
            at = copy_genes(parent, second, stop, child, at)
            return copy_genes(parent, first, second, child, at)
    if edit == NUDGE and old == CONSTANT:
        _write(productions, CONSTANT, child, at)
        if productions.free and below(4):
            spread = 0.5 ** below(6)
            child[at].value = parent[start].value * (1 + spread * np.random.standard_normal())
        return at + 1
    return -1


@subroutine
def edit(
    symbols: Array, productions: Productions, parent: Array, donor: Array, child: Array
) -> bool:
    """Write a random neighbour of the parent into `child`. False if it does not fit there."""
    count = count_genes(parent)
    at = -1
    while at < 0:
        start = below(count)
        stop = subtree_end(symbols, parent, start)
        at = _rewrite(symbols, productions, parent, start, stop, donor, child)
    copy_genes(parent, 0, start, child, 0)
    at = copy_genes(parent, stop, count, child, at)
    return _write(productions, END, child, at) <= len(child)


@subroutine
def _copy_side(
    productions: Productions,
    parent: Array,
    start: int,
    stop: int,
    reweighs: bool,
    child: Array,
    at: int,
) -> int:
    if reweighs and start < stop:
        if parent[start].symbol == productions.multiply and parent[start + 1].symbol == CONSTANT:
            return copy_genes(parent, start + 2, stop, child, at)
        at = _write(productions, productions.multiply, child, at)
        at = _write(productions, CONSTANT, child, at)
    return copy_genes(parent, start, stop, child, at)


@subroutine
def move(
    symbols: Array, productions: Productions, parent: Array, rest: Array, child: Array
) -> bool:
    """Take a term, a function or a rule from around one part, and put it around another.

    Two edits could do that, but only by way of a longer or a worse program. False if it is void.
    """
    count = count_genes(parent)
    start = below(count)
    head = parent[start].symbol
    kind, arity, stop = (
        symbols[head, TYPE],
        symbols[head, ARITY],
        subtree_end(symbols, parent, start),
    )
    kept = start + 1
    for _ in range(below(arity)):
        kept = subtree_end(symbols, parent, kept)
    if not arity or symbols[parent[kept].symbol, TYPE] != kind:
        return False
    after = subtree_end(symbols, parent, kept)
    if _reads_shared(symbols, parent, start, kept) or _reads_shared(symbols, parent, after, stop):
        return False
    at = copy_genes(parent, kept, after, rest, copy_genes(parent, 0, start, rest, 0))
    count = copy_genes(parent, stop, count + 1, rest, at)
    place = _find(symbols, rest, 0, count - 1, kind)
    end = subtree_end(symbols, rest, place)
    reweighs = kind == FLOAT and arity == 2 and productions.free and productions.multiply > 0
    reweighs = reweighs and np.random.random() < _REWEIGHED
    at = _write(productions, head, child, copy_genes(rest, 0, place, child, 0))
    at = _copy_side(productions, parent, start + 1, kept, reweighs, child, at)
    at = copy_genes(rest, place, end, child, at)
    at = _copy_side(productions, parent, after, stop, reweighs, child, at)
    return copy_genes(rest, end, count, child, at) <= len(child)
