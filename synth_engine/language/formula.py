"""A program as a formula with real names. The typeset and code writers build on this one."""

from __future__ import annotations

import re
from collections.abc import Sequence

from synth_engine.language.memory import ALL_PRIMITIVES
from synth_engine.language.notation import Level, Notation, Spelling, Written, parenthesised
from synth_engine.language.parsing import is_reserved
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.printing import number_text, sexpr
from synth_engine.language.signature import Input, Signature
from synth_engine.language.terms import (
    TUPLE,
    Apply,
    Lambda,
    Let,
    Name,
    Number,
    Path,
    Remember,
    Term,
    action_name,
    bound_name,
    children,
    head_name,
    input_name,
    locations,
)


def formula(term: Term, signature: Signature, apart: bool = False) -> str:
    """Plain text that `read_program` reads back as the same program.

    With `apart`, each shared value and each of several outputs has a line of its own.
    """
    if any(_lacks_a_formula(part) for _, part in locations(term)):
        return sexpr(term)
    writer, lines = FormulaWriter(signature, term), []
    bound: frozenset[str] = frozenset()
    while apart and isinstance(term, Let):
        lines.append(f"let {term.name} = {writer.write(term.value, bound=bound).text} in")
        bound |= {term.name}
        term = term.body
    if not apart or head_name(term) != TUPLE:
        return "\n".join([*lines, writer.write(term, bound=bound).text])
    parts = [writer.write(part, bound=bound).text for part in children(term)]
    parts = [f"{part}," for part in parts[:-1]] + parts[-1:]
    names = (" ".join(name.split()) for name in signature.output.names)
    outputs = [f"  {part}  # {name}" for part, name in zip(parts, names, strict=True)]
    return "\n".join([*lines, "(", *outputs, ")"])


def _lacks_a_formula(term: Term) -> bool:
    """A word such as `and` is an operator in a formula, so it cannot be passed as a function."""
    head, given = (term.function, len(term.arguments)) if isinstance(term, Apply) else (term, 0)
    if not isinstance(head, Name) or head.name not in PRIMITIVES:
        return False
    primitive = PRIMITIVES[head.name]
    return given != primitive.arity and head.name in primitive.notation.text.template.split()


def inputs_by_token(signature: Signature) -> dict[str, Input]:
    return {input_name(index): variable for index, variable in enumerate(signature.inputs)}


def choices_by_token(signature: Signature) -> dict[str, str]:
    names = signature.output.names if signature.output.is_choice else ()
    return {action_name(index): name for index, name in enumerate(names)}


class FormulaWriter:
    """Walks a term. Subclasses say how each kind of part is spelled."""

    comma = ", "

    def __init__(self, signature: Signature, program: Term) -> None:
        self.inputs = inputs_by_token(signature)
        self.choices = choices_by_token(signature)
        self.own_names = {bound_name(part) for _, part in locations(program)} | {
            part.function.name
            for _, part in locations(program)
            if isinstance(part, Apply) and isinstance(part.function, Name)
        }

    def write(self, term: Term, path: Path = (), bound: frozenset[str] = frozenset()) -> Written:
        def part(index: int, scope: frozenset[str] = bound) -> Written:
            return self.write(children(term)[index], (*path, index), scope)

        match term:
            case Number(value):
                text = self.number(value)
                return text._replace(level=Level.SIGN) if value < 0 else text
            case Name(name):
                return self.word(name) if name in bound else self.free_name(name)
            case Lambda(parameter, _):
                return self.abstraction(self.word(parameter), part(0, self.inside(term, bound)))
            case Let(name, _, _):
                return self.binding(self.word(name), part(0), part(1, self.inside(term, bound)))
            case Remember(name, _, _):
                return self.recurrence(self.word(name), part(0), part(1, self.inside(term, bound)))
        arguments = [part(index) for index in range(len(term.arguments))]
        if not isinstance(term.function, Name):
            return self.application(self.bracket(part(len(arguments)).text), arguments)
        name = term.function.name
        if name == TUPLE:
            return self.application("", arguments)
        known = None if name in bound else ALL_PRIMITIVES.get(name)
        if known and known.arity == len(arguments):
            return self.primitive(term, name, arguments)
        return self.application(self.word(name).text, arguments)

    def inside(self, binder: Term, bound: frozenset[str]) -> frozenset[str]:
        """The names that are bound in the body of a `lambda`, `let` or `remember`."""
        return bound | {bound_name(binder)}

    def free_name(self, name: str) -> Written:
        if name in self.inputs:
            return self.input(name)
        if name in self.choices:
            return self.choice(name)
        if name in PRIMITIVES and PRIMITIVES[name].arity == 0:
            return self.spelling(PRIMITIVES[name].notation).write([])
        return self.word(name)

    def primitive(self, term: Apply, name: str, arguments: Sequence[Written]) -> Written:
        if name == "pow" and term.arguments[1] == Number(2):
            # Without brackets, this would read back as `sqr`.
            arguments = [arguments[0], Written(self.bracket(arguments[1].text))]
        if name == "neg" and isinstance(term.arguments[0], Number):
            # Without brackets, this would read back as a negative number.
            arguments = [Written(self.bracket(arguments[0].text))]
        return self.spelling(ALL_PRIMITIVES[name].notation).write(
            arguments, self.bracket, self.comma
        )

    def application(self, function: str, arguments: Sequence[Written]) -> Written:
        return Written(function + self.bracket(self.comma.join(a.text for a in arguments)))

    def spelling(self, notation: Notation) -> Spelling:
        return notation.text

    def bracket(self, text: str) -> str:
        return parenthesised(text)

    def number(self, value: float) -> Written:
        return Written(number_text(value))

    def word(self, name: str) -> Written:
        return Written(name)

    def input(self, token: str) -> Written:
        return self._real_name(self.inputs[token].name, token)

    def choice(self, token: str) -> Written:
        name = self.choices[token]
        is_an_input = any(variable.name == name for variable in self.inputs.values())
        return self._real_name(token if is_an_input else name, token)

    def abstraction(self, parameter: Written, body: Written) -> Written:
        return Written(f"lambda {parameter.text}: {body.text}", Level.CHOICE)

    def binding(self, name: Written, value: Written, body: Written) -> Written:
        return Written(f"let {name.text} = {value.text} in {body.text}", Level.CHOICE)

    def recurrence(self, name: Written, start: Written, body: Written) -> Written:
        return Written(f"remember {name.text} from {start.text}: {body.text}", Level.CHOICE)

    def _real_name(self, name: str, token: str) -> Written:
        is_taken = is_reserved(name) or name in self.own_names
        is_plain = re.fullmatch(r"(?![xa]\d+$)[A-Za-z_]\w*", name, re.ASCII)
        if name == token or (is_plain and not is_taken):
            return Written(name)
        return Written("`" + name.replace("`", "``") + "`")
