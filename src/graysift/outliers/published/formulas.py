"""The published statistics of a block of sorted groups, the reference first.

x is the reference group and y a compared one. Formulas are written for direction `up`. A statistic
whose scale is zero comes out as infinity.
"""

from typing import NamedTuple

import numpy as np

from graysift.outliers.published.lanes import (
    Lanes,
    absolute,
    every,
    load,
    maximum,
    minimum,
    sqrt,
    step,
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
    mad,
    median_deviation,
    quantile,
    set_arms,
    top_moments,
)

FORMULAS = 11
T, COPA, OS, ORT, MOST, LSOSS, MODIFIED_LSOSS, TORT, MODIFIED_Z, F, OF = range(FORMULAS)
MAD_TO_SD = 1.4826


class Design(NamedTuple):
    """What is the same in every column."""

    starts: np.ndarray  # each group's first row, and then the number of rows
    signs: np.ndarray  # groups × 2: the first and the last side to try; (1, -1) for `both`
    wanted: np.ndarray  # for each formula, whether to compute it
    fence: float
    copa_quantile: float
    # These three hold the value for a group's top k in row start + k - 1.
    most_mean: np.ndarray  # μ_k
    most_weight: np.ndarray  # 1 / σ_k
    split_weight: np.ndarray  # √(n / (k (n - k)))


class Workspace(NamedTuple):
    """Tables of `LANES` columns to work in."""

    block: np.ndarray
    pool: np.ndarray  # the same people, sorted as one group
    cells: np.ndarray  # where in the block each value goes
    arms: np.ndarray  # see `set_arms`
    sets: np.ndarray  # see `_set_moments`
    terms: np.ndarray  # row formula × groups + g: group g's term; for g = 0, the statistic
    counts: np.ndarray  # the same rows: how many outliers the term has, negative if downwards


class Pooled(NamedTuple):
    """What does not depend on the labels."""

    median: Lanes
    mad: Lanes
    fence_up: Lanes
    fence_down: Lanes
    grain: Lanes  # values that differ by less than this differ only by rounding


@step
def group_of(block: np.ndarray, design: Design, g: int, sign: int) -> Group:
    return Group(block, design.starts[g], design.starts[g + 1] - design.starts[g], sign)


@step
def _ratio(numerator: Lanes, scale: Lanes) -> Lanes:
    return where(scale > 0, numerator / scale, np.inf)


@step
def _joint_mad(x: Group, y: Group, count: Lanes, arms: np.ndarray) -> Lanes:
    """mad′ of x and the top `count` of y."""
    guess = (x.size * half_iqr(x) + count * half_iqr(y)) / (x.size + count)
    set_arms(arms, 0, x, every(x.size), guess)
    set_arms(arms, 1, y, count, guess)
    return MAD_TO_SD * median_deviation(x.block, arms, 2)


@step
def _mad_of_all_groups(design: Design, work: Workspace) -> Lanes:
    guess = every(0)
    for g in range(len(design.signs)):
        y = group_of(work.block, design, g, 1)
        guess += half_iqr(y) * (y.size / len(work.block))
    for g in range(len(design.signs)):
        y = group_of(work.block, design, g, 1)
        set_arms(work.arms, g, y, every(y.size), guess)
    return MAD_TO_SD * median_deviation(work.block, work.arms, len(design.signs))


# One group's term on one side, with the number of its outliers


@step
def _copa(y: Group, design: Design, pooled: Pooled) -> tuple[Lanes, Lanes]:
    """(q_r(y) − med) / mad"""
    percentile = quantile(y, design.copa_quantile)
    count = count_above(y, percentile - maximum(pooled.grain, 1e-300))
    return _ratio(percentile - y.sign * pooled.median, pooled.mad), count


@step
def _outlier_sum(y: Group, count: Lanes, centre: Lanes, scale: Lanes) -> tuple[Lanes, Lanes]:
    """Σ (y − centre) / scale over the top `count`"""
    mean, _ = top_moments(y, count)
    return _ratio(where(count > 0, count * (mean - centre), 0), scale), count


@step
def _os(y: Group, pooled: Pooled) -> tuple[Lanes, Lanes]:
    """Σ (y − med) / mad over y > fence(x and y pooled)"""
    count = count_above(y, (pooled.fence_up if y.sign > 0 else pooled.fence_down) + pooled.grain)
    return _outlier_sum(y, count, y.sign * pooled.median, pooled.mad)


