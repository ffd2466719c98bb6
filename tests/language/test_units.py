import math

import numpy as np
import pytest

from synth_engine.errors import ProgramError
from synth_engine.language.dsl import builtin_dsl, dsl_text, parse_dsl
from synth_engine.language.evaluation import evaluate
from synth_engine.language.formula import formula
from synth_engine.language.lowering import lower
from synth_engine.language.parsing import parse
from synth_engine.language.programs import read_program
from synth_engine.language.signature import Input, Output, Signature
from synth_engine.language.units import units

PLANT = Output("continuous", ("heat", "flow"), (0.0, 1.0), (8000.0, math.inf))
INPUTS = (Input("a", 0), Input("b", 1))
NUMBER = Signature(INPUTS, Output("number", ("y",)))


def test_outputs_are_in_real_units():
    outputs = [[3000, 5], [0, 0], [9e9, 9e9], [np.nan, np.nan]]
    actions = units(PLANT, builtin_dsl("control")).actions(outputs)
    assert actions.tolist() == [[3000, 5], [0, 1], [8000, 9e9], [0, 1]]


def test_the_papers_dsls_scale_bounded_actions():
    scaled = units(PLANT, builtin_dsl("paper-pendulum"))
    assert scaled.actions([[3000, 5], [0, 0]]).tolist() == [[8000, 5], [4000, 1]]
    assert scaled.outputs([[2000, 5]]).tolist() == [[-0.5, 5]]


@pytest.mark.parametrize(
    ("lines", "scaled"),
    [("", False), ("version: 1", True), ("version: 2", False), ("Scaled actions: Yes", True)],
)
def test_a_dsl_keeps_its_units(lines, scaled):
    dsl = parse_dsl(f"{lines}\nprimitives: add")
    assert dsl.scaled_actions == parse_dsl(dsl_text(dsl)).scaled_actions == scaled


def test_integers_are_rounded_after_any_scaling():
    output = Output("integer", ("p", "q"), (0, 1), (30, 2))
    assert units(output).actions([[12.6, 0], [99, 1.7]]).tolist() == [[13, 1], [30, 2]]
    assert units(output, builtin_dsl("paper-pendulum")).actions([0.11, 0.1]).tolist() == [[17, 2]]
    assert output.parts[1] == Output("integer", ("q",), (1,), (2,))


@pytest.mark.parametrize(("text", "action"), [("a1", 6), ("a + 0.2", 6), ("1", 5), ("a * a", 7)])
def test_a_choice_is_picked_or_computed(text, action):
    signature = Signature(INPUTS, Output("discrete", ("l", "m", "n"), first=5))
    program = lower(read_program(text, signature))
    outputs, _ = program.step(np.array([[6.0, 0]]))
    assert units(signature.output, None, program).actions(outputs).item() == action


def test_a_power_is_the_real_one_or_zero():
    real = [(2, 1.4), (1e30, 1.8), (1e-27, -1.5), (-2, 3), (-2, 4), (-2, -1), (0, 0), (0, 2)]
    rows = np.array([*real, (-2, 0.5), (0, -1)])
    expected = [a**b for a, b in real] + [0, 0]
    np.testing.assert_allclose(evaluate(parse("(pow x1 x2)"), rows).ravel(), expected, 1e-13)


@pytest.mark.parametrize(
    ("text", "spelt"),
    [
        ("7.5 * a^1.4 / b^-1.8", "(div (mul 7.5 (pow x1 1.4)) (pow x2 -1.8))"),
        ("if 1 < a <= b then 1 else 0", "(if (and (lt 1 x1) (not (gt x1 x2))) 1 0)"),
        ("if a≥b or a >= 1 then 1 else 0", "(if (or (not (lt x1 x2)) (not (lt x1 1))) 1 0)"),
        ("-a**b", "(neg (pow x1 x2))"),
        ("a^2 + pow(a, 2)", "(add (sqr x1) (pow x1 2))"),
    ],
)
def test_powers_and_comparisons_read_and_print(text, spelt):
    assert read_program(text, NUMBER) == parse(spelt)
    assert read_program(formula(parse(spelt), NUMBER), NUMBER) == parse(spelt)


def test_a_tower_of_powers_needs_brackets():
    with pytest.raises(ProgramError, match="power of a power"):
        read_program("a^3^b", NUMBER)
