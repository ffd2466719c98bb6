"""Explicit SIMD for Numba kernels.

A *register* is `LANES` float32 values, one per row or episode. A function decorated with `traced`
is ordinary Python over an array namespace. When a kernel that calls it is compiled, it runs once
and emits vector instructions in place of the call. So a primitive or a model is written once,
for NumPy and the kernels alike, and its speed does not rest on an auto-vectoriser.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model

from synth_engine.arrays import Array
from synth_engine.machine import elementary

LANES = 64

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS = ir.VectorType(_FLOAT, LANES)
_CACHE_LINE = 64
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127


def registers(*shape: int) -> Array:
    """Zeroed registers. They start on a cache line: straddling two would halve their speed."""
    size = math.prod(shape) * LANES
    spare = np.zeros(size + _CACHE_LINE // 4, np.float32)
    start = -spare.ctypes.data % _CACHE_LINE // 4
    return spare[start : start + size].reshape(*shape, LANES)


class _RegisterType(types.Type):
    def __init__(self) -> None:
        super().__init__("Register")


@register_model(_RegisterType)
class _RegisterModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


REGISTER = _RegisterType()


def _arithmetic(instruction: str, swapped: bool = False) -> Callable[[Vector, Any], Vector]:
    def method(self: Vector, other: Any) -> Vector:
        pair = self.value, self.xp.lift(other)
        emit = getattr(self.xp.builder, instruction)
        return Vector(self.xp, emit(*(pair[::-1] if swapped else pair), flags=["contract"]))

    return method


def _comparison(operator: str) -> Callable[[Vector, Any], Any]:
    def method(self: Vector, other: Any) -> Vector:
        mask = self.xp.builder.fcmp_ordered(operator, self.value, self.xp.lift(other))
        return Vector(self.xp, mask)

    return method


class Vector:
    """A register's value, or a comparison's mask, during tracing."""

    def __init__(self, xp: Tracer, value: Any) -> None:
        self.xp, self.value = xp, value

    __add__ = __radd__ = _arithmetic("fadd")
    __mul__ = __rmul__ = _arithmetic("fmul")
    __sub__, __rsub__ = _arithmetic("fsub"), _arithmetic("fsub", swapped=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv"), _arithmetic("fdiv", swapped=True)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__ = _comparison("==")

    def __bool__(self) -> bool:
        raise TypeError("A vector has no one truth value. Choose with `xp.where`.")

    def __neg__(self) -> Vector:
        return Vector(self.xp, self.xp.builder.fneg(self.value))

    def __and__(self, other: Vector) -> Vector:
        return Vector(self.xp, self.xp.builder.and_(self.value, other.value))

    def __or__(self, other: Vector) -> Vector:
        return Vector(self.xp, self.xp.builder.or_(self.value, other.value))


class Memory:
    """A C-ordered float32 array during tracing, indexed by register whatever its shape."""

    def __init__(self, xp: Tracer, data: Any) -> None:
        self.xp, self.data = xp, xp.builder.bitcast(data, _FLOATS.as_pointer())

    def _address(self, index: Any) -> Any:
        builder = self.xp.builder
        register = builder.gep(self.data, [_INT(index) if isinstance(index, int) else index])
        return builder.bitcast(register, self.xp.floats.as_pointer())

    def __getitem__(self, index: Any) -> Vector:
        return Vector(self.xp, self.xp.builder.load(self._address(index), align=4))

    def __setitem__(self, index: Any, value: Any) -> None:
        self.xp.builder.store(self.xp.lift(value), self._address(index), align=4)


class Tracer:
    """The part of NumPy's namespace that traced functions may use."""

    sin, cos, tanh = elementary.sin, elementary.cos, elementary.tanh
    exp, log, arctan2 = elementary.exp, elementary.log, elementary.arctan2

    def __init__(self, builder: Any, lanes: int = LANES) -> None:
        """With fewer `lanes`, a vector is only the first part of each register."""
        self.builder, self.lanes = builder, lanes
        self.floats, self.ints = ir.VectorType(_FLOAT, lanes), ir.VectorType(_INT, lanes)

    def lift(self, value: Any) -> Any:
        return (
            value.value if isinstance(value, Vector) else self.floats([float(value)] * self.lanes)
        )

    def _call(self, name: str, result: Any, *arguments: Any, **flags: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(
            self.builder.module, kind, f"llvm.{name}.v{self.lanes}f32"
        )
        return self.builder.call(function, arguments, **flags)

    def abs(self, a: Vector) -> Vector:
        return Vector(self, self._call("fabs", self.floats, a.value))

    def sqrt(self, a: Vector) -> Vector:
        return Vector(self, self._call("sqrt", self.floats, a.value))

    def rint(self, a: Vector) -> Vector:
        return Vector(self, self._call("rint", self.floats, a.value))

    def floor(self, a: Vector) -> Vector:
        return Vector(self, self._call("floor", self.floats, a.value))

    def zeros_like(self, a: Vector) -> Vector:
        return Vector(self, self.lift(0.0))

    def where(self, mask: Vector, a: Any, b: Any) -> Vector:
        return Vector(self, self.builder.select(mask.value, self.lift(a), self.lift(b)))

    def minimum(self, a: Vector, b: Any) -> Vector:
        return self.where(a > b, b, a)

    def maximum(self, a: Vector, b: Any) -> Vector:
        return self.where(a < b, b, a)

    def clip(self, a: Vector, low: Any, high: Any) -> Vector:
        return self.minimum(self.maximum(a, low), high)

    def power_of_two(self, exponent: Vector) -> Vector:
        whole = self.builder.fptosi((exponent + _EXPONENT_BIAS).value, self.ints)
        bits = self.builder.shl(whole, self.ints([_MANTISSA_BITS] * self.lanes))
        return Vector(self, self.builder.bitcast(bits, self.floats))

    def exponent(self, positive: Vector) -> Vector:
        bits = self.builder.bitcast(positive.value, self.ints)
        whole = self.builder.lshr(bits, self.ints([_MANTISSA_BITS] * self.lanes))
        return Vector(self, self.builder.sitofp(whole, self.floats)) - _EXPONENT_BIAS

    def spread(self, scalar: Any) -> Vector:
        first = self.builder.insert_element(self.floats(ir.Undefined), scalar, _INT(0))
        return Vector(self, self.builder.shuffle_vector(first, first, self.ints([0] * self.lanes)))

    def total(self, a: Vector) -> Any:
        """The sum over lanes, as a scalar."""
        return self._call("vector.reduce.fadd", _FLOAT, _FLOAT(0), a.value, fastmath=["reassoc"])

    def switch(self, index: Any, cases: Sequence[Callable[[], None]]) -> None:
        """Run `cases[index]`, or nothing if there is no such case."""
        end = self.builder.append_basic_block()
        jump = self.builder.switch(index, end)
        for number, case in enumerate(cases):
            block = self.builder.append_basic_block()
            jump.add_case(index.type(number), block)
            self.builder.position_at_end(block)
            case()
            self.builder.branch(end)
        self.builder.position_at_end(end)


def traced(result: Any = types.none) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make `function(xp, *arguments)` callable from kernels as `function(*arguments)`.

    Arrays arrive as `Memory`, floats and registers as `Vector`, and integers as opaque indices.
    `result` is `REGISTER`, `types.float32` for a `total`, or nothing.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        class Typing(AbstractTemplate):
            key = function

            def generic(self, arguments: Any, keywords: Any) -> Any:
                return signature(result, *map(types.unliteral, arguments))

        def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
            xp = Tracer(builder)

            def wrap(kind: Any, value: Any) -> Any:
                if isinstance(kind, types.Array):
                    return Memory(xp, context.make_array(kind)(context, builder, value).data)
                if isinstance(kind, types.Float):
                    return xp.spread(context.cast(builder, value, kind, types.float32))
                return Vector(xp, value) if kind == REGISTER else value

            given = function(xp, *map(wrap, call.args, values))
            if given is None:
                return context.get_dummy_value()
            return given.value if isinstance(given, Vector) else given

        infer_global(function, types.Function(Typing))
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return decorate


@traced(REGISTER)
def spread(xp: Tracer, value: Vector) -> Vector:
    return value


@traced(REGISTER)
def load(xp: Tracer, memory: Memory, index: Any) -> Vector:
    return memory[index]


@traced()
def store(xp: Tracer, memory: Memory, index: Any, value: Vector) -> None:
    memory[index] = value


@traced(REGISTER)
def multiply_add(xp: Tracer, a: Vector, b: Vector, c: Vector) -> Vector:
    return a * b + c


@traced()
def call_native(xp: Tracer, address: Any, *arrays: Memory) -> None:
    """Call a function that was compiled after the kernel, with the addresses of some arrays."""
    pointers = [array.data for array in arrays]
    kind = ir.FunctionType(ir.VoidType(), [pointer.type for pointer in pointers])
    xp.builder.call(xp.builder.inttoptr(address, kind.as_pointer()), pointers)


@traced(types.float32)
def total(xp: Tracer, value: Vector) -> Any:
    return xp.total(value)
