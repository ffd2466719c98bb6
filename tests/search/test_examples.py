import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth_engine.errors import PolicyscopeError
from synth_engine.examples import fit
from synth_engine.language.dsl import Dsl, builtin_dsl, parse_dsl
from synth_engine.language.evaluation import evaluate
from synth_engine.language.parsing import parse
from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.programs import read_program
from synth_engine.language.signature import Input, Output, Signature
from synth_engine.language.terms import Number, count_tokens, locations, names_in
from synth_engine.records import Entry
from synth_engine.search.session import recommended_by_loss
from synth_engine.settings import make_settings

ROWS = np.random.default_rng(0).uniform(-2, 2, (400, 3))
P, Q, R = ROWS.T
INPUTS = tuple(Input(name, k) for k, name in enumerate("pqr"))
NUMBER = Output("number", ("y",))
CONTROL = builtin_dsl("control")


def search(targets, dsl=CONTROL, output=NUMBER, rows=ROWS, checkpoint=None, **choices):
    settings = make_settings(**{"iterations": 3, "effort": 0.3, "threads": 1} | choices)
    return list(fit(Signature(INPUTS, output), rows, targets * 1.0, dsl, settings, checkpoint))


def test_a_formula_is_recovered_with_its_round_constants():
    last = search(2.5 * P * Q - 0.75)[-1]
    term = parse(last.best.program)
    assert last.finished == "fits exactly"
    assert last.best.tokens == 7
    np.testing.assert_allclose(evaluate(term, 9 * ROWS)[:, 0], 2.5 * 81 * P * Q - 0.75)


