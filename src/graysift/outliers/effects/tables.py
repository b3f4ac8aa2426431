"""The effects of a comparison, as tables."""

from functools import cached_property

import numpy as np
import pandas as pd

from graysift.outliers.comparison import Comparison
from graysift.outliers.effects.samples import group_samples
from graysift.outliers.effects.sizes import QUANTILES
from graysift.outliers.effects.verdicts import LIKELY, SUBSET, UNCLEAR, weigh
from graysift.outliers.methods import ALPHA, TOP
from graysift.outliers.reference import model

OWN_EVIDENCE = np.log([10, 1000])
"""One group can make a region a finding. For a verdict, any other needs half of that group's log
Bayes factor, within these bounds."""


class Effects:
    """The size and the verdict of each compared group's difference in each region.

    Args:
        comparison: The people and their raw values, from `prepare`.
        ways: Each compared group's direction.
        p: Each region's corrected p, indexed by region in the order wanted for the tables. Above
            0.05 there is no verdict, and nobody is named. With None or NaN, no test decides that.

    Attributes:
        table: A row for each region and compared group.
        shift_functions: The same with a row for each quantile, for the regions that have a verdict
            and the first 15.
        named: For each region's place among the columns, the outliers' places among the people, and
            the probability of each. Only a subset has any.
    """

    def __init__(
        self, comparison: Comparison, ways: tuple[str, ...], p: pd.Series | None = None
    ) -> None:
        columns = comparison.raw.columns
        p = pd.Series(np.nan, columns) if p is None else p
        self._comparison, self._rank = comparison, p.index.get_indexer(columns)
        corrected = p.to_numpy(dtype=float)[self._rank]
        drawn = ~(corrected > ALPHA) | (self._rank < TOP)
        self.named = [(np.empty(0, np.int32), np.empty(0, np.float32))] * len(columns)
        self._leader = np.ones(len(columns), dtype=np.intp)
        tables, functions = [], []
        for regions, samples in group_samples(comparison):
            found = [weigh(each, way) for each, way in zip(samples, ways, strict=True)]
            self._leader[regions] += np.argmax([each.evidence for each in found], axis=0)
            most = np.max([each.evidence for each in found], axis=0)
            enough = np.minimum(most, np.clip(most / 2, *OWN_EVIDENCE))
            for code, (table, probability, function, evidence) in enumerate(found, 1):
                _withhold(table, corrected[regions], bystander=evidence < enough)
                table.index += regions.start
                self._name(table["verdict"].eq(SUBSET), probability, code)
                tables.append(table.assign(group=code))
                functions.append(_long(function, table.index, drawn[regions]).assign(group=code))
        self.table, self.shift_functions = self._labelled(tables), self._labelled(functions)

    def _name(self, subset: pd.Series, probability: np.ndarray, code: int) -> None:
        members = np.flatnonzero(self._comparison.codes == code).astype(np.int32)
        for region, chances in zip(subset.index[subset], probability.T[subset], strict=True):
            people, known = self.named[region]
            likely = chances > LIKELY
            self.named[region] = (
                np.append(people, members[likely]),
                np.append(known, chances[likely].astype(np.float32)),
            )

    def _labelled(self, parts: list[pd.DataFrame]) -> pd.DataFrame:
        """Parts that are indexed by the region's place, as one table with names in front."""
        table = pd.concat(parts)
        table = table.take(np.argsort(self._rank[table.index], kind="stable"))
        table.insert(0, "group", pd.Index(self._comparison.names)[table.pop("group")])
        table.insert(0, "region", self._comparison.raw.columns[table.index])
        return table.reset_index(drop=True)

    def by_region(self) -> pd.DataFrame:
        """`share`, `shift` and `verdict`, indexed by region, of the group named as `verdict_group`.

        That is the group with the most evidence, whatever its verdict. Another's may be by chance.
        """
        table = self.table
        leader = self._leader[self._comparison.raw.columns.get_indexer(table["region"])]
        leads = pd.Index(self._comparison.names).get_indexer(table["group"]) == leader
        leading = table[leads].set_index("region")
        columns = leading[["share", "shift", "verdict"]].assign(verdict_group=leading["group"])
        return columns.reindex(self._comparison.raw.columns)

    @cached_property
    def deviations(self) -> pd.DataFrame:
        """People × regions, on a normal scale. Reference people are judged by the others alone."""
        return model.deviations(self._comparison)

    def values(self) -> pd.DataFrame:
        """People × regions, as the effects see them: what a figure of the effects should draw."""
        raw, codes = self._comparison.raw, self._comparison.codes
        if not self._comparison.adjusted:
            return raw
        cells = np.empty(raw.shape, order="F")
        for regions, samples in group_samples(self._comparison):
            for code, sample in enumerate([samples[0].reference, *(s.group for s in samples)]):
                cells[codes == code, regions] = sample.T
        return pd.DataFrame(cells, raw.index, raw.columns, copy=False)

    def outside(self) -> pd.DataFrame:
        """Who lies outside the reference group's range of a covariate, or in a block it lacks."""
        comparison = self._comparison
        table = model.reference_design(comparison).outside(comparison.covariates, comparison.blocks)
        table.insert(1, "group", comparison.groups.reindex(table["participant_id"]).array)
        return table


def _withhold(table: pd.DataFrame, p: np.ndarray, bystander: np.ndarray) -> None:
    """Take back the verdicts that a test does not support. A finding always keeps some verdict."""
    unsure = np.where(table["verdict"].isna(), p <= ALPHA, bystander)
    table["verdict"] = table["verdict"].astype(object).mask(unsure, UNCLEAR).mask(p > ALPHA)
    table["n_outliers"] *= table["verdict"].eq(SUBSET)


def _long(function: dict[str, np.ndarray], regions: pd.Index, kept: np.ndarray) -> pd.DataFrame:
    """The `kept` regions' shift functions, with a row for each quantile."""
    columns = {name: cells[kept].ravel() for name, cells in function.items()}
    quantiles = {"quantile": np.tile(QUANTILES, kept.sum())}
    return pd.DataFrame(quantiles | columns, index=regions[kept].repeat(len(QUANTILES)))
