"""Family-wise p-values for a map, from the largest TFCE of each permutation."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import chain

import numpy as np

from graysift.outliers.inference.permutations import Permutations
from graysift.outliers.statistics import slices
from graysift.progress import track
from graysift.voxels.enhancement import Lattice
from graysift.voxels.statistics import Statistic, VoxelSample, statistic_of

HEIGHTS_AT_ONCE = 2**24
MOST_LABELLINGS_AT_ONCE = 128

TIE = 1e-4
"""A permutation this little below a voxel ties with it. The observed labelling can come up again in
a small sample, and single-precision products round it differently in another place of a batch."""


@dataclass(frozen=True)
class MapTest:
    """One method's results at each voxel. `side` is the row of `sides` with the largest `tfce`."""

    statistic: np.ndarray
    tfce: np.ndarray
    p_fwer: np.ndarray
    side: np.ndarray
    sides: list[tuple[int, ...]]


def permutation_test(
    method: str, sample: VoxelSample, lattice: Lattice, permutations: Permutations, pool: Executor
) -> MapTest:
    """p = (1 + permutations whose largest TFCE reaches the voxel's) / (1 + permutations)."""
    statistic = statistic_of(method, sample, pool)
    maps = _Maps(statistic, sample.chunks, lattice, pool)
    codes, count = sample.comparison.codes, permutations.count
    by_side = maps.enhanced(codes)
    tfce = by_side.max(axis=0)
    maxima = chain.from_iterable(map(maps.maxima, permutations.labellings(codes)))
    null = np.sort(np.fromiter(track(maxima, f"Permuting voxels ({method})", count), np.float32))
    reaching = count - np.searchsorted(null, tfce * (1 - TIE))
    return MapTest(
        statistic=np.concatenate(list(pool.map(statistic.observed, range(len(sample.chunks))))),
        tfce=tfce,
        p_fwer=(1 + reaching) / (1 + count),
        side=by_side.argmax(axis=0),
        sides=statistic.sides,
    )


class _Maps:
    """The maps of a batch of labellings.

    Threads share one batch, first by voxels and then by labellings. So neither the memory nor the
    rounding depends on how many there are.
    """

    def __init__(
        self, statistic: Statistic, chunks: list[slice], lattice: Lattice, pool: Executor
    ) -> None:
        self._statistic, self._chunks, self._lattice, self._pool = statistic, chunks, lattice, pool
        shape = len(statistic.sides), lattice.size
        batch = min(MOST_LABELLINGS_AT_ONCE, HEIGHTS_AT_ONCE // (shape[0] * shape[1]))
        self._heights = np.empty((batch, *shape), np.float32)

    def enhanced(self, codes: np.ndarray) -> np.ndarray:
        """Sides × voxels: the TFCE under one labelling."""
        heights = self._fill(codes[None])[0]
        enhanced = np.zeros_like(heights)
        for side, out in zip(heights, enhanced, strict=True):
            voxels, tfce = self._lattice.enhance(side, self._statistic.weighting)
            out[voxels] = tfce
        return enhanced

    def maxima(self, labellings: np.ndarray) -> Iterator[float]:
        """The largest TFCE under each labelling, on any side."""

        def largest(sides: np.ndarray) -> float:
            weighting = self._statistic.weighting
            return max(self._lattice.enhance(side, weighting)[1].max(initial=0) for side in sides)

        for batch in slices(len(labellings), len(self._heights)):
            yield from list(self._pool.map(largest, self._fill(labellings[batch])))

    def _fill(self, labels: np.ndarray) -> np.ndarray:
        of_chunk, heights = self._statistic.heights(labels), self._heights[: len(labels)]

        def fill(chunk: int) -> None:
            for side, part in enumerate(of_chunk(chunk)):
                heights[:, side, self._chunks[chunk]] = part

        list(self._pool.map(fill, range(len(self._chunks))))
        return heights
