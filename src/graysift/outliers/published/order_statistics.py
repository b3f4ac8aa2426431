"""The constants of MOST: moments of sums of normal order statistics."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

# The trapezoid rule in t, for nodes at sinh(t): close together at the mode, far out in the tails.
_STEPS = np.linspace(-3.3, 3.3, 57)
_NODES, _WIDTHS = 2 * np.sinh(_STEPS), np.cosh(_STEPS)
_AT_ONCE = 4096


@lru_cache(maxsize=64)
def top_sum_moments(n: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean μ_k and standard deviation σ_k of the sum of the k largest of n standard normals.

    For k = 1…n. Given the (k+1)-th largest value T, with Φ(−T) ~ Beta(k+1, n−k), the top k are
    independent normals truncated at T, with mean λ = φ(T)/Φ(−T) and variance v = 1 + Tλ − λ². So
    μ_k = k·E[λ] and σ_k² = k·E[v] + k²·Var[λ], which quadrature over logit Φ(−T) gives.
    """
    mean, variance = np.zeros(n), np.full(n, float(n))
    for first in range(1, n, _AT_ONCE):
        k = np.arange(first, min(first + _AT_ONCE, n))
        mean[k - 1], variance[k - 1] = _integrate(k, n)
    return mean, np.sqrt(variance)


def _integrate(k: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    a, b = k[:, None] + 1.0, n - k[:, None]
    logit = np.log(a / b) + np.sqrt(1 / a + 1 / b) * _NODES
    odds = np.exp(logit)
    log_density = a * logit - (a + b) * np.log1p(odds)
    weight = _WIDTHS * np.exp(log_density - log_density.max(axis=1, keepdims=True))
    weight /= weight.sum(axis=1, keepdims=True)

    threshold = np.sign(logit) * ndtri(np.minimum(odds, 1) / (1 + odds))
    mean = np.exp(-(threshold**2) / 2) / np.sqrt(2 * np.pi) * (1 + odds) / odds
    variance = 1 + threshold * mean - mean**2
    expected = (weight * mean).sum(axis=1)
    between = (weight * (mean - expected[:, None]) ** 2).sum(axis=1)
    return k * expected, k * (weight * variance).sum(axis=1) + k**2 * between
