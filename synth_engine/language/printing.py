"""Terms as S-expressions, the form in which programs are stored."""

from __future__ import annotations

from synth_engine.language.terms import Apply, Lambda, Let, Name, Number, Remember, Term


def number_text(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(value) + 0.0).removesuffix(".0")


def sexpr(term: Term) -> str:
    match term:
        case Name(name):
            return name
        case Number(value):
            return number_text(value)
        case Apply(function, arguments):
            return f"({sexpr(function)} {' '.join(map(sexpr, arguments))})"
        case Lambda(parameter, body):
            return f"(lambda {parameter} {sexpr(body)})"
        case Let(name, value, body):
            return f"(let {name} {sexpr(value)} {sexpr(body)})"
        case Remember(name, start, body):
            return f"(remember {name} {sexpr(start)} {sexpr(body)})"
