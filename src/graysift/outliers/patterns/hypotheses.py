"""What a score says under "a share π of the group is raised by δ of its SDs", as tables."""

from functools import cache

import numpy as np

from graysift.outliers.patterns.background import in_parts
from graysift.outliers.subset_sums import PEOPLE_AT_ONCE

STEPS_PER_SD = 16
LOWEST = -5
SCORES = LOWEST + np.arange(256) / STEPS_PER_SD
"""The standardised score that each row of a table stands for."""

FREEDOM = 8  # of Student's t: real scores have heavier tails than a normal's
UNEVENNESS = 0.25  # the SD of δ among the affected, as a share of δ

EFFECTS = ((1, 0.4), (0.45, 1), (0.2, 1.9), (0.14, 3), (0.1, 4.5))
"""(π, δ) for groups of 100. See `effects` for other sizes."""

CLEAR = slice(2, None)
"""The effects that show in the pooled values, and so the only ones that a search can learn."""


def rows_of(scores: np.ndarray) -> np.ndarray:
    steps = scores - LOWEST
    steps *= STEPS_PER_SD
    return np.rint(steps, out=steps).clip(0, len(SCORES) - 1, out=steps).astype(np.uint8)


def effects(affected: int, reference: int) -> tuple[np.ndarray, np.ndarray]:
    """The shares and shifts to test, made rarer or smaller as more people can show them."""
    share, shift = np.array(EFFECTS).T
    smaller = (affected * reference / (affected + reference) / 50) ** -0.4
    whole = share == 1
    return np.where(whole, 1, (share * smaller).clip(max=0.6)), np.where(whole, smaller, 1) * shift


def _log_density(u: np.ndarray) -> np.ndarray:
    return -(FREEDOM + 1) / 2 * np.log1p(u**2 / (FREEDOM - 1))


def likelihood_ratio(u: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Of a raised person's score to another's; rising scores (a column) × shifts.

    Heavy tails would bring the ratio back to 1 at both ends. It is held level there instead.
    """
    width = np.sqrt(1 + (UNEVENNESS * shift) ** 2)
    ratio = np.exp(_log_density((u - shift) / width) - _log_density(u)) / width
    below = np.arange(len(ratio))[:, None] < ratio.argmin(axis=0)
    return np.maximum.accumulate(np.where(below, ratio.min(axis=0), ratio))


def terms(share: np.ndarray, shift: np.ndarray, fraction: float) -> tuple[np.ndarray, np.ndarray]:
    """ln r and the pooled term, each `SCORES` × effects, if the group is `fraction` f of people.

    Scores were standardised robustly, which gives a raised person a pull of at most d = 1.8:
    v = 1 + 0.8·fπd², and u = score·√v + fπd is the score on the scale of the unaffected.
    r = 1 − π + π·ratio(u) is how much likelier it is in the group, and the pooled term
    ln(√v·t(u)·(1 − f + f·r) / t(score)) how much likelier whatever the label.
    When everyone is raised, ln r = δ·score, and the pooled values say nothing.
    ln r is rounded to its `units`, which is far finer than the rounding of the scores.
    """
    scores, pull = SCORES[:, None], shift.clip(max=1.8)
    variance = 1 + 0.8 * fraction * share * pull**2
    u = scores * np.sqrt(variance) + fraction * share * pull
    ratio = 1 - share + share * likelihood_ratio(u, shift)
    pooled = np.log(np.sqrt(variance) * (1 - fraction + fraction * ratio))
    pooled += _log_density(u) - _log_density(scores)
    whole = share == 1
    log_ratio = np.where(whole, shift * scores.clip(-3, 3), np.log(ratio))
    unit = units(log_ratio)
    return np.rint(log_ratio * unit) / unit, np.where(whole, 0, pooled)


def units(log_ratio: np.ndarray) -> np.ndarray:
    """For each effect, the power of 2 that makes its ln r whole numbers, which add up as int16."""
    most = np.iinfo(np.int16).max // PEOPLE_AT_ONCE
    return 2 ** np.log2(most / np.abs(log_ratio).max(axis=0)).clip(0, 12).astype(int)


def histograms(rows: np.ndarray) -> np.ndarray:
    """Candidates × `SCORES`: how many of the people (the first axis of `rows`) have each."""
    starts = len(SCORES) * np.arange(rows.shape[1])
    counts = np.zeros(len(SCORES) * len(starts))
    for some in in_parts(*rows.shape):
        counts += np.bincount((rows[some] + starts).ravel(), minlength=len(counts))
    return counts.reshape(len(starts), -1)


def skew_evidence(rows: np.ndarray) -> np.ndarray:
    """For each candidate, the log likelihood ratio that a few of all the people are far out."""
    share, shift = np.array(EFFECTS).T
    return histograms(rows) @ terms(share, shift, 0.5)[1][:, 3]


@cache
def _fine_grid() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each effect's share, and by score, its ln r and the chance of being raised."""
    shares = [*np.geomspace(0.001, 0.3, 18), 0.4, 0.5, 0.65, 0.8, 0.99]
    shifts = [0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 7.5, 9]
    share, shift = (each.ravel() for each in np.meshgrid(shares, shifts))
    ratio = 1 - share + share * likelihood_ratio(SCORES[:, None], shift)
    return share, np.log(ratio), 1 - (1 - share) / ratio


def membership(scores: np.ndarray) -> tuple[float, np.ndarray]:
    """The log Bayes factor that some of a group are raised, and each one's chance if so.

    `scores` are on the reference group's scale. Shares run from one person to everyone.
    """
    share, log_ratio, raised = _fine_grid()
    rows = rows_of(scores)
    fit = np.bincount(rows, minlength=len(SCORES)) @ log_ratio
    fit = np.where(share * len(rows) >= 1, fit, -np.inf)
    total = np.logaddexp.reduce(fit)
    chances = raised @ np.exp(fit - total)
    return total - np.log(len(share)), np.interp(scores, SCORES, chances)
