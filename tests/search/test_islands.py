import numpy as np
import pytest

from synth_engine.machine.lanes import LANES, registers
from synth_engine.rollout.base import segment_ends
from synth_engine.rollout.choosing import rollout_for
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.kernels.evolution import evolve
from synth_engine.search.kernels.population import Population
from synth_engine.search.kernels.trial import Trial
from synth_engine.search.pool import Pool
from tests.search.bench import ROWS, SPACE, TASK

BLOCKS = np.arange(2)
IDLE, SWINGING = "(mul 0.01 x3)", "(mul (mul -2 x1) (add x3 (mul 4 x2)))"


@pytest.fixture(scope="module")
def evaluator():
    return Evaluator(SPACE, Pool(), rollout_for(TASK, SPACE, SPACE.settings, 1))


def evolved(evaluator, texts, budget):
    """At no price of return and at a high one. Pendulum earns below the aim, which is 0."""
    rows, steps = 2 * len(BLOCKS), tuple(segment_ends(TASK.horizon)[[2, -1]].tolist())
    trial = Trial(*evaluator.rollout.courses(BLOCKS), steps, registers(rows), registers(rows))
    population = Population.of(SPACE.smallest_part, 12, SPACE.width, np.array([0.0, 100.0]), rows)
    genes = SPACE.genes(texts)
    evolve(evaluator.scratch, ROWS.tiles, ROWS.tiles, trial, population, genes, genes, budget, 0)
    return population


def best(population, level):
    size = np.argmin(population.losses[level])
    return population.genes[level, [size]], population.lacked[level, size]


def test_each_price_of_return_keeps_its_own_best(evaluator):
    population = evolved(evaluator, [IDLE, SWINGING], 0)
    # The labels are noise about zero, so doing nothing fits them best.
    assert np.array_equal(best(population, 0)[0], SPACE.genes([IDLE]))
    assert np.array_equal(best(population, 1)[0], SPACE.genes([SWINGING]))


def test_what_an_island_finds_earns_in_a_rollout_what_it_says(evaluator):
    genes, lacked = best(evolved(evaluator, [IDLE], 30_000_000), 1)
    found, idle = evaluator.play(np.vstack([genes, SPACE.genes([IDLE])]), BLOCKS, 8)
    assert -lacked.reshape(2, len(BLOCKS) * LANES) == pytest.approx(found[[2, -1]], abs=1e-3)
    assert found[-1].mean() > idle[-1].mean() + 300
