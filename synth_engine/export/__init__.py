"""Ways to take a program away: as code, as typeset mathematics, or as a drawn tree."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from synth_engine.errors import PolicyscopeError
from synth_engine.export.c import c_source
from synth_engine.export.dot import dot
from synth_engine.export.latex import latex
from synth_engine.export.python import python_source
from synth_engine.export.svg import svg
from synth_engine.language.signature import Signature
from synth_engine.language.terms import Term

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl


@dataclass(frozen=True)
class Export:
    label: str
    extension: str
    media_type: str
    render: Callable[[Term, Signature, Dsl | None], str]


EXPORTS = {
    "python": Export("Python", "py", "text/x-python", python_source),
    "c": Export("C99", "c", "text/x-c", c_source),
    "latex": Export("LaTeX", "tex", "application/x-tex", lambda t, s, _: latex(t, s)),
    "dot": Export("DOT", "dot", "text/vnd.graphviz", lambda t, s, _: dot(t, s)),
    "svg": Export("SVG", "svg", "image/svg+xml", lambda t, s, _: svg(t, s)),
}


def find_export(name: str) -> Export:
    if name not in EXPORTS:
        raise PolicyscopeError(f"There is no export {name!r}. Choose from {', '.join(EXPORTS)}.")
    return EXPORTS[name]
