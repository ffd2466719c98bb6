"""The operations of a circuit, and what each means at a point. A truth is the number 0 or 1."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np


class Op(IntEnum):
    """`enclosing.enclose` tells the groups apart by their order."""

    # Rounded.
    ADD, SUB, MUL, DIV, SQUARE, SQRT, EXP, LOG, SIN, COS, TANH, ATAN2 = range(12)
    # Exact. SINGLE stores a number in single precision.
    NEG, ABS, FLOOR, ROUND, SINGLE, NAN_TO_ZERO, MIN, MAX = range(12, 20)
    # Truths.
    LESS, AT_MOST, EQUAL, AND, OR, NOT = range(20, 26)
    SELECT = 26
    # Leaves.
    CONSTANT, INPUT = 27, 28


def _floor(xp: Any, a: Any) -> Any:
    nearest = xp.rint(a)
    return xp.where(nearest > a, nearest - 1.0, nearest)


def _single(xp: Any, a: Any) -> Any:
    # The kernels' lanes hold single precision already.
    return np.float64(np.float32(a)) if xp is np else a


MEANINGS: dict[Op, Callable[..., Any]] = {
    Op.ADD: lambda xp, a, b, c: a + b,
    Op.SUB: lambda xp, a, b, c: a - b,
    Op.MUL: lambda xp, a, b, c: a * b,
    Op.DIV: lambda xp, a, b, c: a / b,
    Op.SQUARE: lambda xp, a, b, c: a * a,
    Op.SQRT: lambda xp, a, b, c: xp.sqrt(a),
    Op.EXP: lambda xp, a, b, c: xp.exp(a),
    Op.LOG: lambda xp, a, b, c: xp.log(a),
    Op.SIN: lambda xp, a, b, c: xp.sin(a),
    Op.COS: lambda xp, a, b, c: xp.cos(a),
    Op.TANH: lambda xp, a, b, c: xp.tanh(a),
    Op.ATAN2: lambda xp, a, b, c: xp.arctan2(a, b),
    Op.NEG: lambda xp, a, b, c: -a,
    Op.ABS: lambda xp, a, b, c: xp.abs(a),
    Op.FLOOR: lambda xp, a, b, c: _floor(xp, a),
    Op.ROUND: lambda xp, a, b, c: xp.rint(a),
    Op.SINGLE: lambda xp, a, b, c: _single(xp, a),
    Op.NAN_TO_ZERO: lambda xp, a, b, c: xp.where(a == a, a, 0.0),
    Op.MIN: lambda xp, a, b, c: xp.where(b < a, b, a),
    Op.MAX: lambda xp, a, b, c: xp.where(b > a, b, a),
    Op.LESS: lambda xp, a, b, c: xp.where(a < b, 1.0, 0.0),
    Op.AT_MOST: lambda xp, a, b, c: xp.where(a <= b, 1.0, 0.0),
    Op.EQUAL: lambda xp, a, b, c: xp.where(a == b, 1.0, 0.0),
    Op.AND: lambda xp, a, b, c: a * b,
    Op.OR: lambda xp, a, b, c: xp.where(b > a, b, a),
    Op.NOT: lambda xp, a, b, c: 1.0 - a,
    Op.SELECT: lambda xp, a, b, c: xp.where(a > 0.5, b, c),
}
