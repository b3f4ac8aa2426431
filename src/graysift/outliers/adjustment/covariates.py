"""Covariates and blocks: their terms, and taking their effect out of the values."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
import pandas as pd

from graysift.errors import InputError, some
from graysift.outliers.adjustment.regression import Regression

MOST_LEVELS = 200
CELLS_AT_ONCE = 50_000
"""Few enough to stay in the cache through all the passes of a regression."""


def adjust(
    values: np.ndarray, covariates: pd.DataFrame | None, blocks: pd.Series | None
) -> np.ndarray:
    """Residuals plus the grand mean of each region (people × regions; NaN stays NaN).

    One least-squares fit per region, on everyone observed in it and without the group, takes out
    the covariates, the squares of the numeric ones and a mean per block. A cell becomes NaN if
    missing cells leave its person alone in a block or category there.
    """
    return adjuster(covariates, blocks, len(values))(values)


def adjuster(
    covariates: pd.DataFrame | None, blocks: pd.Series | None, people: int
) -> Callable[[np.ndarray], np.ndarray]:
    """`adjust`, for many sets of regions of the same people."""
    if is_empty(covariates) and blocks is None:
        return lambda values: values
    terms, block = terms_of(covariates, people), block_codes(blocks, people)

    @lru_cache(maxsize=2)
    def fit_of(missing: bytes) -> "_Fit":
        return _Fit(terms, block, np.flatnonzero(~np.frombuffer(missing, bool)))

    return partial(_adjust, fit_of)


def _adjust(fit_of: Callable[[bytes], "_Fit"], values: np.ndarray) -> np.ndarray:
    adjusted = np.empty(values.shape[::-1])
    for regions in regions_by_missingness(values):
        fit = fit_of(np.isnan(values[:, regions[0]]).tobytes())
        for start in range(0, len(regions), fit.width):
            chunk = regions[start : start + fit.width]
            adjusted[chunk] = fit.adjusted(values.T[chunk])
    return adjusted.T


class _Fit:
    """The regression in those of `people` who have anything left after it."""

    def __init__(self, terms: np.ndarray, block: np.ndarray, people: np.ndarray) -> None:
        regression = Regression(terms[people], block[people])
        if (lone := _fitted_exactly(regression)).any():
            people = people[~lone]
            regression = Regression(terms[people], block[people])
        self._regression, self._people = regression, people[regression.order]
        self._places = np.full(len(block), -1)
        self._places[self._people] = np.arange(len(people))
        self._absent = np.flatnonzero(self._places < 0)
        # With many terms, it is reading those that takes the time.
        self.width = max(1, terms.shape[1], CELLS_AT_ONCE // max(1, len(block)))

    def adjusted(self, rows: np.ndarray) -> np.ndarray:
        """Regions × everyone, from the same."""
        if not self._people.size:
            return np.full(rows.shape, np.nan)
        left = rows.take(self._people, axis=1).astype(float, copy=False)
        mean = left.mean(axis=1, keepdims=True)
        left -= mean
        # If the fit explains a region entirely, what is left is rounding, and must not be ranked.
        rounding = 1e-9 * _largest_size(left) + 1e-14 * np.abs(mean[:, 0])
        self._regression.remove_from(left)
        left[_largest_size(left) <= rounding] = 0
        left += mean
        everyone = left.take(self._places, axis=1)
        everyone[:, self._absent] = np.nan
        return everyone


def _largest_size(rows: np.ndarray) -> np.ndarray:
    return np.maximum(rows.max(axis=1), -rows.min(axis=1))


def alone(covariates: pd.DataFrame | None, blocks: pd.Series | None, n: int) -> np.ndarray:
    """For each person, why adjustment would leave nothing of their values; empty if it would."""
    block = block_codes(blocks, n)
    lone = _fitted_exactly(Regression(terms_of(covariates, n), block))
    causes = {"alone in their block": np.bincount(block)[block] == 1}
    for name, column in () if covariates is None or not lone.any() else covariates.items():
        on_its_own = Regression(terms_of(column.to_frame(), n), 0 * block)
        causes[f"alone in their category of `{name}`"] = _fitted_exactly(on_its_own)
    causes["alone in their combination of covariates"] = lone
    return np.select(list(causes.values()), list(causes), "")


def _fitted_exactly(regression: Regression) -> np.ndarray:
    """Who has a parameter to themselves, so that their residual is 0 whatever their value."""
    lone = np.empty(len(regression.order), bool)
    lone[regression.order] = regression.leverage() > 1 - 1e-8
    return lone


def is_empty(covariates: pd.DataFrame | None) -> bool:
    return covariates is None or covariates.shape[1] == 0


def block_codes(blocks: pd.Series | None, n: int) -> np.ndarray:
    return np.zeros(n, dtype=np.intp) if blocks is None else pd.factorize(blocks)[0]


def terms_of(covariates: pd.DataFrame | None, n: int, squares: bool = True) -> np.ndarray:
    """People × terms: each numeric covariate and its square, and an indicator per category."""
    columns = [np.empty((n, 0))]
    for name, column in () if covariates is None else covariates.items():
        level, levels = pd.factorize(column)
        if len(levels) < 2:
            continue
        if pd.api.types.is_numeric_dtype(column):
            numbers = column.to_numpy(dtype=float)
            z = (numbers - numbers.mean()) / numbers.std()
            columns.append(np.column_stack([z, (z**2 - 1) / 2] if squares else [z]))
        elif len(levels) > min(MOST_LEVELS, n // 2):
            raise InputError(
                f"covariates: `{name}` is not numeric and has {len(levels):,} different values "
                f"among {n:,} people ({some(list(levels), 4)}), too many to adjust for. If it is "
                "a number, remove the text from it; if it names sites or families, use `blocks`."
            )
        else:
            columns.append(np.eye(len(levels))[level])
    return np.hstack(columns)


def regions_by_missingness(values: np.ndarray) -> list[list[int]]:
    """Sets of regions that are observed in the same people."""
    sets: dict[bytes, list[int]] = {}
    for region, pattern in enumerate(np.packbits(np.isnan(values), axis=0).T):
        sets.setdefault(pattern.tobytes(), []).append(region)
    return list(sets.values())
