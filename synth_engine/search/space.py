"""The programs that a run may visit, as text in real units and as genes in its own coordinates."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError, SettingError
from synth_engine.language.dsl import Dsl
from synth_engine.language.evaluation import evaluate
from synth_engine.language.inlining import inline
from synth_engine.language.lowering import has_memory, lower
from synth_engine.language.memory import MEMORY
from synth_engine.language.printing import sexpr
from synth_engine.language.program import Program
from synth_engine.language.programs import read_program, types_by_path
from synth_engine.language.signature import Output, Signature
from synth_engine.language.simplify import simplify
from synth_engine.language.terms import (
    TUPLE,
    Let,
    Name,
    Number,
    Remember,
    Term,
    call,
    children,
    count_tokens,
    head_name,
    input_name,
    with_children,
)
from synth_engine.language.units import Units, units
from synth_engine.machine.genes import CONSTANT, END, GENE, TYPES
from synth_engine.machine.grammar import SHARED_NAMES, Derived, grammar_for, stack_genes, trim
from synth_engine.search.coordinates import Axis, axes_of, less, rescale, times
from synth_engine.search.dataset import Dataset
from synth_engine.search.kernels.editing import LEAVES, Productions
from synth_engine.search.productions import productions_of
from synth_engine.settings import Settings

TOKENS_PER_OUTPUT, TOKENS_PER_CHOICE, MOST_CHOICES = 40, 12, 8
# With more inputs than this, each output gets so many more.
_MANY_INPUTS, _WIDE_TOKENS = 12, 10
# The exact search grows one program by small edits and never tunes it, so it needs more room.
EXACT_TOKENS_PER_OUTPUT = 150
# With more inputs than this, the only memory on offer is each one's change.
_FEW_INPUTS = 8
# Multiples of this stand in for the constants of genes. No scale or centre is one.
_MARK = 2.0**100


class Layout(NamedTuple):
    """What a search's programs read and give, beyond the signature. A checkpoint keeps it."""

    # Each derived input's source, which is an input or a term with memory, and its axis.
    columns: tuple[tuple[str, Axis], ...] = ()
    # The inputs that only their derived forms stand for.
    hidden: tuple[str, ...] = ()
    # Each output's axis, if any is moved.
    outputs: tuple[Axis, ...] = ()
    # Whether a discrete action is computed as a number, rather than picked.
    computes: bool = False


