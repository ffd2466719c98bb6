"""A program as a Python module. It needs NumPy only to hand an environment an array."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import numpy as np

from synth_engine.errors import PolicyscopeError
from synth_engine.export.code import LINE_WIDTH, CodeWriter, indented, summed_lines, wrapped
from synth_engine.export.options import USUAL, Options
from synth_engine.export.tidying import one_line
from synth_engine.language.notation import Notation, Spelling, Written
from synth_engine.language.signature import TRUE_LABELS, Input, Signature, label_key
from synth_engine.language.terms import Term

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl

_MODULES = ("math", "unicodedata")
_POLICY = "The action to pass to `env.step`."
_PREDICT = "The target, given the other columns' values in file order."
_LABEL_KEY = """text = unicodedata.normalize("NFKC", str(cell)).lower()
return " ".join(text.split()).removesuffix(".")"""
_WITH_MEMORY = '''class WithMemory:
    """Call it once for each step, in order. Make another for each episode that runs beside it."""

    def __init__(self):
        self.reset()

    def reset(self):
        """Start an episode."""
        self.started = False
'''


def python_source(
    term: Term, signature: Signature, dsl: Dsl | None = None, options: Options = USUAL
) -> str:
    """Defines `policy(observation)` for an environment, or `predict(row)` for a table.

    If the program has memory, that has a method `reset()`, which starts an episode.
    """
    if options.precision != "double":
        raise PolicyscopeError("Python computes in double precision. Export C for single.")
    return _PythonWriter(term, signature, dsl, options).module()


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else repr(text)


class _PythonWriter(CodeWriter):
    def module(self) -> str:
        body = [
            f'"""{_POLICY if self.is_policy else _PREDICT}"""',
            *map(self._read, self.variables),
            *self._guard(),
            *self.statements(),
        ]
        if self.program.has_memory:
            method = [f"def __call__(self, {self.parameter}):", *indented(body)]
            blocks = [[_WITH_MEMORY, *indented(method)], [f"{self.function} = WithMemory()"]]
        else:
            blocks = [[f"def {self.function}({self.parameter}):", *indented(body)]]
        blocks += [
            [f"def {helper}({', '.join(parameters.split())}):", *indented(text.splitlines())]
            for helper, (parameters, text) in self.helpers.items()
        ]
        code = "\n\n\n".join("\n".join(lines) for lines in blocks)
        header = [
            # Before the notes: Python reads an encoding from a comment on the first two lines.
            '"""Exported by Policyscope."""',
            "\n".join(f"# {note}" for note in self.notes),
            "\n".join(f"import {module}" for module in _MODULES if f"{module}." in code),
            "import numpy as np" if self.signature.output.low else "",
            "\n".join(self._constants()),
        ]
        return "\n\n".join(filter(None, header)) + f"\n\n\n{code}\n"

    def _constants(self) -> list[str]:
        if self.signature.output.kind != "discrete":
            return []
        lines = {self.choice(token).text: number for token, number in self.numbers.items()}
        if self.function in lines:
            raise PolicyscopeError(
                f"{self.function} names an action. Choose another function name."
            )
        return [f"{name} = {number}" for name, number in lines.items() if self.output.is_choice]

    def _guard(self) -> list[str]:
        readings = [name for token, name in self.variables.items() if not self.inputs[token].digit]
        if not (self.is_policy and readings):
            return []
        if len(readings) <= 2:
            return self.branch(
                " or ".join(f"math.isnan({name})" for name in readings), self.nan_action()
            )
        listed = wrapped([f"{name}," for name in readings])
        lines = (
            [f"readings = {listed[0][:-1]}"]
            if len(listed) == 1
            else ["readings = (", *indented(listed), ")"]
        )
        return lines + self.branch("any(map(math.isnan, readings))", self.nan_action())

    def _read(self, token: str) -> str:
        variable, name = self.inputs[token], self.variables[token]
        is_plain = name.rstrip("_") == variable.name.lower() or variable.equals is not None
        note = "" if is_plain else f"  # {one_line(variable.name)}"
        return f"{name} = {self._value(variable)}{note}"

    def _value(self, variable: Input) -> str:
        path = (variable.source,) if variable.path is None else variable.path
        cell = self.parameter + "".join(
            f"[{_literal(key) if isinstance(key, str) else int(key)}]" for key in path
        )
        if variable.at is not None:
            return f"float({self.parameter} in ({_literal(variable.equals or '')}, {variable.at}))"
        if variable.digit:
            divisor, base = variable.digit
            state = self.parameter if variable.path is None else cell
            shifted = f"{state} // {divisor}" if divisor > 1 else state
            return f"float({shifted} % {base})" if base else f"float({shifted})"
        if not variable.boolean and variable.equals is None:
            return f"float({cell})"
        if variable.cased:
            return f"float(str({cell}).strip() == {_literal(variable.equals or '')})"
        self.helpers["label"] = ("cell", _LABEL_KEY)
        if variable.equals is not None:
            return f"float(label({cell}) == {_literal(label_key(variable.equals))})"
        return f"float(label({cell}) in ({', '.join(map(_literal, TRUE_LABELS))}))"

    def spelling(self, notation: Notation) -> Spelling:
        return notation.python

    def number(self, value: float) -> Written:
        return Written(repr(float(value) + 0.0).replace("inf", "math.inf"))

    def action_number(self, value: float) -> str:
        return str(int(value)) if self.output.kind == "integer" else self.number(value).text

    def choice(self, token: str) -> Written:
        if self.output.kind == "category":
            name = self.choices[token]
            return Written(name if self.output.is_numbered else _literal(name))
        if not self.output.is_choice:
            return Written(str(self.numbers[token]))
        return Written(self.constants[token].upper())

    def assignment(self, name: str, value: str, is_bool: bool) -> list[str]:
        lines = summed_lines(value)
        return [f"{name} = {value}"] if len(lines) == 1 else [f"{name} = (", *indented(lines), ")"]

    def field(self, name: str) -> str:
        return f"self.{name}"

    def store(self, field: str, value: str) -> str:
        return f"{self.field(field)} = {value}"

    def branch(self, condition: str, body: list[str]) -> list[str]:
        return [f"if {condition}:", *indented(body)]

    def finish(self, value: str) -> list[str]:
        return [f"return {value}"]

    def finish_all(self, values: list[str]) -> list[str]:
        if self.signature.output.is_choice:
            return self.finish(values[0])
        start, end = "return (", ")"
        if self.is_policy:
            dtype, shape = np.dtype(self.output.dtype).name, self.output.shape
            start, end = "return np.array([", f"], np.{dtype})".replace("np.bool", "bool")
            if shape not in (None, (len(values),)):
                end += f".reshape({tuple(map(int, shape or ()))})"
        if len(line := start + ", ".join(values) + end) <= LINE_WIDTH:
            return [line]
        return [start, *indented(f"{value}," for value in values), end]

    def rounded(self, value: str) -> str:
        return f"round({value})"

    def bounded(self) -> str:
        return "if math.isnan(a):\n    a = 0.0\nreturn low if a < low else high if a > high else a"

    def or_zero(self) -> str:
        return "return 0.0 if math.isnan(a) else a"
