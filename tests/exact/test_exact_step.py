import numpy as np
import pytest

from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.language.dsl import builtin_dsl, parse_dsl
from synth_engine.language.enumeration import dsl_candidates, enumerate_terms
from synth_engine.language.evaluation import evaluate
from synth_engine.language.neighbourhood import best_neighbour
from synth_engine.language.neighbourhood_size import neighbourhood_size
from synth_engine.language.parsing import parse
from synth_engine.language.printing import sexpr
from synth_engine.language.programs import output_type, read_program
from synth_engine.language.signature import Input, Output, Signature
from synth_engine.language.sites import edit_sites
from synth_engine.language.terms import call, count_tokens, replace
from synth_engine.language.types import FLOAT, Context
from synth_engine.records import Edit
from synth_engine.search.dataset import Dataset
from synth_engine.search.exact.step import NO_IMPROVEMENT, exact_step
from synth_engine.search.pool import Pool
from synth_engine.settings import make_settings

NUMBER = Output("number", ("y",))
OUTPUTS = [
    NUMBER,
    Output("continuous", ("u",), (-2.0,), (2.0,)),
    Output("continuous", ("u", "v"), (-1.0, -np.inf), (1.0, np.inf)),
    Output("boolean", ("y",)),
    Output("discrete", ("left", "stay", "right")),
]
INPUTS = (Input("x1", 0), Input("x2", 1))
OPTIONAL = [
    "add",
    "sub",
    "mul",
    "div",
    "neg",
    "abs",
    "sqr",
    "sign",
    "min",
    "max",
    "clip",
    "sin",
    "tanh",
    "sqrt",
    "and",
    "or",
    "xor",
    "not",
    "true",
]
DEFINITIONS = [
    "twice = (lambda (f x) (f (f x)))",
    "first = (lambda (a b) a)",
    "mirror = (lambda (f x) (sub (f x) (f (neg x))))",
    "positive = (lambda y (gt y 0))",
    "half = (mul 0.5)",
    "quarter = 0.25",
]


def step(program, dataset, dsl, edit_size, edits=1, max_tokens=100, pool=None):
    settings = make_settings("paper", edit_size=edit_size, edits=edits)
    return exact_step(program, dataset, dsl, settings, max_tokens, pool or Pool(1))


def dataset_of(text, rows=200, dsl=None):
    inputs = np.random.default_rng(0).uniform(-2, 2, (rows, 2))
    return Dataset.of(NUMBER, inputs, evaluate(parse(text), inputs, dsl))


def random_dsl(rng):
    primitives = ["if", "gt", *rng.choice(OPTIONAL, 3, replace=False)]
    constants = rng.choice(["-1", "0", "0.5", "1", "2"], rng.integers(1, 3), replace=False)
    definitions = rng.choice(DEFINITIONS, rng.integers(3), replace=False)
    lines = [f"primitives: {' '.join(primitives)}", f"constants: {' '.join(constants)}"]
    return parse_dsl("\n".join([*lines, *definitions]))


def random_program(rng, dsl, signature, growths):
    def pick(request, candidates, context, tokens):
        terms = [term for term, _, _ in enumerate_terms(request, candidates, context, tokens)]
        return terms[rng.integers(len(terms))]

    shared, width = dsl_candidates(dsl, signature), signature.output.width
    if width > 1:
        program = call("tuple", *(pick(FLOAT, shared, Context(), 2) for _ in range(width)))
    elif signature.output.is_choice:
        program = parse("(if (gt x1 x2) a0 a2)")
    else:
        program = pick(output_type(signature), shared, Context(), 3)
    for _ in range(growths):
        sites = edit_sites(program, dsl, signature)
        site = sites[rng.integers(len(sites))]
        program = replace(program, site.path, pick(site.type, site.candidates, site.context, 4))
    return program


