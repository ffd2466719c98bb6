import math

import numpy as np
import pytest

from synth_engine.api.results import Program
from synth_engine.export.c import c_source
from synth_engine.export.python import python_source
from synth_engine.language.dsl import builtin_dsl, parse_dsl
from synth_engine.language.evaluation import evaluate
from synth_engine.language.parsing import parse
from synth_engine.language.printing import sexpr
from synth_engine.language.signature import Input, Output, Signature
from synth_engine.language.terms import call
from tests.export.programs import c_policy, c_predict, compile_c, load_python, random_term

INPUTS = (Input("cos_theta", 0), Input("sin_theta", 1), Input("speed", 2))
NUMBER = Signature(INPUTS, Output("number", ("y",)))
TORQUE = Signature(INPUTS, Output("continuous", ("torque",), (-2.0,), (2.0,)))
PUSH = Signature(INPUTS, Output("discrete", ("left", "stay", "right"), first=5))
CONTROL = builtin_dsl("control")
ROWS = np.vstack([np.random.default_rng(0).normal(0, 3, (30, 3)), np.zeros(3), [1, -1, 1e200]])


def predictions(term, signature, row, folder, dsl=None):
    (compiled,) = compile_c([c_source(term, signature, dsl)], folder, "predict")
    predict = load_python(python_source(term, signature, dsl), "predict")
    return predict(row), c_predict(compiled, row)


def without_nan(values):
    return np.where(np.isnan(values), 0.0, values)


@pytest.mark.parametrize(
    ("output", "wanted"), [(NUMBER.output, "Float"), (Output("boolean", ("y",)), "Bool")]
)
def test_random_predictors_agree_with_the_engine(tmp_path, output, wanted):
    rng, signature = np.random.default_rng(1), Signature(INPUTS, output)
    terms = [random_term(rng, wanted, depth) for depth in [1, 2, 3, 4, 6] * 10]
    compiled = compile_c([c_source(term, signature) for term in terms], tmp_path, "predict")
    for term, function in zip(terms, compiled, strict=True):
        expected = pytest.approx(without_nan(evaluate(term, ROWS)[:, 0]), rel=1e-9, abs=1e-12)
        predict = load_python(python_source(term, signature), "predict")
        assert [float(predict(row)) for row in ROWS] == expected, sexpr(term)
        assert [c_predict(function, row) for row in ROWS] == expected, sexpr(term)


def test_random_discrete_policies_give_the_environments_action_numbers(tmp_path):
    rng = np.random.default_rng(2)
    terms = [random_term(rng, "Action", depth) for depth in [0, 2, 4, 6] * 5]
    compiled = compile_c([c_source(term, PUSH) for term in terms], tmp_path, "policy")
    for term, function in zip(terms, compiled, strict=True):
        expected = (5 + evaluate(term, ROWS)[:, 0]).tolist()
        policy = load_python(python_source(term, PUSH), "policy")
        assert [policy(row) for row in ROWS] == expected
        assert type(policy(ROWS[0])) is int
        assert [c_policy(function, row)[0] for row in ROWS] == expected


@pytest.mark.parametrize("dsl", [CONTROL, builtin_dsl("paper-pendulum")], ids=lambda dsl: dsl.name)
def test_random_continuous_policies_are_in_the_units_of_their_dsl(tmp_path, dsl):
    output = Output("continuous", ("a", "b", "c"), (-2.0, 0.0, 1.0), (2.0, 10.0, math.inf))
    rng, signature = np.random.default_rng(3), Signature(INPUTS, output)
    terms = [call("tuple", *(random_term(rng, "Float", 3) for _ in "abc")) for _ in range(8)]
    compiled = compile_c([c_source(term, signature, dsl) for term in terms], tmp_path, "policy")
    for term, function in zip(terms, compiled, strict=True):
        a, b, c = without_nan(evaluate(term, ROWS)).T
        scaled = [2 * a.clip(-1, 1), np.interp(b, (-1, 1), (0, 10)), np.maximum(c, 1)]
        real = [a.clip(-2, 2), b.clip(0, 10), np.maximum(c, 1)]
        actions = np.transpose(real if dsl is CONTROL else scaled)
        expected = pytest.approx(actions, rel=1e-9, abs=1e-12)
        policy = load_python(python_source(term, signature, dsl), "policy")
        assert np.array([policy(row) for row in ROWS]) == expected
        assert np.array([c_policy(function, row, 3) for row in ROWS]) == expected


@pytest.mark.parametrize(
    ("text", "x", "expected"),
    [
        ("(div x1 (sub 0.1229 0.1234))", 1, -2000),
        ("(div 1 x1)", 0, 0),
        ("(sqrt x1)", -1, 0),
        ("(log x1)", 0, math.log(1e-30)),
        ("(exp x1)", 1000, math.exp(80)),
        ("(sign x1)", 0, 0),
        ("(atan2 (neg x1) (neg x1))", 0, 0),
        ("(sqr x1)", 1e200, math.inf),
        ("(sin (sqr x1))", 1e200, 0),
    ],
)
def test_edge_cases_have_one_meaning(tmp_path, text, x, expected):
    term, row = parse(text), [x, 0, 0]
    engine = without_nan(evaluate(term, np.array([row], float)))[0, 0]
    assert [engine, *predictions(term, NUMBER, row, tmp_path)] == pytest.approx([expected] * 3)


