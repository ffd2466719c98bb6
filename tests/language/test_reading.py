import contextlib
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth_engine.errors import LimitError, PolicyscopeError, ProgramError
from synth_engine.language.evaluation import evaluate
from synth_engine.language.parsing import parse
from synth_engine.language.printing import sexpr
from synth_engine.language.programs import read_program, types_by_path
from synth_engine.language.signature import Input, Output, Signature
from synth_engine.language.terms import Number, count_tokens

INPUTS = (Input("angle", 0), Input("sin", 1), Input("top speed", 2))
TORQUE = Signature(INPUTS, Output("continuous", ("torque",), (-2.0,), (2.0,)))
PUSH = Signature(INPUTS, Output("discrete", ("left", "push right")))
PAIR = Signature(INPUTS, Output("continuous", ("u", "v"), (-1.0, -1.0), (1.0, 1.0)))


def test_the_papers_expert_reads_as_it_is_printed():
    printed = (
        "((if ((gt x1) 0.6)) ((sub ((mul x2) -6)) x3)) (sign ((mul ((sub ((add ((mul 0.5) "
        "(sqr x3))) ((mul ten) ((sub x1) 1)))) 8)) ((mul -1) x3)))"
    )
    assert sexpr(read_program(printed, TORQUE)) == (
        "(if (gt x1 0.6) (sub (mul x2 -6) x3) "
        "(sign (mul (sub (add (mul 0.5 (sqr x3)) (mul 10 (sub x1 1))) 8) (mul -1 x3))))"
    )


def test_the_papers_short_policy_has_twelve_tokens():
    printed = "(mul x1) (cos (exp (sign ((add x3) ((add -1) (sqr (exp x2)))))))"
    assert count_tokens(read_program(printed, TORQUE)) == 12


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("1 + 2 * x1", "(add 1 (mul 2 x1))"),
        ("x1 - 1 - 2", "(sub (sub x1 1) 2)"),
        ("x1 -1", "(sub x1 1)"),
        ("(x1 -1)", "(sub x1 1)"),
        ("x1 / 2 × 3", "(mul (div x1 2) 3)"),
        ("-3^2", "(neg (sqr 3))"),
        ("(−3)²", "(sqr -3)"),
        ("angle² + x2²", "(add (sqr x1) (sqr x2))"),
        ("-angle**2", "(neg (sqr x1))"),
        ("2 * -1e-05", "(mul 2 -1e-05)"),
        ("sin(sin)", "(sin x2)"),
        ("max(`top speed`, angle)", "(max x3 x1)"),
        ("(mul angle 2)", "(mul x1 2)"),
        ("let y = x1 + 1 in y * y", "(let y (add x1 1) (mul y y))"),
        ("(lambda y: y + 1)(2)", "((lambda y (add y 1)) 2)"),
        (
            "if not x1 > 0 and x2 < 1 or true then 1 else 2",
            "(if (or (and (not (gt x1 0)) (lt x2 1)) true) 1 2)",
        ),
    ],
)
def test_formulas_follow_the_usual_precedence(formula, expected):
    assert sexpr(read_program(formula, TORQUE)) == expected


def test_actions_and_tuples_have_formulas_too():
    chosen = read_program("if angle > 0 then `push right` else left", PUSH)
    assert sexpr(chosen) == "(if (gt x1 0) a1 a0)"
    assert sexpr(read_program("(angle, 1)", PAIR)) == "(tuple x1 1)"


def test_a_column_called_x1_is_that_column_in_a_formula_but_not_in_a_stored_program():
    shifted = Signature((Input("x0", 0), Input("x1", 1)), Output("number", ("y",)))
    assert sexpr(read_program("x0 + x1", shifted)) == "(add x1 x2)"
    assert sexpr(read_program("(add x1 x2)", shifted)) == "(add x1 x2)"
    assert sexpr(read_program("x1", shifted)) == "x1"


