"""Every method's statistic for a set of regions, as labelled or under other labellings.

People are coded 0 for the reference group and 1, 2, … for the compared ones.
"""

from collections.abc import Iterator

import numpy as np

from graysift.outliers.catalogue import METHODS
from graysift.outliers.family import Family, MethodSettings
from graysift.outliers.methods import SMALLEST_GROUP
from graysift.outliers.mixture.family import MixtureFamily
from graysift.outliers.published.family import Published

CELLS_AT_ONCE = 1_000_000
FAMILIES: dict[str, type[Family]] = {"mixture": MixtureFamily, "published": Published}


def slices(count: int, most: int) -> list[slice]:
    """Split `count` things into runs of at most `most`, but at least one."""
    most = max(1, most)
    return [slice(first, min(first + most, count)) for first in range(0, count, most)]


def group_sizes(present: np.ndarray, codes: np.ndarray, groups: int) -> np.ndarray:
    """Groups × regions: how many people have a value, for `present` of regions × people."""
    return np.array([present[:, codes == g].sum(axis=1) for g in range(groups)])


def is_constant(values: np.ndarray) -> np.ndarray:
    """For each region, whether its values differ by no more than rounding."""
    lowest = np.fmin.reduce(values, axis=0, initial=np.inf)
    highest = np.fmax.reduce(values, axis=0, initial=-np.inf)
    return highest - lowest <= 4 * np.finfo(float).eps * np.abs(highest)


def panels(values: np.ndarray, codes: np.ndarray, settings: MethodSettings) -> Iterator["Panel"]:
    """The regions that can be tested, taking together those that have the same people."""
    values = np.asfortranarray(values)
    present, groups = ~np.isnan(values.T), len(settings.directions) + 1
    is_complete, varies = present.all(axis=1), ~is_constant(values)
    partial = np.flatnonzero(~is_complete & varies)
    by_pattern = {b"": np.flatnonzero(is_complete & varies).tolist()}
    for region in partial.tolist():
        by_pattern.setdefault(present[region].tobytes(), []).append(region)
    for regions in filter(None, by_pattern.values()):
        people = np.flatnonzero(present[regions[0]])
        if np.bincount(codes[people], minlength=groups).min() >= SMALLEST_GROUP:
            rows = values.T[regions]
            rows = rows if len(people) == len(codes) else rows.take(people, axis=1)
            yield Panel(rows, codes[people], settings, np.array(regions), people)


class Panel:
    """Regions that have values for the same people, and where they lie in the table of all."""

    def __init__(
        self,
        values: np.ndarray,  # regions × people, with no missing cell
        codes: np.ndarray,
        settings: MethodSettings,
        regions: np.ndarray,
        people: np.ndarray,
    ) -> None:
        self.codes, self.regions, self.people = codes, regions, people
        rows: dict[str, list[int]] = {}
        for row, method in enumerate(settings.methods):
            rows.setdefault(METHODS[method].family, []).append(row)
        self.families = [FAMILIES[name](values, codes, settings, rows[name]) for name in rows]

    def observed(self) -> np.ndarray:
        """Methods × regions; NaN where a scale is zero."""
        statistics = np.empty((sum(len(f.rows) for f in self.families), len(self.regions)))
        for family in self.families:
            statistics[family.rows] = family.observed()
        statistics[np.isinf(statistics)] = np.nan
        return statistics
