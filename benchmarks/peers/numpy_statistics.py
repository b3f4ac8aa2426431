"""The published statistics in careful vectorised NumPy: what a user would write without graysift.

Each group is sorted once, quantiles are look-ups, MOST and LSOSS use cumulative sums, shared terms
are computed once, and the rows come in batches that fit the cache. It assumes no ties on a fence,
no zero scale and no missing cell.
"""

import numpy as np

from graysift.outliers.published.order_statistics import top_sum_moments

BATCH = 500


def quantile(ascending, share):
    position = share * (ascending.shape[1] - 1)
    below = int(position)
    above = min(below + 1, ascending.shape[1] - 1)
    return ascending[:, below] + (position - below) * (ascending[:, above] - ascending[:, below])


def fence(ascending):
    return 2 * quantile(ascending, 0.75) - quantile(ascending, 0.25)


def deviations(ascending):
    return np.abs(ascending - quantile(ascending, 0.5)[:, None])


def mad(*parts):
    """Sorting short rows is quicker than `np.median`."""
    pooled = np.hstack(parts)
    pooled.sort()
    return 1.4826 * quantile(pooled, 0.5)


def moments(values):
    mean = values.mean(axis=1)
    centred = values - mean[:, None]
    return mean, np.einsum("ij,ij->i", centred, centred)


def sum_above(values, limit, centre):
    above = values > limit[:, None]
    return np.einsum("ij,ij->i", values, above) - above.sum(axis=1) * centre


def most(top_sums, centre, scale):
    mean, sd = top_sum_moments(top_sums.shape[1])
    k = np.arange(1, len(mean) + 1)
    return (((top_sums - k * centre[:, None]) / scale[:, None] - mean) / sd).max(axis=1)


def best_split(top_sums, mean):
    """LSOSS's k, the mean of the top k, and the squares that the split explains."""
    n = top_sums.shape[1]
    k = np.arange(1, n)
    between = (top_sums[:, :-1] - k * mean[:, None]) ** 2 * (n / (k * (n - k)))
    rows, best = np.arange(len(mean)), between.argmax(axis=1)
    return best + 1, top_sums[rows, best] / (best + 1), between[rows, best]


def anova(sizes, means, squares):
    n, sets = sum(sizes), sum(np.minimum(size, 1) for size in sizes)
    grand = sum(size * mean for size, mean in zip(sizes, means, strict=True)) / n
    between = sum(size * (mean - grand) ** 2 for size, mean in zip(sizes, means, strict=True))
    return between / np.maximum(sets - 1, 1) / (sum(squares) / (n - sets)) * (sets > 1)


def pooled_terms(values):
    """The median, mad and fence of each row, which no relabelling changes."""
    ascending = np.sort(values)
    return quantile(ascending, 0.5), mad(deviations(ascending)), fence(ascending)


def two_group_statistics(x, y, pooled, extras=False):
    """Pugh's seven for each row, upwards; with `extras`, TORT and modified Z as well."""
    x, y = np.sort(x), np.sort(y)
    n_x, n_y = x.shape[1], y.shape[1]
    median, scale, limit = pooled
    (mean_x, squares_x), (mean_y, squares_y) = moments(x), moments(y)
    median_x, joint = quantile(x, 0.5), mad(deviations(x), deviations(y))
    top_sums = y[:, ::-1].cumsum(axis=1)
    k, mean_top, explained = best_split(top_sums, mean_y)
    modified = (mean_top - mean_x) / np.sqrt((squares_x + squares_y - explained) / (n_x + n_y - 2))
    variance = (squares_x + squares_y) / (n_x + n_y - 2)
    excess = sum_above(y, fence(x), median_x)
    found = {
        "t": (mean_y - mean_x) / np.sqrt(variance * (1 / n_x + 1 / n_y)),
        "copa": (quantile(y, 0.9) - median) / scale,
        "os": sum_above(y, limit, median) / scale,
        "ort": excess / joint,
        "most": most(top_sums, median_x, joint),
        "lsoss": k * modified,
        "modified_lsoss": modified,
    }
    if extras:
        median_y, unit = quantile(y, 0.5), mad(deviations(y)) / 1.4826 / 0.6745
        found["modified_z"] = sum_above(y, median_y + 3.5 * unit, median_y) / unit
        found["tort"] = excess / truncated_mad(x, y)
    return found


