"""The places where a program can be edited, and what may be put in each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from synth_engine.language.dsl import Dsl
from synth_engine.language.enumeration import Candidate, Candidates, dsl_candidates, named
from synth_engine.language.inference import annotate
from synth_engine.language.programs import environment, output_type
from synth_engine.language.signature import Signature
from synth_engine.language.terms import (
    TUPLE,
    Number,
    Path,
    Term,
    call,
    locations,
    names_in,
    replace,
)
from synth_engine.language.types import Constructor, Context, Scheme, Type, Variable


@dataclass(frozen=True)
class Site:
    path: Path
    # What stands here now; None where the search starts from no program.
    term: Term | None
    type: Type
    # The DSL, the problem's inputs, the variables bound here, and `term` as one token.
    candidates: Candidates
    context: Context


def starting_point(program: Term | None, signature: Signature) -> Term | None:
    """No edit can invent a tuple, so a search for several actions starts from zeros."""
    if program is None and signature.output.width > 1:
        return call(TUPLE, *[Number(0.0)] * signature.output.width)
    return program


def edit_sites(program: Term | None, dsl: Dsl, signature: Signature) -> list[Site]:
    shared = dsl_candidates(dsl, signature)
    if program is None:
        return [Site((), None, output_type(signature), shared, Context())]
    typing = annotate(program, environment(signature, dsl))
    # A type that the program leaves open is made rigid, or an edit could narrow a `let` that is
    # used at two types. Edits at different sites then put no constraints on each other.
    generic = {v for scope in typing.scopes.values() for s in scope.values() for v in s.generic}
    known = {*typing.context.bindings, *generic}
    open_ = (v for v in map(Variable, range(typing.context.used)) if v not in known)
    rigid = {variable: Constructor(f"T{variable.number}") for variable in open_}
    context = Context({**typing.context.bindings, **rigid}, typing.context.used)
    sites = []
    for path, term in locations(program):
        type_, scope = context.resolve(typing.types[path]), typing.scopes[path]
        candidates = shared + named(scope, local=True)
        if all(candidate.term != term for candidate in candidates):
            local = not names_in(term).isdisjoint(scope)
            candidates += (Candidate(term, Scheme(type_), local),)
        sites.append(Site(path, term, type_, candidates, context))
    return sites


def independent_groups(sites: Sequence[Site], most: int) -> Iterator[tuple[Site, ...]]:
    """Every choice of up to `most` sites of which none lies inside another."""
    for size in range(1, most + 1):
        for group in combinations(sites, size):
            if not any(b.path[: len(a.path)] == a.path for a, b in combinations(group, 2)):
                yield group


def edit(program: Term | None, sites: Sequence[Site], terms: Sequence[Term]) -> Term:
    if program is None:
        return terms[0]
    for site, term in zip(sites, terms, strict=True):
        program = replace(program, site.path, term)
    return program
