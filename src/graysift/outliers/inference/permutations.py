"""Random relabellings of people within strata, and the statistics under them."""

from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np
from numba import njit

from graysift.outliers.published.lanes import LANES
from graysift.outliers.statistics import Panel, slices

MOST_AT_ONCE = 1024
LABELS_AT_ONCE = 4_000_000


class Permutations:
    """`count` random orders of the people, which depend on the seed and the strata alone.

    One order serves all regions. A region's labels are dealt out along it, stratum by stratum, to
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
        hands = [self._hand(panel) for panel in panels]

        def run(batch: slice) -> None:
            rng = np.random.default_rng([self.seed, batch.start])
            orders = np.tile(self._by_stratum, (batch.stop - batch.start, 1))
            _shuffle(
                orders, self._stratum_ends, rng.integers(2**64, size=len(orders), dtype=np.uint64)
            )
            for panel, (seats, deck) in zip(panels, hands, strict=True):
                panel.relabelled(_relabel(orders, seats, deck), null, batch.start)

        list(pool.map(run, self._batches))

    def _hand(self, panel: Panel) -> tuple[np.ndarray, np.ndarray]:
        """Each person's column in the panel (-1 if none), and its labels in the order dealt."""
        seats = np.full(len(self.strata), -1, dtype=np.int32)
        seats[panel.people] = np.arange(len(panel.people))
        deck = panel.codes[np.lexsort((panel.codes, self.strata[panel.people]))]
        return seats, deck.astype(np.int8)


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
def _relabel(orders: np.ndarray, seats: np.ndarray, deck: np.ndarray) -> np.ndarray:
    labels = np.empty((len(orders), len(deck)), dtype=np.int8)
    for b in range(len(orders)):
        dealt = np.uint64(0)
        for person in orders[b]:
            if seats[person] >= 0:
                labels[b, np.uint64(seats[person])] = deck[dealt]
                dealt += np.uint64(1)
    return labels
