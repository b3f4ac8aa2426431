"""How regions vary together in people at large. Nothing here sees a label."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from graysift.outliers.statistics import slices

LIMIT = 5
"""A value counts as at most this many SDs, so that one failed segmentation makes no pattern."""

BODY = (-2.5, 1.8)
"""The covariance comes from values clipped to this range, so that a subset cannot hide in it."""

CELLS_AT_ONCE = 500_000
FACTORS = 5
THRESHOLD = 1.5  # standard errors of a correlation, taken off each that the factors leave
RIDGE = 0.05  # keeps regions that repeat each other, as in overlapping atlases, invertible


def in_parts(count: int, length: int) -> list[slice]:
    """Runs of rows or columns of this `length`, so that no copy is the size of a biobank."""
    return slices(max(1, count), CELLS_AT_ONCE // max(1, length))


def add_outer(z: np.ndarray, people: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Add their outer product to `z`, in place."""
    for some in in_parts(*z.shape):
        z[some] += np.outer(people[some].astype(z.dtype), regions.astype(z.dtype))
    return z


def centre_and_scale(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median, and its SD from the 15th and 85th percentiles. NaN is skipped.

    Where those two tie, the SD is the ordinary one.
    """
    parts = (values[:, some].astype(float) for some in in_parts(*values.shape[::-1]))
    return tuple(np.hstack(list(map(_centre_and_scale, parts))))


def _centre_and_scale(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ordered = np.sort(values, axis=0)
    last = np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    places = np.outer([0.15, 0.5, 0.85], last)
    below, above = (
        np.take_along_axis(ordered, side(places).astype(int), 0) for side in (np.floor, np.ceil)
    )
    low, median, high = below + (above - below) * (places % 1)
    scale = (high - low) / 2.073
    tied = scale == 0
    scale[tied] = np.nanstd(values[:, tied] - median[tied], axis=0)
    return median, scale


def standardised(scores: np.ndarray, among: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Columns on the scale of the rows `among`, by Huber's mean and SD, clipped at 1.7 SDs."""
    body = scores[among]
    clipped = np.array(body)
    centre, scale = moments(clipped)
    for _ in range(3):
        np.minimum(
            np.maximum(body, centre - 1.7 * scale, out=clipped), centre + 1.7 * scale, out=clipped
        )
        centre, scale = moments(clipped)
        scale /= 0.921
    del clipped
    scores = scores - centre
    scores /= scale + 1e-6
    return scores


def moments(spoilt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and SD, in half of NumPy's time. The array is left centred."""
    mean = np.ones(len(spoilt), spoilt.dtype) @ spoilt / len(spoilt)
    spoilt -= mean
    return mean, np.sqrt(np.einsum("i...,i...->...", spoilt, spoilt) / len(spoilt))


class Background(NamedTuple):
    """Σ = LL′ + S: a few factors L, and the correlations S that stand out beside them."""

    loadings: np.ndarray  # regions × factors, the strongest last
    correlation: np.ndarray
    precision: np.ndarray  # Σ⁻¹

    @classmethod
    def of(cls, z: np.ndarray, body: tuple[float, float] = BODY) -> "Background":
        """From people × regions on a standard scale, with any subset on the upper side."""
        people, regions = z.shape
        parts, products = in_parts(people, regions), np.zeros((regions, regions))
        mean = sum(z[some].clip(*body).sum(axis=0, dtype=float) for some in parts) / people
        for some in parts:
            centred = z[some].clip(*body) - np.asarray(mean, z.dtype)
            products += centred.T @ centred
        sd = np.sqrt(np.diag(products) / people) + 1e-6
        correlation = products / (people * np.outer(sd, sd))
        np.fill_diagonal(correlation, 1)
        factors = min(FACTORS, regions // 6 + 1, people // 8 + 1)
        strengths, axes = linalg.eigh(correlation, subset_by_index=[regions - factors, regions - 1])
        noise = (regions - strengths.sum()) / (regions - factors)
        loadings = axes * np.sqrt(np.maximum(strengths - noise, 0))
        rest = correlation - loadings @ loadings.T
        variances = np.diag(rest).clip(0)
        cut = THRESHOLD * np.sqrt(np.outer(variances, variances) / people)
        rest -= rest.clip(-cut, cut)
        np.fill_diagonal(rest, variances + RIDGE)
        # Thresholding can leave a direction with too little variance, or less than none.
        least = linalg.eigvalsh(rest.astype(np.float32), subset_by_index=[0, 0])[0]
        rest += max(0, RIDGE - least) * np.eye(regions)
        root = linalg.lapack.dtrtri(linalg.cholesky(loadings @ loadings.T + rest))[0]
        precision = root @ root.T  # `inv` takes four times as long.
        return cls(loadings, correlation, precision.astype(np.float32))


def filled(z: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """`z` with each missing cell as expected from the person's other regions, and as drawn.

    With P = Σ⁻¹, the missing cells m given the others o have the mean −P_mm⁻¹ P_mo z_o and the
    covariance P_mm⁻¹. A draw adds the residual of someone who has that region. The test needs
    draws: on expected values, the group with fewer gaps would own the tails.
    """
    gaps = np.isnan(z)
    if not gaps.any():
        return z, z
    expected = np.where(gaps, np.float32(0), z)
    sets, members = np.unique(np.packbits(gaps, axis=1), axis=0, return_inverse=True)
    alike = np.split(np.argsort(members, kind="stable"), np.cumsum(np.bincount(members))[:-1])
    alike = [people for people, missing in zip(alike, sets, strict=True) if missing.any()]
    drawn, borrowed = expected.copy(), np.zeros_like(z)
    for _ in range(2):  # The first covariance is blurred by the zeros.
        precision = Background.of(drawn, (-3, 3)).precision
        residuals = expected @ precision / np.sqrt(np.diag(precision))
        for region in np.flatnonzero(gaps.any(axis=0)):
            lacking = gaps[:, region]
            borrowed[lacking, region] = rng.choice(residuals[~lacking, region], lacking.sum())
        pull = np.where(gaps, np.float32(0), z) @ precision
        for people in alike:
            missing = np.flatnonzero(gaps[people[0]])
            cells = np.ix_(people, missing)
            root = np.linalg.inv(np.linalg.cholesky(precision[np.ix_(missing, missing)]))
            expected[cells] = -pull[cells] @ root.T @ root
            drawn[cells] = expected[cells] + borrowed[cells] @ root
    return expected, drawn
