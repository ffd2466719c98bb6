import pickle

import numpy as np
import pytest

from synth_engine.errors import ProgramError
from synth_engine.language.dsl import builtin_dsl, parse_dsl
from synth_engine.language.evaluation import evaluate
from synth_engine.language.formula import formula
from synth_engine.language.inlining import inline
from synth_engine.language.lowering import lower
from synth_engine.language.memory import MEMORY
from synth_engine.language.operators import operators
from synth_engine.language.parsing import parse
from synth_engine.language.printing import sexpr
from synth_engine.language.programs import read_program
from synth_engine.language.signature import Input, Output, Signature
from synth_engine.language.terms import head_name

SIGNATURE = Signature((Input("e", 0),), Output("number", ("y",)))
# Two episodes, the shorter first.
ROWS = np.array([[5.0], [7], [1], [3], [2], [-4]])
FIRST = np.array([1, 0, 1, 0, 0, 0], bool)
HYSTERESIS = "remember on from false: if e > 2.5 then true else if e < 0 then false else on"
CASES = {
    "previous(e)": [5, 5, 1, 1, 3, 2],
    "delta(e)": [0, 2, 0, 2, -1, -6],
    "total(e)": [5, 12, 1, 4, 6, 2],
    "smooth(e, 0.25)": [5, 5.5, 1, 1.5, 1.625, 0.21875],
    "total(1)": [1, 2, 1, 2, 3, 4],
    "previous(previous(e))": [5, 5, 1, 1, 1, 3],
    "remember i from 0: clip(i + e, -5, 5)": [5, 5, 1, 4, 5, 1],
    "remember start from e: start": [5, 5, 1, 1, 1, 1],
    "remember m from 0: e + previous(m)": [5, 7, 1, 3, 3, -1],
    f"if ({HYSTERESIS}) then 1 else 0": [1, 1, 0, 1, 1, 0],
    # A cell is updated even while its branch is not taken.
    "if e < 0 then total(e) else 0": [0, 0, 0, 0, 0, 2],
}


@pytest.mark.parametrize(("text", "expected"), CASES.items())
def test_memory_lasts_one_episode(text, expected):
    term = read_program(text, SIGNATURE)
    for same in (term, inline(term), parse(sexpr(term))):
        assert evaluate(same, ROWS, first=FIRST).ravel().tolist() == expected
    assert formula(term, SIGNATURE) == text


@pytest.mark.parametrize(("text", "expected"), CASES.items())
def test_a_row_of_zeros_starts_an_episode(text, expected):
    program = pickle.loads(pickle.dumps(lower(read_program(text, SIGNATURE))))
    memory, given = program.start(1), []
    for row, first in zip(ROWS, FIRST, strict=True):
        memory[[first]] = 0
        outputs, memory = program.step(row[None], memory)
        given.append(outputs.item())
    assert given == expected


@pytest.mark.parametrize("text", list(CASES)[:4])
def test_the_table_steps_as_the_evaluator_does(text):
    primitive, cell, given = MEMORY[text.split("(")[0]], np.nan, []
    for (value,), first in zip(ROWS, FIRST, strict=True):
        result, cell = primitive.step(np, cell, first, *[value, 0.25][: primitive.arity])
        given.append(result)
    assert given == CASES[text]


def test_a_function_does_not_capture_its_callers_memory():
    dsl = parse_dsl("primitives: add\nsum = (lambda a (remember m 0 (add m a)))")
    term = read_program("(remember m 1 (sum m))", SIGNATURE, dsl)
    for outputs in (
        evaluate(term, ROWS, dsl, FIRST),
        evaluate(inline(term, dsl), ROWS, None, FIRST),
    ):
        assert outputs.ravel().tolist() == [1, 2, 1, 2, 4, 8]
    assert (list(dsl.functions), list(dsl.memory)) == (["add"], ["sum"])


def test_memory_is_offered_only_to_a_search_that_asks():
    def heads(**options):
        found = operators(builtin_dsl("control"), ("Float", "Bool"), **options)
        return {head_name(operator.template) for operator in found}

    assert heads(memory=True) - heads() == {"previous", "delta", "total", "smooth"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("remember on from 0: e > 1", "on starts as Float, but is updated to Bool"),
        ("(remember m 0)", r"\(remember name start update\)"),
        ("((remember f sin f) x1)", "f must be one number"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ProgramError, match=message):
        read_program(text, SIGNATURE)


def test_equal_parts_are_one_line_and_unused_ones_are_none():
    program = lower(parse("(let u (total x2) (let f (delta x1) (tuple (add f (delta x1)) f)))"))
    assert [line.operation for line in program.lines] == ["input", "cell", "sub", "add"]
    assert (program.outputs, program.shared, program.inputs) == ((3, 2), (("f", 2),), (0,))


@pytest.mark.parametrize(
    "text", ["total + 1", "(add total 1)", "let delta = total in delta + 1", "total(total) + 1"]
)
def test_everyday_words_stay_free_for_users(text):
    signature = Signature((Input("total", 0),), SIGNATURE.output)
    term = read_program(text, signature)
    assert evaluate(term, ROWS[:1]).item() == 6
    assert read_program(formula(term, signature), signature) == term


@pytest.mark.parametrize("name", ["from", "remember", "remembered", "a #1", "pow"])
def test_an_input_may_have_any_name(name):
    signature = Signature((Input(name, 0),), SIGNATURE.output)
    term = parse("(add x1 (remember m x1 (pow x1 x1)))")
    assert read_program(formula(term, signature), signature) == term
