"""Patterns as recipes for a score, which can be saved and applied to another cohort."""

import json
import warnings
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import model_validator

from graysift.errors import InputError, counted, some
from graysift.outliers.adjustment.regression import residuals
from graysift.outliers.comparison import join, marked
from graysift.outliers.guards import AsGiven
from graysift.outliers.patterns.background import LIMIT, centre_and_scale, in_parts
from graysift.outliers.patterns.terms import (
    CovariateRange,
    Standardiser,
    covariate_terms,
    ranges,
    words,
)
from graysift.settings import Section

FEWEST_REFERENCE = 10  # people, to set a cohort's scale
FEWEST_PEERS = 3  # people, to set a block's level
FAR = 3  # SDs. If everyone's typical region is further from the saved centre, the units differ.


class Recipe(Section):
    """score = constant + Σ weight·z + Σ (b₁x + b₂x²) + Σ the categories' terms + the block's."""

    pattern: int
    group: str
    direction: Literal["up", "down"]
    p_fwer: float | None = None
    shifts: dict[str, float]
    weights: dict[str, float]
    constant: float
    slopes: dict[str, tuple[float, float]] = {}
    categories: dict[str, dict[str, float]] = {}
    blocks: dict[str, float] = {}

    def levelled(
        self, score: pd.Series, terms: pd.DataFrame, blocks: pd.Series | None
    ) -> pd.Series:
        """`score` with the constant and the saved terms. A new block is centred on its median."""
        score = score + self.constant
        for name, slopes in self.slopes.items():
            score += terms[name] @ slopes
        for name, known in self.categories.items():
            if unknown := sorted(set(terms[name]) - set(known)):
                raise InputError(
                    f"covariates: `{name}` was {some(list(known))} in the search, and here it is "
                    f"also {some(unknown)}. Use the same words, or mark the `reference` people."
                )
            score += terms[name] @ [known[level] for level in terms[name]]
        if blocks is None:
            if self.blocks:
                raise InputError(
                    "blocks: the patterns were found with blocks. Give each person's, or mark this "
                    "cohort's own `reference` people."
                )
            return score
        block = words(blocks)
        saved, peers = block.map(self.blocks).astype(float), score.groupby(block)
        if new := sorted(set(block[saved.isna()])):
            warnings.warn(
                f"The search had no block {some(new, 6)}. Most people there are taken to be "
                "unaffected; if they are not, mark the `reference` people.",
                stacklevel=4,
            )
        median = peers.transform("median").where(peers.transform("count") >= FEWEST_PEERS)
        return score + saved.fillna(-median).fillna(0)


