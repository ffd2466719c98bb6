from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from synth_engine.search.validation import SHORT, WHOLE
from tests.search.bench import ROWS, SCENARIOS, Bench


def gains(values):
    return [f"(mul {value:g} x1)" for value in values]


def noisily(constants, scenario):
    own = np.random.default_rng([int(scenario), int(100 * constants[0])]).standard_normal()
    return -10 * abs(constants[0] - 1.3) + 0.5 * own


def test_the_best_of_many_wins_for_a_fraction_of_the_episodes():
    bench, field = Bench(noisily), gains(np.arange(2, 41) / 10)
    bench.race(gains([1.7]))
    assert bench.race(field) == "(mul 1.3 x1)"
    assert bench.rollout.episodes < len(field) * SCENARIOS / 3


def test_luck_that_all_share_hides_no_difference():
    bench = Bench(lambda constants, scenario: 0.01 * constants[0])
    bench.race(gains([2]))
    assert bench.race(gains([1.5, 2.5, 0.5])) == "(mul 2.5 x1)"
    assert bench.front.gaps[3] == pytest.approx(0.0025, abs=1e-6)


def test_a_program_that_fails_rarely_loses_to_a_steady_one():
    def earns(constants, scenario):
        return 0 if constants[0] == 2 else -30 if scenario == 37 else 0.2

    bench = Bench(earns)
    bench.race(gains([2]))
    assert bench.race(gains([3])) == "(mul 2 x1)"


def test_a_rung_plays_no_more_than_its_work_allows():
    bench = Bench(noisily)
    bench.race(gains(np.arange(2, 202) / 10), work=40)
    # Twenty short episodes a rung at first, and at last one program's whole ones.
    assert SCENARIOS <= bench.rollout.episodes <= 5 * 20 + 3 * 5 + SCENARIOS


@pytest.mark.parametrize(("are_siblings", "best"), [(False, 0.5), (True, 3.1)])
def test_siblings_play_the_first_rung_whatever_it_costs(are_siblings, best):
    bench, field = Bench(lambda constants, scenario: constants[0]), gains(np.arange(2, 32) / 10)
    assert [bench.race(field, work=8, are_siblings=are_siblings)] == gains([best])


def test_one_chance_failure_does_not_end_the_best_siblings_race():
    played = Counter()

    def earns(constants, scenario):
        played[constants[0]] += 1
        return constants[0] - 20 * (constants[0] > 3.05 and played[constants[0]] == 2)

    assert Bench(earns).race(gains(np.arange(2, 32) / 10), 40, True) == "(mul 3.1 x1)"


def test_a_program_that_only_wins_late_is_not_dropped_early():
    def earns(constants, scenario):
        falls_late, starts_slowly = [0] * 7 + [-8], [-1] * 8
        return np.array(falls_late if constants[0] == 2 else starts_slowly)

    bench = Bench(earns)
    bench.race(gains([2]))
    assert bench.race(gains([3])) == "(mul 3 x1)"


def test_a_longer_program_must_pay_for_its_tokens():
    bench = Bench(lambda constants, scenario: constants.sum())
    bench.race(gains([2]))
    assert bench.race(["(add (mul 2 x1) (mul 0.001 x2))"]) == "(mul 2 x1)"
    assert bench.race(["(add (mul 2 x1) (mul 0.5 x2))"]) == "(add (mul 2 x1) (mul 0.5 x2))"


def test_where_episodes_are_paced_a_walker_that_falls_beats_one_that_stands():
    def earns(constants, scenario):
        paced, whole = (-9.0, -5.0) if constants[0] < 0.5 else (-7.0, -7.0)
        return np.array([paced] * 7 + [whole])

    bench = Bench(earns)
    assert bench.race(["(mul 0.1 x1)"]) == "(mul 0.1 x1)"
    front = bench.front
    front.validation.is_paced = True
    front.reweigh(replace(front.score, length=SHORT), bench.evaluator)
    assert bench.race(["(add (mul 0.9 x1) x2)"]) == "(add (mul 0.9 x1) x2)"
    front.reweigh(replace(front.score, length=WHOLE), bench.evaluator)
    assert front.texts[front.best()] == "(mul 0.1 x1)"


def test_a_newcomer_plays_few_episodes_unless_its_rival_has_played_more():
    bench = Bench(lambda constants, scenario: constants[0] + 5 * np.sin(scenario), least=6)
    front = bench.front
    bench.race(["(mul 0.5 x1)"])
    assert front.returns[3].shape[1] == 6
    played = bench.evaluator.play(front.genes[[3]], np.arange(32), 8)
    front.record(3, front.validation.ends(played)[0])
    assert bench.race(["(mul 0.51 x1)"]) == "(mul 0.51 x1)"
    assert front.returns[3].shape[1] == 32


def test_a_slight_gain_that_may_be_luck_pays_for_no_tokens():
    def recommended(gain):
        def earns(constants, scenario):
            is_long = len(constants) > 1
            return 0.6 * (-1) ** (scenario % 2) + gain * is_long

        rows = replace(ROWS, targets=ROWS.inputs[:, :1])
        bench = Bench(earns, "match", rows=rows)
        bench.race(["(mul 1.001 x1)"])
        bench.race(["(add (mul 1.001 x1) (mul 0.001 x2))"])
        assert bench.front.sizes().tolist() == [3, 7]
        return bench.front.recommended(), bench.front.best()

    assert recommended(0.04) == (3, 7)


def test_a_front_is_matched_once_a_program_is_all_but_exact_and_keeps_the_return():
    def is_matched(text, gain):
        rows = replace(ROWS, targets=ROWS.inputs[:, :1])
        bench = Bench(lambda constants, scenario: gain, "match", rows=rows)
        bench.race([text])
        return bench.front.is_matched()

    assert is_matched("(mul 1.05 x1)", 0.0)
    assert not is_matched("(mul 1.5 x1)", 0.0)
    assert not is_matched("(mul 1.05 x1)", -1.0)


@pytest.mark.parametrize(("gain", "goes_on"), [(0.05, False), (1.0, True)])
def test_a_sibling_must_gain_more_than_luck_could_explain(gain, goes_on):
    def earns(constants, scenario):
        return 2 * (-1) ** (scenario % 2) + gain * (constants[0] > 2.5)

    bench = Bench(earns)
    bench.race(gains([2]))
    assert (bench.race(gains(np.arange(26, 40) / 10), 40, True) != "(mul 2 x1)") == goes_on
