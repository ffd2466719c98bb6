"""Types, type schemes, and unification in an immutable context."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

from synth_engine.errors import LimitError

# Nested `let`s can square the size of a type at each level.
LARGEST_TYPE = 400


@dataclass(frozen=True, slots=True)
class Variable:
    number: int


@dataclass(frozen=True, slots=True)
class Constructor:
    name: str
    arguments: tuple[Type, ...] = ()


Type = Variable | Constructor

FLOAT = Constructor("Float")
BOOL = Constructor("Bool")
ACTION = Constructor("Action")
GROUND_TYPES = (FLOAT, BOOL, ACTION)


def arrow(argument: Type, result: Type) -> Constructor:
    return Constructor("->", (argument, result))


def floats(count: int) -> Constructor:
    """The type of `(tuple e1 … en)`."""
    return Constructor("Tuple", (FLOAT,) * count)


def is_function(type_: Type) -> bool:
    return isinstance(type_, Constructor) and type_.name == "->"


def applications(type_: Type) -> Iterator[tuple[tuple[Type, ...], Type]]:
    """The parameters used and the type left, after applying to no argument, one, two and so on."""
    parameters: tuple[Type, ...] = ()
    yield parameters, type_
    while isinstance(type_, Constructor) and is_function(type_):
        parameter, type_ = type_.arguments
        parameters += (parameter,)
        yield parameters, type_


def variables(type_: Type) -> Iterator[Variable]:
    if isinstance(type_, Variable):
        yield type_
    else:
        for argument in type_.arguments:
            yield from variables(argument)


def rename(type_: Type, names: Mapping[Variable, Type]) -> Type:
    if isinstance(type_, Variable):
        return names.get(type_, type_)
    if not type_.arguments:
        return type_
    return Constructor(type_.name, tuple(rename(part, names) for part in type_.arguments))


@dataclass(frozen=True, slots=True)
class Scheme:
    """A type that holds for every choice of its `generic` variables."""

    type: Type
    generic: tuple[Variable, ...] = ()


@dataclass(frozen=True, slots=True)
class Context:
    """What unification has learnt so far, and how many variables have been handed out."""

    bindings: Mapping[Variable, Type] = field(default_factory=dict)
    used: int = 0

    def fresh(self) -> tuple[Variable, Context]:
        return Variable(self.used), Context(self.bindings, self.used + 1)

    def instantiate(self, scheme: Scheme) -> tuple[Type, Context]:
        if not scheme.generic:
            return self.resolve(scheme.type), self
        names = {old: Variable(self.used + index) for index, old in enumerate(scheme.generic)}
        after = Context(self.bindings, self.used + len(names))
        return after.resolve(rename(scheme.type, names)), after

    def resolve(self, type_: Type) -> Type:
        """The type with all that is known filled in."""
        if isinstance(type_, Constructor) and not type_.arguments:
            return type_
        room = LARGEST_TYPE

        def fill(part: Type) -> Type:
            nonlocal room
            room -= 1
            if room < 0:
                raise LimitError(f"A type here has more than {LARGEST_TYPE} parts.")
            while isinstance(part, Variable) and part in self.bindings:
                part = self.bindings[part]
            if isinstance(part, Variable) or not part.arguments:
                return part
            return Constructor(part.name, tuple(map(fill, part.arguments)))

        return fill(type_)

    def unify(self, left: Type, right: Type) -> Context | None:
        """The least that makes the two types equal, or None if nothing does."""
        left, right = self.resolve(left), self.resolve(right)
        if left == right:
            return self
        if isinstance(left, Variable):
            # The occurs check: a = a -> b has no finite solution.
            if left in variables(right):
                return None
            return Context({**self.bindings, left: right}, self.used)
        if isinstance(right, Variable):
            return self.unify(right, left)
        if left.name != right.name or len(left.arguments) != len(right.arguments):
            return None
        context = self
        for pair in zip(left.arguments, right.arguments, strict=True):
            unified = context.unify(*pair)
            if unified is None:
                return None
            context = unified
        return context


def closed_scheme(type_: Type) -> Scheme:
    """The scheme in which every variable is generic, numbered apart from any context's."""
    found = dict.fromkeys(variables(type_))
    names = {old: Variable(-1 - index) for index, old in enumerate(found)}
    return Scheme(rename(type_, names), tuple(names.values()))


@cache
def parse_scheme(text: str) -> Scheme:
    """A primitive's scheme, such as `Bool -> a -> a -> a`."""
    *parameters, type_ = (
        Constructor(word) if word[0].isupper() else Variable(ord(word))
        for word in re.findall(r"\w+", text)
    )
    for parameter in reversed(parameters):
        type_ = arrow(parameter, type_)
    return closed_scheme(type_)


def show_types(*types: Type) -> list[str]:
    """The types as text, with their variables lettered alike."""
    found = dict.fromkeys(variable for type_ in types for variable in variables(type_))
    letters = {old: chr(ord("a") + n) if n < 26 else f"t{n}" for n, old in enumerate(found)}

    def show(type_: Type) -> str:
        if isinstance(type_, Variable):
            return letters[type_]
        parts = list(map(show, type_.arguments))
        if not is_function(type_):
            return f"({', '.join(parts)})" if parts else type_.name
        left = f"({parts[0]})" if is_function(type_.arguments[0]) else parts[0]
        return f"{left} -> {parts[1]}"

    return list(map(show, types))


def show_type(type_: Type) -> str:
    return show_types(type_)[0]
