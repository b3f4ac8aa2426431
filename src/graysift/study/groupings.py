"""Groups from a column of the participants table: its values, `levels`, cuts or quantiles."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise

from graysift.errors import some, suggestion
from graysift.study.config import Grouping
from graysift.study.group_names import default_names
from graysift.study.labels import match_label, read_labels
from graysift.study.study import Study

MOST_GROUPS = 100


@dataclass(frozen=True)
class ColumnGroups:
    definitions: dict[str, str]
    """Each group's name, in order, and who belongs to it, in words."""
    members: list[str | None]
    """Each participant's group."""


def column_groups(study: Study, name: str, grouping: Grouping) -> ColumnGroups:
    key = f"groupings.{name}"
    column = str(grouping.column)
    if grouping.cuts is not None or grouping.quantiles is not None:
        return _by_cuts(study, key, column, grouping)
    labels = read_labels(study.participants, column)
    if grouping.levels is not None:
        return _by_levels(study, key, column, labels, grouping.levels)
    values = sorted(set(filter(None, labels)), key=_numbers_in_order)
    if not 0 < len(values) <= MOST_GROUPS:
        raise study.error(
            key,
            f"column `{column}` has {len(values)} different values, and a grouping takes 1 to "
            f"{MOST_GROUPS}. Name another column, or add `levels`, `cuts` or `quantiles`.",
        )
    return ColumnGroups({value: f"{column} is {value}" for value in values}, labels)


def _numbers_in_order(label: str) -> tuple[float, str]:
    try:
        return float(label), label
    except ValueError:
        return float("inf"), label


def _by_levels(
    study: Study, key: str, column: str, labels: list[str | None], levels: dict[str, list[str]]
) -> ColumnGroups:
    present = set(labels)
    group_of: dict[str | None, str] = {}
    for group, values in levels.items():
        for value in values:
            for label in match_label(value, present):
                if group_of.setdefault(label, group) != group:
                    raise study.error(
                        f"{key}.levels",
                        f"`{value}` is under both `{group_of[label]}` and `{group}`. Keep one.",
                    )
    unlisted = sorted(filter(None, present - group_of.keys()))
    for group, values in levels.items():
        if group not in group_of.values():
            near = next(filter(None, (suggestion(value, unlisted) for value in values)), "")
            raise study.error(
                f"{key}.levels.{group}",
                f"nobody's `{column}` is `{'` or `'.join(values)}`, so the group would be empty."
                f"{near} The column holds: {some(sorted(filter(None, present)))}. Correct the "
                "value, or remove the group.",
            )
    if unlisted:
        study.notes.append(
            f"{key}: people whose `{column}` is {some(unlisted)} are in no level, so in no group."
        )
    definitions = {group: f"{column} is {' or '.join(values)}" for group, values in levels.items()}
    return ColumnGroups(definitions, [group_of.get(label) for label in labels])


def _by_cuts(study: Study, key: str, column: str, grouping: Grouping) -> ColumnGroups:
    """A value on a cut point belongs to the group above it."""
    known = sorted(v for v in study.participants.floats(column, cuts=[]) if not math.isnan(v))
    if not known:
        raise study.error(key, f"column `{column}` is empty. Name another column.")
    if grouping.cuts is None:
        cuts = [_quantile(known, share) for share in _shares(study, key, grouping)]
        if cuts[0] == known[0] or len(set(cuts)) < len(cuts):
            raise study.error(
                f"{key}.quantiles",
                f"ties in `{column}` would leave a group empty. Use fewer quantiles, or `cuts`.",
            )
    else:
        cuts = grouping.cuts
        if any(high <= low for low, high in pairwise(cuts)):
            raise study.error(f"{key}.cuts", "list them in rising order, each once.")
    names = grouping.names or default_names(len(cuts) + 1)
    if len(set(names)) != len(names) or len(names) != len(cuts) + 1:
        raise study.error(f"{key}.names", f"give {len(cuts) + 1} different names, lowest first.")
    between = [f"{low:g} ≤ {column} < {high:g}" for low, high in pairwise(cuts)]
    ranges = [f"{column} < {cuts[0]:g}", *between, f"{column} ≥ {cuts[-1]:g}"]
    values = study.participants.floats(column, cuts=cuts)
    members = [None if math.isnan(v) else names[bisect_right(cuts, v)] for v in values]
    definitions = dict(zip(names, ranges, strict=True))
    for name in names:
        if name not in members:
            raise study.error(
                key,
                f"nobody has {definitions[name]}, so `{name}` would be empty. The column runs from "
                f"{known[0]:g} to {known[-1]:g}. Move or remove a cut.",
            )
    return ColumnGroups(definitions, members)


def _quantile(ordered: list[float], share: float) -> float:
    """NumPy's default, to the last bit. To import NumPy would slow down every idle rerun."""
    below, part = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return low + (high - low) * part if part < 0.5 else high - (high - low) * (1 - part)


def _shares(study: Study, key: str, grouping: Grouping) -> list[float]:
    count = grouping.quantiles
    if isinstance(count, int):
        shares = [i / count for i in range(1, count)] if count <= MOST_GROUPS else []
    else:
        shares = count or []
    if not shares or any(high <= low for low, high in pairwise([0, *shares, 1])):
        raise study.error(
            f"{key}.quantiles",
            f"give a number of groups (2 to {MOST_GROUPS}), or rising shares such as [0.25, 0.75].",
        )
    return shares