def test_awkward_column_names_stay_distinct(tmp_path):
    names = ["N", "n", "lambda", "double", "sin", "a b", "a_b", "t%", "row", "NAN", "9", "温度"]
    names += ["math", "part1", "float", "*/ oops /*", 'say "hi"\nx = 1 ??/', "back\\", "isnan"]
    signature = Signature(tuple(map(Input, names, range(len(names)))), NUMBER.output)
    text = "(sin 0)"
    for index in range(len(names)):
        text = f"(add x{index + 1} (mul 2 {text}))"
    row = [index % 3 + 1 for index in range(len(names))]
    expected = sum(value * 2**power for power, value in enumerate(reversed(row)))
    assert predictions(parse(text), signature, row, tmp_path) == (expected, expected)


def test_inputs_do_not_hide_what_a_policy_calls(tmp_path):
    names = ("np", "observation", "action", "bounded", "angle")
    signature = Signature(tuple(map(Input, names, range(5))), TORQUE.output)
    term = parse("(mul (add x1 x2) (add (mul x3 x4) (atan2 0 x5)))")
    observation = [0.125, 0.125, 0.5, 3, 1]
    (function,) = compile_c([c_source(term, signature)], tmp_path, "policy")
    assert load_python(python_source(term, signature), "policy")(observation) == [0.375]
    assert c_policy(function, observation) == [0.375]


def test_definitions_are_inlined(tmp_path):
    dsl = parse_dsl("primitives: add\ntwice = (lambda (f x) (f (f x)))")
    term = parse("(let y (add x1 1) (twice (mul y) y))")
    assert predictions(term, NUMBER, [2, 0, 0], tmp_path, dsl) == (27, 27)


def test_a_grid_state_is_split_into_row_and_column(tmp_path):
    inputs = (Input("row", 0, digit=(4, 4)), Input("column", 0, digit=(1, 4)))
    signature = Signature(inputs, Output("discrete", ("down", "right")))
    term = parse("(if (gt x1 x2) a1 a0)")
    policy = load_python(python_source(term, signature), "policy")
    (function,) = compile_c([c_source(term, signature)], tmp_path, "policy")
    below_diagonal = [4, 8, 9, 12, 13, 14]
    assert [state for state in range(16) if policy(np.int64(state))] == below_diagonal
    assert [state for state in range(16) if c_policy(function, state)[0]] == below_diagonal


def test_states_numbered_from_below_zero_keep_their_numbers(tmp_path):
    signature = Signature((Input("state", 0, digit=(1, None)),), Output("discrete", ("down", "up")))
    term = parse("(if (gt -0.5 x1) a1 a0)")
    policy = load_python(python_source(term, signature), "policy")
    (function,) = compile_c([c_source(term, signature)], tmp_path, "policy")
    assert [policy(state) for state in range(-2, 3)] == [1, 1, 0, 0, 0]
    assert [c_policy(function, state)[0] for state in range(-2, 3)] == [1, 1, 0, 0, 0]


def test_categories_are_read_and_given_as_text(tmp_path):
    inputs = (
        Input("colour_is_blue", 0, equals="blue"),
        Input("colour_is_Red", 0, equals="Red"),
        Input("wet", 1, boolean=True),
    )
    signature = Signature(inputs, Output("category", ("go", 'say "stop"\n')))
    term = parse("(if (gt (add x2 x3) 0.5) a1 a0)")
    predict = load_python(python_source(term, signature), "predict")
    rows = [[" RED", False], ["blue", "FALSE"], ["blue", "Yes"], ["green", 0]]
    rows += [["ｒｅｄ.", "no"], ["blue", "yes."], ["blue", 1.0]]
    stop = 'say "stop"\n'
    assert list(map(predict, rows)) == [stop, "go", stop, "go", stop, stop, stop]
    assert list(map(Program(term, signature, CONTROL), rows)) == list(map(predict, rows))
    (function,) = compile_c([c_source(term, signature)], tmp_path, "predict")
    assert [c_predict(function, row) for row in ([1, 0], [0, 0], [0, 1])] == [1, 0, 1]


def test_numbered_categories_are_given_as_numbers(tmp_path):
    signature = Signature(INPUTS, Output("category", ("-1", "2.5", "7")))
    term = parse("(if (gt x1 0) a2 a0)")
    assert predictions(term, signature, [1, 0, 0], tmp_path) == (7, 7)
    assert Program(term, signature, CONTROL)([1, 0, 0]) == 7


def test_float32_observations_are_computed_in_double_precision():
    policy = load_python(python_source(parse("(sub (add x1 1e9) 1e9)"), TORQUE), "policy")
    assert policy(np.array([0.25, 0, 0], np.float32)) == [0.25]


def test_python_reads_as_a_person_would_write_it():
    term = parse("(if (gt (add x3 (mul x1 -0.5)) 0) a2 (if (gt -1 x1) a0 a1))")
    assert python_source(term, PUSH).split("\n\n\n")[1].splitlines()[2:] == [
        "    cos_theta = float(observation[0])",
        "    speed = float(observation[2])",
        "    if math.isnan(cos_theta) or math.isnan(speed):",
        "        return LEFT",
        "    if speed - 0.5 * cos_theta > 0.0:",
        "        return RIGHT",
        "    if cos_theta < -1.0:",
        "        return LEFT",
        "    return STAY",
    ]
    assert "numpy" not in python_source(term, PUSH)
