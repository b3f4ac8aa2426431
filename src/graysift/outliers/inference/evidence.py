"""Run a comparison's methods and permutations over its regions, a chunk of regions at a time."""

import os
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from numbers import Integral

import numpy as np
from threadpoolctl import threadpool_limits

from graysift.errors import InputError
from graysift.outliers.catalogue import METHODS
from graysift.outliers.compiling import announcing_compilation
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
from graysift.outliers.statistics import CELLS_AT_ONCE, Panel, panels, slices
from graysift.progress import track

STATISTICS_AT_ONCE = 24_000_000
KEPT_STATISTICS = 12_000_000
"""A kept null holds at most this many: the first of each region's permutations."""


class Evidence:
    """What the methods find in `values` (people × regions), as arrays.

    Attributes:
        statistic, p, q, p_fwer, rank, rank_raw: methods × regions; NaN where there is none.
        best_first: methods × regions, in the order of `rank`, or else of `rank_raw`.
        counts: methods × groups × regions; see `Family.counts`.
        side: methods × regions: which of `settings.sides()` is the most significant.
        null: the permutation distribution of the method `keep_null`, on that side.
    """

    def __init__(
        self,
        values: np.ndarray,
        codes: np.ndarray,
        settings: MethodSettings,
        permutations: Permutations,
        threads: int | None,
        keep_null: str | None = None,
    ) -> None:
        people, regions = values.shape
        methods, groups = len(settings.methods), len(settings.directions) + 1
        self.settings, self.permutations = settings, permutations
        self.statistic, self.p, self._standardised = np.full((3, methods, regions), np.nan)
        self.counts = np.zeros((methods, groups, regions), dtype=np.int32)

        self.side = np.zeros((methods, regions), dtype=np.intp)

        sides, count = settings.sides(), permutations.count
        step_downs = [StepDown(regions, count) for _ in range(methods)]
        kept, most_kept = [], min(count, KEPT_STATISTICS // regions)
        held = methods * len(sides) * permutations.width
        width = min(CELLS_AT_ONCE // max(1, people), STATISTICS_AT_ONCE // held)
        with announcing_compilation(), threadpool_limits(1), thread_pool(threads) as pool:
            for chunk in track(slices(regions, width), "Ranking regions"):
                trials = [_Trial(values[:, chunk], codes, settings, pool)]
                self.statistic[:, chunk] = trials[0].statistic
                self.counts[:, :, chunk] = trials[0].counts
                if not count:
                    continue
                if len(sides) > 1:
                    trials = [_Trial(values[:, chunk], codes, side, pool) for side in sides]
                nulls = [trial.permuted(permutations, pool) for trial in trials]
                judge = partial(self._judge, chunk, trials, nulls)
                list(pool.map(judge, range(methods), step_downs))
                if keep_null:
                    m, columns = settings.methods.index(keep_null), np.r_[:most_kept, count]
                    by_side = np.array([null[m][:, columns] for null in nulls])
                    kept.append(by_side[self.side[m, chunk], np.arange(by_side.shape[1])])
                del nulls, trials, judge  # before the next chunk's are allocated
        self.p_fwer = np.array([step_down.adjusted_p() for step_down in step_downs])
        self._rank()
        self.null = None
        if keep_null and kept:
            method = settings.methods.index(keep_null)
            self.null = self._null(method, np.ascontiguousarray(np.vstack(kept)), most_kept)

    def _rank(self) -> None:
        self.q = np.array([benjamini_hochberg(p) for p in self.p])
        count, self.rank_raw = self.permutations.count, raw_ranks(self.statistic)
        ranks = calibrated_ranks(self.statistic, self.p, self._standardised, count)
        self.rank = ranks if count else np.full(ranks.shape, np.nan)
        self.best_first = np.argsort(self.rank if count else self.rank_raw)

    def _null(self, method: int, statistics: np.ndarray, permutations: int) -> Null:
        wide = self.p.shape[1] > ALPHA * (self.permutations.count + 1)
        unscaled = wide and METHODS[self.settings.methods[method]].log_bayes_factor
        return (BayesFactorNull if unscaled else Null)(statistics, permutations)

    def _judge(
        self,
        chunk: slice,
        trials: list["_Trial"],
        nulls: list[np.ndarray],
        method: int,
        step_down: StepDown,
    ) -> None:
        null, *others = (self._null(method, n[method], self.permutations.count) for n in nulls)
        if others:
            null = BestSideNull([null, *others])
            null.observed[np.isnan(self.statistic[method, chunk])] = np.nan
            self.side[method, chunk] = null.side
        self.p[method, chunk] = p = null.p(null.observed)
        self._standardised[method, chunk] = null.standardised(null.observed)
        step_down.add(chunk.start, null)
        # A significant region's outliers are those of the side that made it so.
        for row in np.flatnonzero(p <= ALPHA) if others else ():
            trial = trials[self.side[method, chunk][row]]
            self.counts[method, :, chunk.start + row] = trial.counts[method, :, row]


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

    def permuted(self, permutations: Permutations, pool: Executor) -> np.ndarray:
        """Methods × regions × labellings, with the observed labelling after the permutations."""
        null = np.zeros((*self.statistic.shape, permutations.width))
        permutations.fill(self._panels, null, pool)
        null[:, :, permutations.count] = self.statistic
        return null


def thread_pool(threads: int | None) -> ThreadPoolExecutor:
    """A pool of `threads`; with None, of one for each core, up to eight."""
    threads = min(8, os.cpu_count() or 1) if threads is None else threads
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads: {threads!r} is not a whole number of at least 1.")
    return ThreadPoolExecutor(threads)
