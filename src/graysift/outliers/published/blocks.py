"""What the formulas of `catalogue.py` are given, and the steps that several of them share."""

from typing import NamedTuple

import numpy as np

from graysift.compiling import step
from graysift.outliers.published.lanes import (
    Lanes,
    Table,
    absolute,
    every,
    everywhere,
    load,
    maximum,
    minimum,
    sqrt,
    store,
    where,
)
from graysift.outliers.published.sorted_groups import (
    Group,
    count_above,
    fence,
    flipped,
    half_iqr,
    largest,
    median_deviation,
    quantile,
    set_arms,
    set_top_arms,
    top_median,
    top_moments,
)

INFINITY = np.inf
MAD_TO_SD = 1.4826
SOUND = 1e-2
"""A sum of squares may be had by subtraction if at least this share is left. Below that, rounding
would show, and it takes a pass over the values."""

Term = tuple[Lanes, Lanes]


class Needs(NamedTuple):
    """What is worked out only if a formula asks for it."""

    pooled: bool = False  # `Pooled`, its first four
    joint_mad: bool = False
    split: bool = False  # `Side.split`, `Side.mean_top` and `Totals.split_sd`
    top_sums: bool = False  # `BlockPlan.top_mean` and `top_weight`
    outliers: bool = False  # the moments of those beyond the fence, for `anova`


class BlockPlan(NamedTuple):
    """What is the same in every column. Steps get its arrays `bare`."""

    groups: int
    people: int
    dealt_at_once: int
    ahead: int  # rows: how far the lanes drift apart while they are dealt
    starts: np.ndarray  # each group's first row, and then the number of rows
    first_side: np.ndarray  # of each group: 1 for up, -1 for down
    last_side: np.ndarray  # -1 for `both`, whose first is 1
    rows: np.ndarray  # for each formula, its row in the results; -1 if it is not wanted
    needs: Needs
    counting: bool  # whether anyone will read a term's number of outliers
    fence: float
    copa_quantile: float
    # These three hold the value for a group's top k in row start + k - 1.
    top_mean: np.ndarray  # μ_k of `top_sum_moments`
    top_weight: np.ndarray  # 1 / σ_k
    split_weight: np.ndarray  # √(n / (k (n - k)))


class Workspace(NamedTuple):
    """Tables of `LANES` columns to work in."""

    block: Table
    pool: Table  # the same people, sorted as one group
    cells: Table  # where in the block each of the next few values goes
    free: Table  # for each group, where its next value goes
    arms: Table  # see `set_arms`
    sets: Table  # see `_note`
    terms: Table  # row formula × groups + g: group g's term; for g = 0, the statistic
    counts: Table  # the same rows: how many outliers the term has, negative if downwards


class Pooled(NamedTuple):
    """What does not depend on the labels."""

    median: Lanes
    mad: Lanes
    fence_up: Lanes
    fence_down: Lanes
    grain: Lanes  # values that differ by less than this differ only by rounding
    middle: Lanes  # a typical value, which was taken off them all
    total: Lanes
    squares: Lanes  # about `middle`


class Side(NamedTuple):
    """The reference group x and a compared group y, both negated if the side is down."""

    plan: BlockPlan
    work: Workspace
    pooled: Pooled
    x: Group
    y: Group
    mean_x: Lanes
    mean_y: Lanes
    squares: Lanes  # SS(x) + SS(y)
    median_x: Lanes
    beyond: Lanes  # how many of y lie above fence(x)
    joint_mad: Lanes  # mad′ of all groups
    split: Lanes  # the k of `_best_split`
    mean_top: Lanes  # the mean of those k


class Totals(NamedTuple):
    plan: BlockPlan
    work: Workspace
    row: int  # the formula's first in `work.terms` and `work.counts`
    terms: Lanes  # summed over the groups, each on its larger side
    split_sd: Lanes  # pooled over x and both parts of every y


@step
def group_of(block: Table, plan: BlockPlan, g: int, sign: int) -> Group:
    return Group(block, plan.starts[g], plan.starts[g + 1] - plan.starts[g], sign)


@step
def ratio(numerator: Lanes, scale: Lanes) -> Lanes:
    return where(scale > 0, numerator / scale, np.inf)


