"""The tables of a ranking, from the arrays of its evidence."""

import numpy as np
import pandas as pd

from graysift.outliers.comparison import Comparison
from graysift.outliers.inference.evidence import Evidence
from graysift.outliers.inference.significance import benjamini_hochberg, calibrated_ranks, raw_ranks
from graysift.outliers.methods import ALPHA, PUGH, SMALLEST_GROUP, TOP, top_is_telling
from graysift.outliers.people import deviations
from graysift.outliers.statistics import group_sizes, is_constant

AGREEMENT = 3
FAR_OUT = 4
"""Robust SDs from the reference group's median, beyond which a person is worth a look."""
HIGH_FLOOR = 0.01
"""A region whose p cannot go below this has little hope of surviving correction."""


def ranking_table(
    comparison: Comparison, evidence: Evidence, unflagged: np.ndarray
) -> pd.DataFrame:
    """A row for each method and region, each method's regions best first."""
    values, methods = comparison.values.to_numpy(), evidence.settings.methods
    permutations = evidence.permutations.count
    sizes = group_sizes(~np.isnan(values.T), comparison.codes, len(comparison.names))
    reasons = _untestable(comparison, sizes)
    counts = np.abs(evidence.counts).sum(axis=1)
    undefined = np.isnan(evidence.statistic).ravel()
    rank_raw = raw_ranks(evidence.statistic)
    # Among very many regions, some have the least p by chance. Those that survive go before them.
    p = np.where(np.c_[evidence.by_max_t] & (evidence.p_fwer <= ALPHA), 0, evidence.p)
    rank = calibrated_ranks(evidence.statistic, p, evidence.standardised, permutations)
    zero_scale = "too many values are equal, so this method's scale is zero"

    table = pd.DataFrame(
        {
            "region": np.tile(comparison.values.columns, len(methods)),
            "method": np.repeat(methods, values.shape[1]),
            "statistic": evidence.statistic.ravel(),
            "rank_raw": rank_raw.ravel(),
            "p": evidence.p.ravel(),
            "q": np.concatenate([benjamini_hochberg(p) for p in evidence.p]),
            "p_fwer": evidence.p_fwer.ravel(),
            "p_fwer_unflagged": unflagged.ravel(),
            "rank": rank.ravel() if permutations else np.nan,
            "n_outliers": counts.ravel(),
            "n": np.tile(sizes.sum(axis=0), len(methods)),
            **dict(zip(size_columns(comparison), np.tile(sizes, len(methods)), strict=True)),
            "reason": pd.Series([why or zero_scale for why in reasons] * len(methods)).where(
                undefined
            ),
        }
    )
    best_first = np.argsort(rank if permutations else rank_raw)
    rows = best_first + values.shape[1] * np.arange(len(methods))[:, None]
    return table.take(rows.ravel()).reset_index(drop=True)


def size_columns(comparison: Comparison) -> list[str]:
    """`n_<group>` for each group, kept apart from the columns that a name could collide with."""
    taken = ("outliers", "methods_top")
    return [f"n_{name}_group" if name in taken else f"n_{name}" for name in comparison.names]


def _untestable(comparison: Comparison, sizes: np.ndarray) -> list[str]:
    """Why no method can test each region; empty if they can."""
    adjusted = comparison.covariates is not None or comparison.blocks is not None
    constant = "everyone has the same value" + (" after adjustment" if adjusted else "")
    reasons = [constant if same else "" for same in is_constant(comparison.values.to_numpy())]
    for region in np.flatnonzero(sizes.min(axis=0) < SMALLEST_GROUP):
        group = sizes[:, region].argmin()
        people = ("nobody", "only 1 person", "only 2 people")[sizes[group, region]]
        reasons[region] = (
            f"group {comparison.names[group]} has {people} with a value, and needs {SMALLEST_GROUP}"
        )
    return reasons


