"""Sums of rows of terms over the people whom a labelling picks, and their log-sum-exp.

Both `mixture` and the pattern test spend their time here. A row has a term for each of 16
hypotheses as int32, or of 32 as int16. Terms are whole numbers of some unit, so their sums are
exact: tied labellings tie to the last bit, whatever the order of the people.

The sums of all 64 subsets of six people are worked out once, and then serve every labelling, as
in the method of Four Russians. So one addition takes in six people and a whole row.
"""

from functools import cache, reduce
from operator import ior
from pathlib import Path
from typing import Any

import numpy as np

from graysift.compiling import kernel, step
from graysift.instructions import aligned, bare, bare_at, lesser
from graysift.outliers import term_rows
from graysift.outliers.term_rows import (
    ROW_BYTES,
    add_to,
    copy_sums,
    four_rows,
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
    """From booleans (labellings × people), each labelling's subset of each few people.

    The result is runs of `PEOPLE_AT_ONCE` × labellings × sets. A subset is given as the place of
    its sum, in bytes, among those of its run.
    """
    (labellings, people), size = chosen.shape, _set_size(len(chosen))
    eights = np.zeros((labellings, -(-people // PEOPLE_AT_ONCE), PEOPLE_AT_ONCE // 24, 3), np.uint8)
    eights.reshape(labellings, -1)[:, : (people + 7) // 8] = np.packbits(chosen, -1, "little")
    parts = zip(_places(size), eights.transpose(3, 1, 0, 2), strict=True)
    places = reduce(ior, (of_eight.take(eight, axis=0) for of_eight, eight in parts))
    places = places.reshape(len(places), labellings, -1)
    places |= np.arange(places.shape[2], dtype=np.uint16) * (ROW_BYTES << size)
    return places


@cache
def _places(size: int) -> np.ndarray:
    """For each eight of 24 people, and each choice among them: its bits in each set's subset."""
    bits = np.arange(256)[:, None] << np.array([0, 8, 16])[:, None, None]
    return ((bits >> np.arange(0, 24, size)) % 2**size * ROW_BYTES).astype(np.uint16)


def _set_size(labellings: int) -> int:
    """A few labellings would not repay the sums of 64 subsets, so their sets are smaller."""
    return 3 if labellings <= 48 else 6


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
    labellings, size, width = picked.shape[2], _set_size(picked.shape[2]), start.shape[1]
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
        table, own = bare_at(tables, bare(choice)[region]), bare_at(rows, region)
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
            table = bare_at(tables, (part, bare(choice)[region]))
            for first in range(0, people, PEOPLE_AT_ONCE):
                count = lesser(PEOPLE_AT_ONCE, people - first)
                own = bare_at(rows, (region, first))
                picks = bare_at(picked, (part, first // PEOPLE_AT_ONCE))
                if labellings > 1:
                    _sum_subsets(bare(subsets), table, own, count, size)
                    _add_subsets(bare(sums), labellings, bare(subsets), picks, count, size)
                else:
                    _add_people(bare(sums), table, own, picks, count, size)
        unit, peaks, rests = bare(units)[region], bare_at(peak, region), bare_at(rest, region)
        for labelling in range(labellings):
            top, rests[labelling] = peak_and_rest(bare(sums), labelling, unit)
            peaks[labelling] = top * (1 / unit)


@step
def _sum_subsets(subsets: Any, table: Any, rows: Any, people: int, size: int) -> None:
    """Fill row 2^size · set + subset, where bit i of the subset is the set's person i."""
    for each in range(PEOPLE_AT_ONCE // size):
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
    """Four sets at a time. Any past the last person have only the empty subset."""
    sets, used = PEOPLE_AT_ONCE // size, (people + size - 1) // size
    for labelling in range(labellings):
        total = no_terms(subsets)
        for first in range(0, PEOPLE_AT_ONCE // 3, 4):  # A fixed count, so that it is unrolled.
            if first < used:
                total = plus(total, four_rows(subsets, picked, labelling * sets + first))
        add_to(sums, labelling, total)


@step
def _add_people(sums: Any, table: Any, rows: Any, picked: Any, people: int, size: int) -> None:
    """A single labelling goes person by person."""
    total = no_terms(table)
    for each in range((people + size - 1) // size):
        subset = picked[each] // ROW_BYTES - (each << size)
        while subset:
            total = plus(total, row_of(table, rows[each * size + lowest_bit(subset)]))
            subset &= subset - 1
    add_to(sums, 0, total)
