import numpy as np
import pytest

from synth_engine.language.branches import branch_shares
from synth_engine.language.centring import recentred
from synth_engine.language.dsl import builtin_dsl, parse_dsl
from synth_engine.language.evaluation import evaluate
from synth_engine.language.formula import formula
from synth_engine.language.parsing import parse
from synth_engine.language.printing import sexpr
from synth_engine.language.programs import read_program
from synth_engine.language.rescaling import in_real_units
from synth_engine.language.signature import Input, Output, Signature
from synth_engine.language.simplify import simplify
from synth_engine.language.terms import Name, Number, call, count_tokens
from synth_engine.records import Branch

CONTROL = builtin_dsl("control")
SIGNATURE = Signature((Input("x", 0), Input("y", 1), Input("z", 2)), Output("number", ("u",)))


def simplified(text, **options):
    return formula(simplify(read_program(text, SIGNATURE), CONTROL, **options), SIGNATURE)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-0.086 * y - (0.1 * y + 0.16)", "-0.186 * y - 0.16"),
        ("x - (y - (z + 1))", "x - y + z + 1"),
        ("-x + y * -2", "-2 * y - x"),
        ("x * y * 2 + y * (3 * x)", "5 * x * y"),
        ("x - 293.3 + 293.1", "x - 0.2"),
        ("x + x + x - 3 * x", "0"),
        ("x + 2 + y + (x + 3)", "2 * x + y + 5"),
        ("x / 3", "x / 3"),
        ("2 * x / (4 * y)", "0.5 * x / y"),
        ("1200 * (-2 * (x - 293.3))", "-2400 * (x - 293.3)"),
        ("2 * (x - 293) + 3 * (y - 280)", "2 * (x - 293) + 3 * (y - 280)"),
        ("x - 293 + 3 * (y - 280)", "x - 293 + 3 * (y - 280)"),
        ("4000 + 4000 * (-0.5 * (x - 293))", "-2000 * (x - 295)"),
        ("1 + 3 * (x - 293)", "3 * (x - 293) + 1"),
        ("2 * (x - 293) + 2 * (x - 295)", "4 * (x - 294)"),
        ("2 * (x + y)", "2 * (x + y)"),
        ("2 * (x + y) - x", "x + 2 * y"),
        ("10 * (2 * (x - 5) + 3 * y)", "20 * (x - 5) + 30 * y"),
        ("4000 + 4000 * (if (x - 293) / 5 > 0.2 then -1 else 1)", "if x > 294 then 0 else 8000"),
        ("if -2 * x > 1 then y else z", "if -0.5 > x then y else z"),
        ("if 2 * x + y * 0.5 > 0 then y else z", "if x > -0.25 * y then y else z"),
        ("if 3 * x > 1 then y else z", "if 3 * x > 1 then y else z"),
        ("-3 * max(2 * x, 0)", "min(-6 * x, 0)"),
        ("3 * (0.1 * (x - 5))^2", "0.03 * (x - 5)^2"),
        ("z - min(-0.4 * x + y, -8)", "z + max(0.4 * x - y, 8)"),
        ("-0.47 * (-0.025 * x + y)", "0.47 * (0.025 * x - y)"),
        ("-2 * x + 3 * y", "3 * y - 2 * x"),
        ("-2 * tanh(-3 * x)", "2 * tanh(3 * x)"),
        ("sqrt(2 * x)", "sqrt(2 * x)"),
        ("2^3 * x", "8 * x"),
        ("3 * delta(2 * (x - 293))", "6 * delta(x)"),
        ("3 * total(2 * (x - 293))", "6 * total(x - 293)"),
        ("x - previous(x)", "delta(x)"),
        ("let a = x + y in let b = z in 2 * a + b * b", "2 * (x + y) + z^2"),
        ("let a = sin(x + y) in a + cos(a)", "let a = sin(x + y) in a + cos(a)"),
        ("1e-30 * x * (1e-30 * y)", "1e-30 * x * (1e-30 * y)"),
    ],
)
def test_like_terms_are_collected(text, expected):
    assert simplified(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-2000 * x + 586200", "-2000 * (x - 293.1)"),
        ("max(z - 2000 * x + 586200, 0)", "max(z - 2000 * (x - 293.1), 0)"),
        ("-2000 * (x - 293) - 100 * (y - 275) + 700", "-2000 * (x - 293.35) - 100 * (y - 275)"),
        ("-2000 * x - 100 * y + 613700", "-2000 * (x - 293.1) - 100 * (y - 275)"),
        ("x - 321 + 0.1 * y", "x - 293.5 + 0.1 * (y - 275)"),
        ("3 * (z + 2 * x - 580)", "3 * (z + 2 * (x - 290))"),
        ("2 * (x - 293) + 500", "2 * (x - 293) + 500"),
        ("2 * x - 2 * y", "2 * x - 2 * y"),
        ("2 * z + 1", "2 * z + 1"),
    ],
)
def test_a_constant_moves_into_a_centre_that_is_in_range(text, expected):
    ranges = {Name("x1"): (273.0, 313.0), Name("x2"): (255.0, 295.0)}
    assert formula(recentred(read_program(text, SIGNATURE), CONTROL, ranges), SIGNATURE) == expected


