"""Run a comparison's methods and permutations over its regions, a chunk of regions at a time."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from graysift.compiling import announcing_compilation
from graysift.instructions import aligned
from graysift.outliers.catalogue import METHODS
from graysift.outliers.family import MethodSettings
from graysift.outliers.inference.permutations import Permutations
from graysift.outliers.inference.significance import (
    BayesFactorNull,
    BestSideNull,
    Null,
    StepDown,
    benjamini_hochberg,
    calibrated_ranks,
    raw_ranks,
)
from graysift.outliers.methods import ALPHA
from graysift.outliers.statistics import Panel, panels, slices
from graysift.progress import track
from graysift.threads import thread_pool

VALUES_AT_ONCE = 5_000_000
STATISTICS_AT_ONCE = 24_000_000
FEW_STATISTICS = 500_000
"""Of each method. They stay in the cache, which pays if a chunk need not shuffle again."""
KEPT_STATISTICS = 12_000_000
"""A kept null holds at most this many: the first of each region's permutations."""


@dataclass(frozen=True)
class Columns:
    """A table of people × regions whose columns are made when asked for, to spare a whole copy."""

    shape: tuple[int, ...]
    make: Callable[[slice], np.ndarray]

    def __getitem__(self, cells: tuple[slice, slice]) -> np.ndarray:
        return self.make(cells[1])[cells[0]]


class Known(NamedTuple):
    """One method's statistics from a test with the same permutations, to be used again."""

    statistics: np.ndarray  # sides × regions × labellings
    unchanged: np.ndarray  # for each region, whether it has the values that it had then


