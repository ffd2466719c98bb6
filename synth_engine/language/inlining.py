"""Reduce a well-typed term to first order, by evaluating its functions and keeping its data."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from synth_engine import limits
from synth_engine.errors import LimitError, ProgramError
from synth_engine.language.memory import ALL_PRIMITIVES
from synth_engine.language.terms import (
    TUPLE,
    Apply,
    Lambda,
    Let,
    Name,
    Number,
    Remember,
    Term,
    call,
)

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl

# A function can do much work and leave little behind, so the steps have a bound of their own.
MOST_STEPS = 20 * limits.INLINED_TOKENS

_ARITIES = {name: primitive.arity for name, primitive in ALL_PRIMITIVES.items()}

Data = TypeVar("Data")


class Builder(Protocol[Data]):
    """What a reduction leaves behind. Its data are neither callable nor tuples."""

    def leaf(self, term: Name | Number) -> Data: ...

    def node(self, name: str, arguments: tuple[Data, ...]) -> Data: ...

    def named(self, name: str, value: Data) -> Data: ...

    def remember(self, name: str, start: Data, update: Callable[[Data], Data]) -> Data: ...


def reduce(term: Term, dsl: Dsl | None, builder: Builder[Data]) -> Data | tuple[Data, ...]:
    """Apply every function of the term, and hand what is left to the builder."""
    definitions = {entry.name: entry.term for entry in dsl.definitions} if dsl else {}
    steps = 0

    def visit(term: Term, scope: Mapping[str, Any]) -> Any:
        nonlocal steps
        steps += 1
        if steps > MOST_STEPS:
            raise too_large()
        match term:
            case Number():
                return builder.leaf(term)
            case Name(name) if name in scope:
                return scope[name]
            case Name(name) if name in definitions:
                return visit(definitions[name], {})
            case Name(name):
                return curried(name, ()) if _ARITIES.get(name) else builder.leaf(term)
            case Lambda(parameter, body):
                return lambda argument: visit(body, {**scope, parameter: argument})
            case Let(name, value, body):
                given = visit(value, scope)
                given = builder.named(name, given) if _is_data(given) else given
                return visit(body, {**scope, name: given})
            case Remember(name, start, body):
                if not _is_data(given := visit(start, scope)):
                    raise ProgramError(f"{name} must be one number, truth value or choice.")
                return builder.remember(name, given, lambda old: visit(body, {**scope, name: old}))
            case Apply(Name(name), arguments) if name == TUPLE:
                return tuple(visit(argument, scope) for argument in arguments)
            case Apply(Name(name), arguments) if name[0] == "?":
                return builder.node(name, tuple(visit(argument, scope) for argument in arguments))
            case Apply(function, arguments):
                result = visit(function, scope)
                for argument in arguments:
                    result = result(visit(argument, scope))
                return result

    def curried(name: str, arguments: tuple[Any, ...]) -> Any:
        if len(arguments) < _ARITIES[name]:
            return lambda argument: curried(name, (*arguments, argument))
        return choice(*arguments) if name == "if" else builder.node(name, arguments)

    def choice(condition: Data, yes: Any, no: Any) -> Any:
        """An `if` between functions or tuples moves inside them."""
        if callable(yes):
            return lambda argument: choice(condition, yes(argument), no(argument))
        if isinstance(yes, tuple):
            return tuple(choice(condition, *pair) for pair in zip(yes, no, strict=True))
        return builder.node("if", (condition, yes, no))

    try:
        value: Data | tuple[Data, ...] = visit(term, {})
    except RecursionError:
        raise too_large() from None
    if callable(value):
        raise ProgramError("This is a function that still lacks an argument.")
    return value


def inline(term: Term, dsl: Dsl | None = None) -> Term:
    """The same meaning in primitives, numbers, free names and `remember`; `tuple` at the root."""
    trees = _Trees()
    value = reduce(term, dsl, trees)
    return (trees.node(TUPLE, value) if isinstance(value, tuple) else value).term


def too_large() -> LimitError:
    return LimitError(
        f"With its functions written out, the program passes {limits.INLINED_TOKENS:,} tokens "
        f"or {2 * limits.PROGRAM_NESTING} levels."
    )


def _is_data(value: Any) -> bool:
    return not callable(value) and not isinstance(value, tuple)


@dataclass(frozen=True, slots=True)
class _Tree:
    term: Term
    tokens: int = 1
    depth: int = 0


class _Trees:
    def __init__(self) -> None:
        self._taken: set[str] = set()

    def leaf(self, term: Name | Number) -> _Tree:
        return _Tree(term)

    def node(self, name: str, arguments: tuple[_Tree, ...]) -> _Tree:
        return _sized(call(name, *[argument.term for argument in arguments]), 1, arguments)

    def named(self, name: str, value: _Tree) -> _Tree:
        return value

    def remember(self, name: str, start: _Tree, update: Callable[[_Tree], _Tree]) -> _Tree:
        # A name of its own, or it could capture what a function's argument brings inside.
        options = (f"{name}_{n}" if n > 1 else name for n in count(1))
        own = next(n for n in options if n not in self._taken and n not in _ARITIES)
        self._taken.add(own)
        body = update(_Tree(Name(own)))
        return _sized(Remember(own, start.term, body.term), 2, (start, body))


def _sized(term: Term, own_tokens: int, parts: tuple[_Tree, ...]) -> _Tree:
    tokens = own_tokens + sum([part.tokens for part in parts])
    depth = 1 + max([part.depth for part in parts])
    if tokens > limits.INLINED_TOKENS or depth > 2 * limits.PROGRAM_NESTING:
        raise too_large()
    return _Tree(term, tokens, depth)
