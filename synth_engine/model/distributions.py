"""For each call that is made of a real generator: the standard draw that its result stands for."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from synth_engine.arrays import Array

# Tables of quantiles cover normal draws up to this size.
NORMAL_REACH = 6.0
FURTHER = "further"
_NORMALS = np.linspace(-NORMAL_REACH, NORMAL_REACH, 1025)


class Method(NamedTuple):
    kind: Literal["uniform", "normal"]
    # Takes a real generator and the draw's arguments, and advances it as the real call does. If it
    # gives a list, the rest of that is for the draws of `FURTHER` that follow.
    replay: Callable[..., Any]


@lru_cache(maxsize=32)
def quantile_table(method: str, shape: tuple[float, ...]) -> Array:
    """The distribution's values at the quantiles of evenly spaced normal draws."""
    from scipy import special

    inverse = {
        "standard_gamma": special.gammaincinv,
        "beta": special.betaincinv,
        "standard_t": special.stdtrit,
    }
    return np.asarray(inverse[method](*shape, special.ndtr(_NORMALS)))


def _tabulated(method: str, generator: Any, *shape: float) -> float:
    drawn = getattr(generator, method)(*shape)
    return float(np.interp(drawn, quantile_table(method, shape), _NORMALS))


def _below(generator: Any, count: float) -> float:
    name = next(name for name in ("integers", "randrange", "randint") if hasattr(generator, name))
    return float(getattr(generator, name)(int(count)) + 0.5) / count


def _middle(cumulative: Callable[[int], float], count: int) -> float:
    """The middle of the share that a discrete distribution gives to this count."""
    return float((cumulative(count - 1) if count else 0.0) + cumulative(count)) / 2


def _poisson(generator: Any, mean: float) -> float:
    from scipy.special import ndtri, pdtr

    return float(ndtri(_middle(lambda count: pdtr(count, mean), generator.poisson(mean))))


def _binomial(generator: Any, trials: float, chance: float) -> float:
    from scipy.special import bdtr

    drawn = generator.binomial(int(trials), chance)
    return _middle(lambda count: bdtr(count, int(trials), chance), drawn)


def _large_binomial(generator: Any, trials: float, chance: float) -> float:
    from scipy.special import ndtri

    return float(ndtri(_binomial(generator, trials, chance)))


def _geometric(generator: Any, chance: float) -> float:
    return _middle(lambda count: 1 - (1 - chance) ** count, generator.geometric(chance))


def _order(generator: Any, count: float, wanted: float = -1) -> list[float]:
    """Keys that sort the places as the real shuffle, or choice of so many, does."""
    places, size = list(range(int(count))), int(wanted)
    if size < 0:
        generator.shuffle(places)
    else:
        is_pythons = hasattr(generator, "getrandbits")
        first = (
            generator.sample(places, size) if is_pythons else generator.choice(places, size, False)
        )
        places = [*first, *(at for at in places if at not in first)]
    return ((np.argsort(places) + 0.5) / count).tolist()


METHODS = {
    "random": Method("uniform", lambda generator: generator.random()),
    "normal": Method("normal", lambda generator: generator.standard_normal()),
    "gauss": Method("normal", lambda generator: generator.gauss(0.0, 1.0)),
    "normalvariate": Method("normal", lambda generator: generator.normalvariate(0.0, 1.0)),
    "exponential": Method("uniform", lambda own: -math.expm1(-own.standard_exponential())),
    "below": Method("uniform", _below),
    "poisson": Method("normal", _poisson),
    "binomial": Method("uniform", _binomial),
    "large_binomial": Method("normal", _large_binomial),
    "geometric": Method("uniform", _geometric),
    "order": Method("uniform", _order),
    FURTHER: Method("uniform", lambda _: math.nan),
    **{
        name: Method("normal", partial(_tabulated, name))
        for name in ("standard_gamma", "beta", "standard_t")
    },
}
