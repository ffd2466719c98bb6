"""A program as a Python module. It needs NumPy only to hand an environment an array."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from synth_engine.export.code import CodeWriter, indented
from synth_engine.export.tidying import one_line
from synth_engine.language.notation import Notation, Spelling, Written
from synth_engine.language.signature import TRUE_LABELS, Input, Signature, label_key
from synth_engine.language.terms import Term

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl

_MODULES = ("math", "unicodedata")
_POLICY = ("policy", "The action to pass to `env.step`.")
_PREDICT = ("predict", "The target, given the other columns' values in file order.")
_LABEL_KEY = """text = unicodedata.normalize("NFKC", str(cell)).lower()
return " ".join(text.split()).removesuffix(".")"""


def python_source(term: Term, signature: Signature, dsl: Dsl | None = None) -> str:
    """Defines `policy(observation)` for an environment, or `predict(row)` for a table."""
    return _PythonWriter(term, signature, dsl).module()


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else repr(text)


class _PythonWriter(CodeWriter):
    infinity = "math.inf"

    def module(self) -> str:
        name, summary = _POLICY if self.is_policy else _PREDICT
        if self.output.kind == "continuous":
            ending = self._return_array(self.scaled_actions())
        else:
            ending = self.decisions(self.outputs[0])
        reads = [self._read(token) for token in self.variables]
        body = [f'"""{summary}"""', *reads, *self.assignments, *ending]
        functions = [[f"def {name}({self.parameter}):", *indented(body)]] + [
            [f"def {helper}({', '.join(parameters.split())}):", *indented(text.splitlines())]
            for helper, (parameters, text) in self.helpers.items()
        ]
        code = "\n\n\n".join("\n".join(lines) for lines in functions)
        header = [
            '"""Exported by Policyscope."""',
            "\n".join(f"import {module}" for module in _MODULES if f"{module}." in code),
            "import numpy as np" if self.output.kind == "continuous" else "",
            "\n".join(self._constants()),
        ]
        return "\n\n".join(filter(None, header)) + f"\n\n\n{code}\n"

    def _constants(self) -> list[str]:
        if self.output.kind != "discrete":
            return []
        numbered = enumerate(self.constants.values(), self.output.first)
        return [f"{name.upper()} = {number}" for number, name in numbered]

    def _read(self, token: str) -> str:
        variable, name = self.inputs[token], self.variables[token]
        is_plain = name.rstrip("_") == variable.name.lower() or variable.equals is not None
        note = "" if is_plain else f"  # {one_line(variable.name)}"
        return f"{name} = {self._value(variable)}{note}"

    def _value(self, variable: Input) -> str:
        cell = f"{self.parameter}[{variable.source}]"
        if variable.digit:
            divisor, base = variable.digit
            shifted = f"{self.parameter} // {divisor}" if divisor > 1 else self.parameter
            return f"float({shifted} % {base})" if base else f"float({shifted})"
        if not variable.boolean and variable.equals is None:
            return f"float({cell})"
        self.helpers["label"] = ("cell", _LABEL_KEY)
        if variable.equals is not None:
            return f"float(label({cell}) == {_literal(label_key(variable.equals))})"
        return f"float(label({cell}) in ({', '.join(map(_literal, TRUE_LABELS))}))"

    def _return_array(self, actions: list[str]) -> list[str]:
        if len(actions) == 1:
            return [f"return np.array([{actions[0]}])"]
        return ["return np.array([", *indented(f"{action}," for action in actions), "])"]

    def spelling(self, notation: Notation) -> Spelling:
        return notation.python

    def choice(self, token: str) -> Written:
        if self.output.kind == "category":
            name = self.choices[token]
            return Written(name if self.output.is_numbered else _literal(name))
        return Written(self.constants[token].upper())

    def assignment(self, name: str, value: str, is_bool: bool) -> str:
        return f"{name} = {value}"

    def branch(self, condition: str, body: list[str]) -> list[str]:
        return [f"if {condition}:", *indented(body)]

    def finish(self, value: str) -> list[str]:
        return [f"return {value}"]

    def bounded(self) -> str:
        return "if math.isnan(a):\n    a = 0.0\nreturn low if a < low else high if a > high else a"

    def or_zero(self) -> str:
        return "return 0.0 if math.isnan(a) else a"
