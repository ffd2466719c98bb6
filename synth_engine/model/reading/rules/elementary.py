"""Functions of single numbers, from `math` and as NumPy's ufuncs, in the model's few operations."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from synth_engine.model.reading import scalars as s
from synth_engine.model.reading.conversions import data_of, elementwise, kind_named, scalar_of
from synth_engine.model.reading.operators import ON_SCALARS, logical_xor, not_equal, power
from synth_engine.model.reading.scalars import Scalar
from synth_engine.model.reading.values import Tensor


def _sign(x: Scalar) -> Scalar:
    return s.cast(s.where(x > 0, 1, s.where(x < 0, -1, 0)), s.kind_of(x))


def _copy_sign(size: Scalar, sign: Scalar) -> Scalar:
    return s.cast(s.where(sign < 0, -s.absolute(size), s.absolute(size)), float)


def _cosine_of(sine: Scalar) -> Scalar:
    return s.sqrt((1 - sine) * (1 + sine))


def _hypot(*sides: Scalar) -> Scalar:
    return s.sqrt(sum(map(s.square, sides)))


def _is_nan(x: Scalar) -> Scalar:
    return not_equal(x, x)


def _is_infinite(x: Scalar) -> Scalar:
    return s.equal(s.absolute(x), math.inf)


def rounded(x: Scalar, digits: int = 0) -> Scalar:
    if s.kind_of(x) is not float and digits >= 0:
        return x
    return s.divide(s.rint(x * 10.0**digits), 10.0**digits)


def _as_it_came(function: Callable[[Scalar], Scalar]) -> Callable[[Scalar], Scalar]:
    """NumPy's `floor` of a float is a float."""
    return lambda x: s.cast(function(x), s.kind_of(x))


def _math_is_close(a: Any, b: Any, *, rel_tol: Scalar = 1e-9, abs_tol: Scalar = 0.0) -> Scalar:
    allowed = s.maximum(rel_tol * s.maximum(s.absolute(a), s.absolute(b)), abs_tol)
    return s.less_equal(s.absolute(a - b), allowed)


