"""What the Python and C exports share: expressions, named parts, branches and scaling."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from synth_engine.export.identifiers import Identifiers
from synth_engine.export.tidying import fold_signs, mirror
from synth_engine.language.evaluation import components
from synth_engine.language.formula import FormulaWriter
from synth_engine.language.inlining import inline
from synth_engine.language.notation import ARGUMENT_NAMES, Written
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.signature import Signature
from synth_engine.language.terms import (
    TUPLE,
    Apply,
    Name,
    Path,
    Term,
    children,
    count_tokens,
    locations,
)

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl

LONGEST_EXPRESSION = 72
DEEPEST_BRANCH = 4


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


class CodeWriter(FormulaWriter, ABC):
    """Writes a program's expressions, and collects the helpers and named parts that they need."""

    infinity: str

    def __init__(self, term: Term, signature: Signature, dsl: Dsl | None) -> None:
        program = fold_signs(inline(term, dsl))
        super().__init__(signature, program)
        self.output = signature.output
        self.outputs = components(program)
        self.is_policy = self.output.kind in ("continuous", "discrete")
        self.parameter = "observation" if self.is_policy else "row"
        self.identifiers = Identifiers({self.parameter, *_called_by(program)})
        used = {part.name for _, part in locations(program) if isinstance(part, Name)}
        self.variables = self.identifiers.claim_all(
            {token: variable.name for token, variable in self.inputs.items() if token in used}, "x"
        )
        self.constants = Identifiers().claim_all(self.choices, "choice")
        # The parameters and body of each helper function, by name.
        self.helpers: dict[str, tuple[str, str]] = {}
        self.assignments: list[str] = []
        self._named: dict[Term, Written] = {}
        self._repeated = _repeated_parts(program)

    def write(self, term: Term, path: Path = (), bound: frozenset[str] = frozenset()) -> Written:
        if term in self._named:
            return self._named[term]
        written = super().write(term)
        return self._name_part(term, written) if term in self._repeated else written

    def primitive(self, term: Apply, name: str, arguments: Sequence[Written]) -> Written:
        if mirrored := mirror(term, name):
            name, arguments = mirrored, arguments[::-1]
            term = Apply(Name(name), term.arguments[::-1])
        spelling = self.spelling(PRIMITIVES[name].notation)
        if spelling.helper:
            function = spelling.template.removesuffix("$all")
            self.helpers[function] = (" ".join(ARGUMENT_NAMES[: len(arguments)]), spelling.helper)
        parts = list(arguments)
        for index in sorted(range(len(parts)), key=lambda i: -len(parts[i].text)):
            is_long = len(spelling.write(parts).text) > LONGEST_EXPRESSION
            if is_long and isinstance(term.arguments[index], Apply):
                parts[index] = self._name_part(term.arguments[index], parts[index])
        return spelling.write(parts)

    def number(self, value: float) -> Written:
        return Written(repr(float(value) + 0.0).replace("inf", self.infinity))

    def input(self, token: str) -> Written:
        return Written(self.variables[token])

    def decisions(self, term: Term, depth: int = 0) -> list[str]:
        """Statements that give the term's value. A chain of `if` becomes early returns."""
        match term:
            case Apply(Name("if"), (condition, then, otherwise)) if depth < DEEPEST_BRANCH:
                branch = self.branch(self.write(condition).text, self.decisions(then, depth + 1))
                return branch + self.decisions(otherwise, depth)
        value = self.write(term).text
        if self.output.kind == "number":
            self.helpers["or_zero"] = ("a", self.or_zero())
            value = f"or_zero({value})"
        return self.finish(value)

    def scaled_actions(self) -> list[str]:
        """An expression for each continuous action, within its bounds."""
        self.helpers["bounded"] = ("a low high", self.bounded())
        names = [self.identifiers.claim(name, "action") for name in self.output.names]
        actions = []
        for name, term, low, high in zip(
            names, self.outputs, self.output.low, self.output.high, strict=True
        ):
            self.assignments.append(self.assignment(name, self.write(term).text, is_bool=False))
            if math.isinf(low) or math.isinf(high):
                limits = f"{self.number(low).text}, {self.number(high).text}"
                actions.append(f"bounded({name}, {limits})")
                continue
            middle, half = float(low + high) / 2, float(high - low) / 2
            shift, scale = f"{middle!r} + " if middle else "", f"{half!r} * " if half != 1 else ""
            actions.append(f"{shift}{scale}bounded({name}, -1.0, 1.0)")
        return actions

    def _name_part(self, term: Term, written: Written) -> Written:
        if term not in self._named:
            is_bool = _is_condition(term)
            stem = "test" if is_bool else "part"
            name = self.identifiers.claim(f"{stem}{len(self._named) + 1}", stem)
            self.assignments.append(self.assignment(name, written.text, is_bool))
            self._named[term] = Written(name)
        return self._named[term]

    @abstractmethod
    def assignment(self, name: str, value: str, is_bool: bool) -> str: ...

    @abstractmethod
    def branch(self, condition: str, body: list[str]) -> list[str]: ...

    @abstractmethod
    def finish(self, value: str) -> list[str]: ...

    @abstractmethod
    def bounded(self) -> str:
        """The body of `bounded(a, low, high)`, for which NaN counts as 0."""

    @abstractmethod
    def or_zero(self) -> str:
        """The body of `or_zero(a)`, which turns NaN into 0."""


def _called_by(program: Term) -> set[str]:
    """The functions that either export calls, and that a variable must therefore not hide."""
    notations = [
        PRIMITIVES[part.function.name].notation
        for _, part in locations(program)
        if isinstance(part, Apply)
        and isinstance(part.function, Name)
        and part.function != Name(TUPLE)
    ]
    templates = (spelling.template for n in notations for spelling in (n.python, n.c))
    return {template.removesuffix("$all") for template in templates}


def _repeated_parts(program: Term) -> set[Term]:
    uses: Counter[Term] = Counter()
    waiting = [program]
    while waiting:
        part = waiting.pop()
        uses[part] += 1
        if uses[part] == 1:
            waiting.extend(children(part))
    return {part for part, count in uses.items() if count > 1 and count_tokens(part) > 2}


def _is_condition(term: Term) -> bool:
    match term:
        case Apply(Name("if"), (_, then, _)):
            return _is_condition(then)
        case Name(name) | Apply(Name(name), _) if name in PRIMITIVES:
            return PRIMITIVES[name].scheme.endswith("Bool")
    return False
