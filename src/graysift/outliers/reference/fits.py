"""Fit regions' trends and spreads, and measure people against them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

from graysift.outliers.adjustment.covariates import regions_by_missingness
from graysift.outliers.methods import SMALLEST_GROUP
from graysift.outliers.reference.design import Rows
from graysift.outliers.reference.trend import UNKNOWABLE, Regression, Trend, block_sums
from graysift.outliers.statistics import CELLS_AT_ONCE, slices

POOLING = np.array([5, 15, 40, 100, 300, 1000])
"""How many people the common spread may count for, beside a block's own."""
LEAST_FREEDOM = 1.9
"""The degrees of freedom that three people leave, less rounding."""
REGIONS_AT_ONCE = 2_000


class Errors(NamedTuple):
    """People × regions: how far each value is from a prediction that was made without it."""

    error: np.ndarray
    stretch: np.ndarray  # people × 1: the error's variance over the noise's
    variance: np.ndarray  # of the noise, in the person's block
    common: np.ndarray  # of the noise, over all blocks
    freedom: np.ndarray  # of `variance`

    def studentised(self) -> np.ndarray:
        """Standard normal if the noise is normal: Student's t, by Wallace's formula."""
        t, nu = self.error / np.sqrt(self.stretch * self.variance), self.freedom
        return np.sign(t) * (8 * nu + 1) / (8 * nu + 3) * np.sqrt(nu * np.log1p(t**2 / nu))


@dataclass(frozen=True)
class Spreads:
    """The noise's variance in each block, shrunk towards the common one by empirical Bayes.

    With S a sum of squared residuals and f its degrees of freedom, a block's variance is
    (S_block + ν·S/f) / (f_block + ν). The weight ν is large where blocks agree.
    """

    squares: np.ndarray  # blocks × regions
    freedom: np.ndarray  # blocks × 1
    pooling: np.ndarray  # regions

    @classmethod
    def of(cls, squares: np.ndarray, freedom: np.ndarray) -> "Spreads":
        relative = squares / (squares.sum(axis=0) / freedom.sum())
        fit = [
            (gammaln((nu + freedom) / 2) - gammaln(nu / 2) - freedom / 2 * np.log(nu)).sum()
            - ((nu + freedom) / 2 * np.log1p(relative / nu)).sum(axis=0)
            for nu in POOLING
        ]
        return cls(squares, freedom, 1 / (1 / POOLING @ softmax(fit, axis=0)))

    def at(
        self, block: np.ndarray, own_square: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The last three fields of `Errors`; without each person's `own_square`, if it is given."""
        own, gone = (0, 0) if own_square is None else (own_square, 1)
        total, in_all = self.squares.sum(axis=0), self.freedom.sum() - gone
        common = np.maximum(total - own, 1e-9 * total) / in_all
        weight = np.maximum(self.freedom[block] - gone, 0) + self.pooling
        variance = (np.maximum(self.squares[block] - own, 0) + self.pooling * common) / weight
        return variance, common, np.minimum(weight, in_all)


@dataclass(frozen=True)
class Fit:
    """The model of some regions in which the same reference people have values."""

    regions: np.ndarray
    level: np.ndarray  # what was taken off each region before the trend was fitted
    trend: Trend
    spreads: Spreads

    def errors(self, values: np.ndarray, rows: Rows) -> Errors:
        """Of new people, whose `values` are of these regions."""
        stretch = 1 + self.trend.leverage(rows)[:, None]
        error = values - self.level - self.trend.predict(rows)
        unknown = ~(stretch < UNKNOWABLE)
        return Errors(np.where(unknown, np.nan, error), stretch, *self.spreads.at(rows.block))


class Fitted(NamedTuple):
    """A fit, and what it says of the people that it was fitted to."""

    fit: Fit
    people: np.ndarray
    residuals: np.ndarray
    errors: Errors  # each with that person left out


def fit_regions(values: np.ndarray, rows: Rows) -> Iterator[Fitted]:
    """Fit each column of `values` (people × regions) that has enough people, and some noise."""
    width = min(REGIONS_AT_ONCE, CELLS_AT_ONCE // max(1, len(values)))
    for alike in regions_by_missingness(values):
        people = np.flatnonzero(~np.isnan(values[:, alike[0]]))
        if len(people) < SMALLEST_GROUP:
            continue
        regression = Regression(rows.take(people))
        for chunk in slices(len(alike), width):
            regions = np.array(alike[chunk])
            cells = values[np.ix_(people, regions)]
            yield from _fit_complete(cells, regression, people, regions)


def _fit_complete(
    values: np.ndarray, regression: Regression, people: np.ndarray, regions: np.ndarray
) -> Iterator[Fitted]:
    rows, sums, level = regression.rows, block_sums(regression.rows), np.median(values, axis=0)
    centred = values - level
    tamed = regression.tamed(centred)
    for some, trend in regression.trends(tamed):
        free = 1 - trend.leverage(rows)[:, None]
        if free.sum() < LEAST_FREEDOM:
            continue
        expected = trend.predict(rows)
        residuals = tamed[:, some] - expected
        # What is left of a region that the terms explain entirely is rounding, and not noise.
        rounding = 1e-6 * np.abs(tamed[:, some]).max(axis=0) + 1e-13 * np.abs(level[some])
        residuals[:, np.abs(residuals).max(axis=0) <= rounding] = np.nan
        spreads = Spreads.of(sums @ residuals**2, sums @ free)
        stretch = 1 / np.where(free > 1 / UNKNOWABLE, free, np.nan)
        error = centred[:, some] - tamed[:, some] + residuals * stretch
        errors = Errors(error, stretch, *spreads.at(rows.block, residuals**2 * stretch))
        fit = Fit(regions[some], level[some], trend, spreads)
        yield Fitted(fit, people, centred[:, some] - expected, errors)
