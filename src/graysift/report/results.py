"""A finished study's tables, as the report takes them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from graysift.outliers.methods import ALPHA, MEAN_METHODS
from graysift.report.palette import group_colours


@dataclass(frozen=True, eq=False)
class GroupingResults:
    name: str
    settings: dict[str, Any]
    order: list[str]
    members: pd.Series
    """Each person's group, by ID."""
    groups: pd.DataFrame
    left_out: pd.DataFrame
    fit: "TrajectoryResults | None"

    @property
    def colours(self) -> dict[str, str]:
        return group_colours(self.order)


@dataclass(frozen=True, eq=False)
class TrajectoryResults:
    models: pd.DataFrame
    coefficients: pd.DataFrame
    about: dict[str, Any]
    """time_label, score_label and notes."""
    figures: dict[str, bytes]
    """PNG files by name."""


@dataclass(frozen=True, eq=False)
class Part:
    """What a further stage, such as `patterns`, wrote for a comparison."""

    tables: dict[str, pd.DataFrame]
    figures: dict[str, bytes]
    """PNG files by name."""
    about: dict[str, Any]


@dataclass(frozen=True, eq=False)
class ComparisonResults:
    name: str
    settings: dict[str, Any]
    colours: dict[str, str]
    """Of the groups that take part, the reference first."""
    members: pd.Series
    """The group of each person who took part, by ID."""
    regions: pd.DataFrame
    """The headline table, indexed by region, best first."""
    ranking: pd.DataFrame
    top: pd.DataFrame
    top_raw: pd.DataFrame
    screening: pd.DataFrame
    people: pd.DataFrame
    left_out: pd.DataFrame
    observed: pd.DataFrame
    """Groups × regions: how many people have a value."""
    outliers: pd.DataFrame
    """People × regions: whether the headline method calls the person an outlier."""
    deviations: pd.DataFrame
    """People × the top regions."""
    panels: list[dict[str, Any]]
    boxplots: dict[str, Any]
    """With `panels`, what the browser needs to draw each region."""

    @property
    def headline(self) -> str:
        return self.regions["method"].iloc[0]

    @property
    def names_outliers(self) -> bool:
        return self.headline not in MEAN_METHODS

    @property
    def permuted(self) -> bool:
        return self.settings["permutations"] > 0

    @property
    def tested(self) -> pd.DataFrame:
        return self.regions[self.regions["statistic"].notna()]

    @property
    def survivors(self) -> pd.DataFrame:
        return self.regions[self.regions["p_fwer"] <= ALPHA]

    @property
    def sizes(self) -> dict[str, int]:
        counts = self.members.value_counts()
        return {group: int(counts.get(group, 0)) for group in self.colours}


@dataclass(frozen=True, eq=False)
class Results:
    config: dict[str, Any]
    participants: list[str]
    excluded: list[str]
    characteristics: pd.DataFrame
    """Participants × the columns that describe each group."""
    scans: pd.DataFrame | None
    """qc/scans.tsv by ID; None, like `regions`, in a study that measures nothing."""
    regions: pd.DataFrame | None
    """volumes/regions.tsv by region."""
    groupings: dict[str, GroupingResults]
    comparisons: dict[str, ComparisonResults]
    checksums: dict[str, dict[str, str]]
    """By atlas, the SHA-256 of its `image` and `labels`, where everyone shares them."""

    @property
    def identifiers(self) -> bool:
        return self.config["report"]["identifiers"]

    @property
    def fragile(self) -> list[str]:
        """The regions that hold little gray matter. Only a study of images can tell."""
        if self.regions is None or "fragile" not in self.regions:
            return []
        return list(self.regions.index[self.regions["fragile"]])

    def would_identify(self, values: Collection[str]) -> bool:
        """Whether `values` from the config are participants' IDs that the report must not print."""
        return not self.identifiers and bool(values) and set(values) <= set(self.participants)

    def with_status(self, *statuses: str) -> pd.Index:
        """The people whose scan check ended in one of `statuses`."""
        if self.scans is None:
            return pd.Index([])
        return self.scans.index[self.scans["status"].isin(statuses)]
