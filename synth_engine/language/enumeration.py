"""Type-directed enumeration: every well-typed term up to a number of tokens.

This is the plain reference. A hole is filled by each candidate whose type unifies with the hole's
once it has been given some of its arguments, and what unification learns passes to the next hole.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

from synth_engine.language.dsl import Dsl
from synth_engine.language.inference import Environment
from synth_engine.language.programs import leaves
from synth_engine.language.signature import Signature
from synth_engine.language.terms import Lambda, Name, Number, Term, apply, names_in
from synth_engine.language.types import (
    FLOAT,
    Constructor,
    Context,
    Scheme,
    Type,
    applications,
    is_function,
)


@dataclass(frozen=True)
class Candidate:
    """Something to put in a hole. It counts as one token, however long its term is."""

    term: Term
    scheme: Scheme
    # Whether its value depends on a variable that a surrounding `lambda` or `let` binds.
    local: bool = False


Candidates = tuple[Candidate, ...]
# A term, the tokens that it counts as, and the context after it.
Filling = tuple[Term, int, Context]
Filler = Callable[[Type, Candidates, Context, int], Iterator[Filling]]


def named(environment: Environment, local: bool = False) -> Candidates:
    return tuple(Candidate(Name(name), scheme, local) for name, scheme in environment.items())


def dsl_candidates(dsl: Dsl, signature: Signature) -> Candidates:
    constants = tuple(Candidate(Number(value), Scheme(FLOAT)) for value in dsl.constants)
    return named(leaves(signature)) + constants + named(dsl.functions)


def enumerate_terms(
    request: Type, candidates: Candidates, context: Context, tokens: int
) -> Iterator[Filling]:
    """Every term of the requested type with at most this many tokens."""
    return expand(request, candidates, context, tokens, enumerate_terms)


def expand(
    request: Type, candidates: Candidates, context: Context, tokens: int, fill: Filler
) -> Iterator[Filling]:
    """Choose what heads the term, and leave the holes that this opens to `fill`."""
    for candidate, holes, unified in heads(request, candidates, context, tokens):
        for arguments, used, after in _fill_all(holes, candidates, unified, tokens - 1, fill):
            yield apply(candidate.term, *arguments), 1 + used, after
    request = context.resolve(request)
    if tokens >= 3 and isinstance(request, Constructor) and is_function(request):
        parameter, result = request.arguments
        name = fresh_name(set().union(*(names_in(candidate.term) for candidate in candidates)))
        variable = Candidate(Name(name), Scheme(parameter), local=True)
        for body, used, after in fill(result, (*candidates, variable), context, tokens - 2):
            yield Lambda(name, body), 2 + used, after


def heads(
    request: Type, candidates: Candidates, context: Context, tokens: int
) -> Iterator[tuple[Candidate, tuple[Type, ...], Context]]:
    """Each candidate that can yield the requested type, with the arguments it needs to do so."""
    for candidate in candidates:
        type_, instantiated = context.instantiate(candidate.scheme)
        for holes, result in applications(type_):
            if 1 + len(holes) > tokens:
                break
            unified = instantiated.unify(result, request)
            if unified is not None:
                yield candidate, holes, unified


def fresh_name(taken: set[str]) -> str:
    return next(name for index in count(1) if (name := f"y{index}") not in taken)


def _fill_all(
    holes: tuple[Type, ...], candidates: Candidates, context: Context, tokens: int, fill: Filler
) -> Iterator[tuple[tuple[Term, ...], int, Context]]:
    if not holes:
        yield (), 0, context
        return
    later = holes[1:]
    for first, used, after in fill(holes[0], candidates, context, tokens - len(later)):
        for rest, more, last in _fill_all(later, candidates, after, tokens - used, fill):
            yield (first, *rest), used + more, last
