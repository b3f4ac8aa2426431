"""A finished study's tables, as the report takes them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from graysift.imaging.steps import Steps
from graysift.outliers.catalogue import METHODS
from graysift.outliers.methods import ALPHA, top_is_telling
from graysift.outliers.sample import Sample
from graysift.report.lines import Effect
from graysift.report.palette import group_colours
from graysift.report.region_names import readable_names

MOST_ROWS = 1_000
"""Of a wider table, the page holds only this many of the best regions."""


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
    """time_label, scores, limits, auto and notes."""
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
    sample: Sample
    flagged: int
    """How many of its people the checks flagged. It was tested again without them."""
    units: dict[str, str]
    """By region, what its values are."""
    regions: pd.DataFrame
    """The headline table, indexed by region, best first."""
    ranking: pd.DataFrame
    effects: pd.DataFrame
    shift_functions: pd.DataFrame
    top: pd.DataFrame
    top_raw: pd.DataFrame
    screening: pd.DataFrame
    people: pd.DataFrame
    left_out: pd.DataFrame
    outside_reference: pd.DataFrame
    deviations: pd.DataFrame
    """People × the top regions."""
    places: list[list[str]]
    """The findings, best first. Those of different atlases that share their voxels are together."""
    figures: dict[str, bytes]
    """PNG files by name."""
    finding_figures: dict[str, bytes]
    """PNG files by region."""
    parts: dict[str, Part]

    @property
    def headline(self) -> str:
        return self.regions["method"].iloc[0]

    @property
    def names_outliers(self) -> bool:
        return METHODS[self.headline].names_outliers

    @property
    def permuted(self) -> bool:
        return self.settings["permutations"] > 0

    @cached_property
    def tested(self) -> pd.DataFrame:
        return self.regions[self.regions["statistic"].notna()]

    @cached_property
    def findings(self) -> pd.DataFrame:
        """The regions that survive correction, with and without the flagged people."""
        return self.regions[self.regions["finding"]]

    @property
    def needing_flagged(self) -> pd.DataFrame:
        """The regions that survive correction only with the flagged people."""
        return self.regions[(self.regions["p_fwer"] <= ALPHA) & ~self.regions["finding"]]

    @property
    def top_is_selective(self) -> bool:
        """Whether a place in the top 15 says anything. Of few regions, most have one."""
        return top_is_telling(len(self.tested))

    @cached_property
    def effects_in(self) -> dict[str, list[Effect]]:
        """The rows of `effects`, for each finding and each region in the page."""
        wanted = self.effects["region"].isin(self.shown.index.union(self.findings.index))
        rows: dict[str, list[Effect]] = {}
        for row in self.effects[wanted].to_dict("records"):
            rows.setdefault(row["region"], []).append(row)
        return rows

    @cached_property
    def shown(self) -> pd.DataFrame:
        """The regions that have a row in the page and open in it."""
        return self.regions.head(MOST_ROWS)

    @cached_property
    def names(self) -> dict[str, str]:
        """Each region's name in words."""
        return readable_names(self.regions.index)

    @cached_property
    def members(self) -> pd.Series:
        """The group of each person who took part, by ID."""
        groups = np.array(self.sample.groups, dtype=object)
        return pd.Series(groups[self.sample.codes], pd.Index(self.sample.ids))

    @property
    def sizes(self) -> dict[str, int]:
        counts = self.members.value_counts()
        return {group: int(counts.get(group, 0)) for group in self.colours}

    @cached_property
    def observed(self) -> pd.DataFrame:
        """Groups × regions: how many people have a value."""
        sample, present = self.sample, ~np.isnan(self.sample.values)
        counts = [present[:, sample.codes == code].sum(1) for code in range(len(sample.groups))]
        return pd.DataFrame(counts, list(sample.groups), list(sample.regions))

    def outliers(self, region: str) -> pd.Index:
        """The people whom the headline method calls outliers there."""
        place = self.observed.columns.get_loc(region)
        return self.members.index[self.sample.is_outlier(self.headline, place)]


@dataclass(frozen=True, eq=False)
class Results:
    config: dict[str, Any]
    participants: list[str]
    excluded: list[str]
    characteristics: pd.DataFrame
    """Participants × the columns that describe each group."""
    scans: pd.DataFrame | None
    """qc/scans.tsv by ID; None, like `regions` and `steps`, in a study that measures nothing."""
    regions: pd.DataFrame | None
    """volumes/regions.tsv by region."""
    steps: Steps | None
    groupings: dict[str, GroupingResults]
    comparisons: dict[str, ComparisonResults]
    checksums: dict[str, dict[str, str]]
    """By atlas, the SHA-256 of its `image` and `labels`, where everyone shares them."""
    figures_withheld: bool = False
    """Whether the figures are left out, since their labels could identify someone."""

    @property
    def identifiers(self) -> bool:
        return self.config["report"]["identifiers"]

    @property
    def fragile(self) -> list[str]:
        """The regions that hold little gray matter. Only a study of images can tell."""
        if self.regions is None or "fragile" not in self.regions:
            return []
        return list(self.regions.index[self.regions["fragile"]])

    def with_status(self, *statuses: str) -> pd.Index:
        """The people whose scan check ended in one of `statuses`."""
        if self.scans is None:
            return pd.Index([])
        return self.scans.index[self.scans["status"].isin(statuses)]
