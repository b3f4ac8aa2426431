"""The difference between two groups in their means and at each quantile, with 95% intervals."""

import numpy as np
from scipy.special import stdtrit

from graysift.outliers.screening import SortedGroup

NORMAL_95 = 1.959964
QUANTILES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


def with_interval(name: str, *estimate_low_high: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate_low_high, strict=True))


def sd_variance(sample: SortedGroup) -> np.ndarray:
    """Of the SD's relative error: (κ − 1)/4n. Small samples understate κ, so it is at least 3."""
    return (np.maximum(_moment(sample, 4), 3) - 1) / (4 * sample.size)


def _moment(sample: SortedGroup, order: int) -> np.ndarray:
    z = (sample.values - sample.mean[:, None]) / sample.sd[:, None]
    return np.nansum(z * z * (z if order == 3 else z * z), axis=1) / sample.size


def mean_differences(
    reference: SortedGroup, group: SortedGroup, baseline: np.ndarray
) -> dict[str, np.ndarray]:
    """`difference` with Welch's interval, and `d` (Glass's Δ) with the delta method's.

    The reference's SD is unsure too, and in skewed values it errs together with the mean. With
    skewness γ, that adds d²·`sd_variance` + dγ/n to the variance of d.
    """
    difference = group.mean - reference.mean
    d = difference / reference.sd
    of_group = group.squares / (group.size - 1) / group.size
    of_reference = reference.squares / (reference.size - 1) * baseline
    variance = np.where(of_group + of_reference > 0, of_group + of_reference, np.nan)
    parts = of_group / variance, of_reference / variance
    freedom = 1 / (parts[0] ** 2 / (group.size - 1) + parts[1] ** 2 / (reference.size - 1))
    t = stdtrit(freedom, 0.975)
    of_sd = d**2 * sd_variance(reference) + d * _moment(reference, 3) / reference.size
    reach, d_reach = t * np.sqrt(variance), t * np.sqrt(variance / reference.sd**2 + of_sd)
    return with_interval(
        "difference", difference, difference - reach, difference + reach
    ) | with_interval("d", d, d - d_reach, d + d_reach)


def shift_function(
    reference: SortedGroup, group: SortedGroup, baseline: np.ndarray
) -> dict[str, np.ndarray]:
    """Regions × `QUANTILES`: `d`, the group's quantile less the reference's, in the reference's SD.

    Each quantile's interval runs between order statistics, and so assumes no shape. The two are
    joined, with what the model and the SD leave unsure, by the square-and-add rule: on each
    side, the root of the summed squared distances.
    """
    ours, theirs = (_quantiles(sample) / reference.sd for sample in (group, reference))
    d = ours[0] - theirs[0]
    rest = np.maximum(baseline - 1 / reference.size, 0) + d**2 * sd_variance(reference)
    below, above = (
        np.sqrt((ours[end] - ours[0]) ** 2 + (theirs[-end] - theirs[0]) ** 2 + NORMAL_95**2 * rest)
        for end in (1, -1)
    )
    return with_interval("d", d.T, (d - below).T, (d + above).T)


def _quantiles(sample: SortedGroup) -> np.ndarray:
    """(Estimate, low, high) × quantiles × regions; no interval if it would pass the last person."""
    q, n = np.array(QUANTILES)[:, None], np.maximum(sample.n, 2)
    ranks = n * q + 0.5 + np.array([-1, 1])[:, None, None] * NORMAL_95 * np.sqrt(n * q * (1 - q))
    ends = (ranks - 1) / (n - 1)
    levels = np.array([np.broadcast_to(q, ends[0].shape), *ends])
    found = np.array([[sample.quantile(level.clip(0, 1)) for level in each] for each in levels])
    return np.where((levels >= 0) & (levels <= 1), found, np.nan)
