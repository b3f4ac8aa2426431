"""A finding's shift function, laid out for the page's SVG."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from graysift.report.panels import ValueAxis
from graysift.report.results import ComparisonResults

WIDTH, HEIGHT = 320, 196
LEFT, RIGHT, TOP, BOTTOM = 46, 312, 8, 160
PERCENTILES = (10, 30, 50, 70, 90)


@dataclass(frozen=True)
class ShiftCurve:
    group: str
    line: str
    band: str
    """Like `line`, the `points` of an SVG shape."""


@dataclass(frozen=True)
class ShiftPlot:
    curves: list[ShiftCurve]
    zero: float
    ticks: list[tuple[float, str]]


def x(quantile: float) -> float:
    return round(LEFT + (RIGHT - LEFT) * quantile, 1)


def plot(comparison: ComparisonResults, region: str, groups: list[str]) -> ShiftPlot | None:
    """The axis always spans ±0.5 SD about zero, so that a flat curve looks flat."""
    table = comparison.shift_functions
    table = table[(table["region"] == region) & table["group"].isin(groups)].dropna(subset="d")
    if table.empty:
        return None
    scale = ValueAxis.of(np.r_[-0.5, 0.5, table[["d", "d_low", "d_high"]].to_numpy(float).ravel()])

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * float(scale.height([value])[0]), 1)

    def points(rows: pd.DataFrame, column: str) -> list[str]:
        return [f"{x(at)},{y(d)}" for at, d in zip(rows["quantile"], rows[column], strict=True)]

    curves = []
    for group, rows in table.groupby("group", sort=False):
        banded = rows.dropna(subset=["d_low", "d_high"])
        band = points(banded, "d_low") + points(banded, "d_high")[::-1]
        curves.append(ShiftCurve(str(group), " ".join(points(rows, "d")), " ".join(band)))
    return ShiftPlot(curves, y(0), [(y(value), text) for value, text in scale.ticks])
