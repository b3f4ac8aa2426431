"""A comparison's figures, from its tables: the same for the report and for a notebook."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from graysift.imaging.sources import AtlasSource
from graysift.outliers.sample import Sample
from graysift.report.boxplots import BoxplotFigure
from graysift.report.brain_figure import brain_figure
from graysift.report.figure import Figure
from graysift.report.finding_figure import Group, finding_figure
from graysift.report.region_names import readable_names
from graysift.report.units import readable_unit
from graysift.report.wording import p_value, result_line

_VERDICTS = {
    "subset": "A subset differs",
    "whole group": "The whole group differs",
    "wider spread": "The spread is wider",
    "unclear": "Unclear whether a subset differs",
}


@dataclass(frozen=True, eq=False)
class ComparisonFigures:
    sample: Sample
    regions: pd.DataFrame
    """The headline table, indexed by region."""
    effects: pd.DataFrame
    shift_functions: pd.DataFrame
    units: Mapping[Any, str]
    colours: Mapping[str, str]
    atlases: Sequence[AtlasSource] = ()

    def brain(self, small: bool = False) -> Figure | None:
        """None if nothing was tested for significance, or no region has a known place."""
        tested = self.regions[self.regions["p_fwer"].notna()]
        if tested.empty:
            return None
        findings, (reference, *others) = tested.index[tested["finding"]], self.sample.groups
        who = f"“{others[0]}”" if len(others) == 1 else "The group that differs most clearly,"
        label = f"{who} less “{reference}”, in SDs of “{reference}”: the mean difference"
        if (tested["verdict"][findings] == "subset").any():
            label += ", or a subset's own"
        title = "" if len(findings) else "No region is a finding"
        sizes = signed_sizes(tested, self.effects)
        return brain_figure(sizes, findings, self.atlases, label=label, title=title, small=small)

    def finding(self, region: Any) -> Figure:
        """The figure for a journal's column. It says so if the region is no finding."""
        sample, place = self.sample, list(self.sample.regions).index(region)
        row = self.regions.loc[region]
        factor, unit = readable_unit(self.units[region])
        values = factor * sample.values[place]
        effects, shifts = (t[t["region"] == region] for t in (self.effects, self.shift_functions))
        named = np.zeros(len(values), bool)
        if row["finding"] and "mixture" in sample.methods:
            named = sample.is_outlier("mixture", place)
        effects = effects if row["finding"] else effects.assign(verdict=None)
        effect_of = {effect["group"]: effect for effect in effects.to_dict("records")}
        groups = []
        for code, name in enumerate(sample.groups):
            own = (sample.codes == code) & ~np.isnan(values)
            effect, own_shifts = effect_of.get(name, {}), shifts[shifts["group"] == name]
            subset = named[own] & (effect.get("verdict") == "subset")
            groups.append(Group(name, self.colours[name], values[own], subset, effect, own_shifts))
        return finding_figure(self._names[str(region)], _result(row), unit, groups)

    def boxplots(self, region: Any) -> Figure:
        """Pugh's three panels."""
        panels = BoxplotFigure(self.sample, self.colours)
        line = result_line(self.regions.loc[region])
        panels.show(list(self.sample.regions).index(region), line, self.units[region])
        return panels.figure

    @cached_property
    def _names(self) -> dict[str, str]:
        return readable_names(map(str, self.regions.index))


def signed_sizes(regions: pd.DataFrame, effects: pd.DataFrame) -> pd.Series:
    """What colours each region, in SDs: of a finding, the size that the report's sentence gives.

    That is a subset's shift, or else the mean difference. It is NaN for a finding whose mean says
    nothing of it: a wider spread, or a mean on the other side from the one that was found.
    """
    leading = effects[effects["group"] == effects["region"].map(regions["verdict_group"])]
    leading = leading.set_index("region").reindex(regions.index)
    sign = leading["direction"].map({"up": 1, "down": -1}).astype(float)
    found, verdict = regions["finding"], leading["verdict"]
    sizes = leading["d"].mask(found & ((verdict == "wider spread") | (sign * leading["d"] <= 0)))
    return sizes.mask(found & (verdict == "subset"), sign * leading["shift"])


def _result(row: pd.Series) -> str:
    if pd.isna(row["statistic"]):
        return f"Not tested: {row['reason']}"
    if pd.isna(row["p_fwer"]):
        return "Not tested for significance: no permutations"
    p = f"family-wise p = {p_value(row['p_fwer'])}".replace("= <", "< ")
    if pd.notna(row["p_fwer_unflagged"]) and row["p_fwer_unflagged"] != row["p_fwer"]:
        p += f" ({p_value(row['p_fwer_unflagged'])} without flagged people)"
    claim = _VERDICTS.get(row["verdict"], "A finding") if row["finding"] else "Not a finding"
    return f"{claim}: {p}"
