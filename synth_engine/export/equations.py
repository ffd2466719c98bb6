"""A program as a list of equations: its DSL's functions, its shared values, and its outputs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from synth_engine.language.evaluation import components
from synth_engine.language.signature import Output, Signature
from synth_engine.language.terms import Apply, Lambda, Let, Name, Path, Term, free_names

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl


@dataclass(frozen=True)
class Equation:
    kind: Literal["definition", "shared", "output"]
    # Several only where outputs cannot be told apart, as in an `if` between tuples.
    names: tuple[str, ...]
    term: Term
    # Where `term` stands in the program. A definition has no place there.
    path: Path | None
    # The names of the user's own that `term` may use.
    bound: frozenset[str]
    parameters: tuple[str, ...] = ()


def equations_of(term: Term, signature: Signature, dsl: Dsl | None = None) -> list[Equation]:
    lines = _definitions(term, dsl)
    bound = frozenset(name for line in lines for name in line.names)
    path: Path = ()
    while isinstance(term, Let):
        lines.append(Equation("shared", (term.name,), term.value, (*path, 0), bound))
        bound |= {term.name}
        term, path = term.body, (*path, 1)
    names, parts = output_names(signature.output), components(term)
    if len(parts) == 1:
        return [*lines, Equation("output", names, term, path, bound)]
    return lines + [
        Equation("output", (name,), part, (*path, index), bound)
        for index, (name, part) in enumerate(zip(names, parts, strict=True))
    ]


def output_names(output: Output) -> tuple[str, ...]:
    if output.is_choice:
        return ("action" if output.is_action else "category",)
    return output.names


def summands(term: Term, path: Path = ()) -> list[tuple[bool, Term, Path]]:
    """The parts of `a + b − c`, read from left to right: whether each is added, it and its path."""
    found = []
    while isinstance(term, Apply) and term.function in (Name("add"), Name("sub")):
        if len(term.arguments) != 2:
            break
        found.append((term.function == Name("add"), term.arguments[1], (*path, 1)))
        term, path = term.arguments[0], (*path, 0)
    return [(True, term, path), *reversed(found)]


def _definitions(term: Term, dsl: Dsl | None) -> list[Equation]:
    """Those that the program uses, itself or through others."""
    used, lines = free_names(term), []
    definitions = dsl.definitions if dsl else ()
    known = frozenset(definition.name for definition in definitions)
    for definition in reversed(definitions):
        if definition.name in used:
            body, parameters = definition.term, []
            used |= free_names(body)
            while isinstance(body, Lambda):
                parameters.append(body.parameter)
                body = body.body
            bound = known.union(parameters)
            lines.append(
                Equation("definition", (definition.name,), body, None, bound, (*parameters,))
            )
    return lines[::-1]
