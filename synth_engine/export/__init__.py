"""Ways to take a program away: as code, as typeset mathematics, or as a drawn tree."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from synth_engine.errors import PolicyscopeError
from synth_engine.export.c import c_header, c_source
from synth_engine.export.dot import dot
from synth_engine.export.latex import latex
from synth_engine.export.options import Options
from synth_engine.export.python import python_source
from synth_engine.export.svg import svg
from synth_engine.export.vectors import c_vectors
from synth_engine.language.signature import Signature
from synth_engine.language.terms import Term

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl


class Renderer(Protocol):
    def __call__(
        self, term: Term, signature: Signature, dsl: Dsl | None = None, options: Options = ...
    ) -> str: ...


@dataclass(frozen=True)
class Export:
    label: str
    extension: str
    media_type: str
    render: Renderer


EXPORTS = {
    "python": Export("Python", "py", "text/x-python", python_source),
    "c": Export("C99", "c", "text/x-c", c_source),
    "latex": Export("LaTeX", "tex", "application/x-tex", latex),
    "dot": Export("DOT", "dot", "text/vnd.graphviz", dot),
    "svg": Export("SVG", "svg", "image/svg+xml", svg),
}


# These go with the C file, and must be made with the same options.
COMPANIONS = {
    "header": Export("C header", "h", "text/x-c", c_header),
    "vectors": Export("C test vectors", "test.c", "text/x-c", c_vectors),
}
FORMATS = EXPORTS | COMPANIONS


def find_export(name: str) -> Export:
    if name not in FORMATS:
        raise PolicyscopeError(f"There is no export {name!r}. Choose from {', '.join(FORMATS)}.")
    return FORMATS[name]