def test_thresholds_that_the_rows_leave_open_are_given_round_values():
    rows = ROWS[(np.abs(P) > 0.1) & (np.abs(Q - 1) > 0.1)]
    p, q, r = rows.T
    last = search(np.where(p > 0, 3.125 * r, q > 1), rows=rows, effort=1)[-1]
    expected = np.where(P > 0, 3.125 * R, Q > 1)
    np.testing.assert_allclose(evaluate(parse(last.best.program), ROWS)[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize("scale", [1e-27, 1e-9, 1e30])
def test_units_do_not_matter(scale):
    last = search(scale * (3 * P * R + Q), rows=ROWS * [1, scale, 1])[-1]
    assert last.best.fidelity > 0.9999
    assert last.best.tokens <= 9


def test_timestamps_are_exact():
    start = 1767225600 + np.round(1e7 * np.abs(P))
    rows = np.column_stack([start, start + np.round(500 * np.abs(Q)), R])
    assert search(rows[:, 1] - start, rows=rows)[-1].best.program == "(sub x2 x1)"
    ticks = np.round(100 * ROWS)
    assert search(ticks[:, 0] + 1767225600, rows=ticks)[-1].best.program == "(add x1 1767225600)"


def test_a_curve_over_latitudes_is_found():
    last = search(3 * (0.01 * P) ** 2 * Q, rows=ROWS * [0.01, 1, 1] + [52.52, 0, 0], effort=1)[-1]
    assert last.best.fidelity > 0.9999


def test_an_exact_fit_is_judged_against_the_spread():
    last = search(1e9 + np.random.default_rng(1).normal(size=len(P)))[-1]
    assert last.finished != "fits exactly"


def test_a_power_law_is_recovered():
    a, b, c = (rows := np.abs(ROWS) * [1, 500, 1] + 0.5).T
    last = search(7.5 * a**1.4 * b / c**1.8, rows=rows)[-1]
    assert last.finished == "fits exactly"
    assert last.best.tokens <= 11
    fresh = evaluate(parse(last.best.program), np.array([[10.0, 3.0, 20.0]]))
    assert fresh[0, 0] == pytest.approx(7.5 * 10**1.4 * 3 / 20**1.8)


def test_a_log_is_fitted_with_memory_and_several_targets():
    sums = np.cumsum(P.reshape(20, 20), axis=1).ravel()
    signature = Signature(INPUTS, Output("number", ("u", "v")))
    settings = make_settings(iterations=3, effort=0.3, threads=1)
    targets, episodes = np.column_stack([0.5 * sums + P, 1000 * Q]), np.arange(400) // 20
    *_, last = fit(signature, ROWS, targets, CONTROL, settings, episodes=episodes)
    given = evaluate(parse(last.best.program), ROWS, first=np.arange(400) % 20 == 0)
    np.testing.assert_allclose(given, targets, atol=1e-6)


def test_a_slanted_boundary_between_categories_is_fitted():
    targets = np.where(P + 0.37 * Q > 0.6, 2, R > 0)
    last = search(targets, output=Output("category", ("low", "high", "far")))[-1]
    assert last.best.fidelity > 0.97
    assert last.best.tokens <= 20


@pytest.mark.parametrize("count", [100, 400])
def test_noise_is_not_rewarded_with_tokens(count):
    noise = np.random.default_rng(1).normal(0, 0.5, count)
    assert search(2 * P[:count] + noise, rows=ROWS[:count])[-1].best.tokens <= 5


def test_a_definition_counts_as_one_token():
    dsl = parse_dsl("primitives: add mul\nbump = (lambda y (exp (neg (sqr y))))")
    assert search(np.exp(-((P * Q) ** 2)), dsl)[-1].best.program in (
        "(bump (mul x1 x2))",
        "(bump (mul x2 x1))",
    )


def test_only_constants_change_when_asked():
    start = "(add (mul 1 (sin (mul 1 x1))) 1)"
    last = search(3 * np.sin(1.4 * P) - 2, start_program=start, constants_only=True)[-1]
    assert last.best.program == "(add (mul 3 (sin (mul 1.4 x1))) -2)"


@given(
    st.sets(st.sampled_from(sorted(PRIMITIVES)), max_size=8),
    st.booleans(),
    st.sampled_from([NUMBER, Output("boolean", ("y",)), Output("category", ("no", "yes"))]),
    st.integers(3, 20),
)
def test_fronts_are_well_typed_and_within_the_dsl(primitives, free, output, most):
    dsl = Dsl("random", tuple(sorted(primitives | {"gt"})), (0.5, 2.0), free)
    targets = P * Q if output == NUMBER else P > Q * R
    (only,) = search(targets, dsl, output, iterations=1, effort=0.01, max_tokens=most)
    allowed = {*dsl.primitives, "x1", "x2", "x3", "a0", "a1"}
    for entry in only.front:
        term = read_program(entry.program, Signature(INPUTS, output), dsl)
        numbers = {part.value for _, part in locations(term) if isinstance(part, Number)}
        assert count_tokens(term) == entry.tokens <= most
        assert set(names_in(term)) <= allowed
        assert free or numbers <= {0.5, 2.0}
    for shorter, longer in zip(only.front, only.front[1:], strict=False):
        assert shorter.tokens < longer.tokens
        assert shorter.loss > longer.loss


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e200])
def test_values_that_cannot_be_computed_with_are_named(bad):
    rows = ROWS.copy()
    rows[7, 1] = bad
    with pytest.raises(PolicyscopeError, match="Row 8 of q"):
        search(P, rows=rows)


@given(st.binary(min_size=1, max_size=40), st.integers(0, 400))
def test_a_damaged_checkpoint_is_refused(junk, length):
    whole = search(P, iterations=1, effort=0.001)[0].checkpoint
    with pytest.raises(PolicyscopeError, match="checkpoint"):
        search(P, checkpoint=whole[:length] + junk)


def front(*scores):
    return [Entry("x1", tokens, score, abs(score), 0) for tokens, score in enumerate(scores)]


@pytest.mark.parametrize(
    ("scores", "chosen"), [((-10, -1.5, -1.05, -1), 2), ((-1, -0.85, -0.8), 2)]
)
def test_the_recommendation_follows_the_stated_rule(scores, chosen):
    assert recommended_by_loss(front(*scores)) == chosen