@pytest.mark.parametrize(
    ("text", "signature", "message", "culprit"),
    [
        ("(add x1 (gt x2 1))", TORQUE, "Argument 2 of add must be Float, but", "(gt x2 1)"),
        ("1 + (x2 > 1)", TORQUE, "must be Float, but .* is Bool", "(x2 > 1)"),
        ("(sqr x1 x2)", TORQUE, "sqr takes 1 argument, but is given 2", "x2"),
        ("(add x1)", TORQUE, "lacks an argument", "(add x1)"),
        ("(mull x1 2)", TORQUE, "Did you mean mul", "mull"),
        ("(ADD x1 2)", TORQUE, "Did you mean add", "ADD"),
        ("2 * angel", TORQUE, "Did you mean angle", "angel"),
        ("(sqr x4)", TORQUE, "inputs are x1 to x3", "x4"),
        ("(if true a0 a2)", PUSH, "actions are a0 to a1", "a2"),
        ("(gt x1 0)", PUSH, "must give Action", "(gt x1 0)"),
        ("x1", PAIR, "with 2 expressions", "x1"),
        ("(add x1 (sqr x2)", TORQUE, "never closed", "("),
        ("(sqr x1))", TORQUE, "closes nothing", ")"),
        ("(mul 1e999 x1)", TORQUE, "too large", "1e999"),
        ("(let x1 2 x1)", TORQUE, "x1 is taken", "x1"),
        ("(lambda y)", TORQUE, "lambda name body", "(lambda y)"),
        ("x1 ^ 3 ^ 2", TORQUE, "power of a power", "x1 ^ 3 ^ 2"),
        ("x1 * * 2", TORQUE, "cannot have", "*"),
        ("`slow` + 1", TORQUE, "no input or choice", "`slow`"),
    ],
)
def test_an_error_names_the_cause_and_points_at_it(text, signature, message, culprit):
    with pytest.raises(ProgramError, match=message) as caught:
        read_program(text, signature)
    assert text[slice(*caught.value.span)] == culprit


@pytest.mark.parametrize(
    "text",
    [
        "(" * 50_000,
        "(sqr " * 101 + "x1" + ")" * 101,
        "-" * 5000 + "x1",
        "x1" + " + x1" * 5000,
        "x" * 100_001,
        "(let t (lambda (f y) (f (f y))) (t t t t t sqr x1))",
        "(let t (lambda (f y) (f (f y))) (t t t t t (lambda y y) x1))",
        "(let p (lambda (y k) (k y y)) " + "(let p (lambda y (p (p y))) " * 9 + "x1" + ")" * 10,
    ],
    ids=range(8),
)
def test_text_past_a_limit_is_refused(text):
    with pytest.raises(LimitError):
        read_program(text, TORQUE)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_every_number_reads_back_exactly(value):
    assert parse(sexpr(Number(value))) == Number(value)


def test_every_part_has_its_type():
    found = types_by_path(parse("(if (gt x1 0) a0 a1)"), PUSH)
    assert found == {
        (): "Action",
        (0,): "Bool",
        (0, 0): "Float",
        (0, 1): "Float",
        (1,): "Action",
        (2,): "Action",
    }


WORDS = [
    *"()(),+-*^`:=>?",
    *[
        "add",
        "if",
        "then",
        "else",
        "lambda",
        "let",
        "in",
        "tuple",
        "y",
        "x1",
        "a0",
        "sin",
        "2",
        ".5",
        "?0",
    ],
]


@given(st.one_of(st.text(max_size=20), st.lists(st.sampled_from(WORDS)).map(" ".join)))
def test_broken_text_is_refused_or_else_runs(text):
    with contextlib.suppress(PolicyscopeError):
        assert evaluate(read_program(text, TORQUE), np.ones((2, 3))).shape == (2, 1)


def test_reading_an_s_expression_loads_no_grammar():
    code = """
import sys
from synth_engine.language.programs import read_program
from synth_engine.language.signature import Input, Output, Signature
for text in ("(mul -1e-05 x1)", "x1", "-0.5"):
    read_program(text, Signature((Input("v", 0),), Output("number", ("y",))))
sys.exit("lark" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
