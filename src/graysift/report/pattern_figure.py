"""People × regions, with each group in order of its scores, so that a subset shows as a block."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon, Rectangle

from graysift.imaging.sources import AtlasSource
from graysift.outliers.methods import ALPHA
from graysift.outliers.patterns.tables import MOST_DRAWN
from graysift.report.figure import Figure
from graysift.report.labels import Label, Labels, label_rows
from graysift.report.lettering import text_width, wrapped
from graysift.report.palette import INK, SOFT
from graysift.report.panels import ValueAxis
from graysift.report.pictures import show
from graysift.report.region_names import readable_names
from graysift.report.wording import p_value

FEWEST_ROWS = 4
MOST_COLUMNS = 300  # of a group. Past this, a column is the mean of neighbours.
LIMIT = 3.5  # SDs
# Lengths are in points.
WIDTH, RIGHT, HEAD, SCORES, GAP, ROW, FOOT = 512, 48, 32, 80, 6, 15, 18
SIZE = 7
_COLOURS = colormaps["RdBu_r"].with_extremes(bad="#9a9a9a")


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
    names = _region_labels(rows)
    left = max(44, 8 + max(text_width(name, SIZE) for name in names))
    height = FOOT + ROW * len(rows) + GAP + SCORES + HEAD
    figure = Figure(figsize=(WIDTH / 72, height / 72), dpi=200)

    def add_axes(label: str, x: float, y: float, across: float, up: float) -> Axes:
        axes = figure.add_axes((x / WIDTH, y / height, across / WIDTH, up / height), label=label)
        axes.set_axis_off()
        return axes

    # The groups stand side by side on both axes, whose x is in points.
    across = WIDTH - left - RIGHT
    top = add_axes("scores", left, height - HEAD - SCORES, across, SCORES)
    bottom = add_axes("regions", left, FOOT, across, ROW * len(rows))
    widths = sizes.clip(sizes.max() / 3)
    widths = widths * (across - GAP * (len(groups) - 1)) / widths.sum()
    values, drawn = deviations[rows["region"]], [np.zeros(1)]
    for (group, members), end, width in zip(
        groups.items(), np.cumsum(widths + GAP), widths, strict=True
    ):
        span = end - GAP - width, end - GAP
        scores = _by_column(members[["score", "probability"]].to_numpy(float))
        drawn.append(scores[:, 0])
        _scores(top, scores, span, colours[group])
        _cells(bottom, _by_column(values.loc[members["participant_id"]].to_numpy(float)), span)
        count = f" ({len(members):,})"
        name = wrapped(group, width + GAP - text_width(count, 8, "bold"), 8, "bold")
        style: dict[str, Any] = {
            "size": 8,
            "weight": "bold",
            "color": colours[group],
            "ha": "center",
        }
        x, y = (left + sum(span) / 2) / WIDTH, (height - HEAD + 5) / height
        figure.text(x, y, "".join(name) + count, style, parse_math=False)
    scale = ValueAxis.of(np.concatenate(drawn))
    top.set_xlim(0, across)
    top.set_ylim(scale.low, scale.high)
    label_rows(top, [Label(text, 0, value) for value, text in scale.ticks])
    bottom.set_xlim(0, across)
    inks = np.where(rows["chance"] > 0.5, INK, SOFT)
    label_rows(bottom, [Label(name, 0, y, colour=inks[y]) for y, name in enumerate(names)])
    tall, middle = min(height - HEAD - FOOT, 140), (height - HEAD + FOOT) / 2
    _key(add_axes("key", WIDTH - RIGHT + GAP, middle - tall / 2, 6, tall))
    sides = {
        "Score (SDs)": ((left - 24) / WIDTH, 1 - (HEAD + SCORES / 2) / height),
        "SDs from the reference group": (1 - 8 / WIDTH, middle / height),
    }
    figure.add_artist(Labels(Label(t, *at, anchor=0.5, upright=True) for t, at in sides.items()))
    figure.text(4 / WIDTH, 1 - 12 / height, _title(pattern), size=9, weight="bold")
    note = "People, in order of score. Solid bars: those who more likely have the pattern than not."
    figure.text(0.5, 6 / height, note, size=SIZE, color=SOFT, ha="center")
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


def _by_column(people: np.ndarray) -> np.ndarray:
    """The mean of the rows that share a column of the figure, skipping NaN."""
    columns = np.arange(len(people)) * min(MOST_COLUMNS, len(people)) // len(people)
    starts, known = np.flatnonzero(np.diff(columns, prepend=-1)), ~np.isnan(people)
    with np.errstate(invalid="ignore"):
        return np.add.reduceat(np.where(known, people, 0), starts) / np.add.reduceat(known, starts)


def _scores(axes: Axes, people: np.ndarray, span: tuple[float, float], colour: str) -> None:
    """From columns × (score, probability)."""
    x, (scores, chances) = np.linspace(*span, len(people) + 1).repeat(2), np.nan_to_num(people.T)
    for heights, alpha in (scores, 0.3), (np.where(chances > 0.5, scores, 0), 1):
        corners = np.column_stack([x, np.r_[0, heights.repeat(2), 0]])
        axes.add_artist(Polygon(corners, color=colour, alpha=alpha, linewidth=0))
    axes.add_artist(Line2D(span, [0, 0], color=SOFT, linewidth=0.5))


def _cells(axes: Axes, cells: np.ndarray, span: tuple[float, float]) -> None:
    regions = cells.shape[1]
    show(axes, _COLOURS(cells.T / (2 * LIMIT) + 0.5, bytes=True), (*span, regions - 0.5, -0.5))
    frame: dict[str, Any] = {"fill": False, "color": SOFT, "linewidth": 0.5, "clip_on": False}
    axes.add_artist(Rectangle((span[0], -0.5), span[1] - span[0], regions, **frame))


def _key(axes: Axes) -> None:
    show(axes, _COLOURS(np.linspace(1, 0, 256)[:, None], bytes=True), (0, 1, -LIMIT, LIMIT))
    ends = {-LIMIT: f"≤ −{LIMIT}", 0: "0", LIMIT: f"≥ {LIMIT}"}
    label_rows(axes, [Label(text, 0, y) for y, text in ends.items()], right=True)


def _region_labels(rows: pd.DataFrame) -> list[str]:
    """A region that likely does not belong is shown for comparison, in brackets."""
    names = readable_names(map(str, rows["region"])).values()
    short = ["".join(wrapped(name, WIDTH / 2.3, SIZE)) for name in names]
    return [n if c > 0.5 else f"({n})" for n, c in zip(short, rows["chance"], strict=True)]
