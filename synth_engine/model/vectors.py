"""A model's operations, and its random draws, as vector instructions on float32 lanes."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from llvmlite import ir

from synth_engine.arrays import Array
from synth_engine.machine.elementary import approximate
from synth_engine.machine.lanes import Tracer, Vector

_INT = ir.IntType(32)
# Odd, and near 2³² over the golden ratio: its multiples are spread evenly.
_STRIDE = 0x9E3779B9
_RANDOM_BITS = 23
# Poisson counts are summed up to this mean, with so many terms. An expansion serves beyond it.
_SMALL_MEAN, _TERMS = 10.0, 30
_quantile, _share_below = np.vectorize(NormalDist().inv_cdf), np.vectorize(NormalDist().cdf)


class Vectors(Tracer):
    """The array namespace of `Code.run`. `memory` points to `tables`, one after another."""

    add, subtract, multiply = operator.add, operator.sub, operator.mul
    divide, negative = operator.truediv, operator.neg
    less, less_equal, equal = operator.lt, operator.le, operator.eq
    logical_and, logical_or = operator.and_, operator.or_

    def __init__(self, builder: Any, lanes: int, tables: Sequence[Array], memory: Any) -> None:
        super().__init__(builder, lanes)
        self._memory = memory
        self._offsets = dict(zip(map(id, tables), np.cumsum([0, *map(len, tables)]), strict=False))

    def constant(self, value: float) -> Vector:
        with np.errstate(over="ignore"):
            return Vector(self, self.lift(np.float32(value)))

    def square(self, a: Vector) -> Vector:
        return a * a

    def logical_not(self, a: Vector) -> Vector:
        return Vector(self, self.builder.not_(a.value))

    def take(self, table: Array, index: Vector) -> Vector:
        # In this order, NaN too gives a place in the table.
        place = self.minimum(self.where(index > 0.0, index, 0.0), len(table) - 1)
        builder = self.builder
        places = builder.fptosi(place.value, self.ints)
        start = builder.gep(self._memory, [_INT(int(self._offsets[id(table)]))])
        found = self.floats(ir.Undefined)
        for lane in map(_INT, range(self.lanes)):
            entry = builder.load(builder.gep(start, [builder.extract_element(places, lane)]))
            found = builder.insert_element(found, entry, lane)
        return Vector(self, found)

    def poisson(self, mean: Vector, normal: Vector) -> Vector:
        tail = self.exp(
            approximate(self.abs(normal), lambda z: np.log(_share_below(-z)), 0, 5.5, 9)
        )
        share = self.minimum(self.where(normal < 0.0, tail, 1.0 - tail), 1 - 1e-6)
        term = total = self.exp(-self.minimum(mean, _SMALL_MEAN))
        count = self.constant(0.0)
        for k in range(1, _TERMS):
            count = self.where(total < share, float(k), count)
            term = term * mean * (1 / k)
            total = total + term
        # The quantile's expansion in the mean's square root.
        root, square = self.sqrt(mean), normal * normal
        third = (square * (1 / 270) + 7 / 810) * square - 8 / 405
        rest = (third / root - normal * (square * (1 / 72) + 1 / 36)) / root
        large = self.floor(mean + root * normal + (square * (1 / 6) + 1 / 3) + rest)
        return self.where(mean < _SMALL_MEAN, count, self.maximum(large, 0.0))

    def draws(self, counter: Vector, kinds: Sequence[str]) -> tuple[list[Vector], Vector]:
        """Random numbers, as hashes of each lane's counter; and the counter for the next ones.

        The counter's bits are those of an integer.
        """
        builder, drawn = self.builder, []
        bits = builder.bitcast(counter.value, self.ints)
        for kind in kinds:
            mixed = bits = builder.add(bits, self._whole(_STRIDE))
            for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
                mixed = builder.xor(mixed, builder.lshr(mixed, self._whole(shift)))
                mixed = builder.mul(mixed, self._whole(factor))
            top = builder.lshr(mixed, self._whole(32 - _RANDOM_BITS))
            uniform = (Vector(self, builder.sitofp(top, self.floats)) + 0.5) * 2.0**-_RANDOM_BITS
            drawn.append(uniform if kind == "uniform" else self._normal(uniform))
        return drawn, Vector(self, builder.bitcast(bits, self.floats))

    def _whole(self, value: int) -> Any:
        return self.ints([int(np.uint32(value).view(np.int32))] * self.lanes)

    def _normal(self, uniform: Vector) -> Vector:
        """With `x = 2u − 1`, the quantile over `x` is smooth in the root of `−log(1 − x²)`."""

        def ratio(root: Array) -> Array:
            x = np.sqrt(-np.expm1(-root * root))
            return np.asarray(_quantile((1 + x) / 2) / x)

        root = self.sqrt(self.abs(self.log(4.0 * uniform * (1.0 - uniform))))
        centred = approximate(root * 0.5 - 1.0, lambda t: ratio(2 * t + 2), -1, 1, 10)
        return (2.0 * uniform - 1.0) * centred
