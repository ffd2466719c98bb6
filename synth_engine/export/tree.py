"""A program as a tree of labelled nodes, for drawing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from synth_engine.export.tidying import one_line
from synth_engine.language.formula import choices_by_token, inputs_by_token
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.printing import number_text
from synth_engine.language.signature import Signature
from synth_engine.language.terms import TUPLE, Apply, Lambda, Let, Name, Number, Term, children

FILLS = {"function": "#ffffff", "input": "#d6e9f8", "number": "#eeeeee", "choice": "#fde7c2"}


@dataclass(frozen=True, eq=False)
class Node:
    label: str
    fill: str
    # The label of the edge that leads here.
    role: str
    children: tuple[Node, ...]

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()


def tree(term: Term, signature: Signature, role: str = "") -> Node:
    label, kind = _describe(term, signature)
    roles: tuple[str, ...] = ()
    if isinstance(term, Apply) and term.function == Name("if"):
        roles = ("", "then", "else")
    elif isinstance(term, Apply) and term.function == Name(TUPLE):
        roles = signature.output.names
    parts = tuple(
        tree(child, signature, roles[index] if index < len(roles) else "")
        for index, child in enumerate(children(term))
    )
    return Node(one_line(label), FILLS[kind], one_line(role), parts)


def _describe(term: Term, signature: Signature) -> tuple[str, str]:
    match term:
        case Number(value):
            return number_text(value).replace("-", "−"), "number"
        case Name(name) if variable := inputs_by_token(signature).get(name):
            return variable.symbol or variable.name, "input"
        case Name(name) if choice := choices_by_token(signature).get(name):
            return choice, "choice"
        case Name(name) | Apply(Name(name), _):
            symbol = PRIMITIVES[name].notation.symbol if name in PRIMITIVES else ""
            return symbol.replace("·", "×") or name, "function"
        case Lambda(parameter, _):
            return f"λ {parameter}", "function"
        case Let(name, _, _):
            return f"let {name}", "function"
    return "apply", "function"
