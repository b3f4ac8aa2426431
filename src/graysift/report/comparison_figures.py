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
from graysift.report.brain_figure import Map, groups_figure, small_figure
from graysift.report.figure import Figure
from graysift.report.finding_figure import DrawnGroup, finding_figure
from graysift.report.lines import clearly_differs
from graysift.report.region_names import readable_names
from graysift.report.units import readable_unit
from graysift.report.wording import p_value, result_line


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
        """Each compared group's effects, in rows of its own.

        None if nothing was tested for significance, or no region has a known place. The `small`
        figure is one row for a narrow column, and there is none without a finding.
        """
        tested = self.regions[self.regions["p_fwer"].notna()]
        if tested.empty:
            return None
        effects = coloured_effects(tested, self.effects)
        reference, *others = self.sample.groups
        maps = {}
        for group in others:
            own = effects[effects["group"] == group].set_index("region")
            maps[f"“{group}”"] = own["size"], own.index[own["finding"]]
        if small:
            return small_figure(_opposites(effects) or maps, self.atlases, named=len(others) > 1)
        subsets = (effects["finding"] & (effects["verdict"] == "subset")).any()
        of_whom = "the subset's where there is one, or else the mean" if subsets else "the mean"
        label = f"Difference from “{reference}”, in SDs of that group: {of_whom}"
        title = "" if tested["finding"].any() else "No region is a finding"
        return groups_figure(maps, self.atlases, label=label, title=title)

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
            size, colour = int(np.sum(sample.codes == code)), self.colours[name]
            groups.append(DrawnGroup(name, colour, size, values[own], subset, effect, own_shifts))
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


def coloured_effects(regions: pd.DataFrame, effects: pd.DataFrame) -> pd.DataFrame:
    """The effects in `regions`, with whether each is a `finding`, and its `size`.

    A finding's groups and their sizes in SDs are those that the report's sentence gives: a subset's
    shift, or else the mean difference. A size is NaN where the mean says nothing of the finding:
    for a wider spread, or a mean on the other side from the one that was found.
    """
    effects = effects[effects["region"].isin(regions.index)]
    sign, verdict = np.where(effects["direction"] == "down", -1, 1), effects["verdict"]
    along, about = sign * effects["d"], regions.loc[effects["region"]].set_axis(effects.index)
    found = about["finding"].astype(bool)
    leads = effects["group"].astype(object) == about["verdict_group"].astype(object)
    clear = map(clearly_differs, effects[found].to_dict("records"))
    found[found] = leads[found] | np.fromiter(clear, bool)
    size = effects["d"].mask(found & ((verdict == "wider spread") | (along <= 0)))
    size = size.mask(found & (verdict == "subset"), sign * effects["shift"])
    return effects.assign(finding=found, size=size)


def _opposites(effects: pd.DataFrame) -> dict[str, Map]:
    """One map for a group that is only higher and one that is only lower, in other regions."""
    found = effects[effects["finding"]].set_index("region")
    higher, lower = (set(found["group"][side]) for side in (found["size"] > 0, found["size"] < 0))
    apart = len(higher) == len(lower) == 1 and higher != lower
    if not (apart and found.index.is_unique):
        return {}
    sizes = found["size"].reindex(effects["region"].unique(), fill_value=0)
    return {f"Lower in “{lower.pop()}”, higher in “{higher.pop()}”": (sizes, found.index)}


def _result(row: pd.Series) -> str:
    if pd.isna(row["statistic"]):
        return f"Not tested: {row['reason']}"
    if pd.isna(row["p_fwer"]):
        return "Not tested for significance: no permutations"
    p = f"family-wise p = {p_value(row['p_fwer'])}".replace("= <", "< ")
    if pd.notna(row["p_fwer_unflagged"]) and row["p_fwer_unflagged"] != row["p_fwer"]:
        p += f" ({p_value(row['p_fwer_unflagged'])} without flagged people)"
    return f"{'A finding' if row['finding'] else 'Not a finding'}: {p}"