def random_dataset(rng, signature, dsl):
    """Labels from a random program, with noise, on rows of unequal weight."""
    inputs = rng.uniform(-2, 2, (rng.choice([40, 64, 300]), 2))
    outputs = evaluate(random_program(rng, dsl, signature, 3), inputs, dsl)
    if signature.output.kind in ("number", "continuous"):
        outputs = np.tanh(outputs) + np.sin(inputs[:, :1] * 2) + rng.normal(0, 0.1, outputs.shape)
    else:
        outputs[inputs[:, 1] > 1] = 1
    plain = Dataset.of(signature.output, inputs, outputs)
    weights, error = rng.uniform(0.1, 1, len(inputs)), rng.choice(["squared", "absolute"])
    return Dataset(signature.output, inputs, plain.targets, weights, error)


def assert_agrees_with_plain(program, dataset, dsl, edit_size, edits=1, max_tokens=100):
    signature = Signature(INPUTS, dataset.output)

    def loss(term):
        return dataset.loss(evaluate(term, dataset.inputs, dsl))

    _, expected = best_neighbour(program, dsl, signature, loss, edit_size, edits, max_tokens)
    found = step(program, dataset, dsl, edit_size, edits, max_tokens)
    assert found.loss == pytest.approx(expected, rel=2e-5, abs=1e-9)
    assert found.loss == loss(read_program(sexpr(found.program), signature, dsl))
    assert count_tokens(found.program) <= max_tokens


@pytest.mark.parametrize("edits", [1, 2])
@pytest.mark.parametrize("seed", range(25))
def test_finds_the_plain_enumerators_loss_on_random_dsls_and_programs(seed, edits):
    rng = np.random.default_rng([seed, edits])
    signature, dsl = Signature(INPUTS, OUTPUTS[seed % len(OUTPUTS)]), random_dsl(rng)
    program = random_program(rng, dsl, signature, rng.integers(3))
    edit_size = max(
        size
        for size in range(1, 7)
        if size == 1 or neighbourhood_size(program, dsl, signature, size, edits) < 5000
    )
    max_tokens = count_tokens(program) + int(rng.choice([0, 2, 5, 100]))
    dataset = random_dataset(rng, signature, dsl)
    assert_agrees_with_plain(program, dataset, dsl, edit_size, edits, max_tokens)


@pytest.mark.parametrize(("edit_size", "edits"), [(4, 1), (2, 2)])
@pytest.mark.parametrize(
    "text",
    [
        "(twice sqr x1)",
        "(twice (lambda y1 (add y1 x2)) x1)",
        "(let y (sqr x1) (add y y))",
        "(let f (add x2) (f (f x1)))",
        "(let same (lambda y y) (if (same (gt x1 1)) (same x2) 1))",
        "((lambda (a b) (add a (sqr b))) x1 x2)",
        "(if (gt x1 x2) sqr (add 1) x2)",
    ],
)
def test_edits_functions_and_under_binders_as_the_plain_enumerator_does(text, edit_size, edits):
    dsl = parse_dsl(f"primitives: add sqr gt if\nconstants: 1\n{DEFINITIONS[0]}")
    dataset = dataset_of("(add (sqr (add x1 x2)) (add x2 1))", rows=100)
    assert_agrees_with_plain(parse(text), dataset, dsl, edit_size, edits)


def test_writes_a_lambda_for_a_higher_order_definition():
    dsl = parse_dsl("primitives: add mul\nthrice = (lambda (f x) (f (f (f x))))")
    found = step(None, dataset_of("(mul 8 x1)"), dsl, edit_size=7)
    assert found.loss < 1e-20
    assert sexpr(found.program) in {
        "(thrice (lambda y1 (add y1 y1)) x1)",
        "(thrice (thrice (add x1)) x1)",
    }