@step
def joint_mad(x: Group, y: Group, arms: Table) -> Lanes:
    """mad′ of x and y."""
    guess = (x.size * half_iqr(x) + y.size * half_iqr(y)) * (1 / (x.size + y.size))
    set_arms(arms, 0, x, guess)
    set_arms(arms, 1, y, guess)
    return MAD_TO_SD * median_deviation(x.block, arms, 2)


@step
def truncated_mad(x: Group, y: Group, count: Lanes, arms: Table) -> Lanes:
    """mad′ of x and the top `count` of y."""
    set_arms(arms, 0, x, half_iqr(x))
    set_top_arms(arms, 1, y, count, top_median(y, count), half_iqr(x))
    return MAD_TO_SD * median_deviation(x.block, arms, 2)


@step
def _mad_of_all_groups(plan: BlockPlan, work: Workspace) -> Lanes:
    guess = every(0)
    for g in range(plan.groups):
        y = group_of(work.block, plan, g, 1)
        guess += half_iqr(y) * (y.size / plan.people)
    for g in range(plan.groups):
        y = group_of(work.block, plan, g, 1)
        set_arms(work.arms, g, y, guess)
    return MAD_TO_SD * median_deviation(work.block, work.arms, plan.groups)


@step
def outlier_sum(y: Group, count: Lanes, centre: Lanes, scale: Lanes) -> Term:
    """Σ (y − centre) / scale over the top `count`"""
    mean, _ = top_moments(y, count)
    return ratio(where(count > 0, count * (mean - centre), 0), scale), count


@step
def _best_split(
    y: Group, mean: Lanes, squares: Lanes, pooled: Pooled, plan: BlockPlan
) -> tuple[Lanes, Lanes, Lanes]:
    """The least k in 1…n − 1 that minimises SS(top k) + SS(rest); the top's mean; and that sum.

    It is SS(y) − d², with d = Σ top k of (y − mean(y)) · √(n / (k (n − k))).
    """
    margin = pooled.grain * sqrt(y.size)
    total, bar, count = every(0), every(-np.inf), every(1)
    for k in range(y.size - 1):
        total += largest(y, k) - mean
        separation = total * plan.split_weight[y.start + k]
        count = where(separation > bar, k + 1, count)
        bar = maximum(separation + margin, bar)
    d = bar - margin
    mean_top, left = mean + d * sqrt((y.size - count) / (count * y.size)), squares - d * d
    sound = left > SOUND * squares
    if not everywhere(sound):
        own_mean, own = top_moments(y, count)
        _, rest = top_moments(flipped(y), y.size - count)
        mean_top, left = where(sound, mean_top, own_mean), where(sound, left, own + rest)
    return count, mean_top, left


# Analysis of variance

SET_ROWS = 3
SIZE, MEAN, SQUARES = range(SET_ROWS)
DOWN, WHOLE, UP = -1, 0, 1


@step
def _set_row(g: int, part: int) -> int:
    return (3 * g + part + 1) * SET_ROWS


@step
def _note(sets: Table, row: int, size: Lanes, mean: Lanes, squares: Lanes) -> None:
    """A set's size, mean and summed squares, of its values as they are."""
    store(sets, row + SIZE, size)
    store(sets, row + MEAN, mean)
    store(sets, row + SQUARES, squares)


@step
def _part(plan: BlockPlan, g: int, choice: int) -> int:
    """Group g whole if `choice` < 0; else its outliers, on the side that its bit there picks."""
    if g == 0 or choice < 0:
        return WHOLE
    return plan.last_side[g] if (choice >> (g - 1)) & 1 else plan.first_side[g]


@step
def anova(plan: BlockPlan, sets: Table, choice: int) -> Lanes:
    """One-way F of the non-empty sets that `choice` picks; 0 if there is only x."""
    n, n_sets, total, within, between = every(0), every(0), every(0), every(0), every(0)
    for g in range(plan.groups):
        row = _set_row(g, _part(plan, g, choice))
        size = load(sets, row + SIZE)
        n += size
        n_sets += minimum(size, 1)
        total += size * load(sets, row + MEAN)
        within += load(sets, row + SQUARES)
    for g in range(plan.groups):
        row = _set_row(g, _part(plan, g, choice))
        distance = load(sets, row + MEAN) - total / n
        between += load(sets, row + SIZE) * distance * distance
    return where(n_sets > 1, ratio(between * (n - n_sets), within * (n_sets - 1)), 0)


