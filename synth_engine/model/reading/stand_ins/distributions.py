"""SciPy's distributions. Each draws from its generator as the real one does."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from synth_engine.model.reading.stand_ins.asking import normal_share

# For each, the names of its shapes and a draw at location 0 and scale 1.
_DRAWS: dict[str, tuple[tuple[str, ...], Any]] = {
    "norm": ((), lambda g, size: g.standard_normal(size)),
    "uniform": ((), lambda g, size: g.uniform(0.0, 1.0, size)),
    "expon": ((), lambda g, size: g.standard_exponential(size)),
    "lognorm": (("s",), lambda g, size, s: np.exp(s * g.standard_normal(size))),
    "gamma": (("a",), lambda g, size, a: g.standard_gamma(a, size)),
    "beta": (("a", "b"), lambda g, size, a, b: g.beta(a, b, size)),
    "t": (("df",), lambda g, size, df: g.standard_t(df, size)),
    "poisson": (("mu",), lambda g, size, mu: g.poisson(mu, size)),
    "bernoulli": (("p",), lambda g, size, p: g.binomial(1, p, size)),
    "binom": (("n", "p"), lambda g, size, n, p: g.binomial(n, p, size)),
    "nbinom": (("n", "p"), lambda g, size, n, p: g.negative_binomial(n, p, size)),
    "geom": (("p",), lambda g, size, p: g.geometric(p, size)),
    "randint": (("low", "high"), lambda g, size, low, high: g.integers(low, high, size)),
}


class Family:
    name: str
    random_state: Any

    def __call__(self, *given: Any, **named: Any) -> Any:
        made = Frozen()
        made.dist, made.args, made.kwds = self, given, named
        return made

    def rvs(self, *given: Any, size: Any = None, random_state: Any = None, **named: Any) -> Any:
        names, draw = _DRAWS[self.name]
        values = {"loc": 0, "scale": 1} | dict(zip((*names, "loc", "scale"), given, strict=False))
        values |= named
        shape = np.broadcast_shapes(*[np.shape(value) for value in values.values()])
        generator = self.random_state if random_state is None else random_state
        drawn = draw(generator, size or shape or None, *[values[name] for name in names])
        return drawn * values["scale"] + values["loc"]

    def pdf(self, x: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
        assert self.name == "norm"
        return np.exp(-np.square(np.subtract(x, loc) / scale) / 2) / (scale * math.sqrt(math.tau))

    def cdf(self, x: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
        assert self.name == "norm"
        return normal_share(np.subtract(x, loc) / scale)


class Frozen:
    dist: Any
    args: Any
    kwds: Any

    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        return self.dist.rvs(*self.args, size=size, random_state=random_state, **self.kwds)

    def pdf(self, x: Any) -> Any:
        return self.dist.pdf(x, *self.args, **self.kwds)

    def cdf(self, x: Any) -> Any:
        return self.dist.cdf(x, *self.args, **self.kwds)
