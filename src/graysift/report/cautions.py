"""What a reader should know of a region before trusting its result."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from graysift.errors import counted
from graysift.outliers.methods import ALPHA, TOP
from graysift.report.results import ComparisonResults, Results
from graysift.report.wording import listed, p_value, percent

UNSTEADY = 0.5
"""A finding that lasts through a smaller share of the membership draws gets a caution."""


@dataclass(frozen=True)
class Caution:
    label: str
    text: str


def cautions(
    results: Results, comparison: ComparisonResults, named: bool = False
) -> dict[str, list[Caution]]:
    """The reasons for a second look at each region in the page. `named` adds people's IDs."""
    flagged, fragile = results.with_status("flagged"), set(results.fragile)
    found = {}
    for region, row in comparison.shown.to_dict("index").items():
        if pd.isna(row["statistic"]):
            found[region] = [Caution("not tested", f"It was not tested: {row['reason']}.")]
            continue
        who = comparison.outliers(region).intersection(flagged) if len(flagged) else flagged
        found[region] = notes = list(_of_flagged(row, who, named))
        notes += of_finding(row, named) if row["finding"] else ()
        if region in fragile:
            text = "It holds so little gray matter that a small misregistration moves its volume."
            notes.append(Caution("fragile region", text))
        if row["too_few_to_test"] and comparison.permuted:
            text = (
                f"It is in the raw top {TOP}, but has too few outliers for a permutation test to "
                "confirm, however extreme they are. Look at their scans."
            )
            notes.append(Caution("too few to test", text))
    return found


def _of_flagged(row: Mapping[str, Any], outliers: pd.Index, named: bool) -> Iterator[Caution]:
    if row["p_fwer"] <= ALPHA and not row["finding"]:
        p = row["p_fwer_unflagged"]
        then = f"its family-wise p is {p_value(p)}" if pd.notna(p) else "it cannot be tested"
        text = f"Without the flagged people {then}, so it is no finding."
        yield Caution("needs flagged people", text)
    if len(outliers):
        names = f" ({listed(outliers, 10)})" if named else ""
        text = f"Its outliers include {counted(len(outliers), 'flagged scan')}{names}."
        yield Caution("flagged scan", text)


def of_finding(row: Mapping[str, Any], named: bool) -> Iterator[Caution]:
    if row.get("p_fwer_without_one", 0) > ALPHA:
        name = f" ({row['most_influential']})" if named else ""
        p, p_fwer = p_value(row["p_without_one"]), p_value(row["p_fwer_without_one"])
        text = f"Without its most influential person{name}, p is {p} (family-wise, {p_fwer})."
        # The others' evidence may only have slipped below what the correction asks for.
        yield Caution("one person" if row["carried_by_one"] else "borderline", text)
    if (chance := row.get("significant_chance_membership", 1)) < UNSTEADY:
        text = (
            f"It stays significant in only {percent(chance)} of draws of the trajectory groups "
            "from their posterior probabilities."
        )
        yield Caution("uncertain groups", text)
