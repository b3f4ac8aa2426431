"""From a method's permutations to `p`, `q`, `p_fwer` and `rank`.

The observed labelling counts as one of the permutations throughout, which makes the tests exact.
A permutation whose scale is zero has an infinite statistic: it counts as reaching any observed
value, so it can only make a result less significant.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

TIE = 1e-9
"""Statistics that differ by less than this share (of 1, if they are smaller) are equal."""


class Null:
    """One method's permutation distribution in each region.

    Its methods take statistics with regions along the last axis, and NaN where there is none.
    """

    def __init__(self, statistics: np.ndarray, permutations: int) -> None:
        """From contiguous regions × labellings: the permutations, the observed one, any padding."""
        self.statistics, self.permutations = statistics, permutations
        self.observed = statistics[:, permutations].copy()
        self.mean, self.sd = _moments(statistics, permutations + 1)

    def p(self, statistics: np.ndarray) -> np.ndarray:
        """(1 + permutations at or above the statistic) / (1 + permutations)"""
        rows = np.array(statistics, dtype=float, order="C").reshape(-1, len(self.observed))
        reached = _count_reaching(self.statistics, self.permutations, rows).reshape(
            statistics.shape
        )
        undefined = np.isnan(statistics + self.observed)
        return np.where(undefined, np.nan, (1 + reached) / (1 + self.permutations))

    def standardised(self, statistics: np.ndarray) -> np.ndarray:
        """How many standard deviations above the mean of the region's permutations."""
        return (statistics - self.mean) / self.sd

    def ranks(self, statistics: np.ndarray) -> np.ndarray:
        """Each region's `rank`, from 1."""
        p, standardised = self.p(statistics), self.standardised(statistics)
        return calibrated_ranks(statistics, p, standardised, self.permutations)

    def survives(self, statistics: np.ndarray, alpha: float, known: np.ndarray) -> np.ndarray:
        """Whether each statistic would survive family-wise correction, in a single step.

        The `known` regions survived the step-down, which is a little laxer. So whatever is as
        strong as one of them survives too.
        """
        allowed = int(alpha * (self.permutations + 1) + TIE)
        cutoff = np.sort(self._lowest_keys(allowed))[allowed - 1] if allowed else -np.inf
        cutoff = self.keys(self.observed)[known].max(initial=cutoff)
        return self.keys(statistics) <= cutoff + TIE

    def keys(self, statistics: np.ndarray) -> np.ndarray:
        """How many labellings reach a statistic, less a fraction that grows with it."""
        reaching = np.rint(self.p(statistics) * (self.permutations + 1))
        return _key(reaching, self.standardised(statistics))

    def spans(self, row: int, own_key: float, lowest: np.ndarray) -> np.ndarray:
        """For `StepDown`, the labellings whose key is at most `own_key` and below `lowest`."""
        statistics, least = self.statistics[row, : len(lowest)], self.observed[row]
        if 2 * (depth := int(lowest.max()) + 1) < own_key:  # Only the upper tail can be.
            least = np.partition(statistics, -depth)[-depth]
        # Twice, since what ties with a statistic that reaches `least` counts towards its key.
        tail = (statistics >= _tied_with(_tied_with(least))).nonzero()[0]
        falling = tail[(-statistics[tail]).argsort()]
        return _spans(statistics, falling, self.mean[row], self.sd[row], own_key, lowest)

    def every_key(self) -> np.ndarray:
        """Regions × labellings: the key of each statistic among its own region's."""
        keys = np.full((len(self.observed), self.permutations + 1), self.permutations + 2.0)
        for row in np.flatnonzero(~np.isnan(self.observed)):
            statistics = self.statistics[row, : self.permutations + 1]
            falling = (-statistics).argsort()
            _spans(statistics, falling, self.mean[row], self.sd[row], np.inf, keys[row])
        return keys

    def _lowest_keys(self, depth: int) -> np.ndarray:
        """Each permutation's least key, among the `depth` least of each region."""
        lowest = np.full(self.permutations, np.inf)
        for region in np.flatnonzero(~np.isnan(self.observed)):
            null = self.statistics[region, : self.permutations]
            best = np.argpartition(null, -depth)[-depth:]
            reaching = len(null) - np.searchsorted(np.sort(null), _tied_with(null[best]))
            keys = _key(reaching, (null[best] - self.mean[region]) / self.sd[region])
            lowest[best] = np.minimum(lowest[best], keys)
        return lowest


