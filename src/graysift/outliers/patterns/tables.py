"""The result of a search, as tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from graysift.outliers.comparison import Comparison
from graysift.outliers.effects.samples import group_samples
from graysift.outliers.effects.verdicts import LIKELY, SUBSET, UNCLEAR, WHOLE_GROUP, judge
from graysift.outliers.methods import ALPHA
from graysift.outliers.patterns.search import Pattern, Search
from graysift.outliers.patterns.traits import QUALITY, SITE
from graysift.outliers.screening import SortedGroup

PATTERNS = [
    *("pattern", "group", "p_fwer", "n_people", "share", "verdict", "direction", "n_regions"),
    *("shift", "also_in", "p_fwer_unflagged", "finding", "follows_site", "follows_quality"),
    "holds",
]
MOST_DRAWN = 24  # of a pattern's regions
REGIONS = ["pattern", "region", "shift", "chance"]
PEOPLE = ["pattern", "participant_id", "group", "score", "probability"]


def deviations(comparison: Comparison) -> pd.DataFrame:
    """People × regions in SDs of the reference group, by whose model alone they are adjusted."""
    z = np.empty(comparison.raw.shape, dtype=np.float32)
    for regions, samples in group_samples(comparison):
        reference = SortedGroup(samples[0].reference)
        sd = np.where(reference.sd > 0, reference.sd, np.nan)
        for code, cells in enumerate([samples[0].reference, *(each.group for each in samples)]):
            z[comparison.codes == code, regions] = (cells.T - reference.mean) / sd
    return pd.DataFrame(z, comparison.raw.index, comparison.raw.columns, copy=False)


def members(comparison: Comparison, search: Search) -> dict[int, pd.Series]:
    """By pattern, whether each person of its groups more likely has it than not."""
    return {
        number: pd.Series(found.probability > LIKELY, comparison.raw.index)[
            np.isin(comparison.codes, found.groups)
        ]
        for number, found in enumerate((each.description for each in search.patterns), 1)
    }


def region_table(search: Search, z: pd.DataFrame) -> pd.DataFrame:
    tables, known, cells = [], z.notna().to_numpy(), z.fillna(0).to_numpy()
    for number, pattern in enumerate(search.patterns, 1):
        found = pattern.description
        weights = (found.probability * np.isin(search.codes, found.groups)).astype(np.float32)
        total = pd.Series(weights @ known, dtype=float)
        chance = np.full(z.shape[1], np.nan)
        # Rounded, so that regions which are all but certain go by their shift.
        chance[search.regions] = found.chances.sum(axis=0).round(6)
        shift = pattern.sign * (weights @ cells) / total.where(total > 0)
        table = pd.DataFrame(dict(zip(REGIONS, (number, z.columns, shift, chance), strict=True)))
        tables.append(table.sort_values(["chance", "shift"], ascending=False, kind="stable"))
    return pd.concat(tables, ignore_index=True)


def people_table(comparison: Comparison, search: Search, scores: pd.DataFrame) -> pd.DataFrame:
    tables = []
    for number, pattern in enumerate(search.patterns, 1):
        people, groups = comparison.raw.index, comparison.groups.array
        columns = number, people, groups, scores[number].array, pattern.description.probability
        table = pd.DataFrame(dict(zip(PEOPLE, columns, strict=True)))
        tables.append(table.sort_values(["probability", "score"], ascending=False, kind="stable"))
    return pd.concat(tables, ignore_index=True)


def pattern_table(
    comparison: Comparison,
    search: Search,
    regions: pd.DataFrame,
    traits: pd.DataFrame,
    p_unflagged: Sequence[float],
    p_left_out: Sequence[float],
) -> pd.DataFrame:
    rows = [_row(comparison, pattern) for pattern in search.patterns]
    table = pd.DataFrame(rows, index=pd.RangeIndex(1, len(rows) + 1, name="pattern"))
    likely = regions[regions["chance"] > LIKELY]
    same_way = likely[likely["shift"] > 0].groupby("pattern")["shift"]
    followed = traits[traits["p_corrected"] <= ALPHA]
    table = table.assign(
        n_regions=likely["pattern"].value_counts().reindex(table.index, fill_value=0),
        shift=same_way.mean()
        .reindex(table.index)
        .fillna(regions.groupby("pattern")["shift"].first()),
        p_fwer_unflagged=p_unflagged,
        finding=(table["p_fwer"] <= ALPHA) & (np.array(p_unflagged) <= ALPHA),
        follows_site=table.index.isin(followed["pattern"][followed["kind"] == SITE]),
        follows_quality=table.index.isin(followed["pattern"][followed["kind"] == QUALITY]),
        # The pattern was picked for being significant in these people, so this is no true p.
        holds=pd.array(p_left_out, dtype="Float64") <= ALPHA,
    )
    return table.reset_index()[PATTERNS]


def _row(comparison: Comparison, pattern: Pattern) -> dict[str, object]:
    found, codes = pattern.description, comparison.codes
    group, *others = found.groups
    probability = found.probability[codes == group]
    verdict = None
    if not pattern.p > ALPHA:
        judged = judge(found.scores[codes == 0], found.scores[codes == group], "up")
        verdict = judged.table["verdict"].fillna(UNCLEAR).item()
        # The two models may disagree, and then neither should have the last word.
        share = probability.mean()
        if (verdict == WHOLE_GROUP and share < 0.5) or (verdict == SUBSET and share > 0.8):
            verdict = UNCLEAR
    return {
        "group": comparison.names[group],
        "p_fwer": pattern.p,
        "n_people": np.count_nonzero(probability > LIKELY),
        "share": probability.mean(),
        "verdict": verdict,
        "direction": "up" if pattern.sign > 0 else "down",
        "also_in": ", ".join(str(comparison.names[code]) for code in others),
    }
