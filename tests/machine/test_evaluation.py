"""The compiled machine against the plain evaluator."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth_engine.language.dsl import Dsl, builtin_dsl, parse_dsl
from synth_engine.language.evaluation import evaluate
from synth_engine.language.parsing import parse
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.printing import sexpr
from synth_engine.language.signature import Input, Output, Signature
from synth_engine.machine.grammar import grammar_for
from synth_engine.search.dataset import Dataset
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.pool import Pool
from synth_engine.search.space import ProgramSpace
from synth_engine.settings import make_settings

NUMBER = Output("number", ("y",))
ROWS = np.random.default_rng(0).uniform(-3, 3, (150, 3)).astype(np.float32).astype(float)
LIBRARY = Dsl("all", tuple(PRIMITIVES), free_constants=True)
ARITHMETIC = [p for p in PRIMITIVES.values() if set(p.scheme.split(" -> ")) == {"Float"}]


def evaluator(output=NUMBER, dsl=LIBRARY):
    signature = Signature(tuple(Input(name, k) for k, name in enumerate("pqr")), output)
    return Evaluator(ProgramSpace(signature, dsl, make_settings(max_tokens=200)), Pool())


def compiled_loss(program, dataset, dsl=LIBRARY):
    compiled = evaluator(dataset.output, dsl)
    return compiled.measure(compiled.space.genes([program]), dataset.tiles)[0][0]


def own_outputs(program, rows=ROWS, dsl=None):
    return Dataset.of(NUMBER, rows, evaluate(parse(program), rows, dsl))


@pytest.mark.parametrize("primitive", ARITHMETIC, ids=lambda primitive: primitive.name)
def test_each_primitive_agrees_with_numpy(primitive):
    program = f"({primitive.name} {' '.join(['x1', 'x2', 'x3'][: primitive.arity])})"
    edges = np.array([[0, 0, 0], [1, 0, 0], [-1, 0, 1], [0, -1, 1], [-9, 1, 2]], float)
    dataset = own_outputs(program, np.vstack([ROWS, edges]))
    assert compiled_loss(program, dataset) < 1e-12 * (1 + np.mean(dataset.targets**2))


@pytest.mark.parametrize("primitive", ARITHMETIC, ids=lambda primitive: primitive.name)
def test_slopes_are_the_derivatives(primitive):
    arguments = list(ROWS.T[: primitive.arity])
    if primitive.margin:
        jump = primitive.meaning(np, 1e-9) - primitive.meaning(np, -1e-9)
        assert primitive.slopes(np, None, *arguments) == (jump,)
        return
    value = primitive.meaning(np, *arguments)
    with np.errstate(divide="ignore"):
        slopes = primitive.slopes(np, value, *arguments)
    for place, slope in enumerate(slopes):
        moved = [a + 1e-8 * (k == place) for k, a in enumerate(arguments)]
        measured = (primitive.meaning(np, *moved) - value) / 1e-8
        np.testing.assert_allclose(np.broadcast_to(slope, len(ROWS)), measured, 1e-4, 1e-4)


def _branches(parts):
    return st.one_of(
        st.builds("({} {})".format, st.sampled_from(["neg", "abs", "tanh", "sin"]), parts),
        st.builds("({} {} {})".format, st.sampled_from(["add", "sub", "min", "mul"]), parts, parts),
        st.builds("(if (xor (gt x1 x2) (not (lt x3 0.5))) {} {})".format, parts, parts),
    )


programs = st.recursive(st.sampled_from(["x1", "x2", "x3", "0.5", "-2"]), _branches, max_leaves=8)


@given(programs, programs, st.sampled_from(["squared", "absolute"]))
def test_the_loss_of_two_clipped_outputs_is_the_plain_one(first, second, error):
    output = Output("continuous", ("u", "v"), (-1.0, 0.0), (1.0, 4.0))
    dataset = Dataset(output, ROWS, np.tanh(ROWS[:, :2]), np.abs(ROWS[:, 2]), error)
    program = f"(tuple {first} {second})"
    given_outputs = evaluate(parse(program), ROWS).clip([-1, 0], [1, 4])
    # An error counts by its share of the output's range.
    gaps = (np.abs(given_outputs - dataset.targets) * [2, 1]) ** (2 if error == "squared" else 1)
    expected = np.average(gaps.mean(axis=1), weights=dataset.weights)
    assert compiled_loss(program, dataset) == pytest.approx(expected, rel=1e-4)
    assert dataset.loss(evaluate(parse(program), ROWS)) == pytest.approx(expected)


def test_a_choice_costs_what_its_row_says():
    costs = np.abs(ROWS)
    dataset = Dataset(Output("discrete", ("l", "m", "n")), ROWS, costs, np.ones(len(ROWS)))
    expected = np.where(ROWS[:, 0] > 0, costs[:, 2], costs[:, 0]).mean()
    assert compiled_loss("(if (gt x1 0) a2 a0)", dataset) == pytest.approx(expected, rel=1e-5)


def test_nan_counts_as_zero():
    dataset = Dataset.of(NUMBER, ROWS, np.zeros(len(ROWS)))
    assert compiled_loss("(sub (sqr (exp 80)) (sqr (exp 80)))", dataset) == 0


DEFINED = parse_dsl("""
    primitives: add mul sqr
    twice = (lambda (f x) (f (f x)))
    blend = (lambda (a b) (add (mul 0.25 a) (mul (sub a b) (sub a b))))
    first = (lambda (a b) a)
