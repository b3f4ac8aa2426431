"""The compiled part of the mixture statistic: sums of table rows, and their log-sum-exp.

A person's value picks a row of a table that holds one term per hypothesis. Terms are integers, so
their sums are exact: tied labellings tie to the last bit, whatever the order of the people.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils

from graysift.outliers.published.lanes import instruction, step

HYPOTHESES = 16
"""The width of a table, so that a row is one cache line. Time grows with it."""

Z_LIMIT = 6
STEPS_PER_SD = 64
MIDDLE_ROW = Z_LIMIT * STEPS_PER_SD
Z = np.arange(-MIDDLE_ROW, MIDDLE_ROW + 1) / STEPS_PER_SD
"""The standardised value that each row of a table stands for."""

UNIT = 2**16
"""A term of 1, in fixed point."""

ROWS_AT_ONCE = 128
"""Terms stay within ±255, so this many add up within 32 bits."""

TILE = 64
"""Sums are turned into statistics this many at a time, so that their steps overlap."""


def as_table(terms: np.ndarray) -> np.ndarray:
    """Terms (… × `Z` × `HYPOTHESES`) in fixed point, each row starting on a cache line."""
    space = np.empty(terms.size + 16, dtype=np.int32)
    table = space[-space.ctypes.data % 64 // 4 :][: terms.size].reshape(terms.shape)
    table[:] = np.rint(terms.clip(-255, 255) * UNIT)
    return table


@njit(cache=True, nogil=True, fastmath={"reassoc"}, error_model="numpy")
def table_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row of `Z` for each of `values` (regions × people), and which regions are constant.

    Values are held within ±Z_LIMIT SDs and standardised again, up to eight times, so that one wild
    value does not set the scale.
    """
    regions, people = values.shape
    rows = np.zeros((regions, people), dtype=np.uint16)
    constant = np.zeros(regions, dtype=np.bool_)
    for region in range(regions):
        x, out = values[region], rows[region]
        low, high = -1e300, 1e300
        for _ in range(8):
            first, total, squares = min(max(x[0], low), high), 0.0, 0.0
            for i in range(people):
                distance = min(max(x[i], low), high) - first
                total += distance
                squares += distance * distance
            if squares == 0:
                constant[region] = True
                break
            mean = total / people
            scale, held = STEPS_PER_SD / math.sqrt(squares / people - mean * mean), 0
            for i in range(people):
                steps = (min(max(x[i], low), high) - first - mean) * scale
                held += abs(steps) > MIDDLE_ROW
                out[i] = np.int32(np.rint(min(max(steps, -MIDDLE_ROW), MIDDLE_ROW))) + MIDDLE_ROW
            if held == 0:
                break
            low = max(low, first + mean - MIDDLE_ROW / scale)
            high = min(high, first + mean + MIDDLE_ROW / scale)
    return rows, constant


@instruction
def _add_rows(typing: Any, total: Any, start: Any, table: Any, rows: Any, people: Any) -> Any:
    """total = start + table[rows[people]].sum(axis=0), for contiguous arrays.

    Spelt in LLVM's portable vectors, since numba alone keeps the running sum in memory.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        total, start, table, rows, people = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args, arguments, strict=True)
        )
        narrow, wide = (ir.VectorType(ir.IntType(bits), HYPOTHESES) for bits in (32, 64))
        first_row = builder.bitcast(table.data, narrow.as_pointer())
        out = builder.bitcast(total.data, wide.as_pointer())
        builder.store(builder.load(builder.bitcast(start.data, out.type), align=8), out, align=8)
        index = cgutils.intp_t

        def item(array: Any, position: Any) -> Any:
            return builder.zext(builder.load(builder.gep(array.data, [position])), index)

        def add(into: Any, vector: Any) -> None:
            builder.store(builder.add(builder.load(into, align=4), vector), into, align=4)

        def row(position: Any) -> Any:
            address = builder.gep(first_row, [item(rows, item(people, position))])
            return builder.load(address, align=4)

        def each(start: Any, stop: Any, stride: int) -> Any:
            return cgutils.for_range_slice(builder, start, stop, index(stride))

        # Two running sums, so that an addition need not wait for the one before it.
        paired = builder.and_(people.nitems, index(-2))
        with each(index(0), paired, ROWS_AT_ONCE) as (start, _):
            end = builder.add(start, index(ROWS_AT_ONCE))
            end = builder.select(builder.icmp_signed("<", end, paired), end, paired)
            even, odd = (cgutils.alloca_once_value(builder, narrow(None)) for _ in range(2))
            with each(start, end, 2) as (position, _):
                add(even, row(position))
                add(odd, row(builder.add(position, index(1))))
            add(out, builder.sext(builder.add(builder.load(even), builder.load(odd)), wide))
        with each(paired, people.nitems, 1) as (position, _):
            add(out, builder.sext(row(position), wide))

    return types.void(total, start, table, rows, people), build


@instruction
def _peak_and_rest(typing: Any, total: Any, used: Any) -> Any:
    """The largest of the first `used` of a row of sums, and their Σ exp(sum − largest).

    eˣ is (e^(x/16))¹⁶ by Taylor's series, since libm has no vectors. Below −32 it is as good as 0.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kinds = ir.IntType(64), ir.IntType(32), ir.FloatType()
        wide, narrow, real = (ir.VectorType(kind, HYPOTHESES) for kind in kinds)
        row = context.make_array(total)(context, builder, arguments[0]).data
        sums = builder.load(builder.bitcast(row, wide.as_pointer()), align=8)
        counts = builder.insert_element(wide(None), arguments[1], kinds[1](0))
        counts = builder.shuffle_vector(counts, counts, narrow(None))
        wanted = builder.icmp_signed("<", wide(list(range(HYPOTHESES))), counts)
        sums = builder.select(wanted, sums, wide(-(2**60)))

        def larger(a: Any, b: Any) -> Any:
            return builder.select(builder.icmp_signed(">", a, b), a, b)

        def across(combine: Any, vector: Any) -> Any:
            """Combine all places, and leave the result in each."""
            for bit in range(HYPOTHESES.bit_length() - 1):
                partners = narrow([place ^ (1 << bit) for place in range(HYPOTHESES)])
                vector = combine(vector, builder.shuffle_vector(vector, vector, partners))
            return vector

        peak = across(larger, sums)
        below = builder.trunc(larger(builder.sub(sums, peak), wide(-32 * UNIT)), narrow)
        x = builder.fmul(builder.sitofp(below, real), real(1 / (16 * UNIT)))
        y = real(1 / math.factorial(6))
        for power in range(5, -1, -1):
            y = builder.fadd(builder.fmul(y, x), real(1 / math.factorial(power)))
        for _ in range(4):
            y = builder.fmul(y, y)
        firsts = [builder.extract_element(v, kinds[1](0)) for v in (peak, across(builder.fadd, y))]
        return context.make_tuple(builder, signature.return_type, firsts)

    return types.Tuple([types.int64, types.float32])(total, types.int64), build


