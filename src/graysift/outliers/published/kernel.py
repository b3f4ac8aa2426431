"""The compiled kernel: fill blocks with regions or relabellings, and run the formulas on them."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

from graysift.outliers import catalogue
from graysift.outliers.published.blocks import (
    MAD_TO_SD,
    BlockPlan,
    Pooled,
    Totals,
    Workspace,
    describe_groups,
    group_of,
    offer,
    side_of,
)
from graysift.outliers.published.lanes import (
    LANES,
    Lanes,
    absolute,
    every,
    load,
    seat,
    sqrt,
    step,
    store,
)
from graysift.outliers.published.sorted_groups import Group, fence, flipped, mad, quantile, sort

EPSILON = float(np.finfo(np.float64).eps)
SOURCES = [Path(catalogue.__file__), *sorted(Path(__file__).parent.glob("*.py"))]

FORMULAS = list(dict.fromkeys(m.formula for m in catalogue.METHODS.values() if m.formula))


def _one_of(first: Callable[..., Any], *others: Callable[..., Any]) -> Any:
    """A step `(i, argument)` that calls function number i. numba cannot index a list of them."""
    this = step(first)
    if not others:
        return njit(inline="always")(lambda i, argument: this(argument))
    later = _one_of(*others)
    return njit(inline="always")(
        lambda i, argument: later(i - 1, argument) if i else this(argument)
    )


_term = _one_of(*(formula.term for formula in FORMULAS))
_statistic = _one_of(*(formula.statistic for formula in FORMULAS))


def entry(function: Callable[..., Any]) -> Any:
    """Compile and cache. numba watches only a function's own file, so its name covers the rest."""
    sources = b"".join(path.read_bytes() for path in SOURCES)
    function.__qualname__ += f"_{zlib.crc32(sources):08x}"
    return njit(error_model="numpy", cache=True, nogil=True)(function)


@step
def _pool(plan: BlockPlan, work: Workspace, middle: Lanes) -> Pooled:
    """Describe `work.pool`, whose values have had a typical one, `middle`, taken off.

    That way a large offset costs no precision.
    """
    everyone = Group(work.pool, 0, len(work.pool), 1)
    spread = every(0)
    for row in range(everyone.size):
        spread += absolute(load(work.pool, row))
    grain = 8 * EPSILON * absolute(middle) + 1e-13 / everyone.size * spread
    if not plan.needs.pooled:
        return Pooled(every(0), every(0), every(0), every(0), grain, middle)
    sort(everyone)
    return Pooled(
        quantile(everyone, 0.5),
        MAD_TO_SD * mad(everyone, work.arms),
        fence(everyone, plan.fence),
        fence(flipped(everyone), plan.fence),
        grain,
        middle,
    )


@step
def _statistics(plan: BlockPlan, work: Workspace, pooled: Pooled) -> None:
    """Fill `work.terms` and `work.counts` from `work.block`."""
    groups = len(plan.signs)
    for row in range(len(work.terms)):
        store(work.terms, row, -np.inf)
    scale, squares = describe_groups(plan, work)
    for g in range(1, groups):
        split_squares = every(0)  # the same on both sides
        for sign in range(plan.signs[g, 0], plan.signs[g, 1] - 1, -2):
            side, split_squares = side_of(plan, work, pooled, scale, g, sign)
            for f in range(len(plan.rows)):
                if plan.rows[f] >= 0:
                    offer(work, f * groups + g, sign, _term(f, side))
        squares += split_squares
    split_sd = sqrt(squares / (len(work.block) - groups))
    for f in range(len(plan.rows)):
        if plan.rows[f] >= 0:
            row, total = f * groups, every(0)
            for g in range(1, groups):
                total += load(work.terms, row + g)
            store(work.terms, row, _statistic(f, Totals(plan, work, row, total, split_sd)))


@entry
def of_regions(
    plan: BlockPlan,
    work: Workspace,
    values: np.ndarray,
    people: np.ndarray,
    statistics: np.ndarray,
    counts: np.ndarray,
    pools: np.ndarray,
) -> None:
    """Fill `statistics` (methods × regions) and `counts` (methods × groups × regions).

    `values` is regions × people, and `people` lists its columns group by group. `pools` gets a
    column for each region: the fields of its `Pooled`.
    """
    groups = len(plan.signs)
    for first in range(0, len(values), LANES):
        regions = slice(first, first + LANES)
        pooled = _pool(plan, work, _sort_in(plan, work, values[regions], people))
        for i, field in enumerate(pooled):
            store(work.terms, 0, field)
            _copy(work.terms[0], pools[i, regions])
        _statistics(plan, work, pooled)
        for f, row in enumerate(plan.rows):
            if row >= 0:
                _copy(work.terms[f * groups], statistics[row, regions])
                for g in range(1, groups):
                    _copy(work.counts[f * groups + g], counts[row, g, regions])


@step
def _sort_in(plan: BlockPlan, work: Workspace, values: np.ndarray, people: np.ndarray) -> Lanes:
    """Fill the block and the pool with some regions, less a typical value, which is returned."""
    block = work.block
    for lane in range(LANES):
        region = values[min(lane, len(values) - 1)]
        for row in range(len(block)):
            block[row, lane] = region[people[row]]
    for g in range(len(plan.signs)):
        sort(group_of(block, plan, g, 1))
    middle = load(block, plan.starts[1] // 2)
    for row in range(len(block)):
        store(block, row, load(block, row) - middle)
        store(work.pool, row, load(block, row))
    return middle


@step
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@step
def _deal(
    plan: BlockPlan, work: Workspace, values: np.ndarray, people: np.ndarray, labels: np.ndarray
) -> None:
    """Deal one region's ascending values out to their groups, which so come out sorted."""
    for g in range(len(plan.signs)):
        for lane in range(LANES):
            work.free[g, lane] = plan.starts[g] * LANES + lane
    for first in range(0, len(values), len(work.cells)):
        some = people[first : first + len(work.cells)]
        for g in range(len(plan.signs)):
            seat(work.cells, labels, some, g, work.free[g])
        for i in range(len(some)):
            value = values[np.uintp(first + i)]
            for lane in range(LANES):
                work.block.flat[work.cells[i, lane]] = value


@entry
def of_relabellings(
    plan: BlockPlan,
    work: Workspace,
    ascending: np.ndarray,
    people: np.ndarray,
    pools: np.ndarray,
    labels: np.ndarray,
    statistics: np.ndarray,
    places: np.ndarray,
    first_block: int,
) -> None:
    """Fill `statistics[:, places, first_block:]` (methods × regions × blocks × lanes).

    `pools` is from `of_regions`, `ascending` is regions × people less their `middle`, `people` says
    whose each value is, and `labels` is blocks × people × lanes.
    """
    groups = len(plan.signs)
    for region in range(len(ascending)):
        median, scale, up, down, grain, middle = pools[:, region]
        pooled = Pooled(
            every(median), every(scale), every(up), every(down), every(grain), every(middle)
        )
        for b in range(len(labels)):
            _deal(plan, work, ascending[region], people[region], labels[b])
            _statistics(plan, work, pooled)
            for f, row in enumerate(plan.rows):
                if row >= 0:
                    statistic = load(work.terms, f * groups)
                    store(statistics[row, places[region]], first_block + b, statistic)
