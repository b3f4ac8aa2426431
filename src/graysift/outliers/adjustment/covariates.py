"""Covariates and blocks: take their effect out of the values, and say who may swap labels.

Regression mends the mean alone. Where the spread or the shape of a region also changes with a
covariate, only people who were about equally likely to be in each group are exchangeable, so
labels are permuted within small strata of like propensity.
"""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
import pandas as pd

from graysift.errors import InputError, some
from graysift.outliers.adjustment import propensity
from graysift.outliers.adjustment.regression import Regression

ALWAYS_HALVED = 24
NEVER_HALVED = 5
SPREAD = 0.6
"""A set of people between those sizes is halved if the SD of their logits is above SPREAD / n^¼.
Bias grows as that SD squared times √n, while strata of m people lose 1/m of the information."""

COVARIATE_WEIGHT = 0.15
"""Logits that one SD of a covariate counts for when people are matched. It is small, so it
matters only once the propensity is matched well, where it guards against a misspecified model."""

LEAST_OVERLAP = 0.1
"""The share of a comparison's information that must be left once the covariates are known."""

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
    if _is_empty(covariates) and blocks is None:
        return lambda values: values
    terms, block = _terms(covariates, people), _block_codes(blocks, people)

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
    block = _block_codes(blocks, n)
    lone = _fitted_exactly(Regression(_terms(covariates, n), block))
    causes = {"alone in their block": np.bincount(block)[block] == 1}
    for name, column in () if covariates is None or not lone.any() else covariates.items():
        on_its_own = Regression(_terms(column.to_frame(), n), 0 * block)
        causes[f"alone in their category of `{name}`"] = _fitted_exactly(on_its_own)
    causes["alone in their combination of covariates"] = lone
    return np.select(list(causes.values()), list(causes), "")


def _fitted_exactly(regression: Regression) -> np.ndarray:
    """Who has a parameter to themselves, so that their residual is 0 whatever their value."""
    lone = np.empty(len(regression.order), bool)
    lone[regression.order] = regression.leverage() > 1 - 1e-8
    return lone


def strata(
    codes: np.ndarray, covariates: pd.DataFrame | None, blocks: pd.Series | None
) -> np.ndarray:
    """Each person's stratum, numbered from 0. Labels may be permuted within a stratum.

    Strata lie within blocks, hold 2 to 23 people of like propensity, and never separate people
    with the same covariates, so they do not depend on the order of the rows.
    """
    block = _block_codes(blocks, len(codes))
    if _is_empty(covariates) and blocks is None:
        return block
    terms = _terms(covariates, len(codes))
    logits = propensity.fit(codes, terms, block)
    if propensity.overlap(logits) < LEAST_OVERLAP:
        raise InputError(_untestable(codes, covariates, blocks))
    plain, whole = _terms(covariates, len(codes), squares=False), NEVER_HALVED
    if propensity.is_small(plain, terms):
        logits, terms, whole = propensity.shrunk(codes, plain, terms, block), plain, whole - 1
    else:
        logits = propensity.refined(codes, logits, terms, block)
    # Rounded, so that the last bits of the fit cannot tell equals apart.
    places = np.round(np.hstack([_principal_axes(logits), COVARIATE_WEIGHT * terms]), 9)
    stratum = np.empty(len(codes), dtype=np.intp)
    by_block = np.split(np.argsort(block, kind="stable"), np.cumsum(np.bincount(block))[:-1])
    neighbours = (near for people in by_block for near in _neighbourhoods(places, people, whole))
    for number, people in enumerate(neighbours):
        stratum[people] = number
    return stratum


def _is_empty(covariates: pd.DataFrame | None) -> bool:
    return covariates is None or covariates.shape[1] == 0


def _block_codes(blocks: pd.Series | None, n: int) -> np.ndarray:
    return np.zeros(n, dtype=np.intp) if blocks is None else pd.factorize(blocks)[0]


def _terms(covariates: pd.DataFrame | None, n: int, squares: bool = True) -> np.ndarray:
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


def _untestable(
    codes: np.ndarray, covariates: pd.DataFrame | None, blocks: pd.Series | None
) -> str:
    """The refusal, which names whatever determines the group alone, or else everything."""
    n = len(codes)
    suspects = {
        f"the covariate `{name}`": (_terms(column.to_frame(), n), _block_codes(None, n))
        for name, column in (() if covariates is None else covariates.items())
    }
    if blocks is not None:
        label = "the block" if blocks.name is None else f"the block `{blocks.name}`"
        suspects[label] = (_terms(None, n), _block_codes(blocks, n))
    enough = [
        name
        for name, (terms, block) in suspects.items()
        if propensity.overlap(propensity.fit(codes, terms, block)) < LEAST_OVERLAP
    ]
    cause = " and ".join(enough) if enough else " together with ".join(suspects)
    return (
        f"The comparison cannot be tested: among these {n:,} people the group is all but "
        f"determined by {cause}, so their effects cannot be told apart. Compare people who overlap "
        "in it (`where`), or leave it out and report the result as confounded."
    )


def _principal_axes(logits: np.ndarray) -> np.ndarray:
    """The logits on their principal axes; for two groups, the log odds."""
    contrasts = logits - logits.mean(axis=1, keepdims=True)
    contrasts -= contrasts.mean(axis=0)
    axes = np.linalg.eigh(contrasts.T @ contrasts)[1][:, 1:]
    largest = axes[np.abs(np.round(axes, 6)).argmax(axis=0), np.arange(axes.shape[1])]
    return np.sqrt(2) * contrasts @ (axes * np.sign(largest))


def _neighbourhoods(places: np.ndarray, people: np.ndarray, whole: int) -> list[np.ndarray]:
    """Halve `people` along their widest axis, again and again, never between equal places.

    A set of `whole` people or fewer is left whole.
    """
    found, pending = [], [people]
    tolerated = SPREAD / len(places) ** 0.25
    while pending:
        people = pending.pop()
        spreads = np.round(places[people].std(axis=0), 9)
        loose = len(people) > whole and spreads.max() > tolerated
        halved = loose or len(people) >= ALWAYS_HALVED
        lower = _lower_half(places[people, spreads.argmax()]) if halved else None
        if lower is None:
            found.append(people)
        else:
            pending += [people[~lower], people[lower]]
    return found


def _lower_half(position: np.ndarray) -> np.ndarray | None:
    """Who lies below the cut nearest the median; None if all are alike."""
    ordered = np.sort(position)
    cuts = np.flatnonzero(np.diff(ordered) > 1e-8) + 1
    if not cuts.size:
        return None
    return position < ordered[cuts[np.abs(cuts - len(position) / 2).argmin()]]
