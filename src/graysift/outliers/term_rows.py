"""A numba type for a row of whole terms that fills one cache line, and what is done with it.

A row is one of LLVM's portable vectors, since numba alone keeps a running sum in memory. Terms are
int16 or int32, and the sums that rows are added to are twice as wide. Tables are `bare`.
"""

import math
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, true_bit
from numba.extending import models, register_model

from graysift.instructions import instruction, repeated

ROW_BYTES = 64
ROW_BITS = 8 * ROW_BYTES
_INDEX = ir.IntType(32)


class _RowType(types.Type):
    def __init__(self, bits: int) -> None:
        super().__init__(f"row of int{bits}")
        self.vector = ir.VectorType(ir.IntType(bits), ROW_BITS // bits)


@register_model(_RowType)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _RowType) -> None:
        super().__init__(manager, kind, kind.vector)


def _code(emit: Any) -> Any:
    return lambda context, builder, signature, values: emit(builder, *values)


def _sums_row(sums: Any) -> Any:
    return ir.VectorType(ir.IntType(sums.dtype.bitwidth), 2 * ROW_BITS // sums.dtype.bitwidth)


def _address(builder: Any, table: Any, place: Any, vector: Any) -> Any:
    return builder.gep(builder.bitcast(table, vector.as_pointer()), [place])


def _load(builder: Any, table: Any, place: Any, vector: Any) -> Any:
    return builder.load(_address(builder, table, place, vector), align=2)


def _store(builder: Any, table: Any, place: Any, value: Any) -> None:
    builder.store(value, _address(builder, table, place, value.type), align=2)


@instruction
def no_terms(_: Any, table: Any) -> Any:
    kind = _RowType(table.dtype.bitwidth)
    return kind(table), _code(lambda builder, table: kind.vector(None))


@instruction
def row_of(_: Any, table: Any, place: Any) -> Any:
    kind = _RowType(table.dtype.bitwidth)
    return kind(table, types.intp), _code(partial(_load, vector=kind.vector))


@instruction
def four_rows(_: Any, table: Any, places: Any, first: Any) -> Any:
    """The sum of those that start at the bytes `places[first : first + 4]`.

    Loads are what takes the time, so the four uint16 are fetched in one.
    """
    kind, word = _RowType(table.dtype.bitwidth), ir.IntType(64)

    def emit(builder: Any, table: Any, places: Any, first: Any) -> Any:
        four, rows = _load(builder, builder.gep(places, [first]), word(0), word), []
        for shift in range(0, 64, 16):
            place = builder.and_(builder.lshr(four, word(shift)), word(0xFFFF))
            start = _address(builder, table, place, ir.IntType(8))
            rows.append(_load(builder, start, word(0), kind.vector))
        return builder.add(builder.add(*rows[:2]), builder.add(*rows[2:]))

    return kind(table, places, types.intp), _code(emit)


@instruction
def put(_: Any, table: Any, place: Any, row: Any) -> Any:
    return types.void(table, types.intp, row), _code(_store)


@instruction
def plus(_: Any, one: Any, other: Any) -> Any:
    return one(one, other), _code(ir.IRBuilder.add)


@instruction
def add_to(_: Any, sums: Any, place: Any, row: Any) -> Any:
    wide = _sums_row(sums)

    def emit(builder: Any, sums: Any, place: Any, row: Any) -> None:
        total = builder.add(_load(builder, sums, place, wide), builder.sext(row, wide))
        _store(builder, sums, place, total)

    return types.void(sums, types.intp, row), _code(emit)


@instruction
def copy_sums(_: Any, target: Any, to: Any, source: Any, place: Any) -> Any:
    wide = _sums_row(source)

    def emit(builder: Any, target: Any, to: Any, source: Any, place: Any) -> None:
        _store(builder, target, to, _load(builder, source, place, wide))

    return types.void(target, types.intp, source, types.intp), _code(emit)


@instruction
def lowest_bit(_: Any, bits: Any) -> Any:
    return types.intp(types.intp), _code(lambda builder, bits: builder.cttz(bits, true_bit))


@instruction
def peak_and_rest(_: Any, sums: Any, place: Any, unit: Any) -> Any:
    """The largest of a row of sums, and their Σ exp((sum − largest) / unit).

    eˣ is (e^(x/16))¹⁶ by Taylor's series, since libm has no vectors. Below −32 it is as good as 0.
    """
    wide = _sums_row(sums)
    count, name = wide.count, f"v{wide.count}i{wide.element.width}"
    whole, reals = ir.VectorType(_INDEX, count), ir.VectorType(ir.FloatType(), count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def llvm(name: str, result: Any, *operands: Any) -> Any:
            kind = ir.FunctionType(result, [each.type for each in operands])
            function = get_or_insert_function(builder.module, kind, f"llvm.{name}")
            return builder.call(function, operands)

        in_all = partial(repeated, builder, count=count)
        row, unit = _load(builder, values[0], values[1], wide), values[2]
        peak = llvm(f"vector.reduce.smax.{name}", wide.element, row)
        least = in_all(builder.mul(unit, unit.type(-32)))
        below = llvm(f"smax.{name}", wide, builder.sub(row, in_all(peak)), least)
        step = builder.fdiv(reals.element(1 / 16), builder.sitofp(unit, reals.element))
        x = builder.fmul(builder.sitofp(builder.trunc(below, whole), reals), in_all(step))
        y = reals(1 / math.factorial(6))
        for power in range(5, -1, -1):
            y = llvm(f"fmuladd.v{count}f32", reals, y, x, reals(1 / math.factorial(power)))
        for _ in range(4):
            y = builder.fmul(y, y)
        for bit in reversed(range(count.bit_length() - 1)):
            partners = whole([place ^ (1 << bit) for place in range(count)])
            y = builder.fadd(y, builder.shuffle_vector(y, y, partners))
        rest = builder.extract_element(y, _INDEX(0))
        return context.make_tuple(builder, signature.return_type, [peak, rest])

    return types.Tuple([sums.dtype, types.float32])(sums, types.intp, sums.dtype), generate
