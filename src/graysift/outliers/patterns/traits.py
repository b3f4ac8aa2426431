"""Who a pattern's people are: how they differ from the rest of their group."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from graysift.outliers.patterns.terms import words
from graysift.outliers.patterns.two_samples import fisher_p, mann_whitney_p

KINDS = NAMED, SITE, QUALITY = "named", "site", "quality"
COLUMNS = [
    *("pattern", "trait", "kind", "measure", "level"),
    *("its_people", "the_rest", "p", "p_corrected"),
]
FEWEST = 2  # people on each side
MOST_LEVELS = 200


def compare_traits(
    members: Mapping[int, pd.Series], columns: Mapping[str, pd.DataFrame], seed: int
) -> pd.DataFrame:
    """A row for each pattern and trait, with Holm's correction over all rows.

    Args:
        members: By pattern, whether each person of its groups has it.
        columns: By kind, the traits of those people.
    """
    rows = [
        {"pattern": pattern, "trait": name, "kind": kind} | _compare(column, has, seed)
        for pattern, has in members.items()
        for kind, table in columns.items()
        for name, column in table.reindex(has.index).items()
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    p = table["p"].astype(float).dropna().sort_values(kind="stable")
    return table.assign(p_corrected=(p * np.arange(len(p), 0, -1)).cummax().clip(upper=1))


def _compare(column: pd.Series, has: pd.Series, seed: int) -> dict[str, object]:
    """Numbers: medians, and Mann-Whitney's test. Categories: Fisher's test, and the shares of the
    category in which the pattern's people most exceed what the rest would lead one to expect."""
    has, column = has[column.notna()], column.dropna().infer_objects()
    if min(has.sum(), (~has).sum()) < FEWEST or column.nunique() < 2:
        return {}
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > 2:
        theirs, others = (column[side].to_numpy(dtype=float) for side in (has, ~has))
        p = mann_whitney_p(theirs, others)
        medians = {"its_people": np.median(theirs), "the_rest": np.median(others)}
        return {"measure": "median", **medians, "p": p}
    level_of, levels = pd.factorize(words(column), sort=True)
    if len(levels) > MOST_LEVELS:
        return {}
    sides = (level_of[side.to_numpy()] for side in (has, ~has))
    counts = np.array([np.bincount(side, minlength=len(levels)) for side in sides])
    its, rest = counts / counts.sum(axis=1, keepdims=True)
    at = levels.get_loc("True") if "True" in levels else (its - rest).argmax()
    shares = {"its_people": its[at], "the_rest": rest[at]}
    return {"measure": "share", "level": levels[at], **shares, "p": fisher_p(counts, seed)}
