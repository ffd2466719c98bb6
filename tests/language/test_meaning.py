import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth_engine.language.diff import edits_between
from synth_engine.language.dsl import builtin_dsl, parse_dsl
from synth_engine.language.evaluation import evaluate
from synth_engine.language.inlining import inline
from synth_engine.language.parsing import parse
from synth_engine.language.printing import sexpr
from synth_engine.language.simplify import simplify
from synth_engine.language.terms import Number, count_tokens, locations, names_in
from synth_engine.records import Edit

DSL = parse_dsl("twice = (lambda (f y) (f (f y)))\nadder = (lambda (a b) (add a b))")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(div x1 (sub 0.1229 0.1234))", -2000),
        ("(div 1 0)", 0),
        ("(sqrt -1)", 0),
        ("(log 0)", math.log(1e-30)),
        ("(exp 1000)", math.exp(80)),
        ("(sign 0)", 0),
        ("(atan2 x1 -1)", 3 * math.pi / 4),
        ("(clip x2 -1 x1)", 1),
        ("(xor true (gt x2 x1))", 0),
        ("(if (gt x2 x1) a2 a0)", 2),
        ("(twice twice (mul x2) 1)", 81),
        ("(let b x2 (adder b x1))", 4),
        ("(let y 1 (let f (lambda z y) (let y 2 (f y))))", 1),
        ("(if false sqr neg x2)", -3),
    ],
)
def test_values_at_one_and_three(text, expected):
    outputs = evaluate(parse(text), np.array([[1.0, 3.0]] * 2), DSL)
    assert outputs.tolist() == [[pytest.approx(expected)]] * 2


def test_inlining_moves_a_tuple_to_the_root():
    term = parse("(let y (twice sqr x1) (if (gt y 1) (tuple y 0) (tuple 1 x2)))")
    assert sexpr(inline(term, DSL)) == (
        "(tuple (if (gt (sqr (sqr x1)) 1) (sqr (sqr x1)) 1) (if (gt (sqr (sqr x1)) 1) 0 x2))"
    )


@pytest.mark.parametrize(
    ("dsl", "text", "expected"),
    [
        ("control", "(add 0 (mul x1 1))", "x1"),
        ("control", "(mul (mul 2 x1) 3)", "(mul 6 x1)"),
        ("control", "(sub (add x1 3) 3)", "x1"),
        ("control", "(if (gt 1 0) (mul -1 x1) x2)", "(neg x1)"),
        ("control", "(if (and (gt x1 x1) (gt x1 0)) x1 x2)", "x2"),
        ("control", "(gt 1 0)", "(gt 1 0)"),
        ("control", "(mul 1e200 1e200)", "(sqr 1e+200)"),
        ("paper-pendulum", "(mul -1 x1)", "(mul -1 x1)"),
        ("paper-pendulum", "(add 8 1)", "(add 8 1)"),
        ("paper-pendulum", "(add 0.5 0.5)", "1"),
    ],
)
def test_simplifies_within_the_dsl(dsl, text, expected):
    assert sexpr(simplify(parse(text), builtin_dsl(dsl))) == expected


def _grown(floats):
    def joined(*parts):
        return st.tuples(*parts).map(lambda words: f"({' '.join(words)})")

    def one_of(words):
        return st.sampled_from(words.split())

    simple = one_of("true false") | joined(one_of("gt lt"), floats, floats)
    bools = simple | joined(one_of("and or xor"), simple, simple) | joined(one_of("not"), simple)
    return st.one_of(
        joined(one_of("neg abs sqr sign cos tanh sqrt"), floats),
        joined(one_of("add sub mul div min max"), floats, floats),
        joined(one_of("if"), bools, floats, floats),
    )


# Powers of two keep the arithmetic exact, so that rounding cannot flip a comparison.
PROGRAMS = st.recursive(
    st.sampled_from(["x1", "x2", "0", "1", "-1", "2", "0.5"]), _grown, max_leaves=8
)


@given(PROGRAMS, st.sampled_from([None, "control", "paper-examples"]))
def test_simplifying_keeps_the_meaning_and_adds_nothing(text, name):
    dsl, term = name and builtin_dsl(name), parse(text)
    inputs = np.array([[a, b] for a in (-4, -1, 0, 0.25, 2) for b in (-2, 0, 0.25, 8)])
    shorter = simplify(term, dsl)
    assert evaluate(shorter, inputs) == pytest.approx(evaluate(term, inputs))
    assert count_tokens(shorter) <= count_tokens(term)
    if dsl:
        assert names_in(shorter) <= names_in(term) | set(dsl.primitives)
    if dsl and not dsl.free_constants:
        numbers = [{p for _, p in locations(t) if isinstance(p, Number)} for t in (shorter, term)]
        assert numbers[0] <= numbers[1] | set(map(Number, dsl.constants))


@pytest.mark.parametrize(
    ("old", "new", "edits"),
    [
        ("(add x1 1)", "(add x1 1)", []),
        ("(add (sqr x1) 1)", "(add (sqr x2) 2)", [((0, 0), "x1", "x2"), ((1,), "1", "2")]),
        ("(add x1 1)", "(add (add x1 1) x2)", [((), "(add x1 1)", "(add (add x1 1) x2)")]),
        ("(sin (sqr x1))", "(sin (abs x1))", [((0,), "(sqr x1)", "(abs x1)")]),
    ],
)
def test_edits_are_the_smallest_parts_that_differ(old, new, edits):
    assert edits_between(parse(old), parse(new)) == tuple(Edit(*edit) for edit in edits)
