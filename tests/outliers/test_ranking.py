import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from benchmarks.peers import numpy_statistics
from graysift import InputError, rank_regions
from graysift.outliers.inference import evidence
from graysift.outliers.methods import PUGH, choose_methods, valid_methods
from tests.outliers import published

TWO_GROUP = valid_methods(1)
CASES_UP = {"reference": "control", "directions": {"case": "up"}, "permutations": 199}


def cohort(people=60, regions=20, names=("control", "case"), seed=0):
    ids = [f"sub-{i:03}" for i in range(people)]
    values = np.random.default_rng(seed).normal(size=(people, regions))
    groups = pd.Series(np.resize(names, people), index=ids)
    return pd.DataFrame(values, index=ids, columns=[f"r{i}" for i in range(regions)]), groups


def column(result, name, method):
    rows = result.table[result.table["method"] == method]
    return rows.set_index("region")[name].reindex(result.values.columns)


@pytest.mark.parametrize(("direction", "sign"), [("up", 1), ("down", -1), ("both", -1)])
def test_a_planted_subset_heads_the_ranking_and_is_named(direction, sign):
    values, groups = cohort(120, 40)
    planted = groups.index[groups == "case"][:12]
    values.loc[planted, "r7"] += sign * 8
    result = rank_regions(
        values, groups, reference="control", directions={"case": direction}, permutations=999
    )
    best = result.regions.iloc[0]
    assert (result.headline, best["region"], best["rank"]) == ("mixture", "r7", 1)
    assert best["direction"] == ("up" if sign > 0 else "down")
    assert best["p_fwer"] < 0.05
    assert best["n_methods_top"] == 7
    assert not best["too_few_to_test"]
    found = result.outliers.query("region == 'r7'")
    for method in ("mixture", "lsoss"):
        assert set(found.loc[found["method"] == method, "participant_id"]) == set(planted)
    assert found["value"].tolist() == values.loc[found["participant_id"], "r7"].tolist()
    assert (found["probability"].notna() == (found["method"] == "mixture")).all()
    listed = result.outliers.groupby(["region", "method"], observed=False).size()
    assert result.table.set_index(["region", "method"])["n_outliers"].to_dict() == listed.to_dict()


def test_one_extreme_person_is_too_few_to_test():
    values, groups = cohort()
    values.loc["sub-001", "r3"] = 30
    regions = rank_regions(values, groups, methods=["ort"], **CASES_UP).regions.set_index("region")
    assert regions.loc["r3", "rank_raw"] == 1
    assert regions.loc["r3", "too_few_to_test"]


def test_p_is_that_of_all_relabellings_of_the_people_with_a_value():
    values, groups = cohort(11, 2)
    values = (values * 2).round()
    values.iloc[[0, 3], 1] = np.nan
    methods = TWO_GROUP[1:]
    result = rank_regions(values, groups, methods=methods, **CASES_UP | {"permutations": 40_000})
    for region, cells in values.items():
        cells = cells.dropna()
        x, y = (cells[groups == name].tolist() for name in ("control", "case"))
        pooled = x + y
        for method in methods:
            null = [
                published.statistic(
                    method,
                    [v for i, v in enumerate(pooled) if i not in cases],
                    [[pooled[i] for i in cases]],
                    ["up"],
                )[0]
                for cases in combinations(range(len(pooled)), len(y))
            ]
            exact = np.mean(np.array(null) >= null[-1] - 1e-9) if null[-1] < np.inf else np.nan
            assert column(result, "p", method)[region] == pytest.approx(
                exact, abs=0.01, nan_ok=True
            )


@pytest.mark.parametrize("directions", [{1: "down"}, {1: "up", 2: "down"}])
def test_p_agrees_with_an_independent_numpy_implementation(directions):
    values, groups = cohort(45, 4, names=range(len(directions) + 1))
    result = rank_regions(values, groups, reference=0, directions=directions, permutations=20_000)
    signs = [1 if way == "up" else -1 for way in directions.values()]
    peer = numpy_statistics.permutation_p(values.to_numpy(), groups.to_numpy(), signs, 20_000, 1)
    for method, p in peer.items():
        np.testing.assert_allclose(column(result, "p", method), p, atol=0.02)


