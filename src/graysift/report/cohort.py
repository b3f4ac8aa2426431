"""Who went in, who dropped out, what the groups are like, and what the checks said."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from graysift.errors import counted
from graysift.imaging.causes import CAUSES, Cause
from graysift.report.results import ComparisonResults, GroupingResults, Results
from graysift.report.wording import MISSING, number

MOST_LEVELS = 12
MOST_CODES = 4
"""A column with no more whole numbers than this, such as sex coded 1 and 2, is counted."""
NOTHING_TO_MEASURE = ("no_map", "no_other_file", "no_row", "blank_row")


@dataclass(frozen=True)
class Step:
    """A stage of the study: how many people it ends with, and whom it lost, by reason."""

    name: str
    source: str
    kept: int
    lost: dict[str, list[str]] = field(default_factory=dict)


def flow(results: Results) -> list[Step]:
    everyone = pd.Index(results.participants)
    steps = [Step("Participants", "rows of the participants table", len(everyone))]
    measured = results.with_status("ok", "flagged")
    if results.scans is not None:
        excluded = everyone.isin(results.excluded)
        lost = {
            "excluded by hand": list(everyone[excluded]),
            "not selected for measuring": list(
                everyone[~excluded & ~everyone.isin(results.scans.index)]
            ),
        }
        for cause, people in failures(results.scans).items():
            check = "" if cause in NOTHING_TO_MEASURE else "failed a check: "
            lost[check + CAUSES[cause].label] = people
        reasons = {reason: people for reason, people in lost.items() if people}
        steps.append(Step("Measured", f"of {len(everyone):,} participants", len(measured), reasons))
    steps += [_grouping_step(grouping, everyone) for grouping in results.groupings.values()]
    return steps + [comparison_step(each, measured) for each in results.comparisons.values()]


def failures(scans: pd.DataFrame) -> dict[str, list[str]]:
    """The people who were left out, each under their chief cause alone."""
    chief = _causes(scans, "failed").groupby(level=0, sort=False).first()
    return {cause: people for cause in CAUSES if (people := list(chief.index[chief == cause]))}


def check_counts(scans: pd.DataFrame) -> list[tuple[str, Cause, int]]:
    """Each outcome and cause, with its number of people. One person can have several flags."""
    flags = _causes(scans, "flagged").value_counts()
    return [
        ("not measured" if cause in NOTHING_TO_MEASURE else "failed", CAUSES[cause], len(people))
        for cause, people in failures(scans).items()
    ] + [("flagged", CAUSES[cause], int(flags[cause])) for cause in CAUSES if cause in flags]


def _causes(scans: pd.DataFrame, status: str) -> pd.Series:
    """A row for each person of that status and each of their causes."""
    listed = scans.loc[scans["status"] == status, "causes"].astype(str)
    return listed.str.findall(r"\w+").explode()


def kept(scans: pd.DataFrame) -> pd.DataFrame:
    """The rows of the people who are analysed. An ICV that is impossible is missing in them."""
    return scans[scans["status"] != "failed"]


def _by_reason(left_out: pd.DataFrame) -> dict[str, list[str]]:
    ids = left_out.groupby("reason", sort=False)["participant_id"]
    return {_plain(str(reason)): list(people) for reason, people in ids}


def _plain(reason: str) -> str:
    cause = reason.rpartition(" left out: ")[2]
    return cause.replace("`where`", "the comparison's conditions").replace("`", "")


def _grouping_step(grouping: GroupingResults, everyone: pd.Index) -> Step:
    """A trajectory model also takes people who are only in the table of visits."""
    members = grouping.members.index
    # Rows without an ID are nobody's, and someone who lost a visit but has others is in a group.
    left_out = grouping.left_out.dropna(subset="participant_id")
    left_out = left_out[~left_out["participant_id"].isin(members)]
    lost = _by_reason(left_out.drop_duplicates("participant_id", keep="last"))
    known = members.append(pd.Index(left_out["participant_id"].unique()))
    if len(absent := everyone[~everyone.isin(known)]):
        lost["not in the table of visits"] = list(absent)
    others = int((~known.isin(everyone)).sum())
    source = f"of {len(everyone):,} participants"
    source += f" and {others:,} more in the table of visits" if others else ""
    return Step(f"Grouped by {grouping.name}", source, len(members), lost)


def comparison_step(comparison: ComparisonResults, measured: pd.Index) -> Step:
    left_out = comparison.left_out
    lost = _by_reason(left_out[left_out["participant_id"].isin(measured)])
    source = f"of {len(measured):,} measured"
    return Step(f"Compared in {comparison.name}", source, len(comparison.members), lost)


def characteristics(
    results: Results, members: pd.Series, groups: Sequence[str]
) -> list[tuple[str, list[str]]]:
    """The rows of a paper's first table: mean (SD) of a number, and n (%) of each category."""
    table = results.characteristics.reindex(members.index)
    if results.scans is not None and (icv_ml := kept(results.scans)["icv_ml"]).notna().any():
        table["ICV in mL"] = icv_ml.reindex(members.index)
    rows = []
    for name, column in table.items():
        parts = [column[members == group] for group in groups]
        known = [part.dropna() for part in parts]
        if _is_measure(results.characteristics.get(name)):
            rows.append((f"{name}, mean (SD)", [_mean_and_sd(part) for part in known]))
        elif column.nunique() > MOST_LEVELS:
            rows.append((str(name), [counted(part.nunique(), "value") for part in known]))
        else:
            for level in sorted(column.dropna().unique()):
                label = level if isinstance(level, str) else f"{level:.0f}"
                rows.append((f"{name}: {label}, n (%)", [_count(part == level) for part in known]))
        if column.hasnans:
            rows.append((f"{name}: missing, n", [f"{part.isna().sum():,}" for part in parts]))
    return rows


def _is_measure(column: pd.Series | None) -> bool:
    """Judged on all participants, so that every table treats a column alike. None is the ICV."""
    if column is None or not pd.api.types.is_numeric_dtype(column):
        return column is None
    return column.nunique() > MOST_CODES or bool((column.dropna() % 1).any())


def _mean_and_sd(values: pd.Series) -> str:
    return f"{number(values.mean())} ({number(values.std())})" if len(values) > 1 else MISSING


def _count(chosen: pd.Series) -> str:
    return f"{chosen.sum():,} ({chosen.mean():.0%})" if len(chosen) else MISSING
