"""From a method's permutations to `p`, `q`, `p_fwer` and `rank`.

The observed labelling counts as one of the permutations throughout, which makes the tests exact.
A permutation whose scale is zero has an infinite statistic: it counts as reaching any observed
value, so it can only make a result less significant.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graysift.compiling import kernel, step
from graysift.instructions import bare, bare_at, greater, lesser

TIE = 1e-9
"""Statistics that differ by less than this share (of 1, if they are smaller) are equal."""


class Null:
    """One method's permutation distribution in each region.

    Its methods take statistics with regions along the last axis, and NaN where there is none.
    """

    def __init__(self, statistics: np.ndarray, permutations: int, whole: bool = True) -> None:
        """From contiguous regions × labellings: the permutations, the observed one, any padding.

        Unless `whole`, it can judge nothing weaker than the observed statistic, and sorts faster.
        """
        self.statistics, self.permutations = statistics, permutations
        self.observed = statistics[:, permutations].copy()
        floors = np.where(whole, -np.inf, _tied_with(_tied_with(_tied_with(self.observed))))
        self.ascending = np.empty((len(statistics), permutations + 1))
        self.mean, self.sd = np.empty((2, len(statistics)))
        _summarise(statistics, floors, self.ascending, self.mean, self.sd)
        self.ascending.sort()

    def p(self, statistics: np.ndarray) -> np.ndarray:
        """(1 + permutations at or above the statistic) / (1 + permutations)"""
        by_region = statistics.reshape(-1, len(self.observed)).T
        reached = _reaching(self.ascending, by_region).T.reshape(statistics.shape)
        reached -= self.observed >= _tied_with(statistics)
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

    def every_key(self) -> np.ndarray:
        """Regions × labellings: the key of each statistic among its own region's."""
        statistics = self.statistics[:, : self.permutations + 1]
        standardised = (statistics - self.mean[:, None]) / self.sd[:, None]
        keys = _key(_reaching(self.ascending, statistics), standardised) - TIE
        keys[np.isnan(self.observed)] = self.permutations + 2
        return keys

    def _lowest_keys(self, depth: int) -> np.ndarray:
        """Each permutation's least key, among the `depth` least of each region."""
        lowest = np.full(self.permutations, np.inf)
        for region in np.flatnonzero(~np.isnan(self.observed)):
            null = self.statistics[region, : self.permutations]
            best = np.flatnonzero(null >= self.ascending[region, -depth - 1])
            reaching = _reaching(self.ascending[region, None], null[None, best])[0]
            reaching -= self.observed[region] >= _tied_with(null[best])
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

    def __init__(self, statistics: np.ndarray, permutations: int, whole: bool = True) -> None:
        super().__init__(statistics, permutations, whole)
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
        # Far more room than is used, but memory that is never touched costs nothing.
        spans = np.empty((len(self._spans) + len(rows) * self._labellings, 3))
        bars, near, reaching = np.zeros((3, self._labellings), np.int32)
        last, leasts = np.full(self._labellings, -1, np.int32), np.empty(self._labellings)
        union = _Union(spans, last, bars, near, reaching, leasts, self._labellings)
        regions = _Regions(null.statistics, null.ascending, null.mean, null.sd, keys)
        self._spans = spans[: _unite(union, self._spans, regions, rows)].copy()

    def adjusted_p(self) -> np.ndarray:
        """`p_fwer` of every region; NaN for those without a statistic."""
        best_first = np.argsort(self._observed)
        keys = self._observed[best_first]
        ended, begun = (np.searchsorted(np.sort(ends), keys) for ends in self._spans.T[:2])
        shares = np.where(np.isnan(keys), np.nan, (1 + begun - ended) / self._labellings)
        return np.maximum.accumulate(shares)[np.argsort(best_first)]


class _Regions(NamedTuple):
    """The fields of a `Null`, and its observed keys."""

    statistics: np.ndarray
    ascending: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    keys: np.ndarray


class _Union(NamedTuple):
    spans: np.ndarray
    last: np.ndarray  # each labelling's lowest span so far, or −1
    bars: np.ndarray  # to lower that, a statistic must lie above this place in `ascending`
    near: np.ndarray  # room for the labellings that pass that test in one region
    reaching: np.ndarray  # and for their searches
    leasts: np.ndarray
    labellings: int


@step
def _key(reaching: Any, standardised: Any) -> Any:
    bounded = np.minimum(standardised, 1e9)  # an infinite statistic gets the whole half
    return reaching - 0.5 * bounded / (1 + np.abs(bounded))


@step
def _tied_with(statistic: Any) -> Any:
    """The least value that counts as equal to `statistic`."""
    return np.minimum(np.minimum(statistic * (1 - TIE), statistic * (1 + TIE)), statistic - TIE)


