"""A program as a tree of labelled nodes, for drawing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from synth_engine.export.equations import Equation, equations_of, summands
from synth_engine.export.tidying import clipping, one_line
from synth_engine.language.formula import choices_by_token, inputs_by_token
from synth_engine.language.lowering import lower
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.printing import number_text
from synth_engine.language.rescaling import in_real_units
from synth_engine.language.signature import Signature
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
    children,
)

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl

FILLS = {"function": "#ffffff", "input": "#d6e9f8", "number": "#eeeeee", "choice": "#fde7c2"}
NAME_FILL = "#dff0d8"


@dataclass(frozen=True, eq=False)
class Node:
    label: str
    fill: str
    # The label of the edge that leads here.
    role: str
    children: tuple[Node, ...]
    path: Path = ()

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()


def tree(
    term: Term, signature: Signature, role: str = "", path: Path = (), flat: bool = False
) -> Node:
    """A node for each part of the term. With `flat`, a sum of three or more parts is one node."""
    label, kind = _describe(term, signature)
    roles = _roles(term, signature)
    parts = [(roles.get(k, ""), child, (*path, k)) for k, child in enumerate(children(term))]
    if flat and len(added := summands(term, path)) > 2:
        label, parts = "sum", [("" if plus else "minus", part, at) for plus, part, at in added]
    below = tuple(tree(part, signature, edge, at, flat) for edge, part, at in parts)
    return Node(one_line(label), FILLS[kind], one_line(role), below, path)


def forest(term: Term, signature: Signature) -> list[Node]:
    """A tree for each shared value and output, whose name is its root's role."""
    return [_tree_of(equation, signature) for equation in equations_of(term, signature)]


def drawing(term: Term, signature: Signature, dsl: Dsl | None) -> list[Node]:
    """The whole program in real units: the forest and its DSL's functions, each under its name."""
    fates = [clipping(part) for part in lower(term, dsl).output_for(signature.output).parts]
    trees = []
    for equation in equations_of(in_real_units(term, signature.output, dsl), signature, dsl):
        root, fate = _tree_of(equation, signature), ""
        if equation.kind == "output":
            own, fates = fates[: len(equation.names)], fates[len(equation.names) :]
            fate = "; ".join(dict.fromkeys(own))
        trees.append(Node(f"{root.role} =", NAME_FILL, "", (replace(root, role=fate),), root.path))
    return trees


def _tree_of(equation: Equation, signature: Signature) -> Node:
    name = ", ".join(equation.names)
    if equation.parameters:
        name += f"({', '.join(equation.parameters)})"
    return tree(equation.term, signature, name, equation.path or (), flat=True)


def _roles(term: Term, signature: Signature) -> dict[int, str]:
    match term:
        case Apply(Name("if")):
            return {1: "then", 2: "else"}
        case Apply(Name(name)) if name == TUPLE:
            return dict(enumerate(signature.output.names))
        case Remember():
            return {0: "from", 1: "becomes"}
    return {}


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
        case Remember(name, _, _):
            return f"remember {name}", "function"
    return "apply", "function"
