"""The programs that a run may visit, and their three forms: text, term and genes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

import numpy as np

from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import Dsl
from synth_engine.language.printing import sexpr
from synth_engine.language.programs import read_program
from synth_engine.language.signature import Signature
from synth_engine.language.simplify import simplify
from synth_engine.language.terms import (
    Apply,
    Name,
    Number,
    Term,
    call,
    children,
    count_tokens,
    with_children,
)
from synth_engine.machine.genes import END, GENE, TYPES
from synth_engine.machine.grammar import grammar_for, stack_genes, trim
from synth_engine.search.kernels.editing import LEAVES, Menu
from synth_engine.search.menu import menu_of
from synth_engine.settings import Settings

TOKENS_PER_OUTPUT = 40
# The exact search grows one program by small edits and never tunes it, so it needs more room.
EXACT_TOKENS_PER_OUTPUT = 150


class Space:
    def __init__(self, signature: Signature, dsl: Dsl, settings: Settings) -> None:
        self.signature, self.dsl = signature, dsl
        self.grammar = grammar_for(signature, dsl)
        self.outputs = signature.output.width
        self._printed: dict[str, Term] = {}
        self.term = lru_cache(maxsize=4096)(self._read)
        self._genes = lru_cache(maxsize=4096)(self._encode)
        self._simplified = lru_cache(maxsize=4096)(self._simplify)
        self.start = sexpr(self.term(settings.start_program)) if settings.start_program else None
        usual = TOKENS_PER_OUTPUT if settings.search == "guided" else EXACT_TOKENS_PER_OUTPUT
        given = count_tokens(self.term(self.start)) if self.start else 0
        self.max_tokens = settings.max_tokens or max(usual * self.outputs, given + given // 4)
        least = given or self.outputs + (self.outputs > 1)
        if self.max_tokens < least:
            what = "The start program has" if given else f"{self.outputs} actions take at least"
            raise PolicyscopeError(
                f"{what} {least} tokens, but at most {self.max_tokens} may be used."
            )
        if settings.constants_only and not self.start:
            raise PolicyscopeError("Tuning constants needs a start program.")
        # The width of a row of genes. Inlining may give a start program more genes than tokens.
        self.width = max(self.max_tokens, len(self._genes(self.start)) if self.start else 0) + 1

    def _read(self, text: str) -> Term:
        return self._printed.get(text) or read_program(text, self.signature, self.dsl)

    def _encode(self, text: str) -> Array:
        return self.grammar.encode(self.term(text))

    @cached_property
    def menu(self) -> Menu:
        return menu_of(self.grammar)

    def genes(self, texts: Iterable[str]) -> Array:
        return self.stacked(map(self._genes, texts))

    def stacked(self, programs: Iterable[Array]) -> Array:
        """One row per program, leaving out any that is too long."""
        fitting = [genes for genes in map(trim, programs) if len(genes) < self.width]
        return stack_genes(fitting, self.width)

    def parts(self, programs: Array) -> list[Array]:
        """For each output, its genes in each of the programs."""
        if self.outputs == 1:
            return [programs.copy()]
        split = [self.grammar.split(genes) for genes in programs]
        return [self.stacked(parts[output] for parts in split) for output in range(self.outputs)]

    def joined(self, parts: Sequence[Array]) -> Array:
        return self.stacked(
            np.concatenate(list(map(trim, own))) for own in zip(*parts, strict=True)
        )

    def text(self, genes: Array) -> str:
        term = self.grammar.decode(genes)
        text = sexpr(term)
        # Genes are well typed, so `term` need not parse this text and infer its type again.
        self._printed = {text: term}
        self.term(text)
        return text

    def simplified(self, programs: Array) -> Array:
        return self.stacked(self._simplified(genes.tobytes()) for genes in programs)

    def _simplify(self, genes: bytes) -> Array:
        term = simplify(self.grammar.decode(np.frombuffer(genes, GENE)), self.dsl)
        if self.dsl.free_constants and {"add", "sub"} <= set(self.dsl.primitives):
            term = _with_positive_offsets(term)
        return self.grammar.encode(term)

    def smallest(self) -> Array:
        return self.stacked([np.tile(self.smallest_part, self.outputs)])

    @cached_property
    def smallest_part(self) -> Array:
        """The genes of a least program for one output, for a search to grow from."""
        genes, holes = [], [self.grammar.root_type]
        while holes:
            symbol = self.menu.options[TYPES.index(holes.pop()), LEAVES, 1]
            if symbol == END:
                raise PolicyscopeError(
                    f"The DSL {self.dsl.name} has no way to give a {self.grammar.root_type}. "
                    "Add a comparison such as gt."
                )
            genes.append((symbol, 0.0))
            holes += self.grammar.operators[symbol].arguments[::-1]
        if len(genes) > self.max_tokens:
            raise PolicyscopeError(f"The shortest program for this has {len(genes)} tokens.")
        return np.array(genes, GENE)


def _with_positive_offsets(term: Term) -> Term:
    """`a − 2` reads better than `a + −2`, and is the same to the last bit."""
    term = with_children(term, tuple(map(_with_positive_offsets, children(term))))
    match term:
        case Apply(Name("add"), (a, Number(k)) | (Number(k), a)) if k < 0:
            return call("sub", a, Number(-k))
        case Apply(Name("sub"), (a, Number(k))) if k < 0:
            return call("add", a, Number(-k))
    return term