@step
def _log_sum_exp(total: np.ndarray, used: int) -> float:
    peak, rest = _peak_and_rest(total, used)
    return peak / UNIT + math.log(rest)


@njit(cache=True, nogil=True)
def pooled_sums(
    rows: np.ndarray, tables: np.ndarray, priors: np.ndarray, choice: np.ndarray
) -> np.ndarray:
    """Regions × hypotheses: the prior plus everyone's terms, from each region's table."""
    sums = np.empty((len(rows), HYPOTHESES), dtype=np.int64)
    everyone = np.arange(rows.shape[1]).astype(np.uint32)
    for region, table in enumerate(choice):
        _add_rows(sums[region], priors[table], tables[table], rows[region], everyone)
    return sums


@njit(cache=True, nogil=True)
def null_and_shape(screened: np.ndarray, other_shapes: int) -> tuple[np.ndarray, np.ndarray]:
    """The log-likelihood of no effect, over all shapes, and the best of the shapes not normal."""
    null, shape = np.empty(len(screened)), np.empty(len(screened), dtype=np.intp)
    for region in range(len(screened)):
        null[region] = _log_sum_exp(screened[region], 1 + other_shapes)
    for region in range(len(screened)):
        best = -(2**62)
        for k in range(other_shapes):  # The shape rides in the low bits, which spares a branch.
            best = max(best, screened[region, np.uintp(1 + other_shapes + k)] * 16 + 15 - k)
        shape[region] = 15 - best % 16
    return null, shape


@njit(cache=True, nogil=True)
def _find_people(labels: np.ndarray, wanted: np.ndarray, size: int, found: np.ndarray) -> None:
    for labelling in range(len(labels) if size else 0):
        count = 0
        for person in range(labels.shape[1]):
            # Written whether wanted or not, and overwritten if not: a branch would be a coin toss.
            found[np.uintp(labelling * size + min(count, size))] = person
            count += wanted[np.uint8(labels[labelling, person])]


def people_in_groups(labels: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Labellings × people: who is in one of the `wanted` groups. Sizes must not vary."""
    size = int(np.count_nonzero(wanted[labels[0]]))
    found = np.zeros(len(labels) * size + 1, dtype=np.uint32)
    _find_people(labels, wanted, size, found)
    return found[:-1].reshape(len(labels), size)


@njit(cache=True, nogil=True)
def log_evidence(
    rows: np.ndarray,
    pooled: np.ndarray,
    choice: np.ndarray,
    tables: tuple[np.ndarray, np.ndarray],
    people: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    """Regions × labellings: ln Σ_k exp(pooled_k + Σ_raised up_k + Σ_lowered down_k)."""
    (up, down), (raised, lowered) = tables, people
    evidence = np.empty(len(rows) * len(raised))
    totals = np.empty((TILE, HYPOTHESES), dtype=np.int64)
    region = labelling = 0
    for first in range(0, len(evidence), TILE):
        size = min(TILE, len(evidence) - first)
        for j in range(size):
            total, table = totals[j], choice[region]
            _add_rows(total, pooled[region], up[table], rows[region], raised[labelling])
            _add_rows(total, total, down[table], rows[region], lowered[labelling])
            labelling += 1
            if labelling == len(raised):
                region, labelling = region + 1, 0
        for j in range(size):
            evidence[first + j] = _log_sum_exp(totals[j], HYPOTHESES)
    return evidence.reshape(len(rows), len(raised))
