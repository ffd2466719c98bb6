import pytest

from synth_engine.errors import ProgramError
from synth_engine.language.inference import infer
from synth_engine.language.parsing import parse
from synth_engine.language.types import show_type


@pytest.mark.parametrize(
    ("text", "principal_type"),
    [
        ("(lambda y y)", "a -> a"),
        ("(lambda (a b) a)", "a -> b -> a"),
        ("(lambda (f g y) (f y (g y)))", "(a -> b -> c) -> (a -> b) -> a -> c"),
        ("(lambda (f g y) (f (g y)))", "(a -> b) -> (c -> a) -> c -> b"),
        ("(lambda (f y) (f (f y)))", "(a -> a) -> a -> a"),
        ("(add 1)", "Float -> Float"),
        ("((add 1) 2)", "Float"),
        ("(if true)", "a -> a -> a"),
        ("(if true sin cos 1)", "Float"),
        ("(let same (lambda y y) (if (same true) (same 1) 2))", "Float"),
        ("(let same (lambda y y) (same same))", "a -> a"),
        ("(lambda y (let z y z))", "a -> a"),
        ("(lambda y (let y 1 y))", "a -> Float"),
        ("(tuple 1 2)", "(Float, Float)"),
    ],
)
def test_infers_the_principal_type(text, principal_type):
    assert show_type(infer(parse(text))) == principal_type


@pytest.mark.parametrize(
    "text",
    ["(lambda y (y y))", "(lambda f (f (lambda y f)))", "(lambda y (if true y (lambda z y)))"],
)
def test_the_occurs_check_refuses_infinite_types(text):
    with pytest.raises(ProgramError, match="infinite type"):
        infer(parse(text))


@pytest.mark.parametrize(
    "text",
    [
        "((lambda same (if (same true) (same 1) 2)) (lambda y y))",
        "(lambda f (let g f (if (g true) (g 1) 2)))",
        "(lambda y (let g (lambda z y) (if (g 1) (add (g 1) 1) 2)))",
    ],
)
def test_only_let_is_polymorphic_and_only_in_what_no_lambda_fixes(text):
    with pytest.raises(ProgramError, match="must be"):
        infer(parse(text))
