"""Sums of rows of terms over the people whom a labelling picks, and their log-sum-exp.

Both `mixture` and the pattern test spend their time here. A row has a term for each of 16
hypotheses. Terms are integers, so their sums are exact: tied labellings tie to the last bit,
whatever the order of the people.

The sums of all 64 subsets of six people are worked out once, and then serve every labelling
(Arlazarov et al., 1970). So one addition takes in six people and 16 hypotheses.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, true_bit
from numba.extending import models, register_model

from graysift.compiling import aligned, bare, instruction, kernel, step

HYPOTHESES = 16
"""The width of a table, so that a row is one cache line. Time grows with it."""

UNIT = 2**16
"""A term of 1, in fixed point."""

PEOPLE_AT_ONCE = 120
"""Terms stay within ±255, so this many add up within 32 bits."""


def fixed_point(terms: np.ndarray) -> np.ndarray:
    table = aligned(terms.shape, np.int32)
    scaled = terms.clip(-255, 255)
    scaled *= UNIT
    table[:] = np.rint(scaled, out=scaled)
    return table


def picks(chosen: np.ndarray) -> np.ndarray:
    """From booleans (… × labellings × people), each labelling's subset of each few people.

    The result is … × sets of people × labellings. A few labellings would not repay the sums of
    64 subsets, so their sets are smaller.
    """
    size = _set_size(chosen.shape[-2])
    *parts, labellings, people = chosen.shape
    packed = np.zeros((*parts, (people + 23) // 24 * 3, labellings), np.uint32)
    packed[..., : (people + 7) // 8, :] = np.packbits(chosen, -1, bitorder="little").swapaxes(
        -1, -2
    )
    words = packed[..., 0::3, :] | packed[..., 1::3, :] << 8 | packed[..., 2::3, :] << 16
    sets = [(words >> first).astype(np.uint8) & 2**size - 1 for first in range(0, 24, size)]
    return np.stack(sets, axis=-2).reshape(*parts, -1, labellings)


def _set_size(labellings: int) -> int:
    """The one with the fewest additions a person."""
    return min((3, 4, 6), key=lambda size: (2**size * (labellings >= 4) + labellings) / size)


def totals(
    start: np.ndarray, tables: np.ndarray, choice: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Regions × hypotheses: `start + tables[choice, rows].sum` over everyone."""
    sums = np.array(start, dtype=np.int64)
    _add_everyone(sums, tables, choice, rows)
    return sums


