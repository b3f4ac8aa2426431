"""Covariates as the terms of a score, in a form that can be saved."""

import warnings

import pandas as pd
from pydantic import Field

from graysift.settings import Section

FAR_OUTSIDE = 0.5  # SDs beyond a covariate's range


class Standardiser(Section):
    centre: float
    scale: float = Field(gt=0)


class CovariateRange(Standardiser):
    low: float
    high: float


def ranges(covariates: pd.DataFrame) -> dict[str, CovariateRange]:
    """Of the numeric columns."""
    return {
        name: CovariateRange(centre=x.mean(), scale=x.std() or 1, low=x.min(), high=x.max())
        for name, x in covariates.select_dtypes("number").items()
    }


def covariate_terms(covariates: pd.DataFrame, numbers: dict[str, CovariateRange]) -> pd.DataFrame:
    """People × (covariate, term): x and x² for `numbers`, or an indicator for each category.

    A number is held within its range, since a parabola soon runs wild outside it.
    """
    terms = {}
    for name, column in covariates.items():
        if known := numbers.get(name):
            held = column.astype(float).clip(known.low, known.high)
            if outside := ((column - held).abs() > FAR_OUTSIDE * known.scale).sum():
                warnings.warn(
                    f"`{name}` is adjusted for only from {known.low:g} to {known.high:g}, and "
                    f"{outside:,} of {len(column):,} people lie well outside that. Their scores "
                    "are unsure, unless `reference` people like them are given.",
                    stacklevel=4,
                )
            x = (held - known.centre) / known.scale
            terms[name] = pd.DataFrame({"x": x, "x²": x**2})
        else:
            terms[name] = pd.get_dummies(words(column))
    return pd.concat(terms, axis=1).astype(float) if terms else covariates


def words(column: pd.Series) -> pd.Series:
    """Categories as JSON's keys. A code is the same whether it was read as 2 or as 2.0."""
    return column.astype(object).map(lambda cell: str(cell).removesuffix(".0")).astype(object)
