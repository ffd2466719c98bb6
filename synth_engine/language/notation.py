"""How a primitive is written in each target language, and where that needs brackets."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from html import escape
from string import Template
from typing import NamedTuple

ARGUMENT_NAMES = "abc"


class Level(IntEnum):
    """How tightly an expression holds together, loosest first."""

    CHOICE = 0
    OR = 1
    XOR = 2
    AND = 3
    NOT = 4
    COMPARISON = 5
    SUM = 6
    PRODUCT = 7
    SIGN = 8
    POWER = 9
    ATOM = 10


class Written(NamedTuple):
    text: str
    level: Level = Level.ATOM


def parenthesised(text: str) -> str:
    return f"({text})"


@dataclass(frozen=True)
class Spelling:
    """A template over `$a`, `$b` and `$c`. `$all` is the bracketed list of arguments."""

    template: str
    level: Level = Level.ATOM
    # An argument that is looser than its entry here is bracketed.
    needs: tuple[Level, ...] = (Level.CHOICE,) * len(ARGUMENT_NAMES)
    # The body of the function that `template` calls, where an export has to define it.
    helper: str = ""

    def write(
        self,
        arguments: Sequence[Written],
        bracket: Callable[[str], str] = parenthesised,
        comma: str = ", ",
    ) -> Written:
        parts = {
            name: argument.text if argument.level >= need else bracket(argument.text)
            for name, need, argument in zip(ARGUMENT_NAMES, self.needs, arguments, strict=False)
        }
        listed = bracket(comma.join(argument.text for argument in arguments))
        return Written(Template(self.template).substitute(parts, all=listed), self.level)


@dataclass(frozen=True)
class Notation:
    text: Spelling
    mathml: Spelling
    latex: Spelling
    python: Spelling
    c: Spelling
    # What a node of a drawn tree shows, where that differs from the primitive's name.
    symbol: str = ""

    def but(self, **spellings: Spelling) -> Notation:
        return dataclasses.replace(self, **spellings)  # type: ignore[arg-type]


def spell(template: str, level: Level = Level.ATOM, **needs: Level) -> Spelling:
    return Spelling(template, level, tuple(needs.get(n, Level.CHOICE) for n in ARGUMENT_NAMES))


def helper(name: str, body: str) -> Spelling:
    return Spelling(f"{name}$all", helper=body)


def mathml_word(word: str) -> str:
    return f"<mtext>&#160;{word}&#160;</mtext>"


def latex_word(word: str) -> str:
    return rf"\mathbin{{\text{{{word}}}}}"


def infix(level: Level, sign: str, *, mathml: str = "", latex: str = "", c: str = "") -> Notation:
    """A left-associative operator. Brackets on the right stay: rounding depends on them."""
    left, right = level, Level(level + 1)
    if level == Level.COMPARISON:
        left = right

    def between(middle: str) -> Spelling:
        return spell(f"$a{middle}$b", level, a=left, b=right)

    is_word = sign.isalpha()
    return Notation(
        text=between(f" {sign} "),
        mathml=between(mathml_word(sign) if is_word else f"<mo>{escape(mathml or sign)}</mo>"),
        latex=between(f" {latex_word(sign) if is_word else latex or sign} "),
        python=between(f" {sign} "),
        c=between(f" {c or sign} "),
        symbol=mathml or sign,
    )


def prefix(level: Level, sign: str, *, mathml: str = "") -> Notation:
    def before(start: str) -> Spelling:
        return spell(f"{start}$a", level, a=Level.POWER)

    is_word = sign.isalpha()
    plain = before(f"{sign} " if is_word else sign)
    return Notation(
        text=plain,
        mathml=before(f"<mtext>{sign}&#160;</mtext>" if is_word else f"<mo>{mathml}</mo>"),
        latex=before(rf"\text{{{sign} }}" if is_word else sign),
        python=plain,
        c=plain,
    )


def function(name: str, *, python: str = "", c: str = "") -> Notation:
    """Written as a call. By default Python's `math` and C's `math.h` both know it by `name`."""
    return Notation(
        text=spell(f"{name}$all"),
        mathml=spell(f'<mi mathvariant="normal">{name}</mi>$all'),
        latex=spell(rf"\operatorname{{{name}}}$all"),
        python=spell(f"{python or 'math.' + name}$all"),
        c=spell(f"{c or name}$all"),
    )


def constant(name: str, *, python: str) -> Notation:
    return Notation(
        text=spell(name),
        mathml=spell(f"<mtext>{name}</mtext>"),
        latex=spell(rf"\text{{{name}}}"),
        python=spell(python),
        c=spell(name),
    )
