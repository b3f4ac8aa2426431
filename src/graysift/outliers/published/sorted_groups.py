"""Quantiles, moments and median absolute deviations of sorted groups, `LANES` at a time.

A block is a table with a row for each person and `LANES` columns, in which the groups follow one
another and each is sorted in ascending order. A column is one relabelling of a region, or one
region. Quantiles are then look-ups, and the top k are adjacent.
"""

from typing import NamedTuple

import numpy as np

from graysift.compiling import step
from graysift.instructions import lesser
from graysift.outliers.published.lanes import (
    Lanes,
    Table,
    absolute,
    anywhere,
    ceil,
    every,
    everywhere,
    floor,
    gather,
    highest,
    load,
    lowest,
    maximum,
    minimum,
    store,
    where,
)


class Group(NamedTuple):
    """Rows of a block. With sign -1, it shows its values negated."""

    block: Table
    start: int
    size: int
    sign: int


@step
def sort(y: Group) -> None:
    """Batcher's merge exchange. Its comparisons are fixed beforehand, so lanes can share them."""
    top = 1
    while 2 * top < y.size:
        top *= 2
    bit = top
    while bit:
        reach, distance, first = top, bit, 0
        while True:
            row = first
            while row < y.size - distance:
                here, there = y.start + row, y.start + row + distance
                a, b = load(y.block, here), load(y.block, there)
                store(y.block, here, minimum(a, b))
                store(y.block, there, maximum(a, b))
                row += 1 if (row + 1) & bit == first else 1 + bit
            if reach == bit:
                break
            reach, distance, first = reach // 2, reach - bit, bit
        bit //= 2


@step
def flipped(y: Group) -> Group:
    return Group(y.block, y.start, y.size, -y.sign)


@step
def largest(y: Group, k: int) -> Lanes:
    """The value that has k above it."""
    top = y.start + y.size - 1 if y.sign > 0 else y.start
    return y.sign * load(y.block, top - y.sign * k)


@step
def quantile(y: Group, share: float) -> Lanes:
    """The linear quantile (type 7 in R)."""
    depth = (1 - share) * (y.size - 1)
    k = int(depth)
    above = largest(y, k)
    return above + (depth - k) * (largest(y, lesser(k + 1, y.size - 1)) - above)


@step
def half_iqr(y: Group) -> Lanes:
    """A good guess at the median absolute deviation."""
    return 0.5 * (quantile(y, 0.75) - quantile(y, 0.25))


@step
def fence(y: Group, iqrs: float) -> Lanes:
    """q75 + c · IQR"""
    upper = quantile(y, 0.75)
    return upper + iqrs * (upper - quantile(y, 0.25))


@step
def count_above(y: Group, limit: Lanes) -> Lanes:
    """Stride down while every lane is above its limit, and then step until none is."""
    passed, stride = 0, 4 + (y.size >> 6)
    while passed + stride <= y.size and everywhere(largest(y, passed + stride - 1) > limit):
        passed += stride
    count = every(passed)
    for k in range(passed, y.size):
        above = largest(y, k) > limit
        if not anywhere(above):
            break
        count = where(above, count + 1, count)
    return count


@step
def top_moments(y: Group, count: Lanes) -> tuple[Lanes, Lanes]:
    """The mean and the summed squares about it of the top `count` values.

    Measuring from one of those values avoids cancellation, and gives exactly 0 if all are equal.
    """
    anchor = largest(y, 0)
    total, squares, in_all = every(0), every(0), lowest(count)
    for k in range(in_all):
        distance = largest(y, k) - anchor
        total += distance
        squares += distance * distance
    for k in range(in_all, highest(count)):
        distance = where(count > k, largest(y, k) - anchor, 0)
        total += distance
        squares += distance * distance
    mean = total / maximum(count, 1)
    return anchor + mean, squares - total * mean


# Median absolute deviations

# A sorted set is two arms, one up and one down from its median, with rising deviations on each.
ARM_ROWS = 6
CENTRE, INNERMOST, OUTERMOST, CURSOR, STOP, HEAD = range(ARM_ROWS)


@step
def top_median(y: Group, count: Lanes) -> Lanes:
    """The median of the top `count` values, as they are and not negated."""
    bottom, below = _first_row(y, count), floor(count * 0.5)
    upper = gather(y.block, minimum(bottom + below, y.start + y.size - 1))
    return 0.5 * (upper + gather(y.block, maximum(bottom + (count - below) - 1, 0)))


@step
def _first_row(y: Group, count: Lanes) -> Lanes:
    return y.start + y.size - count if y.sign > 0 else every(y.start)


@step
def set_arms(arms: Table, index: int, y: Group, guess: Lanes) -> None:
    """Make all of y the set number `index` of `median_deviation`."""
    below, above = y.start + ((y.size - 1) >> 1), y.start + (y.size >> 1)
    median = 0.5 * (load(y.block, above) + load(y.block, below))
    set_top_arms(arms, index, y, every(y.size), median, guess)


