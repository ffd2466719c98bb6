"""Programs: terms that have been checked against what a problem reads and wants."""

from __future__ import annotations

import re
from collections.abc import Callable
from difflib import get_close_matches

from synth_engine.errors import ProgramError
from synth_engine.language.dsl import Dsl
from synth_engine.language.inference import LIBRARY, Environment, annotate, infer
from synth_engine.language.inlining import inline
from synth_engine.language.memory import HIDEABLE
from synth_engine.language.parsing import Spans, is_number, parse_sexpr, shorten
from synth_engine.language.signature import Signature
from synth_engine.language.terms import (
    Name,
    Number,
    Path,
    Term,
    action_name,
    bound_name,
    input_name,
    locations,
)
from synth_engine.language.types import (
    ACTION,
    BOOL,
    FLOAT,
    Scheme,
    Type,
    floats,
    is_function,
    show_type,
)

# What a formula has and an S-expression never does: an operator, a comma or `then`.
_INFIX = re.compile(r"""[*/^<>≤≥,=:×·²`]|(?<![\d.][eE])[-+−](?![\d.])|\bthen\b""")


def output_type(signature: Signature) -> Type:
    output = signature.output
    if output.is_choice:
        return ACTION
    if output.kind == "boolean":
        return BOOL
    return FLOAT if output.width == 1 else floats(output.width)


def leaves(signature: Signature) -> Environment:
    """The inputs and actions that the problem adds to any DSL."""
    actions = len(signature.output.names) if signature.output.is_choice else 0
    inputs = {input_name(index): Scheme(FLOAT) for index in range(len(signature.inputs))}
    return inputs | {action_name(index): Scheme(ACTION) for index in range(actions)}


def environment(signature: Signature, dsl: Dsl | None = None) -> Environment:
    """Every name that a typed-in program may use."""
    return {**LIBRARY, **(dsl.names if dsl else {}), **leaves(signature)}


def read_program(text: str, signature: Signature, dsl: Dsl | None = None) -> Term:
    """The program that `text` spells as an S-expression or a formula, checked against a problem."""
    if not text.strip():
        raise ProgramError("The program is empty.", (0, len(text)))
    known = environment(signature, dsl)
    real_names = _real_names(signature)
    taken = known.keys() - (HIDEABLE - {d.name for d in dsl.definitions} if dsl else HIDEABLE)

    def as_sexpr(spans: Spans) -> Term:
        def resolve(word: str) -> Term:
            if word not in taken and word in real_names:
                return Name(real_names[word])
            # The paper prints its expert with one constant spelt out.
            return Number(10.0) if word == "ten" and word not in known else Name(word)

        return parse_sexpr(text, spans, resolve)

    def as_formula(spans: Spans) -> Term:
        from synth_engine.language.formula_parsing import parse_formula

        return parse_formula(text, spans, real_names)

    def checked(read: Callable[[Spans], Term]) -> Term:
        spans = Spans()
        term = read(spans)
        _check_names(term, known, taken, real_names, spans)
        _check_output(infer(term, known, spans), signature, spans.of(term))
        inline(term, dsl)
        return term

    bracketed = text.lstrip().startswith("(") or text.strip() in known or is_number(text.strip())
    likely, other = (
        (as_sexpr, as_formula) if bracketed and not _INFIX.search(text) else (as_formula, as_sexpr)
    )
    try:
        return checked(likely)
    except ProgramError as error:
        try:
            return checked(other)
        except ProgramError:
            raise error from None


def types_by_path(term: Term, signature: Signature, dsl: Dsl | None = None) -> dict[Path, str]:
    typing = annotate(term, environment(signature, dsl))
    return {path: show_type(type_) for path, type_ in typing.types.items()}


def _real_names(signature: Signature) -> dict[str, str]:
    choices = signature.output.names if signature.output.is_choice else ()
    actions = {name: action_name(index) for index, name in enumerate(choices)}
    return actions | {entry.name: input_name(index) for index, entry in enumerate(signature.inputs)}


def _check_names(
    term: Term, known: Environment, taken: set[str], real_names: dict[str, str], spans: Spans
) -> None:
    parts = [part for _, part in locations(term)]
    bound = {bound_name(part): part for part in parts}
    # An edit may put a definition anywhere, so no variable may hide one.
    for name in bound.keys() & taken:
        raise ProgramError(f"The name {name} is taken. Choose another.", spans.of(bound[name]))
    for part in parts:
        if isinstance(part, Name) and part.name not in known and part.name not in bound:
            for close in get_close_matches(shorten(part.name), real_names, n=1, cutoff=0.7):
                message = f"There is nothing named {shorten(part.name)}. Did you mean {close}?"
                raise ProgramError(message, spans.of(part))


def _check_output(given: Type, signature: Signature, span: tuple[int, int] | None) -> None:
    wanted = output_type(signature)
    if given == wanted or (given == FLOAT and signature.output.can_be_computed):
        return
    if is_function(given):
        advice = " It lacks an argument."
    elif wanted == ACTION:
        advice = f" The choices are a0 to {action_name(len(signature.output.names) - 1)}."
    elif signature.output.width > 1:
        advice = f" Write (tuple …) with {signature.output.width} expressions."
    else:
        advice = ""
    raise ProgramError(
        f"The program must give {show_type(wanted)}, but gives {show_type(given)}.{advice}", span
    )