class SavedPatterns(Section):
    """All that scoring needs, and nothing about any one person. docs/patterns.md has the format."""

    format: Literal["graysift patterns 1"]
    patterns: list[Recipe]
    regions: dict[str, Standardiser]
    covariates: dict[str, CovariateRange] = {}

    @model_validator(mode="after")
    def _scales_are_given(self) -> "SavedPatterns":
        for each in self.patterns:
            lacking = ({*each.weights} - {*self.regions}) | ({*each.slopes} - {*self.covariates})
            if lacking:
                raise ValueError(f"there is no centre and scale for {some(sorted(lacking))}")
        return self

    def __repr__(self) -> str:
        lines = (f"Pattern {p.pattern}: {p.direction} in {p.group}" for p in self.patterns)
        return "\n".join([f"Saved patterns across {len(self.regions):,} regions", *lines])

    __str__ = __repr__

    def save(self, path: str | Path) -> None:
        """Write them as JSON, for `load_patterns`."""
        Path(path).write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")

    def score(
        self,
        values: pd.DataFrame,
        covariates: pd.DataFrame | None = None,
        blocks: pd.Series | None = None,
        *,
        reference: pd.Series | None = None,
        as_given: AsGiven = False,
    ) -> pd.DataFrame:
        """People × patterns: how strongly each has the pattern, in SDs of the reference group.

        Args:
            values: People × regions. A missing cell counts as the mean of the person's others.
            covariates, blocks: Those that the search had or, with `reference`, any. Whoever lacks
                one scores NaN.
            reference: True for this cohort's own reference people. They then set every centre and
                scale, and the effects of covariates and blocks. Give it for any other cohort.
            as_given: See `rank_regions`.

        Raises:
            InputError: If much of a pattern's regions, a covariate or the blocks are lacking, or
                the values are plainly in other units.
        """
        everyone = pd.Series(0, values.index if isinstance(values, pd.DataFrame) else [])
        new = join(values, everyone, (0,), covariates, blocks, None, as_given)
        own = None if reference is None else marked("reference", reference, new.raw.index)
        if own is not None and own.sum() < FEWEST_REFERENCE:
            raise InputError(
                f"reference: {counted(own.sum(), 'person', 'people')} cannot set a scale. "
                f"It takes {FEWEST_REFERENCE}."
            )
        plain = self._plain_scores(new.raw.rename(columns=str), own)
        table = new.raw[[]] if new.covariates is None else new.covariates.rename(columns=str)
        if own is not None:
            scores = _against_own(plain, table, new.blocks, own)
        else:
            terms = self._terms(table)
            scores = pd.DataFrame(
                {
                    each.pattern: each.levelled(plain[each.pattern], terms, new.blocks)
                    for each in self.patterns
                }
            )
        return scores.reindex(values.index).rename_axis(columns="pattern")

    def _terms(self, table: pd.DataFrame) -> pd.DataFrame:
        names = list({n: 0 for each in self.patterns for n in (*each.slopes, *each.categories)})
        if set(table) != set(names):
            raise InputError(
                f"covariates: the patterns were found with {some(names) or 'none'}, "
                f"and these are {some(list(table)) or 'none'}. Give the same ones."
            )
        if text := [n for n in self.covariates if not pd.api.types.is_numeric_dtype(table[n])]:
            raise InputError(f"covariates: {some(text)} must be numbers, as in the search.")
        return covariate_terms(table, self.covariates)

    def _plain_scores(self, values: pd.DataFrame, own: np.ndarray | None) -> pd.DataFrame:
        values = values.reindex(columns=list(self.regions))
        if own is None:
            centre, scale = np.array([(r.centre, r.scale) for r in self.regions.values()]).T
        else:
            centre, scale = centre_and_scale(values.to_numpy()[own])
        cells, scale = values.to_numpy(dtype=float), np.where(scale > 0, scale, np.nan)
        self._check_regions(list(values.columns[np.isnan(np.fmax.reduce(cells) * scale)]))
        parts = (pd.DataFrame((cells[rows] - centre) / scale) for rows in in_parts(*cells.shape))
        far = FAR * (1 if len(cells) >= FEWEST_REFERENCE else 3)
        if not any((z.abs().median(axis=1) <= far).any() for z in parts):
            raise InputError(
                "values: these lie far from those in which the patterns were found. Use the same "
                "unit and head-size correction, or mark this cohort's own `reference` people."
            )
        weights = pd.DataFrame(
            {each.pattern: each.weights for each in self.patterns}, values.columns
        )
        sums = weighted_sums(cells, centre, scale, weights.fillna(0).to_numpy(dtype=float))
        return pd.DataFrame(sums, values.index, weights.columns)

    def _check_regions(self, lacking: list[str]) -> None:
        for each in self.patterns if lacking else ():
            signal = pd.Series(each.shifts, dtype=float) ** 2
            if signal.reindex(lacking).sum() > signal.sum() / 2:
                needed = signal.reindex(lacking).sort_values(ascending=False).index
                raise InputError(
                    f"values: most of pattern {each.pattern} lies in regions that have no values "
                    f"here: {some(list(needed), 6)}. Name the columns as the search had them."
                )
        if lacking:
            warnings.warn(f"Scored without {some(lacking, 6)}, which have no values.", stacklevel=4)


def weighted_sums(
    values: np.ndarray, centre: np.ndarray, scale: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Of standardised values within ±LIMIT, a missing one being the mean of the person's others."""
    sums = []
    for people in in_parts(*values.shape):
        z = ((values[people] - centre) / scale).clip(-LIMIT, LIMIT)
        means = np.nansum(z, axis=1) / np.maximum(np.isfinite(z).sum(axis=1), 1)
        sums.append(np.where(np.isnan(z), means[:, None], z) @ weights)
    return np.concatenate(sums)


def _against_own(
    scores: pd.DataFrame, covariates: pd.DataFrame, blocks: pd.Series | None, own: np.ndarray
) -> pd.DataFrame:
    """`scores` less their fit in the reference people `own`, and in those people's SDs.

    Blocks with too few reference people to set their level count as one.
    """
    block = np.zeros(len(own), dtype=np.intp) if blocks is None else pd.factorize(blocks)[0]
    block[np.bincount(block, own)[block] < FEWEST_PEERS] = -1
    terms = covariate_terms(covariates, ranges(covariates[own])).to_numpy(dtype=float)
    # The others keep a trace of weight, for a block or category that has no reference person.
    left = residuals(scores.to_numpy(), terms, pd.factorize(block)[0], own + 1e-6)
    centre, scale = centre_and_scale(left[own])
    return pd.DataFrame((left - centre) / scale, scores.index, scores.columns)


def load_patterns(path: str | Path) -> SavedPatterns:
    """Read the patterns that `Patterns.save` or a study wrote. Their `score` rates new people.

    Raises:
        InputError: If the file cannot be read, or is not in that format.

    Example:
        >>> import tempfile
        >>> from graysift.simulation.planted import example
        >>> from graysift import find_patterns
        >>> found = find_patterns(*example(seed=0), reference="control", directions={"mci": "down"})
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     found.save(f"{folder}/patterns.json")
        ...     saved = load_patterns(f"{folder}/patterns.json")
        >>> other_cohort, _ = example(seed=1)
        >>> saved.score(other_cohort).shape
        (160, 1)
    """
    try:
        given = json.loads(Path(path).read_bytes())
        if not isinstance(given, dict) or "format" not in given:
            raise InputError("It has no `format`.")
        return SavedPatterns.checked(**given)
    except OSError as error:
        raise InputError(f"{path}: it cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(
            f"{path}: this is not a file of patterns. Give the patterns.json that graysift wrote. "
            f"{str(error).splitlines()[0]}"
        ) from None
