"""The mixture statistic: the log Bayes factor of "a share of a group is shifted" over "none is".

The Bayes factor is averaged over shifts, shares, shapes of the distribution and sets of affected
groups. All that is fitted is fitted to the pooled values, so permuting labels gives an exact test.
"""

from collections.abc import Callable
from functools import cache, partial, reduce
from itertools import product

import numpy as np

from graysift.outliers.mixture import kernel, model

Signs = tuple[int, ...]
"""For each group, the reference first: 1 if it is raised, −1 if lowered, 0 if unaffected."""

SIDES = {"up": (1,), "down": (-1,), "both": (1, -1)}


class Mixture:
    """The statistic of some regions, under any labelling of the people.

    Args:
        values: People × regions, with no missing cell.
        codes: Each person's group: 0 for the reference, and 1, 2, … for the compared ones.
        directions: "up", "down" or "both", for each compared group.
    """

    def __init__(self, values: np.ndarray, codes: np.ndarray, directions: tuple[str, ...]) -> None:
        rows, self._constant = kernel.table_rows(np.ascontiguousarray(values.T, dtype=np.float64))
        self.sides = _sides(directions)
        self._sets = [_affected_sets(signs) for signs in self.sides]
        listed = {signs for side in self._sets for signs in side}
        pool_of = cache(partial(_Pool, rows))
        self._pools = {signs: pool_of(_headcount(np.take(signs, codes))) for signs in listed}

    def statistics(self, labels: np.ndarray) -> np.ndarray:
        """Labellings × regions, for `labels` that rearrange the codes; NaN where constant."""
        return reduce(np.maximum, self.side_statistics(labels)).T

    def side_statistics(self, labels: np.ndarray) -> list[np.ndarray]:
        """For each of `sides`, regions × labellings. The statistic is the largest."""
        labels = np.ascontiguousarray(labels, dtype=np.int8)
        return self._by_side(lambda pool, signs: pool.labelled_evidence(labels, np.array(signs)))

    def pooled_evidence(self) -> np.ndarray:
        """Each region's statistic were no label known: the level of its permutations."""
        return reduce(np.maximum, self.side_pooled_evidence())

    def side_pooled_evidence(self) -> list[np.ndarray]:
        return self._by_side(lambda pool, _: pool.unlabelled_evidence())

    def _by_side(self, log_evidence: Callable[["_Pool", Signs], np.ndarray]) -> list[np.ndarray]:
        """The mean evidence over the sets of affected groups."""
        evidence = {signs: log_evidence(pool, signs) for signs, pool in self._pools.items()}
        means = [_log_mean_exp([evidence[signs] for signs in sets]) for sets in self._sets]
        for mean in means:
            mean[self._constant] = np.nan
        return means


def _sides(directions: tuple[str, ...]) -> list[Signs]:
    """The combinations of sides to try. Past two `both` groups, those go up or down together."""
    if directions.count("both") <= 2:
        return list(product(*(SIDES[direction] for direction in directions)))
    return [tuple(SIDES[direction][end] for direction in directions) for end in (0, -1)]


def _affected_sets(signs: Signs) -> list[Signs]:
    """Equally likely entries: half have one compared group alone, and half all of them.

    The sets between are left out, since they would double with each group.
    """
    alone = [(0, *row) for row in np.diag(signs).tolist()]
    return alone if len(signs) == 1 else alone + [(0, *signs)] * len(alone)


def _log_mean_exp(arrays: list[np.ndarray]) -> np.ndarray:
    if len(arrays) == 1:
        return arrays[0]
    stacked = np.array(arrays)
    largest = stacked.max(axis=0)
    stacked -= largest
    return largest + np.log(np.exp(stacked, out=stacked).mean(axis=0))


def _headcount(signs: np.ndarray) -> model.Headcount:
    """From each person's sign. To seven bits, so that regions with missing cells share tables."""
    sizes = [int(np.count_nonzero(signs == sign)) for sign in (0, 1, -1)]
    steps = [1 << max(0, size.bit_length() - 7) for size in sizes]
    return model.Headcount(*(round(n / step) * step for n, step in zip(sizes, steps, strict=True)))


class _Pool:
    """What the pooled values say, which is the same for all affected sets of one headcount."""

    def __init__(self, rows: np.ndarray, headcount: model.Headcount) -> None:
        self.rows = rows
        self._tables = tables = model.tables(headcount)
        only = np.zeros(len(rows), dtype=np.intp)
        screened = kernel.pooled_sums(rows, tables.screen, tables.screen_priors, only)
        self.null, self.shape = kernel.null_and_shape(screened, len(model.OTHER_SHAPES))
        self.sums = kernel.pooled_sums(rows, tables.terms.pooled, tables.priors, self.shape)

    def evidence(self, sums: np.ndarray, raised: np.ndarray, lowered: np.ndarray) -> np.ndarray:
        """Regions × labellings, from each labelling's raised and lowered people."""
        tables = self._tables.terms.up, self._tables.terms.down
        evidence = kernel.log_evidence(self.rows, sums, self.shape, tables, (raised, lowered))
        evidence -= self.null[:, None]
        return evidence

    def labelled_evidence(self, labels: np.ndarray, signs: np.ndarray) -> np.ndarray:
        raised, lowered = (kernel.people_in_groups(labels, signs == sign) for sign in (1, -1))
        return self.evidence(self.sums, raised, lowered)

    def unlabelled_evidence(self) -> np.ndarray:
        tables, nobody = self._tables, np.empty((1, 0), dtype=np.uint32)
        sums = kernel.pooled_sums(self.rows, tables.terms.unlabelled, tables.priors, self.shape)
        return self.evidence(sums, nobody, nobody)[:, 0]
