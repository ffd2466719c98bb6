"""A program as a LaTeX display. It needs the `amsmath` package."""

from __future__ import annotations

import unicodedata

from synth_engine.export.tidying import fold_signs, one_line
from synth_engine.export.typesetting import GREEK, Typesetter
from synth_engine.language.evaluation import components
from synth_engine.language.notation import Level, Notation, Spelling, Written, latex_word
from synth_engine.language.signature import Output, Signature
from synth_engine.language.terms import Path, Term


def _command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return "\\" + (name.title() if letter.isupper() else name.lower())


_GREEK = {letter: _command(letter) for letter in GREEK + "ΓΔΘΛΞΠΣΥΦΨΩ"}
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    # pdfLaTeX has Greek letters only in mathematics.
    | {letter: f"${command}$" for letter, command in _GREEK.items()}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def latex(term: Term, signature: Signature) -> str:
    writer, output = _LatexWriter(signature, term), signature.output
    term = fold_signs(term)
    parts = components(term)
    if output.is_choice:
        names = [r"\text{action}" if output.kind == "discrete" else r"\text{category}"]
    else:
        names = [writer.symbol(name) for name in output.names]
    if len(parts) != len(names):
        names = [writer.bracket(", ".join(names))]
    lines = [f"{name} &= {writer.write(p).text}" for name, p in zip(names, parts, strict=True)]
    return _scaling_note(output) + "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}\n"


def _scaling_note(output: Output) -> str:
    if output.kind != "continuous":
        return ""
    return "% Before clipping to [-1, 1] and scaling to the bounds of the action.\n"


class _LatexWriter(Typesetter):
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

    def digits(self, text: str) -> str:
        return text

    def scientific(self, digits: str, exponent: str) -> str:
        return rf"{digits} \times 10^{{{exponent}}}"

    def cases(self, lines: list[tuple[Path, str]], otherwise: str) -> str:
        rows = [line for _, line in lines] + [rf"{otherwise} & \text{{otherwise}}"]
        return "\\begin{cases}\n  " + " \\\\\n  ".join(rows) + "\n\\end{cases}"

    def abstraction(self, parameter: Written, body: Written) -> Written:
        return Written(rf"{parameter.text} \mapsto {body.text}", Level.CHOICE)

    def binding(self, name: Written, value: Written, body: Written) -> Written:
        start = rf"\text{{let }} {name.text} = {value.text}"
        return Written(f"{start} {latex_word('in')} {body.text}", Level.CHOICE)
