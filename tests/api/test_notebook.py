import numpy as np
import pytest
import sympy as sp
from bs4 import BeautifulSoup

import synth_engine
from synth_engine.api.results import Program, Result
from synth_engine.api.symbolic import TEXTBOOK
from synth_engine.language.dsl import builtin_dsl
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.programs import read_program
from synth_engine.language.signature import Input, Output, Signature
from synth_engine.records import Branch, Entry, Estimate, Iteration

HOSTILE = "<img src=x onerror=1>__import__('os')"
A, B = sp.symbols("a b", real=True)
ROWS = [*np.random.default_rng(0).normal(0, 2, (12, 2)), (0, 0), (-2, 3), (0, -1), (1, 0)]


def fitted(text, kind="number", outputs=("y",), inputs=("a", "b"), scores=None):
    variables = tuple(Input(name, place) for place, name in enumerate(inputs))
    signature, dsl = Signature(variables, Output(kind, outputs)), builtin_dsl("control")
    return Program(read_program(text, signature, dsl), signature, dsl, scores=scores)


def episode(program, rows):
    """The expression's values, with its memory stepped as `sympy_memory` says."""
    expression, memory, held = program.sympy(), program.sympy_memory(), None
    symbols = [sp.Symbol(variable.name, real=True) for variable in program.signature.inputs]
    for row in rows:
        now = {symbol: sp.Rational(float(v)) for symbol, v in zip(symbols, row, strict=True)}
        for symbol, recurrence in memory.items():
            now[symbol] = held[symbol] if held else recurrence.first.subs(now)
        held = {symbol: recurrence.next.subs(now) for symbol, recurrence in memory.items()}
        value = expression.subs(now)
        yield bool(value) if value in (sp.true, sp.false) else np.array(value, float)


def assert_agrees(program, rows=ROWS):
    for row, value in zip(rows, episode(program, rows), strict=True):
        assert np.ravel(value) == pytest.approx(np.ravel(program(row)), rel=1e-6, abs=1e-9)


def test_every_primitive_has_an_expression():
    assert set(TEXTBOOK) == set(PRIMITIVES)


@pytest.mark.parametrize(
    "text",
    [
        "a / b - sqrt(a) + log(b) + exp(50 * a)",
        "a^b + b^3 + a^-1 + a^1.5",
        "atan2(a, b) + clip(a, -1, b) * sign(b) + min(abs(a), -b) + tanh(sin(a) * cos(b))^2",
        "if a > 0 xor b < 1 then 1 else if not (a < b) or b > 2 and true then a else b",
        "if (if a > 0 then b else a) > 1 then 3 else a",
        "if (if a > b then false else a > -1) then 1 else 2",
        "let e = 1 - a in 9 * e + 2 * total(e) + smooth(delta(b), 0.2) + previous(previous(a))",
        "remember heat from a: if a < -1 then 8 else if a > 1 then 0 else heat",
        "if (remember on from false: a > 1 or on and b > -1) then a else b",
    ],
)
def test_the_expression_has_the_programs_values(text):
    assert_agrees(fitted(text))


def test_several_outputs_share_a_value_and_a_boolean_is_a_relation():
    assert_agrees(fitted("let s = a + b in (s * s, max(s, 0))", outputs=("y", "z")))
    assert fitted("a > b", "boolean").sympy() == (A > B)


@pytest.mark.parametrize(
    ("env", "text", "dsl", "rows"),
    [
        ("Pendulum-v1", "3 * x1", "control", [(1, 0, 0), (0.5, 0, 0), (-1, 0, 0)]),
        ("Pendulum-v1", "3 * x1", "paper-pendulum", [(1, 0, 0), (0.25, 0, 0)]),
        ("MountainCar-v0", "if x2 > 0 then a2 else a0", "control", [(0, 0.01), (0, -0.01)]),
        ("MountainCar-v0", "x1", "control", [(k / 4, 0) for k in range(-4, 12)]),
    ],
)
def test_a_policys_expression_is_its_action(env, text, dsl, rows):
    assert_agrees(synth_engine.read_policy(env, text, dsl=dsl), rows)


def test_without_guards_it_is_the_textbooks():
    assert fitted("sqrt(a) / b").sympy(guards=False) == sp.sqrt(A) / B


def test_a_name_is_a_symbol_whatever_it_says():
    program = fitted("x1 + total(x2)", inputs=(HOSTILE, "total_before"))
    names = {symbol.name for symbol in program.sympy().free_symbols}
    assert names == {HOSTILE, "total_before", "total_before_"}


def test_a_result_shows_its_formula_and_front_with_names_as_text():
    earned, branch = Estimate(-143.21, 4.0, 100), Branch((), f"{HOSTILE} > 0", 0.25, 0.75)
    entries = (
        Entry("0", 1, 0, 1, 0.0, earned),
        Entry("(if (gt x1 0) 1 x2)", 6, 1, 0, 0.9, earned, earned, (branch,)),
    )
    front = tuple(fitted(e.program, "number", (HOSTILE,), (HOSTILE, "b"), e) for e in entries)
    last = Iteration(0, entries, 1, (), 0, 0, 0, 0, 0, "", oracle_test=earned, shortfall=HOSTILE)
    page = BeautifulSoup(Result(front[1], front, (last,))._repr_html_(), "html.parser")
    assert not page.find("img")
    assert HOSTILE in page.find("math").text
    assert "25% of the time" in page.text
    cells = [cell.text for cell in page.find("tr", title="Recommended")]
    assert cells == ["6", "-143.2 ± 7.9", "-143.2 ± 7.9", "0.900", front[1].formula]
    assert len(page.find_all("tr")) == 3
