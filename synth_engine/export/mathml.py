"""A program as MathML, which browsers typeset themselves. Each part carries its `data-path`."""

from __future__ import annotations

import re
from html import escape
from typing import TYPE_CHECKING, NamedTuple

from synth_engine.export.equations import equations_of
from synth_engine.export.tidying import fold_signs, one_line
from synth_engine.export.typesetting import Typesetter
from synth_engine.language.notation import Level, Notation, Spelling, Written, mathml_word
from synth_engine.language.signature import Signature
from synth_engine.language.terms import Path, Term

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl

# A border, because a brace only stretches where a mathematical font is installed.
_CASES_STYLE = "border-left:1.5px solid;border-radius:0.4em;padding-left:0.2em;margin:0.1em"
_DOT = '<mo style="padding:0 0 0.1em 0.2em">˙</mo>'
_LEFT_CELL = '<mtd style="text-align:left;text-align:-webkit-left">'


class Typeset(NamedTuple):
    """The two sides of an equation, each a `<math>` element."""

    name: str
    value: str
    kind: str
    # Where the value stands in the program; None for a DSL's function.
    path: Path | None


def mathml(term: Term, signature: Signature) -> str:
    return _math(_MathmlWriter(signature, term).write(fold_signs(term)).text)


def equations(term: Term, signature: Signature, dsl: Dsl | None = None) -> list[Typeset]:
    """One for each of the DSL's functions that the program uses, each shared value and output."""
    writer, typeset = _MathmlWriter(signature, term), []
    for equation in equations_of(term, signature, dsl):
        value = writer.write(fold_signs(equation.term), equation.path or (), equation.bound).text
        if equation.path is None:
            value = re.sub(r'(<mrow|<mtr) data-path="[\d.]*"', r"\1", value)
        name = _math(writer.left_side(equation))
        typeset.append(Typeset(name, _math(value), equation.kind, equation.path))
    return typeset


def _math(body: str) -> str:
    return f'<math displaystyle="true">{body.replace("<mtd>", _LEFT_CELL)}</math>'


def _located(path: Path) -> str:
    return f'data-path="{".".join(map(str, path))}"'


class _MathmlWriter(Typesetter):
    comma = "<mo>,</mo>"

    def spelling(self, notation: Notation) -> Spelling:
        return notation.mathml

    def mark(self, written: Written, path: Path) -> Written:
        return written._replace(text=f"<mrow {_located(path)}>{written.text}</mrow>")

    def bracket(self, text: str) -> str:
        # Browsers give a stretchy bracket extra width, even where it does not stretch.
        sign = "<mo>" if "<mfrac>" in text or "<mtable" in text else '<mo stretchy="false">'
        return f"<mrow>{sign}(</mo>{text}{sign})</mo></mrow>"

    def text(self, text: str) -> str:
        return f"<mi>{escape(one_line(text))}</mi>"

    def letter(self, function: str, letter: str, is_dotted: bool, index: str) -> str:
        letter = f"<mi>{letter}</mi>"
        if is_dotted:
            letter = f'<mover accent="true">{letter}{_DOT}</mover>'
        if index:
            letter = f"<msub>{letter}<mn>{index}</mn></msub>"
        return (function and f'<mi>{function}</mi><mspace width="0.17em"></mspace>') + letter

    def choice(self, token: str) -> Written:
        return Written(f'<mtext class="action">{escape(one_line(self.choices[token]))}</mtext>')

    def at_step(self, name: str, step: str) -> str:
        index = "<mi>t</mi>" + "<mo>−</mo><mn>1</mn>" * (step != "t")
        return f"<msub><mrow>{name}</mrow><mrow>{index}</mrow></msub>"

    def digits(self, text: str) -> str:
        return f"<mn>{text.replace('-', '−')}</mn>"

    def scientific(self, digits: str, exponent: str) -> str:
        return f"{self.digits(digits)}<mo>×</mo><msup><mn>10</mn>{self.digits(exponent)}</msup>"

    def cases(self, lines: list[tuple[Path, str]], otherwise: str) -> str:
        (path, first), *others = lines
        rows = "".join(f"<mtr {_located(inner)}>{line}</mtr>" for inner, line in others)
        return (
            f'<mrow {_located(path)}><mtable displaystyle="true" style="{_CASES_STYLE}">'
            f"<mtr>{first}</mtr>{rows}"
            f"<mtr><mtd>{otherwise}</mtd><mtd><mtext>otherwise</mtext></mtd></mtr></mtable></mrow>"
        )

    def abstraction(self, parameter: Written, body: Written) -> Written:
        return Written(f"{parameter.text}<mo>↦</mo>{body.text}", Level.CHOICE)

    def binding(self, name: Written, value: Written, body: Written) -> Written:
        start = f"<mtext>let&#160;</mtext>{name.text}<mo>=</mo>{value.text}"
        return Written(start + mathml_word("in") + body.text, Level.CHOICE)

    def recurrence(self, name: Written, start: Written, body: Written) -> Written:
        now = f"{self.at_step(name.text, 't')}<mo>=</mo>{body.text}"
        return Written(self.bracket(now + mathml_word("starting from") + start.text))
