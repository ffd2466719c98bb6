"""What MathML and LaTeX share: powers of ten, and a chain of `if` as one table of cases."""

from __future__ import annotations

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence

from synth_engine.export.equations import Equation
from synth_engine.export.tidying import continues, mirror
from synth_engine.language.formula import FormulaWriter
from synth_engine.language.notation import Level, Written
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.printing import number_text
from synth_engine.language.terms import Apply, Name, Path, Remember, Term, bound_name

GREEK = "αβγδεζηθικλμνξπρστυφχψω"
# Marks a bound name that stands for its value a step ago.
_EARLIER = " earlier"
_LETTER = re.compile(rf"(?:(sin|cos) )?([A-Za-z{GREEK}])(\u0307?)([₀-₉]*)")


class Typesetter(FormulaWriter, ABC):
    def write(self, term: Term, path: Path = (), bound: frozenset[str] = frozenset()) -> Written:
        lines = []
        while isinstance(term, Apply) and term.function == Name("if") and len(term.arguments) == 3:
            parts = [self.write(term.arguments[i], (*path, i), bound) for i in (0, 1)]
            lines.append((path, self.spelling(PRIMITIVES["if"].notation).write(parts).text))
            term, path = term.arguments[2], (*path, 2)
        last = super().write(term, path, bound)
        if isinstance(term, Name) and term.name + _EARLIER in bound:
            last = Written(self.at_step(last.text, "t-1"))
        last = self.mark(last, path)
        return Written(self.cases(lines, last.text), Level.CHOICE) if lines else last

    def primitive(self, term: Apply, name: str, arguments: Sequence[Written]) -> Written:
        if mirrored := mirror(term, name):
            name, arguments = mirrored, arguments[::-1]
        elif continues(term):
            arguments = [arguments[0], arguments[1]._replace(level=Level.ATOM)]
        return super().primitive(term, name, arguments)

    def inside(self, binder: Term, bound: frozenset[str]) -> frozenset[str]:
        earlier = {bound_name(binder) + _EARLIER}
        inner = super().inside(binder, bound)
        return inner | earlier if isinstance(binder, Remember) else inner - earlier

    def left_side(self, equation: Equation) -> str:
        names = [self.word(name) for name in equation.names]
        if equation.parameters:
            return self.application(names[0].text, [*map(self.word, equation.parameters)]).text
        return names[0].text if len(names) == 1 else self.application("", names).text

    def number(self, value: float) -> Written:
        digits, _, exponent = number_text(value).partition("e")
        if not exponent:
            return Written(self.digits(digits))
        return Written(self.scientific(digits, str(int(exponent))), Level.PRODUCT)

    def input(self, token: str) -> Written:
        symbol = self.inputs[token].symbol or self.inputs[token].name
        # Squared, "cos θ" needs brackets.
        return Written(self.symbol(symbol), Level.POWER if " " in symbol else Level.ATOM)

    def word(self, name: str) -> Written:
        return Written(self.symbol(name))

    def symbol(self, text: str) -> str:
        """`cos θ₁`, `θ̇` and the like are set as mathematics, and any other name as text."""
        found = _LETTER.fullmatch(unicodedata.normalize("NFD", text))
        if not found:
            return self.text(text)
        function, letter, dot, index = found.groups("")
        return self.letter(function, letter, bool(dot), unicodedata.normalize("NFKD", index))

    def mark(self, written: Written, path: Path) -> Written:
        return written

    @abstractmethod
    def text(self, text: str) -> str: ...

    @abstractmethod
    def letter(self, function: str, letter: str, is_dotted: bool, index: str) -> str: ...

    @abstractmethod
    def at_step(self, name: str, step: str) -> str: ...

    @abstractmethod
    def digits(self, text: str) -> str: ...

    @abstractmethod
    def scientific(self, digits: str, exponent: str) -> str: ...

    @abstractmethod
    def cases(self, lines: list[tuple[Path, str]], otherwise: str) -> str: ...
