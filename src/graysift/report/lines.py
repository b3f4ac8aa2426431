"""A finding in words, as the first screen and summary.txt give it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from graysift.report.wording import percent, sds

WAYS = {"up": "higher", "down": "lower", "both": "higher or lower"}
VERDICTS = ("subset", "whole group", "wider spread")
"""Those that are clear."""

Effect = Mapping[str, Any]
"""A row of effects.tsv."""


@dataclass(frozen=True)
class Line:
    subject: str
    """Where: "Left hippocampus"."""
    statement: str
    """What: "lower in a subset of “mci”: 15 of 103 people, by 2.1 SD"."""
    p_fwer: float
    p_fwer_unflagged: float = math.nan
    """The same p without the people whom the checks flagged, if there are any."""
    regions: tuple[str, ...] = ()
    """The keys of the regions that are this one place, best first. They open in the page."""
    remarks: tuple[str, ...] = ()
    """For each region after the first, how its verdict differs, if it does."""


def verdict(effect: Effect) -> str:
    return effect["verdict"] if effect["verdict"] in VERDICTS else "unclear"


def effect_words(effect: Effect, size: int, reference: str) -> str:
    """An effect in a group of `size` people. Only those of a subset are counted."""
    group, way = f"“{effect['group']}”", WAYS[effect["direction"]]
    if verdict(effect) == "subset":
        who = f"{effect['n_outliers']:,.0f} of {size:,} people"
        who = who if effect["n_outliers"] > 0 else f"about {percent(effect['share'])} of them"
        shift = f"{sds(effect['shift'])} SD{_interval(effect['shift_low'], effect['shift_high'])}"
        return f"{way} in a subset of {group}: {who}, by {shift}"
    if pd.isna(effect["d"]):
        return f"{way} in {group}; the reference group gives no scale for a size or a verdict"
    mean = _mean(effect)
    signed = f"{sds(effect['d'])} SD{_interval(effect['d_low'], effect['d_high'])}"
    if verdict(effect) == "whole group":
        return f"{mean} in the whole group {group}"
    if verdict(effect) == "wider spread":
        return f"a wider spread in {group}; its mean differs by {signed}"
    if effect["subset_in_reference"]:
        theirs = f"a subset of the reference group, “{reference}”,"
        other_way = WAYS["down" if effect["direction"] == "up" else "up"]
        return f"{mean} in {group}, but because {theirs} is {other_way}"
    if along(effect)[0] <= 0:
        return f"{way} at one end of {group}, with no clear verdict; its mean differs by {signed}"
    return f"{mean} in {group}, unclear whether in a subset or in the whole group"


def along(effect: Effect) -> tuple[float, float]:
    """The mean difference in the direction that was found, and the near end of its interval."""
    if effect["direction"] == "down":
        return -effect["d"], -effect["d_high"]
    return effect["d"], effect["d_low"]


def clearly_differs(effect: Effect) -> bool:
    """A finding belongs to its `verdict_group`, and to any other group of which this holds."""
    return effect["verdict"] in VERDICTS or along(effect)[1] > 0


def _mean(effect: Effect) -> str:
    """`1.2 SD lower (0.9 to 1.5)`."""
    if effect["d"] < 0:
        return f"{sds(-effect['d'])} SD lower{_interval(-effect['d_high'], -effect['d_low'])}"
    return f"{sds(effect['d'])} SD higher{_interval(effect['d_low'], effect['d_high'])}"


def _interval(low: float, high: float) -> str:
    return f" ({sds(low)} to {sds(high)})" if pd.notna(low) and pd.notna(high) else ""
