"""The figures of a simulation study, after Figures 1-4 and 6-9 of Pugh (2013)."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.ticker import MaxNLocator

from graysift.report.figure import Figure
from graysift.report.palette import COLOURS

BASELINES = ("t", "f")
CONTENDERS = (
    *("mixture", "ort", "most", "lsoss", "modified_lsoss"),
    *("orf", "mg_most", "mg_lsoss", "modified_mg_lsoss"),
)
FDR_K, FDR_MU = (2, 4), (1, 2, 3, 4)

AUC_LEVELS = np.array([0, 0.25, 0.45, 0.55, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1])
DIFFERENCE_LEVELS = np.array([-1, -0.2, -0.1, -0.05, -0.02, -0.005, 0.005, 0.02, 0.05, 0.1, 0.2, 1])


def power_figures(auc: pd.DataFrame, fdr: pd.DataFrame) -> Iterator[tuple[str, Figure]]:
    """The names and figures for one scenario's tables.

    `auc`, `auc_against_t` (or `_f`), `auc_between_methods` and `fdr`. A comparison whose methods
    did not run is left out.
    """
    surfaces = {
        str(method): cells.pivot(index="k", columns="mu", values="auc")
        for method, cells in auc.groupby("method", sort=False, observed=True)
    }
    groups = f"{auc['groups'].iloc[0]} groups, synthetic data"
    yield "auc", _contours(surfaces, AUC_LEVELS, 0.5, "AUC", f"AUC of each method ({groups})")

    comparisons = {
        f"auc_against_{baseline}": [(name, baseline) for name in surfaces if name != baseline]
        for baseline in BASELINES
        if baseline in surfaces
    }
    comparisons["auc_between_methods"] = list(
        combinations([m for m in CONTENDERS if m in surfaces], 2)
    )
    for name, pairs in comparisons.items():
        if pairs:
            gains = {f"{a} − {b}": surfaces[a] - surfaces[b] for a, b in pairs}
            title = f"Differences in AUC: blue where the first is better ({groups})"
            yield name, _contours(gains, DIFFERENCE_LEVELS, 0, "Difference in AUC", title)
    yield "fdr", _fdr_curves(fdr, f"False discovery rate against the share called ({groups})")


def _contours(
    surfaces: Mapping[str, pd.DataFrame], levels: np.ndarray, neutral: float, label: str, title: str
) -> Figure:
    """A panel for each surface of k × μ, in bands that run from red through white to blue."""
    below = int(np.count_nonzero(levels < neutral)) - 1
    above = len(levels) - 2 - below
    shades = np.r_[np.linspace(0.1, 0.5, below + 1), np.linspace(0.5, 0.95, above + 1)[1:]]
    colours = ListedColormap(colormaps["RdBu"](shades))
    style: dict[str, Any] = {"cmap": colours, "norm": BoundaryNorm(levels, colours.N, clip=True)}

    rows = ceil(len(surfaces) / 5)
    figure, panels = _grid(len(surfaces), rows, title)
    for axes, (name, surface) in zip(panels, surfaces.items(), strict=True):
        if min(surface.shape) > 1:
            inside = surface.clip(levels[0] + 1e-9, levels[-1] - 1e-9)
            drawn = axes.contourf(surface.columns, surface.index, inside, levels=levels, **style)
            axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            axes.xaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        else:  # One row or column of cells has no contours.
            drawn = axes.imshow(surface, origin="lower", aspect="auto", **style)  # type: ignore[assignment]
            every_mu, every_k = (ceil(len(each) / 6) for each in (surface.columns, surface.index))
            axes.set_xticks(range(0, surface.shape[1], every_mu), surface.columns[::every_mu])
            axes.set_yticks(range(0, surface.shape[0], every_k), surface.index[::every_k])
        axes.set_title(name.replace(" − ", "\n− ") if len(name) > 26 else name, fontsize=10)
    figure.colorbar(drawn, ax=panels, ticks=levels, format="%g", label=label, aspect=15 * rows)
    figure.supxlabel("Shift μ (SD)", fontsize=11)
    figure.supylabel("People shifted, k", fontsize=11)
    return figure


def _fdr_curves(fdr: pd.DataFrame, title: str) -> Figure:
    ks, mus = _nearest(fdr["k"], FDR_K), _nearest(fdr["mu"], FDR_MU)
    figure, panels = _grid(len(ks) * len(mus), len(ks), title)
    for axes, (k, mu) in zip(panels, product(ks, mus), strict=True):
        cell = fdr[(fdr["k"] == k) & (fdr["mu"] == mu)]
        for i, (method, curve) in enumerate(cell.groupby("method", sort=False, observed=True)):
            colour, dashes = COLOURS[i % len(COLOURS)], "--" if i >= len(COLOURS) else "-"
            axes.plot(
                curve["share_called"], curve["fdr"], dashes, color=colour, label=method, lw=1.3
            )
        axes.set_title(f"k = {k:g}, μ = {mu:g}", fontsize=10)
        axes.set_xlim(0, 1)
        axes.grid(alpha=0.3)
    panels[0].set_ylim(bottom=0)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.supxlabel("Share of markers called", fontsize=11)
    figure.supylabel("False discovery rate", fontsize=11)
    return figure


def _nearest(grid: pd.Series, wanted: tuple[int, ...]) -> list[float]:
    """The values of the grid that come closest to the wanted ones, other than 0 if it can be."""
    values = np.unique(grid[grid > 0] if grid.any() else grid)
    return sorted({values[np.abs(values - each).argmin()] for each in wanted})


def _grid(count: int, rows: int, title: str) -> tuple[Figure, list[Axes]]:
    columns = ceil(count / rows)
    figure = Figure(figsize=(max(7.5, 2.3 * columns + 1.8), 2.4 * rows + 0.9), layout="constrained")
    panels = list(figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).flat)
    for place in range(count, len(panels)):
        panels[place].remove()
        panels[place - columns].tick_params(labelbottom=True)
    figure.suptitle(title)
    return figure, panels[:count]
