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
from synth_engine.model.distributions import FURTHER, METHODS, NORMAL_REACH, quantile_table
from synth_engine.model.model import Refusal
from synth_engine.model.reading import scalars as s
from synth_engine.model.reading.conversions import data_of, from_data, items_of, length, to_real
from synth_engine.model.reading.flow import branch, call, fault, pin
from synth_engine.model.reading.items import choose, get_item, set_item
from synth_engine.model.reading.rules.arrays import order_of
from synth_engine.model.reading.scalars import Scalar, Symbol
from synth_engine.model.reading.values import FLOW, SEED, Generator, new_list

_MOST_DRAWS, _MOST_SHUFFLED = 2000, 32
# A count with a smaller mean is hardly ever above the few.
_FEW_TRIALS, _SMALL_MEAN = 30, 10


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
    count = pin(trials)
    if isinstance(count, Symbol) or count > _FEW_TRIALS:
        return _large_binomial(source, s.cast(count, int), chance)
    drawn = _draw(source, "binomial", count := int(count), chance)
    shares = (
        float(math.comb(count, k)) * s.power(chance, k) * s.power(1 - chance, count - k)
        for k in range(count)
    )
    return sum(s.less_equal(total, drawn) for total in accumulate(shares))


def _large_binomial(source: Source, trials: Scalar, chance: Scalar) -> Scalar:
    """The rarer outcome is counted: by its chances if it is rare, and else by an expansion."""
    drawn, is_flipped = _draw(source, "large_binomial", trials, chance), s.less(0.5, chance)
    normal, rare = s.where(is_flipped, -drawn, drawn), s.minimum(chance, 1 - chance)
    mean, share, odds = trials * rare, s.normal_share(normal), s.divide(rare, 1 - rare)
    # `log(1 - rare)` would lose a small chance in single precision.
    log_of_other = s.where(rare < 0.01, -rare * (1 + rare * (1 / 2 + rare / 3)), s.log(1 - rare))
    term = total = s.exp(trials * log_of_other)
    few = 0
    for k in range(_FEW_TRIALS):
        few = s.where(s.less(total, share), k + 1, few)
        term = term * (trials - k) * odds * (1 / (k + 1))
        total = total + term
    spread, both, square = s.sqrt(mean * (1 - rare)), rare * (1 - rare), s.square(normal)
    skew = (2 * (1 + rare) + (1 - 2 * rare) * square) / 6
    rest = s.divide(normal * (14 * both - 2 - (1 + 2 * both) * square), 72 * spread)
    many = s.floor(mean + spread * normal + skew + rest)
    count = s.clip(s.where(s.less(mean, _SMALL_MEAN), few, many), 0, trials)
    return s.where(is_flipped, trials - count, count)


def _geometric(source: Source, chance: Scalar) -> Scalar:
    drawn = _draw(source, "geometric", chance)
    return s.floor(s.divide(s.log(1 - drawn), s.log(1 - chance))) + 1


def _negative_binomial(source: Source, count: Scalar, chance: Scalar) -> Scalar:
    return _poisson(source, _gamma(source, count, s.divide(1 - chance, chance)))


def _multinomial(source: Source, n: Scalar, pvals: Any) -> Any:
    counts, left = [], 1.0
    for chance in data_of(pvals)[:-1]:
        share = s.clip(s.divide(chance, left), 0.0, 1.0)
        draw = partial(_binomial, source, n, share)
        counts.append(branch(s.less(0, n), draw, lambda: 0))
        n, left = n - counts[-1], left - chance
    return from_data(np.array([*counts, n], object), int)


def _dirichlet(source: Source, alpha: Any) -> Any:
    weights = data_of(_sized(_gamma, source, None, alpha, 1.0))
    return from_data(weights * s.divide(1, sum(weights)))


