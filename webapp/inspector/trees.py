"""A program as the nodes that a page draws."""

from __future__ import annotations

from synth_engine.export.tree import FILLS, Node, forest, tree
from synth_engine.language.dsl import Dsl
from synth_engine.language.formula import formula
from synth_engine.language.programs import types_by_path
from synth_engine.language.signature import Signature
from synth_engine.language.terms import Term, count_tokens, subterm
from webapp.inspector.wire import Json, dotted

# A folded part is still spelt out, if it is no longer than this.
SPELT_CHARACTERS = 44
_KINDS = {fill: kind for kind, fill in FILLS.items()}


def drawn_tree(term: Term, signature: Signature, dsl: Dsl | None, folds: bool) -> Json:
    """The terms of a sum hang from one node and, in a tree that folds, all lines from one root."""
    types = types_by_path(term, signature, dsl)

    def drawn(node: Node) -> Json:
        return {
            "path": dotted(node.path),
            "label": node.label,
            "kind": _KINDS[node.fill],
            "role": node.role,
            "type": types[node.path],
            "summary": _summary(term, signature, node) if folds and node.children else "",
            "children": list(map(drawn, node.children)),
        }

    lines = forest(term, signature) if folds else [tree(term, signature, flat=True)]
    if len(lines) == 1:
        return drawn(lines[0])
    root = drawn(Node("program", FILLS["function"], "", tuple(lines)))
    return root | {"type": "", "children": list(map(_named, root["children"]))}


def _named(line: Json) -> Json:
    """Names on the edges would cross each other, where many lines leave one root."""
    name = f"{line['role']} = "
    summary = line["summary"] and name + line["summary"]
    return line | {"role": "", "label": name + line["label"], "summary": summary}


def _summary(term: Term, signature: Signature, node: Node) -> str:
    """What the node shows while it is folded."""
    part = subterm(term, node.path)
    size = count_tokens(part)
    text = formula(part, signature) if size < SPELT_CHARACTERS else ""
    return text if 0 < len(text) <= SPELT_CHARACTERS else f"{node.label} … {size} tokens"
