"""What kernels share below the level of Python: pointers, vectors and cache lines."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_NAMED_TUPLE: Any = types.BaseNamedTuple
instruction: Callable[..., Any] = intrinsic  # Its callers leave out the first argument.


@instruction
def bare(typing: Any, value: Any) -> Any:
    """A contiguous array as a flat pointer, or a named tuple with its arrays so replaced.

    An array is nine numbers to numba, and handing them from step to step is slow to compile.
    """

    def kind_of(kind: Any) -> Any:
        if isinstance(kind, _NAMED_TUPLE):
            return types.BaseTuple.from_types(list(map(kind_of, kind)), kind.instance_class)
        if isinstance(kind, types.Array):
            assert kind.layout == "C"
            return types.CPointer(kind.dtype)
        return kind

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def convert(kind: Any, value: Any) -> Any:
            if isinstance(kind, _NAMED_TUPLE):
                fields = [convert(k, builder.extract_value(value, i)) for i, k in enumerate(kind)]
                return context.make_tuple(builder, kind_of(kind), fields)
            if isinstance(kind, types.Array):
                return context.data_model_manager[kind].get(builder, value, "data")
            return value

        return convert(signature.args[0], values[0])

    return kind_of(value)(value), generate


@instruction
def bare_at(_: Any, array: Any, index: Any) -> Any:
    """`bare(array[index])`, in a tenth of the code. No part of `index` may be negative."""
    assert array.layout == "C"

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        field, several = context.data_model_manager[array].get, isinstance(index, types.BaseTuple)
        places = cgutils.unpack_tuple(builder, values[1]) if several else values[1:]
        start, strides = field(builder, values[0], "data"), field(builder, values[0], "strides")
        for axis, kind in enumerate(index if several else [index]):
            place = context.cast(builder, places[axis], kind, types.intp)
            offset = builder.mul(place, builder.extract_value(strides, axis))
            start = builder.gep(start, [offset], source_etype=ir.IntType(8))
        return builder.bitcast(start, context.get_value_type(signature.return_type))

    return types.CPointer(array.dtype)(array, index), generate


def _picking(symbol: str) -> Any:
    def pick(typing: Any, a: Any, b: Any) -> Any:
        kind = typing.unify_types(a, b)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            assert isinstance(kind, types.Float) or kind.signed
            compare = builder.fcmp_ordered if isinstance(kind, types.Float) else builder.icmp_signed
            return builder.select(compare(symbol, values[1], values[0]), values[1], values[0])

        return kind(kind, kind), generate

    return instruction(pick)


lesser, greater = _picking("<"), _picking(">")
"""`min` and `max` of two numbers. numba would compile those anew for each pair of types."""


def repeated(builder: Any, number: Any, count: int) -> Any:
    """Within an `instruction`: a vector that has `number` in all its `count` places."""
    index = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(number.type, count)(None), number, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, count)(None))


def prefetch(builder: Any, address: Any, to_write: bool = False) -> None:
    """Within an `instruction`: start to fetch a cache line. Any address is safe."""
    whole, address = ir.IntType(32), builder.bitcast(address, cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, whole, whole, whole])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, whole(int(to_write)), whole(3), whole(1)])


def aligned(shape: tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """An unfilled array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare: np.ndarray = np.empty(size + 64, dtype)
    skip = -spare.ctypes.data % 64 // spare.itemsize
    return spare[skip : skip + size].reshape(shape)
