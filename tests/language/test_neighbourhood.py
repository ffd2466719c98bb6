from itertools import product

import pytest

from synth_engine.errors import LimitError, ProgramError
from synth_engine.language.dsl import BUILTIN_DSLS, builtin_dsl, parse_dsl
from synth_engine.language.inference import infer
from synth_engine.language.neighbourhood import best_neighbour, neighbourhood
from synth_engine.language.neighbourhood_size import neighbourhood_size, typical_program
from synth_engine.language.parsing import parse
from synth_engine.language.printing import sexpr
from synth_engine.language.programs import environment, read_program
from synth_engine.language.signature import Input, Output, Signature
from synth_engine.language.terms import Name, apply, count_tokens
from synth_engine.language.types import FLOAT

SIGNATURE = Signature((Input("x1", 0),), Output("number", ("y",)))
HIGHER_ORDER = parse_dsl("""
primitives: add sqr gt
constants: 1
twice = (lambda (f y) (f (f y)))
first = (lambda (a b) a)
compose = (lambda (f g y) (f (g y)))
""")


def neighbours(text, dsl, edit_size, edits=1):
    return [sexpr(p) for p in neighbourhood(text and parse(text), dsl, SIGNATURE, edit_size, edits)]


def test_binary_trees_are_counted_by_the_catalan_numbers():
    dsl = parse_dsl("primitives: add")
    assert len(set(neighbours(None, dsl, 9))) == 1 + 1 + 2 + 5 + 14
    assert neighbourhood_size(None, dsl, SIGNATURE, 11) == 1 + 1 + 2 + 5 + 14 + 42


def test_lists_exactly_the_applications_that_type_check():
    dsl = parse_dsl("primitives: add sqr gt true\ntwice = (lambda (f y) (f (f y)))")
    by_size = {1: {Name(name) for name in ("x1", *dsl.functions)}}
    for size in range(2, 5):
        pairs = (p for k in range(1, size) for p in product(by_size[k], by_size[size - k]))
        by_size[size] = {apply(function, argument) for function, argument in pairs}

    def is_program(term):
        try:
            return infer(term, environment(SIGNATURE, dsl)) == FLOAT
        except ProgramError:
            return False

    expected = {sexpr(term) for terms in by_size.values() for term in terms if is_program(term)}
    # `twice` is given only the two arguments that its type shows.
    assert sorted(neighbours(None, dsl, 4)) == sorted(expected - {"(twice twice sqr x1)"})


def test_a_constraint_passes_from_one_hole_to_the_next():
    dsl = parse_dsl("primitives: sqr not true\nignore = (lambda (f y z) (let u (f y) z))")
    found = {text for text in neighbours(None, dsl, 4) if text.startswith("(ignore")}
    assert {"(ignore sqr x1 x1)", "(ignore not true x1)"} <= found
    assert not {"(ignore sqr true x1)", "(ignore not x1 x1)"} & found


def test_a_function_hole_takes_names_partial_applications_and_lambdas():
    found = neighbours("(twice sqr x1)", HIGHER_ORDER, 4)
    assert {"(twice (add 1) x1)", "(twice (lambda y1 (sqr y1)) x1)"} <= set(found)


def test_an_edit_can_grow_replace_or_shrink():
    found = set(neighbours("(add x1 (sqr 1))", parse_dsl("primitives: sqr"), 2))
    assert {"(sqr (add x1 (sqr 1)))", "(add x1 (sqr x1))", "(add x1 x1)", "x1"} <= found


def test_two_edits_are_at_independent_places():
    dsl = parse_dsl("primitives: add\nconstants: 1")
    extra = set(neighbours("(add x1 x1)", dsl, 1, 2)) - set(neighbours("(add x1 x1)", dsl, 1))
    assert extra == {"(add 1 1)"}


@pytest.mark.parametrize(("edit_size", "edits"), [(4, 1), (2, 2), (1, 3)])
@pytest.mark.parametrize(
    "text",
    [
        None,
        "(twice (lambda y (add y 1)) x1)",
        "(let same (lambda y y) (if (same (gt x1 1)) (same 1) x1))",
    ],
)
def test_neighbours_are_well_typed_and_as_many_as_counted(text, edit_size, edits):
    found = neighbours(text, HIGHER_ORDER, edit_size, edits)
    size = neighbourhood_size(text and parse(text), HIGHER_ORDER, SIGNATURE, edit_size, edits)
    assert len(found) == size
    for neighbour in found:
        read_program(neighbour, SIGNATURE, HIGHER_ORDER)


def test_a_count_with_no_end_in_sight_is_refused():
    with pytest.raises(LimitError, match="too many types"):
        neighbourhood_size(None, HIGHER_ORDER, SIGNATURE, 12)


def test_of_equally_good_neighbours_the_shortest_wins():
    best, _ = best_neighbour(parse("(sqr x1)"), HIGHER_ORDER, SIGNATURE, lambda term: 1.0, 2)
    assert count_tokens(best) == 1


@pytest.mark.parametrize("name", BUILTIN_DSLS)
@pytest.mark.parametrize(
    "output",
    [SIGNATURE.output, Output("discrete", ("a", "b")), Output("continuous", ("u", "v"))],
)
def test_a_typical_program_is_well_typed_and_about_the_size_asked_for(name, output):
    dsl, signature = builtin_dsl(name), Signature(SIGNATURE.inputs, output)
    program = read_program(sexpr(typical_program(dsl, signature, 20)), signature, dsl)
    assert 20 <= count_tokens(program) <= 30
