"""A hint to the processor, for loops that know which memory they will read next."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` of a contiguous array. An index out of bounds is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        word = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", fnty=shape)
        # For reading, into every level of cache, as data.
        builder.call(hint, [address, word(0), word(3), word(1)])

    return types.void(array, types.int64), generate


prefetch: Any = intrinsic(_prefetch)
