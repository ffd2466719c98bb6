"""Every way that a page shows a program."""

from __future__ import annotations

import re
from functools import lru_cache
from html import escape

from django.template.defaultfilters import pluralize

from synth_engine.analysis.weights import weights_of
from synth_engine.export.equations import equations_of, summands
from synth_engine.export.mathml import Typeset, equations, mathml
from synth_engine.export.tidying import fold_signs
from synth_engine.language.dsl import Dsl
from synth_engine.language.formula import formula, inputs_by_token
from synth_engine.language.printing import sexpr
from synth_engine.language.programs import read_program
from synth_engine.language.signature import Signature
from synth_engine.language.terms import (
    Let,
    Name,
    Path,
    Term,
    count_tokens,
    head_name,
    replace,
    subterm,
)
from webapp.inspector.trees import drawn_tree
from webapp.inspector.wire import Json, dotted

# From here on, a program takes the page's whole width, its sums wrap, and its tree folds.
LONG_TOKENS = 40
LONG_CHARACTERS = 150
FEWEST_WEIGHTS = 6
# In a short program, only sums of so many terms may wrap.
FEWEST_WRAPPED = 4
# The exports that have a tab beside the tree.
CODE = ("python", "c", "latex")
_CALL = re.compile(r"(.*(?:\(|, ))…([,)].*)")
_PATH = re.compile(r' data-path="([\d.]*)"')


@lru_cache(maxsize=256)
def description(program: str, signature: Signature, dsl: Dsl | None) -> Json:
    term = read_program(program, signature, dsl)
    text = formula(term, signature)
    is_long = count_tokens(term) >= LONG_TOKENS or len(text) >= LONG_CHARACTERS
    lines = [_line(term, signature, each, is_long) for each in equations(term, signature, dsl)]
    return {
        "program": sexpr(term),
        "tokens": count_tokens(term),
        "formula": text,
        "editable": formula(term, signature, apart=True),
        "is_long": is_long,
        "lines": [line for line in lines if line["path"] is not None],
        "definitions": [line for line in lines if line["path"] is None],
        "tree": drawn_tree(term, signature, dsl, folds=is_long),
        "weights": _weights(term, signature) if is_long else None,
    }


def _line(term: Term, signature: Signature, equation: Typeset, is_long: bool) -> Json:
    """A browser never breaks MathML, so a long sum is given term by term."""
    line = {"name": equation.name, "path": None, "terms": [equation.value]}
    if equation.path is None:
        return line
    value, path = fold_signs(subterm(term, equation.path)), equation.path
    before = after = ""
    if is_long and (called := _CALL.fullmatch(_around_sum(value, signature))):
        before, after = (_text(piece, path) for piece in called.groups())
        inner = weights_of(value).path
        value, path = subterm(value, inner), path + inner
    parts = summands(value, path)
    if len(parts) >= (2 if is_long else FEWEST_WRAPPED):
        signs = ["", *("+" if is_added else "−" for is_added, _, _ in parts[1:])]
        terms = [
            _summand(sign, part, place, signature)
            for sign, (_, part, place) in zip(signs, parts, strict=True)
        ]
        line["terms"] = [before + terms[0], *terms[1:-1], terms[-1] + after]
    return line | {"path": dotted(equation.path)}


def _around_sum(term: Term, signature: Signature) -> str:
    """The function around a line's sum, such as `max(0, …)`. Without one, it is just `…`."""
    return formula(replace(term, weights_of(term).path, Name("…")), signature)


def _text(text: str, path: Path) -> str:
    shown = escape(text.replace("-", "−").replace(" ", "\N{THIN SPACE}"))
    return f'<math><mtext data-path="{dotted(path)}">{shown}</mtext></math>'


def _summand(sign: str, term: Term, path: Path, signature: Signature) -> str:
    text = _typeset(term, path, signature)
    if head_name(term) in ("add", "sub") or isinstance(term, Let):
        text = f"<math><mo>(</mo></math>{text}<math><mo>)</mo></math>"
    return (sign and f'<math><mo form="infix">{sign}</mo></math>') + text


def _typeset(term: Term, path: Path, signature: Signature) -> str:
    """MathML whose parts carry their paths in the whole program."""

    def moved(found: re.Match[str]) -> str:
        return f' data-path="{".".join(filter(None, [dotted(path), found[1]]))}"'

    return _PATH.sub(moved, mathml(term, signature))


def _weights(term: Term, signature: Signature) -> Json | None:
    lines = equations_of(term, signature)
    names = {token: each.name for token, each in inputs_by_token(signature).items()}
    names |= {line.names[0]: line.names[0] for line in lines if line.kind == "shared"} | {"": ""}
    columns: list[Json] = []
    for line in lines:
        path = line.path or ()
        found = weights_of(line.term, path)
        weights = [
            {"of": names[each.of], "value": each.value, "path": dotted(each.path)}
            for each in found.linear
            if each.of in names
        ]
        notes = [f"in {_around_sum(line.term, signature)}"] if found.path != path else []
        if others := found.others + len(found.linear) - len(weights):
            notes.append(f"and {others} other term{pluralize(others)}")
        if weights:
            name = ", ".join(line.names)
            columns.append({"name": name, "note": ", ".join(notes), "weights": weights})
    weighted = [weight["of"] for column in columns for weight in column["weights"]]
    rows = [name for name in dict.fromkeys(names.values()) if name in weighted]
    return {"columns": columns, "rows": rows} if len(weighted) >= FEWEST_WEIGHTS else None