def test_a_caller_that_rounds_gets_the_shortest_form():
    term = read_program("2 * (x / 10)^1.4 * y / (z / 100)^1.8", SIGNATURE)
    words = sexpr(simplify(term, CONTROL, any_digits=True)).split()
    assert float(words.pop(3)) == pytest.approx(2 * 10**-1.4 * 100**1.8)
    assert " ".join(words) == "(div (mul (mul (pow x1 1.4)) x2) (pow x3 1.8))"


def test_a_definition_is_not_taken_for_the_primitive_that_it_hides():
    dsl = parse_dsl("version: 1\nfree constants: yes\npow = (lambda (a b) (add a b))")
    assert evaluate(simplify(parse("(pow 2 3)"), dsl), np.zeros((1, 1)), dsl).item() == 5


def random_arithmetic(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        leaves = [Name("x1"), Name("x2"), Name("x1"), *map(Number, (2, -0.7, 1, 3.1))]
        return leaves[rng.integers(len(leaves))]
    a, b, c = (
        random_arithmetic(rng, depth - 1 - k // 2) if depth > k // 2 else Name("x2")
        for k in range(3)
    )
    name = rng.choice(["add", "sub", "mul"] * 4 + ["div", "min", "max", "if", "other", "other"])
    if name == "other":
        return call(str(rng.choice(["neg", "abs", "sqr", "delta", "total", "previous"])), a)
    return call("if", call("gt", a, Name("x3")), b, c) if name == "if" else call(str(name), a, b)


@pytest.mark.parametrize("any_digits", [False, True])
def test_collecting_keeps_the_meaning_and_never_lengthens(any_digits):
    rng = np.random.default_rng(any_digits)
    rows, first = rng.normal(0, 2, (8, 3)), np.arange(8) % 4 == 0
    for _ in range(400):
        term = random_arithmetic(rng, 4)
        shorter = simplify(term, CONTROL, any_digits)
        assert count_tokens(shorter) <= count_tokens(term)
        before, after = (evaluate(t, rows, first=first) for t in (term, shorter))
        # Dividing by what only rounding keeps from zero is the one allowed difference.
        if max(np.abs(before).max(), np.abs(after).max()) < 1e9:
            assert after == pytest.approx(before, abs=1e-9), sexpr(term)


def test_branches_share_out_the_rows_that_reach_them():
    term = read_program("let d = x - 2 in if d > 0 then (if x > 7 then 1 else 2) else 3", SIGNATURE)
    assert branch_shares(term, SIGNATURE, np.arange(10.0)[:, None]) == (
        Branch((1,), "d > 0", 0.7, 0.3),
        Branch((1, 1), "x > 7", 0.2, 0.5),
    )


def test_branches_follow_memory():
    term = read_program("remember n from 0: if n > 1 then 0 else n + 1", SIGNATURE)
    (branch,) = branch_shares(term, SIGNATURE, np.zeros((8, 1)), first=np.arange(8) == 0)
    assert (branch.then, branch.otherwise) == (0.25, 0.75)


@pytest.mark.parametrize("text", ["(let y x1 (tuple y y))", "(if true (tuple x1 x1) (tuple 0 0))"])
def test_a_scaled_program_is_rewritten_in_real_units(text):
    output = Output("continuous", ("heat", "torque"), (0, -2), (8000, 2))
    term = in_real_units(parse(text), output, builtin_dsl("paper-pendulum"))
    assert evaluate(term, np.array([[0.5]])).tolist() == [[6000, 1]]
