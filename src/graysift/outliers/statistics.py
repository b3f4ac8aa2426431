"""Every method's statistic for a set of regions, as labelled or under other labellings.

People are coded 0 for the reference group and 1, 2, … for the compared ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from graysift.outliers.methods import SMALLEST_GROUP
from graysift.outliers.mixture.statistic import Mixture
from graysift.outliers.published import formulas, kernel
from graysift.outliers.published.lanes import LANES
from graysift.outliers.published.order_statistics import top_sum_moments
from graysift.outliers.published.sorted_groups import ARM_ROWS

CELLS_AT_ONCE = 1_000_000
SIGNS = {"up": (1, 1), "down": (-1, -1), "both": (1, -1)}

# With one compared group, a multi-group formula is its two-group namesake.
FORMULA = {
    "mixture": -1,
    "t": formulas.T,
    "copa": formulas.COPA,
    "os": formulas.OS,
    "ort": formulas.ORT,
    "most": formulas.MOST,
    "lsoss": formulas.LSOSS,
    "modified_lsoss": formulas.MODIFIED_LSOSS,
    "tort": formulas.TORT,
    "modified_z": formulas.MODIFIED_Z,
    "f": formulas.F,
    "orf": formulas.ORT,
    "of": formulas.OF,
    "mg_most": formulas.MOST,
    "mg_lsoss": formulas.LSOSS,
    "modified_mg_lsoss": formulas.MODIFIED_LSOSS,
}


@dataclass(frozen=True)
class Settings:
    """Which statistics to compute, and how."""

    methods: tuple[str, ...]
    directions: tuple[str, ...]  # "up", "down" or "both", for each compared group
    fence: float = 1.0
    copa_percentile: float = 90


def region_statistics(values: np.ndarray, codes: np.ndarray, settings: Settings) -> np.ndarray:
    """Methods × regions, for `values` of people × regions in which NaN is a missing cell.

    The result is NaN where a group is too small, the region is constant or a scale is zero.
    """
    statistics = np.full((len(settings.methods), values.shape[1]), np.nan)
    for regions in slices(values.shape[1], CELLS_AT_ONCE // max(1, len(values))):
        for panel in panels(values[:, regions], codes, settings):
            statistics[:, regions.start + panel.regions] = panel.observed()[0]
    return statistics


def slices(count: int, most: int) -> list[slice]:
    """Split `count` things into runs of at most `most`, but at least one."""
    most = max(1, most)
    return [slice(first, min(first + most, count)) for first in range(0, count, most)]


def group_sizes(present: np.ndarray, codes: np.ndarray, groups: int) -> np.ndarray:
    """Groups × regions: how many people have a value, for `present` of regions × people."""
    return np.array(
        [[np.count_nonzero(row) for row in present & (codes == g)] for g in range(groups)],
        dtype=int,
    )


def is_constant(values: np.ndarray) -> np.ndarray:
    """For each region, whether its values differ by no more than rounding."""
    lowest = np.fmin.reduce(values, axis=0, initial=np.inf)
    highest = np.fmax.reduce(values, axis=0, initial=-np.inf)
    return highest - lowest <= 4 * kernel.EPSILON * np.abs(highest)


def panels(values: np.ndarray, codes: np.ndarray, settings: Settings) -> Iterator["Panel"]:
    """The regions that can be tested, taking together those that have the same people."""
    values = np.asfortranarray(values)
    present = ~np.isnan(values.T)
    sizes = group_sizes(present, codes, len(settings.directions) + 1)
    testable = np.flatnonzero((sizes.min(axis=0) >= SMALLEST_GROUP) & ~is_constant(values))
    by_pattern: dict[bytes, list[int]] = {}
    for region in testable.tolist():
        by_pattern.setdefault(present[region].tobytes(), []).append(region)
    for regions in by_pattern.values():
        people = np.flatnonzero(present[regions[0]])
        rows = values.T[regions].take(people, axis=1)
        yield Panel(rows, codes[people], settings, np.array(regions), people)


@dataclass
class Panel:
    """Regions that have values for the same people, and where they lie in the table of all."""

    values: np.ndarray  # regions × people, with no missing cell
    codes: np.ndarray
    settings: Settings
    regions: np.ndarray
    people: np.ndarray

    def observed(self) -> tuple[np.ndarray, np.ndarray]:
        """The statistics (methods × regions) and outlier counts (methods × groups × regions).

        The outliers of a published method are always the k most extreme people of a group on one
        side. The count is k, or −k for the lower side. `mixture` has no such count.
        """
        methods, groups = self.settings.methods, len(self._design.signs)
        statistics = np.empty((len(methods), len(self.values)))
        counts = np.zeros((len(methods), groups, len(self.values)), dtype=np.int32)
        if self._design.wanted.any():
            kernel.of_regions(
                self._design,
                self._workspace(),
                np.ascontiguousarray(self.values),
                np.argsort(self.codes, kind="stable").astype(np.uint32),
                self._formulas,
                statistics,
                counts,
            )
        if "mixture" in methods:
            labels = self.codes.astype(np.int8)[None]
            statistics[methods.index("mixture")] = self.mixture.statistics(labels)[0]
        method, region = np.divmod(np.flatnonzero(~np.isfinite(statistics)), len(self.values))
        statistics[method, region], counts[method, :, region] = np.nan, 0
        return statistics, counts

    def relabelled(self, labels: np.ndarray, out: np.ndarray, first: int) -> None:
        """Write the statistics under `labels` (labellings × people) to `out[:, regions, first:]`.

        A statistic whose scale is zero is written as infinity. The number of labellings, `first`
        and the last axis of `out` are multiples of `LANES`.
        """
        methods = self.settings.methods
        if self._design.wanted.any():
            blocks = labels.view(np.uint8).reshape(-1, LANES, labels.shape[1]).transpose(0, 2, 1)
            kernel.of_relabellings(
                self._design,
                self._workspace(),
                self._ascending,
                self._order,
                np.ascontiguousarray(blocks),
                self._formulas,
                out.reshape(*out.shape[:2], -1, LANES),
                self.regions,
                first // LANES,
            )
        if "mixture" in methods:
            columns = slice(first, first + len(labels))
            out[methods.index("mixture"), self.regions, columns] = self.mixture.statistics(labels).T

    @cached_property
    def mixture(self) -> Mixture:
        return Mixture(self.values.T, self.codes, self.settings.directions)

    @cached_property
    def _ascending(self) -> np.ndarray:
        return np.ascontiguousarray(np.sort(self.values))

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(self.values).astype(np.uint32, order="C")

    @cached_property
    def _formulas(self) -> np.ndarray:
        return np.array([FORMULA[method] for method in self.settings.methods])

    @cached_property
    def _design(self) -> formulas.Design:
        return _design(tuple(np.bincount(self.codes).tolist()), self.settings)

    def _workspace(self) -> formulas.Workspace:
        groups = len(self._design.signs)
        return formulas.Workspace(
            block=_lane_table(len(self.codes)),
            pool=_lane_table(len(self.codes)),
            cells=_lane_table(len(self.codes), np.uint32),
            arms=_lane_table(2 * groups * ARM_ROWS),
            sets=_lane_table(3 * groups * formulas.SET_ROWS),
            terms=_lane_table(groups * formulas.FORMULAS),
            counts=_lane_table(groups * formulas.FORMULAS),
        )


@lru_cache(maxsize=16)
def _design(sizes: tuple[int, ...], settings: Settings) -> formulas.Design:
    wanted = np.isin(np.arange(formulas.FORMULAS), [FORMULA[method] for method in settings.methods])
    starts = np.concatenate([[0], np.cumsum(sizes)])
    most_mean, most_sd, split_weight = np.ones((3, sum(sizes)))
    for start, size in zip(starts[1:-1], sizes[1:], strict=True):
        k = np.arange(1.0, size)
        split_weight[start : start + size - 1] = np.sqrt(size / (k * (size - k)))
        if wanted[formulas.MOST]:
            rows = slice(start, start + size)
            most_mean[rows], most_sd[rows] = top_sum_moments(size)
    return formulas.Design(
        starts=starts,
        signs=np.array([SIGNS[direction] for direction in ("up", *settings.directions)]),
        wanted=wanted,
        fence=float(settings.fence),
        copa_quantile=settings.copa_percentile / 100,
        most_mean=most_mean,
        most_weight=1 / most_sd,
        split_weight=split_weight,
    )


def _lane_table(rows: int, dtype: type = np.float64) -> np.ndarray:
    """Zeros, rows × `LANES`, starting on a cache line so that no vector straddles two."""
    spare: np.ndarray = np.zeros((rows + 1) * LANES, dtype)
    skip = -spare.ctypes.data % 64 // spare.itemsize
    return spare[skip : skip + rows * LANES].reshape(rows, LANES)
