import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth_engine.errors import LimitError, PolicyscopeError, ProgramError
from synth_engine.language.dsl import BUILTIN_DSLS, builtin_dsl, dsl_text, parse_dsl
from synth_engine.language.operators import fill_holes, operators
from synth_engine.language.parsing import parse
from synth_engine.language.printing import sexpr

CLEAN = """\
version: 2
name: Mine #2
primitives: add sqr if
constants: -1 0.5
free constants: yes
scaled actions: no
twice = (lambda f (lambda y (f (f y))))
fourth = (twice sqr)
"""


def test_a_dsl_is_written_as_it_was_read():
    dsl = parse_dsl(CLEAN)
    assert dsl_text(dsl) == CLEAN
    assert [d.type_text for d in dsl.definitions] == ["(a -> a) -> a -> a", "Float -> Float"]


@pytest.mark.parametrize("name", BUILTIN_DSLS)
def test_built_in_dsls_survive_export_and_import(name):
    assert parse_dsl(dsl_text(builtin_dsl(name))) == builtin_dsl(name)


def test_the_examples_dsl_is_the_papers():
    dsl = builtin_dsl("paper-examples")
    assert dsl.constants == (-1, 0, 0.5, 0.8, 1, 3, 5, 6)
    assert set(dsl.primitives) == {"if", "gt", "and", "xor", "sub", "mul", "sqr", "true"}


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_as_people_type_it_reads_like_a_clean_one(ending):
    typed = """\ufeff# My language: a try

Name :  Mine #2
PRIMITIVES: Add, sqr,
    if  # for switching
constants: −1, .5, 0.50
Free_Constants: Yes

twice = (lambda (f y)
          (f (f y)))
  fourth = twice sqr
"""
    assert parse_dsl(typed.replace("\n", ending)) == parse_dsl(CLEAN)


@pytest.mark.parametrize(
    ("text", "message", "culprit"),
    [
        ("primitives: add cube", "no primitive cube", "cube"),
        ("primitives: add\nconstants: 1 0,5", "0,5 is not a number", "0,5"),
        ("primitives: add\nconstants: nan", "not a number", "nan"),
        ("primitives: add\ncolour: red", "has no 'colour'", "colour"),
        ("primitives: add\nprimitives: mul", "twice", "primitives"),
        ("version: 3\nprimitives: add", "version 1 to 2 only", " 3\n"),
        ("add mul", "Expected a line", "add mul"),
        ("sqr = (lambda y y)", "taken", "sqr"),
        ("f = sqr\nf = sin", "defined twice", "f"),
        ("f = (lambda y (f y))", "nothing named f", "f"),
        ("f = (add x1)", "no numbered inputs", "x1"),
        ("# one\nf = (lambda y (add y true))", "must be Float", "true"),
        ("f = (tuple 1 2)", "tuple", "(tuple 1 2)"),
    ],
)
def test_an_error_points_at_the_spot(text, message, culprit):
    with pytest.raises(ProgramError, match=message) as caught:
        parse_dsl(text)
    assert text[slice(*caught.value.span)] == culprit


def test_a_definitions_variable_may_share_its_name_with_an_earlier_definition():
    dsl = parse_dsl("f = sqr\napply = (lambda (f y) (f y))")
    assert dsl.definitions[1].type_text == "(a -> b) -> a -> b"


def test_too_many_definitions_are_refused():
    with pytest.raises(LimitError, match="65 definitions"):
        parse_dsl("".join(f"f{index} = sqr\n" for index in range(65)))


@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text("():=#,\n\x00 ax1-", max_size=4))
def test_a_damaged_file_is_refused_or_else_survives_export(at, cut, junk):
    with contextlib.suppress(PolicyscopeError):
        dsl = parse_dsl(CLEAN[:at] + junk + CLEAN[at + cut :])
        assert dsl_text(parse_dsl(dsl_text(dsl))) == dsl_text(dsl)


def test_operators_are_first_order_and_monomorphic():
    found = {
        (sexpr(op.template), op.arguments, op.result, op.tokens)
        for op in operators(parse_dsl(CLEAN), ("Float", "Bool"))
    }
    assert found >= {
        ("(if ?0 ?1 ?2)", ("Bool", "Float", "Float"), "Float", 1),
        ("(if ?0 ?1 ?2)", ("Bool", "Bool", "Bool"), "Bool", 1),
        ("(twice sqr ?0)", ("Float",), "Float", 2),
        ("(twice (add ?0) ?1)", ("Float", "Float"), "Float", 2),
        ("(fourth ?0)", ("Float",), "Float", 1),
    }
    assert all("Action" not in arguments for _, arguments, _, _ in found)


def test_filling_a_template_captures_no_variable():
    filled = fill_holes(parse("(twice (lambda y1 (add y1 ?0)) ?1)"), [parse("y1"), parse("2")])
    assert sexpr(filled) == "(twice (lambda y2 (add y2 y1)) 2)"
