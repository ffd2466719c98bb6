"""What the Python and C exports share: expressions, named values, memory, branches and bounds."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from synth_engine.export.arithmetic import Arithmetic
from synth_engine.export.identifiers import Identifiers, check_function_name
from synth_engine.export.options import Options, action_numbers
from synth_engine.export.tidying import fold_signs, mirror
from synth_engine.language.formula import FormulaWriter
from synth_engine.language.notation import ARGUMENT_NAMES, Written
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.program import CELL, CHOICE, CONSTANT, INPUT, Cell, Line
from synth_engine.language.signature import Signature
from synth_engine.language.terms import Apply, Name, Number, Term, action_name, call, input_name

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl

LONGEST_EXPRESSION = 72
LINE_WIDTH = 88
DEEPEST_BRANCH = 4
# Stands before a variable's identifier in a term, where it could be taken for `x1` or `a0`.
_VARIABLE = "$"


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def wrapped(pieces: Sequence[str]) -> list[str]:
    """The pieces on as few lines as keep within the width."""
    lines = [pieces[0]]
    for piece in pieces[1:]:
        if len(lines[-1]) + len(piece) < LINE_WIDTH:
            lines[-1] += f" {piece}"
        else:
            lines.append(piece)
    return lines


def summed_lines(expression: str) -> list[str]:
    """A long expression, broken before the plus and minus signs outside its brackets."""
    breaks, depth = [0], 0
    for found in re.finditer(r'"(?:[^"\\]|\\.)*"|\'(?:[^\'\\]|\\.)*\'|[()]| [-+] ', expression):
        depth += {"(": 1, ")": -1}.get(found[0], 0)
        if found[0][0] == " " and not depth:
            breaks.append(found.start())
    ends = [*breaks[1:], len(expression)]
    return wrapped([expression[a:b].strip() for a, b in zip(breaks, ends, strict=True)])


class CodeWriter(FormulaWriter, ABC):
    """Writes a lowered program as statements, and collects the helpers that they need."""

    def __init__(self, term: Term, signature: Signature, dsl: Dsl | None, options: Options) -> None:
        super().__init__(signature, term)
        self.signature, self.options = signature, options
        self.arithmetic = Arithmetic(term, signature, dsl, options)
        self.program, self.output = self.arithmetic.program, self.arithmetic.output
        self.is_policy = self.output.is_action
        self.parameter = "observation" if self.is_policy else "row"
        usual = "policy" if self.is_policy else "predict"
        self.function = check_function_name(options.function) if options.function else usual
        self.notes = options.provenance.lines(signature, self.program.inputs)
        called = (PRIMITIVES.get(line.operation) for line in self.program.lines)
        spellings = [self.spelling(primitive.notation) for primitive in called if primitive]
        self.identifiers = Identifiers(
            {self.parameter, *(spelling.template.removesuffix("$all") for spelling in spellings)}
        )
        self.variables = self.identifiers.claim_all(
            {input_name(k): signature.inputs[k].name for k in self.program.inputs}, "x"
        )
        self.constants = Identifiers().claim_all(self.choices, "choice")
        self.numbers = dict(zip(self.choices, action_numbers(signature.output), strict=False))
        # The field of the state that holds each cell.
        fields = Identifiers({"started", "reset"})
        self.fields = [fields.claim(self._cell_name(cell), "cell") for cell in self.program.cells]
        # The parameters and body of each helper function, by name.
        self.helpers: dict[str, tuple[str, str]] = {}
        self._statements: list[str] = []
        self._parts = 0

    def statements(self) -> list[str]:
        """All that follows the reading of the inputs."""
        terms = self._name_values()
        outputs = [fold_signs(terms[line]) for line in self.program.outputs]
        if self.output.is_choice or (not self.is_policy and len(outputs) == 1):
            ending = self._decisions(outputs[0])
        else:
            ending = self.finish_all([self._bounded(*pair) for pair in enumerate(outputs)])
        stores = [
            self.store(field, self.write(terms[cell.next]).text)
            for field, cell in zip(self.fields, self.program.cells, strict=True)
        ]
        if stores:
            stores.append(self.store("started", self.write(Name("true")).text))
        return [*self._statements, *stores, *ending]

    def nan_action(self) -> list[str]:
        """Statements that give the action for when a reading is NaN."""
        values = self.arithmetic.on_nan.tolist()
        if self.signature.output.is_choice:
            token = min(self.numbers, key=lambda token: abs(self.numbers[token] - values[0]))
            return self.finish(self.choice(token).text)
        return self.finish_all([self.action_number(value) for value in values])

    def _name_values(self) -> list[Term]:
        """Gives a variable to each value that has a name or several uses; a term for each line."""
        program, cells = self.program, list(zip(self.fields, self.program.cells, strict=True))
        uses = Counter(operand for line in program.lines for operand in line.operands)
        uses.update([*program.outputs, *(cell.next for cell in program.cells)])
        names = {cell.line: field for field, cell in cells}
        for field, cell in cells:
            if cell.next > cell.line:
                names |= {cell.line: f"last_{field}", cell.next: field}
        names |= {line: name for name, line in program.shared}
        terms: list[Term] = []
        for number, line in enumerate(program.lines):
            term, name = (
                self._term(line, [terms[operand] for operand in line.operands]),
                names.get(number, ""),
            )
            if not isinstance(term, Name) and (name or (line.operands and uses[number] > 1)):
                variable = self._assign(name, self.write(fold_signs(term)), line.type == "Bool")
                term = Name(_VARIABLE + variable.text)
            terms.append(term)
        return terms

    def _term(self, line: Line, operands: list[Term]) -> Term:
        if line.operation == CONSTANT:
            return Number(self.program.constants[line.index])
        if line.operation in (INPUT, CHOICE):
            return Name((input_name if line.operation == INPUT else action_name)(line.index))
        if line.operation == CELL:
            fields = map(self.field, ("started", self.fields[line.index]))
            return call("if", *[Name(_VARIABLE + field) for field in fields], *operands)
        return call(line.operation, *operands)

    def _cell_name(self, cell: Cell) -> str:
        """A cell that only delays a value is named after that value."""
        if cell.next >= cell.line:
            return cell.name
        delayed, shared = (
            self.program.lines[cell.next],
            {n: name for name, n in self.program.shared},
        )
        if delayed.operation == INPUT:
            return f"previous {self.signature.inputs[delayed.index].name}"
        return f"previous {shared.get(cell.next, '')}"

    def _assign(self, name: str, value: Written, is_bool: bool = False) -> Written:
        if not name:
            self._parts += 1
            name = f"{'test' if is_bool else 'part'}{self._parts}"
        identifier = self.identifiers.claim(name, "value")
        self._statements += self.assignment(identifier, value.text, is_bool)
        return Written(identifier)

    def _decisions(self, term: Term, depth: int = 0) -> list[str]:
        """Statements that give the term's value. A chain of `if` becomes early returns."""
        match term:
            case Apply(Name("if"), (condition, then, otherwise)) if depth < DEEPEST_BRANCH:
                branch = self.branch(self.write(condition).text, self._decisions(then, depth + 1))
                return branch + self._decisions(otherwise, depth)
        value = self.write(term)
        if len(value.text) > LONGEST_EXPRESSION:
            value = self._assign("", value, self.output.kind == "boolean")
        return self.finish(
            self._or_zero(value.text) if self.output.kind == "number" else value.text
        )

    def _bounded(self, index: int, term: Term) -> str:
        """An expression for one output in real units, within its bounds."""
        value, held = self.write(term), self.arithmetic
        if isinstance(term, Apply):
            value = self._assign(self.output.names[index], value)
        if not self.is_policy:
            return self._or_zero(value.text)
        self.helpers["bounded"] = ("a low high", self.bounded())

        def within(text: str, low: float, high: float) -> str:
            return f"bounded({text}, {self.number(low).text}, {self.number(high).text})"

        text = within(value.text, held.lowest[index], held.highest[index])
        offset, factor = held.offset[index], held.factor[index]
        if factor != 1 or offset:
            text = f"{self.number(factor).text} * {text}" if factor != 1 else text
            text = f"{self.number(offset).text} + {text}" if offset else text
            if offset - factor < held.low[index] or offset + factor > held.high[index]:
                text = within(text, held.low[index], held.high[index])
        return self.rounded(text) if self.output.kind == "integer" else text

    def _or_zero(self, value: str) -> str:
        self.helpers["or_zero"] = ("a", self.or_zero())
        return f"or_zero({value})"

    def primitive(self, term: Apply, name: str, arguments: Sequence[Written]) -> Written:
        if mirrored := mirror(term, name):
            name, arguments = mirrored, arguments[::-1]
            term = Apply(Name(name), term.arguments[::-1])
        spelling = self.spelling(PRIMITIVES[name].notation)
        if spelling.helper:
            function = spelling.template.removesuffix("$all")
            self.helpers[function] = (" ".join(ARGUMENT_NAMES[: len(arguments)]), spelling.helper)
        parts = list(arguments)
        if name in ("add", "sub") and len(parts[1].text) <= LONGEST_EXPRESSION:
            # A sum stays one statement, however long.
            return spelling.write(parts)
        for index in sorted(range(len(parts)), key=lambda i: -len(parts[i].text)):
            is_long = len(spelling.write(parts).text) > LONGEST_EXPRESSION
            if is_long and isinstance(argument := term.arguments[index], Apply):
                wanted = PRIMITIVES[name].scheme.split(" -> ")[index]
                is_bool = wanted == "Bool" or (wanted == "a" and _is_condition(argument))
                parts[index] = self._assign("", parts[index], is_bool)
        return spelling.write(parts)

    def input(self, token: str) -> Written:
        return Written(self.variables[token])

    def word(self, name: str) -> Written:
        return Written(name.removeprefix(_VARIABLE))

    def action_number(self, value: float) -> str:
        return self.number(value).text

    @abstractmethod
    def assignment(self, name: str, value: str, is_bool: bool) -> list[str]: ...

    @abstractmethod
    def field(self, name: str) -> str:
        """An expression for a field of the state."""

    @abstractmethod
    def store(self, field: str, value: str) -> str: ...

    @abstractmethod
    def branch(self, condition: str, body: list[str]) -> list[str]: ...

    @abstractmethod
    def finish(self, value: str) -> list[str]:
        """Statements that give one choice or prediction."""

    @abstractmethod
    def finish_all(self, values: list[str]) -> list[str]:
        """Statements that give an array of actions, or several predictions."""

    @abstractmethod
    def rounded(self, value: str) -> str:
        """To the nearest whole number, half to even."""

    @abstractmethod
    def bounded(self) -> str:
        """The body of `bounded(a, low, high)`, for which NaN counts as 0."""

    @abstractmethod
    def or_zero(self) -> str:
        """The body of `or_zero(a)`, which turns NaN into 0."""


def _is_condition(term: Term) -> bool:
    match term:
        case Apply(Name("if"), (_, then, otherwise)):
            return _is_condition(then) or _is_condition(otherwise)
        case Name(name) | Apply(Name(name), _) if name in PRIMITIVES:
            return PRIMITIVES[name].scheme.endswith("Bool")
    return False
