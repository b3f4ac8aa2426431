"""A comparison's boxplot figure, which is built once and then shows one region after another.

Laying out axes and text is most of what a new matplotlib figure costs. So what never changes is
drawn once and kept as a background, and the rest is a few artists whose data are replaced.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path as Outline
from matplotlib.text import Text

from graysift.outliers.methods import NAMES
from graysift.report import png
from graysift.report.figure import Canvas, Figure, jitter
from graysift.report.labels import Label, Labels
from graysift.report.lettering import text_width, wrapped
from graysift.report.palette import FAINT, INK, SOFT
from graysift.report.panels import (
    BOX_LEVELS,
    BOX_SIDES,
    BOX_STROKES,
    EVERYONE,
    TITLES,
    Box,
    Sample,
    Slot,
    ValueAxis,
    boxes,
    slots,
)
from graysift.report.region_names import readable_names
from graysift.report.units import readable_unit

DPI = 110
MOST_POINTS = 600

# Places are in points, from the lower left corner.
HEIGHT, BOTTOM, TOP = 300, 60, 246
LEFT, RIGHT, GAP, RULE_GAP = 72, 10, 14, 8
LEAST_WIDTH = 620
_JITTER = jitter(MOST_POINTS)


class BoxplotFigure:
    """Pugh's (2013) three panels: everyone by group, each rule's outliers, and the rest."""

    def __init__(self, sample: Sample, colours: Mapping[str, str]) -> None:
        self._sample, self._slots = sample, slots(sample)
        self._names = list(readable_names(map(str, sample.regions)).values())
        self._x, self._half_width, self._spans = _lay_out(self._slots, len(sample.ids))
        self._width = self._spans[-1][1] + RIGHT
        self.figure = Figure(figsize=(self._width / 72, HEIGHT / 72), dpi=DPI)
        self._canvas = Canvas(self.figure)
        self._add = self.figure.add_in_points
        self._add_frame(colours)
        self._unit = self._text(6, (BOTTOM + TOP) / 2, "", rotation=90, va="center", color=INK)
        self._unit.set_multialignment("center")
        self._background: Any = None
        self._unit_shown = ""

        self._grid = self._add(Line2D([], [], color=FAINT, lw=0.6, zorder=0))
        self._reference = self._add(Line2D([], [], color=colours[sample.groups[0]], lw=0.6))
        self._reference.set_dashes([5, 4])
        dots: dict[str, Any] = {"ls": "", "marker": "o", "ms": 2.8, "mew": 0, "alpha": 0.6}
        self._points = {
            g: self._add(Line2D([], [], color=colours[g], **dots)) for g in sample.groups
        }
        self._boxes = self._add(PathPatch(Outline([(0, 0)]), fill=False, ec=INK, lw=0.7, zorder=3))
        self._letters = self._add(Labels())
        self._title = self._text(8, HEIGHT - 18, "", size=12, weight="bold", color=INK)
        behind = (self._grid, self._reference, *self._points.values())
        self._changing = (*behind, self._boxes, self._letters, self._title)

    def show(self, region: int, result: str, unit: str) -> None:
        """Show the region at this place in the sample, with a line about its `result`."""
        factor, unit = readable_unit(unit)
        scale = ValueAxis.of(factor * self._sample.values[region])
        found = list(boxes(self._sample, self._slots, region, MOST_POINTS))

        def y(values: Sequence[float] | np.ndarray) -> np.ndarray:
            return BOTTOM + (TOP - BOTTOM) * scale.height(factor * np.asarray(values))

        for group, line in self._points.items():
            own = [i for i, slot in enumerate(self._slots) if slot.group == group]
            line.set_data(
                np.concatenate([self._jittered(i, found[i]) for i in own]),
                y(np.concatenate([found[i].points for i in own])),
            )
        full = [i for i, box in enumerate(found) if box.five]
        levels = y(np.reshape([found[i].five for i in full], (-1, 5)))[:, BOX_LEVELS]
        sides = self._x[full, None] + self._half_width[full, None] * BOX_SIDES
        corners = np.column_stack([sides.ravel(), levels.ravel()])
        self._boxes.set_path(Outline(corners, np.tile(BOX_STROKES, len(full))))

        ticks = y([value / factor for value, _ in scale.ticks])
        self._grid.set_data(*self._across(ticks))
        self._reference.set_data(*self._across(y(found[0].five[2:3])))
        marks, counts = zip(scale.ticks, ticks, strict=True), zip(found, self._x, strict=True)
        across = self._width - 20
        self._letters.labels = [
            *(Label(text, LEFT - 4, at - 2.6, anchor=1) for (_, text), at in marks),
            *(Label(f"{box.n:,}", x, BOTTOM - 10, anchor=0.5) for box, x in counts),
            *(Label(line, 8, HEIGHT - 32, size=9) for line in wrapped(result, across, 9)),
        ]
        self._title.set_text("".join(wrapped(self._names[region], across, 12, "bold")))
        if unit != self._unit_shown:
            self._unit.set_text("\n".join(wrapped(unit, TOP - BOTTOM + 16, 7.5, most=2)))
            self._unit_shown, self._background = unit, None

    def save(self, path: Path) -> None:
        """Write the region that is shown, in the format that `path` ends in."""
        if path.suffix != ".png":
            self.figure.savefig(path)
            return
        if self._background is None:
            self._keep_background()
        self._canvas.restore_region(self._background)
        for artist in self._changing:
            self.figure.draw_artist(artist)
        path.write_bytes(png.encode(np.asarray(self._canvas.buffer_rgba()), DPI))

    def _keep_background(self) -> None:
        for artist in self._changing:
            artist.set_visible(False)
        self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(self.figure.bbox)
        for artist in self._changing:
            artist.set_visible(True)

    def _jittered(self, slot: int, box: Box) -> np.ndarray:
        return self._x[slot] + 0.8 * self._half_width[slot] * _JITTER[: len(box.points)]

    def _across(self, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One broken line that crosses every panel at each of the heights."""
        x = np.array([(left, right, np.nan) for left, right in self._spans]).ravel()
        return np.tile(x, len(heights)), heights.repeat(len(x))

    def _add_frame(self, colours: Mapping[str, str]) -> None:
        for title, (left, right) in zip(TITLES, self._spans, strict=False):
            self._add(
                Rectangle(
                    (left, BOTTOM), right - left, TOP - BOTTOM, fill=False, ec="#b9bec4", lw=0.6
                )
            )
            self._text(left, TOP + 5, title, size=9, color=INK)
        self._text(LEFT - 4, BOTTOM - 10, "n", ha="right", style="italic")
        placed = zip(self._slots, self._x, strict=True)
        for (panel, method), run in groupby(placed, lambda each: (each[0].panel, each[0].method)):
            places = list(run)
            if method:
                middle = float(np.mean([x for _, x in places]))
                self._text(
                    middle, BOTTOM - 15, NAMES[method].replace(" ", "\n"), ha="center", va="top"
                )
                edge = places[0][1] - self._half_width[-1] / 0.68 - RULE_GAP / 2
                if len(places) > 1 and edge > self._spans[panel][0]:
                    self._add(Line2D([edge, edge], [BOTTOM - 24, TOP], color="#cfd3d8", lw=0.6))
            for slot, x in places if panel == EVERYONE else ():
                name = "\n".join(wrapped(slot.group, self._half_width[0] / 0.34 - 3, 7.5, most=3))
                style = {"ha": "center", "va": "top", "linespacing": 1.1}
                self._text(x, BOTTOM - 15, name, color=colours[slot.group], **style)

        key = "Dashed: the reference group's median."
        if len(self._spans) > 1:
            key += " Outliers and the rest differ by construction."
        if np.bincount(self._sample.codes, minlength=1).max() > MOST_POINTS:
            key += f" At most {MOST_POINTS} points a box."
        self._text(8, 6, key, size=7)

    def _text(self, x: float, y: float, words: str, **style: Any) -> Text:
        text = Text(x, y, words, size=7.5, color=SOFT, parse_math=False)
        text.set(**style)
        return self._add(text)


