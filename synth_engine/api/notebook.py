"""How results look in a notebook. Names come from users' files, so all text is escaped."""

from __future__ import annotations

import math
from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from synth_engine.export.mathml import equations
from synth_engine.records import Entry, Estimate

if TYPE_CHECKING:
    from synth_engine.api.results import Program, Result

# Notebooks would otherwise typeset whatever stands between two dollar signs.
_BLOCK = '<div class="tex2jax_ignore mathjax_ignore">{}</div>'
_CODE = "text-align:left;font-family:monospace"


def program_html(program: Program) -> str:
    return _BLOCK.format(_equations(program) + _shares(program.scores))


def result_html(result: Result) -> str:
    notes = [f"The oracle's test return is {_estimate(result.oracle)}."] if result.oracle else []
    if result.shortfall:
        notes.append(result.shortfall)
    parts = [_equations(result.best), _shares(result.best.scores), _paragraphs(notes)]
    return _BLOCK.format("".join(parts) + _front(result))


def _equations(program: Program) -> str:
    return "".join(
        f'<div style="margin:0.5em 0;font-size:1.2em;overflow-x:auto;padding:2px">{line.name} '
        f"<math><mo>=</mo></math> {line.value}</div>"
        for line in equations(program.term, program.signature, program.dsl)
    )


def _shares(entry: Entry | None) -> str:
    if entry is None:
        return ""
    branches = (
        f"If {branch.condition}: {branch.then:.0%} of the time, otherwise {branch.otherwise:.0%}."
        for branch in entry.branches
    )
    agreement = (
        f"{each.action}: {each.share:.0%} of the time, with {each.agreement:.0%} agreement."
        for each in entry.agreement
    )
    return _paragraphs([*branches, *agreement])


def _front(result: Result) -> str:
    rows = [_figures(program) for program in result.front]
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    html = "".join(f"<th>{heading}</th>" for heading in headings)
    html = f'<thead><tr>{html}<th style="text-align:left">Program</th></tr></thead>'
    for program, row in zip(result.front, rows, strict=True):
        style = ' style="font-weight:bold" title="Recommended"' * (program is result.best)
        cells = "".join(f'<td style="white-space:nowrap">{row[name]}</td>' for name in headings)
        formula = f'<td style="{_CODE}">{escape(program.formula)}</td>'
        html += f"<tr{style}>{cells}{formula}</tr>"
    return f"<table>{html}</table>"


def _figures(program: Program) -> dict[str, str]:
    entry = program.scores
    return {
        "Tokens": str(program.tokens),
        "Validation return": _estimate(entry.validation if entry else None),
        "Test return": _estimate(entry.test if entry else None),
        "Fidelity": "" if entry is None or entry.fidelity is None else f"{entry.fidelity:z.3f}",
    }


def _estimate(estimate: Estimate | None) -> str:
    if estimate is None:
        return ""
    if not estimate.margin:
        return f"{estimate.mean:.6g}"
    # Two digits of the margin, and no more of the mean than those leave a meaning to.
    decimals = min(max(1 - math.floor(math.log10(estimate.margin)), 0), 6)
    return f"{estimate.mean:,.{decimals}f} ± {estimate.margin:,.{decimals}f}"


def _paragraphs(sentences: Iterable[str]) -> str:
    return "".join(f"<p>{escape(sentence)}</p>" for sentence in sentences)
