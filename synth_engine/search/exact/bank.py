"""The bank: every expression up to the edit size, built bottom-up by type and size.

Of the expressions that agree on every row, only a shortest is kept or built upon. That loses no
program's behaviour, so the search stays exact. Expressions over the edited subexpression or a
bound variable mean something else at each site, so they are all kept, and built once for all.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.errors import LimitError
from synth_engine.language.operators import Operator, fill_holes
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.terms import Term, head_name
from synth_engine.machine.lanes import LANES
from synth_engine.search.exact import kernels as kernels
from synth_engine.search.exact.code import Vocabulary
from synth_engine.search.exact.kernels import PADDING, REUSED, REUSES, SIZE, SYMBOLS, Workspace
from synth_engine.search.exact.rows import Rows
from synth_engine.search.pool import Pool

# Tiles evaluated between two looks at whether to stop: a tenth of a second or so.
TILES_PER_CALL = 1 << 22

# The types of a site's own leaves: the edited expression (None if not reusable), then variables.
Operands = tuple[str | None, ...]
# Where an argument comes from: its size, and whether it uses an operand.
_Source = tuple[int, bool]

_SALT = np.random.default_rng(0).integers(
    2**64, size=(kernels.FINGERPRINT_TILES, LANES), dtype="u8"
)


class Interrupted(Exception):
    """The pool was told to stop."""


class Bank:
    def __init__(self, vocabulary: Vocabulary, rows: Rows, pool: Pool, thin_up_to: int) -> None:
        """Duplicates are dropped from the sizes up to `thin_up_to`."""
        self._vocabulary, self._rows, self._pool = vocabulary, rows, pool
        self._thin_up_to = thin_up_to
        self._levels: dict[tuple[str, int, Operands | None], Array] = {}
        self._keys: dict[tuple[str, int], Array] = {}
        self._shelves: dict[tuple[str, Operands], list[int]] = {}
        self._shelved: list[Array] = [self._blank(0)]
        self._held = 0

    def shelf(self, type_: str, operands: Operands) -> list[int]:
        """Where in `entries()` each size starts, from 1, and where the largest ends."""
        if (type_, operands) not in self._shelves:
            starts = [sum(map(len, self._shelved))]
            for size in range(1, self._vocabulary.edit_size + 1):
                parts = [self._level(type_, size, None), self._level(type_, size, operands)]
                self._shelved += parts
                starts.append(starts[-1] + sum(map(len, parts)))
            self._shelves[type_, operands] = starts
        return self._shelves[type_, operands]

    def entries(self) -> Array:
        return np.concatenate(self._shelved)

    def _level(self, type_: str, size: int, operands: Operands | None) -> Array:
        """The entries that use at least one of the operands, or with None, those that use none."""
        key = type_, size, operands
        if key not in self._levels:
            level = np.concatenate([self._blank(0), *self._blocks(type_, size, operands)])
            level[:, SIZE] = size
            if operands is None and size <= self._thin_up_to:
                level = self._thinned(level, type_, size)
            self._levels[key] = level
        return self._levels[key]

    def _blocks(self, type_: str, size: int, operands: Operands | None) -> Iterator[Array]:
        if operands is not None and not any(operands):
            return
        for index, kind in enumerate(operands or ()):
            if size == 1 and kind == type_:
                block = self._blank(1)
                block[0, REUSES], block[0, SYMBOLS] = index == 0, REUSED - index
                yield block
        for symbol, operator in enumerate(self._vocabulary.operators):
            if operator.result != type_:
                continue
            commutes = _commutes(operator)
            for sources in self._sources(operator.arguments, size - operator.tokens, operands):
                uses_operand = any(uses for _, uses in sources)
                if uses_operand == (operands is not None) and not (
                    commutes and sources[0] > sources[1]
                ):
                    parts = [
                        self._level(kind, part_size, operands if uses else None)
                        for kind, (part_size, uses) in zip(operator.arguments, sources, strict=True)
                    ]
                    yield self._product(symbol, parts, commutes and sources[0] == sources[1])

    def _sources(
        self, types: tuple[str, ...], tokens: int, operands: Operands | None
    ) -> Iterator[tuple[_Source, ...]]:
        """Every way to share exactly `tokens` among arguments of these types."""
        if not types:
            if tokens == 0:
                yield ()
            return
        for size in range(1 if types[1:] else max(tokens, 1), tokens - len(types) + 2):
            for uses in (False, True)[: 1 + (operands is not None)]:
                if len(self._level(types[0], size, operands if uses else None)):
                    for rest in self._sources(types[1:], tokens - size, operands):
                        yield ((size, uses), *rest)

    def _product(self, symbol: int, parts: Sequence[Array], unordered: bool) -> Array:
        shape = tuple(map(len, parts))
        self._held += math.prod(shape)
        if self._held > limits.BANK_EXPRESSIONS:
            raise LimitError(
                f"it needs more than {limits.BANK_EXPRESSIONS:,} expressions in memory"
            )
        block = self._blank(math.prod(shape)).reshape(*shape, -1)
        at = SYMBOLS
        for axis, part in enumerate(parts):
            size = part[0, SIZE]
            along = part.reshape(-1, *[1] * (len(parts) - 1 - axis), part.shape[1])
            block[..., at : at + size] = along[..., SYMBOLS : SYMBOLS + size]
            block[..., REUSES] += along[..., REUSES]
            at += size
        block[..., at] = symbol
        return block[np.triu_indices(shape[0])] if unordered else block.reshape(-1, block.shape[-1])

    def _blank(self, count: int) -> Array:
        block = np.full((count, SYMBOLS + self._vocabulary.edit_size), PADDING, np.int16)
        block[:, REUSES] = 0
        return block

    def _thinned(self, level: Array, type_: str, size: int) -> Array:
        """Drop what repeats an earlier entry. Hashes only propose; every row is then compared."""
        symbols = self._vocabulary.symbols
        earlier = [self._level(type_, smaller, None) for smaller in range(1, size)]
        entries = np.concatenate([*earlier, level])
        own_keys = np.empty(len(level), np.uint64)

        def hash_part(part: slice, space: Workspace) -> None:
            bits = space.memory.view(np.uint32)
            kernels.fingerprint(symbols, level[part], space, bits, _SALT, own_keys[part])

        self._in_parts(hash_part, len(level), min(self._rows.count, _SALT.size))
        keys = np.concatenate([*(self._keys[type_, s] for s in range(1, size)), own_keys])
        order = np.argsort(keys)
        starts = np.flatnonzero(np.diff(keys[order], prepend=~keys[order[:1]]))
        first = np.empty(len(keys), np.int64)
        if len(keys):
            first[order] = np.minimum.reduceat(order, starts).repeat(
                np.diff(starts, append=len(keys))
            )
        suspects = np.flatnonzero(first != np.arange(len(keys)))
        suspects = suspects[suspects >= len(entries) - len(level)]
        pairs = np.column_stack([first[suspects], suspects])
        same = np.empty(len(pairs), np.bool_)

        def compare_part(part: slice, space: Workspace) -> None:
            kernels.confirm(symbols, entries, pairs[part], space, same[part])

        self._in_parts(compare_part, len(pairs), self._rows.count)
        kept = np.ones(len(level), np.bool_)
        kept[suspects[same] - (len(entries) - len(level))] = False
        self._keys[type_, size] = own_keys[kept]
        return level[kept]

    def _in_parts(self, work: Callable[[slice, Workspace], None], count: int, rows: int) -> None:
        threads = max(1, min(self._pool.threads, count * rows // TILES_PER_CALL))
        step = max(1, min(-(-count // threads), TILES_PER_CALL * LANES // rows))
        columns = [leaf[:rows] for leaf in self._rows.leaves]
        spaces = [self._vocabulary.workspace(columns, entries=2) for _ in range(threads)]
        parts = [slice(start, start + step) for start in range(0, count, step)]
        for at in range(0, len(parts), threads):
            if self._pool.stopped():
                raise Interrupted
            self._pool.map(lambda pair: work(*pair), zip(parts[at:], spaces, strict=False))


def decode(entry: Array, vocabulary: Vocabulary, operands: Sequence[Term]) -> Term:
    stack: list[Term] = []
    for symbol in entry[SYMBOLS:].tolist():
        if symbol <= REUSED:
            stack.append(operands[REUSED - symbol])
        elif symbol != PADDING:
            operator = vocabulary.operators[symbol]
            first = len(stack) - len(operator.arguments)
            stack[first:] = [fill_holes(operator.template, stack[first:])]
    return stack[0]


def _commutes(operator: Operator) -> bool:
    primitive = PRIMITIVES.get(head_name(operator.template))
    return primitive is not None and primitive.commutative
