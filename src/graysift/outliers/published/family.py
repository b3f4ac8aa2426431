"""The published statistics of some regions: the way in to the kernel."""

from functools import cached_property, lru_cache
from math import isqrt
from threading import Lock

import numpy as np

from graysift.instructions import aligned
from graysift.outliers.catalogue import METHODS
from graysift.outliers.family import Family, MethodSettings
from graysift.outliers.published import kernel
from graysift.outliers.published.blocks import SET_ROWS, BlockPlan, Needs, Pooled, Workspace
from graysift.outliers.published.lanes import LANES, ROW
from graysift.outliers.published.order_statistics import top_sum_moments
from graysift.outliers.published.sorted_groups import ARM_ROWS

SIGNS = {"up": (1, 1), "down": (-1, -1), "both": (1, -1)}
FEWEST_DEALT = 16
"""People at a time: few, to leave the cache to the block. But in a biobank the lanes drift far
apart, so each line of them is dealt a longer run."""

_SORTING = Lock()
"""Else every thread sorts the same regions, each into a copy of its own."""

_NONE = {n: np.empty((0,) * n) for n in range(1, 5)}
_NO_REGIONS = kernel.Regions(_NONE[2], _NONE[1].astype(np.uint32), _NONE[2], _NONE[3], _NONE[2])
_NO_RELABELLINGS = kernel.Relabellings(
    ascending=_NONE[2],
    people=_NONE[2].astype(np.uint32),
    pools=_NONE[2],
    labels=_NONE[3].astype(np.uint8),
    statistics=_NONE[4],
    places=_NONE[1].astype(int),
    first_block=0,
)


class Published(Family):
    def observed(self) -> np.ndarray:
        methods, regions = len(self.settings.methods), len(self.values)
        room = -(-regions // LANES) * LANES
        found = kernel.Regions(
            values=np.ascontiguousarray(self.values),
            people=np.argsort(self.codes, kind="stable").astype(np.uint32),
            statistics=np.empty((methods, room)),
            counts=np.zeros((methods, self._plan.groups, room)),
            pools=np.empty((len(Pooled._fields), room)),
        )
        kernel.evaluate(self._plan, self._workspace(pooling=True), found, _NO_RELABELLINGS)
        self._counts, self._pools = found.counts[..., :regions], found.pools[:, :regions].T
        return found.statistics[self.rows, :regions]

    def counts(self) -> np.ndarray:
        return self._counts[self.rows].astype(int)

    def relabelled(self, labels: np.ndarray, out: np.ndarray, at: np.ndarray, first: int) -> None:
        blocks = labels.view(np.uint8).reshape(-1, LANES, labels.shape[1]).transpose(0, 2, 1)
        with _SORTING:
            to_deal = self._to_deal
        again = kernel.Relabellings(
            *to_deal,
            np.ascontiguousarray(blocks),
            out.reshape(*out.shape[:2], -1, LANES),
            at,
            first // LANES,
        )
        plan = self._plan._replace(counting=False)
        kernel.evaluate(plan, self._workspace(pooling=False), _NO_REGIONS, again)

    @cached_property
    def _to_deal(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each region's sorted values, less `Pooled.middle`, whose they are, and its `Pooled`."""
        values = np.ascontiguousarray(self.values)
        pools = np.ascontiguousarray(self._pools)
        middle = pools[:, Pooled._fields.index("middle"), None]
        return np.sort(values) - middle, np.argsort(values).astype(np.uint32), pools

    @cached_property
    def _plan(self) -> BlockPlan:
        return _plan(tuple(np.bincount(self.codes).tolist()), self.settings)

    def _workspace(self, pooling: bool) -> Workspace:
        groups = self._plan.groups
        return Workspace(
            block=_lane_table(len(self.codes)),
            pool=_lane_table(len(self.codes) if pooling else 0),
            cells=_lane_table(self._plan.dealt_at_once, np.uint32),
            free=_lane_table(groups + 2, np.uint32),
            arms=_lane_table(2 * groups * ARM_ROWS),
            sets=_lane_table(3 * groups * SET_ROWS),
            terms=_lane_table(groups * len(kernel.FORMULAS)),
            counts=_lane_table(groups * len(kernel.FORMULAS)),
        )


@lru_cache(maxsize=16)
def _plan(sizes: tuple[int, ...], settings: MethodSettings) -> BlockPlan:
    formulas = [METHODS[method].formula for method in settings.methods]
    needs = Needs(**{need: True for formula in formulas if formula for need in formula.needs})
    starts = np.concatenate([[0], np.cumsum(sizes)])
    top_mean, top_sd, split_weight = np.ones((3, sum(sizes)))
    for start, size in zip(starts[1:-1], sizes[1:], strict=True):
        k = np.arange(1.0, size)
        split_weight[start : start + size - 1] = np.sqrt(size / (k * (size - k)))
        if needs.top_sums:
            top_mean[start : start + size], top_sd[start : start + size] = top_sum_moments(size)
    first_side, last_side = zip(*(SIGNS[way] for way in ("up", *settings.directions)), strict=True)
    return BlockPlan(
        groups=len(sizes),
        people=sum(sizes),
        dealt_at_once=max(FEWEST_DEALT, sum(sizes) // 64),
        ahead=isqrt(sum(sizes)),
        starts=starts,
        first_side=np.array(first_side),
        last_side=np.array(last_side),
        rows=np.array([formulas.index(f) if f in formulas else -1 for f in kernel.FORMULAS]),
        needs=needs,
        counting=True,
        fence=float(settings.fence),
        copa_quantile=settings.copa_percentile / 100,
        top_mean=top_mean,
        top_weight=1 / top_sd,
        split_weight=split_weight,
    )


def _lane_table(rows: int, dtype: type = np.float64) -> np.ndarray:
    table = aligned((rows, ROW if dtype is np.float64 else LANES), dtype)
    table.fill(0)
    return table