class BayesFactorNull(Null):
    """For a log Bayes factor, among so many regions that ties in p decide `p_fwer`.

    Standardising would hide a small subset, whose few extreme values widen its own permutations.
    A Bayes factor needs none, since by chance it exceeds 100 at most once in 100. So only regions
    that break that bound, as they may within strata, are narrowed and lowered until they keep it.
    """

    WIDEST_SD, NORMAL_99 = 2.5, 2.33

    def __init__(self, statistics: np.ndarray, permutations: int) -> None:
        super().__init__(statistics, permutations)
        scale = np.maximum(self.sd / self.WIDEST_SD, 1)
        level = np.minimum(self.mean, np.log(100) - self.NORMAL_99 * self.sd / scale)
        self.mean, self.sd = self.mean - level * scale, scale


class BestSideNull(Null):
    """Each labelling is as strong as its best side, with every side judged by its own permutations.

    Skew or strata can put one side's statistic far above another's under any labels. The larger of
    the two would then hide whatever the other side shows.
    """

    def __init__(self, sides: Sequence[Null]) -> None:
        keys = np.array([side.every_key() for side in sides])
        super().__init__(-keys.min(axis=0), sides[0].permutations)
        self.observed[np.isnan([side.observed for side in sides]).all(axis=0)] = np.nan
        self.mean, self.sd = np.zeros(len(self.mean)), np.ones(len(self.sd))  # Keys are comparable.
        self.side = keys[:, :, -1].argmin(axis=0)


def calibrated_ranks(
    statistics: np.ndarray, p: np.ndarray, standardised: np.ndarray, permutations: int
) -> np.ndarray:
    """Ranks by p, and ties by the standardised statistic.

    Ties at the smallest attainable p go by the raw one, since the standardised one saturates.
    """
    at_floor = p * (permutations + 1) < 1.5
    return _ranks_by(p, _descending(np.where(at_floor, statistics, standardised)))


def raw_ranks(statistics: np.ndarray) -> np.ndarray:
    """Ranks by the statistic itself, largest first."""
    return _ranks_by(_descending(statistics))


def _descending(statistics: np.ndarray) -> np.ndarray:
    """A sort key in which rounding does not separate equal statistics."""
    return -np.round(np.arcsinh(statistics) / TIE)


def _ranks_by(*keys: np.ndarray) -> np.ndarray:
    """1, 2, … along the last axis. NaN comes last, and ties keep the order of the regions."""
    return np.argsort(np.lexsort(keys[::-1]), axis=-1) + 1


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    """The q-value of each p that is not NaN. scipy.stats takes 0.3 s to import."""
    tested = np.count_nonzero(~np.isnan(p))
    falling = np.argsort(p)[:tested][::-1]
    q = np.full(len(p), np.nan)
    q[falling] = np.minimum.accumulate(p[falling] * tested / np.arange(tested, 0, -1))
    return q


class StepDown:
    """Westfall and Young's step-down correction, fed a few regions at a time.

    A region's adjusted p is the share of labellings in which it, or a less significant region, has
    a key (`Null.keys`) as small as its observed one.

    So a region's key under a labelling counts against all whose observed keys lie between it and
    the region's own. Only the union of those spans is kept: one or two for each labelling.
    """

    def __init__(self, regions: int, permutations: int) -> None:
        self._observed, self._labellings = np.full(regions, np.nan), permutations + 1
        self._spans = np.empty((0, 3))  # high, low and labelling; highest first

    def add(self, first_region: int, null: Null) -> None:
        """Take in the regions from `first_region` on."""
        keys = null.keys(null.observed)
        self._observed[first_region : first_region + len(keys)] = keys
        rows = np.argsort(-keys)[: np.count_nonzero(~np.isnan(keys))]
        cuts = [0, *np.searchsorted(-self._spans[:, 0], -keys[rows] - TIE)]
        # The observed labelling, the last, always counts, and needs no span.
        lowest, spans = np.append(np.full(self._labellings - 1, self._labellings + 1.0), 0), []
        for row, start, stop in zip(rows, cuts, cuts[1:], strict=False):
            if start < stop:
                spans.append(higher := self._spans[start:stop])
                np.minimum.at(lowest, higher[:, 2].astype(int), higher[:, 1])
            spans.append(null.spans(row, keys[row], lowest))
        spans.append(self._spans[cuts[-1] :])
        self._spans = _united(np.concatenate(spans), np.full(self._labellings, -1))

    def adjusted_p(self) -> np.ndarray:
        """`p_fwer` of every region; NaN for those without a statistic."""
        best_first = np.argsort(self._observed)
        keys = self._observed[best_first]
        ended, begun = (np.searchsorted(np.sort(ends), keys) for ends in self._spans.T[:2])
        shares = np.where(np.isnan(keys), np.nan, (1 + begun - ended) / self._labellings)
        return np.maximum.accumulate(shares)[np.argsort(best_first)]


