"""What to expect of a person: a smooth regression with an offset for each block.

value = terms·β + offset(block) + noise of variance σ². Offsets have variance γσ², and the curved
terms' coefficients ρσ², so small sites and needless bends are shrunk. Each region takes the γ and ρ
of a grid that have the highest restricted likelihood. Variances here are in units of σ².
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graysift.outliers.reference.design import Rows
from graysift.outliers.reference.shapes import MAD_TO_SD, TAMED

BLOCK_VARIANCES = np.array([0.1, 0.3, 1, 3, 10, 1000])
"""None is zero: a site that goes with the group must be adjusted for even if it looks harmless."""
USUAL_BLOCK_VARIANCE = 0.7
CURVE_VARIANCES = np.array([0.03, 0.2, 1, 10])
FLAT = 1e7
"""The prior variance of a straight term. It is finite so that terms may repeat one another."""
UNKNOWABLE = 1e5
"""A prediction with more variance than this rests on that prior alone."""
TAMING_ROUNDS = 8


@dataclass(frozen=True)
class Trend:
    """The fit of some regions that have the same people and the same γ and ρ."""

    coefficients: np.ndarray  # terms × regions
    offsets: np.ndarray  # blocks × regions
    covariance: np.ndarray  # terms × terms, of the coefficients
    centres: np.ndarray  # blocks × terms: the part of the terms that the offsets take over
    offset_variance: np.ndarray  # blocks

    def predict(self, rows: Rows) -> np.ndarray:
        return rows.terms @ self.coefficients + self.offsets[rows.block]

    def leverage(self, rows: Rows) -> np.ndarray:
        """The variance of each person's prediction."""
        apart = rows.terms - self.centres[rows.block]
        return ((apart @ self.covariance) * apart).sum(axis=1) + self.offset_variance[rows.block]

    def variance_of_mean(self, rows: Rows, present: np.ndarray) -> np.ndarray:
        """For each region, the variance of the mean prediction of the people who are `present`."""
        weights = present / np.maximum(present.sum(axis=0), 1)
        apart = np.nan_to_num(rows.terms - self.centres[rows.block]).T @ weights
        by_block = block_sums(rows) @ weights
        return (self.covariance @ apart * apart).sum(axis=0) + self.offset_variance @ by_block**2


def block_sums(rows: Rows) -> sparse.csc_array:
    """Blocks × people: times a column, its sum in each block."""
    people = len(rows.block)
    return sparse.csc_array(
        (np.ones(people), rows.block, np.arange(people + 1)), shape=(rows.blocks, people)
    )


class Regression:
    """The normal equations of one set of people, for every γ and ρ.

    A block of n people keeps a share w = γn / (1 + γn) of its mean residual as its offset. So the
    offsets drop out of the equations, and thousands of blocks are cheap.
    """

    def __init__(self, rows: Rows) -> None:
        self.rows, self._terms, self._sums = rows, rows.terms, block_sums(rows)
        sizes = np.bincount(rows.block, minlength=rows.blocks)
        has_offsets = rows.blocks > 2 and sizes.max() > 1  # Lone people cannot tell γ from noise.
        self._gamma = BLOCK_VARIANCES if has_offsets else np.zeros(1)
        rho = CURVE_VARIANCES if rows.curved.size else np.ones(1)
        self._pull = self._gamma[:, None] / (1 + self._gamma[:, None] * sizes)  # w / n
        self._totals = self._sums @ self._terms
        self._pulled = self._pull[:, :, None] * self._totals
        curved = np.arange(self._terms.shape[1]) >= rows.straight.shape[1]
        priors = np.where(curved, rho[:, None], FLAT)
        gram = self._terms.T @ self._terms - self._totals.T @ self._pulled
        precision = gram[:, None] + np.eye(len(curved)) / priors[:, None]
        self._covariance = np.linalg.inv(precision)
        # A log-normal prior on γ keeps a few small blocks from choosing an extreme one by chance.
        surprise = np.log(self._gamma / USUAL_BLOCK_VARIANCE) ** 2 if has_offsets else 0
        self._complexity = (
            np.linalg.slogdet(precision)[1]
            + np.log(priors).sum(axis=1)
            + (np.log1p(self._gamma[:, None] * sizes).sum(axis=1) + surprise)[:, None]
        )

    def trends(self, values: np.ndarray) -> Iterator[tuple[np.ndarray, Trend]]:
        """Sets of the columns of `values` (people × regions), each with its best fit."""
        by_block = self._sums @ values
        moments = self._terms.T @ values - self._pulled.transpose(0, 2, 1) @ by_block
        explained = (self._covariance @ moments[:, None] * moments[:, None]).sum(axis=2)
        total = (values**2).sum(axis=0)
        left = (total - self._pull @ by_block**2)[:, None] - explained
        freedom = max(1, len(values) - self.rows.straight.shape[1])
        misfit = freedom * np.log(np.maximum(left, 1e-12 * total + np.finfo(float).tiny))
        best = (misfit + self._complexity[:, :, None]).reshape(-1, values.shape[1]).argmin(axis=0)
        for choice in np.unique(best):
            regions = np.flatnonzero(best == choice)
            yield regions, self._trend(values[:, regions], *divmod(choice, left.shape[1]))

    def _trend(self, values: np.ndarray, gamma: int, rho: int) -> Trend:
        by_block, centres = self._sums @ values, self._pulled[gamma]
        covariance = self._covariance[gamma, rho].copy()
        coefficients = covariance @ (self._terms.T @ values - centres.T @ by_block)
        offsets = self._pull[gamma][:, None] * by_block - centres @ coefficients
        return Trend(coefficients, offsets, covariance, centres.copy(), self._pull[gamma])

    def tamed(self, values: np.ndarray) -> np.ndarray:
        """`values` with gross outliers pulled in, so that one bad scan does not bend the model.

        A round moves only the worst of a region, since those drag others' residuals with them.
        The limit is wider in a small sample, whose MAD is unsure.
        """
        values, regions = values.copy(), np.arange(values.shape[1])
        for _ in range(TAMING_ROUNDS):
            trend = self._trend(values[:, regions], -1, -1)
            free = np.maximum(1 - trend.leverage(self.rows), 1 / UNKNOWABLE)[:, None]
            errors = (values[:, regions] - trend.predict(self.rows)) / np.sqrt(free)
            errors -= np.median(errors, axis=0)
            sizes = np.abs(errors)
            limit = (TAMED + 30 / len(values)) * MAD_TO_SD * np.median(sizes, axis=0)
            worst = (sizes > np.maximum(1.01 * limit, sizes.max(axis=0) / 2)) & (limit > 0)
            values[:, regions] -= worst * (errors - errors.clip(-limit, limit)) / np.sqrt(free)
            regions = regions[worst.any(axis=0)]
            if not regions.size:
                break
        return values
