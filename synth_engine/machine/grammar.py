"""Translates between terms and genes, for one signature and DSL."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.dsl import Dsl
from synth_engine.language.inlining import inline
from synth_engine.language.lowering import lower
from synth_engine.language.operators import Operator, fill_holes, hole, operators
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.program import CELL, CHOICE, INPUT, Program
from synth_engine.language.signature import Signature
from synth_engine.language.terms import (
    TUPLE,
    Apply,
    Let,
    Name,
    Number,
    Term,
    action_name,
    call,
    children,
    head_name,
    input_name,
    with_children,
)
from synth_engine.machine import genes as g
from synth_engine.machine.instructions import INSTRUCTION_WIDTH, OPCODES
from synth_engine.machine.lanes import registers

# No user can type these, so they clash with nothing.
SHARED_NAMES = tuple(f"#{number}" for number in range(1, 17))
_ROLES = dict.fromkeys(("abs", "tanh", "exp", "log", "sqrt", "pow", "atan2"), g.CURVED)
_ROLES |= dict.fromkeys(("sin", "cos"), g.PERIODIC)
_FACTORS = dict.fromkeys(("mul", "div", "sqr", "neg", "gt", "lt"), g.MULTIPLY)
_FACTORS |= dict.fromkeys(("add", "sub"), g.SHIFT)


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


class Derived(NamedTuple):
    """One more input, which a term computes from the signature's. It may have memory."""

    term: Term
    # Without the factor that it has if it is scaled.
    tokens: int
    is_scaled: bool = False


