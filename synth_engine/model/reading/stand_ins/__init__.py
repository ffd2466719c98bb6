"""Plain Python that the reader reads in place of a library's functions and classes.

A function here has the name and the arguments of the real one, and raises `NotImplementedError` for
a use that it does not cover. A class here gives the methods of a real object, whose attributes it
reads as its own. No library is imported for this.
"""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

from synth_engine.model.reading.stand_ins import (
    arrays,
    curves,
    distributions,
    frames,
    integration,
    scientific,
    standard,
)
from synth_engine.model.reading.stand_ins.arrays import UfuncMethods as UfuncMethods

_FUNCTIONS: dict[str, ModuleType] = {
    **dict.fromkeys(("numpy", "numpy.linalg"), arrays),
    **dict.fromkeys(("builtins", "statistics", "itertools", "operator"), standard),
    **dict.fromkeys(("math", "scipy.special", "scipy.linalg", "scipy.signal"), scientific),
    "scipy.integrate": integration,
}
_CLASSES: dict[str, type] = {
    **{"RClass": arrays.Rows, "CClass": arrays.Columns, "vectorize": arrays.Vectorized},
    **dict.fromkeys(("PPoly", "BSpline", "UnivariateSpline"), curves.Spline),
    **{"interp1d": curves.Line, "RegularGridInterpolator": curves.Surface},
    **{"poly1d": curves.Falling, "Polynomial": curves.Rising},
    **{"rv_generic": distributions.Family, "rv_frozen": distributions.Frozen},
    **{"DataFrame": frames.DataFrame, "Series": frames.Series},
}


def for_function(function: Any) -> Any:
    name = getattr(function, "__name__", "")
    for library, module in _FUNCTIONS.items():
        found = getattr(module, name, None)
        if is_own(found) and getattr(sys.modules.get(library), name, None) is function:
            return found
    return None


def for_class(cls: type) -> type:
    """The class itself if none stands in for it."""
    names = (base.__name__ for base in cls.__mro__ if is_foreign(cls))
    return next((_CLASSES[name] for name in names if name in _CLASSES), cls)


def is_foreign(cls: type) -> bool:
    """Whether it is of a library whose source is not read."""
    return cls.__module__.partition(".")[0] in ("numpy", "scipy", "pandas")


def is_own(function: Any) -> bool:
    return str(getattr(function, "__module__", "")).startswith(__name__)
