"""A program as one C99 file that allocates nothing and needs only the maths library."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from synth_engine.export.code import CodeWriter, indented
from synth_engine.export.tidying import one_line
from synth_engine.language.notation import Notation, Spelling, Written
from synth_engine.language.signature import Signature
from synth_engine.language.terms import Term

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl

_POLICY = "void policy(const double *observation, double *action)"
_PREDICT = "double predict(const double *row)"


def c_source(term: Term, signature: Signature, dsl: Dsl | None = None) -> str:
    """Defines `policy(observation, action)` for an environment, or `predict(row)` for a table."""
    return _CWriter(term, signature, dsl).file()


def _comment(text: str) -> str:
    # Spaces break up whatever would open or close a comment, or form a trigraph.
    return "/* " + re.sub(r"(\*(?=/)|/(?=\*)|\?(?=\?))", r"\1 ", one_line(text)) + " */"


class _CWriter(CodeWriter):
    infinity = "INFINITY"

    def file(self) -> str:
        head = _POLICY if self.is_policy else _PREDICT
        if self.output.kind == "continuous":
            ending = [f"action[{i}] = {value};" for i, value in enumerate(self.scaled_actions())]
        else:
            ending = self.decisions(self.outputs[0])
        if ending[-1] == "return;":
            ending.pop()
        reads = [self._read(token) for token in self.variables]
        body = [*(reads or [f"(void){self.parameter};"]), *self.assignments, *ending]
        blocks = [
            [_comment("Exported by Policyscope. C99; link with -lm.")],
            ["#include <math.h>", "#include <stdbool.h>"],
            self._constants(),
            *(self._helper(name, *definition) for name, definition in self.helpers.items()),
            [*self._category_notes(), head, "{", *indented(body), "}"],
        ]
        return "\n\n".join("\n".join(lines) for lines in blocks if lines) + "\n"

    def _helper(self, name: str, parameters: str, body: str) -> list[str]:
        typed = ", ".join(f"double {parameter}" for parameter in parameters.split())
        return [f"static double {name}({typed})", "{", *indented(body.splitlines()), "}"]

    def _constants(self) -> list[str]:
        if not self.choices or self.output.is_numbered:
            return []
        lines = [
            f"{self.choice(token).text} = {number},"
            + (f" {_comment(name)}" if name.lower() != self.constants[token] else "")
            for number, (token, name) in enumerate(self.choices.items(), self.output.first)
        ]
        return ["enum {", *indented(lines), "};"]

    def _categories(self, source: int) -> list[str | None]:
        return [other.equals for other in self.inputs.values() if other.source == source]

    def _category_notes(self) -> list[str]:
        used = (self.inputs[token] for token in self.variables)
        notes = []
        for source in sorted({variable.source for variable in used if variable.equals is not None}):
            codes = ", ".join(f"{i} for {name}" for i, name in enumerate(self._categories(source)))
            notes.append(_comment(f"row[{source}] is {codes}."))
        return notes

    def _read(self, token: str) -> str:
        variable, name = self.inputs[token], self.variables[token]
        value, note = f"{self.parameter}[{variable.source}]", ""
        if variable.digit and variable.digit[1]:
            divisor, base = variable.digit
            value = f"(long){value}{f' / {divisor}' if divisor > 1 else ''} % {base}"
        if variable.equals is not None:
            value += f" == {self._categories(variable.source).index(variable.equals)}"
        elif name.rstrip("_") != variable.name.lower():
            note = f" {_comment(variable.name)}"
        return self.assignment(name, value, is_bool=False) + note

    def spelling(self, notation: Notation) -> Spelling:
        return notation.c

    def choice(self, token: str) -> Written:
        if self.output.is_numbered:
            return Written(self.choices[token])
        kind = "ACTION" if self.output.kind == "discrete" else "CATEGORY"
        return Written(f"{kind}_{self.constants[token].upper()}")

    def assignment(self, name: str, value: str, is_bool: bool) -> str:
        return f"const {'bool' if is_bool else 'double'} {name} = {value};"

    def branch(self, condition: str, body: list[str]) -> list[str]:
        return [f"if ({condition}) {{", *indented(body), "}"]

    def finish(self, value: str) -> list[str]:
        if self.output.kind == "discrete":
            return [f"action[0] = {value};", "return;"]
        return [f"return {value};"]

    def bounded(self) -> str:
        return "if (isnan(a)) a = 0.0;\nreturn a < low ? low : a > high ? high : a;"

    def or_zero(self) -> str:
        return "return isnan(a) ? 0.0 : a;"
