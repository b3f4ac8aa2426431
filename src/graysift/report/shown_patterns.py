"""What the result of `find_patterns` offers a notebook."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from graysift.display import Summarised, Summary
from graysift.errors import InputError, some
from graysift.outliers.methods import ALPHA
from graysift.outliers.patterns.cautions import cautions
from graysift.report.palette import group_colours
from graysift.report.region_names import readable_names
from graysift.report.shown_ranking import atlas_source
from graysift.report.wording import listed

if TYPE_CHECKING:
    from graysift.report.figure import Figure


class ShownPatterns(Summarised):
    """The summary and plots of a result that has `Patterns`' tables."""

    patterns: pd.DataFrame
    regions: pd.DataFrame
    people: pd.DataFrame
    deviations: pd.DataFrame
    groups: pd.Series

    def plot(self, pattern: int = 1) -> "Figure":
        """People × the pattern's regions, each group in order of its scores."""
        from graysift.report.pattern_figure import pattern_figure

        groups = list(self.groups.cat.categories)
        colours = group_colours(groups, groups[0])
        return pattern_figure(*self._parts(pattern), self.deviations, colours)

    def plot_brain(self, pattern: int = 1, atlas: Mapping[str, Any] | None = None) -> "Figure":
        """The shifts among the pattern's people, on a brain. `atlas` is as for a ranking's."""
        from graysift.report.pattern_figure import pattern_brain

        row, regions, _ = self._parts(pattern)
        atlases = [] if atlas is None else [atlas_source(atlas, regions["region"])]
        if figure := pattern_brain(row, regions, atlases):
            return figure
        raise InputError(
            "No region has a name that graysift can place in the brain. "
            "Give `atlas={'image': ..., 'labels': ...}`, with the regions' names as its labels."
        )

    def _parts(self, pattern: int) -> tuple[dict[Any, Any], pd.DataFrame, pd.DataFrame]:
        if pattern not in (numbers := list(self.patterns["pattern"])):
            raise InputError(f"pattern: there is no pattern {pattern!r}, only {some(numbers)}.")
        tables = self.patterns, self.regions, self.people
        row, regions, people = (table[table["pattern"] == pattern] for table in tables)
        return row.to_dict("records")[0], regions, people

    def _summary(self) -> Summary:
        sizes = self.groups.value_counts(sort=False)
        reference, *others = (f"“{group}” (n = {size:,})" for group, size in sizes.items())
        lines = []
        for number in self.patterns["pattern"][self.patterns["p_fwer"] <= ALPHA]:
            row, regions, _ = self._parts(number)
            names = readable_names(map(str, regions["region"][regions["chance"] > 0.5])).values()
            lines.append(f"Pattern {number}: {listed(names, 6) or 'no region in particular'}.")
            lines += [f"It {caution}." for caution in cautions(row)]
        columns = ["pattern", "group", "direction", "p_fwer", "n_people", "n_regions", "verdict"]
        counted = (
            self.patterns["n_people"].astype(object).where(self.patterns["verdict"] == "subset")
        )
        return Summary(
            f"Patterns in {listed(others)} against {reference}",
            lines or ["No pattern is significant. This is only the best candidate:"],
            self.patterns.assign(n_people=counted)[[*columns, "finding"]],
            "See .regions, .people, .traits, .plot(), .plot_brain(), .score() and .save().",
        )