def test_grows_a_program_by_reusing_a_subexpression_as_one_token():
    old = "(sub (mul x1 x2) (sqr x2))"
    found = step(parse(old), dataset_of(f"(mul {old} 3)"), builtin_dsl("paper-examples"), 3)
    assert found.edits in [(Edit((), old, new),) for new in (f"(mul 3 {old})", f"(mul {old} 3)")]


def test_shrinks_a_program_at_equal_loss():
    dataset, dsl = dataset_of("(sqr x1)"), builtin_dsl("paper-examples")
    assert step(parse("(mul (mul x1 1) x1)"), dataset, dsl, 3).program == parse("(sqr x1)")


def test_two_edits_at_once_escape_where_one_cannot():
    dsl = parse_dsl("primitives: sign\nconstants: 0")
    start = parse("(mul 0 0)")
    dataset = dataset_of("(mul x1 x2)")
    assert step(start, dataset, dsl, 1, max_tokens=3).loss > 1
    assert step(start, dataset, dsl, 1, edits=2).loss == 0


def test_a_local_optimum_is_returned_unchanged_with_the_reason():
    program = parse("(sub x1 x2)")
    found = step(program, dataset_of("(sub x1 x2)"), builtin_dsl("paper-examples"), 4)
    assert (found.program, found.edits, found.stop_reason) == (program, (), NO_IMPROVEMENT)
    assert 0 < found.scored < 10_000


def test_expressions_that_differ_on_one_row_in_thousands_are_not_merged():
    inputs = np.random.default_rng(0).uniform(1, 2, (5000, 2))
    inputs[1234, 0] = -4
    dataset = Dataset.of(NUMBER, inputs, np.sin(np.abs(inputs[:, 0])))
    found = step(None, dataset, parse_dsl("primitives: abs sin"), 4)
    assert (sexpr(found.program), found.loss) == ("(sin (abs x1))", 0)


def test_threads_give_the_same_step():
    dataset = dataset_of("(add (tanh (mul x1 3)) (abs x2))", rows=1000)
    program, dsl = parse("(if (gt x1 0.5) (add x1 x2) (sqr x2))"), builtin_dsl("paper-pendulum")
    alone = step(program, dataset, dsl, 5)
    assert alone.edits
    assert step(program, dataset, dsl, 5, pool=Pool(3)) == alone


def test_a_neighbourhood_too_large_is_refused_with_its_size():
    dsl, program = builtin_dsl("control"), parse("(add x1 (mul x2 x1))")
    size = neighbourhood_size(program, dsl, Signature(INPUTS, NUMBER), 6, 2)
    with pytest.raises(LimitError, match=f"has {size:,} programs"):
        step(program, dataset_of("x1"), dsl, 6, edits=2)


def test_an_edit_size_that_holds_no_program_is_named():
    dataset = Dataset.of(OUTPUTS[3], np.ones((4, 2)), np.ones(4))
    with pytest.raises(PolicyscopeError, match="no program of the right type within 2 tokens"):
        step(None, dataset, builtin_dsl("control"), 2)


@pytest.mark.parametrize("polls", [0, 3, 22])
def test_a_stopped_step_gives_a_program_no_worse_than_it_began_with(polls):
    dataset, program = (
        dataset_of("(tanh (mul x1 x2))"),
        parse("(add (mul x1 x2) (mul x1 (sqr x2)))"),
    )
    answers = iter([False] * polls)
    pool = Pool(1, should_stop=lambda: next(answers, True))
    found = step(program, dataset, builtin_dsl("paper-pendulum"), 4, pool=pool)
    assert found.stop_reason == "stopped"
    assert found.loss <= dataset.loss(evaluate(program, dataset.inputs))


def test_several_actions_start_from_zeros():
    inputs = np.random.default_rng(0).uniform(-1, 1, (50, 2))
    dataset = Dataset.of(OUTPUTS[2], inputs, inputs[:, ::-1])
    found = step(None, dataset, builtin_dsl("paper-pendulum"), 1, edits=2)
    assert sexpr(found.program) == "(tuple x2 x1)"
