"""People × regions, with each group in order of its scores, so that a subset shows as a block."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon, Rectangle
from matplotlib.text import Text

from graysift.imaging.sources import AtlasSource
from graysift.outliers.methods import ALPHA
from graysift.outliers.patterns.tables import MOST_DRAWN
from graysift.report.figure import Figure
from graysift.report.labels import Label, Labels
from graysift.report.lettering import text_width, wrapped
from graysift.report.palette import INK, SOFT
from graysift.report.panels import ValueAxis
from graysift.report.pictures import Picture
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
    add, map_top, lowest = figure.add_in_points, FOOT + ROW * len(rows), height - HEAD - SCORES
    columns = {
        g: _by_column(each[["score", "probability"]].to_numpy(float)) for g, each in groups.items()
    }
    scale = ValueAxis.of(np.concatenate([[0], *(each[:, 0] for each in columns.values())]))

    def y(scores: Any) -> np.ndarray:
        return lowest + SCORES * scale.height(scores)

    widths = sizes.clip(sizes.max() / 3)
    widths = widths * (WIDTH - left - RIGHT - GAP * (len(groups) - 1)) / widths.sum()
    values, x = deviations[rows["region"]], left
    for (group, members), width in zip(groups.items(), widths, strict=True):
        scores, chances = np.nan_to_num(columns[group].T)
        edges = np.linspace(x, x + width, len(scores) + 1).repeat(2)
        for bars, alpha in (scores, 0.3), (np.where(chances > 0.5, scores, 0), 1):
            corners = np.column_stack([edges, y(np.r_[0, bars.repeat(2), 0])])
            add(Polygon(corners, color=colours[group], alpha=alpha, linewidth=0))
        add(Line2D([x, x + width], y([0, 0]), color=SOFT, linewidth=0.5))
        cells = _by_column(values.loc[members["participant_id"]].to_numpy(float))
        add(Picture(_coloured(cells.T), (x, FOOT, width, map_top - FOOT)))
        add(Rectangle((x, FOOT), width, map_top - FOOT, fill=False, color=SOFT, linewidth=0.5))
        count = f" ({len(members):,})"
        name = "".join(wrapped(group, width + GAP - text_width(count, 8, "bold"), 8, "bold"))
        style: dict[str, Any] = {
            "size": 8,
            "weight": "bold",
            "color": colours[group],
            "ha": "center",
        }
        add(Text(x + width / 2, height - HEAD + 5, name + count, parse_math=False, **style))
        x += width + GAP

    inks = np.where(rows["chance"] > 0.5, INK, SOFT)
    marks = [(text, float(y(value)), INK) for value, text in scale.ticks]
    marks += [(name, map_top - ROW * (row + 0.5), inks[row]) for row, name in enumerate(names)]
    add(Labels(Label(text, left - 3.5, at - 2.5, SIZE, 1, ink) for text, at, ink in marks))
    add(Labels([Label("Score (SDs)", left - 24, lowest + SCORES / 2, SIZE, 0.5, upright=True)]))
    _add_key(figure, (height - HEAD + FOOT) / 2, min(height - HEAD - FOOT, 140))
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


def _coloured(sds: np.ndarray) -> np.ndarray:
    return _COLOURS(sds / (2 * LIMIT) + 0.5, bytes=True)


def _add_key(figure: Figure, middle: float, height: float) -> None:
    x, bar = WIDTH - RIGHT + GAP, _coloured(np.linspace(LIMIT, -LIMIT, 256)[:, None])
    figure.add_in_points(Picture(bar, (x, middle - height / 2, 6, height)))
    ends = {-0.5: f"≤ −{LIMIT}", 0: "0", 0.5: f"≥ {LIMIT}"}
    labels = [Label(text, x + 9.5, middle + at * height - 2.5, SIZE) for at, text in ends.items()]
    labels.append(Label("SDs from the reference group", WIDTH - 8, middle, SIZE, 0.5, upright=True))
    figure.add_in_points(Labels(labels))


def _region_labels(rows: pd.DataFrame) -> list[str]:
    """A region that likely does not belong is shown for comparison, in brackets."""
    names = readable_names(map(str, rows["region"])).values()
    short = ["".join(wrapped(name, WIDTH / 2.3, SIZE)) for name in names]
    return [n if c > 0.5 else f"({n})" for n, c in zip(short, rows["chance"], strict=True)]