@step
def _modified_z(y: Group, grain: Lanes, arms: np.ndarray) -> tuple[Lanes, Lanes]:
    """Σ z over z > 3.5, where z = 0.6745 (y − median(y)) / MAD(y)"""
    median, scale = quantile(y, 0.5), mad(y, arms) / 0.6745
    return _outlier_sum(y, count_above(y, median + 3.5 * scale + grain), median, scale)


@step
def _most(y: Group, centre: Lanes, scale: Lanes, design: Design) -> tuple[Lanes, Lanes]:
    """max over k of (Σ top k of (y − median(x)) / mad′ − μ_k) / σ_k"""
    total, taken, best, count = every(0), every(0), every(-np.inf), every(0)
    for k in range(y.size):
        row = np.uintp(y.start + k)
        total += largest(y, k) - centre
        taken += 1
        excess = (total - scale * design.most_mean[row]) * design.most_weight[row]
        count = where(excess > best, taken, count)
        best = maximum(excess, best)
    return _ratio(best, scale), count


@step
def _best_split(y: Group, mean: Lanes, grain: Lanes, design: Design) -> Lanes:
    """The smallest k in 1…n − 1 that minimises SS(top k) + SS(rest).

    That is SS(y) − d², with d = Σ top k of (y − mean(y)) · √(n / (k (n − k))).
    """
    margin = grain * np.sqrt(y.size)
    total, taken, best, count = every(0), every(0), every(-np.inf), every(1)
    for k in range(y.size - 1):
        total += largest(y, k) - mean
        taken += 1
        separation = total * design.split_weight[np.uintp(y.start + k)]
        count = where(separation - margin > best, taken, count)
        best = maximum(separation, best)
    return count


# Analysis of variance

SET_ROWS = 3
SIZE, MEAN, SQUARES = range(SET_ROWS)
DOWN, WHOLE, UP = -1, 0, 1


@step
def _set_row(g: int, part: int) -> int:
    return (3 * g + part + 1) * SET_ROWS


@step
def _set_moments(sets: np.ndarray, row: int, y: Group, count: Lanes) -> None:
    """Note the size, mean and summed squares of the top `count` of y, values as they are."""
    mean, squares = top_moments(y, count)
    store(sets, row + SIZE, count)
    store(sets, row + MEAN, y.sign * mean)
    store(sets, row + SQUARES, squares)


@step
def _part(design: Design, g: int, choice: int) -> int:
    """Group g whole if `choice` < 0; else its outliers, on the side that its bit there picks."""
    if g == 0 or choice < 0:
        return WHOLE
    return design.signs[g, (choice >> (g - 1)) & 1]


@step
def _anova(design: Design, sets: np.ndarray, choice: int) -> Lanes:
    """One-way F of the non-empty sets that `choice` picks; 0 if there is only x."""
    n, n_sets, total, within, between = every(0), every(0), every(0), every(0), every(0)
    for g in range(len(design.signs)):
        row = _set_row(g, _part(design, g, choice))
        size = load(sets, row + SIZE)
        n += size
        n_sets += minimum(size, 1)
        total += size * load(sets, row + MEAN)
        within += load(sets, row + SQUARES)
    for g in range(len(design.signs)):
        row = _set_row(g, _part(design, g, choice))
        distance = load(sets, row + MEAN) - total / n
        between += load(sets, row + SIZE) * distance * distance
    return where(n_sets > 1, _ratio(between * (n - n_sets), within * (n_sets - 1)), 0)


@step
def _outlier_f(design: Design, work: Workspace) -> None:
    """The largest F of x and the outlier sets, over every choice of sides."""
    groups = len(design.signs)
    two_sided = 0
    for g in range(1, groups):
        two_sided |= (design.signs[g, 0] != design.signs[g, 1]) << (g - 1)
    best, choice = every(-np.inf), 0
    while True:
        statistic = _anova(design, work.sets, choice)
        better = _beats(statistic, best)
        best = where(better, statistic, best)
        for g in range(1, groups):
            side, row = _part(design, g, choice), OF * groups + g
            count = side * load(work.sets, _set_row(g, side) + SIZE)
            store(work.counts, row, where(better, count, load(work.counts, row)))
        if choice == two_sided:
            break
        choice = (choice - two_sided) & two_sided  # the next subset of those bits
    store(work.terms, OF * groups, best)


# The statistics of a block


@step
def _beats(term: Lanes, best: Lanes) -> Lanes:
    """Larger by more than rounding, so that the unit does not decide between two equal sides."""
    return term - 1e-10 * minimum(absolute(term), 1e300) > best


