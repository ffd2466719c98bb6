"""A DSL as first-order, monomorphic operators, which is how the compiled searches see it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from synth_engine import limits
from synth_engine.errors import LimitError
from synth_engine.language.dsl import Dsl
from synth_engine.language.enumeration import Candidate, Candidates, Filling, expand, named
from synth_engine.language.inlining import inline
from synth_engine.language.templates import (
    Operator,
    check_template_count,
    fill_holes,
    hole,
    number_holes,
    templates,
)
from synth_engine.language.types import Constructor, Context, Type, applications, is_function

__all__ = ["Operator", "fill_holes", "hole", "operators"]

# Two function arguments already square the number of ways to specialise a definition.
MOST_PER_DEFINITION = 64


def operators(
    dsl: Dsl, ground_types: tuple[str, ...], most_tokens: int | None = None, memory: bool = False
) -> list[Operator]:
    """Primitives first, then definitions specialised over their function arguments.

    With `most_tokens`, the list is complete for terms of up to that size. Without it, each
    definition gets its smallest specialisations, such as `(twice sqr ?0)`. Those with memory
    are left out unless asked for.
    """
    return list(_operators(dsl, ground_types, most_tokens, memory))


@lru_cache(maxsize=64)
def _operators(
    dsl: Dsl, ground_types: tuple[str, ...], most_tokens: int | None, memory: bool
) -> tuple[Operator, ...]:
    functions = named(dsl.names if memory else dsl.functions)
    found: list[Operator] = []
    for head in functions:
        parameters = list(applications(head.scheme.type))[-1][0]
        tokens = most_tokens or 1 + len(parameters) + min(sum(map(is_function, parameters)), 2)
        usable: Iterator[Operator] = (
            operator
            for result in ground_types
            for operator in _headed_by(head, result, functions, tokens)
            if set(operator.arguments) <= set(ground_types)
        )
        usable = islice(usable, limits.FUNCTION_TEMPLATES + 1)
        if most_tokens is None:
            smallest = sorted(usable, key=lambda o: o.tokens + len(o.arguments))
            usable = iter(smallest[:MOST_PER_DEFINITION])
        found.extend(operator for operator in usable if _inlines(operator, dsl))
        check_template_count(len(found))
    return tuple(found)


def _headed_by(
    head: Candidate, result: str, functions: Candidates, tokens: int
) -> Iterator[Operator]:
    def fill(request: Type, _: Candidates, context: Context, room: int) -> Iterator[Filling]:
        return templates(request, functions, context, room)

    for term, used, _ in expand(Constructor(result), (head,), Context(), tokens, fill):
        template, arguments = number_holes(term)
        yield Operator(template, arguments, result, used - len(arguments))


def _inlines(operator: Operator, dsl: Dsl) -> bool:
    try:
        inline(operator.template, dsl)
    except LimitError:
        return False
    return True
