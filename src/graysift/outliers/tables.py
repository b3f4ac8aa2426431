"""The tables of a ranking, from the arrays of its evidence."""

import numpy as np
import pandas as pd

from graysift.outliers.catalogue import METHODS
from graysift.outliers.comparison import Comparison
from graysift.outliers.effects.tables import Effects
from graysift.outliers.inference.evidence import Evidence
from graysift.outliers.methods import ALPHA, PUGH, SMALLEST_GROUP, TOP, top_is_telling
from graysift.outliers.people import EXTREME, deviations
from graysift.outliers.statistics import group_sizes, is_constant

AGREEMENT = 3
FAR_OUT = 4
"""Robust SDs from the reference group's median, beyond which a person is worth a look."""
HIGH_FLOOR = 0.01
"""A region whose p cannot go below this has little hope of surviving correction."""


def corrected_p(comparison: Comparison, evidence: Evidence, headline: str) -> pd.Series:
    """The lesser of `q` and `p_fwer`, best first: what decides whether a region gets a verdict."""
    method = evidence.settings.methods.index(headline)
    p = pd.Series(np.fmin(evidence.q, evidence.p_fwer)[method], comparison.raw.columns)
    return (p.fillna(1) if evidence.permutations.count else p).take(evidence.best_first[method])


def ranking_table(
    comparison: Comparison, evidence: Evidence, effects: Effects, unflagged: np.ndarray
) -> pd.DataFrame:
    """A row for each method and region, each method's regions best first."""
    values, methods = comparison.values.to_numpy(), evidence.settings.methods
    sizes = group_sizes(~np.isnan(values.T), comparison.codes, len(comparison.names))
    reasons = _untestable(comparison, sizes)
    counts = np.abs(evidence.counts).sum(axis=1)
    counts[[METHODS[m].by_verdict for m in methods]] = [len(people) for people, _ in effects.named]
    undefined = np.isnan(evidence.statistic).ravel()
    zero_scale = "too many values are equal, so this method's scale is zero"

    table = pd.DataFrame(
        {
            "region": np.tile(comparison.values.columns, len(methods)),
            "method": np.repeat(methods, values.shape[1]),
            "statistic": evidence.statistic.ravel(),
            "rank_raw": evidence.rank_raw.ravel(),
            "p": evidence.p.ravel(),
            "q": evidence.q.ravel(),
            "p_fwer": evidence.p_fwer.ravel(),
            "p_fwer_unflagged": unflagged.ravel(),
            "rank": evidence.rank.ravel(),
            "n_outliers": counts.ravel(),
            "n": np.tile(sizes.sum(axis=0), len(methods)),
            **dict(zip(size_columns(comparison), np.tile(sizes, len(methods)), strict=True)),
            "reason": pd.Series([why or zero_scale for why in reasons] * len(methods)).where(
                undefined
            ),
        }
    )
    rows = evidence.best_first + values.shape[1] * np.arange(len(methods))[:, None]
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
    comparison: Comparison, evidence: Evidence, effects: Effects, table: pd.DataFrame, headline: str
) -> pd.DataFrame:
    """A row for each region, best first by the method `headline`."""
    front = ["region", "method", "statistic", "rank", "rank_raw", "p", "q", "p_fwer", "n_outliers"]
    rows = table[table["method"] == headline].reset_index(drop=True)
    method, regions = evidence.settings.methods.index(headline), rows["region"]
    sides = _sides(comparison, evidence.counts[method], effects)[evidence.best_first[method]]
    about = effects.by_region().take(evidence.best_first[method]).reset_index(drop=True)
    tested, by = rows["statistic"].notna(), "rank" if evidence.permutations.count else "rank_raw"
    return rows[[*front, "n", *size_columns(comparison)]].assign(
        share=about["share"],
        shift=about["shift"],
        direction=pd.Series([_direction(comparison, side) for side in sides]).where(tested),
        n_methods_top=_votes(table, by).reindex(regions).array,
        too_few_to_test=_too_few_to_test(comparison, rows, sides),
        reason=rows["reason"],
        p_fwer_unflagged=rows["p_fwer_unflagged"],
        finding=(rows["p_fwer"] <= ALPHA) & (rows["p_fwer_unflagged"] <= ALPHA),
        verdict=about["verdict"],
        verdict_group=about["verdict_group"],
    )


def _too_few_to_test(comparison: Comparison, rows: pd.DataFrame, sides: np.ndarray) -> pd.Series:
    """k outliers in a group that holds a share f of the people cannot give p below about fᵏ."""
    survives = rows[["q", "p_fwer"]].min(axis=1) <= ALPHA
    leading = rows[(rows["rank_raw"] <= TOP) & rows["statistic"].notna() & ~survives]
    z = deviations(comparison.values[leading["region"]], comparison.groups, comparison.names[0])
    outwards = z.to_numpy().T * sides[leading.index][:, comparison.codes]
    sizes = leading[size_columns(comparison)].to_numpy()
    shares = (sizes / sizes.sum(axis=1, keepdims=True))[:, comparison.codes]
    floor = np.prod(shares, axis=1, where=outwards > EXTREME)
    too_few = (outwards > FAR_OUT).any(axis=1) & (floor > HIGH_FLOOR)
    return pd.Series(too_few, leading.index).reindex(rows.index, fill_value=False)


def _sides(comparison: Comparison, counts: np.ndarray, effects: Effects) -> np.ndarray:
    """Regions × groups: the side (±1) of a method's outliers, or else of the effect; 0 for none."""
    sides, table = np.zeros(counts.T.shape, dtype=int), effects.table
    regions = comparison.raw.columns.get_indexer(table["region"])
    groups = pd.Index(comparison.names).get_indexer(table["group"])
    sides[regions, groups] = np.where(table["direction"] == "down", -1, 1)
    return np.where(counts.T, np.sign(counts.T), sides)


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
