"""Translates between terms and genes, for one signature and DSL."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.dsl import Dsl
from synth_engine.language.inlining import inline
from synth_engine.language.operators import Operator, fill_holes, operators
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.signature import Signature
from synth_engine.language.terms import (
    TUPLE,
    Apply,
    Name,
    Number,
    Term,
    action_name,
    call,
    children,
    input_name,
    with_children,
)
from synth_engine.machine import genes as g
from synth_engine.machine.instructions import INSTRUCTION_WIDTH, OPCODES
from synth_engine.machine.lanes import registers


def _match(template: Term, term: Term, holes: dict[int, Term]) -> bool:
    if isinstance(template, Name) and template.name.startswith("?"):
        holes[int(template.name[1:])] = term
        return True
    inner, parts = children(template), children(term)
    return (
        len(inner) == len(parts)
        and with_children(term, inner) == template
        and all(_match(a, b, holes) for a, b in zip(inner, parts, strict=True))
    )


class Grammar:
    """Symbols are `END`, `CONSTANT`, the columns, the DSL's operators, then all other primitives.

    A search adds only the first `offered` symbols. The rest let any program run.
    """

    def __init__(self, signature: Signature, dsl: Dsl) -> None:
        output = signature.output
        self.signature, self.dsl = signature, dsl
        self.choices = len(output.names) if output.is_choice else 0
        self.root_type = (
            "Action" if self.choices else "Bool" if output.kind == "boolean" else "Float"
        )
        types = g.TYPES if self.choices else g.TYPES[: g.ACTION]
        columns = [
            *(Operator(Name(input_name(k)), (), "Float", 1) for k in range(len(signature.inputs))),
            *(Operator(Name(action_name(k)), (), "Action", 1) for k in range(self.choices)),
        ]
        ending, constant = (Operator(Number(0), (), "Float", tokens) for tokens in (0, 1))
        self.operators = [ending, constant, *columns, *operators(dsl, types)]
        self.offered = len(self.operators)
        library = operators(Dsl("library", tuple(PRIMITIVES)), types)
        self.operators += [operator for operator in library if operator not in self.operators]
        self._columns = {operator.template: k for k, operator in enumerate(columns)}
        self._literals: dict[float, int] = {}
        self._by_head: dict[tuple[Term, str], list[int]] = {}
        for symbol, operator in enumerate(self.operators):
            key = _head(operator.template), operator.result
            self._by_head.setdefault(key, []).append(symbol)
        self.tables = self._tabulate()

    def symbol_of(self, primitive: str, result: str = "Float") -> int:
        """The symbol of a primitive that the DSL offers, or `END`."""
        symbol = self._by_head.get((Name(primitive), result), [g.END])[0]
        return symbol if symbol < self.offered else g.END

    def _tabulate(self) -> g.Tables:
        widest = max(len(operator.arguments) for operator in self.operators)
        symbols = np.zeros((len(self.operators), g.ARGUMENT_TYPES + widest), np.int32)
        bodies: list[list[int]] = []
        for symbol, operator in enumerate(self.operators):
            start, arity = len(bodies), len(operator.arguments)
            body: dict[Term, list[int]] = {}
            is_code = symbol > g.CONSTANT
            result = self._lower(inline(operator.template, self.dsl), arity, body) if is_code else 0
            bodies += body.values()
            row = [
                arity,
                operator.tokens,
                g.TYPES.index(operator.result),
                result,
                start,
                len(bodies),
            ]
            row += map(g.TYPES.index, operator.arguments)
            symbols[symbol, : len(row)] = row
        columns = len(self._columns)
        return g.Tables(symbols, np.array(bodies, np.int32), columns, columns + len(self._literals))

    def _lower(self, term: Term, arity: int, body: dict[Term, list[int]]) -> int:
        """The operand that holds a first-order term, adding to `body` what computes it."""
        if isinstance(term, Number):
            return len(self._columns) + self._literals.setdefault(term.value, len(self._literals))
        if term in self._columns:
            return self._columns[term]
        head = _head(term)
        assert isinstance(head, Name)
        if head.name.startswith("?"):
            return ~int(head.name[1:])
        if term not in body:
            operands = [self._lower(part, arity, body) for part in children(term)]
            body[term] = [OPCODES[head.name], *operands, 0, 0, 0][:4]
        return ~(arity + list(body).index(term))

    def machine(self, genes: int) -> g.Machine:
        """Scratch space for programs of up to that many genes."""
        symbols, first_free = self.tables.symbols, self.tables.first_free
        longest = int((symbols[:, g.BODY_STOP] - symbols[:, g.BODY_START]).max())
        lines = (genes + 1) * longest
        values = registers(first_free + genes + lines)
        inputs = len(self.signature.inputs)
        values[inputs:first_free] = np.array([*range(self.choices), *self._literals])[:, None]
        return g.Machine(
            code=np.zeros((lines, INSTRUCTION_WIDTH), np.int32),
            values=values,
            slots=np.zeros(genes + 1, np.int32),
            stack=np.zeros(genes + longest + 1, np.int32),
            reads=np.zeros(self.tables.columns + 1, np.int32),
            outputs=np.zeros(self.signature.output.width, np.int32),
        )

    def encode(self, term: Term, result: str | None = None) -> Array:
        """A program's genes, without the closing `END`; or a subterm's, given its type."""
        is_tuple = _head(term) == Name(TUPLE)
        if self.signature.output.width > 1 and not result and not is_tuple:
            return self.encode(inline(term, self.dsl))
        parts = children(term) if is_tuple else (term,)
        found = [gene for part in parts for gene in self._encode(part, result or self.root_type)]
        return np.array(found, g.GENE)

    def _encode(self, term: Term, result: str) -> Iterator[tuple[int, float]]:
        if isinstance(term, Number):
            yield g.CONSTANT, term.value
            return
        for symbol in self._by_head.get((_head(term), result), ()):
            operator = self.operators[symbol]
            holes: dict[int, Term] = {}
            # A polymorphic definition has several operators that match alike, so it is inlined.
            if _match(operator.template, term, holes) and not self._has_twin(symbol):
                yield symbol, 0.0
                for place, kind in enumerate(operator.arguments):
                    yield from self._encode(holes[place], kind)
                return
        yield from self._encode(inline(term, self.dsl), result)

    def _has_twin(self, symbol: int) -> bool:
        operator = self.operators[symbol]
        kin = self._by_head[_head(operator.template), operator.result]
        return sum(self.operators[other].template == operator.template for other in kin) > 1

    def decode(self, genes: Array) -> Term:
        stack: list[Term] = []
        for symbol, value in reversed(trim(genes).tolist()):
            if symbol == g.CONSTANT:
                # The shortest decimal that rounds to this float32.
                stack.append(Number(float(str(np.float32(value))) + 0.0))
            else:
                operator = self.operators[symbol]
                arguments = [stack.pop() for _ in operator.arguments]
                stack.append(fill_holes(operator.template, arguments))
        return stack[0] if len(stack) == 1 else call(TUPLE, *reversed(stack))

    def count_tokens(self, genes: Array) -> Array:
        """The tokens of one program, or of each row of them."""
        tokens = self.tables.symbols[:, g.TOKENS][genes["symbol"]].sum(axis=-1)
        return tokens + (self.signature.output.width > 1)

    def split(self, genes: Array) -> list[Array]:
        """The genes of each output."""
        genes = trim(genes)
        finished = np.cumsum(1 - self.tables.symbols[genes["symbol"], g.ARITY])
        ends = np.searchsorted(np.maximum.accumulate(finished), np.arange(1, finished[-1])) + 1
        return np.split(genes, ends)


def _head(term: Term) -> Term:
    return term.function if isinstance(term, Apply) else term


def trim(genes: Array) -> Array:
    return genes[: np.count_nonzero(genes["symbol"])]


def stack_genes(programs: Sequence[Array], width: int | None = None) -> Array:
    """One row per program, each closed and padded with `END`."""
    rows = np.zeros((len(programs), width or max(map(len, programs), default=0) + 1), g.GENE)
    for row, genes in zip(rows, programs, strict=True):
        row[: len(genes)] = genes
    return rows


@lru_cache(maxsize=16)
def grammar_for(signature: Signature, dsl: Dsl) -> Grammar:
    return Grammar(signature, dsl)
