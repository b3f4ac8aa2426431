"""The compiled kernel: fill blocks with regions or relabellings, and run the formulas on them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba.core import cgutils

from graysift.compiling import kernel, step
from graysift.instructions import bare, bare_at, instruction, lesser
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
    LINE,
    ROW,
    Lanes,
    Table,
    absolute,
    every,
    fetch_labels,
    load,
    make_room,
    scatter,
    seat_both,
    seat_three,
    sqrt,
    store,
    write_out,
)
from graysift.outliers.published.sorted_groups import Group, fence, flipped, mad, quantile, sort

EPSILON = float(np.finfo(np.float64).eps)
SOURCES = [Path(catalogue.__file__), *sorted(Path(__file__).parent.glob("*.py"))]

FORMULAS = list(dict.fromkeys(m.formula for m in catalogue.METHODS.values() if m.formula))
N_FORMULAS = len(FORMULAS)
CACHED_LABELS = 250_000


class Regions(NamedTuple):
    """Regions as they are labelled, and room for what is found in each block of them."""

    values: np.ndarray  # regions × people
    people: np.ndarray  # its columns, group by group
    statistics: np.ndarray  # methods × regions, in whole blocks
    counts: np.ndarray  # methods × groups × the same
    pools: np.ndarray  # the fields of `Pooled` × the same


class Relabellings(NamedTuple):
    """Regions under other labels. Their `statistics[:, places, first_block:]` are filled."""

    ascending: np.ndarray  # regions × people, less each one's `Pooled.middle`
    people: np.ndarray  # whose each of those values is
    pools: np.ndarray  # regions × the fields of `Pooled`
    labels: np.ndarray  # blocks × people × lanes
    statistics: np.ndarray  # methods × regions × blocks × lanes
    places: np.ndarray
    first_block: int


def _one_of(*functions: Callable[..., Any]) -> Any:
    """A call `(i, argument)` of function number i. numba cannot index a list of them."""
    steps = [step(function) for function in dict.fromkeys(functions)]

    @instruction
    def call(typing: Any, i: Any, argument: Any) -> Any:
        kinds = {each: typing.resolve_value_type(each) for each in steps}
        calls = {f: (k, typing.resolve_function_type(k, [argument], {})) for f, k in kinds.items()}
        returned = calls[steps[0]][1].return_type

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            result = cgutils.alloca_once(builder, context.get_value_type(returned))
            for number, function in enumerate(functions):
                with builder.if_then(builder.icmp_signed("==", values[0], values[0].type(number))):
                    found = context.get_function(*calls[function])(builder, values[1:])
                    builder.store(found, result)
            return builder.load(result)

        return returned(i, argument), generate

    return call


_term = _one_of(*(formula.term for formula in FORMULAS))
_statistic = _one_of(*(formula.statistic for formula in FORMULAS))


@step
def _pool(plan: BlockPlan, work: Workspace, middle: Lanes) -> Pooled:
    """Describe `work.pool`, whose values have had a typical one, `middle`, taken off.

    That way a large offset costs no precision.
    """
    everyone = Group(work.pool, 0, plan.people, 1)
    spread, total, squares = every(0), every(0), every(0)
    for row in range(everyone.size):
        value = load(work.pool, row)
        spread, total, squares = spread + absolute(value), total + value, squares + value * value
    grain = 8 * EPSILON * absolute(middle) + 1e-13 / everyone.size * spread
    median = scale = up = down = every(0)
    if plan.needs.pooled:
        sort(everyone)
        median, scale = quantile(everyone, 0.5), MAD_TO_SD * mad(everyone, work.arms)
        up, down = fence(everyone, plan.fence), fence(flipped(everyone), plan.fence)
    return Pooled(median, scale, up, down, grain, middle, total, squares)


@step
def _statistics(plan: BlockPlan, work: Workspace, pooled: Pooled) -> None:
    """Fill `work.terms` and `work.counts` from `work.block`."""
    groups = plan.groups
    scale, squares = describe_groups(plan, work, pooled)
    for g in range(1, groups):
        split_squares = every(0)  # the same on both sides
        for sign in range(plan.first_side[g], plan.last_side[g] - 1, -2):
            side, split_squares = side_of(plan, work, pooled, scale, g, sign)
            for f in range(N_FORMULAS):
                if plan.rows[f] >= 0:
                    offer(work, f * groups + g, sign, sign == plan.first_side[g], _term(f, side))
        squares += split_squares
    split_sd = sqrt(squares / (plan.people - groups))
    for f in range(N_FORMULAS):
        if plan.rows[f] >= 0:
            row, total = f * groups, every(0)
            for g in range(1, groups):
                total += load(work.terms, row + g)
            store(work.terms, row, _statistic(f, Totals(plan, work, row, total, split_sd)))


@kernel(uses=SOURCES)
def evaluate(plan: BlockPlan, work: Workspace, regions: Regions, again: Relabellings) -> None:
    """Either may hold no region. Two kernels would each compile every formula."""
    for first in range(0, len(regions.values), LANES):
        _as_labelled(bare(plan), bare(work), bare(regions), first, len(regions.values))
    blocks, at_once = len(again.labels), 1 + CACHED_LABELS // (LANES * plan.people)
    for first in range(0, blocks, at_once):
        end = lesser(first + at_once, blocks)
        for region in range(len(again.ascending)):
            _relabelled(bare(plan), bare(work), again, region, first, end)


@step
def _relabelled(
    plan: BlockPlan, work: Workspace, again: Relabellings, region: int, first: int, end: int
) -> None:
    own = bare_at(again.pools, region)
    median, scale, up, down = every(own[0]), every(own[1]), every(own[2]), every(own[3])
    grain, middle, total, squares = every(own[4]), every(own[5]), every(own[6]), every(own[7])
    pooled = Pooled(median, scale, up, down, grain, middle, total, squares)
    values, people = bare_at(again.ascending, region), bare_at(again.people, region)
    _, regions, blocks, _ = again.statistics.shape
    out, own_row = bare(again.statistics), bare(again.places)[region] * blocks + again.first_block
    for block in range(first, end):
        for row in range(len(again.statistics)):
            make_room(out, row * regions * blocks + own_row + block)
        _deal(plan, work, values, people, bare_at(again.labels, block))
        _statistics(plan, work, pooled)
        for f in range(N_FORMULAS):
            if plan.rows[f] >= 0:
                place = plan.rows[f] * regions * blocks + own_row + block
                write_out(out, place, load(work.terms, f * plan.groups))


@step
def _as_labelled(
    plan: BlockPlan, work: Workspace, regions: Regions, first: int, count: int
) -> None:
    """The block of regions from `first` on, of `count` in all."""
    block, blocks = first // LANES, (count + LANES - 1) // LANES
    pooled = _pool(plan, work, _sort_in(plan, work, regions, first, count))
    _statistics(plan, work, pooled)
    for f in range(N_FORMULAS):
        row, groups = plan.rows[f], plan.groups
        if row >= 0:
            write_out(regions.statistics, row * blocks + block, load(work.terms, f * groups))
            for g in range(1, groups):
                found = load(work.counts, f * groups + g)
                write_out(regions.counts, (row * groups + g) * blocks + block, found)
    for field in range(len(pooled)):
        write_out(regions.pools, field * blocks + block, pooled[field])


@step
def _sort_in(plan: BlockPlan, work: Workspace, regions: Regions, first: int, count: int) -> Lanes:
    """Fill the block and the pool with some regions, less a typical value, which is returned."""
    block = work.block
    for lane in range(LANES):
        start = (first + lane if first + lane < count else first) * plan.people
        for row in range(plan.people):
            block[row * ROW + lane] = regions.values[start + regions.people[row]]
    for g in range(plan.groups):
        sort(group_of(block, plan, g, 1))
    middle = load(block, plan.starts[1] // 2)
    for row in range(plan.people):
        store(block, row, load(block, row) - middle)
        store(work.pool, row, load(block, row))
    return middle


@step
def _deal(plan: BlockPlan, work: Workspace, values: Any, people: Any, labels: Table) -> None:
    """Deal one region's ascending values out to their groups, which so come out sorted.

    A biobank's block and labels outgrow the cache, so both are fetched before they are needed.
    """
    for g in range(plan.groups):
        start = plan.starts[g] * ROW
        for lane in range(LANES):
            work.free[g * LANES + lane] = start + lane
    for first in range(0, plan.people, plan.dealt_at_once):
        count = lesser(plan.dealt_at_once, plan.people - first)
        if plan.groups == 2:
            seat_both(work.cells, labels, people, first, count, 0, work.free)
        else:
            for g in range(0, plan.groups, 3):
                seat_three(work.cells, labels, people, first, count, g, work.free)
        following = lesser(first + count, plan.people - count)
        for line in range(0, LANES, LINE):
            for i in range(count):
                if line == LANES - LINE:
                    fetch_labels(labels, people[following + i])
                scatter(work.block, work.cells, i * LANES + line, values[first + i], plan.ahead)