@step
def largest_outlier_f(plan: BlockPlan, work: Workspace, first_row: int) -> Lanes:
    """The largest F of x and the outlier sets, over every choice of sides."""
    groups = plan.groups
    two_sided = 0
    for g in range(1, groups):
        two_sided |= (plan.first_side[g] != plan.last_side[g]) << (g - 1)
    best, choice = every(-np.inf), 0
    while True:
        statistic = anova(plan, work.sets, choice)
        better = _beats(statistic, best)
        best = where(better, statistic, best)
        for g in range(1, groups):
            side, row = _part(plan, g, choice), first_row + g
            count = side * load(work.sets, _set_row(g, side) + SIZE)
            store(work.counts, row, where(better, count, load(work.counts, row)))
        if choice == two_sided:
            break
        choice = (choice - two_sided) & two_sided  # the next subset of those bits
    return best


# The sides of a block


@step
def _beats(term: Lanes, best: Lanes) -> Lanes:
    """Larger by more than rounding, so that the unit does not decide between two equal sides."""
    return term - 1e-10 * minimum(absolute(term), 1e300) > best


@step
def offer(work: Workspace, row: int, sign: int, is_first: bool, found: Term) -> None:
    """Keep a term and its count of outliers, unless the group's first side did as well."""
    term, count = found
    count = sign * count
    if not is_first:
        better = _beats(term, load(work.terms, row))
        term = where(better, term, load(work.terms, row))
        count = where(better, count, load(work.counts, row))
    store(work.terms, row, term)
    store(work.counts, row, count)


@step
def describe_groups(plan: BlockPlan, work: Workspace, pooled: Pooled) -> tuple[Lanes, Lanes]:
    """Note each group's moments. Returns mad′ and SS(x)."""
    total, squares = pooled.total, pooled.squares
    for g in range(1, plan.groups):
        y = group_of(work.block, plan, g, 1)
        mean, own = top_moments(y, every(y.size))
        _note(work.sets, _set_row(g, WHOLE), every(y.size), mean, own)
        total, squares = total - y.size * mean, squares - own - y.size * mean * mean
    x = group_of(work.block, plan, 0, 1)
    mean = total / x.size
    squares -= total * mean
    sound = squares > SOUND * pooled.squares
    if not everywhere(sound):
        own_mean, own = top_moments(x, every(x.size))
        mean, squares = where(sound, mean, own_mean), where(sound, squares, own)
    _note(work.sets, _set_row(0, WHOLE), every(x.size), mean, squares)
    scale = _mad_of_all_groups(plan, work) if plan.needs.joint_mad else every(0)
    return scale, squares


@step
def side_of(
    plan: BlockPlan, work: Workspace, pooled: Pooled, scale: Lanes, g: int, sign: int
) -> tuple[Side, Lanes]:
    """Group g on one side, and SS(top k) + SS(rest) of its split."""
    x, y = group_of(work.block, plan, 0, sign), group_of(work.block, plan, g, sign)
    sets, of_x, of_y = work.sets, _set_row(0, WHOLE), _set_row(g, WHOLE)
    mean_x, mean_y = sign * load(sets, of_x + MEAN), sign * load(sets, of_y + MEAN)
    squares = load(sets, of_x + SQUARES) + load(sets, of_y + SQUARES)
    beyond = count_above(y, fence(x, plan.fence) + pooled.grain)
    if plan.needs.outliers:
        mean, own = top_moments(y, beyond)
        _note(sets, _set_row(g, sign), beyond, sign * mean, own)
    k = mean_top = left = every(0)
    if plan.needs.split:
        k, mean_top, left = _best_split(y, mean_y, load(sets, of_y + SQUARES), pooled, plan)
    median_x = quantile(x, 0.5)
    side = Side(
        plan, work, pooled, x, y, mean_x, mean_y, squares, median_x, beyond, scale, k, mean_top
    )
    return side, left
