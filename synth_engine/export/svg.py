"""A program's tree as a picture, drawn without Graphviz."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from html import escape
from typing import TYPE_CHECKING
from unicodedata import east_asian_width

from synth_engine.export.options import USUAL, Options
from synth_engine.export.tree import Node, drawing
from synth_engine.language.lowering import lower
from synth_engine.language.signature import Signature
from synth_engine.language.terms import Term

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl

_CHARACTER, _PADDING, _GAP, _BOX_HEIGHT, _ROW, _MARGIN = 9, 20, 12, 28, 64, 16
# These place the dot of θ̇ properly.
_FONTS = "DejaVu Sans, Segoe UI, Lucida Grande, sans-serif"


def svg(term: Term, signature: Signature, dsl: Dsl | None = None, options: Options = USUAL) -> str:
    """One tree below another, for each DSL function used, shared value and output."""

    @cache
    def span(node: Node) -> float:
        own = max(_text_width(node.label), _text_width(node.role)) + _GAP
        return max(own, sum(map(span, node.children)))

    def draw(node: Node, x: float, y: float) -> Iterator[str]:
        left = x - sum(map(span, node.children)) / 2
        for child in node.children:
            middle = left + span(child) / 2
            yield from _edge(x, y + _BOX_HEIGHT, middle, y + _ROW, child.role)
            yield from draw(child, middle, y + _ROW)
            left += span(child)
        yield from _box(node, x, y)

    roots = drawing(term, signature, dsl)
    width, height = max(map(span, roots)) + 2 * _MARGIN, _MARGIN
    shapes: list[str] = []
    for root in roots:
        shapes += draw(root, width / 2, height)
        height += _depth(root) * _ROW + _BOX_HEIGHT + _MARGIN
    notes = "\n".join(options.provenance.lines(signature, lower(term, dsl).inputs))
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height}" '
        f'viewBox="0 0 {width:g} {height}" font-family="{_FONTS}" font-size="14" '
        'text-anchor="middle" role="img" aria-label="The program as a tree">',
        *([f"<desc>{escape(notes)}</desc>"] if notes else []),
        '<rect width="100%" height="100%" fill="white"/>',
        *shapes,
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def _depth(node: Node) -> int:
    return max((1 + _depth(child) for child in node.children), default=0)


def _text_width(text: str) -> float:
    return _PADDING + _CHARACTER * sum(1 + (east_asian_width(c) in "WF") for c in text)


def _edge(x1: float, y1: float, x2: float, y2: float, label: str) -> Iterator[str]:
    yield f'<path d="M{x1:g} {y1:g}L{x2:g} {y2:g}" stroke="#777"/>'
    if label:
        yield (
            f'<text x="{x2:g}" y="{y2 - 7:g}" font-size="11" fill="#555" stroke="white" '
            f'stroke-width="4" paint-order="stroke">{escape(label)}</text>'
        )


def _box(node: Node, x: float, y: float) -> Iterator[str]:
    width = _text_width(node.label)
    yield (
        f'<rect x="{x - width / 2:g}" y="{y:g}" width="{width:g}" height="{_BOX_HEIGHT}" rx="7" '
        f'fill="{node.fill}" stroke="#555"/>'
    )
    yield f'<text x="{x:g}" y="{y + 19:g}">{escape(node.label)}</text>'