def test_labels_move_only_within_blocks():
    values, groups = cohort(8, 1)
    values["r0"] = [0, 1, 0, 2, 0, 3, 0, 4]
    pairs = pd.Series(np.arange(8) // 2, index=values.index)
    options = CASES_UP | {"permutations": 20_000}
    result = rank_regions(values, groups, blocks=pairs, methods=["t"], **options)
    assert result.adjusted
    assert result.table["p"].item() == pytest.approx(1 / 2**4, abs=0.006)


def test_results_depend_on_neither_row_order_threads_chunks_nor_unit(monkeypatch):
    values, groups = cohort()
    values = values.round(1).mask(np.random.default_rng(1).random(values.shape) < 0.02)
    options = CASES_UP | {"permutations": 2500}
    before = values.copy()
    first = rank_regions(values, groups, threads=1, **options)
    pd.testing.assert_frame_equal(values, before)

    monkeypatch.setattr(evidence, "STATISTICS_AT_ONCE", 70_000)
    again = rank_regions(values.sample(frac=1, random_state=0), groups[::-1], threads=3, **options)
    pd.testing.assert_frame_equal(again.table, first.table, check_exact=True)
    pd.testing.assert_frame_equal(again.outliers, first.outliers, check_exact=True)
    rescaled = rank_regions(values / 700 + 3, groups, **options)
    pd.testing.assert_frame_equal(rescaled.table, first.table, atol=1e-6)
    assert not rank_regions(values, groups, seed=1, **options).table.equals(first.table)


def test_eight_threads_rank_a_biobank_in_little_memory_and_as_one_does():
    values, groups = cohort(people=40_000, regions=4)
    options = CASES_UP | {"permutations": 3071, "stability": 0}
    alone = rank_regions(values, groups, threads=1, **options)
    tracemalloc.start()
    together = rank_regions(values, groups, threads=8, **options)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 350e6
    pd.testing.assert_frame_equal(together.table, alone.table, check_exact=True)


def test_a_missing_cell_leaves_the_person_out_of_that_region_alone():
    values, groups = cohort()
    values.iloc[:5, 2] = np.nan
    result = rank_regions(values, groups, **CASES_UP)
    alone = rank_regions(values[["r2"]].dropna(), groups, **CASES_UP)
    rows = result.table.query("region == 'r2'")
    np.testing.assert_allclose(rows["statistic"], alone.table["statistic"])
    assert rows[["n", "n_control", "n_case"]].drop_duplicates().to_numpy().tolist() == [
        [55, 27, 28]
    ]
    assert column(result, "n", "t").drop("r2").eq(60).all()


def test_regions_that_cannot_be_tested_get_a_reason_and_rank_last():
    values, groups = cohort(regions=6)
    values["r0"] = 0.1
    values["r1"] = np.nan
    values.loc[groups.index[groups == "case"][2:], "r2"] = np.nan
    values["r3"] = [1.0, 2.0, 5.0] + [0.0] * 57
    result = rank_regions(values, groups, **CASES_UP)
    reasons = column(result, "reason", "ort")
    assert "same value" in reasons["r0"]
    assert "nobody" in reasons["r1"]
    assert "case has only 2 people" in reasons["r2"]
    assert "scale is zero" in reasons["r3"]
    assert column(result, "rank", "ort")[:4].tolist() == [3, 4, 5, 6]
    assert np.isfinite(column(result, "p_fwer", "t")["r3"])
    for name in ("statistic", "p", "q", "p_fwer"):
        assert (np.isfinite(result.table[name]) == result.table["reason"].isna()).all()
    assert result.top_regions()["ort"].count() == 2


@pytest.mark.parametrize("kept", ["control", "nobody"])
def test_an_empty_group_gets_a_reason(kept):
    values, groups = cohort()
    result = rank_regions(
        values, groups, where=groups == kept, covariates=values[["r0"]], **CASES_UP
    )
    assert result.regions["reason"].str.contains("nobody").all()
    assert result.outliers.empty
    assert result.top_regions()["t"].isna().all()


def test_people_who_take_no_part_are_listed():
    values, groups = cohort()
    age = pd.DataFrame({"age": np.random.default_rng(2).normal(70, 5, 60)}, index=values.index)
    sites = pd.Series(["a", "a", "b"] * 20, index=values.index)
    groups.iloc[0], groups.iloc[1], age.iloc[2], sites.iloc[3] = None, "other", np.nan, None
    where = pd.Series(True, index=values.index.drop("sub-004"))
    result = rank_regions(
        values.drop("sub-005"), groups, covariates=age, blocks=sites, where=where, **CASES_UP
    )
    assert result.left_out["participant_id"].tolist() == values.index[:6].tolist()
    assert result.left_out["reason"].tolist() == [
        "no group",
        "in a group that is not compared",
        "no value for `age`",
        "no block",
        "not selected by `where`",
        "no value in any region",
    ]
    assert result.values.index.equals(result.groups.index)
    np.testing.assert_allclose(result.values.mean(), values[6:].mean())


def test_without_permutations_there_are_only_raw_ranks():
    result = rank_regions(*cohort(), **CASES_UP | {"permutations": 0})
    assert result.table[["p", "q", "p_fwer", "rank"]].isna().all(axis=None)
    assert result.regions["rank_raw"].tolist() == list(range(1, 21))
    assert result.regions["statistic"].is_monotonic_decreasing
    assert result.top_regions().equals(result.top_regions(raw=True))


def test_agreement_counts_only_pughs_methods():
    result = rank_regions(*cohort(regions=60), methods=TWO_GROUP, **CASES_UP)
    top = result.top_regions()
    assert top.columns.tolist() == ["rank", *TWO_GROUP, "agreed"]
    assert top["most"].tolist() == column(result, "rank", "most").nsmallest(15).index.tolist()
    votes = top[list(PUGH[:7])].stack().value_counts()
    for _, row in top.iterrows():
        agreed = {region for region in row[list(TWO_GROUP)] if votes.get(region, 0) >= 3}
        assert set(filter(None, row["agreed"].split(", "))) == agreed


VALUES, GROUPS = cohort()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"values": VALUES.to_numpy()}, "DataFrame"),
        ({"values": VALUES.iloc[[0, 0, 1]]}, "more than once: sub-000"),
        ({"values": VALUES[["r1", "r1"]]}, "more than once: r1"),
        ({"values": VALUES.assign(site="a")}, "not numeric: site"),
        ({"values": VALUES.assign(r4=-np.inf)}, "r4 hold infinite"),
        ({"values": VALUES.reset_index(drop=True)}, "same IDs"),
        ({"groups": GROUPS.iloc[[0, 1, 1]]}, "groups: .* more than once"),
        ({"reference": "contrl"}, "Did you mean `control`"),
        ({"directions": {"case": "upp"}}, "Did you mean `up`"),
        ({"directions": {"control": "up"}}, "is the reference"),
        ({"directions": {}}, "name each group"),
        ({"methods": ["lsos"]}, "Did you mean `lsoss`"),
        ({"methods": ["mg_most"]}, "three or more groups"),
        ({"methods": []}, "empty"),
        ({"where": VALUES["r0"]}, "True or False"),
        ({"covariates": VALUES.assign(age=np.inf)}, "`age` has an infinite"),
        ({"blocks": GROUPS}, "cannot be tested"),
        ({"permutations": 1.5}, "integer"),
        ({"permutations": 10**9}, "past the limit"),
        ({"seed": -1}, "seed"),
        ({"threads": 0}, "threads"),
        ({"fence": np.nan}, "fence"),
        ({"copa_percentile": 0.9}, "from 50 to 100"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        rank_regions(**{"values": VALUES, "groups": GROUPS, **CASES_UP, **change})


def test_nullable_and_whole_number_columns_are_numbers():
    whole = (VALUES * 10).round().mask(VALUES > 2)
    mixed = whole.astype({"r0": "Int64", "r1": "Float32", "r2": object})
    expected = rank_regions(whole, GROUPS, **CASES_UP).table
    pd.testing.assert_frame_equal(rank_regions(mixed, GROUPS, **CASES_UP).table, expected)


def test_default_methods_are_mixture_and_pughs():
    assert choose_methods(None, 1) == ["mixture", *PUGH[:7]]
    assert choose_methods(None, 2) == ["mixture", *PUGH[7:]]


def test_a_subset_is_found_among_far_more_columns_than_permutations():
    values, groups = cohort(200, 3000)
    cases, planted = groups.index[groups == "case"], values.columns[:20]
    for first, region in enumerate(planted):
        values.loc[cases[4 * first : 4 * first + 18], region] += 3.5
    regions = rank_regions(values, groups, methods="mixture", **CASES_UP).regions
    found = regions.query("finding")["region"]
    assert len(found) >= 10
    assert found.isin(planted).all()


def test_the_mixture_names_nobody_when_the_whole_group_moved():
    values, groups = cohort(200, 4)
    values.loc[groups == "case", "r1"] += 1.5
    result = rank_regions(values, groups, **CASES_UP)
    best = result.regions.iloc[0]
    assert best[["region", "verdict", "n_outliers"]].tolist() == ["r1", "whole group", 0]
    assert "mixture" not in set(result.outliers["method"])
    assert result.effects["d"][0] == pytest.approx(1.5, abs=0.4)


def test_a_later_edit_of_the_callers_table_does_not_reach_the_result():
    values, groups = cohort()
    result, before = rank_regions(values, groups, **CASES_UP), values.copy()
    values.iloc[0, 0] = 99.0
    pd.testing.assert_frame_equal(result.values, before)


def test_with_few_regions_the_top_15_is_no_distinction():
    result = rank_regions(*cohort(regions=14), stability=5, **CASES_UP)
    assert result.regions[["n_methods_top", "top15_chance"]].isna().all(axis=None)
    assert (result.top_regions()["agreed"] == "").all()


def test_the_group_with_the_most_evidence_leads_whatever_its_verdict():
    values, groups = cohort(450, 2, names=("control", "few", "all"))
    values.loc[groups.index[groups == "few"][:15], "r0"] += 4
    values.loc[groups == "all", "r0"] -= 2.5
    directions = {"few": "up", "all": "down"}
    result = rank_regions(values, groups, **CASES_UP | {"directions": directions})
    assert result.effects["verdict"][:2].tolist() == ["subset", "whole group"]
    assert result.regions.loc[0, ["verdict_group", "verdict"]].tolist() == ["all", "whole group"]
