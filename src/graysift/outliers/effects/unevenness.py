"""The test of "everyone moved alike" against "some moved further".

Each group is centred on its own mean, which removes any shift of the whole group. The test then
asks whether the compared group reaches further above its centre than the reference does.
"""

import numpy as np
from scipy.special import expit, ndtr

from graysift.outliers.reference.shapes import MAD_TO_SD, TAMED
from graysift.outliers.screening import SortedGroup

HINGE, SHARPNESS = 0.7, 2.5
"""A person's reach is about max(0, z − HINGE), with the corner rounded off. On real volumes and
thicknesses, no other score did much better for subsets of a tenth to a fifth."""


def centred(reference: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both samples (regions × people) about their own means, with gross outliers pulled in.

    Centring narrows a sample of n by √(1 − 1/n), which is undone.
    """
    apart = [sample - SortedGroup(sample).median[:, None] for sample in (reference, group)]
    mad = SortedGroup(np.abs(np.hstack(apart))).median[:, None]
    limit = np.where(mad > 0, TAMED * MAD_TO_SD * mad, np.inf)
    tamed = [sample.clip(-limit, limit) for sample in apart]
    first, second = ((x - _mean(x)) / np.sqrt(1 - 1 / _count(x)) for x in tamed)
    return first, second


def p_uneven(reference: np.ndarray, group: np.ndarray) -> np.ndarray:
    """One-sided p for each region, from `centred` samples.

    With z the values in pooled SDs and ψ the reach, a person's score is ψ(z) − z·mean(ψ′), where
    the second term allows for the centring. The statistic is the group's sum of scores. Its mean,
    variance and skewness over all relabellings are known exactly, and p is that of the gamma
    distribution with those (by Wilson and Hilferty's cube root), so nothing need be drawn.
    """
    z = np.hstack([reference, group])
    z /= np.sqrt(_positive(_mean(z * z)))
    past = SHARPNESS * (z - HINGE)
    scores = (np.maximum(past, 0) + np.log1p(np.exp(-np.abs(past)))) / SHARPNESS
    scores -= z * _mean(expit(past))
    scores -= _mean(scores)
    scores /= np.sqrt(_positive(_mean(scores * scores)))
    n0, n1 = _count(reference), _count(group)
    n = n0 + n1
    sd = np.sqrt(n0 * n1 / (n - 1))
    statistic = n1 * _mean(scores[:, reference.shape[1] :]) / sd
    skewness = _mean(scores * scores * scores) * (n0 - n1) / (n - 2) / sd
    root = np.cbrt(1 + skewness * statistic / 2)
    return ndtr(-3 * statistic / (root**2 + root + 1) - skewness / 6)[:, 0]


def _count(cells: np.ndarray) -> np.ndarray:
    return _positive(np.isfinite(cells).sum(axis=1, keepdims=True))


def _mean(cells: np.ndarray) -> np.ndarray:
    return np.nansum(cells, axis=1, keepdims=True) / _count(cells)


def _positive(numbers: np.ndarray) -> np.ndarray:
    return np.where(numbers > 1e-300, numbers, np.nan)
