"""A program as a LaTeX display. It needs the `amsmath` package."""

from __future__ import annotations

import re
import unicodedata
from typing import TYPE_CHECKING

from synth_engine.export.equations import Equation, equations_of, summands
from synth_engine.export.options import USUAL, Options
from synth_engine.export.tidying import clipping, continues, fold_signs, one_line
from synth_engine.export.typesetting import GREEK, Typesetter
from synth_engine.language.lowering import lower
from synth_engine.language.memory import MEMORY, MemoryPrimitive
from synth_engine.language.notation import (
    ARGUMENT_NAMES,
    Level,
    Notation,
    Spelling,
    Written,
    latex_word,
)
from synth_engine.language.rescaling import in_real_units
from synth_engine.language.signature import Output, Signature
from synth_engine.language.terms import Apply, Name, Path, Term, count_tokens, free_names

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl

# About what fits the width of an article's page.
ROW_TOKENS = 16


def _command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return "\\" + (name.title() if letter.isupper() else name.lower())


_GREEK = {letter: _command(letter) for letter in GREEK + "ΓΔΘΛΞΠΣΥΦΨΩ"}
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    # pdfLaTeX has Greek letters only in mathematics.
    | {letter: f"${command}$" for letter, command in _GREEK.items()}
    | {chr(ord("₀") + digit): f"$_{digit}$" for digit in range(10)}
    | {
        "−": "$-$",
        "∞": r"$\infty$",
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def latex(
    term: Term, signature: Signature, dsl: Dsl | None = None, options: Options = USUAL
) -> str:
    """One equation for each DSL function used, shared value and output, in real units."""
    program, output = lower(term, dsl), signature.output
    term = in_real_units(term, output, dsl)
    writer, equations = _LatexWriter(signature, term), equations_of(term, signature, dsl)
    rows = [row for equation in equations for row in writer.rows(equation)]
    used = set().union(*(free_names(equation.term) - equation.bound for equation in equations))
    rows += [f"& {writer.text(text)}" for text in _clipping_remarks(program.output_for(output))]
    lines = [
        *(f"% {note}" for note in options.provenance.lines(signature, program.inputs)),
        r"\begin{align*}",
        " \\\\\n".join(rows),
        r"\end{align*}",
        *(_explained(primitive) for name, primitive in MEMORY.items() if name in used),
    ]
    return "\n".join(lines) + "\n"


def _explained(primitive: MemoryPrimitive) -> str:
    use = rf"\operatorname{{{primitive.name}}}({', '.join(ARGUMENT_NAMES[: primitive.arity])})"
    meaning = re.sub(r"\b[ab]\b", r"$\g<0>$", primitive.summary)
    return f"Here ${use}$ is {meaning}."


def _clipping_remarks(output: Output) -> list[str]:
    fates = [clipping(part) for part in output.parts]
    if len(fates) > 1 and len(set(fates)) == 1:
        return [f"Each action is {fates[0]}."] if fates[0] else []
    return [f"{name} is {fate}." for name, fate in zip(output.names, fates, strict=False) if fate]


class _LatexWriter(Typesetter):
    def rows(self, equation: Equation) -> list[str]:
        """The equation, with a long sum continued on further rows."""
        rows, tokens = [f"{self.left_side(equation)} &="], 0
        for place, (is_added, part, _) in enumerate(parts := summands(fold_signs(equation.term))):
            written = self.write(part, (), equation.bound)
            is_loose = written.level < (Level.PRODUCT if place else Level.SUM) and len(parts) > 1
            is_flat = is_added and continues(Apply(Name("add"), (part, part)))
            text = self.bracket(written.text) if is_loose and not is_flat else written.text
            tokens += 1 + count_tokens(part)
            if place and tokens > ROW_TOKENS:
                rows.append(r"& \quad")
                tokens = 1 + count_tokens(part)
            rows[-1] += f" {'+' if is_added else '-'} {text}" if place else f" {text}"
        return rows

    def spelling(self, notation: Notation) -> Spelling:
        return notation.latex

    def bracket(self, text: str) -> str:
        return rf"\left({text}\right)"

    def text(self, text: str) -> str:
        return rf"\text{{{one_line(text).translate(_ESCAPES)}}}"

    def letter(self, function: str, letter: str, is_dotted: bool, index: str) -> str:
        letter = _GREEK.get(letter, letter)
        letter = rf"\dot{{{letter}}}" if is_dotted else letter
        return (function and rf"\{function} ") + letter + (index and f"_{{{index}}}")

    def choice(self, token: str) -> Written:
        return Written(self.text(self.choices[token]))

    def at_step(self, name: str, step: str) -> str:
        return f"{{{name}}}_{{{step}}}"

    def digits(self, text: str) -> str:
        return text

    def scientific(self, digits: str, exponent: str) -> str:
        return rf"{digits} \times 10^{{{exponent}}}"

    def cases(self, lines: list[tuple[Path, str]], otherwise: str) -> str:
        rows = [line for _, line in lines] + [rf"{otherwise} & \text{{otherwise}}"]
        return "\\begin{cases}\n  " + " \\\\\n  ".join(rows) + "\n\\end{cases}"

    def abstraction(self, parameter: Written, body: Written) -> Written:
        return Written(rf"{parameter.text} \mapsto {body.text}", Level.CHOICE)

    def recurrence(self, name: Written, start: Written, body: Written) -> Written:
        now = f"{self.at_step(name.text, 't')} = {body.text}"
        return Written(self.bracket(rf"{now} \text{{ starting from }} {start.text}"))

    def binding(self, name: Written, value: Written, body: Written) -> Written:
        start = rf"\text{{let }} {name.text} = {value.text}"
        return Written(f"{start} {latex_word('in')} {body.text}", Level.CHOICE)
