"""The mixture statistic: the log Bayes factor of "a share of a group is shifted" over "none is".

The Bayes factor is averaged over shifts, shares, shapes of the distribution and sets of affected
groups. All that is fitted is fitted to the pooled values, so permuting labels gives an exact test.
"""

from collections.abc import Callable
from functools import cache, partial, reduce
from itertools import product

import numpy as np

from graysift.outliers import subset_sums
from graysift.outliers.mixture import grid, model

Signs = tuple[int, ...]
"""For each group, the reference first: 1 if it is raised, −1 if lowered, 0 if unaffected."""

SIDES = {"up": (1,), "down": (-1,), "both": (1, -1)}
_NOBODY = np.empty((0, 0, 1, 0), np.uint16)


class Mixture:
    """The statistic of some regions, under any labelling of the people.

    Args:
        values: People × regions, with no missing cell.
        codes: Each person's group: 0 for the reference, and 1, 2, … for the compared ones.
        directions: "up", "down" or "both", for each compared group.
    """

    def __init__(self, values: np.ndarray, codes: np.ndarray, directions: tuple[str, ...]) -> None:
        rows, self._constant = grid.table_rows(values.T)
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
        members = cache(lambda group: subset_sums.picks(labels == group))
        return self._by_side(lambda pool, signs: pool.labelled_evidence(members, signs))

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
    """Each compared group alone, and last, with as much weight as those, all of them.

    The sets between are left out, since they would double with each group.
    """
    alone = [(0, *(sign * (i == j) for j in range(len(signs)))) for i, sign in enumerate(signs)]
    return alone if len(signs) == 1 else [*alone, (0, *signs)]


def _log_mean_exp(arrays: list[np.ndarray]) -> np.ndarray:
    """Over the sets of `_affected_sets`, with their weights."""
    *alone, together = arrays
    if not alone:
        return together
    largest = reduce(np.maximum, arrays)
    mean = sum(np.exp(each - largest) for each in alone) / len(alone) + np.exp(together - largest)
    return largest + np.log(mean / 2)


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
        only, shapes = np.zeros(len(rows), dtype=np.intp), len(model.OTHER_SHAPES)
        screened = subset_sums.totals(tables.screen_priors[only], tables.screen, only, rows)
        # The best shape that is not normal, and the log-likelihood of no effect over all shapes.
        self.shape = screened[:, 1 + shapes : 1 + 2 * shapes].argmax(axis=1)
        screened[:, 1 + shapes :] = -(2**60)
        self.null = self._log_sum_exp(screened)
        self.sums = self._totals(tables.pooled)

    def labelled_evidence(self, members: Callable[[int], np.ndarray], signs: Signs) -> np.ndarray:
        """Regions × labellings, from the `picks` of each group's `members`."""
        picked = [
            reduce(np.bitwise_or, (members(g) for g, own in enumerate(signs) if own == sign))
            for sign in (1, -1)
            if sign in signs
        ]
        evidence = self._log_sum_exp(self.sums, np.array(picked), first_side=int(1 not in signs))
        evidence -= self.null
        return evidence

    def unlabelled_evidence(self) -> np.ndarray:
        return (self._log_sum_exp(self._totals(self._tables.unlabelled)) - self.null)[:, 0]

    def _totals(self, terms: np.ndarray) -> np.ndarray:
        return subset_sums.totals(self._tables.priors[self.shape], terms, self.shape, self.rows)

    def _log_sum_exp(
        self, sums: np.ndarray, picked: np.ndarray = _NOBODY, first_side: int = 0
    ) -> np.ndarray:
        """ln Σ_k exp(sums_k + Σ_raised up_k + Σ_lowered down_k)"""
        sides = self._tables.sides[first_side:]
        return subset_sums.log_sum_exp(sums, sides, self.shape, self.rows, picked, model.UNIT)
