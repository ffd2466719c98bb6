"""A program's tree in Graphviz's DOT language."""

from __future__ import annotations

from typing import TYPE_CHECKING

from synth_engine.export.options import USUAL, Options
from synth_engine.export.tree import drawing
from synth_engine.language.lowering import lower
from synth_engine.language.signature import Signature
from synth_engine.language.terms import Term

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl

# Graphviz reads backslash sequences and HTML entities even in a quoted label.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def dot(term: Term, signature: Signature, dsl: Dsl | None = None, options: Options = USUAL) -> str:
    nodes = (node for root in drawing(term, signature, dsl) for node in root.walk())
    ids = {node: f"n{index}" for index, node in enumerate(nodes)}
    lines = [
        *(f"// {note}" for note in options.provenance.lines(signature, lower(term, dsl).inputs)),
        "ordering=out",
        'node [shape=box, style="rounded,filled", fontname="Helvetica"]',
        'edge [arrowhead=none, fontname="Helvetica", fontsize=10]',
    ]
    for node, name in ids.items():
        lines.append(f'{name} [label="{node.label.translate(_ESCAPES)}", fillcolor="{node.fill}"]')
        for child in node.children:
            label = f' [label="{child.role.translate(_ESCAPES)}"]' if child.role else ""
            lines.append(f"{name} -> {ids[child]}{label}")
    return "digraph program {\n" + "".join(f"    {line};\n" for line in lines) + "}\n"
