"""A program as the nodes that a page draws."""

from __future__ import annotations

from synth_engine.analysis.weights import lines_of, summands
from synth_engine.export.tree import FILLS, Node, tree
from synth_engine.language.formula import formula
from synth_engine.language.terms import Path, count_tokens, subterm
from webapp.inspector.subjects import Subject
from webapp.inspector.wire import Json, dotted

# A folded part is still spelt out, if it is no longer than this.
SPELT_CHARACTERS = 44
_KINDS = {fill: kind for kind, fill in FILLS.items()}


def whole_tree(subject: Subject) -> Json:
    def branch(node: Node, path: Path) -> Json:
        below = [branch(child, (*path, at)) for at, child in enumerate(node.children)]
        return _drawn(subject, node, path) | {"children": below}

    return branch(tree(subject.term, subject.task.signature), ())


def folding_tree(subject: Subject) -> Json:
    """Lines hang from one root, and the terms of a sum from one node. A `summary` can fold."""
    term, signature = subject.term, subject.task.signature
    root = tree(term, signature)

    def branch(path: Path, role: str | None = None) -> Json:
        node, part = root, subterm(term, path)
        for turn in path:
            node = node.children[turn]
        drawn = _drawn(subject, node, path) | {"role": node.role if role is None else role}
        if len(terms := summands(part, path)) > 2:
            drawn["label"] = "sum"
            below = [branch(each.path, "" if each.sign > 0 else "minus") for each in terms]
        else:
            below = [branch((*path, at)) for at in range(len(node.children))]
        size = count_tokens(part)
        text = formula(part, signature) if size < SPELT_CHARACTERS else ""
        summary = text if 0 < len(text) <= SPELT_CHARACTERS else f"{drawn['label']} … {size} tokens"
        return drawn | {"children": below, "summary": summary if below else ""}

    lines = lines_of(term, signature.output)
    if len(lines) == 1:
        return branch(())
    below = [branch(line.path, line.name) for line in lines]
    return _drawn(subject, root, ()) | {"label": "program", "summary": "program", "children": below}


def _drawn(subject: Subject, node: Node, path: Path) -> Json:
    return {
        "path": dotted(path),
        "label": node.label,
        "kind": _KINDS[node.fill],
        "role": node.role,
        "type": subject.parts.types[path],
    }
