"""People × regions, with each group in order of its scores, so that a subset shows as a block."""

from collections.abc import Mapping, Sequence
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from graysift.imaging.sources import AtlasSource
from graysift.outliers.methods import ALPHA
from graysift.outliers.patterns.tables import MOST_DRAWN
from graysift.report.figure import Figure
from graysift.report.palette import INK, SOFT
from graysift.report.region_names import readable_names
from graysift.report.wording import p_value

FEWEST_ROWS = 4
MOST_COLUMNS = 300  # of a group. Past this, a column is the mean of neighbours.
LIMIT = 3.5  # SDs
LONGEST = 62  # characters of a region's name
ROW_INCHES = 0.17


def _shown_regions(regions: pd.DataFrame) -> pd.DataFrame:
    """Of one pattern's rows of `regions`, those that likely belong, or else the first few."""
    return regions.head(np.clip((regions["chance"] > 0.5).sum(), FEWEST_ROWS, MOST_DRAWN))


def pattern_figure(
    pattern: Mapping[Any, Any],
    regions: pd.DataFrame,
    people: pd.DataFrame,
    deviations: pd.DataFrame,
    colours: Mapping[Any, str],
) -> Figure:
    """A panel for each group of `colours`. Nobody is named.

    Args:
        pattern, regions, people: One pattern's rows of the tables of those names.
        deviations: People × regions, in SDs of the reference group.
    """
    rows = _shown_regions(regions)
    people = people.sort_values("score", kind="stable")
    groups = {group: people[people["group"] == group] for group in colours}
    sizes = np.array([len(each) for each in groups.values()])
    heights = [0.9, ROW_INCHES * len(rows)]
    figure = Figure(figsize=(7.1, sum(heights) + 1.25), dpi=200, layout="constrained")
    grid = figure.subplots(
        2,
        len(groups),
        sharex="col",
        sharey="row",
        height_ratios=heights,
        width_ratios=list(sizes.clip(sizes.max() / 3)),
    )
    for (group, members), (top, bottom) in zip(groups.items(), grid.T, strict=True):
        cells = deviations.loc[members["participant_id"], rows["region"]]
        columns = np.arange(len(members)) * min(MOST_COLUMNS, len(members)) // len(members)
        _scores(top, members[["score", "probability"]].groupby(columns).mean(), colours[group])
        title = f"{shorten(str(group), 30, placeholder='…')} ({len(members):,})"
        top.set_title(title, fontsize=8, color=colours[group], weight="bold", parse_math=False)
        image = _cells(bottom, cells.groupby(columns).mean())
    _label_regions(grid[1, 0], rows)
    grid[0, 0].set_ylabel("Score (SDs)", fontsize=7)
    bar = figure.colorbar(image, ax=grid, aspect=25, pad=0.015, ticks=[-3, 0, 3], extend="both")
    bar.set_label("SDs from the reference group", fontsize=7)
    bar.ax.tick_params(labelsize=7)
    figure.suptitle(_title(pattern), fontsize=9, weight="bold", x=0.01, ha="left")
    figure.supxlabel(
        "People, in order of score. Solid bars: those who more likely have the pattern than not.",
        fontsize=7,
        color=SOFT,
    )
    return figure


def pattern_brain(
    pattern: Mapping[Any, Any], regions: pd.DataFrame, atlases: Sequence[AtlasSource]
) -> Figure | None:
    """The shifts among the pattern's people; None if no region has a known place."""
    from graysift.report.brain_figure import brain_figure

    shifts = regions.set_index("region")["shift"] * (1 if pattern["direction"] == "up" else -1)
    likely = list(regions["region"][regions["chance"] > 0.5]) if pattern["p_fwer"] <= ALPHA else []
    label = "Shift among its people (SDs)"
    return brain_figure(shifts, likely, atlases, label=label, title=_title(pattern))


def _title(pattern: Mapping[Any, Any]) -> str:
    p = pattern["p_fwer"]
    if p <= ALPHA:
        return f"Pattern {pattern['pattern']}: family-wise p = {p_value(p)}"
    tested = "not tested" if np.isnan(p) else f"not significant (p = {p_value(p)})"
    return f"The best candidate, {tested}. Noise alone gives such a picture."


def _scores(axes: Axes, people: pd.DataFrame, colour: str) -> None:
    edges = np.arange(len(people) + 1) - 0.5
    axes.stairs(people["score"], edges, fill=True, color=colour, alpha=0.3, linewidth=0)
    likely = people["score"].where(people["probability"] > 0.5, 0)
    axes.stairs(likely, edges, fill=True, color=colour, linewidth=0)
    axes.axhline(0, color=SOFT, linewidth=0.5)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=7)


def _cells(axes: Axes, cells: pd.DataFrame) -> AxesImage:
    colours = colormaps["RdBu_r"].with_extremes(bad="#9a9a9a")
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[:].set(color=SOFT, linewidth=0.5)
    return axes.imshow(
        cells.T, cmap=colours, vmin=-LIMIT, vmax=LIMIT, aspect="auto", interpolation="nearest"
    )


def _label_regions(axes: Axes, rows: pd.DataFrame) -> None:
    """A region that likely does not belong is shown for comparison, in brackets."""
    names = readable_names(map(str, rows["region"])).values()
    short = [name if len(name) <= LONGEST else f"{name[:30]}…{name[-30:]}" for name in names]
    labels = [n if c > 0.5 else f"({n})" for n, c in zip(short, rows["chance"], strict=True)]
    axes.set_yticks(range(len(rows)), labels, fontsize=7, parse_math=False)
    for label, chance in zip(axes.get_yticklabels(), rows["chance"], strict=True):
        label.set_color(INK if chance > 0.5 else SOFT)
