"""A program as the nodes that a page draws."""

from __future__ import annotations

from synth_engine.export.tree import FILLS, Node, forest, tree
from synth_engine.language.formula import formula
from synth_engine.language.terms import count_tokens, subterm
from webapp.inspector.subjects import Subject
from webapp.inspector.wire import Json, dotted

# A folded part is still spelt out, if it is no longer than this.
SPELT_CHARACTERS = 44
_KINDS = {fill: kind for kind, fill in FILLS.items()}


def whole_tree(subject: Subject) -> Json:
    return _drawn(subject, tree(subject.term, subject.task.signature), folds=False)


def folding_tree(subject: Subject) -> Json:
    """Shared values and outputs hang from one root, and the terms of a sum from one node."""
    lines = forest(subject.term, subject.task.signature)
    root = lines[0] if len(lines) == 1 else Node("program", FILLS["function"], "", tuple(lines))
    return _drawn(subject, root, folds=True)


def _drawn(subject: Subject, node: Node, folds: bool) -> Json:
    return {
        "path": dotted(node.path),
        "label": node.label,
        "kind": _KINDS[node.fill],
        "role": node.role,
        "type": subject.parts.types[node.path],
        "summary": _summary(subject, node) if folds and node.children else "",
        "children": [_drawn(subject, child, folds) for child in node.children],
    }


def _summary(subject: Subject, node: Node) -> str:
    """What the node shows while it is folded."""
    part = subterm(subject.term, node.path)
    size = count_tokens(part)
    text = formula(part, subject.task.signature) if size < SPELT_CHARACTERS else ""
    return text if 0 < len(text) <= SPELT_CHARACTERS else f"{node.label} … {size} tokens"