# By NumPy's name, and then `math`'s where it has the same meaning.
_SHARED: dict[str, Callable[..., Scalar]] = {
    "sin sin": s.sin,
    "cos cos": s.cos,
    "tan tan": lambda x: s.divide(s.sin(x), s.cos(x)),
    "tanh tanh": s.tanh,
    "sinh sinh": lambda x: (s.exp(x) - s.exp(-x)) / 2,
    "cosh cosh": lambda x: (s.exp(x) + s.exp(-x)) / 2,
    "arcsin asin": lambda x: s.arctan2(x, _cosine_of(x)),
    "arccos acos": lambda x: s.arctan2(_cosine_of(x), x),
    "arctan atan": lambda x: s.arctan2(x, 1.0),
    "arctan2 atan2": s.arctan2,
    "arcsinh asinh": lambda x: _copy_sign(s.log(s.absolute(x) + _hypot(x, 1.0)), x),
    "arccosh acosh": lambda x: s.log(x + s.sqrt(x * x - 1)),
    "arctanh atanh": lambda x: s.log(s.divide(1 + x, 1 - x)) / 2,
    "sqrt sqrt": s.sqrt,
    "cbrt cbrt": lambda x: _copy_sign(s.power(s.absolute(x), 1 / 3), x),
    "exp exp": s.exp,
    "exp2 exp2": lambda x: s.exp(x * math.log(2)),
    "expm1 expm1": lambda x: s.exp(x) - 1,
    "log": s.log,
    "log1p log1p": lambda x: s.log(1 + x),
    "log2 log2": lambda x: s.log(x) / math.log(2),
    "log10 log10": lambda x: s.log(x) / math.log(10),
    "logaddexp": lambda a, b: s.maximum(a, b) + s.log(1 + s.exp(-s.absolute(a - b))),
    "hypot": _hypot,
    "fabs fabs": lambda x: s.cast(s.absolute(x), float),
    "absolute": s.absolute,
    "sign": _sign,
    "copysign copysign": _copy_sign,
    "heaviside": lambda x, at_zero: s.where(x > 0, 1.0, s.where(x < 0, 0.0, at_zero)),
    "fmod fmod": lambda a, b: a - b * s.cast(s.divide(a, b), int),
    "deg2rad radians": lambda x: x * (math.pi / 180),
    "radians": lambda x: x * (math.pi / 180),
    "rad2deg degrees": lambda x: x * (180 / math.pi),
    "degrees": lambda x: x * (180 / math.pi),
    "isnan isnan": _is_nan,
    "isinf isinf": _is_infinite,
    "isfinite isfinite": lambda x: s.less(s.absolute(x), math.inf),
    "floor": _as_it_came(s.floor),
    "ceil": _as_it_came(s.ceil),
    "rint": _as_it_came(s.rint),
    "trunc": _as_it_came(partial(s.cast, kind=int)),
    "square": s.square,
    "reciprocal": lambda x: s.divide(1, x),
    "float_power pow": lambda a, b: s.cast(power(a, b), float),
    **dict.fromkeys(("minimum", "fmin"), s.minimum),
    **dict.fromkeys(("maximum", "fmax"), s.maximum),
    "logical_and": s.logical_and,
    "logical_or": s.logical_or,
    "logical_not": s.logical_not,
    "logical_xor": logical_xor,
}
_OPERATORS = {
    **{"add": "add", "subtract": "sub", "multiply": "mul", "divide": "truediv", "power": "pow"},
    **{"floor_divide": "floordiv", "remainder": "mod", "negative": "neg", "less": "lt"},
    **{"less_equal": "le", "greater": "gt", "greater_equal": "ge", "equal": "eq"},
    **{"not_equal": "ne", "bitwise_and": "and", "bitwise_or": "or", "invert": "invert"},
    **{"bitwise_xor": "xor", "positive": "pos"},
}


def into(out: Tensor | None, result: Any) -> Any:
    """As NumPy's `out` argument has it."""
    if out is None:
        return result
    out.write(out.places, data_of(result))
    return out


def _ufunc(function: Callable[..., Scalar], arity: int) -> Callable[..., Any]:
    def rule(*values: Any, out: Tensor | None = None, dtype: Any = None) -> Any:
        result = elementwise(function, *values[:arity])
        if kind := kind_named(dtype):
            result = elementwise(partial(s.cast, kind=kind), result)
        return into(values[arity] if len(values) > arity else out, result)

    return rule


def _on_numbers(function: Callable[..., Scalar]) -> Callable[..., Scalar]:
    return lambda *values, **named: function(*map(scalar_of, values), **named)


def _rules() -> dict[Any, Callable[..., Any]]:
    rules: dict[Any, Callable[..., Any]] = {}
    functions = _SHARED | {name: ON_SCALARS[own] for name, own in _OPERATORS.items()}
    for names, function in functions.items():
        ufunc, *others = names.split()
        rules[getattr(np, ufunc)] = _ufunc(function, getattr(np, ufunc).nin)
        rules |= {getattr(math, name): _on_numbers(function) for name in others}
    only_math: dict[Any, Callable[..., Scalar]] = {
        math.floor: s.floor,
        math.ceil: s.ceil,
        math.trunc: partial(s.cast, kind=int),
        math.hypot: _hypot,
        math.log: lambda x, base=None: s.log(x) if base is None else s.log(x) / s.log(base),
        math.isclose: _math_is_close,
        math.remainder: lambda a, b: a - b * s.rint(s.divide(a, b)),
    }
    rules |= {function: _on_numbers(rule) for function, rule in only_math.items()}
    rules[math.dist] = lambda a, b: _hypot(*(data_of(a) - data_of(b)))
    rules[math.fsum] = lambda values: sum(data_of(values), 0.0)
    rules[math.prod] = lambda values: reduce(s.multiply, data_of(values), 1)
    return rules


RULES = _rules()
