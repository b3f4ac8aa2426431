"""Two-sided tests of a trait. scipy.stats has both, but takes 0.3 s to import."""

import numpy as np
from scipy.special import gammaln, ndtr

MOST_FOR_EXACT = 8
DRAWS = 9_999


def mann_whitney_p(x: np.ndarray, y: np.ndarray) -> float:
    """Exact if nothing ties and a sample is small; else normal, with the usual corrections."""
    m, n = sorted((len(x), len(y)))
    _, value, ties = np.unique(np.r_[x, y], return_inverse=True, return_counts=True)
    ranks = ties.cumsum() - (ties - 1) / 2
    u = ranks[value[: len(x)]].sum() - len(x) * (len(x) + 1) / 2
    u = min(u, m * n - u)
    if m <= MOST_FOR_EXACT and ties.max() == 1:
        return min(1.0, 2 * _chances_of_u(m, n)[: int(u) + 1].sum())
    tied = (ties**3.0 - ties).sum() / ((m + n) * (m + n - 1))
    return min(1.0, 2 * ndtr((u + 0.5 - m * n / 2) / np.sqrt(m * n / 12 * (m + n + 1 - tied))))


def _chances_of_u(m: int, n: int) -> np.ndarray:
    """Up to mn/2: the coefficients of Π (1 − qⁿ⁺ⁱ) / (1 − qⁱ) · i / (n + i), for i = 1…m."""
    chances = np.r_[1.0, np.zeros(m * n // 2)]
    for i in range(1, m + 1):
        chances[n + i :] -= chances[: -n - i].copy()
        for start in range(i):
            chances[start::i] = chances[start::i].cumsum()
        chances *= i / (n + i)
    return chances


def fisher_p(counts: np.ndarray, seed: int) -> float:
    """The chance of a 2 × k table no likelier than this, with its margins. Past k = 2, by draws."""
    totals, size = counts.sum(axis=0), counts[0].sum()

    def log_weight(first_rows: np.ndarray) -> np.ndarray:
        return -(gammaln(first_rows + 1) + gammaln(totals - first_rows + 1)).sum(axis=-1)

    most = log_weight(counts[0]) + 1e-7
    if len(totals) > 2:
        drawn = np.random.default_rng(seed).multivariate_hypergeometric(totals, size, DRAWS)
        return (1 + np.count_nonzero(log_weight(drawn) <= most)) / (1 + DRAWS)
    corner = np.arange(max(0, size - totals[1]), min(size, totals[0]) + 1)
    every = log_weight(np.column_stack([corner, size - corner]))
    weights = np.exp(every - every.max())
    return weights[every <= most].sum() / weights.sum()