def region_table(
    comparison: Comparison, evidence: Evidence, table: pd.DataFrame, headline: str
) -> pd.DataFrame:
    """A row for each region, best first by the method `headline`."""
    front = ["region", "method", "statistic", "rank", "rank_raw", "p", "q", "p_fwer", "n_outliers"]
    rows = table[table["method"] == headline].reset_index(drop=True)
    places = comparison.values.columns.get_indexer(rows["region"])
    method = evidence.settings.methods.index(headline)
    counts, sides = np.abs(evidence.counts[method].T), _sides(comparison, evidence, method)
    tested, by = rows["statistic"].notna(), "rank" if evidence.permutations.count else "rank_raw"

    # k outliers in a group that holds a share f of the people cannot give p below about fᵏ.
    sizes = rows[size_columns(comparison)].to_numpy()
    shares = sizes / np.maximum(sizes.sum(axis=1, keepdims=True), 1)
    floor = np.prod(shares ** counts[places], axis=1)
    leading = rows.loc[(rows["n_outliers"] > 0) & (rows["rank_raw"] <= TOP), "region"]
    z = deviations(comparison.values[leading], comparison.groups, comparison.names[0])
    extreme = rows["region"].isin(z.columns[z[comparison.codes > 0].abs().max() > FAR_OUT])
    return rows[[*front, "n", *size_columns(comparison)]].assign(
        share=evidence.share[method, places],
        shift=evidence.shift[method, places],
        direction=pd.Series([_direction(comparison, side) for side in sides[places]]).where(tested),
        n_methods_top=_votes(table, by).reindex(rows["region"]).array,
        too_few_to_test=extreme & (floor > HIGH_FLOOR) & ~(rows["q"] <= ALPHA),
        reason=rows["reason"],
        p_fwer_unflagged=rows["p_fwer_unflagged"],
        finding=(rows["p_fwer"] <= ALPHA) & (rows["p_fwer_unflagged"] <= ALPHA),
    )


def _sides(comparison: Comparison, evidence: Evidence, method: int) -> np.ndarray:
    """Regions × groups: the side (±1) of a group's outliers, or of its direction, or its mean."""
    sides = np.sign(evidence.counts[method].T)
    for g, way in enumerate(evidence.settings.directions, 1):
        low = way == "down"
        if way == "both":
            means = [comparison.values[comparison.codes == each].mean() for each in (0, g)]
            low = means[1] < means[0]
        sides[:, g] = np.where(sides[:, g], sides[:, g], np.where(low, -1, 1))
    return sides


def _direction(comparison: Comparison, sides: np.ndarray) -> str:
    """`down` for one compared group; `high up, low down` for more."""
    words = ["up" if side > 0 else "down" for side in sides[1:]]
    named = (f"{name} {word}" for name, word in zip(comparison.names[1:], words, strict=True))
    return words[0] if len(words) == 1 else ", ".join(named)


def _top(table: pd.DataFrame, by: str) -> pd.DataFrame:
    return table[(table[by] <= TOP) & table["statistic"].notna()]


def _votes(table: pd.DataFrame, by: str) -> pd.Series:
    """For each region, how many of Pugh's methods have it in their top 15; NaN with few regions."""
    top, regions = _top(table, by), table["region"].unique()
    votes = top.loc[top["method"].isin(PUGH), "region"].value_counts()
    tested = table.loc[table["statistic"].notna(), "region"].nunique()
    return votes.reindex(regions, fill_value=0) * (1 if top_is_telling(tested) else np.nan)


def top_table(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """The top 15 regions of each method side by side, and those that Pugh's methods agree on."""
    ranks = pd.RangeIndex(1, min(TOP, table["region"].nunique()) + 1, name="rank")
    top = (
        _top(table, by)
        .astype({"region": object})
        .pivot(index=by, columns="method", values="region")
    )
    top = top.reindex(index=ranks, columns=table["method"].unique()).rename_axis(columns=None)
    votes = _votes(table, by)
    agreed = set(votes.index[votes >= AGREEMENT])
    top["agreed"] = [
        ", ".join(str(region) for region in dict.fromkeys(row) if region in agreed)
        for row in top.itertuples(index=False)
    ]
    return top.reset_index()
