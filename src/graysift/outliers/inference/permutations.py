"""Random relabellings of people within strata, and the statistics under them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from graysift.compiling import kernel
from graysift.instructions import bare, bare_at
from graysift.outliers.published.lanes import LANES
from graysift.outliers.statistics import Panel, slices
from graysift.threads import thread_count

MOST_AT_ONCE = 1024
LABELS_AT_ONCE = 16_000_000
LABELS_IN_ALL_THREADS = 48_000_000
"""Each costs about five bytes while its batch is worked on."""
LABELS_A_STREAM = 4_000_000
"""Of one stream of random seeds. To change this is to draw other permutations."""


class Permutations:
    """`count` random orders of the people, which depend on the seed and the strata alone.

    One order serves all regions. A region's labels are given out along it, stratum by stratum, to
    the people who have a value there. So every group keeps its size in every region and stratum,
    and regions with different missing cells still get nearly the same relabelling.

    `threads` is how many will `fill` side by side. It sets only the size of a batch.
    """

    def __init__(self, strata: np.ndarray, count: int, seed: int, threads: int | None = 1) -> None:
        self.strata, self.count, self.seed = strata, count, seed
        self.width = (count // LANES + 1) * LANES  # whole blocks, and room for the observed value
        share = LABELS_IN_ALL_THREADS // thread_count(threads)
        self._batches = self._runs(min(LABELS_AT_ONCE, share))
        streams = [
            np.random.default_rng([seed, run.start]).integers(
                2**64, size=run.stop - run.start, dtype=np.uint64
            )
            for run in self._runs(LABELS_A_STREAM)
        ]
        self._seeds = np.concatenate(streams)
        self._kept_orders: dict[int, np.ndarray] = {}
        self._kept_labels: dict[tuple[int, bytes], np.ndarray] = {}
        self.are_kept = self.width * len(strata) <= LABELS_AT_ONCE
        """Whether they are few enough to shuffle only once."""
        narrow = np.uint16 if len(strata) <= 2**16 else np.uint32  # Each thread holds a batch.
        self._by_stratum = np.argsort(strata, kind="stable").astype(narrow)
        self._stratum_ends = np.cumsum(np.bincount(strata))

    def fill(self, panels: Sequence[Panel], null: np.ndarray, pool: Executor) -> None:
        """Write the panels' statistics to `null` (methods × regions × `width`)."""
        seatings = [self._seating(panel.people, panel.codes) for panel in panels]

        def run(batch: slice) -> None:
            orders = self._orders(batch)
            for panel, (columns, codes) in zip(panels, seatings, strict=True):
                make = partial(_relabel, orders, columns, codes)
                everyone = len(codes) == len(columns)  # Most regions, so every chunk asks for it.
                key = batch.start, codes.tobytes()
                labels = self._once(self._kept_labels, key, make) if everyone else make()
                for family in panel.families:
                    family.relabelled(labels, null, panel.regions, batch.start)

        list(pool.map(run, self._batches if panels else ()))

    def labellings(
        self, codes: np.ndarray, people: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        """The permuted `codes` of `people` (by default all), in batches of labellings × people."""
        seating = self._seating(np.arange(len(codes)) if people is None else people, codes)
        for batch in self._batches:
            if batch.start < self.count:
                yield _relabel(self._orders(batch)[: self.count - batch.start], *seating)

    def _runs(self, labels: int) -> list[slice]:
        blocks = max(1, min(MOST_AT_ONCE, labels // max(1, len(self.strata))) // LANES)
        return slices(self.width, blocks * LANES)

    def _orders(self, batch: slice) -> np.ndarray:
        def shuffled() -> np.ndarray:
            orders = np.tile(self._by_stratum, (batch.stop - batch.start, 1))
            _shuffle(orders, self._stratum_ends, self._seeds[batch])
            return orders

        return self._once(self._kept_orders, batch.start, shuffled)

    def _once(
        self, kept: dict[Any, Any], key: object, make: Callable[[], np.ndarray]
    ) -> np.ndarray:
        if (made := kept.get(key)) is None:
            made = make()
            if self.are_kept:
                kept[key] = made
        return made

    def _seating(self, people: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Everyone's column among `people` (or one past the last), and their codes by stratum."""
        columns = np.full(len(self.strata), len(people), dtype=np.int32)
        columns[people] = np.arange(len(people))
        return columns, codes[np.lexsort((codes, self.strata[people]))].astype(np.int8)


@kernel
def _shuffle(orders: np.ndarray, stratum_ends: np.ndarray, seeds: np.ndarray) -> None:
    """Shuffle each row within strata: Fisher-Yates, with a SplitMix64 stream for each row."""
    for b in range(len(orders)):
        order, state, start = bare_at(orders, b), bare(seeds)[b], 0
        for end in stratum_ends:
            for i in range(start + 1, end):
                state += np.uint64(0x9E3779B97F4A7C15)
                bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
                bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
                # The top 44 bits, scaled to start…i; a stratum's size fits in the other 20.
                offset = ((bits >> np.uint64(20)) * np.uint64(i - start + 1)) >> np.uint64(44)
                here, there = i, start + np.intp(offset)
                order[here], order[there] = order[there], order[here]
            start = end


def _relabel(orders: np.ndarray, columns: np.ndarray, sorted_codes: np.ndarray) -> np.ndarray:
    labels = np.empty((len(orders), len(sorted_codes) + 1), dtype=np.int8)
    _give_out(orders, columns, np.append(sorted_codes, np.int8(0)), labels)
    return labels[:, :-1]


@kernel
def _give_out(
    orders: np.ndarray, columns: np.ndarray, sorted_codes: np.ndarray, labels: np.ndarray
) -> None:
    """Whoever takes no part is given one too, in a spare column: a branch would be a coin toss."""
    column_of, codes, spare = bare(columns), bare(sorted_codes), labels.shape[1] - 1
    for b in range(len(orders)):
        order, own, given = bare_at(orders, b), bare_at(labels, b), 0
        for place in range(orders.shape[1]):
            column = column_of[order[place]]
            own[column] = codes[given]
            given += column != spare