@register_jitable
def _key(reaching: Any, standardised: Any) -> Any:
    bounded = np.minimum(standardised, 1e9)  # an infinite statistic gets the whole half
    return reaching - 0.5 * bounded / (1 + np.abs(bounded))


@register_jitable
def _tied_with(statistic: Any) -> Any:
    """The least value that counts as equal to `statistic`."""
    return np.minimum(np.minimum(statistic * (1 - TIE), statistic * (1 + TIE)), statistic - TIE)


@njit(cache=True, nogil=True)
def _count_reaching(null: np.ndarray, permutations: int, rows: np.ndarray) -> np.ndarray:
    counts = np.empty(rows.shape, dtype=np.int64)
    for region in range(len(null)):
        for row in range(len(rows)):
            least, count = _tied_with(rows[row, region]), 0
            for b in range(permutations):
                count += null[region, b] >= least
            counts[row, region] = count
    return counts


@njit(cache=True, nogil=True, fastmath={"reassoc"}, error_model="numpy")
def _moments(null: np.ndarray, labellings: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and SD of each region's finite statistics. An SD of mere rounding becomes 1."""
    means, sds = np.empty(len(null)), np.empty(len(null))
    for region in range(len(null)):
        observed, finite, total, squares = null[region, labellings - 1], 0.0, 0.0, 0.0
        for b in range(labellings):
            defined = null[region, b] < np.inf
            distance = null[region, b] - observed if defined else 0.0
            finite += 1.0 if defined else 0.0
            total += distance
            squares += distance * distance
        sd = np.sqrt(squares / finite - (total / finite) ** 2)
        means[region] = observed + total / finite
        sds[region] = sd if observed - sd < _tied_with(observed) else 1.0
    return means, sds


@njit(cache=True, nogil=True, error_model="numpy")
def _spans(
    statistics: np.ndarray,
    falling: np.ndarray,
    mean: float,
    sd: float,
    own_key: float,
    lowest: np.ndarray,
) -> np.ndarray:
    """From a region's labellings by `falling` statistic. `lowest` follows the spans down."""
    spans, found, reaching = np.empty((len(falling), 3)), 0, 0
    for i, labelling in enumerate(falling):
        if i >= lowest[labelling]:
            continue
        least, reaching = _tied_with(statistics[labelling]), max(reaching, i)
        while reaching < len(falling) and statistics[falling[reaching]] >= least:
            reaching += 1
        low = _key(reaching, (statistics[labelling] - mean) / sd) - TIE
        if low < lowest[labelling] and low <= own_key:
            spans[found, 0], spans[found, 1], spans[found, 2] = own_key + TIE, low, labelling
            lowest[labelling] = low
            found += 1
    return spans[:found].copy()


@njit(cache=True, nogil=True)
def _united(spans: np.ndarray, last: np.ndarray) -> np.ndarray:
    """`spans`, with those of a labelling that overlap made one. `last` starts as −1 for each."""
    kept = 0
    for i in range(len(spans)):
        high, low, labelling = spans[i, 0], spans[i, 1], int(spans[i, 2])
        if last[labelling] >= 0 and high >= spans[last[labelling], 1]:
            spans[last[labelling], 1] = min(low, spans[last[labelling], 1])
        else:
            spans[kept, 0], spans[kept, 1], spans[kept, 2] = high, low, labelling
            last[labelling], kept = kept, kept + 1
    return spans[:kept].copy()