class ProgramSpace:
    def __init__(
        self, signature: Signature, dsl: Dsl, settings: Settings, layout: Layout | None = None
    ) -> None:
        self.layout = layout = layout or Layout()
        self.dsl, self.settings, self._given = dsl, settings, signature
        output = signature.output.quantity if layout.computes else signature.output
        self.signature, self.outputs = replace(signature, output=output), output.width
        self._terms: dict[str, Term] = {}
        self._columns = [(self._source(text), axis) for text, axis in layout.columns]
        self._axes = layout.outputs or (Axis(),) * self.outputs
        self._is_moved = bool(layout.columns or layout.outputs)
        self.has_memory = any(not isinstance(source, Name) for source, _ in self._columns)
        self.grammar = grammar_for(self.signature, dsl, tuple(map(_derived, self._columns)))
        self.encode = lru_cache(maxsize=4096)(self._encode)
        self._shape = lru_cache(maxsize=64)(self._lower_shape)
        self.start = sexpr(self.term(settings.start_program)) if settings.start_program else None
        self.max_tokens = self._most_tokens()
        if settings.constants_only and not self.start:
            raise SettingError("Tuning constants needs a start program.", "start_program")
        # The width of a row of genes. Inlining and scaling may give more genes than tokens.
        start = count_tokens(inline(self.term(self.start), dsl)) if self.start else 0
        self.width = max(self.max_tokens, start) * (4 + self._is_moved) // 4 + 1

    def _most_tokens(self) -> int:
        settings, choices = self.settings, min(self.grammar.choices, MOST_CHOICES)
        each = TOKENS_PER_OUTPUT + _WIDE_TOKENS * (len(self.signature.inputs) > _MANY_INPUTS)
        each = each if settings.search == "guided" else EXACT_TOKENS_PER_OUTPUT
        usual = max(each * self.outputs, TOKENS_PER_CHOICE * choices)
        given = count_tokens(self.term(self.start)) if self.start else 0
        most = settings.max_tokens or max(min(usual, limits.PROGRAM_TOKENS), given + given // 4)
        if most < (least := given or self.outputs + (self.outputs > 1)):
            what = "The start program has" if given else f"{self.outputs} actions take at least"
            raise SettingError(
                f"{what} {least} tokens, but at most {most} may be used.", "max_tokens"
            )
        return most

    def computing(self) -> ProgramSpace:
        return ProgramSpace(self._given, self.dsl, self.settings, Layout(computes=True))

    def adapted(self, rows: Dataset, remembers: bool) -> ProgramSpace:
        """The space in coordinates that suit these rows, with memory on offer if `remembers`."""
        dsl, inputs = self.dsl, [Name(input_name(k)) for k in range(len(self.signature.inputs))]
        is_free = self.settings.search == "guided" and not self.settings.constants_only
        moves = is_free and dsl.free_constants and {"add", "sub", "mul"} <= set(dsl.primitives)
        memories = _memories(inputs, dsl) if remembers and is_free else []
        memories += _stateful_parts(self._shared(self.term(self.start))) if self.start else []
        columns, hidden = [], []
        for source in dict.fromkeys([*inputs, *memories]):
            values = np.nan_to_num(evaluate(source, rows.inputs, first=rows.first))
            axes = axes_of(values) if moves else [Axis()]
            columns += [(sexpr(source), a) for a in axes if a != Axis() or source not in inputs]
            hidden += [] if Axis() in axes else [sexpr(source)]
        outputs = [Axis()]
        if moves and rows.output.kind in ("continuous", "number"):
            outputs = [axes_of(column)[-1] for column in rows.targets.T]
        moved = tuple(outputs) if set(outputs) != {Axis()} else ()
        layout = self.layout._replace(columns=tuple(columns), hidden=tuple(hidden), outputs=moved)
        return ProgramSpace(self._given, dsl, self.settings, layout)

    def _source(self, text: str) -> Term:
        number = replace(self._given, output=Output("number", ("value",)))
        try:
            return read_program(text, number)
        except PolicyscopeError as error:
            raise PolicyscopeError(f"This checkpoint is from another task. {error}") from error

    @cached_property
    def units(self) -> Units:
        """From the outputs of genes to actions."""
        real, (centres, scales) = units(self.signature.output, self.dsl), np.array(self._axes).T
        return Units(
            (real.lowest - centres) / scales,
            (real.highest - centres) / scales,
            real.offset + real.factor * centres,
            real.factor * scales,
            real.whole,
        )

    def derived(self, inputs: Array, first: Array | None = None) -> Array:
        """The derived inputs of real rows, as (rows, columns)."""
        terms = [each.term for each in self.grammar.derived]
        return evaluate(call(TUPLE, *terms), inputs, first=first) if terms else inputs[:, :0]

    def inner(self, rows: Dataset, derived: Array | None = None) -> Dataset:
        """Real rows, as genes read and should answer them."""
        if not self._is_moved:
            return rows
        derived = self.derived(rows.inputs, rows.first) if derived is None else derived
        centres, scales = np.array(self._axes).T
        inputs, targets = np.column_stack([rows.inputs, derived]), (rows.targets - centres) / scales
        return replace(rows, inputs=inputs, targets=targets, scaling=self.units, first=None)

    def term(self, text: str) -> Term:
        if text not in self._terms:
            self._terms[text] = read_program(text, self._given, self.dsl)
        return self._terms[text]

    def text(self, term: Term) -> str:
        """The search's own terms are well typed, so `term` need not check this text again."""
        self._terms[text := sexpr(term)] = term
        return text

    def decode(self, genes: Array) -> Term:
        """The program in real units."""
        term = self.simplified(self._real(genes)) if self._is_moved else self.grammar.decode(genes)
        return _renamed(term, dict(zip(SHARED_NAMES, self._shared_names, strict=False)))

    def _real(self, genes: Array) -> Term:
        derived = enumerate(self.grammar.derived, len(self.signature.inputs))
        leaves: dict[Term, Term] = {Name(input_name(k)): each.term for k, each in derived}
        return rescale(self.grammar.decode(genes), leaves.get, self._axes)

    def lowered(self, genes: Array) -> Program:
        """Lowering takes as long as a short episode, so a tuner's probes share their shape's."""
        shape, places = self._shape(genes["symbol"].tobytes())
        own = genes["value"][places].astype(str).tolist()
        pairs = zip(own, places, shape.constants, strict=True)
        return replace(shape, constants=tuple(c if at < 0 else float(v) for v, at, c in pairs))

    def _lower_shape(self, symbols: bytes) -> tuple[Program, list[int]]:
        """With the gene that each of its constants comes from, or −1."""
        genes = np.zeros(len(kinds := np.frombuffer(symbols, GENE["symbol"])), GENE)
        genes["symbol"], genes["value"] = kinds, _MARK * np.arange(1, len(genes) + 1)
        places = {float(mark): at for at, mark in enumerate(genes["value"].astype(str))}
        shape = lower(self._real(genes), self.dsl)
        return shape, [places.get(constant, -1) for constant in shape.constants]

    def simplified(self, term: Term, any_digits: bool = False) -> Term:
        """Unless the program's shape is to be kept."""
        return term if self.settings.constants_only else simplify(term, self.dsl, any_digits)

    @cached_property
    def _shared_names(self) -> list[str]:
        """The start program's, and then f1, f2 and so on."""
        names: list[str] = []
        term = self.term(self.start) if self.start else None
        while isinstance(term, Let):
            names, term = [*names, term.name], term.body
        taken = {*names, *self.dsl.names, *(each.name for each in self.signature.inputs)}
        return names + [name for k in range(1, 1000) if (name := f"f{k}") not in taken]

    def _shared(self, term: Term) -> Term:
        """With leading `let`s of numbers named as genes share them, and all else written out."""
        if has_memory(term, self.dsl):
            return inline(term, self.dsl)
        names, body = dict[str, str](), term
        types = types_by_path(term, self._given, self.dsl) if isinstance(term, Let) else {}
        while isinstance(body, Let) and types[(1,) * len(names) + (0,)] == "Float":
            if body.name in names or len(names) == len(SHARED_NAMES):
                return inline(term, self.dsl)
            names[body.name], body = SHARED_NAMES[len(names)], body.body
        is_plain = not isinstance(body, Let) and (self.outputs == 1 or head_name(body) == TUPLE)
        return _renamed(term, names) if is_plain else inline(term, self.dsl)

    def inner_term(self, text: str) -> Term | None:
        """The program in these coordinates; None if it has memory that they lack."""
        term = self._shared(self.term(text))
        if self._is_moved:
            back = [Axis(-centre / scale, 1 / scale) for centre, scale in self._axes]
            term = self.simplified(rescale(term, self._coordinate, back))
        return None if has_memory(term, self.dsl) else term

    def _encode(self, text: str) -> Array:
        """The genes of a program; none if they cannot hold it."""
        term = self.inner_term(text)
        genes = np.zeros(0, GENE) if term is None else self.grammar.encode(term)
        return genes if len(genes) < self.width else genes[:0]

    def _coordinate(self, term: Term) -> Term | None:
        """A source, or a source less a number, by the derived input that is nearest to it."""
        source, offset = term, 0.0
        if head_name(term) in ("add", "sub") and isinstance(last := children(term)[-1], Number):
            source, offset = children(term)[0], last.value * (1 if head_name(term) == "sub" else -1)
        columns = enumerate(self._columns, len(self.signature.inputs))
        options = [(abs(axis.centre - offset), k, axis) for k, (s, axis) in columns if s == source]
        is_offered = isinstance(source, Name) and source.name not in self.layout.hidden
        if not options or (is_offered and abs(offset) <= min(options)[0]):
            return None
        _, column, (centre, scale) = min(options)
        return times(scale, less(Name(input_name(column)), (offset - centre) / scale))

    @cached_property
    def offered_inputs(self) -> list[int]:
        """An input that has been scaled, or is far from zero, is offered only as derived."""
        inputs = range(self.grammar.inputs)
        return [k for k in inputs if input_name(k) not in self.layout.hidden]

    @cached_property
    def productions(self) -> Productions:
        return productions_of(self.grammar, self.offered_inputs)

    def genes(self, texts: Iterable[str]) -> Array:
        return self.stacked(map(self.encode, texts))

    def stacked(self, programs: Iterable[Array]) -> Array:
        """One row per program, leaving out any that is empty or too long."""
        fitting = [genes for genes in map(trim, programs) if 0 < len(genes) < self.width]
        return stack_genes(fitting, self.width)

    def parts(self, programs: Array) -> list[Array]:
        """For each output, its genes in each of the programs that share no values."""
        programs = programs[(programs["symbol"] != self.grammar.sharing).all(axis=1)]
        if self.outputs == 1:
            return [programs]
        split = [self.grammar.split(genes) for genes in programs]
        return [self.stacked(parts[output] for parts in split) for output in range(self.outputs)]

    def smallest(self) -> Array:
        return self.stacked([np.tile(self.smallest_part, self.outputs)])

    @cached_property
    def smallest_part(self) -> Array:
        """The genes of a least program for one output, for a search to grow from."""
        genes, holes = [], [self.grammar.root_type]
        while holes:
            leaves = self.productions.options[TYPES.index(holes.pop()), LEAVES]
            if leaves[1] == END:
                raise SettingError(
                    f"The DSL {self.dsl.name} has no way to give a {self.grammar.root_type}. "
                    "Add a comparison such as gt.",
                    "dsl",
                )
            symbol = min(leaves[1 : 1 + leaves[0]], key=lambda s: self.grammar.operators[s].tokens)
            genes.append((symbol, (*self.dsl.constants, 0.0)[0] if symbol == CONSTANT else 0.0))
            holes += self.grammar.operators[symbol].arguments[::-1]
        if len(genes) > self.max_tokens:
            raise SettingError(
                f"The shortest program for this has {len(genes)} tokens.", "max_tokens"
            )
        return np.array(genes, GENE)


def _derived(column: tuple[Term, Axis]) -> Derived:
    source, (centre, scale) = column
    centred = less(source, centre)
    return Derived(times(1 / scale, centred), count_tokens(centred), scale != 1)


def _memories(inputs: Sequence[Term], dsl: Dsl) -> list[Term]:
    """The terms with memory that a search may use as it does inputs."""
    forms: dict[str, tuple[Term, ...]] = {"delta": ()}
    if len(inputs) <= _FEW_INPUTS:
        forms |= {"total": (), "previous": (), "smooth": (Number(0.2),)}
    terms = [call(name, each, *rest) for name, rest in forms.items() for each in inputs]
    return [
        term for term in (*terms, call("total", Number(1))) if head_name(term) in dsl.primitives
    ]


def _stateful_parts(term: Term) -> list[Term]:
    if isinstance(term, Remember) or (head_name(term) in MEMORY and has_memory(term)):
        return [term]
    return [part for child in children(term) for part in _stateful_parts(child)]


def _renamed(term: Term, names: dict[str, str]) -> Term:
    def visit(term: Term) -> Term:
        if isinstance(term, Name):
            return Name(names.get(term.name, term.name))
        term = with_children(term, tuple(map(visit, children(term))))
        return (
            replace(term, name=names.get(term.name, term.name)) if isinstance(term, Let) else term
        )

    return visit(term) if isinstance(term, Let) else term
