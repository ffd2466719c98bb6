import numpy as np
import pytest

from synth_engine.envs.task import make_task
from synth_engine.machine.genes import CONSTANT
from synth_engine.search.dataset import Dataset
from synth_engine.search.space import ProgramSpace
from synth_engine.search.tuner import tune
from tests.search.bench import ROWS, SPACE, Bench


def turn(bench, size, progress):
    front = bench.front
    genes = front.genes[size]
    return tune(front, size, genes, genes, ROWS, bench.evaluator, 1e4, progress, bench.rng)


def tuned(bench, text, turns):
    """The constants after so many turns, each from the winner of the last."""
    bench.race([text])
    for done in range(turns):
        size = bench.front.best()
        found = turn(bench, size, done / (turns - 1))
        assert (found["symbol"] == bench.front.genes[size]["symbol"]).all()
        bench.race([SPACE.text(SPACE.decode(genes)) for genes in found])
    genes = bench.front.genes[bench.front.best()]
    return genes["value"][genes["symbol"] == CONSTANT]


def test_it_finds_the_top_of_a_hill():
    top = np.array([0.9, -0.2, 0.3])
    bench = Bench(lambda constants, scenario: -10 * np.sum((constants - top) ** 2))
    constants = tuned(bench, "(add (mul 0.4 x1) (add (mul -0.5 x2) 0.6))", 4)
    assert constants == pytest.approx(top, abs=0.02)


def test_it_travels_along_a_valley_in_which_the_actions_hardly_change():
    def earns(constants, scenario):
        first, second = constants[0], constants[1]
        return -300 * (first + second - 1.0) ** 2 - (first - 2.0) ** 2

    # Both weigh the same input, so only their sum shows in the actions.
    constants = tuned(Bench(earns), "(add (mul 4 x1) (mul -3 x1))", 3)
    assert constants == pytest.approx([2, -1], abs=0.2)


def test_a_program_with_no_constant_costs_no_episode():
    bench = Bench(lambda constants, scenario: 0.0)
    bench.race(["(tanh x1)"])
    played = bench.rollout.episodes
    found = turn(bench, 2, 0.0)
    assert (len(found), bench.rollout.episodes) == (0, played)


def test_a_threshold_between_choices_keeps_its_sign():
    task = make_task("CartPole-v1")
    space = ProgramSpace(task.signature, SPACE.dsl, SPACE.settings)
    inputs = np.random.default_rng(0).uniform(-1, 1, (512, 4))
    rows = Dataset.of(task.signature.output, inputs, inputs[:, 0] > 0)
    bench = Bench(lambda constants, scenario: -10 * constants[0], space=space, rows=rows)
    bench.race(["(if (gt x1 0.1) a1 a0)"])
    genes = bench.front.genes[6]
    found = tune(bench.front, 6, genes, genes, rows, bench.evaluator, 1e4, 0.0, bench.rng)
    thresholds = found["value"][found["symbol"] == CONSTANT]
    assert ((thresholds > 0) & (thresholds < 0.05)).all()


def test_a_constant_that_changes_no_action_is_not_flung_far():
    seen = []

    def earns(constants, scenario):
        seen.append(constants[1])
        return 0.0

    bench = Bench(earns)
    # However far it goes, its factor hides it.
    bench.race(["(add (mul 0.4 x1) (mul 2 (sub x2 x2)))"])
    seen.clear()
    turn(bench, 9, 0.0)
    assert 0.2 < np.std(seen[:16]) / 2 < 1


def test_where_all_probes_earn_the_same_it_stays_put():
    bench = Bench(lambda constants, scenario: 0.0)
    bench.race(["(mul 0.4 x1)"])
    found = turn(bench, 3, 0.0)
    assert found["value"][found["symbol"] == CONSTANT] == pytest.approx(0.4)