@step
def set_top_arms(
    arms: Table, index: int, y: Group, count: Lanes, median: Lanes, guess: Lanes
) -> None:
    """The same for its top `count`.

    Each arm notes the rows just beyond its ends, and the first that lies further than `guess`.
    """
    bottom, rising = _first_row(y, count), Group(y.block, y.start, y.size, 1)
    middle, end = bottom + floor(count * 0.5), bottom + count
    far_above = y.start + y.size - count_above(rising, median + guess)
    near_below = y.start + count_above(flipped(rising), guess - median)
    up, down = 2 * index * ARM_ROWS, (2 * index + 1) * ARM_ROWS
    store(arms, up + CENTRE, median)
    store(arms, up + INNERMOST, middle - 1)
    store(arms, up + OUTERMOST, end)
    store(arms, up + CURSOR, minimum(maximum(far_above, middle), end))
    store(arms, down + CENTRE, median)
    store(arms, down + INNERMOST, middle)
    store(arms, down + OUTERMOST, bottom - 1)
    store(arms, down + CURSOR, minimum(maximum(near_below, bottom), middle) - 1)


@step
def _deviation(block: Table, row: Lanes, centre: Lanes, stop: Lanes, way: Lanes) -> Lanes:
    """The deviation in `row`, negated if `way` is inwards; infinite at the arm's `stop`."""
    ended = row == stop
    return where(ended, np.inf, way * absolute(gather(block, where(ended, 0, row)) - centre))


@step
def _set_out(block: Table, arms: Table, n_arms: int, way: Lanes) -> Lanes:
    """Point the cursors outwards (1) or inwards (-1). Returns the largest deviation inside."""
    innermost = every(np.inf)
    for arm in range(n_arms):
        at, outwards = arm * ARM_ROWS, 1 - 2 * (arm % 2)
        cursor, centre = load(arms, at + CURSOR), load(arms, at + CENTRE)
        inner_stop, outer_stop = load(arms, at + INNERMOST), load(arms, at + OUTERMOST)
        inner = _deviation(block, cursor - outwards, centre, inner_stop, every(-1))
        outer = _deviation(block, cursor, centre, outer_stop, every(1))
        store(arms, at + CURSOR, where(way > 0, cursor, cursor - outwards))
        store(arms, at + STOP, where(way > 0, outer_stop, inner_stop))
        store(arms, at + HEAD, where(way > 0, outer, inner))
        innermost = minimum(inner, innermost)
    return 0 - innermost


@step
def _next_deviation(block: Table, arms: Table, n_arms: int, way: Lanes, is_last: bool) -> Lanes:
    """One step of merging the arms: take the nearest head, and move that arm's cursor on."""
    head, chosen, cursor, stop, centre = every(np.inf), every(0), every(0), every(0), every(0)
    for arm in range(n_arms):
        at, outwards = arm * ARM_ROWS, 1 - 2 * (arm % 2)
        nearer = load(arms, at + HEAD) < head
        head = minimum(load(arms, at + HEAD), head)
        chosen = where(nearer, arm, chosen)
        cursor = where(nearer, load(arms, at + CURSOR) + outwards * way, cursor)
        stop = where(nearer, load(arms, at + STOP), stop)
        centre = where(nearer, load(arms, at + CENTRE), centre)
    if not is_last:
        following = _deviation(block, cursor, centre, stop, way)
        for arm in range(n_arms):
            at, moved = arm * ARM_ROWS, chosen == arm
            store(arms, at + CURSOR, where(moved, cursor, load(arms, at + CURSOR)))
            store(arms, at + HEAD, where(moved, following, load(arms, at + HEAD)))
    return absolute(head)


@step
def median_deviation(block: Table, arms: Table, n_sets: int) -> Lanes:
    """The median of the pooled absolute deviations, each value from its own set's median.

    Merge the arms from the guess, outwards or inwards, as far as the middle two. The guess decides
    only how long that takes, and a relabelling seldom moves the answer by more than a few places.
    """
    n_arms, inside, total = 2 * n_sets, every(-n_sets), every(-n_sets)
    for up in range(0, n_arms * ARM_ROWS, 2 * ARM_ROWS):
        inside += load(arms, up + CURSOR) - load(arms, up + ARM_ROWS + CURSOR)
        total += load(arms, up + OUTERMOST) - load(arms, up + ARM_ROWS + OUTERMOST)
    half = ceil(total * 0.5)
    way, steps = where(inside > half, -1, 1), absolute(inside - half) + 1
    last = before = _set_out(block, arms, n_arms, way)
    most = highest(steps)
    for done in range(most):
        following = _next_deviation(block, arms, n_arms, way, done + 1 == most)
        before, last = where(steps > done, last, before), where(steps > done, following, last)
    return where(half * 2 > total, minimum(before, last), 0.5 * (before + last))


@step
def mad(y: Group, arms: Table) -> Lanes:
    """The median absolute deviation, unscaled."""
    set_arms(arms, 0, y, half_iqr(y))
    return median_deviation(y.block, arms, 1)
