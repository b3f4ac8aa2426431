"""A cluster on the MNI152 anatomical template, beside everyone's volume in it."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from nibabel.nifti1 import Nifti1Image

from graysift.report.anatomy import anatomy, values_at
from graysift.report.figure import Figure
from graysift.report.palette import INK

RANGES_MM = np.arange(-78, 79), np.arange(-110, 79), np.arange(-74, 87)
VIEWS = ((1, 2), (0, 2), (0, 1))
"""The axes that run across and up the sagittal, coronal and axial slices."""
FILLS = {"up": "#e8491d", "down": "#1f78d1"}


def cluster_figure(
    cluster: Mapping[str, Any],
    numbers: Nifti1Image,
    people: pd.DataFrame,
    colours: Mapping[str, str],
    unit: str,
) -> Figure:
    """`cluster` is a row of the clusters' table, and `numbers` its method's map of them."""
    figure = Figure(figsize=(10, 2.7), dpi=130, layout="constrained")
    widths = [len(RANGES_MM[across]) for across, _ in VIEWS]
    *slices, boxes = figure.subplots(1, 4, width_ratios=[*widths, 190])
    for axes, view in zip(slices, VIEWS, strict=True):
        _slice(axes, view, cluster, numbers)
    _boxplot(boxes, people, colours, unit)
    return figure


def _slice(
    axes: Axes, view: tuple[int, int], cluster: Mapping[str, Any], numbers: Nifti1Image
) -> None:
    """The plane through the cluster's peak. Other clusters are outlined."""
    peak = [cluster[axis] for axis in "xyz"]
    (across, up), through = view, 3 - sum(view)
    mm = np.full((3, len(RANGES_MM[up]), len(RANGES_MM[across])), float(peak[through]))
    mm[across], mm[up] = np.meshgrid(RANGES_MM[across], RANGES_MM[up])
    left, right, foot, top = [
        end for axis in view for end in RANGES_MM[axis][[0, -1]] + (-0.5, 0.5)
    ]
    axes.imshow(
        anatomy(mm), cmap="gray", vmin=0, vmax=1, origin="lower", extent=(left, right, foot, top)
    )
    found = values_at(np.asarray(numbers.dataobj), numbers.affine, mm)
    fill = FILLS[cluster["direction"]]
    axes.contourf(mm[across], mm[up], found == cluster["cluster"], [0.5, 1], colors=fill, alpha=0.8)
    axes.contour(mm[across], mm[up], found > 0, [0.5], colors=INK, linewidths=0.5)
    for line, axis in ((axes.axvline, across), (axes.axhline, up)):
        line(peak[axis], color=INK, lw=0.4, ls=(0, (4, 4)))
    axes.set_axis_off()
    axes.set_title(f"{'xyz'[through]} = {round(peak[through])}".replace("-", "−"), fontsize=9)
    for x, side in zip((0.02, 0.95), "LR" if across == 0 else "", strict=False):
        axes.text(x, 0.95, side, transform=axes.transAxes, fontsize=8, color=INK)


def _boxplot(axes: Axes, people: pd.DataFrame, colours: Mapping[str, str], unit: str) -> None:
    """Tukey's boxes over everyone's value. The people of a subset are ringed."""
    known = people.dropna(subset="value").sort_values("value")
    groups = [group for group in colours if (known["group"] == group).any()]
    labels = []
    for place, group in enumerate(groups):
        own = known[known["group"] == group]
        # Golden-ratio steps spread neighbouring values apart, and say nothing of who they are.
        x = place + 0.5 * ((np.arange(len(own)) * 0.618034 + 0.5) % 1 - 0.5)
        rings = np.where(own["outlier"], 0.8, 0).tolist()
        axes.scatter(
            x, own["value"], 11, colours[group], alpha=0.7, edgecolors=INK, linewidths=rings
        )
        lines: dict[str, Any] = {
            f"{part}props": {"color": INK, "lw": 0.7} for part in ("box", "median", "whisker")
        }
        axes.boxplot(
            own["value"], positions=[place], widths=0.62, showfliers=False, showcaps=False, **lines
        )
        labels.append(
            f"{textwrap.fill(group, 40 // len(groups), max_lines=2, placeholder='…')}\n{len(own):,}"
        )
    axes.set_xticks(range(len(groups)), labels, parse_math=False)
    axes.set_ylabel(textwrap.fill(unit, 42, max_lines=2), fontsize=8, parse_math=False)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
