"""Reading S-expressions, flat as in `(add x1 1)` or curried as in the paper's `(add x1) 1`."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from synth_engine import limits
from synth_engine.errors import LimitError, ProgramError
from synth_engine.language.memory import HIDEABLE
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.terms import (
    TUPLE,
    Lambda,
    Let,
    Name,
    Number,
    Remember,
    Term,
    apply,
    children,
    count_tokens,
)

Span = tuple[int, int]

UNSIGNED_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
# To a regular expression ² is a letter, but in a formula it squares.
IDENTIFIER = r"[^\W\d²][^\W²]*"
KEYWORDS = ("lambda", "let", "remember", TUPLE, "then", "else", "in")

_NUMBER = re.compile(rf"[-+−]?{UNSIGNED_NUMBER}")
_NAME = re.compile(rf"\??{IDENTIFIER}|\?[0-9]+")
_TOKEN = re.compile(r"[()]|[^\s()]+")
_INPUT_OR_ACTION = re.compile(r"[xa][0-9]+")


class Spans:
    """Where in the text each parsed term stood. Equal terms are told apart by identity."""

    def __init__(self) -> None:
        self._spans: dict[int, tuple[Term, Span]] = {}

    def mark(self, term: Term, span: Span) -> Term:
        self._spans[id(term)] = term, span
        return term

    def of(self, term: Term) -> Span | None:
        found = self._spans.get(id(term))
        return found[1] if found else None


@dataclass(frozen=True)
class _Form:
    """A word, or a bracketed list of forms."""

    content: str | list[_Form]
    span: Span


def parse(text: str) -> Term:
    """The term that an S-expression spells. Names and types are not checked."""
    return parse_sexpr(text, Spans())


def parse_sexpr(
    text: str, spans: Spans, resolve: Callable[[str], Term] = Name, within: Span | None = None
) -> Term:
    """Parse `text`, or the part `within` it. `resolve` gives the term for each unbound name."""
    check_length(text)

    def build(form: _Form, bound: frozenset[str]) -> Term:
        match form.content:
            case str(word) if word in bound:
                term: Term = Name(word)
            case str(word):
                term = _word(word, form.span, resolve)
            case []:
                raise ProgramError("There is nothing here to read.", form.span)
            case [_Form("lambda"), parameters, body] if parameters.content:
                listed = parameters.content
                names = [_binder(p) for p in ([parameters] if isinstance(listed, str) else listed)]
                term = build(body, bound.union(names))
                for name in reversed(names):
                    term = Lambda(name, term)
            case [_Form("let" | "remember" as keyword), binder, value, body]:
                name, kind = _binder(binder), Let if keyword == "let" else Remember
                term = kind(name, build(value, bound), build(body, bound | {name}))
            case [_Form("lambda"), *_]:
                raise ProgramError("Write a function as (lambda name body).", form.span)
            case [_Form("let"), *_]:
                raise ProgramError("Write a binding as (let name value body).", form.span)
            case [_Form("remember"), *_]:
                raise ProgramError("Write memory as (remember name start update).", form.span)
            # An input may share its name with one of these; applied, it is the function.
            case [_Form(str(word), span), first, *rest] if word in HIDEABLE:
                head = spans.mark(Name(word), span)
                term = apply(head, *[build(part, bound) for part in (first, *rest)])
            case forms:
                term = apply(*[build(part, bound) for part in forms])
        return spans.mark(term, form.span)

    return check_size(build(_read_forms(text, within or (0, len(text))), frozenset()))


def _read_forms(text: str, within: Span) -> _Form:
    open_lists: list[tuple[int, list[_Form]]] = [(within[0], [])]
    for token in _TOKEN.finditer(text, *within):
        if token[0] == "(":
            # The curried spelling opens a bracket for every argument.
            if len(open_lists) > 3 * limits.PROGRAM_NESTING:
                raise _too_deep()
            open_lists.append((token.start(), []))
        elif token[0] != ")":
            open_lists[-1][1].append(_Form(token[0], token.span()))
        elif len(open_lists) == 1:
            raise ProgramError("This ) closes nothing.", token.span())
        else:
            start, forms = open_lists.pop()
            open_lists[-1][1].append(_Form(forms, (start, token.end())))
    start, forms = open_lists[-1]
    if len(open_lists) > 1:
        raise ProgramError("This ( is never closed.", (start, start + 1))
    return _Form(forms, (forms[0].span[0], forms[-1].span[1]) if forms else within)


def _word(word: str, span: Span, resolve: Callable[[str], Term]) -> Term:
    if is_number(word):
        return Number(read_number(word, span))
    if not _NAME.fullmatch(word):
        raise ProgramError(f"{shorten(word)} is neither a name nor a number.", span)
    return resolve(word)


def _binder(form: _Form) -> str:
    return check_new_name(form.content if isinstance(form.content, str) else "(…)", form.span)


def shorten(text: str, most: int = 48) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def is_number(word: str) -> bool:
    return _NUMBER.fullmatch(word) is not None


def read_number(word: str, span: Span | None) -> float:
    if not is_number(word):
        raise ProgramError(f"{shorten(word)} is not a number.", span)
    value = float(word.replace("−", "-")) + 0.0
    if not math.isfinite(value):
        raise ProgramError(f"The number {shorten(word)} is too large.", span)
    return value


def is_reserved(name: str) -> bool:
    return name in KEYWORDS or (name in PRIMITIVES and name not in HIDEABLE)


def check_new_name(name: str, span: Span | None) -> str:
    """Refuse a name for a variable or definition that would hide a built-in one."""
    if not re.fullmatch(IDENTIFIER, name):
        raise ProgramError(
            f"{shorten(name)} cannot be a name. Use letters, digits and _, with no digit first.",
            span,
        )
    if is_reserved(name) or _INPUT_OR_ACTION.fullmatch(name):
        raise ProgramError(f"The name {shorten(name)} is taken. Choose another.", span)
    return name


def check_length(text: str) -> None:
    if len(text) > limits.TEXT_CHARACTERS:
        raise LimitError(
            f"The text has {len(text):,} characters; the limit is {limits.TEXT_CHARACTERS:,}."
        )


def check_size(term: Term) -> Term:
    level = [term]
    for _ in range(limits.PROGRAM_NESTING + 1):
        level = [child for parent in level for child in children(parent)]
        if not level:
            break
    else:
        raise _too_deep()
    tokens = count_tokens(term)
    if tokens > limits.PROGRAM_TOKENS:
        raise LimitError(f"The text has {tokens:,} tokens; the limit is {limits.PROGRAM_TOKENS:,}.")
    return term


def _too_deep() -> LimitError:
    return LimitError(f"The text nests more than {limits.PROGRAM_NESTING} levels deep.")
