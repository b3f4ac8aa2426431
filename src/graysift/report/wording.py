"""Numbers and lists as the report words them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from graysift.errors import counted
from graysift.outliers.methods import NAMES

MISSING = "–"


def number(value: float | None, digits: int = 3) -> str:
    """At least `digits` significant digits, with a true minus sign."""
    if value is None or not math.isfinite(value):
        return MISSING
    large = abs(value) >= 10 ** (digits - 1)
    return (f"{value:,.0f}" if large else f"{value:#.{digits}g}" if value else "0").replace(
        "-", "−"
    )


def sds(value: float) -> str:
    """A size in SDs: one decimal, or two for a small one."""
    if not math.isfinite(value):
        return MISSING
    places = 2 if abs(value) < 0.995 else 1
    return f"{round(value, places) + 0.0:,.{places}f}".replace("-", "−")


def whole(value: float | None) -> str:
    return MISSING if value is None or math.isnan(value) else f"{value:,.0f}"


def p_value(p: float | None) -> str:
    """Two significant digits, or more where rounding would carry p across 0.05."""
    if p is None or math.isnan(p):
        return MISSING
    if p < 1e-6:
        return "<0.000001"
    places = max(2, 1 - math.floor(math.log10(p) + 1e-3))
    while p > 0.05 >= round(p, places):
        places += 1
    return f"{p:.{places}f}"


def percent(share: float | None) -> str:
    return MISSING if share is None or math.isnan(share) else f"{share:.0%}"


def people(count: int) -> str:
    return counted(count, "person", "people")


def listed(words: Iterable[object], most: int = 100) -> str:
    """`a, b and c`, cut off after `most`."""
    texts = [str(word) for word in words]
    if len(texts) > most + 1:
        texts[most:] = [f"{len(texts) - most:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def conditions(where: Mapping[str, Any]) -> str:
    """A `where` in words. In an anonymous report, None stands for what is not to be printed."""
    words = []
    for column, wanted in where.items():
        if wanted is None:
            words.append(f"{column} in a given range")
        elif isinstance(wanted, list):
            words.append(_one_of(column, wanted, "=", "in"))
        elif "not" in wanted:
            words.append(_one_of(column, wanted["not"], "other than", "not in"))
        else:
            ends = (("≥", wanted["min"]), ("≤", wanted["max"]))
            limits = [f"{column} {sign} {end:.12g}" for sign, end in ends if end is not None]
            words += limits or [f"a value for {column}"]
    return listed(words)


def _one_of(column: str, labels: list[Any], equals: str, among: str) -> str:
    if None in labels:
        return f"{column} {among} a list of {len(labels):,}"
    return f"{column} {equals} {' or '.join(labels)}"


def result_line(row: Mapping[str, Any]) -> str:
    """A row of regions.tsv, for the head of the region's figure."""
    if math.isnan(row["statistic"]):
        return f"Not tested: {row['reason']}"
    found = f"{NAMES[row['method']]} statistic {number(row['statistic'])}"
    if math.isnan(row["p"]):
        return f"{found}, raw rank {whole(row['rank_raw'])}; no permutations, so no p-value"
    p, q, p_fwer = (p_value(row[name]) for name in ("p", "q", "p_fwer"))
    return f"{found}, rank {whole(row['rank'])}: p = {p}, q = {q}, family-wise p = {p_fwer}"
