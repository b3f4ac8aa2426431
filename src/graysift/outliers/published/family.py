"""The published statistics of some regions: the way in to the kernel."""

from functools import cached_property, lru_cache

import numpy as np

from graysift.outliers.catalogue import METHODS
from graysift.outliers.family import Family, MethodSettings
from graysift.outliers.published import kernel
from graysift.outliers.published.blocks import SET_ROWS, BlockPlan, Needs, Pooled, Workspace
from graysift.outliers.published.lanes import LANES
from graysift.outliers.published.order_statistics import top_sum_moments
from graysift.outliers.published.sorted_groups import ARM_ROWS

DEALT_AT_ONCE = 32
"""People, whose places in the block then stay in the processor's nearest cache."""
SIGNS = {"up": (1, 1), "down": (-1, -1), "both": (1, -1)}


class Published(Family):
    def observed(self) -> np.ndarray:
        statistics = np.empty((len(self.settings.methods), len(self.values)))
        self._counts = np.zeros((len(statistics), len(self._plan.signs), len(self.values)), int)
        people = np.argsort(self.codes, kind="stable").astype(np.uint32)
        values = np.ascontiguousarray(self.values)
        self._pools = np.empty((len(Pooled._fields), len(values)))
        found = statistics, self._counts, self._pools
        kernel.of_regions(self._plan, self._workspace(), values, people, *found)
        return statistics[self.rows]

    def counts(self) -> np.ndarray:
        return self._counts[self.rows]

    def relabelled(self, labels: np.ndarray, out: np.ndarray, at: np.ndarray, first: int) -> None:
        blocks = labels.view(np.uint8).reshape(-1, LANES, labels.shape[1]).transpose(0, 2, 1)
        kernel.of_relabellings(
            self._plan,
            self._workspace(),
            *self._ascending,
            self._pools,
            np.ascontiguousarray(blocks),
            out.reshape(*out.shape[:2], -1, LANES),
            at,
            first // LANES,
        )

    @cached_property
    def _ascending(self) -> tuple[np.ndarray, np.ndarray]:
        """Each region's sorted values, less `Pooled.middle`, and whose they are."""
        values = np.ascontiguousarray(self.values)
        return np.sort(values) - self._pools[-1][:, None], np.argsort(values).astype(np.uint32)

    @cached_property
    def _plan(self) -> BlockPlan:
        return _plan(tuple(np.bincount(self.codes).tolist()), self.settings)

    def _workspace(self) -> Workspace:
        groups = len(self._plan.signs)
        return Workspace(
            block=_lane_table(len(self.codes)),
            pool=_lane_table(len(self.codes)),
            cells=_lane_table(DEALT_AT_ONCE, np.uint32),
            free=_lane_table(groups, np.uint32),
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
    return BlockPlan(
        starts=starts,
        signs=np.array([SIGNS[direction] for direction in ("up", *settings.directions)]),
        rows=np.array([formulas.index(f) if f in formulas else -1 for f in kernel.FORMULAS]),
        needs=needs,
        fence=float(settings.fence),
        copa_quantile=settings.copa_percentile / 100,
        top_mean=top_mean,
        top_weight=1 / top_sd,
        split_weight=split_weight,
    )


def _lane_table(rows: int, dtype: type = np.float64) -> np.ndarray:
    """Zeros, rows × `LANES`, starting on a cache line so that no vector straddles two."""
    spare: np.ndarray = np.zeros((rows + 1) * LANES, dtype)
    skip = -spare.ctypes.data % 64 // spare.itemsize
    return spare[skip : skip + rows * LANES].reshape(rows, LANES)
