"""A numba type for several numbers that are computed side by side, in SIMD registers.

With it the kernel states a formula once, as if for one number, and evaluates it for `LANES`
relabellings or regions at a time. Left to itself, the compiler keeps such running sums in memory
and does not vectorise the searches. LLVM splits the vectors to fit whatever the processor has.
"""

import operator
import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from graysift.instructions import instruction, prefetch, repeated

LANES = 32
LINE = 8
"""Lanes that share a cache line."""
ROW = LANES + LINE
"""Cells from one row of a `Table` to the next. An odd number of lines spreads over the cache."""

Lanes = Any  # In annotations: one float64 a lane.
Table = Any  # Rows of `LANES` numbers, `ROW` apart, which a kernel has made `bare`.

_NUMBERS = ir.VectorType(ir.DoubleType(), LANES)
_TRUTHS = ir.VectorType(ir.IntType(1), LANES)
_INDEX, _PAIR = ir.IntType(32), ir.IntType(64)
_INDICES = ir.VectorType(_INDEX, LANES)


class _LanesType(types.Type):
    def __init__(self, name: str) -> None:
        super().__init__(name)


_numbers, _truths = _LanesType("numbers"), _LanesType("truths")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, _NUMBERS if kind == _numbers else _TRUTHS)


def _in_every_lane(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, _LanesType):
        return value
    return repeated(builder, context.cast(builder, value, kind, types.float64), LANES)


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code for `emit(builder, *operands)`, with plain numbers repeated in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_in_every_lane(context, builder, *pair) for pair in pairs))

    return generate


def _unary(emit: Callable[..., Any], result: Any = _numbers) -> Any:
    return instruction(lambda _, a: (result(a), _lanewise(emit)))


def _binary(emit: Callable[..., Any], result: Any = _numbers) -> Any:
    return instruction(lambda _, a, b: (result(a, b), _lanewise(emit)))


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any) -> Any:
        kind = ir.FunctionType(_NUMBERS, [_NUMBERS])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
        return builder.call(function, [a])

    return emit


def _fused(name: str) -> Callable[..., Any]:
    """Arithmetic that the processor may fuse into a multiply-add."""
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",))


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _choice(symbol: str) -> Any:
    return _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b))


def _compared_with(symbol: str, mask: int) -> Callable[..., Any]:
    bits = ir.IntType(LANES)
    return lambda builder, a: builder.icmp_unsigned(symbol, builder.bitcast(a, bits), bits(mask))


def _extreme(which: str) -> Callable[..., Any]:
    """Of whole numbers, across the lanes."""

    def emit(builder: Any, counts: Any) -> Any:
        kind, name = ir.FunctionType(_INDEX, [_INDICES]), f"llvm.vector.reduce.s{which}.v{LANES}i32"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        found = builder.call(function, [builder.fptosi(counts, _INDICES)])
        return builder.sext(found, cgutils.intp_t)

    return emit


every = _unary(lambda builder, a: a)
absolute, ceil, floor, sqrt = (_unary(_llvm(name)) for name in ("fabs", "ceil", "floor", "sqrt"))
maximum, minimum = _choice(">"), _choice("<")
highest, lowest = _unary(_extreme("max"), types.intp), _unary(_extreme("min"), types.intp)
anywhere = _unary(_compared_with("!=", 0), types.boolean)
everywhere = _unary(_compared_with("==", -1), types.boolean)
where = instruction(lambda _, test, a, b: (_numbers(test, a, b), _lanewise(ir.IRBuilder.select)))


def _define(emit: Callable[..., Any], result: Any, *operators: Any) -> None:
    """Give Python's `operators` a meaning where either operand has lanes."""

    def typer(a, b):  # type: ignore[no-untyped-def]
        return result if _numbers in (a, b) else None

    for each in operators:
        type_callable(each)(lambda _: typer)
        for kinds in (_LanesType,) * 2, (_LanesType, types.Number), (types.Number, _LanesType):
            lower_builtin(each, *kinds)(_lanewise(emit))


_define(_fused("fadd"), _numbers, operator.add, operator.iadd)
_define(_fused("fsub"), _numbers, operator.sub, operator.isub)
_define(_fused("fmul"), _numbers, operator.mul)
_define(ir.IRBuilder.fdiv, _numbers, operator.truediv)
_define(_comparison(">"), _truths, operator.gt)
_define(_comparison("<"), _truths, operator.lt)
_define(_comparison("=="), _truths, operator.eq)


def _row_address(context: Any, builder: Any, signature: Any, values: Any, stride: int = ROW) -> Any:
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    start = builder.gep(values[0], [builder.mul(row, row.type(stride))])
    return builder.bitcast(start, _NUMBERS.as_pointer())


def _flat_index(builder: Any, rows: Any) -> Any:
    return builder.add(builder.mul(rows, _INDICES([ROW] * LANES)), _INDICES(list(range(LANES))))