class Grammar:
    """Symbols are `END`, `CONSTANT`, the columns, the DSL's operators, then all other primitives.

    A search adds only the first `offered` symbols. The rest let any program run, and end with
    `sharing` and one symbol for each shared value. Derived inputs are named on from the
    signature's.
    """

    def __init__(self, signature: Signature, dsl: Dsl, derived: tuple[Derived, ...] = ()) -> None:
        output = signature.output
        self.signature, self.dsl, self.derived = signature, dsl, derived
        self.choices = len(output.names) if output.is_choice else 0
        self.root_type = (
            "Action" if self.choices else "Bool" if output.kind == "boolean" else "Float"
        )
        types = g.TYPES if self.choices else g.TYPES[: g.ACTION]
        tokens = [1] * len(signature.inputs) + [each.tokens for each in derived]
        self.inputs = len(tokens)
        columns = [
            *(Operator(Name(input_name(k)), (), "Float", size) for k, size in enumerate(tokens)),
            *(Operator(Name(action_name(k)), (), "Action", 1) for k in range(self.choices)),
        ]
        ending, constant = (Operator(Number(0), (), "Float", tokens) for tokens in (0, 1))
        self.operators = [ending, constant, *columns, *operators(dsl, types)]
        self.offered = len(self.operators)
        library = operators(Dsl("library", tuple(PRIMITIVES)), types)
        self.operators += [operator for operator in library if operator not in self.operators]
        self.sharing = len(self.operators)
        self.operators.append(Operator(hole(0), ("Float",), "Float", 2))
        self.operators += [Operator(Name(name), (), "Float", 1) for name in SHARED_NAMES]
        self._columns = {operator.template: k for k, operator in enumerate(columns)}
        # What each register up to the first free one holds at first.
        self._fixed = [0.0] * self.inputs + [float(k) for k in range(self.choices)]
        self._literals: dict[float, int] = {}
        self._by_head: dict[tuple[Term, str], list[int]] = {}
        for symbol, operator in enumerate(self.operators):
            key = _head(operator.template), operator.result
            self._by_head.setdefault(key, []).append(symbol)
        self.tables = self._tabulate()

    def symbol_of(self, primitive: str, result: str = "Float") -> int:
        """The symbol of a primitive that the DSL offers, or `END`."""
        symbol = self._by_head.get((Name(primitive), result), [g.END])[0]
        return symbol if symbol < self.offered and primitive in self.dsl.primitives else g.END

    def _tabulate(self) -> g.Tables:
        widest = max(len(operator.arguments) for operator in self.operators)
        symbols = np.zeros((len(self.operators), g.ARGUMENT_TYPES + widest), np.int32)
        bodies: list[list[int]] = []
        for symbol, operator in enumerate(self.operators):
            start, arity = len(bodies), len(operator.arguments)
            kind, role = g.TYPES.index(operator.result), _ROLES.get(head_name(operator.template), 0)
            body: dict[Term, list[int]] = {}
            if symbol > self.sharing:
                result, role = symbol - self.sharing - 1, g.SHARED
            elif symbol == self.sharing:
                result, role, kind = ~0, g.SHARING, g.NO_TYPE
            elif symbol > g.CONSTANT:
                dsl = self.dsl if symbol < self.offered else None
                result = self._lower(inline(operator.template, dsl), arity, body)
            else:
                result = 0
            bodies += body.values()
            factor = _FACTORS.get(head_name(operator.template), 0)
            row = [arity, operator.tokens, kind, role, factor, result, start, len(bodies)]
            row += map(g.TYPES.index, operator.arguments)
            symbols[symbol, : len(row)] = row
        first_step, code = self._register(), list[list[int]]()
        spans = np.zeros((len(self._columns), 2), np.int32)
        for column, (term, _, is_scaled) in enumerate(self.derived, len(self.signature.inputs)):
            symbols[g.CONSTANT + 1 + column, g.FACTOR] = g.SCALED * is_scaled
            lines = self._derivation(lower(term), column, first_step)
            spans[column] = len(code), len(code) + len(lines)
            code += lines
        return g.Tables(
            symbols,
            np.array(bodies, np.int32),
            len(self._columns),
            len(self._fixed),
            np.array(code, np.int32).reshape(-1, INSTRUCTION_WIDTH),
            spans,
            first_step,
        )

    def _register(self, value: float = 0.0) -> int:
        self._fixed.append(value)
        return len(self._fixed) - 1

    def _literal(self, value: float) -> int:
        if value not in self._literals:
            self._literals[value] = self._register(value)
        return self._literals[value]

    def _derivation(self, program: Program, column: int, first_step: int) -> list[list[int]]:
        """The code that takes one step of the program, and leaves its output in that column."""
        code: list[list[int]] = []
        cells, places = [self._register() for _ in program.cells], list[int]()

        def emit(name: str, target: int, *operands: int) -> int:
            code.append([OPCODES[name], target, *operands, 0, 0, 0][:INSTRUCTION_WIDTH])
            return target

        for operation, operands, index, _ in program.lines:
            reads = [places[operand] for operand in operands]
            if operation == INPUT:
                places.append(index)
            elif operation == CELL:
                places.append(emit("if", self._register(), first_step, *reads, cells[index]))
            elif operation in OPCODES:
                places.append(emit(operation, self._register(), *reads))
            else:
                places.append(
                    self._literal(index if operation == CHOICE else program.constants[index])
                )
        kept = [cell.next for cell in program.cells]
        for target, line in zip([*cells, column], [*kept, *program.outputs], strict=True):
            emit("add", target, places[line], self._literal(0.0))
        return code

    def _lower(self, term: Term, arity: int, body: dict[Term, list[int]]) -> int:
        """The operand that holds a first-order term, adding to `body` what computes it."""
        if isinstance(term, Number):
            return self._literal(term.value)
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
        with np.errstate(over="ignore"):
            values[:first_free] = np.array(self._fixed)[:, None]
        return g.Machine(
            code=np.zeros((lines, INSTRUCTION_WIDTH), np.int32),
            values=values,
            slots=np.zeros(genes + 1, np.int32),
            stack=np.zeros(genes + longest + 1, np.int32),
            reads=np.zeros(self.tables.columns + 1, np.int32),
            outputs=np.zeros(self.signature.output.width, np.int32),
        )

    def encode(self, term: Term, result: str | None = None) -> Array:
        """A program's genes, without the closing `END`; or one output's, given its type.

        It has no memory but that of derived inputs. Leading `let`s of `SHARED_NAMES` stay shared.
        """
        shared: list[tuple[int, float]] = []
        for name in SHARED_NAMES:
            if not (isinstance(term, Let) and term.name == name):
                break
            shared[:0] = (self.sharing, 0.0), *self._encode(term.value, "Float")
            term = term.body
        if self.signature.output.width > 1 and not result and _head(term) != Name(TUPLE):
            term = inline(term, self.dsl)
        parts = children(term) if _head(term) == Name(TUPLE) else (term,)
        found = [gene for part in parts for gene in self._encode(part, result or self.root_type)]
        with np.errstate(over="ignore"):
            return np.array(found + shared, g.GENE)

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
        shared: list[Term] = []
        for symbol, value in reversed(trim(genes).tolist()):
            if symbol == g.CONSTANT:
                # The shortest decimal that rounds to this float32.
                stack.append(Number(float(str(np.float32(value))) + 0.0))
            elif symbol == self.sharing:
                shared.append(stack.pop())
            else:
                operator = self.operators[symbol]
                arguments = [stack.pop() for _ in operator.arguments]
                stack.append(fill_holes(operator.template, arguments))
        term = stack[0] if len(stack) == 1 else call(TUPLE, *reversed(stack))
        for name, value in reversed(list(zip(SHARED_NAMES, shared, strict=False))):
            term = Let(name, value, term)
        return term

    def is_program(self, genes: Array) -> bool:
        """Whether a row from outside holds one well-typed program, closed with `END`."""
        symbols, count, shared = genes["symbol"].tolist(), len(trim(genes)), 0
        stack: list[str] = []
        if count == len(symbols) or not all(0 < s < len(self.operators) for s in symbols[:count]):
            return False
        for symbol in reversed(symbols[:count]):
            wanted = list(self.operators[symbol].arguments)
            given = [stack.pop() for _ in wanted if stack]
            if (
                given != wanted
                or symbol - self.sharing > shared
                or (symbol == self.sharing and stack)
            ):
                return False
            shared += symbol == self.sharing
            stack += [] if symbol == self.sharing else [self.operators[symbol].result]
        return stack == [self.root_type] * self.signature.output.width

    def count_tokens(self, programs: Array) -> Array:
        """The tokens of each row of genes."""
        tokens = np.zeros(len(programs), int)
        g.count_each(self.tables.symbols, np.ascontiguousarray(programs), tokens)
        return tokens + (self.signature.output.width > 1)

    def split(self, genes: Array) -> list[Array]:
        """The genes of each output, then those of each shared value."""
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
def grammar_for(signature: Signature, dsl: Dsl, derived: tuple[Derived, ...] = ()) -> Grammar:
    return Grammar(signature, dsl, derived)
