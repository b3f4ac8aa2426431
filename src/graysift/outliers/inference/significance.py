"""From a method's permutations to `p`, `q`, `p_fwer` and `rank`.

The observed labelling counts as one of the permutations throughout, which makes the tests exact.
A permutation whose scale is zero has an infinite statistic: it counts as reaching any observed
value, so it can only make a result less significant.
"""

from typing import Any, NamedTuple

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
        """Whether each statistic would survive family-wise correction, by single-step min-p.

        The `known` regions survived the step-down, which is a little laxer. So whatever is as
        strong as one of them survives too.
        """
        allowed = int(alpha * (self.permutations + 1) + TIE)
        lowest = np.full(self.permutations, np.inf)
        for region in np.flatnonzero(~np.isnan(self.observed)) if allowed else ():
            null = self.statistics[region, : self.permutations]
            best = np.argpartition(null, -allowed)[-allowed:]
            ordered = np.sort(null)
            reaching = len(null) - np.searchsorted(ordered, _tied_with(null[best]))
            keys = _key(reaching, (null[best] - self.mean[region]) / self.sd[region])
            lowest[best] = np.minimum(lowest[best], keys)
        cutoff = np.sort(lowest)[allowed - 1] if allowed else -np.inf
        cutoff = self._keys(self.observed)[known].max(initial=cutoff)
        return self._keys(statistics) <= cutoff + TIE

    def _keys(self, statistics: np.ndarray) -> np.ndarray:
        reaching = np.rint(self.p(statistics) * (self.permutations + 1))
        return _key(reaching, self.standardised(statistics))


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


class _Records(NamedTuple):
    """The labellings in which a region beats all less significant ones, and its keys in them."""

    key: float  # the region's own, as observed
    region: int
    labellings: np.ndarray
    keys: np.ndarray


class StepDown:
    """Westfall-Young step-down min-p, fed a few regions at a time.

    A statistic's key is the number of its region's labellings that reach it, less a fraction that
    grows with its standardised value and so breaks ties. A region's adjusted p is the share of
    labellings in which it, or a less significant region, has a key as small as its observed one.

    Going from the least significant region to the most, only a labelling's record lows matter.
    There are about ln(regions) of them, so those are kept in place of regions × labellings.
    """

    def __init__(self, regions: int, permutations: int) -> None:
        self._regions, self._labellings = regions, permutations + 1
        self._records: list[_Records] = []

    def add(self, first_region: int, null: Null, p: np.ndarray) -> None:
        """Take in the regions from `first_region` on, with their null and their observed p."""
        keys = _key(np.rint(p * self._labellings), null.standardised(null.observed))
        fresh = [(keys[i], first_region + int(i), None) for i in np.flatnonzero(~np.isnan(p))]
        earlier = [(records.key, records.region, records) for records in self._records]
        lowest = self._no_lows()
        self._records = []
        for key, region, records in sorted(fresh + earlier, key=lambda entry: -entry[0]):
            if records is None:
                found = self._find_lows(null, region - first_region, key, lowest)
            else:
                still_low = records.keys < lowest[records.labellings]
                found = records.labellings[still_low], records.keys[still_low]
            lowest[found[0]] = found[1]
            self._records.append(_Records(key, region, *found))

    def _no_lows(self) -> np.ndarray:
        """The observed labelling always counts, so it starts at the least key that there is."""
        return np.append(np.full(self._labellings - 1, self._labellings + 1.0), 0.5)

    def _find_lows(
        self, null: Null, row: int, own_key: float, lowest: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Only the upper tail can set a record, so only that is sorted."""
        statistics, least = null.statistics[row, : self._labellings], null.observed[row]
        depth = int(lowest.max()) + 1
        if 2 * depth < own_key:
            least = np.partition(statistics, -depth)[-depth]
        # Twice, since what ties with a statistic that reaches `least` counts towards its key.
        labellings = (statistics >= _tied_with(_tied_with(least))).nonzero()[0]
        tail = statistics.take(labellings)
        return _new_lows(
            labellings, tail, np.sort(tail), null.mean[row], null.sd[row], own_key, lowest
        )

    def adjusted_p(self) -> np.ndarray:
        """`p_fwer` of every region; NaN for those without a statistic."""
        lowest = self._no_lows()
        shares = np.empty(len(self._records))
        for i, records in enumerate(self._records):
            lowest[records.labellings] = records.keys
            shares[i] = np.count_nonzero(lowest <= records.key + TIE) / self._labellings
        adjusted = np.full(self._regions, np.nan)
        best_first = [records.region for records in reversed(self._records)]
        adjusted[best_first] = np.maximum.accumulate(shares[::-1])
        return adjusted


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


@register_jitable
def _count_below(ordered: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """`np.searchsorted`, but with the bisections side by side, so that their look-ups overlap."""
    below, span = np.zeros(len(limits), np.uintp), len(ordered)
    while span:
        half = (span + 1) >> 1
        for i in range(len(limits)):
            below[i] += np.uintp(half * (ordered[below[i] + np.uintp(half - 1)] < limits[i]))
        span -= half
    return below


@njit(cache=True, nogil=True, error_model="numpy")
def _new_lows(
    labellings: np.ndarray,
    tail: np.ndarray,
    ordered: np.ndarray,
    mean: float,
    sd: float,
    own_key: float,
    lowest: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Those of a region's tail whose key is below `lowest` and at most the region's own."""
    n = len(tail)
    hopeful, limits, count = np.empty(n, np.uint32), np.empty(n), 0
    for i in range(n):  # One look-up rules out most, and spares them the bisection.
        depth = min(int(lowest[np.uintp(labellings[i])] + 0.5 + TIE), n)
        if tail[i] >= ordered[np.uintp(n - depth)]:
            hopeful[count], limits[count] = i, _tied_with(tail[i])
            count += 1
    below = _count_below(ordered, limits[:count])
    lows, keys, found = np.empty(count, np.uint32), np.empty(count), 0
    for j in range(count):
        labelling = labellings[hopeful[j]]
        key = _key(n - int(below[j]), (tail[hopeful[j]] - mean) / sd)
        if key < lowest[labelling] and key <= own_key + TIE:
            lows[found], keys[found] = labelling, key
            found += 1
    return lows[:found].copy(), keys[:found].copy()