def log_sum_exp(
    start: np.ndarray, tables: np.ndarray, choice: np.ndarray, rows: np.ndarray, picked: np.ndarray
) -> np.ndarray:
    """Regions × labellings: ln Σ exp over the hypotheses, of `start` + the picked terms.

    Args:
        start: Regions × hypotheses, in fixed point.
        tables: Parts × tables × rows × hypotheses, from `fixed_point`.
        choice: Each region's table.
        rows: Regions × people: each person's row in it.
        picked: Parts × …, from `picks`: whose terms of each part are added.
    """
    labellings, size = picked.shape[-1], _set_size(picked.shape[-1])
    peak, rest = np.empty((len(rows), labellings)), np.empty((len(rows), labellings), np.float32)
    subsets = aligned((PEOPLE_AT_ONCE // size << size, HYPOTHESES), np.int32)
    sums = aligned((labellings, HYPOTHESES), np.int64)
    _add_picked(start, tables, choice, rows, picked, size, subsets, sums, peak, rest)
    peak += np.log(rest, out=rest)
    return peak


@kernel
def _add_everyone(
    sums: np.ndarray, tables: np.ndarray, choice: np.ndarray, rows: np.ndarray
) -> None:
    regions, people = rows.shape
    for region in range(regions):
        table, own = bare(tables[choice[region]]), bare(rows[region])
        for first in range(0, people, PEOPLE_AT_ONCE):
            end, even, odd = min(first + PEOPLE_AT_ONCE, people), _no_terms(), _no_terms()
            for pair in range(first >> 1, end >> 1):  # One addition need not wait for the other.
                even = _plus(even, _row(table, own[2 * pair]))
                odd = _plus(odd, _row(table, own[2 * pair + 1]))
            if end & 1:
                even = _plus(even, _row(table, own[end - 1]))
            _add_to(bare(sums), region, _plus(even, odd))


@kernel
def _add_picked(
    start: np.ndarray,
    tables: np.ndarray,
    choice: np.ndarray,
    rows: np.ndarray,
    picked: np.ndarray,
    size: int,
    subsets: np.ndarray,
    sums: np.ndarray,
    peak: np.ndarray,
    rest: np.ndarray,
) -> None:
    (regions, people), labellings = rows.shape, len(sums)
    for region in range(regions):
        for labelling in range(labellings):
            _copy_sums(bare(sums), labelling, bare(start), region)
        for part in range(len(picked)):
            table = bare(tables[part, choice[region]])
            for first in range(0, people, PEOPLE_AT_ONCE):
                count = min(PEOPLE_AT_ONCE, people - first)
                own, picks = bare(rows[region, first:]), bare(picked[part, first // size])
                if labellings >= 4:
                    _sum_subsets(bare(subsets), table, own, count, size)
                    _add_subsets(bare(sums), labellings, bare(subsets), picks, count, size)
                _add_left_over(bare(sums), labellings, table, own, picks, count, size)
        for labelling in range(labellings):
            top, rest[region, labelling] = _peak_and_rest(bare(sums), labelling)
            peak[region, labelling] = top * (1 / UNIT)


@step
def _sum_subsets(subsets: Any, table: Any, rows: Any, people: int, size: int) -> None:
    """Fill row 2^size · set + subset, where bit i of the subset is the set's person i."""
    for each in range((people + size - 1) // size):
        empty = each << size
        _put(subsets, empty, _no_terms())
        for i in range(min(size, people - each * size)):
            terms = _row(table, rows[each * size + i])
            for without in range(empty, empty + (1 << i)):
                _put(subsets, without + (1 << i), _plus(_row(subsets, without), terms))


@step
def _add_subsets(
    sums: Any, labellings: int, subsets: Any, picked: Any, people: int, size: int
) -> None:
    """Four labellings at a time, so that no addition need wait for the one before it."""
    sets = (people + size - 1) // size
    for b in range(0, labellings - 3, 4):
        one = two = three = four = _no_terms()
        for each in range(sets):
            empty, at = each << size, each * labellings + b
            one = _plus(one, _row(subsets, empty + picked[at]))
            two = _plus(two, _row(subsets, empty + picked[at + 1]))
            three = _plus(three, _row(subsets, empty + picked[at + 2]))
            four = _plus(four, _row(subsets, empty + picked[at + 3]))
        _add_to(sums, b, one)
        _add_to(sums, b + 1, two)
        _add_to(sums, b + 2, three)
        _add_to(sums, b + 3, four)


@step
def _add_left_over(
    sums: Any, labellings: int, table: Any, rows: Any, picked: Any, people: int, size: int
) -> None:
    """The last one to three labellings go person by person."""
    for b in range(labellings & -4, labellings):
        total = _no_terms()
        for each in range((people + size - 1) // size):
            subset = np.intp(picked[each * labellings + b])
            while subset:
                total = _plus(total, _row(table, rows[each * size + _lowest_bit(subset)]))
                subset &= subset - 1
        _add_to(sums, b, total)


# A row is one of LLVM's portable vectors, since numba alone keeps a running sum in memory.

_TERMS, _SUMS, _REALS = (
    ir.VectorType(kind, HYPOTHESES) for kind in (ir.IntType(32), ir.IntType(64), ir.FloatType())
)


class _RowType(types.Type):
    pass


_terms = _RowType("terms")
register_model(_RowType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _TERMS))


def _code(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, values: emit(builder, *values)


def _address(builder: Any, table: Any, row: Any, kind: Any) -> Any:
    return builder.gep(builder.bitcast(table, kind.as_pointer()), [row])


def _load(builder: Any, table: Any, row: Any, kind: Any = _TERMS) -> Any:
    return builder.load(_address(builder, table, row, kind), align=4)


def _store(builder: Any, table: Any, row: Any, value: Any) -> None:
    builder.store(value, _address(builder, table, row, value.type), align=4)


def _widen_and_add(builder: Any, sums: Any, row: Any, terms: Any) -> None:
    total = builder.add(_load(builder, sums, row, _SUMS), builder.sext(terms, _SUMS))
    _store(builder, sums, row, total)


def _copy(builder: Any, target: Any, to: Any, source: Any, row: Any) -> None:
    _store(builder, target, to, _load(builder, source, row, _SUMS))


_ROW = types.intp
_no_terms = instruction(lambda _: (_terms(), _code(lambda builder: _TERMS(None))))
_lowest_bit = instruction(lambda _, n: (_ROW(_ROW), _code(lambda b, n: b.cttz(n, true_bit))))
_plus = instruction(lambda _, a, b: (_terms(a, b), _code(ir.IRBuilder.add)))
_row = instruction(lambda _, table, row: (_terms(table, _ROW), _code(_load)))
_put = instruction(lambda _, table, row, terms: (types.void(table, _ROW, terms), _code(_store)))
_add_to = instruction(lambda _, sums, row, t: (types.void(sums, _ROW, t), _code(_widen_and_add)))
_copy_sums = instruction(lambda _, a, to, b, row: (types.void(a, _ROW, b, _ROW), _code(_copy)))


@instruction
def _peak_and_rest(typing: Any, sums: Any, row: Any) -> Any:
    """The largest of a row of sums, and their Σ exp(sum − largest).

    eˣ is (e^(x/16))¹⁶ by Taylor's series, since libm has no vectors. Below −32 it is as good as 0.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def llvm(name: str, result: Any, *operands: Any) -> Any:
            kind = ir.FunctionType(result, [each.type for each in operands])
            return builder.call(get_or_insert_function(builder.module, kind, name), operands)

        sums = _load(builder, arguments[0], arguments[1], _SUMS)
        peak = llvm(f"llvm.vector.reduce.smax.v{HYPOTHESES}i64", _SUMS.element, sums)
        peaks = builder.insert_element(_SUMS(None), peak, _TERMS.element(0))
        below = builder.sub(sums, builder.shuffle_vector(peaks, peaks, _TERMS(None)))
        below = llvm(f"llvm.smax.v{HYPOTHESES}i64", _SUMS, below, _SUMS(-32 * UNIT))
        x = builder.sitofp(builder.trunc(below, _TERMS), _REALS)
        x, y = builder.fmul(x, _REALS(1 / (16 * UNIT))), _REALS(1 / math.factorial(6))
        for power in range(5, -1, -1):
            y = llvm(
                f"llvm.fmuladd.v{HYPOTHESES}f32", _REALS, y, x, _REALS(1 / math.factorial(power))
            )
        for _ in range(4):
            y = builder.fmul(y, y)
        for bit in (8, 4, 2, 1):
            partners = _TERMS([place ^ bit for place in range(HYPOTHESES)])
            y = builder.fadd(y, builder.shuffle_vector(y, y, partners))
        rest = builder.extract_element(y, _TERMS.element(0))
        return context.make_tuple(builder, signature.return_type, [peak, rest])

    return types.Tuple([types.int64, types.float32])(sums, _ROW), build