def _shuffled(source: Source, items: Any, wanted: Any = None) -> list[Any]:
    """The items in a random order, or the first few of them."""
    options = range(to_real(items)) if s.is_scalar(items) else items_of(items)
    if len(options) > _MOST_SHUFFLED:
        raise Refusal(f"this shuffles over {_MOST_SHUFFLED} items")
    if len(options) < 2:
        return list(options)
    size = None if wanted is None else to_real(wanted)
    keys = [_draw(source, "order", len(options), -1 if size is None else size)]
    keys += [_draw(source, FURTHER) for _ in options[1:]]
    return [choose(list(options), at) for at in order_of(keys)[:size]]


def _shuffle(source: Source, x: Any) -> None:
    set_item(x, slice(None), tuple(_shuffled(source, x)))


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
    if not replace and size is not None:
        if p is not None:
            raise Refusal("there is no rule for a weighted choice without replacement")
        return call(np.array, tuple(_shuffled(source, a, size)))
    count = a if s.is_scalar(a) else length(a)
    pick = partial(_between, low=0, high=count) if p is None else partial(_weighted, weights=p)
    places = _sized(pick, source, size)
    if s.is_scalar(a):
        return places
    return get_item(a if size is None else from_data(data_of(a)), places)


def _multivariate_normal(source: Source, mean: Any, cov: Any, size: Any = None) -> Any:
    if size is not None:
        rows = [_multivariate_normal(source, mean, cov) for _ in range(to_real(size))]
        return call(np.array, tuple(rows))
    left, values, right = np.linalg.svd(np.asarray(to_real(cov), np.float64))
    factor = (left if source.library == "generator" else right.T) * np.sqrt(values)
    drawn = data_of(_sized(_normal, source, len(values), 0.0, 1.0))
    return from_data(data_of(mean) + factor.astype(object) @ drawn)


def _poisson(source: Source, mean: Scalar) -> Scalar:
    fault(s.less(mean, 0), "this raises ValueError")
    return s.poisson(mean, _draw(source, "poisson", mean))


def _scaled(rule: Callable[..., Scalar]) -> Callable[..., Scalar]:
    return lambda source, *given: rule(source, *given[:-1]) * given[-1]


def _gumbel(source: Source, middle: Scalar, scale: Scalar) -> Scalar:
    return middle - scale * s.log(_exponential(source, "random"))


def _logistic(source: Source, middle: Scalar, scale: Scalar) -> Scalar:
    drawn = _draw(source, "random")
    return middle + scale * s.log(drawn / (1 - drawn))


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
    "standard_gamma": lambda g, shape, size=None: _sized(_gamma, g, size, shape, 1.0),
    "chisquare": lambda g, df, size=None: _sized(lambda own, k: _gamma(own, k / 2, 2), g, size, df),
    "rayleigh": lambda g, scale=1.0, size=None: _sized(
        _scaled(lambda own: s.sqrt(2 * _exponential(own))), g, size, scale
    ),
    "pareto": lambda g, a, size=None: _sized(
        lambda own, shape: s.exp(_exponential(own) / shape) - 1, g, size, a
    ),
    "gumbel": lambda g, loc=0.0, scale=1.0, size=None: _sized(_gumbel, g, size, loc, scale),
    "logistic": lambda g, loc=0.0, scale=1.0, size=None: _sized(_logistic, g, size, loc, scale),
    "geometric": lambda g, p, size=None: _sized(_geometric, g, size, p),
    "negative_binomial": lambda g, n, p, size=None: _sized(_negative_binomial, g, size, n, p),
    "multinomial": _multinomial,
    "dirichlet": _dirichlet,
    "permutation": lambda g, x: call(np.array, tuple(_shuffled(g, x))),
    "shuffle": _shuffle,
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
    "triangular": lambda g, low=0.0, high=1.0, mode=None: _triangular(
        g, low, (low + high) / 2 if mode is None else mode, high
    ),
    "sample": lambda g, population, k: new_list(_shuffled(g, population, k)),
    "shuffle": _shuffle,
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
