"""What the functions and methods that have no readable source do to the reader's values."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from synth_engine.model.reading.rules import (
    arrays,
    containers,
    elementary,
    libraries,
    linear_algebra,
    python,
    randomness,
)
from synth_engine.model.reading.values import Container, Generator

_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    function: rule
    for module in (arrays, elementary, libraries, linear_algebra, python, randomness)
    for function, rule in module.RULES.items()
}


_WITH_EFFECTS = {np.copyto, setattr, object.__setattr__}
_PURE = {key for own in (arrays, elementary, linear_algebra, python) for key in own.RULES}


def is_pure(function: Any) -> bool:
    """Whether its rule neither stores nor draws."""
    return function in _PURE and function not in _WITH_EFFECTS


def for_function(function: Any) -> Callable[..., Any] | None:
    return _FUNCTIONS.get(function) if isinstance(function, Hashable) else None


def for_method(owner: Any, name: str) -> Callable[..., Any]:
    """A rule that takes the owner first."""
    if isinstance(owner, Generator):
        return partial(randomness.method, name)
    if isinstance(owner, Container | tuple):
        return containers.method(owner, name)
    return arrays.method(name)
