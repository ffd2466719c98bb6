"""What a stand-in may ask of the reader, which has a rule for each of these."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def item_of(thing: Any, key: Any) -> Any:
    """The real object's item, mirrored as its attributes are."""
    return thing[key]


def run_on(thing: Any, function: Callable[[Any], Any]) -> Any:
    """Really run a function on the real object, which must be the same in every episode."""
    return function(thing)


def not_known(cause: str) -> float:
    """A number that refuses the model if anything depends on it."""
    return float("nan")


def normal_share(x: Any) -> Any:
    """The standard normal distribution function, of a number or an array."""
    from scipy.special import ndtr

    return ndtr(x)
