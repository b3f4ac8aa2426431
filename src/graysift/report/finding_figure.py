"""One region for a journal's column: everyone's value, the effects and the shift function."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch, Polygon
from matplotlib.path import Path as Outline

from graysift.report.figure import Figure, jitter
from graysift.report.lettering import text_width, wrapped
from graysift.report.palette import FAINT, INK, SOFT
from graysift.report.panels import BOX_LEVELS, BOX_SIDES, BOX_STROKES, ValueAxis, box_of
from graysift.report.wording import sds

# Lengths are in points. A column is 89 mm wide.
WIDTH, MARGIN, LINE, STRIP, PANEL = 252, 6, 9, 26, 72
INSET = 16
"""Of the values' axis, so that a label at its end stays on the page."""
SIZE = 7
MOST_POINTS = 2000
FEWEST_QUANTILES = 5
_SIZES = ["d", "d_low", "d_high"]
_VERDICTS = {
    "subset": "A subset differs",
    "whole group": "The whole group differs",
    "wider spread": "The spread is wider",
    "unclear": "No clear verdict",
}


@dataclass(frozen=True, eq=False)
class DrawnGroup:
    name: str
    colour: str
    size: int
    values: np.ndarray
    """Of the people who have one."""
    subset: np.ndarray
    """Whether each person is one of the subset."""
    effect: Mapping[str, Any]
    """Its row of effects.tsv; empty for the reference group."""
    shifts: pd.DataFrame
    """Its rows of shift_functions.tsv."""

    @cached_property
    def estimates(self) -> dict[str, np.ndarray]:
        """Signed sizes in SDs, each with the ends of its interval. Only a subset has its own."""
        found = {"Mean": self._estimate("d")}
        if self.effect.get("verdict") == "subset":
            size, *ends = self._estimate("shift") * (1 if self.effect["direction"] == "up" else -1)
            found["Subset"] = np.array([size, *sorted(ends)])
        return {kind: sizes for kind, sizes in found.items() if np.isfinite(sizes[0])}

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The shift function where it has an interval. Elsewhere a line would look certain."""
        known = self.shifts.dropna(subset=_SIZES)
        return known if len(known) >= FEWEST_QUANTILES else known[:0]

    def _estimate(self, column: str) -> np.ndarray:
        return np.array([self.effect.get(column + end) for end in ("", "_low", "_high")], float)


def finding_figure(title: str, result: str, unit: str, groups: Sequence[DrawnGroup]) -> Figure:
    """`result` is a line under the title. The reference group comes first."""
    column = _Column()
    column.write(title, size=9, weight="bold")
    column.write(result, color=SOFT)
    scale = ValueAxis.of(np.concatenate([group.values for group in groups]))
    for group in groups:
        column.skip(4)
        of_all = f" of {group.size:,}" if len(group.values) < group.size else ""
        column.write(f"{group.name} (n = {len(group.values):,}{of_all})", weight="bold")
        if group is groups[0]:
            column.write("The reference group; its median is dashed", color=SOFT)
        column.write(_VERDICTS.get(group.effect.get("verdict", ""), ""), color=SOFT)
        for line in _effect_lines(group):
            column.write(line)
        column.skip(2)
        axes = column.axes(INSET, WIDTH - INSET, STRIP, label=f"values: {group.name}")
        _strip(axes, group, groups[0], scale)
    _rule(axes, "bottom")
    axes.set_yticks([])
    crowded = sum(text_width(text, SIZE) + 6 for _, text in scale.ticks) > WIDTH - 2 * INSET
    ticks = scale.ticks[:: 1 + crowded]
    axes.set_xticks([value for value, _ in ticks], [text for _, text in ticks])
    column.skip(12)
    column.write(unit, x=WIDTH / 2, ha="center")
    if any(group.estimates for group in groups):
        column.skip(10)
        _add_effects(column, groups[1:])
    return column.finished()


class _Column:
    """A figure that is filled from the top, and is as high as what it holds."""

    def __init__(self) -> None:
        self._top = float(MARGIN)
        self._figure = Figure(dpi=300)
        self._texts: list[tuple[float, float, str, dict[str, Any]]] = []
        self._boxes: list[tuple[Axes, float, float, float, float]] = []

    def skip(self, points: float) -> None:
        self._top += points

    def write(self, text: str, x: float = MARGIN, size: float = SIZE, **style: Any) -> None:
        for line in wrapped(text, WIDTH - 2 * MARGIN, size, style.get("weight", "normal"), 3):
            self._texts.append((x, self._top + size, line, {"size": size, "color": INK} | style))
            self._top += LINE * size / SIZE

    def axes(self, left: float, right: float, height: float, label: str) -> Axes:
        axes = self._figure.add_axes((0, 0, 1, 1), label=label)
        axes.set_autoscale_on(False)
        self._boxes.append((axes, left, self._top, right - left, height))
        self._top += height
        return axes

    def finished(self) -> Figure:
        figure, whole = self._figure, self._top + MARGIN
        figure.set_size_inches(WIDTH / 72, whole / 72)
        for axes, left, top, width, height in self._boxes:
            bottom = 1 - (top + height) / whole
            axes.set_position((left / WIDTH, bottom, width / WIDTH, height / whole))
        for x, y, text, style in self._texts:
            figure.text(x / WIDTH, 1 - y / whole, text, style, parse_math=False)
        return figure


def _effect_lines(group: DrawnGroup) -> list[str]:
    lines = []
    for kind, (size, low, high) in group.estimates.items():
        subject = "Mean difference"
        if kind == "Subset":
            subject = f"Subset of {group.subset.sum():,}, ringed" if group.subset.any() else kind
        interval = f" (95% CI {sds(low)} to {sds(high)})" if np.isfinite([low, high]).all() else ""
        lines.append(f"{subject}: {'+' * bool(size > 0)}{sds(size)} SD{interval}")
    return lines


def _strip(axes: Axes, group: DrawnGroup, reference: DrawnGroup, scale: ValueAxis) -> None:
    """Tukey's box over everyone's value, and a dashed line at the reference group's median."""
    order = np.argsort(group.values, kind="stable")
    kept = np.linspace(0, len(order) - 1, min(len(order), MOST_POINTS)).round().astype(int)
    values, subset = group.values[order[kept]], group.subset[order[kept]]
    heights = 0.72 * jitter(len(values))
    dots: dict[str, Any] = {"ls": "", "marker": "o", "color": group.colour}
    size = float(np.clip(14 / max(len(values), 1) ** 0.35, 1.4, 3.4))
    axes.plot(values[~subset], heights[~subset], ms=size, mew=0, alpha=0.55, gid="rest", **dots)
    axes.plot(
        values[subset], heights[subset], ms=size + 0.4, mew=0.5, mec=INK, gid="subset", **dots
    )
    if five := box_of(group.values[order], MOST_POINTS).five:
        outline = Outline(np.column_stack([np.take(five, BOX_LEVELS), BOX_SIDES / 2]), BOX_STROKES)
        axes.add_artist(PathPatch(outline, fill=False, ec=INK, lw=0.6, zorder=3))
    if len(reference.values):
        median = [np.median(reference.values)] * 2
        axes.add_artist(Line2D(median, [-1, 1], color=reference.colour, lw=0.5, dashes=(4, 3)))
    axes.set_xlim(scale.low, scale.high)
    axes.set_ylim(-1, 1)
    axes.set_axis_off()


