"""Python's operators on the reader's values."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from synth_engine.model.model import Refusal
from synth_engine.model.reading import scalars as s
from synth_engine.model.reading.conversions import (
    Varies,
    are_tables,
    data_of,
    elementwise,
    from_data,
    is_sequence,
    items_of,
    natively,
    to_real,
    truth_of,
    unusable,
)
from synth_engine.model.reading.flow import (
    call,
    each,
    each_content,
    fault,
    is_static,
    is_unknown,
    pin,
    read,
    unknown,
    usual_value,
)
from synth_engine.model.reading.scalars import Scalar, Symbol, is_scalar, kind_of
from synth_engine.model.reading.values import (
    FLOW,
    Container,
    Instance,
    Method,
    Raised,
    Selection,
    Tensor,
    new_list,
)

_BITS = 12


def power(base: Scalar, exponent: Scalar) -> Scalar:
    # A whole exponent is a few multiplications, which is worth more than being able to vary it.
    if is_static(exponent) and float(usual_value(exponent)).is_integer():
        exponent = pin(exponent)
    return s.power(base, exponent)


def _divide(a: Scalar, b: Scalar) -> Scalar:
    if any(issubclass(ZeroDivisionError, kinds) for kinds in FLOW.get().caught):
        fault(s.equal(b, 0), "this divides by zero, and the exception is caught")
    return s.divide(a, b)


def _binary_digits(number: Scalar) -> list[Scalar]:
    fault(s.logical_or(number < 0, number >= 2**_BITS), f"this has over {_BITS} binary digits")
    halves = [s.floor_divide(number, 2**place) for place in range(_BITS + 1)]
    return [s.less(2 * high, low) for low, high in pairwise(halves)]


def _bitwise(name: str, on_truths: Callable[..., Scalar]) -> Callable[..., Scalar]:
    def function(*values: Scalar) -> Scalar:
        if all(kind_of(value) is bool for value in values):
            return on_truths(*values)
        if name == "invert":
            return -values[0] - 1
        if not any(isinstance(pin(value), Symbol) for value in values):
            return natively(getattr(operator, name), *values)
        digits = zip(*map(_binary_digits, values), strict=True)
        return sum(on_truths(*pair) * 2**place for place, pair in enumerate(digits))

    return function


def not_equal(a: Scalar, b: Scalar) -> Scalar:
    return s.logical_not(s.equal(a, b))


def logical_xor(a: Scalar, b: Scalar) -> Scalar:
    return s.where(a, s.logical_not(b), s.truth(b))


# By the name of the special method, without its underscores.
ON_SCALARS: dict[str, Callable[..., Scalar]] = {
    "add": s.add,
    "sub": s.subtract,
    "mul": s.multiply,
    "truediv": _divide,
    "floordiv": s.floor_divide,
    "mod": s.remainder,
    "pow": power,
    "and": _bitwise("and_", s.logical_and),
    "or": _bitwise("or_", s.logical_or),
    "xor": _bitwise("xor", logical_xor),
    "invert": _bitwise("invert", s.logical_not),
    "lshift": lambda a, b: a * s.rint(power(2, b)),
    "rshift": lambda a, b: s.floor_divide(a, s.rint(power(2, b))),
    "neg": s.negative,
    "pos": lambda a: a,
    "abs": s.absolute,
    "lt": s.less,
    "le": s.less_equal,
    "gt": lambda a, b: s.less(b, a),
    "ge": lambda a, b: s.less_equal(b, a),
    "eq": s.equal,
    "ne": not_equal,
}
NAMES: dict[type[ast.AST], str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Mod: "mod"},
    **{ast.FloorDiv: "floordiv", ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and"},
    **{ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert", ast.Lt: "lt", ast.LtE: "le"},
    **{ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne"},
}


def operate(name: str, *values: Any) -> Any:
    if name != "matmul" and all(map(is_scalar, values)):
        return ON_SCALARS[name](*values)
    return each_content(partial(_operate, name), *values)


def _operate(name: str, *values: Any) -> Any:
    first, last = values[0], values[-1]
    if special := _special_method(first, name):
        return call(special, *values)
    if special := _special_method(last, f"r{name}"):
        return call(special, last, first)
    if are_tables(values):
        return natively(getattr(operator, f"__{name}__"), *values)
    if name == "matmul":
        return from_data(np.matmul(*map(data_of, values)))
    if all(map(is_scalar, values)) or any(map(_is_array, values)):
        return elementwise(ON_SCALARS[name], *values)
    if name in ("eq", "ne"):
        return equals(first, last) if name == "eq" else s.logical_not(equals(first, last))
    if any(value is None for value in values):
        raise Raised(TypeError)
    if name == "add" and is_sequence(first) and is_sequence(last):
        # The front of a long history need not be looked at.
        front = read(first.cell) if isinstance(first, Container) else first
        return _like(first, [*front, *items_of(last)])
    if name in ("lt", "le", "gt", "ge") and is_sequence(first) and is_sequence(last):
        left, right = items_of(first), items_of(last)
        holds = ON_SCALARS[name](len(left), len(right))
        for pair in reversed(list(zip(left, right, strict=False))):
            holds = s.where(truth_of(operate("eq", *pair)), holds, truth_of(operate(name, *pair)))
        return holds
    if name == "mul" and (is_sequence(first) or is_sequence(last)):
        items, times = values if is_sequence(first) else values[::-1]
        return _like(items, list(items_of(items)) * to_real(times))
    if name == "or" and isinstance(first, Container):
        joined = call(Method(first, "copy"))
        call(Method(joined, "update"), last)
        return joined
    try:
        return natively(getattr(operator, f"__{name}__"), *values)
    except Varies:
        if any(isinstance(value, str) for value in values):
            return unknown("text that varies is used")
        raise unusable(first if not is_scalar(first) else last, "used with this operator") from None


def operate_in_place(name: str, target: Any, value: Any) -> Any:
    def apply(case: Any) -> Any:
        if isinstance(case, Tensor):
            case.write(case.places, data_of(operate(name, case, value)))
        elif isinstance(case, Container) and name in ("add", "or"):
            call(Method(case, "extend" if name == "add" else "update"), value)
        elif special := _special_method(case, f"i{name}"):
            return call(special, case, value)
        else:
            return operate(name, case, value)
        return case

    return each(apply, target)


def _is_array(value: Any) -> bool:
    is_like_one = isinstance(value, Instance) and hasattr(value.cls, "__array__")
    return is_like_one or isinstance(value, Tensor | Selection)


def _special_method(value: Any, name: str) -> Any:
    if isinstance(value, Instance | tuple):
        method = getattr(getattr(value, "cls", type(value)), f"__{name}__", None)
        return method if hasattr(method, "__code__") else None
    return None


def _like(sequence: Any, items: list[Any]) -> Any:
    return tuple(items) if isinstance(sequence, tuple) else new_list(items)


def equals(a: Any, b: Any) -> Scalar:
    """`a == b` for values that are not both numbers or arrays."""
    if is_sequence(a) and is_sequence(b):
        left, right = items_of(a), items_of(b)
        if isinstance(a, tuple) != isinstance(b, tuple) or len(left) != len(right):
            return False
        return s.all_of(truth_of(operate("eq", *pair)) for pair in zip(left, right, strict=True))
    for value in (a, b):
        if is_unknown(value):
            return s.truth(value)
    if isinstance(a, Container) and isinstance(b, Container):
        return natively(operator.eq, a, b)
    return a == b


def is_identical(a: Any, b: Any) -> Scalar:
    def test(a: Any, b: Any) -> Scalar:
        if is_unknown(a) or is_unknown(b):
            return equals(a, b)
        if is_scalar(a) and is_scalar(b):
            return (kind_of(a) is bool) == (kind_of(b) is bool) and s.equal(a, b)
        return a is b

    return each(test, a, b)


def contains(collection: Any, item: Any) -> Scalar:
    def test(collection: Any, item: Any) -> Scalar:
        if is_unknown(collection):
            return s.truth(collection)
        if special := _special_method(collection, "contains"):
            return truth_of(call(special, collection, item))
        if isinstance(collection, str):
            return natively(operator.contains, collection, item)
        if isinstance(collection, range) and collection.step == 1 and isinstance(item, Symbol):
            inside = s.less_equal(collection.start, item), s.less(item, collection.stop)
            return s.all_of([*inside, s.equal(s.floor(item), item)])
        if isinstance(collection, Tensor):
            return s.any_of(data_of(operate("eq", collection, item)).flat)
        return s.any_of(truth_of(operate("eq", own, item)) for own in items_of(collection))

    return each_content(test, collection, item)


def compare(test: ast.cmpop, a: Any, b: Any) -> Any:
    match test:
        case ast.Is():
            return is_identical(a, b)
        case ast.IsNot():
            return s.logical_not(is_identical(a, b))
        case ast.In():
            return contains(b, a)
        case ast.NotIn():
            return s.logical_not(contains(b, a))
    if type(test) not in NAMES:
        raise Refusal("this comparison cannot be read")
    return operate(NAMES[type(test)], a, b)
