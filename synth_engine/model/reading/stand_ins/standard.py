"""Functions of Python's own library. An iterator is a list, which `next` uses up."""

from __future__ import annotations

from typing import Any

import numpy as np


def next(iterator: Any, *default: Any) -> Any:
    if len(iterator):
        return iterator.pop(0)
    if not default:
        raise StopIteration
    return default[0]


def filter(function: Any, iterable: Any) -> Any:
    return [item for item in iterable if (item if function is None else function(item))]


def accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Any:
    found = [] if initial is None else [initial]
    for item in iterable:
        found.append((func(found[-1], item) if func else found[-1] + item) if found else item)
    return found


def starmap(function: Any, iterable: Any) -> Any:
    return [function(*arguments) for arguments in iterable]


def itemgetter(*keys: Any) -> Any:
    return lambda thing: thing[keys[0]] if len(keys) == 1 else tuple(thing[key] for key in keys)


def attrgetter(name: str) -> Any:
    return lambda thing: getattr(thing, name)


def mean(data: Any) -> Any:
    return np.mean(data)


def fmean(data: Any) -> Any:
    return np.mean(data)


def median(data: Any) -> Any:
    return np.median(data)


def variance(data: Any) -> Any:
    return np.var(data, ddof=1)


def pvariance(data: Any) -> Any:
    return np.var(data)


def stdev(data: Any) -> Any:
    return np.std(data, ddof=1)


def pstdev(data: Any) -> Any:
    return np.std(data)
