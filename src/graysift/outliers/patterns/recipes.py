"""From the patterns of a search to recipes that score people from their values as given."""

import numpy as np
import pandas as pd

from graysift.outliers.comparison import Comparison
from graysift.outliers.patterns.background import centre_and_scale
from graysift.outliers.patterns.saved import Recipe, SavedPatterns, weighted_sums
from graysift.outliers.patterns.search import Pattern
from graysift.outliers.patterns.terms import Standardiser, covariate_terms, ranges, words


def recipes(comparison: Comparison, patterns: list[Pattern]) -> SavedPatterns:
    """The patterns' scores in terms of the values as given, before any adjustment."""
    searched = np.any([each.weights != 0 for each in patterns], axis=0)
    values = comparison.raw.loc[:, searched].rename(columns=str)
    centre, scale = centre_and_scale(values.to_numpy()[comparison.codes == 0])
    tied = ~(scale > 0)
    scale[tied] = values.loc[:, tied].std()
    by_pattern = np.array([pattern.weights[searched] * scale for pattern in patterns])
    sums = weighted_sums(values.to_numpy(), centre, scale, by_pattern.T)
    table = (
        values[[]] if comparison.covariates is None else comparison.covariates.rename(columns=str)
    )
    numbers = ranges(table)
    terms = covariate_terms(table, numbers)
    saved = []
    for number, pattern in enumerate(patterns, 1):
        weights, score = by_pattern[number - 1], sums[:, number - 1]
        slopes, levels, left = _regression(score, terms, pattern, comparison.blocks)
        middle, unit = (each[0] for each in centre_and_scale(left[comparison.codes == 0, None]))
        unit = unit or left.std() or 1
        slopes, levels = -slopes / unit, -levels / unit
        saved.append(
            Recipe(
                pattern=number,
                group=str(comparison.names[pattern.description.groups[0]]),
                direction="up" if pattern.sign > 0 else "down",
                p_fwer=None if np.isnan(pattern.p) else pattern.p,
                shifts=dict(zip(values, pattern.shifts[searched].round(4), strict=True)),
                weights=dict(zip(values, weights / unit, strict=True)),
                constant=-middle / unit + levels.mean(),
                slopes={name: tuple(slopes[name]) for name in numbers},
                categories={name: slopes[name].to_dict() for name in table if name not in numbers},
                blocks={} if comparison.blocks is None else (levels - levels.mean()).to_dict(),
            )
        )
    regions = {
        n: Standardiser(centre=c, scale=s) for n, c, s in zip(values, centre, scale, strict=True)
    }
    return SavedPatterns(
        format="graysift patterns 1", patterns=saved, regions=regions, covariates=numbers
    )


def _regression(
    score: np.ndarray, terms: pd.DataFrame, pattern: Pattern, blocks: pd.Series | None
) -> tuple[pd.Series, pd.Series, np.ndarray]:
    """The terms' slopes, the blocks' levels, and the score without either.

    Having the pattern is one more term of the fit, so that the others do not take its effect.
    """
    block = np.zeros(len(score)) if blocks is None else words(blocks).to_numpy()
    table = pd.DataFrame(np.column_stack([terms, pattern.description.probability, score]))
    means = table.groupby(block).mean()
    within = table.to_numpy() - means.loc[block].to_numpy()
    slopes = np.linalg.lstsq(within[:, :-1], within[:, -1], rcond=1e-8)[0]
    levels = means @ np.append(-slopes, 1)
    left = score - terms.to_numpy(dtype=float) @ slopes[:-1] - levels.loc[block].to_numpy()
    return pd.Series(slopes[:-1], terms.columns), levels, left
