"""Family-wise power against sample size."""

import pandas as pd
from matplotlib.ticker import NullLocator, PercentFormatter

from graysift.report.figure import Figure
from graysift.report.palette import COLOURS, FAINT, REFERENCE, SOFT

LOOKS = {
    "pattern": ("Patterns across regions", COLOURS[0], "o"),
    "mixture": ("Mixture, by region", COLOURS[1], "s"),
    "t": ("t, by region", REFERENCE, "^"),
}


def power_curves(power: pd.DataFrame, title: str) -> Figure:
    """From the table of `plan_study`."""
    figure = Figure(figsize=(6.4, 4.2), dpi=200, layout="constrained")
    axes, sizes = figure.subplots(), sorted(set(power["size"]))
    for method, (label, colour, marker) in LOOKS.items():
        rows = power[power["method"] == method]
        axes.plot(
            "size", "power", data=rows, color=colour, marker=marker, label=label, clip_on=False
        )
        axes.fill_between(
            "size", "power_low", "power_high", data=rows, color=colour, alpha=0.15, lw=0
        )
    axes.axhline(0.8, color=SOFT, linewidth=0.6, linestyle=":")
    axes.set(xscale="log", ylim=(0, 1), xlabel="People in each group", ylabel="Family-wise power")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    left, right = axes.get_xlim()
    if (real := power.attrs["people"] / 2) < sizes[-1]:
        axes.axvspan(
            max(real, left),
            right,
            color=FAINT,
            alpha=0.5,
            lw=0,
            zorder=0,
            label="Partly synthetic people",
        )
    axes.set_xlim(left, right)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(title, fontsize=10, loc="left", parse_math=False, wrap=True, pad=10)
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=8)
    return figure
