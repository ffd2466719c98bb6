"""Reading formulas, such as `if cos_theta > 0.6 then -6 * sin_theta - speed else 1`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, reduce
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput

from synth_engine import limits
from synth_engine.errors import LimitError, ProgramError
from synth_engine.language.memory import ALL_PRIMITIVES
from synth_engine.language.parsing import (
    IDENTIFIER,
    UNSIGNED_NUMBER,
    Span,
    Spans,
    check_length,
    check_new_name,
    check_size,
    read_number,
    shorten,
)
from synth_engine.language.terms import (
    Lambda,
    Let,
    Name,
    Number,
    Remember,
    Term,
    apply,
    call,
)

# A rule that is named after a primitive applies it to its parts.
_GRAMMAR = rf"""
?start: "if" start "then" start "else" start -> if
      | "let" NAME "=" start "in" start -> let
      | "remember" NAME "from" start ":" start -> remember
      | "lambda" NAME ":" start -> lambda
      | either
?either: either "or" one -> or | one
?one: one "xor" both -> xor | both
?both: both "and" negation -> and | negation
?negation: "not" negation -> not | comparison
?comparison: sum (COMPARES sum)*
?sum: sum "+" product -> add | sum _MINUS product -> sub | product
?product: product _TIMES signed -> mul | product "/" signed -> div | signed
?signed: _MINUS signed -> neg | power
?power: power _POWER exponent -> raised | power "²" -> sqr | atom
?exponent: _MINUS exponent -> neg | atom
?atom: NUMBER -> number | NAME -> name | QUOTED -> quoted
     | "(" start ")" -> group
     | "(" start ("," start)+ ")" -> tuple
     | atom "(" start ("," start)* ")" -> call
COMPARES: /[<>]=?|[≤≥]/
_MINUS: "-" | "−"
_TIMES: "*" | "×" | "·"
_POWER.2: "^" | "**"
NUMBER: /{UNSIGNED_NUMBER}/
NAME: /{IDENTIFIER}/
QUOTED: /`(?:[^`]|``)*`/
%ignore /\s+/
%ignore /#[^\r\n]*/
"""


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", propagate_positions=True)


def parse_formula(text: str, spans: Spans, real_names: Mapping[str, str]) -> Term:
    """`real_names` maps what the problem calls its inputs and actions to `x1` and `a0`."""
    check_length(text)

    def build(tree: Tree[Token], bound: frozenset[str], depth: int) -> Term:
        if depth > 2 * limits.PROGRAM_NESTING:
            raise LimitError(f"The formula nests more than {limits.PROGRAM_NESTING} levels deep.")
        span = tree.meta.start_pos, tree.meta.end_pos
        parts: list[Any] = tree.children

        def inner(part: Tree[Token], *names: str) -> Term:
            return build(part, bound.union(names), depth + 1)

        term: Term
        match str(tree.data), parts:
            case "number", [word]:
                term = Number(read_number(word, span))
            case "neg", [Tree(data="number", children=[word])]:
                term = Number(read_number(f"-{word}", span))
            case "name", [word]:
                term = Name(str(word) if word in bound else real_names.get(word, str(word)))
            case "quoted", [word]:
                term = _quoted(word, real_names, span)
            case "group", [only]:
                term = inner(only)
            case "raised", [Tree(data="raised", children=[_, below]), above] if not (
                _is_two(below) and _is_two(above)
            ):
                raise ProgramError("Write a power of a power as (a^b)^c or a^(b^c).", span)
            case "raised", [base, exponent] if _is_two(exponent):
                term = call("sqr", inner(base))
            case "raised", _:
                term = call("pow", *map(inner, parts))
            # An input may share its name with a function; before a bracket it is the function.
            case "call", [Tree(data="name", children=[word]) as head, *arguments] if (
                word in ALL_PRIMITIVES or word in real_names
            ):
                function = spans.mark(Name(str(word)), (head.meta.start_pos, head.meta.end_pos))
                term = apply(function, *map(inner, arguments))
            case "comparison", _:
                sides = [inner(side) for side in parts[::2]]
                links = map(_compared, parts[1::2], sides, sides[1:])
                term = reduce(lambda left, right: call("and", left, right), links)
            case "call", _:
                term = apply(*map(inner, parts))
            case "lambda", [word, body]:
                term = Lambda(_new_name(word), inner(body, str(word)))
            case "let", [word, value, body]:
                term = Let(_new_name(word), inner(value), inner(body, str(word)))
            case "remember", [word, start, body]:
                term = Remember(_new_name(word), inner(start), inner(body, str(word)))
            case primitive, _:
                term = call(primitive, *map(inner, parts))
        return spans.mark(term, span)

    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        raise _syntax_error(text, error) from None
    return check_size(build(tree, frozenset(), 0))


def _compared(sign: str, left: Term, right: Term) -> Term:
    """`a >= b` is `not (a < b)`, so that the DSLs need no further primitives."""
    if sign in ("<", ">"):
        return call("lt" if sign == "<" else "gt", left, right)
    return call("not", call("gt" if sign in ("<=", "≤") else "lt", left, right))


def _is_two(tree: Tree[Token]) -> bool:
    return tree.data == "number" and float(str(tree.children[0])) == 2


def _new_name(word: Token) -> str:
    start = word.start_pos or 0
    return check_new_name(str(word), (start, start + len(word)))


def _quoted(word: str, real_names: Mapping[str, str], span: Span) -> Term:
    name = word[1:-1].replace("``", "`")
    if name not in real_names:
        raise ProgramError(f"There is no input or choice {shorten(word)}.", span)
    return Name(real_names[name])


def _syntax_error(text: str, error: UnexpectedInput) -> ProgramError:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        lacking = "a )" if text.count("(") > text.count(")") else "its last part"
        end = len(text.rstrip())
        return ProgramError(f"The formula ends too soon: it lacks {lacking}.", (end - 1, end))
    start = error.pos_in_stream or 0
    word = str(token) if token is not None else text[start]
    advice = " Compare with >, <, >= or <=." if word == "=" else ""
    return ProgramError(
        f"The formula cannot have {shorten(word)} at character {start + 1}.{advice}",
        (start, start + len(word)),
    )
