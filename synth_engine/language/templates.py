"""Templates: terms whose function-typed parts are written out, and whose data are holes.

The fast searches keep values, not functions. A template such as `(twice (add ?0) ?1)` lets them
use a higher-order definition as one more first-order operator.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

from synth_engine import limits
from synth_engine.errors import LimitError
from synth_engine.language.enumeration import Candidate, Candidates, Filling, expand, fresh_name
from synth_engine.language.terms import (
    Apply,
    Lambda,
    Name,
    Term,
    apply,
    children,
    locations,
    names_in,
    with_children,
)
from synth_engine.language.types import GROUND_TYPES, Context, Scheme, Type, variables


@dataclass(frozen=True)
class Operator:
    """A monomorphic, first-order function. `template` has holes `?0`, `?1`, … for its arguments."""

    template: Term
    arguments: tuple[str, ...]
    result: str
    # The template's own tokens, its holes not counted.
    tokens: int


def hole(index: int) -> Name:
    return Name(f"?{index}")


def fill_holes(template: Term, arguments: Sequence[Term]) -> Term:
    """Put the arguments in, renaming any `lambda` of the template that would capture one."""

    def fill(term: Term, renamed: dict[str, str]) -> Term:
        match term:
            case Name(name) if name[0] == "?":
                return arguments[int(name[1:])]
            case Name(name) if name in renamed:
                return Name(renamed[name])
            case Apply(function, parts):
                return apply(fill(function, renamed), *[fill(part, renamed) for part in parts])
            case Lambda(parameter, body):
                outside = set().union(*map(names_in, arguments))
                name = parameter
                if parameter in outside:
                    name = fresh_name(outside.union(names_in(template), renamed.values()))
                return Lambda(name, fill(body, {**renamed, parameter: name}))
        return term

    return fill(template, {})


def templates(
    request: Type, candidates: Candidates, context: Context, tokens: int
) -> Iterator[Filling]:
    """Like `enumerate_terms`, but data that use no bound variable are left as `?Float` and so on.

    Filling the holes in every way gives the same terms as `enumerate_terms` does.
    """
    request = context.resolve(request)
    if request in GROUND_TYPES:
        known = tuple(_resolved(c, context) if c.local else c for c in candidates)
        if all(set(variables(c.scheme.type)) <= set(c.scheme.generic) for c in known if c.local):
            # With no type left open, the same templates fit wherever this hole turns up.
            return ((term, used, context) for term, used in _settled(request, known, tokens))
    return _search(request, candidates, context, tokens)


def _resolved(candidate: Candidate, context: Context) -> Candidate:
    scheme = candidate.scheme
    return replace(candidate, scheme=Scheme(context.resolve(scheme.type), scheme.generic))


@lru_cache(maxsize=256)
def _settled(request: Type, candidates: Candidates, tokens: int) -> tuple[tuple[Term, int], ...]:
    found = islice(_search(request, candidates, Context(), tokens), limits.FUNCTION_TEMPLATES + 1)
    listed = tuple((term, used) for term, used, _ in found)
    check_template_count(len(listed))
    return listed


def check_template_count(count: int) -> None:
    if count > limits.FUNCTION_TEMPLATES:
        raise LimitError(f"it has more than {limits.FUNCTION_TEMPLATES:,} ways to use a function")


def _search(
    request: Type, candidates: Candidates, context: Context, tokens: int
) -> Iterator[Filling]:
    for ground in GROUND_TYPES:
        unified = context.unify(request, ground)
        if unified is not None and tokens >= 1:
            yield Name(f"?{ground.name}"), 1, unified
    local = {candidate.term for candidate in candidates if candidate.local}
    if not local and context.resolve(request) in GROUND_TYPES:
        return
    for term, used, after in expand(request, candidates, context, tokens, templates):
        if after.resolve(request) not in GROUND_TYPES or _uses(term, local):
            yield term, used, after


def number_holes(template: Term, first: int = 0) -> tuple[Term, tuple[str, ...]]:
    """Rename `?Float` and the like to `?0`, `?1`, …, and list their types."""
    types: list[str] = []

    def visit(term: Term) -> Term:
        if isinstance(term, Name) and term.name[0] == "?":
            types.append(term.name[1:])
            return hole(first + len(types) - 1)
        return with_children(term, tuple(map(visit, children(term))))

    return visit(template), tuple(types)


def _uses(term: Term, wanted: set[Term]) -> bool:
    for _, part in locations(term):
        if part in wanted:
            return True
        if isinstance(part, Apply):
            function, arguments = part.function, part.arguments
            shorter = (Apply(function, arguments[:n]) for n in range(1, len(arguments)))
            if function in wanted or not wanted.isdisjoint(shorter):
                return True
    return False
