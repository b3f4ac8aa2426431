"""Sums of rows of terms over the people whom a labelling picks, and their log-sum-exp.

Both `mixture` and the pattern test spend their time here. A row has a term for each of 16
hypotheses as int32, or of 32 as int16. Terms are whole numbers of some unit, so their sums are
exact: tied labellings tie to the last bit, whatever the order of the people.

The sums of all 64 subsets of six people are worked out once, and then serve every labelling, as
in the method of Four Russians. So one addition takes in six people and a whole row.
"""

from pathlib import Path
from typing import Any

import numpy as np

from graysift.compiling import aligned, bare, kernel, lesser, step
from graysift.outliers import term_rows
from graysift.outliers.term_rows import (
    add_to,
    copy_sums,
    lowest_bit,
    no_terms,
    peak_and_rest,
    plus,
    put,
    row_of,
)

PEOPLE_AT_ONCE = 72
"""The terms of this many must add up within their own type."""

_USES = [Path(term_rows.__file__)]


def picks(chosen: np.ndarray) -> np.ndarray:
    """From booleans (… × labellings × people), each labelling's subset of each few people.

    The result is … × sets of people × labellings. A few labellings would not repay the sums of
    64 subsets, so their sets are smaller.
    """
    *parts, labellings, people = chosen.shape
    size, eights = _set_size(labellings), np.packbits(chosen, -1, bitorder="little")
    packed = np.zeros((*parts, (people + 23) // 24 * 3, labellings), np.uint32)
    packed[..., : eights.shape[-1], :] = eights.swapaxes(-1, -2)
    words = packed[..., 0::3, :] | packed[..., 1::3, :] << 8 | packed[..., 2::3, :] << 16
    sets = words[..., None, :] >> np.arange(0, 24, size, dtype=np.uint32)[:, None]
    return (sets.astype(np.uint8, order="C") & 2**size - 1).reshape(*parts, -1, labellings)


def _set_size(labellings: int) -> int:
    """The one with the fewest additions a person."""
    return min((3, 4, 6), key=lambda size: (2**size * (labellings >= 4) + labellings) / size)


def totals(
    start: np.ndarray, tables: np.ndarray, choice: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Regions × hypotheses: `start` plus everyone's terms. `tables` has no axis of parts."""
    sums = np.array(start)
    _add_everyone(sums, tables, choice, rows)
    return sums


def log_sum_exp(
    start: np.ndarray,
    tables: np.ndarray,
    choice: np.ndarray,
    rows: np.ndarray,
    picked: np.ndarray,
    unit: int | np.ndarray,
) -> np.ndarray:
    """Regions × labellings: ln Σ exp over the hypotheses, of `start` + the picked terms.

    Args:
        start: Regions × hypotheses, in a type twice as wide as the terms'.
        tables: Parts × tables × rows × hypotheses, `aligned`.
        choice: Each region's table.
        rows: Regions × people: each person's row in it.
        picked: Parts × …, from `picks`: whose terms of each part are added.
        unit: What stands for 1, in all regions or in each.
    """
    labellings, size, width = picked.shape[-1], _set_size(picked.shape[-1]), start.shape[1]
    peak, rest = np.empty((len(rows), labellings)), np.empty((len(rows), labellings), np.float32)
    subsets = aligned((PEOPLE_AT_ONCE // size << size, width), tables.dtype.type)
    sums, units = aligned((labellings, width), start.dtype.type), np.full(len(rows), unit, int)
    _add_picked(start, tables, choice, rows, picked, units, size, subsets, sums, peak, rest)
    peak += np.log(rest, out=rest)
    return peak


@kernel(uses=_USES)
def _add_everyone(
    sums: np.ndarray, tables: np.ndarray, choice: np.ndarray, rows: np.ndarray
) -> None:
    regions, people = rows.shape
    for region in range(regions):
        table, own = bare(tables[choice[region]]), bare(rows[region])
        for first in range(0, people, PEOPLE_AT_ONCE):
            end = lesser(first + PEOPLE_AT_ONCE, people)
            even = odd = no_terms(table)
            for pair in range(first >> 1, end >> 1):  # One addition need not wait for the other.
                even = plus(even, row_of(table, own[2 * pair]))
                odd = plus(odd, row_of(table, own[2 * pair + 1]))
            if end & 1:
                even = plus(even, row_of(table, own[end - 1]))
            add_to(bare(sums), region, plus(even, odd))


@kernel(uses=_USES)
def _add_picked(
    start: np.ndarray,
    tables: np.ndarray,
    choice: np.ndarray,
    rows: np.ndarray,
    picked: np.ndarray,
    units: np.ndarray,
    size: int,
    subsets: np.ndarray,
    sums: np.ndarray,
    peak: np.ndarray,
    rest: np.ndarray,
) -> None:
    (regions, people), labellings = rows.shape, len(sums)
    for region in range(regions):
        for labelling in range(labellings):
            copy_sums(bare(sums), labelling, bare(start), region)
        for part in range(len(picked)):
            table = bare(tables[part, choice[region]])
            for first in range(0, people, PEOPLE_AT_ONCE):
                count = lesser(PEOPLE_AT_ONCE, people - first)
                own, picks = bare(rows[region, first:]), bare(picked[part, first // size])
                if labellings >= 4:
                    _sum_subsets(bare(subsets), table, own, count, size)
                    _add_subsets(bare(sums), labellings, bare(subsets), picks, count, size)
                _add_left_over(bare(sums), labellings, table, own, picks, count, size)
        unit, peaks, rests = units[region], bare(peak[region]), bare(rest[region])
        for labelling in range(labellings):
            top, rests[labelling] = peak_and_rest(bare(sums), labelling, unit)
            peaks[labelling] = top * (1 / unit)


@step
def _sum_subsets(subsets: Any, table: Any, rows: Any, people: int, size: int) -> None:
    """Fill row 2^size · set + subset, where bit i of the subset is the set's person i."""
    for each in range((people + size - 1) // size):
        empty = each << size
        put(subsets, empty, no_terms(table))
        for i in range(lesser(size, people - each * size)):
            terms = row_of(table, rows[each * size + i])
            for without in range(empty, empty + (1 << i)):
                put(subsets, without + (1 << i), plus(row_of(subsets, without), terms))


@step
def _add_subsets(
    sums: Any, labellings: int, subsets: Any, picked: Any, people: int, size: int
) -> None:
    """Four labellings at a time, so that no addition need wait for the one before it."""
    sets = (people + size - 1) // size
    for b in range(0, labellings - 3, 4):
        one = two = three = four = no_terms(subsets)
        for each in range(sets):
            empty, at = each << size, each * labellings + b
            one = plus(one, row_of(subsets, empty + picked[at]))
            two = plus(two, row_of(subsets, empty + picked[at + 1]))
            three = plus(three, row_of(subsets, empty + picked[at + 2]))
            four = plus(four, row_of(subsets, empty + picked[at + 3]))
        add_to(sums, b, one)
        add_to(sums, b + 1, two)
        add_to(sums, b + 2, three)
        add_to(sums, b + 3, four)


@step
def _add_left_over(
    sums: Any, labellings: int, table: Any, rows: Any, picked: Any, people: int, size: int
) -> None:
    """The last one to three labellings go person by person."""
    for b in range(labellings & -4, labellings):
        total = no_terms(table)
        for each in range((people + size - 1) // size):
            subset = np.intp(picked[each * labellings + b])
            while subset:
                total = plus(total, row_of(table, rows[each * size + lowest_bit(subset)]))
                subset &= subset - 1
        add_to(sums, b, total)
