"""Random relabellings of people within strata, and the statistics under them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor

import numpy as np
from numba import njit

from graysift.outliers.published.lanes import LANES
from graysift.outliers.statistics import Panel, slices

MOST_AT_ONCE = 1024
LABELS_AT_ONCE = 4_000_000


class Permutations:
    """`count` random orders of the people, which depend on the seed and the strata alone.

    One order serves all regions. A region's labels are given out along it, stratum by stratum, to
    the people who have a value there. So every group keeps its size in every region and stratum,
    and regions with different missing cells still get nearly the same relabelling.
    """

    def __init__(self, strata: np.ndarray, count: int, seed: int) -> None:
        self.strata, self.count, self.seed = strata, count, seed
        self.width = (count // LANES + 1) * LANES  # whole blocks, and room for the observed value
        blocks = max(1, min(MOST_AT_ONCE, LABELS_AT_ONCE // max(1, len(strata))) // LANES)
        self._batches = slices(self.width, blocks * LANES)
        self._by_stratum = np.argsort(strata, kind="stable").astype(np.uint32)
        self._stratum_ends = np.cumsum(np.bincount(strata))

    def fill(self, panels: Sequence[Panel], null: np.ndarray, pool: Executor) -> None:
        """Write the panels' statistics to `null` (methods × regions × `width`)."""
        seatings = [self._seating(panel.people, panel.codes) for panel in panels]

        def run(batch: slice) -> None:
            orders = self._orders(batch)
            for panel, seating in zip(panels, seatings, strict=True):
                labels = _relabel(orders, *seating)
                for family in panel.families:
                    family.relabelled(labels, null, panel.regions, batch.start)

        list(pool.map(run, self._batches))

    def labellings(
        self, codes: np.ndarray, people: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        """The permuted `codes` of `people` (by default all), in batches of labellings × people."""
        seating = self._seating(np.arange(len(codes)) if people is None else people, codes)
        for batch in self._batches:
            if batch.start < self.count:
                yield _relabel(self._orders(batch)[: self.count - batch.start], *seating)

    def _orders(self, batch: slice) -> np.ndarray:
        rng = np.random.default_rng([self.seed, batch.start])
        orders = np.tile(self._by_stratum, (batch.stop - batch.start, 1))
        _shuffle(orders, self._stratum_ends, rng.integers(2**64, size=len(orders), dtype=np.uint64))
        return orders

    def _seating(self, people: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Everyone's column among `people` (−1 if none), and their codes, sorted by stratum."""
        columns = np.full(len(self.strata), -1, dtype=np.int32)
        columns[people] = np.arange(len(people))
        return columns, codes[np.lexsort((codes, self.strata[people]))].astype(np.int8)


@njit(cache=True, nogil=True)
def _shuffle(orders: np.ndarray, stratum_ends: np.ndarray, seeds: np.ndarray) -> None:
    """Shuffle each row within strata: Fisher-Yates, with a SplitMix64 stream for each row."""
    for b in range(len(orders)):
        order, state, start = orders[b], seeds[b], 0
        for end in stratum_ends:
            for i in range(start + 1, end):
                state += np.uint64(0x9E3779B97F4A7C15)
                bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
                bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
                # The top 44 bits, scaled to start…i; a stratum's size fits in the other 20.
                offset = ((bits >> np.uint64(20)) * np.uint64(i - start + 1)) >> np.uint64(44)
                here, there = np.uint64(i), np.uint64(start) + offset
                order[here], order[there] = order[there], order[here]
            start = end


@njit(cache=True, nogil=True)
def _relabel(orders: np.ndarray, columns: np.ndarray, sorted_codes: np.ndarray) -> np.ndarray:
    labels = np.empty((len(orders), len(sorted_codes)), dtype=np.int8)
    for b in range(len(orders)):
        given = np.uint64(0)
        for person in orders[b]:
            if columns[person] >= 0:
                labels[b, np.uint64(columns[person])] = sorted_codes[given]
                given += np.uint64(1)
    return labels
