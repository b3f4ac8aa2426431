"""What a ranking offers a notebook, whether it was just made or is read from a results folder."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from graysift.display import Summarised, Summary
from graysift.errors import InputError, counted, suggestion
from graysift.imaging.sources import AtlasSource
from graysift.outliers.sample import Sample
from graysift.report.palette import group_colours
from graysift.report.region_names import readable, readable_names
from graysift.report.wording import listed, p_value

if TYPE_CHECKING:
    from graysift.report.comparison_figures import ComparisonFigures
    from graysift.report.figure import Figure


class ShownRanking(Summarised):
    """The summary and plots of a result that has `Ranking`'s tables."""

    table: pd.DataFrame
    regions: pd.DataFrame
    effects: pd.DataFrame
    shift_functions: pd.DataFrame
    values_by_reference: pd.DataFrame
    groups: pd.Series
    adjusted: bool
    notes: list[str]
    outlier_parts: Callable[[], Iterator[pd.DataFrame]]

    def plot(
        self, region: Hashable = None, *, panels: bool = False, unit: str | None = None
    ) -> "Figure":
        """A region's figure: everyone's value, the subset, the effects and the shift function.

        Args:
            region: Its key, or its name in words. By default, the best.
            panels: Draw Pugh's three boxplot panels instead.
            unit: What to write on the values' axis.
        """
        region = self._region(region)
        figures = self._figures([region], unit)
        return figures.boxplots(region) if panels else figures.finding(region)

    def plot_brain(self, atlas: Mapping[str, Any] | None = None) -> "Figure":
        """Each region's effect on the cortex and on slices, with the findings in full colour.

        Regions of AAL, Brodmann, FreeSurfer and ENIGMA are known by their names.

        Args:
            atlas: Another one in MNI space, whose labels are the regions' names, as in a config:
                `{"image": ..., "labels": ...}`.
        """
        if self.regions["p_fwer"].isna().all():
            raise InputError(
                "No region was tested for significance, so a brain would show only noise. "
                "Rank with `permutations` above 0, and see `regions.reason`."
            )
        atlases = [] if atlas is None else [atlas_source(atlas, self.regions["region"])]
        if figure := self._figures([], None, atlases).brain():
            return figure
        raise InputError(
            f"No region, such as `{self.regions['region'].iloc[0]}`, has a name from AAL, "
            "Brodmann, FreeSurfer or ENIGMA. Give `atlas={'image': ..., 'labels': ...}`, with the "
            "regions' names as its labels."
        )

    def _summary(self) -> Summary:
        regions, sizes = self.regions, self.groups.value_counts(sort=False)
        reference, *others = (f"“{group}” (n = {size:,})" for group, size in sizes.items())
        found = regions[regions["finding"]]
        leading = found[["region", "verdict_group", "p_fwer"]].merge(
            self.effects, "left", left_on=["region", "verdict_group"], right_on=["region", "group"]
        )
        table = leading[["region", "group", "direction", "verdict", "n_outliers", "d"]]
        return Summary(
            f"Ranking of {counted(len(regions), 'region')}: {listed(others)} against {reference}",
            [*_claim(regions), *(f"Note: {note}" for note in self.notes)],
            table.assign(p_fwer=leading["p_fwer"].map(p_value)),
            "See .regions, .effects, .outliers, .plot(region) and .plot_brain().",
        )

    def _region(self, wanted: Hashable) -> Hashable:
        keys = list(self.regions["region"])
        if wanted is None or wanted in keys:
            return keys[0] if wanted is None else wanted
        named = [key for key in keys if readable(str(key)).casefold() == str(wanted).casefold()]
        if len(named) > 1:
            raise InputError(f"`{wanted}` is the name of {listed(named)}. Give one of these keys.")
        if not named:
            names = readable_names(map(str, keys))
            near = suggestion(str(wanted), [*names, *names.values()])
            raise InputError(f"There is no region `{wanted}`.{near} `.regions` lists them.")
        return named[0]

    def _figures(
        self, regions: list[Any], unit: str | None, atlases: list[AtlasSource] | None = None
    ) -> "ComparisonFigures":
        from graysift.report.comparison_figures import ComparisonFigures

        sample = self._sample(regions)
        return ComparisonFigures(
            sample,
            self.regions.set_index("region"),
            self.effects,
            self.shift_functions,
            {region: self._unit(region) if unit is None else unit for region in regions},
            group_colours(self._all_groups(), sample.groups[0]),
            atlases or self._atlases(),
        )

    def _sample(self, regions: list[Any]) -> Sample:
        people, methods = self.groups.index, list(self.table["method"].unique())
        outliers = np.zeros((len(methods), len(regions), len(people)), bool)
        for part in self.outlier_parts() if regions else ():
            part = part[part["region"].isin(regions)]
            labels = {"method": methods, "region": regions, "participant_id": people}
            places = (pd.Index(known).get_indexer(part[name]) for name, known in labels.items())
            outliers[*places] = True
        values = self.values_by_reference[regions] if regions else pd.DataFrame(index=people)
        return Sample(
            ids=list(people),
            regions=regions,
            groups=list(self.groups.cat.categories),
            codes=self.groups.cat.codes.to_numpy(),
            values=values.to_numpy(float).T,
            methods=methods,
            packed_outliers=np.packbits(outliers, axis=-1),
        )

    def _unit(self, region: Any) -> str:
        return "Adjusted value" if self.adjusted else "Value"

    def _all_groups(self) -> list[str]:
        """In the order that fixes their colours."""
        reference, *others = self.groups.cat.categories
        return [*others, reference]

    def _atlases(self) -> list[AtlasSource]:
        return []


def _claim(regions: pd.DataFrame) -> Iterator[str]:
    untested, found = regions["statistic"].isna().sum(), regions["finding"].sum()
    if found:
        yield f"{counted(found, 'finding')}, at a family-wise p of at most 0.05."
    elif regions["p_fwer"].notna().any():
        smallest = p_value(regions[["p_fwer", "p_fwer_unflagged"]].max(axis=1).min())
        yield f"No finding: the smallest family-wise p is {smallest}."
    else:
        yield "Nothing was tested for significance."
    if untested:
        yield f"{counted(untested, 'region')} could not be tested: see .regions.reason."


def atlas_source(atlas: Mapping[str, Any], regions: pd.Series) -> AtlasSource:
    keys = {"image", "labels", "split_hemispheres"}
    if not isinstance(atlas, Mapping) or "image" not in atlas or set(atlas) - keys:
        raise InputError(
            "`atlas` is a dict with `image`, and with `labels` and `split_hemispheres` if needed."
        )
    # Volumes that graysift measured are named `<atlas>.<label>`.
    prefixes = regions.astype(str).str.extract(r"^([^.]+)\.")[0].dropna()
    own = prefixes[~prefixes.isin(["aal", "brodmann"])]
    image, labels = Path(atlas["image"]).expanduser(), atlas.get("labels")
    name = own.mode()[0] if len(own) else image.name.partition(".")[0]
    labels = Path(labels).expanduser() if labels else None
    return AtlasSource(name, image, labels, bool(atlas.get("split_hemispheres")))
