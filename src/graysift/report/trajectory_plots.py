"""Figures of a trajectory fit, drawn from its plain tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from graysift.report.figure import Figure
from graysift.report.palette import COLOURS, SOFT, group_colours
from graysift.trajectories.criteria import SMALL_SHARE

MOST_MEANS = 12  # points a group
MOST_LINES = 150  # people a group
PANELS_A_ROW = 4


@dataclass(frozen=True, eq=False)
class FitFigures:
    """The tables are those of a `TrajectoryFit`, or the same read back from their files."""

    curves: pd.DataFrame
    visits: pd.DataFrame
    assignments: pd.DataFrame
    groups: pd.DataFrame
    models: pd.DataFrame
    time_label: str

    def by_kind(self) -> dict[str, Callable[[], Figure]]:
        return {"curves": self.curves_figure, "people": self.people_figure, "bic": self.bic_figure}

    def curves_figure(self) -> Figure:
        """A panel a score: each group's curve and 95% band, and the means of its people."""
        scores, labels = self._scores, self._legend_labels()
        rows, columns = _grid(len(scores), 3)
        width = 8 if len(scores) == 1 else 4 * columns
        across = min(len(labels), int(width / 2.6))
        lines = -(-len(labels) // across) * (1 + max(label.count("\n") for label in labels))
        figure = Figure(figsize=(width, 3.4 * rows + 0.9 + 0.19 * lines), layout="constrained")
        first = None
        for place, score in enumerate(scores, 1):
            axes = figure.add_subplot(rows, columns, place, sharex=first)
            first = first or axes
            for _, colour, curve, visits in self._each_group(score):
                band = curve["time"], curve["low"], curve["high"]
                axes.fill_between(*band, color=colour, alpha=0.2, lw=0)
                axes.plot(curve["time"], curve["fitted"], color=colour, lw=2)
                axes.plot(*_observed_means(visits), "o", color=colour, mfc="white", markersize=5)
            axes.set_xlabel(fill(self.time_label, 45), parse_math=False)
            axes.set_ylabel(fill(score, 36), parse_math=False)
            _finish(axes, "")
        title = "Fitted curves with 95% bands; circles are observed means"
        figure.suptitle(title, x=0.01, ha="left", fontsize=10)
        legend = figure.legend(
            figure.axes[0].lines[::2],
            labels,
            loc="outside lower center",
            ncols=across,
            frameon=False,
            fontsize=9,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
        return figure

    def people_figure(self) -> Figure:
        """A panel for each score and group: people's own scores, under the fitted curve."""
        scores = self._scores
        rows, columns = _grid(len(self.groups), PANELS_A_ROW)
        size = max(5, 3 * columns + 0.6), 3 * rows * len(scores) + 0.7
        figure = Figure(figsize=size, layout="constrained")
        first = None
        for block, score in enumerate(scores):
            left = None
            for place, (name, colour, curve, visits) in enumerate(self._each_group(score)):
                at = rows * len(scores), columns, block * rows * columns + place + 1
                axes = figure.add_subplot(*at, sharex=first, sharey=left)
                first, left = first or axes, left or axes
                axes.tick_params(labelleft=place % columns == 0)
                if place % columns == 0:
                    axes.set_ylabel(fill(score, 28), parse_math=False)
                shown, people = _draw_people(axes, visits, colour)
                axes.plot(curve["time"], curve["fitted"], color="black", lw=2)
                count = (
                    f"n = {people:,}" if shown == people else f"{shown} of {people:,}, at random"
                )
                _finish(axes, f"{fill(name, 28)}\n{count}")
        title = "Each thin line is one person; the black line is the fitted curve"
        figure.suptitle(title, x=0.01, ha="left", fontsize=10)
        figure.supxlabel(self.time_label, fontsize=10, parse_math=False)
        return figure

    def bic_figure(self) -> Figure:
        """BIC against the number of groups, with the model in use ringed."""
        figure, models = Figure(figsize=(5, 3.8), layout="constrained"), self.models
        axes = figure.add_subplot()
        counts, bic = models["groups"], pd.to_numeric(models["bic"], errors="coerce")
        chosen, adequate = (
            models[c].astype(str).str.lower() == "true" for c in ("chosen", "adequate")
        )
        axes.plot(counts, bic, "o-", color=COLOURS[1])
        ring: dict[str, Any] = {"s": 170, "facecolors": "none", "edgecolors": COLOURS[0], "lw": 1.5}
        axes.scatter(counts[chosen], bic[chosen], **ring, label="in use")
        doubtful = bic.notna() & ~(adequate & (models["smallest_share"] >= SMALL_SHARE))
        if doubtful.any():
            label = f"a group overlaps, or is under {SMALL_SHARE:.0%}"
            axes.plot(counts[doubtful], bic[doubtful], "o", color=COLOURS[1], mfc="w", label=label)
        for count in counts[bic.isna()]:
            at_foot = axes.get_xaxis_transform()
            axes.text(count, 0.03, "no fit", transform=at_foot, ha="center", color=SOFT, fontsize=9)
        axes.set_xticks(counts)
        axes.set_xlim(counts.min() - 0.5, counts.max() + 0.5)
        axes.margins(y=0.12)
        axes.ticklabel_format(axis="y", style="plain", useOffset=False)
        axes.set(xlabel="Number of groups", ylabel="BIC")
        figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
        _finish(axes, "Model comparison: lower is better")
        return figure

    @property
    def _scores(self) -> list[str]:
        return list(self.curves["score"].unique())

    def _each_group(self, score: str) -> Iterator[tuple[str, str, pd.DataFrame, pd.DataFrame]]:
        """Its name, colour, curve of `score`, and its people's visits that have that score."""
        column = f"score_{score}" if len(self._scores) > 1 else "score"
        visits = self.visits.assign(score=self.visits[column]).dropna(subset="score")
        group = visits["participant_id"].map(self.assignments.set_index("participant_id")["group"])
        curves = self.curves[self.curves["score"] == score]
        for name, colour in group_colours(list(self.groups["group"])).items():
            yield name, colour, curves[curves["group"] == name], visits[group == name]

    def _legend_labels(self) -> list[str]:
        labels, span = [], np.ptp(self.visits["score"].dropna())
        decimals = max(0, 2 - int(np.floor(np.log10(span))))
        for row in self.groups.itertuples():
            lines = [fill(row.group, 28), f"n = {row.n:,}, share {row.share:.0%}"]
            if len(self._scores) == 1:
                start, end = (f"{v:z,.{decimals}f}" for v in (row.start, row.start + row.change))
                lines.append(f"starts at {start}, ends at {end}".replace("-", "−"))
            labels.append("\n".join(lines))
        return labels


def _grid(panels: int, most_columns: int) -> tuple[int, int]:
    rows = -(-panels // most_columns)
    return rows, -(-panels // rows)


def _observed_means(visits: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Mean time and score at each wave; for irregular visits, in bins of equal count."""
    time, score = visits["time"].to_numpy(float), visits["score"].to_numpy(float)
    waves, bins = np.unique(time, return_inverse=True)
    if len(waves) > MOST_MEANS:
        count = int(np.clip(len(time) // 10, 2, MOST_MEANS))
        bins = np.searchsorted(np.quantile(time, np.arange(1, count) / count), time)
    sizes = np.bincount(bins)
    held = sizes > 0
    return np.bincount(bins, time)[held] / sizes[held], np.bincount(bins, score)[held] / sizes[held]


def _draw_people(axes: Axes, visits: pd.DataFrame, colour: str) -> tuple[int, int]:
    """Draw a sample of the people, a lone visit as a dot. Returns how many, and of how many."""
    person, ids = pd.factorize(visits["participant_id"])
    sample = np.random.default_rng(0).permutation(len(ids))[:MOST_LINES]
    points = visits[["time", "score"]].to_numpy(float)
    rows = np.flatnonzero(np.isin(person, sample))
    rows = rows[np.lexsort((points[rows, 0], person[rows]))]
    paths = np.split(points[rows], np.flatnonzero(np.diff(person[rows])) + 1)
    alpha = float(np.clip(3 / np.sqrt(len(paths)), 0.25, 0.8))
    axes.add_collection(LineCollection(paths, colors=colour, linewidths=0.7, alpha=alpha))
    lone = np.array([path[0] for path in paths if len(path) == 1]).reshape(-1, 2)
    axes.plot(*lone.T, ".", color=colour, markersize=4, alpha=alpha)
    return len(paths), len(ids)


def _finish(axes: Axes, title: str) -> None:
    axes.set_title(title, loc="left", fontsize=10, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
