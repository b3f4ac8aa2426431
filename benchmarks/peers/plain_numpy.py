"""Pugh's seven two-group statistics as most people would vectorise them, a row a sample.

Each formula is NumPy's own median, quantile and variance along an axis. `numpy_statistics.py` is
the same work tuned by hand.
"""

import numpy as np

from graysift.outliers.published.order_statistics import top_sum_moments

QUARTILES = [0.25, 0.5, 0.75]


def statistics(x, y, everyone):
    n_x, n_y = x.shape[1], y.shape[1]
    pooled_lower, median, pooled_upper = np.quantile(everyone, QUARTILES, axis=-1, keepdims=True)
    mad = 1.4826 * np.median(np.abs(everyone - median), axis=-1)
    lower, median_x, upper = np.quantile(x, QUARTILES, axis=1, keepdims=True)
    median_y, top_tenth = np.quantile(y, [0.5, 0.9], axis=1, keepdims=True)
    joint = 1.4826 * np.median(np.abs(np.hstack([x - median_x, y - median_y])), axis=1)
    squares_x, squares_y = n_x * x.var(axis=1), n_y * y.var(axis=1)
    error = np.sqrt((squares_x + squares_y) / (n_x + n_y - 2) * (1 / n_x + 1 / n_y))

    sums, k = np.sort(y)[:, ::-1].cumsum(axis=1), np.arange(1, n_y + 1)
    mean, sd = top_sum_moments(n_y)
    top, rest = sums[:, :-1], sums[:, -1:] - sums[:, :-1]
    split = (y**2).sum(axis=1, keepdims=True) - top**2 / k[:-1] - rest**2 / (n_y - k[:-1])
    best, rows = split.argmin(axis=1), np.arange(len(y))
    scale = np.sqrt((squares_x + split[rows, best]) / (n_x + n_y - 2))
    modified = (top[rows, best] / (best + 1) - x.mean(axis=1)) / scale
    return {
        "t": (y.mean(axis=1) - x.mean(axis=1)) / error,
        "copa": (top_tenth - median)[:, 0] / mad,
        "os": ((y - median) * (y > 2 * pooled_upper - pooled_lower)).sum(axis=1) / mad,
        "ort": ((y - median_x) * (y > 2 * upper - lower)).sum(axis=1) / joint,
        "most": (((sums - k * median_x) / joint[:, None] - mean) / sd).max(axis=1),
        "lsoss": (best + 1) * modified,
        "modified_lsoss": modified,
    }


def permutation_p(values, codes, permutations, seed):
    """Method → the p of each region, for `values` of people × regions and `codes` of 0 or 1."""
    by_group = np.argsort(codes, kind="stable")
    shuffled = np.random.default_rng(seed).permuted(np.tile(by_group, (permutations, 1)), axis=1)
    reference, compared = np.split(np.vstack([by_group, shuffled]), [np.sum(codes == 0)], axis=1)
    p = {}
    for column in values.T:
        for method, null in statistics(column[reference], column[compared], column).items():
            p.setdefault(method, []).append(np.mean(null >= null[0] - 1e-9))
    return p