def _lay_out(
    places: Sequence[Slot], people: int
) -> tuple[np.ndarray, np.ndarray, list[tuple[float, float]]]:
    """Each box's centre and half width, and each panel's left and right edge."""
    panels = np.array([slot.panel for slot in places])
    compared = np.count_nonzero(panels == EVERYONE) - 1
    names = [str(slot.group) for slot in places if slot.panel == EVERYONE]
    words = [text_width(word, 7.5) for name in names for word in name.split()]
    needed = max(*words, *(text_width(name, 7.5) / 2.4 for name in names)) + 4
    least = max(24, 40 / compared, text_width(f"{people:,}", 7) + 4)
    widths = np.where(panels == EVERYONE, np.clip(needed, 50, 80), least)
    # The groups of one rule stand together.
    parted = [a.panel == b.panel and a.method != b.method for a, b in pairwise(places)]
    gaps = GAP * panels + RULE_GAP * (compared > 1) * np.cumsum([0, *parted])
    widths = widths * max(1, (LEAST_WIDTH - LEFT - RIGHT - gaps[-1]) / widths.sum())
    rights = LEFT + widths.cumsum() + gaps
    spans = [
        ((rights - widths)[panels == panel][0], rights[panels == panel][-1])
        for panel in range(panels[-1] + 1)
    ]
    return rights - widths / 2, 0.34 * widths, spans
