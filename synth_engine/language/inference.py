"""Hindley-Milner type inference (Algorithm W)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches

from synth_engine.errors import ProgramError
from synth_engine.language.memory import ALL_PRIMITIVES
from synth_engine.language.parsing import Spans, shorten
from synth_engine.language.printing import sexpr
from synth_engine.language.terms import (
    TUPLE,
    Apply,
    Lambda,
    Let,
    Name,
    Number,
    Path,
    Remember,
    Term,
)
from synth_engine.language.types import (
    FLOAT,
    Context,
    Scheme,
    Type,
    Variable,
    arrow,
    floats,
    is_function,
    parse_scheme,
    rename,
    show_types,
    variables,
)

Environment = Mapping[str, Scheme]

LIBRARY: Environment = {name: parse_scheme(entry.scheme) for name, entry in ALL_PRIMITIVES.items()}


@dataclass(frozen=True)
class Typing:
    """The type at every path of a term, and the variables that the term has bound there."""

    types: dict[Path, Type]
    scopes: dict[Path, Environment]
    context: Context


def infer(term: Term, environment: Environment = LIBRARY, spans: Spans | None = None) -> Type:
    """The most general type of the term."""
    return annotate(term, environment, spans).types[()]


def annotate(term: Term, environment: Environment, spans: Spans | None = None) -> Typing:
    run = _Inference(environment, spans or Spans())
    run.visit(term, (), {})
    types = {path: run.context.resolve(type_) for path, type_ in run.types.items()}
    return Typing(types, run.scopes, run.context)


@dataclass
class _Inference:
    environment: Environment
    spans: Spans
    context: Context = field(default_factory=Context)
    types: dict[Path, Type] = field(default_factory=dict)
    scopes: dict[Path, Environment] = field(default_factory=dict)

    def visit(self, term: Term, path: Path, scope: Environment) -> Type:
        type_: Type
        match term:
            case Number():
                type_ = FLOAT
            case Name():
                type_ = self.look_up(term, scope)
            case Lambda(parameter, body):
                argument = self.fresh()
                inner = {**scope, parameter: Scheme(argument)}
                type_ = arrow(argument, self.visit(body, (*path, 0), inner))
            case Let(name, value, body):
                scheme = self.generalise(self.visit(value, (*path, 0), scope), scope)
                type_ = self.visit(body, (*path, 1), {**scope, name: scheme})
            case Remember():
                type_ = self.remembered(term, path, scope)
            case Apply(_, arguments):
                type_ = self.head_type(term, path, scope)
                for index, argument_term in enumerate(arguments):
                    given = self.visit(argument_term, (*path, index), scope)
                    type_ = self.applied(term, index, type_, given)
        self.types[path], self.scopes[path] = type_, scope
        return type_

    def remembered(self, term: Remember, path: Path, scope: Environment) -> Type:
        start = self.visit(term.start, (*path, 0), scope)
        later = self.visit(term.body, (*path, 1), {**scope, term.name: Scheme(start)})
        unified = self.context.unify(start, later)
        if unified is None:
            was, becomes = show_types(*map(self.context.resolve, (start, later)))
            message = f"{shorten(term.name)} starts as {was}, but is updated to {becomes}."
            raise self.error(message, term.body)
        self.context = unified
        return start

    def head_type(self, term: Apply, path: Path, scope: Environment) -> Type:
        count = len(term.arguments)
        if term.function == Name(TUPLE):
            type_ = floats(count)
            for _ in range(count):
                type_ = arrow(FLOAT, type_)
            return type_
        if isinstance(term.function, Name):
            return self.look_up(term.function, scope)
        return self.visit(term.function, (*path, count), scope)

    def applied(self, term: Apply, index: int, function: Type, given: Type) -> Type:
        """What is left of `function` once it takes argument `index`, whose type is `given`."""
        argument = term.arguments[index]
        function = self.context.resolve(function)
        if isinstance(function, Variable):
            result = self.fresh()
            unified = self.context.unify(function, arrow(given, result))
            if unified is None:
                raise self.error(f"{_quote(term)} would need an infinite type.", term)
            self.context = unified
            return result
        if not is_function(function):
            takes = {0: "no arguments", 1: "1 argument"}.get(index, f"{index} arguments")
            raise self.error(
                f"{_quote(term.function)} takes {takes}, but is given {len(term.arguments)}.",
                argument,
            )
        wanted, left = function.arguments
        unified = self.context.unify(wanted, given)
        if unified is None:
            raise self.error(self.mismatch(term, index, wanted, given), argument)
        self.context = unified
        return left

    def mismatch(self, term: Apply, index: int, wanted: Type, given: Type) -> str:
        given = self.context.resolve(given)
        if _contains_itself(wanted, given):
            return f"{_quote(term)} would need an infinite type."
        needs, has = show_types(wanted, given)
        lacking = is_function(given) and not is_function(wanted)
        return (
            f"Argument {index + 1} of {_quote(term.function)} must be {needs}, but "
            f"{_quote(term.arguments[index])} is {has}."
            + (" It lacks an argument." if lacking else "")
        )

    def look_up(self, term: Name, scope: Environment) -> Type:
        scheme = scope.get(term.name) or self.environment.get(term.name)
        if scheme is None:
            raise self.error(self.unknown(term.name, scope), term)
        type_, self.context = self.context.instantiate(scheme)
        return type_

    def unknown(self, name: str, scope: Environment) -> str:
        message = f"There is nothing named {shorten(name)}."
        if name[0] in "xa" and name[1:].isdigit():
            kind = "inputs" if name[0] == "x" else "actions"
            alike = [n for n in self.environment if n[0] == name[0] and n[1:].isdigit()]
            if not alike:
                return f"{message} There are no numbered {kind} here."
            return f"{message} The {kind} are {alike[0]} to {alike[-1]}."
        close = get_close_matches(shorten(name).lower(), [*scope, *self.environment], n=1)
        return f"{message} Did you mean {close[0]}?" if close else message

    def generalise(self, type_: Type, scope: Environment) -> Scheme:
        type_ = self.context.resolve(type_)
        fixed = {v for s in scope.values() for v in variables(self.context.resolve(s.type))}
        # Generic variables get numbers of their own, which no later unification can bind.
        names = {v: self.fresh() for v in dict.fromkeys(variables(type_)) if v not in fixed}
        return Scheme(rename(type_, names), tuple(names.values()))

    def fresh(self) -> Variable:
        variable, self.context = self.context.fresh()
        return variable

    def error(self, message: str, term: Term) -> ProgramError:
        return ProgramError(message, self.spans.of(term))


def _contains_itself(left: Type, right: Type) -> bool:
    """Whether a variable of one type stands opposite a larger type that holds it."""
    if isinstance(left, Variable):
        return left != right and left in variables(right)
    if isinstance(right, Variable):
        return _contains_itself(right, left)
    return any(map(_contains_itself, left.arguments, right.arguments))


def _quote(term: Term) -> str:
    return shorten(sexpr(term))