@instruction
def load(_: Any, table: Any, row: Any) -> Any:
    """`table[row]`, of a float64 `Table`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row_address(context, builder, signature, values), align=8)

    return _numbers(table, row), generate


def _storing(stride: int) -> Any:
    def typed(_: Any, table: Any, row: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            numbers = _in_every_lane(context, builder, values[2], value)
            builder.store(
                numbers, _row_address(context, builder, signature, values, stride), align=8
            )

        return types.void(table, row, value), generate

    return instruction(typed)


store, write_out = _storing(ROW), _storing(LANES)
"""`table[row] = value`, for a `Table` and for results, whose rows have nothing between them."""


@instruction
def make_room(_: Any, results: Any, row: Any) -> Any:
    """Start to fetch a row for `write_out`, which would else hold up every store behind it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = _row_address(context, builder, signature, values, LANES)
        start = builder.bitcast(start, _NUMBERS.element.as_pointer())
        for lane in range(0, LANES, LINE):
            prefetch(builder, builder.gep(start, [_INDEX(lane)]), to_write=True)

    return types.void(results, row), generate


@instruction
def fetch_labels(_: Any, labels: Any, person: Any) -> Any:
    """Start to fetch `labels[person]`, for seating."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        prefetch(builder, builder.gep(values[0], [builder.mul(values[1], values[1].type(LANES))]))

    return types.void(labels, types.intp), generate


def _cells(builder: Any, table: Any, pair: Any) -> list[Any]:
    """The addresses that two uint32 indices stand for. To fetch those singly takes longer."""
    low, high = builder.and_(pair, _PAIR(2**32 - 1)), builder.lshr(pair, _PAIR(32))
    halves = (low, high) if sys.byteorder == "little" else (high, low)
    return [builder.gep(table, [half]) for half in halves]


@instruction
def scatter(_: Any, table: Any, cells: Any, first: Any, value: Any, ahead: Any) -> Any:
    """Put `value` at each of the `LINE` flat indices from `cells[first]` on, and start to fetch
    the line that is `ahead` rows below the first of them."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        table, cells, first, value, ahead = values
        pairs = builder.bitcast(builder.gep(cells, [first]), _PAIR.as_pointer())
        for place in range(LINE // 2):
            pair = builder.load(builder.gep(pairs, [_INDEX(place)]), align=4)
            if place == 0:
                below = builder.gep(table, [builder.mul(ahead, ahead.type(ROW))])
                prefetch(builder, _cells(builder, below, pair)[0], to_write=True)
            for cell in _cells(builder, table, pair):
                builder.store(value, cell)

    return types.void(table, cells, types.intp, value, types.intp), generate


@instruction
def gather(_: Any, table: Any, rows: Any) -> Any:
    """`table[rows[lane], lane]` for each lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells = _flat_index(builder, builder.fptosi(values[1], _INDICES))
        pairs = builder.bitcast(cells, ir.VectorType(_PAIR, LANES // 2))
        result = _NUMBERS(None)
        for first in range(0, LANES, 2):
            pair = builder.extract_element(pairs, _INDEX(first // 2))
            for lane, cell in enumerate(_cells(builder, values[0], pair), first):
                result = builder.insert_element(result, builder.load(cell), _INDEX(lane))
        return result

    return _numbers(table, rows), generate


def _seating(together: int, everyone: bool) -> Any:
    def typed(
        _: Any, cells: Any, labels: Any, people: Any, first: Any, count: Any, group: Any, free: Any
    ) -> Any:
        return types.void(cells, labels, people, *[types.int64] * 3, free), generate

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        cells, labels, people, first, count, group, free = values
        people, small = builder.gep(people, [first]), ir.VectorType(ir.IntType(8), LANES)
        groups = [builder.add(group, group.type(later)) for later in range(together)]
        kept = [builder.gep(builder.bitcast(free, _INDICES.as_pointer()), [g]) for g in groups]
        nexts = [cgutils.alloca_once_value(builder, builder.load(k, align=4)) for k in kept]
        codes = [repeated(builder, builder.trunc(g, small.element), LANES) for g in groups]
        with cgutils.for_range(builder, count) as loop:
            person = builder.zext(builder.load(builder.gep(people, [loop.index])), cgutils.intp_t)
            label = builder.gep(builder.bitcast(labels, small.as_pointer()), [person])
            cell = builder.gep(builder.bitcast(cells, _INDICES.as_pointer()), [loop.index])
            seats = builder.load(nexts[0] if everyone else cell, align=4)
            for code, own in zip(codes, nexts, strict=True):
                member = builder.icmp_unsigned("==", builder.load(label, align=1), code)
                here = builder.load(own)
                seats = builder.select(member, here, seats)
                below = builder.add(here, _INDICES([ROW] * LANES))
                builder.store(builder.select(member, below, here), own)
            builder.store(seats, cell, align=4)
        for own, place in zip(nexts, kept, strict=True):
            builder.store(builder.load(own), place, align=4)

    return instruction(typed)


seat_both, seat_three = _seating(2, everyone=True), _seating(3, everyone=False)
"""Give the next free rows to the members of two groups that are all there is, or of any three,
from `group` on, among `count` `people` from `first` on.

Where `labels[people[first + i], lane]` is such a g, `cells[i, lane]` becomes the flat index
`free[g, lane]`, which moves a row down. `labels` is uint8 and the other tables uint32.
"""
