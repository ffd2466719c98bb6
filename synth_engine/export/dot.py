"""A program's tree in Graphviz's DOT language."""

from __future__ import annotations

from synth_engine.export.tree import tree
from synth_engine.language.signature import Signature
from synth_engine.language.terms import Term

# Graphviz reads backslash sequences and HTML entities even in a quoted label.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def dot(term: Term, signature: Signature) -> str:
    ids = {node: f"n{index}" for index, node in enumerate(tree(term, signature).walk())}
    lines = [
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
