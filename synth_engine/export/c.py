"""A program as one C99 file that allocates nothing and needs only the maths library."""

from __future__ import annotations

import dataclasses
import math
import re
from typing import TYPE_CHECKING

from synth_engine.export.code import CodeWriter, indented, summed_lines, wrapped
from synth_engine.export.options import USUAL, Options
from synth_engine.export.tidying import one_line
from synth_engine.language.notation import Notation, Spelling, Written
from synth_engine.language.signature import Signature
from synth_engine.language.terms import Term

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl

# What takes an `f` in single precision: a literal with a point or exponent, or a maths function.
_OF_DOUBLES = re.compile(
    r"\b\d+(?:\.\d+|e-?\d+)\b|\b(?:fabs|sin|cos|tanh|exp|log|sqrt|atan2|rint)(?=[($])"
)
_BUILDING = "C99; link with -lm. Compile with -ffp-contract=off, and never with -ffast-math."


def c_source(
    term: Term, signature: Signature, dsl: Dsl | None = None, options: Options = USUAL
) -> str:
    """Defines `policy(observation, action)` for an environment, or `predict(row)` for a table."""
    return CWriter(term, signature, dsl, options).source()


def c_header(
    term: Term, signature: Signature, dsl: Dsl | None = None, options: Options = USUAL
) -> str:
    """Declares what `c_source` defines, for C and C++ callers."""
    return CWriter(term, signature, dsl, options).header()


def comment(*lines: str) -> list[str]:
    # Spaces break up whatever would open or close a comment, or form a trigraph.
    safe = [re.sub(r"(\*(?=/)|/(?=\*)|\?(?=\?))", r"\1 ", one_line(line)) for line in lines]
    if len(safe) == 1:
        return [f"/* {safe[0]} */"]
    return [f"/* {safe[0]}", *(f" * {line}".rstrip(" \\") for line in safe[1:]), " */"]


