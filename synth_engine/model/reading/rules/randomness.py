"""Random numbers, as functions of standard draws.

Each rule asks of the generator what the real method asks of it, in the same order. So the real
draws of an episode can be replayed for the model, as `model/replaying.py` does.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from gymnasium.utils import seeding

from synth_engine.model.code import Draw, Source
from synth_engine.model.distributions import METHODS, NORMAL_REACH, quantile_table
from synth_engine.model.model import Refusal
from synth_engine.model.reading import scalars as s
from synth_engine.model.reading.conversions import data_of, from_data, items_of, length, to_real
from synth_engine.model.reading.flow import fault
from synth_engine.model.reading.items import choose, get_item
from synth_engine.model.reading.scalars import Scalar, Symbol
from synth_engine.model.reading.values import FLOW, SEED, Generator, new_list

_MOST_DRAWS, _MOST_TRIALS = 2000, 200


def _draw(source: Source, method: str, *arguments: Scalar) -> Symbol:
    flow = FLOW.get()
    graph = flow.graph
    if len(flow.draws) == _MOST_DRAWS:
        raise Refusal(f"this makes over {_MOST_DRAWS:,} random draws")
    nodes = tuple(s.number_node(graph, argument) for argument in arguments)
    guard = s.truth_node(graph, flow.guard)
    flow.draws.append(Draw(METHODS[method].kind, source, method, guard, nodes))
    return Symbol(graph, graph.input("draw", len(flow.draws) - 1), float)


def _uniform(source: Source, low: Scalar, high: Scalar) -> Scalar:
    return low + (high - low) * _draw(source, "random")


def _normal(source: Source, mean: Scalar, deviation: Scalar, method: str = "normal") -> Scalar:
    return mean + deviation * _draw(source, method)


def _exponential(source: Source, method: str = "exponential") -> Scalar:
    return -s.log(1 - _draw(source, method))


def _between(source: Source, low: Scalar, high: Scalar) -> Scalar:
    count = s.cast(high, int) - s.cast(low, int)
    # In single precision the product can round up to the count itself.
    return s.cast(low, int) + s.minimum(s.floor(_draw(source, "below", count) * count), count - 1)


def _weighted(source: Source, weights: Any) -> Scalar:
    *totals, whole = accumulate(data_of(weights))
    drawn = _draw(source, "random") * whole
    return sum(s.less_equal(total, drawn) for total in totals)


def _binomial(source: Source, trials: Scalar, chance: Scalar) -> Scalar:
    count = int(to_real(trials))
    if count > _MOST_TRIALS:
        raise Refusal(f"this draws from over {_MOST_TRIALS} trials")
    drawn = _draw(source, "binomial", count, chance)
    shares = (
        float(math.comb(count, k)) * s.power(chance, k) * s.power(1 - chance, count - k)
        for k in range(count)
    )
    return sum(s.less_equal(total, drawn) for total in accumulate(shares))


def _laplace(source: Source, middle: Scalar, scale: Scalar) -> Scalar:
    drawn = _draw(source, "random")
    return middle + scale * s.where(drawn < 0.5, s.log(2 * drawn), -s.log(2 - 2 * drawn))


def _triangular(source: Source, left: Scalar, mode: Scalar, right: Scalar) -> Scalar:
    drawn, width = _draw(source, "random"), right - left
    rising = left + s.sqrt(drawn * (mode - left) * width)
    falling = right - s.sqrt((1 - drawn) * (right - mode) * width)
    return s.where(drawn * width <= mode - left, rising, falling)


def _tabulated(method: str, source: Source, *shape: Scalar) -> Scalar:
    """A distribution with a fixed shape, by interpolating its quantiles at a normal draw."""
    fixed = tuple(float(to_real(number)) for number in shape)
    table = quantile_table(method, fixed)
    drawn = s.clip(_draw(source, method, *fixed), -NORMAL_REACH, NORMAL_REACH)
    place = (drawn + NORMAL_REACH) * ((len(table) - 1) / (2 * NORMAL_REACH))
    below = s.minimum(s.floor(place), len(table) - 2)
    return choose(table[:-1], below) + (place - below) * choose(np.diff(table), below)


def _sized(rule: Callable[..., Scalar], source: Source, size: Any, *arguments: Any) -> Any:
    arrays = [data_of(argument) for argument in arguments]
    shape = (
        np.broadcast_shapes(*(array.shape for array in arrays)) if size is None else to_real(size)
    )
    drawn = np.empty(shape, object)
    arrays = [np.broadcast_to(array, drawn.shape) for array in arrays]
    for at in np.ndindex(drawn.shape):
        drawn[at] = rule(source, *(array[at] for array in arrays))
    return from_data(drawn)


def _integers(
    source: Source,
    low: Any,
    high: Any = None,
    size: Any = None,
    dtype: Any = int,
    endpoint: bool = False,
) -> Any:
    low, high = (0, low) if high is None else (low, high)
    return _sized(lambda own, a, b: _between(own, a, b + endpoint), source, size, low, high)


def _choice(source: Source, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
    if not replace:
        raise Refusal("there is no rule for a choice without replacement")
    count = a if s.is_scalar(a) else length(a)
    pick = partial(_between, low=0, high=count) if p is None else partial(_weighted, weights=p)
    places = _sized(pick, source, size)
    if s.is_scalar(a):
        return places
    return get_item(a if size is None else from_data(data_of(a)), places)


def _multivariate_normal(source: Source, mean: Any, cov: Any) -> Any:
    left, values, right = np.linalg.svd(np.asarray(to_real(cov), np.float64))
    factor = (left if source.library == "generator" else right.T) * np.sqrt(values)
    drawn = data_of(_sized(_normal, source, len(values), 0.0, 1.0))
    return from_data(data_of(mean) + factor.astype(object) @ drawn)


def _poisson(source: Source, mean: Scalar) -> Scalar:
    fault(s.less(mean, 0), "this raises ValueError")
    return s.poisson(mean, _draw(source, "poisson", mean))


def _scaled(rule: Callable[..., Scalar]) -> Callable[..., Scalar]:
    return lambda source, *given: rule(source, *given[:-1]) * given[-1]


_gamma = _scaled(partial(_tabulated, "standard_gamma"))
_NUMPY: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(
        ("random", "random_sample"), lambda g, size=None: _sized(_uniform, g, size, 0.0, 1.0)
    ),
    "rand": lambda g, *size: _sized(_uniform, g, size or None, 0.0, 1.0),
    "uniform": lambda g, low=0.0, high=1.0, size=None: _sized(_uniform, g, size, low, high),
    "standard_normal": lambda g, size=None: _sized(_normal, g, size, 0.0, 1.0),
    "randn": lambda g, *size: _sized(_normal, g, size or None, 0.0, 1.0),
    "normal": lambda g, loc=0.0, scale=1.0, size=None: _sized(_normal, g, size, loc, scale),
    "lognormal": lambda g, mean=0.0, sigma=1.0, size=None: _sized(
        lambda *given: s.exp(_normal(*given)), g, size, mean, sigma
    ),
    "standard_exponential": lambda g, size=None: _sized(_exponential, g, size),
    "exponential": lambda g, scale=1.0, size=None: _sized(_scaled(_exponential), g, size, scale),
    "weibull": lambda g, a, size=None: _sized(
        lambda own, shape: s.power(_exponential(own), s.divide(1, shape)), g, size, a
    ),
    "laplace": lambda g, loc=0.0, scale=1.0, size=None: _sized(_laplace, g, size, loc, scale),
    "triangular": lambda g, left, mode, right, size=None: _sized(
        _triangular, g, size, left, mode, right
    ),
    "gamma": lambda g, shape, scale=1.0, size=None: _sized(_gamma, g, size, shape, scale),
    "beta": lambda g, a, b, size=None: _sized(partial(_tabulated, "beta"), g, size, a, b),
    "standard_t": lambda g, df, size=None: _sized(partial(_tabulated, "standard_t"), g, size, df),
    "poisson": lambda g, lam=1.0, size=None: _sized(_poisson, g, size, lam),
    "binomial": lambda g, n, p, size=None: _sized(_binomial, g, size, n, p),
    **dict.fromkeys(("integers", "randint"), _integers),
    "choice": _choice,
    "multivariate_normal": _multivariate_normal,
}
_PYTHON: dict[str, Callable[..., Any]] = {
    "random": lambda g: _draw(g, "random"),
    "uniform": _uniform,
    "gauss": lambda g, mu=0.0, sigma=1.0: _normal(g, mu, sigma, "gauss"),
    "normalvariate": lambda g, mu=0.0, sigma=1.0: _normal(g, mu, sigma, "normalvariate"),
    "lognormvariate": lambda g, mu, sigma: s.exp(_normal(g, mu, sigma, "normalvariate")),
    "expovariate": lambda g, lambd: _exponential(g, "random") / lambd,
    "randint": lambda g, a, b: _between(g, a, b + 1),
    "randrange": lambda g, start, stop=None: _integers(g, start, stop),
    "choice": lambda g, seq: get_item(seq, _between(g, 0, length(seq))),
    "choices": lambda g, population, weights=None, *, k=1: new_list(
        get_item(population, _weighted(g, weights or (1,) * len(items_of(population))))
        for _ in range(to_real(k))
    ),
}


def method(name: str, generator: Generator, *arguments: Any, **keywords: Any) -> Any:
    source, seeded = generator.source, FLOW.get().seeded
    if name == "seed":
        seeded[source] = _from_seed(source.library, *arguments).source
        return None
    rule = (_PYTHON if source.library == "python" else _NUMPY).get(name)
    if rule is None:
        raise Refusal(f"there is no rule for a random generator's {name}")
    return rule(seeded.get(source, source), *arguments, **keywords)


def _from_seed(library: Any, seed: Any = None) -> Generator:
    if seed is not SEED:
        raise Refusal("a random generator is made or seeded here, and not from the episode's seed")
    flow = FLOW.get()
    flow.clock += 1
    return Generator(Source(library, "seed", flow.clock))


RULES: dict[Any, Callable[..., Any]] = {
    np.random.default_rng: partial(_from_seed, "generator"),
    np.random.RandomState: partial(_from_seed, "legacy"),
    np.random.seed: partial(method, "seed", Generator(Source("legacy", "global"))),
    random.Random: partial(_from_seed, "python"),
    seeding.np_random: lambda seed=None: (_from_seed("generator", seed), seed),
}