@step
def _offer(work: Workspace, row: int, sign: int, found: tuple[Lanes, Lanes]) -> None:
    """Keep a term and its count of outliers, unless the group's other side did as well."""
    term, count = found
    better = _beats(term, load(work.terms, row))
    store(work.terms, row, where(better, term, load(work.terms, row)))
    store(work.counts, row, where(better, sign * count, load(work.counts, row)))


@step
def _side_terms(
    design: Design, work: Workspace, pooled: Pooled, g: int, sign: int, mads: tuple[Lanes, Lanes]
) -> Lanes:
    """Offer group g's terms on one side. Returns SS(top k) + SS(rest) of its LSOSS split."""
    wanted, groups, sets = design.wanted, len(design.signs), work.sets
    x, y = group_of(work.block, design, 0, sign), group_of(work.block, design, g, sign)
    mad_of_pair, mad_of_all = mads
    median_x = quantile(x, 0.5)
    mean_x = sign * load(sets, _set_row(0, WHOLE) + MEAN)
    mean_y = sign * load(sets, _set_row(g, WHOLE) + MEAN)
    beyond = count_above(y, fence(x, design.fence) + pooled.grain)

    if wanted[T]:
        within = load(sets, _set_row(0, WHOLE) + SQUARES) + load(sets, _set_row(g, WHOLE) + SQUARES)
        error = sqrt(within * ((1 / x.size + 1 / y.size) / (x.size + y.size - 2)))
        _offer(work, T * groups + g, sign, (_ratio(mean_y - mean_x, error), every(0)))
    if wanted[COPA]:
        _offer(work, COPA * groups + g, sign, _copa(y, design, pooled))
    if wanted[OS]:
        _offer(work, OS * groups + g, sign, _os(y, pooled))
    if wanted[ORT]:
        _offer(work, ORT * groups + g, sign, _outlier_sum(y, beyond, median_x, mad_of_all))
    if wanted[TORT]:
        truncated = _joint_mad(x, y, beyond, work.arms)
        _offer(work, TORT * groups + g, sign, _outlier_sum(y, beyond, median_x, truncated))
    if wanted[MODIFIED_Z]:
        _offer(work, MODIFIED_Z * groups + g, sign, _modified_z(y, pooled.grain, work.arms))
    if wanted[MOST]:
        _offer(work, MOST * groups + g, sign, _most(y, median_x, mad_of_pair, design))
    if wanted[OF]:
        _set_moments(sets, _set_row(g, sign), y, beyond)
    if not (wanted[LSOSS] or wanted[MODIFIED_LSOSS]):
        return every(0)
    k = _best_split(y, mean_y, pooled.grain, design)
    mean_top, squares_top = top_moments(y, k)
    _, squares_rest = top_moments(flipped(y), y.size - k)
    _offer(work, LSOSS * groups + g, sign, (k * (mean_top - mean_x), k))
    _offer(work, MODIFIED_LSOSS * groups + g, sign, (mean_top - mean_x, k))
    return squares_top + squares_rest


@step
def block_statistics(design: Design, work: Workspace, pooled: Pooled) -> None:
    """Fill `work.terms` and `work.counts` from `work.block`."""
    wanted, groups = design.wanted, len(design.signs)
    for row in range(FORMULAS * groups):
        store(work.terms, row, -np.inf)
    for g in range(groups):
        y = group_of(work.block, design, g, 1)
        _set_moments(work.sets, _set_row(g, WHOLE), y, every(y.size))
    x = group_of(work.block, design, 0, 1)
    mad_of_all = _mad_of_all_groups(design, work) if wanted[ORT] or wanted[MOST] else every(0)

    squares = load(work.sets, _set_row(0, WHOLE) + SQUARES)
    for g in range(1, groups):
        y = group_of(work.block, design, g, 1)
        own_pair = wanted[MOST] and groups > 2
        mads = (
            _joint_mad(x, y, every(y.size), work.arms) if own_pair else mad_of_all,
            mad_of_all,
        )
        split_squares = every(0)  # the same on both sides
        for sign in range(design.signs[g, 0], design.signs[g, 1] - 1, -2):
            split_squares = _side_terms(design, work, pooled, g, sign, mads)
        squares += split_squares

    for formula in range(FORMULAS):
        total = every(0)
        for g in range(1, groups):
            total += load(work.terms, formula * groups + g)
        store(work.terms, formula * groups, total)
    split_sd = sqrt(squares / (len(work.block) - groups))
    for row in (LSOSS * groups, MODIFIED_LSOSS * groups):
        store(work.terms, row, _ratio(load(work.terms, row), split_sd))
    if wanted[F]:
        store(work.terms, F * groups, _anova(design, work.sets, -1))
    if wanted[OF]:
        _outlier_f(design, work)
