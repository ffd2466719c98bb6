"""Reduce a well-typed term to first order, by evaluating its functions and keeping its data."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from synth_engine import limits
from synth_engine.errors import LimitError, ProgramError
from synth_engine.language.dsl import Dsl
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.terms import TUPLE, Apply, Lambda, Let, Name, Number, Term, call

# A function can do much work and leave little behind, so the steps have a bound of their own.
MOST_STEPS = 20 * limits.INLINED_TOKENS

_ARITIES = {name: primitive.arity for name, primitive in PRIMITIVES.items()}


@dataclass(frozen=True, slots=True)
class _Data:
    term: Term
    tokens: int = 1
    depth: int = 0


_Value = _Data | tuple[_Data, ...] | Callable[[Any], Any]


def inline(term: Term, dsl: Dsl | None = None) -> Term:
    """The same meaning in primitives, numbers and free names, with `tuple` only at the root."""
    definitions = {entry.name: entry.term for entry in dsl.definitions} if dsl else {}
    steps = 0

    def reduce(term: Term, scope: Mapping[str, _Value]) -> Any:
        nonlocal steps
        steps += 1
        if steps > MOST_STEPS:
            raise _too_large()
        match term:
            case Number():
                return _Data(term)
            case Name(name) if name in scope:
                return scope[name]
            case Name(name) if name in definitions:
                return reduce(definitions[name], {})
            case Name(name):
                return _curried(name, ()) if _ARITIES.get(name) else _Data(term)
            case Lambda(parameter, body):
                return lambda argument: reduce(body, {**scope, parameter: argument})
            case Let(name, value, body):
                return reduce(body, {**scope, name: reduce(value, scope)})
            case Apply(Name(name), arguments) if name == TUPLE:
                return tuple(reduce(argument, scope) for argument in arguments)
            case Apply(Name(name), arguments) if name[0] == "?":
                return _node(name, tuple(reduce(argument, scope) for argument in arguments))
            case Apply(function, arguments):
                result = reduce(function, scope)
                for argument in arguments:
                    result = result(reduce(argument, scope))
                return result

    try:
        value = reduce(term, {})
    except RecursionError:
        raise _too_large() from None
    if callable(value):
        raise ProgramError("This is a function that still lacks an argument.")
    return (_node(TUPLE, value) if isinstance(value, tuple) else value).term


def _curried(name: str, arguments: tuple[Any, ...]) -> _Value:
    if len(arguments) < _ARITIES[name]:
        return lambda argument: _curried(name, (*arguments, argument))
    return _choice(*arguments) if name == "if" else _node(name, arguments)


def _choice(condition: _Data, yes: Any, no: Any) -> Any:
    """An `if` between functions or tuples moves inside them."""
    if callable(yes):
        return lambda argument: _choice(condition, yes(argument), no(argument))
    if isinstance(yes, tuple):
        return tuple(_choice(condition, *pair) for pair in zip(yes, no, strict=True))
    return _node("if", (condition, yes, no))


def _node(name: str, arguments: tuple[_Data, ...]) -> _Data:
    tokens = 1 + sum([argument.tokens for argument in arguments])
    depth = 1 + max([argument.depth for argument in arguments])
    if tokens > limits.INLINED_TOKENS or depth > 2 * limits.PROGRAM_NESTING:
        raise _too_large()
    return _Data(call(name, *[argument.term for argument in arguments]), tokens, depth)


def _too_large() -> LimitError:
    return LimitError(
        f"With its functions written out, the program passes {limits.INLINED_TOKENS:,} tokens "
        f"or {2 * limits.PROGRAM_NESTING} levels."
    )
