"""The two sets of numbers that an effect is read from, with or without covariates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graysift.outliers.comparison import Comparison
from graysift.outliers.reference.design import Design, Rows
from graysift.outliers.reference.fits import Errors, fit_regions
from graysift.outliers.reference.model import reference_design
from graysift.outliers.screening import SortedGroup
from graysift.outliers.statistics import CELLS_AT_ONCE, slices

REGIONS_AT_ONCE = 1_000


class Samples(NamedTuple):
    """A reference group and a compared one. Arrays are regions × people, with NaN for missing.

    Attributes:
        reference, group: Values, as if everyone had the same covariates and block.
        baseline: For each region, the variance of where the group would lie if it were like the
            reference, in units of the reference's variance. Without covariates it is 1/n.
        aligned: The reference's and the group's values, each about its own expectation.
        level: For each region, the reference's mean if no value is negative, or else NaN.
    """

    reference: np.ndarray
    group: np.ndarray
    baseline: np.ndarray
    aligned: tuple[np.ndarray, np.ndarray]
    level: np.ndarray

    @classmethod
    def plain(cls, reference: np.ndarray, group: np.ndarray) -> "Samples":
        baseline = 1 / np.maximum(np.isfinite(reference).sum(axis=1), 1)
        return cls(reference, group, baseline, (reference, group), _level(reference, group))


def region_chunks(people: int, regions: int) -> list[slice]:
    return slices(regions, min(REGIONS_AT_ONCE, CELLS_AT_ONCE // max(1, people)))


def group_samples(comparison: Comparison) -> Iterator[tuple[slice, list[Samples]]]:
    """A few regions at a time, the samples of each compared group."""
    values, codes = comparison.raw.to_numpy(), comparison.codes
    members = [codes == code for code in range(len(comparison.names))]
    adjuster = _Adjuster(comparison, members) if comparison.adjusted else None
    for regions in region_chunks(*values.shape):
        cells = values[:, regions]
        if adjuster:
            yield regions, adjuster.samples(cells)
        else:
            yield regions, [Samples.plain(cells[members[0]].T, cells[m].T) for m in members[1:]]


class _Adjuster:
    """Sizes are measured against a model of the reference group alone, which no effect can bend.

    Shapes are compared under a model of everyone with a mean for each group. Under the first, all
    the cases of a site with few controls would share its error, and could pass for a subset.
    """

    def __init__(self, comparison: Comparison, members: list[np.ndarray]) -> None:
        tables = comparison.covariates, comparison.blocks
        self._members = members
        self._rows = reference_design(comparison).rows(*tables, len(comparison.codes))
        everyone = Design(*tables).rows(*tables, len(comparison.codes))
        self._pooled = everyone._replace(
            straight=np.column_stack([everyone.straight, *members[1:]])
        )

    def samples(self, values: np.ndarray) -> list[Samples]:
        own, *others = self._members
        adjusted, baselines = self._against_reference(values)
        aligned = np.full(values.shape, np.nan)
        for fit, people, _, errors in fit_regions(values, self._pooled):
            aligned[np.ix_(people, fit.regions)] = _evened(errors.error, errors, errors.stretch)
        for (
            group
        ) in self._members:  # Fitting its mean took a degree of freedom, which is put back later.
            aligned[group] *= np.sqrt(
                1 - 1 / np.maximum(np.isfinite(aligned[group]).sum(axis=0), 1)
            )
        return [
            Samples(
                adjusted[own].T,
                adjusted[group].T,
                baseline,
                (aligned[own].T, aligned[group].T),
                _level(values[own].T, values[group].T),
            )
            for group, baseline in zip(others, baselines, strict=True)
        ]

    def _against_reference(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Adjusted values, and each compared group's baselines.

        A group keeps its mean error. About that, errors are evened out: they would otherwise be
        wider for new people than for the model's own, and wider at some sites than at others.
        """
        own, *others = (np.flatnonzero(group) for group in self._members)
        adjusted = np.full(values.shape, np.nan)
        baselines = np.full((len(others), values.shape[1]), np.nan)
        for fit, people, residuals, errors in fit_regions(values[own], self._rows.take(own)):
            offset, mean = residuals.mean(axis=0), values[np.ix_(own[people], fit.regions)].mean(0)
            sd = np.sqrt(((residuals - offset) ** 2).sum(axis=0) / fit.spreads.freedom.sum())
            evened = _evened(errors.error, errors, errors.stretch)
            summary = SortedGroup(evened.T)
            scores = (evened - summary.mean) / summary.sd
            adjusted[np.ix_(own[people], fit.regions)] = mean + sd * scores
            for group, baseline in zip(others, baselines, strict=True):
                rows, cells = self._rows.take(group), np.ix_(group, fit.regions)
                new = fit.errors(values[cells], rows)
                error = np.where(_has_peers(rows, fit.spreads.freedom), new.error - offset, np.nan)
                shared = fit.trend.variance_of_mean(rows, ~np.isnan(error))
                centre = _mean(error)
                apart = _evened(error - centre, new, np.maximum(new.stretch - shared, 1))
                adjusted[cells] = mean + centre + apart - _mean(apart)
                baseline[fit.regions] = shared
        return adjusted, baselines


def _has_peers(rows: Rows, freedom: np.ndarray) -> np.ndarray:
    """Who shares a block with a reference person. For the rest, the block could be the effect."""
    return freedom[rows.block] > 0


def _evened(error: np.ndarray, errors: Errors, stretch: np.ndarray) -> np.ndarray:
    return error / np.sqrt(stretch * errors.variance / errors.common)


def _mean(cells: np.ndarray) -> np.ndarray:
    return np.nansum(cells, axis=0) / np.maximum(np.isfinite(cells).sum(axis=0), 1)


def _level(reference: np.ndarray, group: np.ndarray) -> np.ndarray:
    signed = (reference < 0).any(axis=1) | (group < 0).any(axis=1)
    mean = _mean(reference.T)
    return np.where(signed | (mean == 0), np.nan, mean)
