"""Terms of the lambda calculus, and the paths that address their parts.

Application is curried in meaning but stored flat: `((f a) b)` and `(f a b)` are one term.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Name:
    """A primitive, definition, input (`x1`), action (`a0`) or bound variable."""

    name: str


@dataclass(frozen=True, slots=True)
class Number:
    value: float


@dataclass(frozen=True, slots=True)
class Apply:
    """Build it with `apply`, which keeps `function` from being an application itself."""

    function: Term
    arguments: tuple[Term, ...]


@dataclass(frozen=True, slots=True)
class Lambda:
    parameter: str
    body: Term


@dataclass(frozen=True, slots=True)
class Let:
    name: str
    value: Term
    body: Term


@dataclass(frozen=True, slots=True)
class Remember:
    """The value of `body`, in which `name` is what this gave a step ago, or at first `start`."""

    name: str
    start: Term
    body: Term


Term = Name | Number | Apply | Lambda | Let | Remember
Path = tuple[int, ...]

TUPLE = "tuple"


def apply(function: Term, *arguments: Term) -> Term:
    if not arguments:
        return function
    if isinstance(function, Apply):
        return Apply(function.function, function.arguments + arguments)
    return Apply(function, arguments)


def call(name: str, *arguments: Term) -> Term:
    return apply(Name(name), *arguments)


def input_name(index: int) -> str:
    return f"x{index + 1}"


def action_name(index: int) -> str:
    return f"a{index}"


def head_name(term: Term) -> str:
    """The name that the term is or applies; empty if there is none."""
    head = term.function if isinstance(term, Apply) else term
    return head.name if isinstance(head, Name) else ""


def children(term: Term) -> tuple[Term, ...]:
    """The parts that a path can step into. An applied name belongs to its application."""
    match term:
        case Apply(Name(), arguments):
            return arguments
        case Apply(function, arguments):
            return (*arguments, function)
        case Lambda(_, body):
            return (body,)
        case Let(_, value, body) | Remember(_, value, body):
            return (value, body)
    return ()


def with_children(term: Term, parts: tuple[Term, ...]) -> Term:
    match term:
        case Apply(Name() as function, _):
            return Apply(function, parts)
        case Apply():
            return apply(parts[-1], *parts[:-1])
        case Lambda(parameter, _):
            return Lambda(parameter, parts[0])
        case Let(name, _, _):
            return Let(name, *parts)
        case Remember(name, _, _):
            return Remember(name, *parts)
    return term


def bound_name(term: Term) -> str:
    """The name that the term binds in its last child; empty if there is none."""
    if isinstance(term, Lambda):
        return term.parameter
    return term.name if isinstance(term, Let | Remember) else ""


def count_tokens(term: Term) -> int:
    """How many names and numbers the term's S-expression has."""
    match term:
        case Apply(function, arguments):
            return count_tokens(function) + sum(map(count_tokens, arguments))
        case Lambda() | Let() | Remember():
            return 2 + sum(map(count_tokens, children(term)))
    return 1


def locations(term: Term, path: Path = ()) -> Iterator[tuple[Path, Term]]:
    """Every subterm with its path, parents first."""
    yield path, term
    for index, child in enumerate(children(term)):
        yield from locations(child, (*path, index))


def names_in(term: Term) -> set[str]:
    """Every name that the term uses, whether free or bound."""
    match term:
        case Name(name):
            return {name}
        case Apply(function, arguments):
            return names_in(function).union(*map(names_in, arguments))
    return set().union(*map(names_in, children(term)))


def free_names(term: Term) -> set[str]:
    """The names that the term uses and does not bind."""
    match term:
        case Name(name):
            return {name}
        case Apply(function, arguments):
            return free_names(function).union(*map(free_names, arguments))
        case Number():
            return set()
    *outside, body = children(term)
    return (free_names(body) - {bound_name(term)}).union(*map(free_names, outside))


def subterm(term: Term, path: Path) -> Term:
    for index in path:
        term = children(term)[index]
    return term


def replace(term: Term, path: Path, new: Term) -> Term:
    if not path:
        return new
    parts = list(children(term))
    parts[path[0]] = replace(parts[path[0]], path[1:], new)
    return with_children(term, tuple(parts))
