"""Every way that a page shows a program."""

from __future__ import annotations

import re
from functools import lru_cache

from django.template.defaultfilters import pluralize

from synth_engine.analysis.weights import Line, Summand, lines_of, summands, weights_of
from synth_engine.export import EXPORTS
from synth_engine.export.mathml import mathml
from synth_engine.export.tidying import fold_signs
from synth_engine.language.dsl import Dsl
from synth_engine.language.formula import formula, inputs_by_token
from synth_engine.language.printing import sexpr
from synth_engine.language.signature import Signature
from synth_engine.language.terms import (
    Lambda,
    Name,
    Path,
    Term,
    bound_name,
    count_tokens,
    free_names,
    head_name,
    replace,
)
from webapp.inspector.subjects import Subject
from webapp.inspector.trees import folding_tree, whole_tree
from webapp.inspector.wire import Json, dotted

# From here on, a program takes the page's whole width, its sums wrap, and its tree folds.
LONG_TOKENS = 40
FEWEST_WEIGHTS = 6
_PATH = re.compile(r' data-path="([\d.]*)"')


@lru_cache(maxsize=256)
def description(subject: Subject) -> Json:
    term, signature = subject.term, subject.task.signature
    is_long = count_tokens(term) >= LONG_TOKENS
    lines = lines_of(fold_signs(term), signature.output)
    return {
        "program": sexpr(term),
        "tokens": count_tokens(term),
        "formula": formula(term, signature),
        "is_long": is_long,
        "lines": [_line(line, signature, is_long) for line in lines],
        "definitions": _definitions(term, signature, subject.dsl),
        "tree": folding_tree(subject) if is_long else whole_tree(subject),
        "weights": _weights(lines, signature) if is_long else None,
        **{name: EXPORTS[name].render(term, signature, subject.dsl) for name in ("python", "c")},
    }


def _line(line: Line, signature: Signature, wraps: bool) -> Json:
    parts = summands(line.term, line.path)
    terms = [_typeset(line.term, line.path, signature)]
    if wraps and len(parts) > 1:
        terms = [_summand(part, signature, is_first=part is parts[0]) for part in parts]
    return {"name": line.name, "path": dotted(line.path), "terms": terms}


def _summand(part: Summand, signature: Signature, is_first: bool) -> str:
    text = _typeset(part.term, part.path, signature)
    if head_name(part.term) in ("add", "sub") or bound_name(part.term):
        text = f"<math><mo>(</mo></math>{text}<math><mo>)</mo></math>"
    sign = "+" if part.sign > 0 else "−"
    return text if is_first else f'<math><mo form="infix">{sign}</mo></math>{text}'


def _typeset(term: Term, path: Path, signature: Signature) -> str:
    """MathML whose parts carry their paths in the whole program."""

    def moved(found: re.Match[str]) -> str:
        return f' data-path="{".".join(filter(None, [dotted(path), found[1]]))}"'

    return _PATH.sub(moved, mathml(term, signature))


def _definitions(term: Term, signature: Signature, dsl: Dsl | None) -> list[Json]:
    """The DSL's own functions that the program uses, and those that they use."""
    used, found = set(free_names(term)), []
    for definition in reversed(dsl.definitions if dsl else ()):
        if definition.name not in used:
            continue
        used |= free_names(definition.term)
        parameters, body = [], definition.term
        while isinstance(body, Lambda):
            parameters.append(body.parameter)
            body = body.body
        name = definition.name + (f"({', '.join(parameters)})" if parameters else "")
        found.append({"name": name, "terms": [_PATH.sub("", mathml(body, signature))]})
    return found[::-1]


def _weights(lines: list[Line], signature: Signature) -> Json | None:
    inputs = {token: each.name for token, each in inputs_by_token(signature).items()}
    names = inputs | {line.name: line.name for line in lines if line.is_shared} | {"": ""}
    columns = []
    for line in lines:
        found = weights_of(line.term, line.path)
        weights = [
            {"of": names[each.of], "value": each.value, "path": dotted(each.path)}
            for each in found.linear
            if each.of in names
        ]
        around = replace(line.term, found.path[len(line.path) :], Name("…"))
        notes = [f"in {formula(around, signature)}"] if found.path != line.path else []
        if others := found.others + len(found.linear) - len(weights):
            notes.append(f"and {others} other term{pluralize(others)}")
        if weights:
            name = line.name or signature.output.names[0]
            columns.append({"name": name, "note": ", ".join(notes), "weights": weights})
    weighted = [weight["of"] for column in columns for weight in column["weights"]]
    rows = [name for name in dict.fromkeys(names.values()) if name in weighted]
    return {"columns": columns, "rows": rows} if len(weighted) >= FEWEST_WEIGHTS else None
