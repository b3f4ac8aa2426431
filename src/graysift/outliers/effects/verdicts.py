"""Say whether a difference comes from a subset, from the whole group or from a wider spread."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from graysift.outliers.effects import sizes
from graysift.outliers.effects.samples import Samples, region_chunks
from graysift.outliers.effects.shares import Shares, fit_shares
from graysift.outliers.effects.unevenness import centred, p_uneven
from graysift.outliers.methods import ALPHA
from graysift.outliers.mixture.statistic import SIDES
from graysift.outliers.screening import SortedGroup

VERDICTS = SUBSET, WHOLE_GROUP, WIDER_SPREAD, UNCLEAR = (
    "subset",
    "whole group",
    "wider spread",
    "unclear",
)
LIKELY = 0.5
"""The probability of having moved above which a person of a subset is named."""
PROPORTIONAL_P = 0.1
"""Values that all grow by one factor spread out too. A subset must be at least this unlike that."""
MAYBE_WIDENED, WIDENED = np.log([3, 10])
"""Log odds of a widening against a move. The first rules a move out; the second is a verdict."""
REFERENCE_P = 0.01
"""Nobody asked about the reference group, so a subset of it takes more evidence."""


class Judgement(NamedTuple):
    """What `judge` found.

    Attributes:
        table: A row for each score, with the columns that docs/effects.md describes.
        probability: The group's people × scores: the probability of being among those who moved.
        shift_function: `d`, `d_low` and `d_high`, each scores × quantiles.
        evidence: For each score, the log Bayes factor of a move or a widening against neither.
    """

    table: pd.DataFrame
    probability: np.ndarray
    shift_function: dict[str, np.ndarray]
    evidence: np.ndarray


def judge(reference: np.ndarray, group: np.ndarray, direction: str) -> Judgement:
    """The size of a difference in any scores, and its verdict.

    The verdict takes for granted that the groups differ. Test that first.

    Args:
        reference, group: People × scores, or one score a person. NaN is missing.
        direction: "up", "down" or "both".

    Example:
        >>> controls, cases = np.random.default_rng(0).normal(size=(2, 100))
        >>> judge(controls, cases - 1.5, "down").table["verdict"].item()
        'whole group'
        >>> cases[:20] -= 4
        >>> judge(controls, cases, "down").table["verdict"].item()
        'subset'
    """
    reference, group = (
        np.column_stack([x]).T.astype(float, copy=False) for x in (reference, group)
    )
    chunks = region_chunks(reference.shape[1] + group.shape[1], len(group))
    return joined([weigh(Samples.plain(reference[c], group[c]), direction) for c in chunks])


def joined(parts: list[Judgement]) -> Judgement:
    tables, probabilities, functions, evidence = zip(*parts, strict=True)
    return Judgement(
        pd.concat(tables, ignore_index=True),
        np.hstack(probabilities),
        {name: np.vstack([function[name] for function in functions]) for name in functions[0]},
        np.concatenate(evidence),
    )


def weigh(samples: Samples, direction: str) -> Judgement:
    """`judge`, for one chunk of regions.

    A region gets no verdict without enough people, or if most of the reference have one value.
    """
    reference, group = SortedGroup(samples.reference), SortedGroup(samples.group)
    differences = pd.DataFrame(sizes.mean_differences(reference, group, samples.baseline))
    function = sizes.shift_function(reference, group, samples.baseline)
    usable = np.flatnonzero(~np.isnan(differences["d"] + reference.mad))
    sides = [_Side(samples, differences.take(usable), sign) for sign in SIDES[direction]]
    low, high = (function["d"][usable, sizes.QUANTILES.index(q)] for q in (0.1, 0.9))
    tables = [side.table(len(sides), both_tails_grew=(low < 0) & (high > 0)) for side in sides]
    best = np.argmax([side.shares.moved for side in sides], axis=0)
    table = pd.concat([each[best == i] for i, each in enumerate(tables)]).reindex(differences.index)

    probability, evidence = np.full(samples.group.shape, np.nan), np.zeros(len(table))
    probability[usable] = np.choose(best[:, None], [side.shares.probability for side in sides])
    evidence[usable] = np.max([s.shares.moved + s.shares.widening.clip(0) for s in sides], axis=0)
    table = pd.concat([table.pop("direction").fillna(direction), differences, table], axis=1)
    table["subset_in_reference"] = table["subset_in_reference"].eq(True)
    table["n_outliers"] = (probability > LIKELY).sum(axis=1) * table["verdict"].eq(SUBSET)
    return Judgement(table, probability.T, function, evidence)


class _Side:
    """The evidence in the regions of `differences` that the group moved up (1) or down (−1)."""

    def __init__(self, samples: Samples, differences: pd.DataFrame, sign: int) -> None:
        self._regions = regions = differences.index.to_numpy()
        self._sign, self._baseline = sign, samples.baseline[regions]
        self._values = sign * samples.reference[regions], sign * samples.group[regions]
        self._aligned = centred(*(sign * each[regions] for each in samples.aligned))
        self._mean_moved = (sign * differences[["d_low", "d_high"]].to_numpy() > 0).all(axis=1)
        growth = 1 + differences["difference"].to_numpy() / samples.level[regions]
        self._growth = np.where(growth > 0, growth, 1)[:, None]
        self.shares = fit_shares(*self._values, self._baseline)

    def table(self, sides: int, both_tails_grew: np.ndarray) -> pd.DataFrame:
        (reference, group), shares = self._aligned, self.shares
        p = np.minimum(sides * p_uneven(reference, group), 1)
        subset = (p <= ALPHA) & _is_subset(shares, reference, group / np.maximum(self._growth, 1))
        wider = (p <= ALPHA) & (shares.widening > WIDENED) & both_tails_grew
        in_reference = self._subset_in_reference(sides) & ~subset & ~wider
        whole = (
            (shares.share[1] > 0.5)
            & self._mean_moved
            & (shares.widening < MAYBE_WIDENED)
            & ~in_reference
        )
        columns = {
            "direction": "up" if self._sign > 0 else "down",
            **sizes.with_interval("share", *shares.share),
            **sizes.with_interval("shift", *shares.shift),
            "p_subset": p,
            "verdict": np.select([subset, whole, wider], VERDICTS[:3], UNCLEAR),
            "subset_in_reference": in_reference,
        }
        return pd.DataFrame(columns, index=self._regions)

    def _subset_in_reference(self, sides: int) -> np.ndarray:
        """Seen from the group, whether a subset of the reference has moved the other way."""
        theirs, ours = (-each for each in self._aligned)
        spread = ~np.isnan(SortedGroup(self._values[1]).mad)
        found = (sides * p_uneven(ours, theirs) <= REFERENCE_P) & spread
        reference, group = (-each[found] for each in self._values)
        n0, n1 = (np.isfinite(each).sum(axis=1) for each in (reference, group))
        shares = fit_shares(group, reference, self._baseline[found] - 1 / n0 + 1 / n1)
        theirs = theirs * np.minimum(self._growth, 1)
        found[found] = _is_subset(shares, ours[found], theirs[found])
        return found


def _is_subset(shares: Shares, reference: np.ndarray, unscaled_group: np.ndarray) -> np.ndarray:
    """Whether an uneven change is not one of everybody, of the spread, or in proportion."""
    maybe_everybody = (shares.share[0] > 0.5) & (shares.share[2] == 1)
    in_proportion = p_uneven(reference, unscaled_group) > PROPORTIONAL_P
    return ~maybe_everybody & (shares.widening < MAYBE_WIDENED) & ~in_proportion
