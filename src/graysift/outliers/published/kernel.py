"""The compiled kernel: fill blocks with regions or relabellings, and run the formulas on them.

`statistics.py` is the way in.
"""

import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

from graysift.outliers.published import formulas, lanes, sorted_groups
from graysift.outliers.published.formulas import (
    MAD_TO_SD,
    Design,
    Pooled,
    Workspace,
    block_statistics,
    group_of,
)
from graysift.outliers.published.lanes import (
    LANES,
    Lanes,
    absolute,
    every,
    load,
    seat,
    step,
    store,
)
from graysift.outliers.published.sorted_groups import Group, fence, flipped, mad, quantile, sort

EPSILON = float(np.finfo(np.float64).eps)


def entry(function: Callable[..., Any]) -> Any:
    """Compile and cache. numba watches only a function's own file, so its name covers the rest."""
    sources = b"".join(
        Path(inspect.getfile(each)).read_bytes() for each in (formulas, lanes, sorted_groups)
    )
    function.__qualname__ += f"_{zlib.crc32(sources):08x}"
    return njit(error_model="numpy", cache=True, nogil=True)(function)


@step
def _pool(design: Design, work: Workspace, middle: Lanes, ascending: bool) -> Pooled:
    """Describe `work.pool`, whose values have had a typical one, `middle`, taken off.

    That way a large offset costs no precision.
    """
    everyone = Group(work.pool, 0, len(work.pool), 1)
    spread = every(0)
    for row in range(everyone.size):
        spread += absolute(load(work.pool, row))
    grain = 8 * EPSILON * absolute(middle) + 1e-13 / everyone.size * spread
    if not (design.wanted[formulas.COPA] or design.wanted[formulas.OS]):
        return Pooled(every(0), every(0), every(0), every(0), grain)
    if not ascending:
        sort(everyone)
    return Pooled(
        quantile(everyone, 0.5),
        MAD_TO_SD * mad(everyone, work.arms),
        fence(everyone, design.fence),
        fence(flipped(everyone), design.fence),
        grain,
    )


@entry
def of_regions(
    design: Design,
    work: Workspace,
    values: np.ndarray,
    people: np.ndarray,
    wanted: np.ndarray,
    statistics: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill `statistics` (`wanted` formulas × regions) and `counts` (formulas × groups × regions).

    `values` is regions × people, and `people` lists its columns group by group. A negative formula
    is skipped.
    """
    groups = len(design.signs)
    for first in range(0, len(values), LANES):
        regions = slice(first, first + LANES)
        _of_one_block(design, work, values[regions], people)
        for i in range(len(wanted)):
            if wanted[i] >= 0:
                _copy(work.terms[wanted[i] * groups], statistics[i, regions])
                for g in range(1, groups):
                    _copy(work.counts[wanted[i] * groups + g], counts[i, g, regions])


@step
def _of_one_block(design: Design, work: Workspace, values: np.ndarray, people: np.ndarray) -> None:
    block = work.block
    for lane in range(LANES):
        region = values[min(lane, len(values) - 1)]
        for row in range(len(block)):
            block[row, lane] = region[people[row]]
    for g in range(len(design.signs)):
        sort(group_of(block, design, g, 1))
    middle = load(block, design.starts[1] // 2)
    for row in range(len(block)):
        store(block, row, load(block, row) - middle)
        store(work.pool, row, load(block, row))
    block_statistics(design, work, _pool(design, work, middle, False))


@step
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@step
def _deal(
    design: Design, work: Workspace, values: np.ndarray, people: np.ndarray, labels: np.ndarray
) -> None:
    """Deal one region's ascending values out to their groups, which so come out sorted."""
    for g in range(len(design.signs)):
        seat(work.cells, labels, people, g, design.starts[g])
    for i in range(len(values)):
        value = values[i]
        for lane in range(LANES):
            work.block.flat[work.cells[i, lane]] = value


@entry
def of_relabellings(
    design: Design,
    work: Workspace,
    ascending: np.ndarray,
    people: np.ndarray,
    labels: np.ndarray,
    wanted: np.ndarray,
    statistics: np.ndarray,
    places: np.ndarray,
    first_block: int,
) -> None:
    """Fill `statistics[:, places, first_block:]` (`wanted` formulas × regions × blocks × lanes).

    `ascending` is regions × people, `people` says whose each value is, and `labels` is
    blocks × people × lanes. A negative formula is skipped.
    """
    groups = len(design.signs)
    centred = np.empty(len(work.block))
    for region in range(len(ascending)):
        middle = ascending[region, len(centred) // 2]
        for row in range(len(centred)):
            centred[row] = ascending[region, row] - middle
            store(work.pool, row, centred[row])
        pooled = _pool(design, work, every(middle), True)
        for b in range(len(labels)):
            _deal(design, work, centred, people[region], labels[b])
            block_statistics(design, work, pooled)
            for i in range(len(wanted)):
                if wanted[i] >= 0:
                    statistic = load(work.terms, wanted[i] * groups)
                    store(statistics[i, places[region]], first_block + b, statistic)