""")


@pytest.mark.parametrize(
    "program",
    [
        "(blend (twice sqr x1) (blend x2 3))",
        "(twice (add x2) (first x3 x1))",
        "(twice (lambda y (sin (blend y x1))) x2)",
    ],
)
def test_definitions_run_as_they_read(program):
    dataset = own_outputs(program, dsl=DEFINED)
    assert compiled_loss(program, dataset, DEFINED) < 1e-11 * np.mean(dataset.targets**2)


@given(programs)
def test_genes_give_the_program_back(program):
    grammar = grammar_for(evaluator().space.signature, builtin_dsl("control"))
    assert sexpr(grammar.decode(grammar.encode(parse(program)))) == program


def test_shared_values_are_computed_once_and_come_back_by_name():
    output = Output("continuous", ("u", "v"), (-99.0, -99.0), (99.0, 99.0))
    program = "(let f1 (max x1 x2) (let f2 (mul f1 x3) (tuple (add f1 f2) (mul 2 f2))))"
    p, q, r = ROWS.T
    expected = np.column_stack([np.maximum(p, q) * (1 + r), 2 * np.maximum(p, q) * r])
    assert compiled_loss(program, Dataset.of(output, ROWS, expected)) < 1e-10
    space = evaluator(output).space
    (genes,) = space.genes([program])
    assert sexpr(space.decode(genes)) == program
    assert space.grammar.count_tokens(genes[None]) == [len(program.split())]


def test_a_whole_number_is_wrong_by_its_rounded_error():
    output = Output("integer", ("stage",), (0.0,), (3.0,))
    dataset = Dataset.of(output, ROWS, np.ones(len(ROWS)))
    expected = np.abs(np.rint(ROWS[:, 0].clip(0, 3)) - 1).mean()
    assert compiled_loss("x1", dataset) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("plainer", "odder"),
    [
        ("(max x1 0)", "(tanh x1)"),
        ("(add (tanh x1) (tanh x2))", "(tanh (add x1 (tanh x2)))"),
        ("(tanh x1)", "(sin x1)"),
        ("(div 1 (add x1 4))", "(div 1 (add x1 1))"),
        ("(div 1 (sqr (add x1 4)))", "(div 1 (sqr x1))"),
        ("(log (abs (add x1 4)))", "(log (abs x1))"),
        ("(pow 2 x1)", "(pow 0 x1)"),
        ("(pow (abs x1) 1.5)", "(pow x1 1.5)"),
    ],
)
def test_curves_nests_periods_and_poles_are_odd(plainer, odder):
    compiled = evaluator()
    _, oddness = compiled.measure(compiled.space.genes([plainer, odder]), own_outputs("x1").tiles)
    assert oddness[0] < oddness[1]