def _rule(axes: Axes, *sides: str) -> None:
    """Give the axes ticks, and lines on these sides."""
    axes.set_axis_on()
    axes.tick_params(labelsize=SIZE, length=2, width=0.5, pad=2, colors=INK)
    for side, spine in axes.spines.items():
        spine.set_visible(side in sides)
        spine.set_linewidth(0.5)
        spine.set_color(INK)


def _add_effects(column: _Column, groups: Sequence[DrawnGroup]) -> None:
    """The shift functions, and beside them the estimates, on one axis in SDs."""
    curves = [group for group in groups if len(group.curve)]
    sizes = [each for group in groups for each in group.estimates.values()]
    sizes += [group.curve[_SIZES].to_numpy(float).ravel() for group in curves]
    # The axis always spans ±0.5 SD, so that a flat curve looks flat.
    scale = ValueAxis.of(np.concatenate([[-0.5, 0.5], *sizes]))
    left, middle, right = 44, 172, WIDTH - MARGIN
    panels = []
    if curves:
        panels.append(column.axes(left, middle, PANEL, label="shift function"))
        _shift_functions(panels[0], curves)
        column.skip(-PANEL)
    ends = (middle + 8, right) if curves else (left + 46, right - 66)
    panels.append(column.axes(*ends, PANEL, label="estimates"))
    _estimates(panels[-1], groups)
    heights, texts = zip(*scale.ticks, strict=True)
    for axes in panels:
        axes.set_ylim(scale.low, scale.high)
        axes.set_yticks(heights, texts) if axes is panels[0] else axes.set_yticks([])
        for levels, colour, width, depth in (heights, FAINT, 0.4, 0), ([0], SOFT, 0.5, 2):
            across = np.tile([0, 1, np.nan], len(levels)), np.repeat(levels, 3)
            style: dict[str, Any] = {"color": colour, "lw": width, "zorder": depth}
            axes.add_artist(Line2D(*across, transform=axes.get_yaxis_transform(), **style))
    panels[0].set_ylabel("Difference, in SDs\nof the reference", size=SIZE, color=INK, labelpad=2)
    column.skip(20 if curves else 10)


def _shift_functions(axes: Axes, groups: Sequence[DrawnGroup]) -> None:
    _rule(axes, "bottom", "left")
    for group in groups:
        table, colour = group.curve, group.colour
        at, d, low, high = (table[name].to_numpy(float) for name in ("quantile", *_SIZES))
        band = np.column_stack([100 * np.r_[at, at[::-1]], np.r_[low, high[::-1]]])
        axes.add_artist(Polygon(band, fc=colour, alpha=0.18))
        axes.plot(100 * at, d, color=colour, lw=1, gid=group.name)
    axes.set_xlim(0, 100)
    axes.set_xticks(ticks := [10, 30, 50, 70, 90], list(map(str, ticks)))
    axes.set_xlabel("Percentile", size=SIZE, color=INK, labelpad=1)


def _estimates(axes: Axes, groups: Sequence[DrawnGroup]) -> None:
    _rule(axes, "bottom", "left")
    kinds = list(dict.fromkeys(kind for group in groups for kind in group.estimates))
    for place, kind in enumerate(kinds):
        having = [group for group in groups if kind in group.estimates]
        places = place + np.linspace(-0.45, 0.45, len(having) + 2)[1:-1]
        for x, group in zip(places, having, strict=True):
            size, *ends = group.estimates[kind]
            axes.plot([x, x], ends, color=group.colour, lw=1)
            ring = 0.5 * (kind == "Subset")
            axes.plot(x, size, "o", color=group.colour, ms=3.6, mec=INK, mew=ring, gid=kind)
    axes.set_xticks(range(len(kinds)), kinds)
    axes.set_xlim(-0.5, len(kinds) - 0.5)