def truncated_mad(x, y):
    above = y > fence(x)[:, None]
    count, rows = above.sum(axis=1), np.arange(len(y))
    centre = (y[rows, -(count // 2) - 1] + y[rows, -((count + 1) // 2)]) / 2
    pooled = np.sort(np.hstack([deviations(x), np.where(above, abs(y - centre[:, None]), np.inf)]))
    total = x.shape[1] + count
    return 1.4826 * (pooled[rows, total // 2] + pooled[rows, (total - 1) // 2]) / 2


def multi_group_statistics(groups, signs):
    """Pugh's six for each row. `signs` holds 1 (up) or -1 (down) for each group after the first."""
    groups = [np.sort(group) for group in groups]
    sizes, spreads = [group.shape[1] for group in groups], [deviations(g) for g in groups]
    means, squares = zip(*map(moments, groups), strict=True)
    excess = most_sum = weighted = unweighted = 0
    within, outlier_sets = sum(squares), [(sizes[0], means[0], squares[0])]
    for g, sign in enumerate(signs, 1):
        x, y = (group if sign > 0 else -group[:, ::-1] for group in (groups[0], groups[g]))
        median_x, above = quantile(x, 0.5), y > fence(x)[:, None]
        count, outliers = above.sum(axis=1), y * above
        total = outliers.sum(axis=1)
        mean = total / np.maximum(count, 1)
        excess = excess + total - count * median_x
        scatter = np.einsum("ij,ij->i", outliers, outliers) - total * mean
        outlier_sets.append((count, sign * mean, scatter))
        top_sums = y[:, ::-1].cumsum(axis=1)
        most_sum = most_sum + most(top_sums, median_x, mad(spreads[0], spreads[g]))
        k, mean_top, explained = best_split(top_sums, sign * means[g])
        weighted = weighted + k * (mean_top - sign * means[0])
        unweighted = unweighted + mean_top - sign * means[0]
        within = within - explained
    sd = np.sqrt(within / (sum(sizes) - len(sizes)))
    return {
        "f": anova(sizes, means, squares),
        "orf": excess / mad(*spreads),
        "of": anova(*zip(*outlier_sets, strict=True)),
        "mg_most": most_sum,
        "mg_lsoss": weighted / sd,
        "modified_mg_lsoss": unweighted / sd,
    }


def permutation_p(values, codes, signs, permutations, seed):
    """Method → the p of each region, for `values` of people × regions.

    `codes` is 0 for the reference and 1, 2, … for the other groups, whose `signs` are 1 or -1.
    """
    by_group = np.argsort(codes, kind="stable")
    shuffled = np.random.default_rng(seed).permuted(np.tile(by_group, (permutations, 1)), axis=1)
    members = np.split(np.vstack([by_group, shuffled]), np.cumsum(np.bincount(codes))[:-1], axis=1)
    members = [np.ascontiguousarray(people) for people in members]
    p = {}
    for column in values.T:
        column = (column - column.mean()) * (signs[0] if len(signs) == 1 else 1)
        pooled, batches = pooled_terms(column[None]), []
        for first in range(0, permutations + 1, BATCH):
            groups = [column[people[first : first + BATCH]] for people in members]
            if len(groups) == 2:
                batches.append(two_group_statistics(*groups, pooled))
            else:
                batches.append(multi_group_statistics(groups, signs))
        for method in batches[0]:
            null = np.concatenate([batch[method] for batch in batches])
            p.setdefault(method, []).append(np.mean(null >= null[0] - 1e-9))
    return {method: np.array(each) for method, each in p.items()}
