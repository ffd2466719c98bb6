"""SciPy's special functions, linear algebra and filters, and the error function of `math`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from synth_engine.model.reading.stand_ins.asking import normal_share


def ndtr(x: Any) -> Any:
    return normal_share(x)


def erf(x: Any) -> Any:
    return 1 - erfc(x)


def erfc(x: Any) -> Any:
    return 2 * normal_share(np.multiply(x, -math.sqrt(2)))


def expit(x: Any) -> Any:
    return 1 / (1 + np.exp(np.negative(x)))


def logit(x: Any) -> Any:
    return np.log(np.divide(x, np.subtract(1, x)))


def softmax(x: Any) -> Any:
    weights = np.exp(x - np.max(x))
    return weights / np.sum(weights)


def logsumexp(a: Any) -> Any:
    return np.max(a) + np.log(np.sum(np.exp(a - np.max(a))))


def norm(a: Any, ord: Any = None, axis: Any = None) -> Any:
    return np.linalg.norm(a, ord, axis)


def solve(a: Any, b: Any, assume_a: Any = None) -> Any:
    return np.linalg.solve(a, b)


def inv(a: Any) -> Any:
    return np.linalg.inv(a)


def det(a: Any) -> Any:
    return np.linalg.det(a)


def lfilter(b: Any, a: Any, x: Any, zi: Any = None) -> Any:
    size = max(len(a), len(b))
    forward, back = (np.pad(np.divide(own, a[0]), (0, size - len(own))) for own in (b, a))
    held, found = np.zeros(size - 1) if zi is None else zi, []
    for value in x:
        ahead = np.append(held, 0.0) + forward * value
        found.append(ahead[0])
        held = (ahead - back * ahead[0])[1:]
    return np.array(found) if zi is None else (np.array(found), held)