class Evidence:
    """What the methods find in `values` (people × regions), as arrays.

    Attributes:
        statistic, p, q, p_fwer, rank, rank_raw: methods × regions; NaN where there is none.
        best_first: methods × regions, in the order of `rank`, or else of `rank_raw`.
        counts: methods × groups × regions; see `Family.counts`.
        side: methods × regions: which of `settings.sides()` is the most significant.
        null: the permutation distribution of the method `keep_null`, on that side.
        every_side: the same for `Known`, or None if that is too much to keep.
    """

    def __init__(
        self,
        values: np.ndarray | Columns,
        codes: np.ndarray,
        settings: MethodSettings,
        permutations: Permutations,
        threads: int | None,
        keep_null: str | None = None,
        known: Known | None = None,
    ) -> None:
        people, regions = values.shape
        methods, groups = len(settings.methods), len(settings.directions) + 1
        self.settings, self.permutations = settings, permutations
        self.statistic, self.p, self._standardised = np.full((3, methods, regions), np.nan)
        self.counts = np.zeros((methods, groups, regions), dtype=np.int32)
        self.side = np.zeros((methods, regions), dtype=np.intp)
        self._step_downs = [StepDown(regions, permutations.count) for _ in range(methods)]
        kept = None
        if keep_null and permutations.count:
            kept = _Kept(settings, keep_null, regions, permutations.count)
        with announcing_compilation(), thread_pool(threads) as pool:
            for chunk, nulls in track(self._chunks(people, regions), "Ranking regions"):
                self._test(chunk, values[:, chunk], codes, nulls, known, pool)
                if kept:
                    kept.add(chunk, nulls, self.side)
                del nulls  # What follows can have its memory.
        self.p_fwer = np.array([step_down.adjusted_p() for step_down in self._step_downs])
        del self._step_downs
        self._rank()
        self.null = self.every_side = None
        if kept:
            self.null = self._null(kept.method, kept.on(self.side), kept.count, whole=True)
            self.every_side = kept.statistics if kept.is_whole else None

    def _chunks(self, people: int, regions: int) -> list[tuple[slice, np.ndarray]]:
        """Runs of regions, each with room for its sides × methods × regions × labellings."""
        sides, methods = len(self.settings.sides()), len(self.settings.methods)
        held = sides * methods * self.permutations.width
        most = STATISTICS_AT_ONCE
        if self.permutations.are_kept:
            most = min(most, methods * FEW_STATISTICS)
        chunks = slices(regions, min(VALUES_AT_ONCE // max(1, people), most // held))
        room = aligned((held * chunks[0].stop,))  # Fresh memory for each would cost a fifth more.
        shape = sides, methods, -1, self.permutations.width
        return [(each, room[: held * (each.stop - each.start)].reshape(shape)) for each in chunks]

    def _test(
        self,
        chunk: slice,
        values: np.ndarray,
        codes: np.ndarray,
        nulls: np.ndarray,
        known: Known | None,
        pool: Executor,
    ) -> None:
        trials = [_Trial(values, codes, self.settings, pool)]
        self.statistic[:, chunk], self.counts[:, :, chunk] = trials[0].statistic, trials[0].counts
        if not self.permutations.count:
            return
        if len(nulls) > 1:
            trials = [_Trial(values, codes, side, pool) for side in self.settings.sides()]
        for side, trial in enumerate(trials):
            own = known and Known(known.statistics[side, chunk], known.unchanged[chunk])
            trial.permute(self.permutations, nulls[side], own, pool)
        list(pool.map(partial(self._judge, chunk, trials, nulls), range(len(self.p))))

    def _rank(self) -> None:
        self.q = np.array([benjamini_hochberg(p) for p in self.p])
        count, self.rank_raw = self.permutations.count, raw_ranks(self.statistic)
        ranks = calibrated_ranks(self.statistic, self.p, self._standardised, count)
        self.rank = ranks if count else np.full(ranks.shape, np.nan)
        self.best_first = np.argsort(self.rank if count else self.rank_raw)

    def _null(self, method: int, statistics: np.ndarray, permutations: int, whole: bool) -> Null:
        wide = self.p.shape[1] > ALPHA * (self.permutations.count + 1)
        unscaled = wide and METHODS[self.settings.methods[method]].log_bayes_factor
        return (BayesFactorNull if unscaled else Null)(statistics, permutations, whole)

    def _judge(self, chunk: slice, trials: list["_Trial"], nulls: np.ndarray, method: int) -> None:
        count, whole = self.permutations.count, len(nulls) > 1
        null, *others = (self._null(method, side[method], count, whole) for side in nulls)
        if others:
            null = BestSideNull([null, *others])
            null.observed[np.isnan(self.statistic[method, chunk])] = np.nan
            self.side[method, chunk] = null.side
        self.p[method, chunk] = p = null.p(null.observed)
        self._standardised[method, chunk] = null.standardised(null.observed)
        self._step_downs[method].add(chunk.start, null)
        # A significant region's outliers are those of the side that made it so.
        for row in np.flatnonzero(p <= ALPHA) if others else ():
            trial = trials[self.side[method, chunk][row]]
            self.counts[method, :, chunk.start + row] = trial.counts[method, :, row]


class _Kept:
    """One method's statistics under the first `count` permutations, and then the observed one."""

    def __init__(self, settings: MethodSettings, method: str, regions: int, count: int) -> None:
        sides, self.method = len(settings.sides()), settings.methods.index(method)
        self.count, self._observed = min(count, KEPT_STATISTICS // regions), count
        self.is_whole = sides * regions * count <= KEPT_STATISTICS
        self.statistics = np.empty((sides if self.is_whole else 1, regions, self.count + 1))

    def add(self, chunk: slice, nulls: np.ndarray, best_sides: np.ndarray) -> None:
        """Copy every side's statistics or, where there is room for one, the most significant's."""
        own = nulls[:, self.method]
        if len(self.statistics) < len(own):
            own = own[best_sides[self.method, chunk], np.arange(own.shape[1])][None]
        self.statistics[:, chunk, :-1] = own[..., : self.count]
        self.statistics[:, chunk, -1] = own[..., self._observed]

    def on(self, best_sides: np.ndarray) -> np.ndarray:
        """Regions × labellings."""
        if len(self.statistics) == 1:
            return self.statistics[0]
        return self.statistics[best_sides[self.method], np.arange(self.statistics.shape[1])]


class _Trial:
    """Some regions' `statistic` and `counts`, for one set of directions."""

    def __init__(
        self, values: np.ndarray, codes: np.ndarray, settings: MethodSettings, pool: Executor
    ) -> None:
        methods, regions = len(settings.methods), values.shape[1]
        self.statistic = np.full((methods, regions), np.nan)
        self.counts = np.zeros((methods, len(settings.directions) + 1, regions), dtype=np.int32)
        self._panels = list(panels(values, codes, settings))
        list(pool.map(self._observe, self._panels))

    def _observe(self, panel: Panel) -> None:
        self.statistic[:, panel.regions] = panel.observed()
        for family in panel.families:
            cells = np.ix_(np.array(family.rows), panel.regions)
            counts = family.counts() * ~np.isnan(self.statistic[cells])[:, None]
            self.counts.swapaxes(1, 2)[cells] = counts.swapaxes(1, 2)

    def permute(
        self, permutations: Permutations, null: np.ndarray, known: Known | None, pool: Executor
    ) -> None:
        """Fill methods × regions × labellings: the permutations, then the observed labelling."""
        new = self._panels
        null[:, np.isnan(self.statistic).all(axis=0)] = 0
        if known:
            null[:, :, : permutations.count + 1] = known.statistics
            new = [panel for panel in new if not known.unchanged[panel.regions].all()]
        permutations.fill(new, null, pool)
        null[:, :, permutations.count] = self.statistic