@step
def _count_from(ascending: Any, size: int, leasts: Any, counts: Any, searches: int) -> None:
    """How many are at least each of `leasts`. The searches go in step, so that none waits."""
    for i in range(searches):
        counts[i] = size
    span = size
    while span:
        stride = (span + 1) >> 1
        for i in range(searches):
            counts[i] -= stride if ascending[size - counts[i] + stride - 1] < leasts[i] else 0
        span -= stride


def _reaching(ascending: np.ndarray, statistics: np.ndarray) -> np.ndarray:
    """How many of its own row of `ascending` reach each of `statistics`."""
    counts = np.empty(statistics.shape, np.int32)
    _count_reaching(ascending, np.array(_tied_with(statistics), float, order="C"), counts)
    return counts


@kernel
def _count_reaching(ascending: np.ndarray, leasts: np.ndarray, counts: np.ndarray) -> None:
    size, searches = ascending.shape[1], leasts.shape[1]
    for row in range(len(leasts)):
        _count_from(
            bare_at(ascending, row), size, bare_at(leasts, row), bare_at(counts, row), searches
        )


@kernel(fastmath={"reassoc"})
def _summarise(
    null: np.ndarray, floors: np.ndarray, raised: np.ndarray, means: np.ndarray, sds: np.ndarray
) -> None:
    """Each region's statistics `raised` to its floor, and the mean and SD of the finite ones.

    An SD of mere rounding becomes 1.
    """
    labellings = raised.shape[1]
    for region in range(len(null)):
        statistics, out, floor = (
            bare_at(null, region),
            bare_at(raised, region),
            bare(floors)[region],
        )
        observed, finite, total, squares = statistics[labellings - 1], 0.0, 0.0, 0.0
        for b in range(labellings):
            statistic = statistics[b]
            distance = statistic - observed if statistic < np.inf else 0.0
            finite += 1.0 if statistic < np.inf else 0.0
            total += distance
            squares += distance * distance
            out[b] = greater(statistic, floor)
        shift = total / finite
        sd = np.sqrt(squares / finite - shift * shift)
        bare(means)[region] = observed + shift
        bare(sds)[region] = sd if observed - sd < _tied_with(observed) else 1.0


@kernel
def _unite(union: _Union, earlier: np.ndarray, regions: _Regions, rows: np.ndarray) -> int:
    """Join the `earlier` spans with those of `rows`, highest first. Returns how many there are."""
    into, size, kept, taken = bare(union), union.labellings, 0, 0
    each, order, spans = bare(regions), bare(rows), bare(earlier)
    for place in range(len(rows) + 1):
        own_key = each.keys[order[place]] if place < len(rows) else -np.inf
        while taken < len(earlier) and spans[3 * taken] > own_key + TIE:
            high, low, whose = spans[3 * taken], spans[3 * taken + 1], spans[3 * taken + 2]
            kept, taken = _join(into, kept, high, low, np.intp(whose)), taken + 1
        if place == len(rows):
            break
        row = order[place]
        statistics, ascending = bare_at(regions.statistics, row), bare_at(regions.ascending, row)
        own_bar, found = _bar(own_key, size), 0
        # In passes, so that no branch on a statistic stalls the searches.
        for labelling in range(size - 1):  # The observed one always counts, and needs no span.
            bar = greater(into.bars[labelling], own_bar)
            into.near[found] = labelling
            found += (statistics[labelling] > ascending[bar]) | (bar == 0)
        for i in range(found):
            into.leasts[i] = _tied_with(statistics[into.near[i]])
        _count_from(ascending, size, into.leasts, into.reaching, found)
        mean, sd = each.mean[row], each.sd[row]
        for i in range(found):
            low = _key(into.reaching[i], (statistics[into.near[i]] - mean) / sd) - TIE
            if low <= own_key:
                kept = _join(into, kept, own_key + TIE, low, np.intp(into.near[i]))
    return kept


@step
def _join(union: _Union, kept: int, high: float, low: float, labelling: np.intp) -> int:
    """Add a span that starts no higher than those before it, or lengthen one that it overlaps."""
    spans, last = union.spans, union.last[labelling]
    if last >= 0 and high >= spans[3 * last + 1]:
        low = lesser(low, spans[3 * last + 1])
    else:
        last, kept = kept, kept + 1
        spans[3 * last], spans[3 * last + 2] = high, labelling
    spans[3 * last + 1], union.last[labelling] = low, last
    union.bars[labelling] = _bar(low, union.labellings)
    return kept


@step
def _bar(key: float, labellings: int) -> int:
    """The last place in `ascending` that too many labellings reach for such a key; or else 0."""
    return greater(labellings - 1 - int(key + 1), 0)
