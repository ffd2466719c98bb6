"""A model's draws have the distributions of the real ones, in NumPy and in native code."""

import random

import numpy as np
import pytest
from scipy import stats

from synth_engine.model.starts import draw_starts
from tests.model.making import Plant, compiled, task_for
from tests.model.playing import rollout_of

DRAWS = {
    "uniform": (lambda g: g.uniform(-1, 3), stats.uniform(-1, 4)),
    "normal": (lambda g: g.normal(2, 3, size=2)[1], stats.norm(2, 3)),
    "global": (lambda g: np.random.randn() + 1, stats.norm(1)),
    "python": (lambda g: random.gauss(0, 2), stats.norm(0, 2)),
    "lognormal": (lambda g: g.lognormal(0, 0.5), stats.lognorm(0.5)),
    "exponential": (lambda g: g.exponential(2), stats.expon(0, 2)),
    "laplace": (lambda g: g.laplace(1, 2), stats.laplace(1, 2)),
    "triangular": (lambda g: g.triangular(0, 1, 4), stats.triang(0.25, 0, 4)),
    "gamma": (lambda g: g.gamma(2.5, 2), stats.gamma(2.5, 0, 2)),
    "beta": (lambda g: g.beta(2, 5), stats.beta(2, 5)),
    "integers": (lambda g: g.integers(2, 7), stats.randint(2, 7)),
    "randint": (lambda g: random.randint(2, 6), stats.randint(2, 7)),
    "choice": (lambda g: g.choice([0, 1], p=[0.8, 0.2]), stats.bernoulli(0.2)),
    "binomial": (lambda g: g.binomial(12, 0.3), stats.binom(12, 0.3)),
    "rare": (lambda g: g.binomial(5000, 0.001), stats.binom(5000, 0.001)),
    "likely": (lambda g: g.binomial(60, 0.8), stats.binom(60, 0.8)),
    "multinomial": (lambda g: g.multinomial(20, [0.5, 0.3, 0.2])[1], stats.binom(20, 0.3)),
    "geometric": (lambda g: g.geometric(0.2), stats.geom(0.2)),
    "failures": (lambda g: g.negative_binomial(3, 0.4), stats.nbinom(3, 0.4)),
    "dirichlet": (lambda g: g.dirichlet([2, 1, 4])[0], stats.beta(2, 5)),
    "gumbel": (lambda g: g.gumbel(1, 2), stats.gumbel_r(1, 2)),
    "logistic": (lambda g: g.logistic(1, 2), stats.logistic(1, 2)),
    "rayleigh": (lambda g: g.rayleigh(2), stats.rayleigh(0, 2)),
    "chisquare": (lambda g: g.chisquare(5), stats.chi2(5)),
    "permutation": (lambda g: g.permutation(5)[3], stats.randint(0, 5)),
    "sample": (lambda g: random.sample(range(5), 2)[1], stats.randint(0, 5)),
    "distinct": (lambda g: g.choice(5, 2, replace=False)[1], stats.randint(0, 5)),
    "scipy": (lambda g: stats.gamma.rvs(2, scale=3, random_state=g), stats.gamma(2, 0, 3)),
    "frozen": (lambda g: stats.norm(1, 2).rvs(), stats.norm(1, 2)),
    "few": (lambda g: g.poisson(1.5), stats.poisson(1.5)),
    "some": (lambda g: np.random.poisson(10.5), stats.poisson(10.5)),
    "many": (lambda g: g.poisson(150), stats.poisson(150)),
}


def drawing(draw):
    class Drawing(Plant):
        def move(self, u):
            return draw(self.np_random)

    return task_for(Drawing, 25)


@pytest.mark.parametrize("name", DRAWS)
def test_draws_follow_their_distribution(name):
    draw, expected = DRAWS[name]
    task, count = drawing(draw), 1024 * 25
    model = compiled(task)
    draws = model.step.sample_draws(np.random.default_rng(0), count)
    plain = model.advance(
        np.zeros((count, len(model.variables))), np.zeros(count), None, draws
    ).reward
    native = rollout_of(task).record(lambda seen: 0 * seen, np.arange(16)).rewards
    points = expected.ppf(np.linspace(0.001, 0.999, 40))
    for drawn in (plain, native):
        assert (drawn[:, None] <= points).mean(axis=0) == pytest.approx(
            expected.cdf(points), abs=0.012
        )
        assert drawn.std() == pytest.approx(expected.std(), rel=0.04)
    assert abs(np.corrcoef(native[1:], native[:-1])[0, 1]) < 0.025


def test_draws_that_depend_on_earlier_ones_are_compared_in_step():
    def draw(g):
        count = g.poisson(3) if g.random() < 0.5 else random.choice([1, 2])
        return g.normal(count) if count > 1 else g.integers(count + 2)

    assert compiled(drawing(draw)).is_random


def test_a_compiled_reset_draws_what_the_real_one_does():
    class Reseeding(Plant):
        def start(self):
            self.rng = np.random.default_rng(self.np_random.integers(1000))
            self.x = self.rng.normal()

        def move(self, u):
            return u

    for task, expected in (
        (drawing(lambda g: 0), stats.uniform(-1, 2)),
        (task_for(Reseeding), stats.norm),
    ):
        starts = draw_starts(task, compiled(task), np.random.default_rng(0), 2000)
        assert stats.kstest(starts.states[:, 0], expected.cdf).statistic < 0.05
        assert starts.observations[:, 0] == pytest.approx(starts.states[:, 0], abs=1e-6)