def joined(*blocks: list[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in blocks if lines) + "\n"


class CWriter(CodeWriter):
    @property
    def real(self) -> str:
        return self.options.precision

    @property
    def returns_result(self) -> bool:
        """Whether it returns one prediction, instead of filling an array."""
        return not self.is_policy and self.output.width == 1

    @property
    def result(self) -> str:
        return "action" if self.is_policy else "targets"

    def source(self) -> str:
        unused = [] if self.variables else [f"(void){self.parameter};"]
        body = [*unused, *self._guard(), *map(self._read, self.variables), *self.statements()]
        if body[-1] == "return;":
            body.pop()
        *reset, head = self.prototypes()
        return joined(
            self._preamble(_BUILDING),
            ["#include <math.h>", "#include <stdbool.h>"],
            self._constants(),
            self.state(),
            *(self._helper(name, *definition) for name, definition in self.helpers.items()),
            [*reset, "{", f"    *state = ({self.function}_state){{0}};", "}"] if reset else [],
            [*self._category_notes(), head, "{", *indented(body), "}"],
        )

    def header(self) -> str:
        guard = f"{self.function.upper()}_POLICYSCOPE_H"
        *reset, head = self.prototypes()
        return joined(
            self._preamble(f"The interface of {self.function}."),
            [f"#ifndef {guard}", f"#define {guard}"],
            ["#include <stdbool.h>"] if reset else [],
            ["#ifdef __cplusplus", 'extern "C" {', "#endif"],
            self._constants(),
            self.state(),
            [*comment("Starts an episode."), f"{reset[0]};"] if reset else [],
            [*comment(*self._layout()), *self._category_notes(), f"{head};"],
            ["#ifdef __cplusplus", "}", "#endif"],
            ["#endif"],
        )

    def prototypes(self) -> list[str]:
        """That of the reset function, if there is memory, and then that of the program."""
        name, state = self.function, f"{self.function}_state *state"
        parameters = [state] * self.program.has_memory + [f"const {self.real} *{self.parameter}"]
        if not self.returns_result:
            parameters.append(f"{self.real} *{self.result}")
        head = f"{self.real if self.returns_result else 'void'} {name}({', '.join(parameters)})"
        return [f"void {name}_reset({state})"] * self.program.has_memory + [head]

    def state(self) -> list[str]:
        if not self.program.has_memory:
            return []
        fields = [
            f"{'bool' if self.program.lines[cell.line].type == 'Bool' else self.real} {field};"
            for field, cell in zip(self.fields, self.program.cells, strict=True)
        ]
        return [
            *comment("The caller owns this. All zeros is the start of an episode."),
            "typedef struct {",
            *indented(["bool started;", *fields]),
            f"}} {self.function}_state;",
        ]

    def categories(self, source: int) -> list[str | None]:
        """The texts of a column, in the order of their codes."""
        return [other.equals for other in self.inputs.values() if other.source == source]

    def _preamble(self, purpose: str) -> list[str]:
        notes = list(self.notes)
        if self.real == "float" and self.options.provenance.verdicts:
            notes.append("  These verdicts were not reached in this file's single precision.")
        return comment("Exported by Policyscope.", purpose, *[""] * bool(notes), *notes)

    def _layout(self) -> list[str]:
        """What each element of the arrays is."""
        names: dict[int, list[str]] = {}
        for variable in self.signature.inputs:
            names.setdefault(variable.source, []).append(variable.name)
        read = {self.inputs[token].source for token in self.variables}
        lines = [
            f"{self.parameter}[{source}]: {', '.join(listed)}{' (not read)' * (source not in read)}"
            for source, listed in sorted(names.items())
        ]
        for index, part in enumerate(() if self.returns_result else self.output.parts):
            bounds = f", from {part.low[0]:.7g} to {part.high[0]:.7g}" if part.low else ""
            meaning = "the action's number" if part.is_choice else part.names[0] + bounds
            lines.append(f"{self.result}[{index}]: {meaning}")
        if self.is_policy:
            action = ", ".join(f"{value:.7g}" for value in self.arithmetic.on_nan)
            lines.append(f"Where a reading is NaN, the action is {action}.")
        return lines or ["It reads nothing."]

    def _helper(self, name: str, parameters: str, body: str) -> list[str]:
        typed = ", ".join(f"{self.real} {parameter}" for parameter in parameters.split())
        lines = self._in_precision(body).splitlines()
        return [f"static {self.real} {name}({typed})", "{", *indented(lines), "}"]

    def _in_precision(self, code: str) -> str:
        """Our own code for doubles, such as a primitive's, in the chosen precision."""
        if self.real == "double":
            return code
        return _OF_DOUBLES.sub(r"\g<0>f", code).replace("double ", "float ")

    def _constants(self) -> list[str]:
        if not self.output.is_choice or self.output.is_numbered:
            return []
        lines = [
            f"{self.choice(token).text} = {self.numbers[token]},"
            + (f" {comment(name)[0]}" if name.lower() != self.constants[token] else "")
            for token, name in self.choices.items()
        ]
        return ["enum {", *indented(lines), "};"]

    def _category_notes(self) -> list[str]:
        used = (self.inputs[token] for token in self.variables)
        notes = []
        for source in sorted({v.source for v in used if v.equals is not None and v.at is None}):
            codes = ", ".join(f"{i} for {name}" for i, name in enumerate(self.categories(source)))
            notes += comment(f"row[{source}] is {codes}.")
        return notes

    def _guard(self) -> list[str]:
        sources = sorted({self.inputs[token].source for token in self.variables})
        if not (self.is_policy and sources):
            return []
        tests = [f"|| isnan({self.parameter}[{source}])" for source in sources]
        first, *others = wrapped([tests[0].removeprefix("|| "), *tests[1:]])
        lines = [f"if ({first}", *indented(others)]
        return [*lines[:-1], f"{lines[-1]}) {{", *indented(self.nan_action()), "}"]

    def _read(self, token: str) -> str:
        variable, name = self.inputs[token], self.variables[token]
        value, note = f"{self.parameter}[{variable.source}]", ""
        if variable.at is not None:
            value, note = f"{value} == {self.number(variable.at).text}", variable.equals or ""
        elif variable.equals is not None:
            value += f" == {self.categories(variable.source).index(variable.equals)}"
        elif name.rstrip("_") != variable.name.lower():
            note = variable.name
        if variable.digit and variable.digit[1]:
            divisor, base = variable.digit
            value = f"({self.real})((long){value}{f' / {divisor}' if divisor > 1 else ''} % {base})"
        return " ".join([f"const {self.real} {name} = {value};", *(comment(note) if note else ())])

    def spelling(self, notation: Notation) -> Spelling:
        return dataclasses.replace(notation.c, template=self._in_precision(notation.c.template))

    def number(self, value: float) -> Written:
        if math.isnan(value) or math.isinf(value):
            return Written(str(float(value)).replace("inf", "INFINITY").upper())
        # The shortest decimal that reads back as this very number.
        text = repr(float(str(self.arithmetic.real(value))) + 0.0)
        return Written(text + "f" * (self.real == "float"))

    def choice(self, token: str) -> Written:
        if self.output.is_numbered:
            return self.number(float(self.choices[token]))
        if not self.output.is_choice:
            return self.number(self.numbers[token])
        # Two programs with names of their own may share a file.
        owner = f"{self.function}_" if self.options.function else ""
        kind = "action" if self.is_policy else "category"
        return Written(f"{owner}{kind}_{self.constants[token]}".upper())

    def assignment(self, name: str, value: str, is_bool: bool) -> list[str]:
        first, *others = summed_lines(f"{value};")
        return [f"const {'bool' if is_bool else self.real} {name} = {first}", *indented(others)]

    def field(self, name: str) -> str:
        return f"state->{name}"

    def store(self, field: str, value: str) -> str:
        return f"{self.field(field)} = {value};"

    def branch(self, condition: str, body: list[str]) -> list[str]:
        return [f"if ({condition}) {{", *indented(body), "}"]

    def finish(self, value: str) -> list[str]:
        return [f"return {value};"] if self.returns_result else self.finish_all([value])

    def finish_all(self, values: list[str]) -> list[str]:
        return [*(f"{self.result}[{k}] = {value};" for k, value in enumerate(values)), "return;"]

    def rounded(self, value: str) -> str:
        return self._in_precision("rint(") + f"{value})"

    def bounded(self) -> str:
        return "if (isnan(a)) a = 0.0;\nreturn a < low ? low : a > high ? high : a;"

    def or_zero(self) -> str:
        return "return isnan(a) ? 0.0 : a;"
