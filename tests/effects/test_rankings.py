"""Effects as users meet them: in `rank_regions`, and in the demo's files."""

import numpy as np
import pandas as pd
import pytest

from graysift import fit_reference, rank_regions
from graysift.outliers.comparison import prepare
from graysift.outliers.effects.tables import Effects
from graysift.outliers.settings import Contrast
from tests.studies import read

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def effects(values, groups, *tables, **directions):
    contrast = Contrast.checked(reference="control", directions=directions)
    return Effects(prepare(values, groups, contrast, *tables), contrast.ways)


def test_only_a_subset_that_is_a_finding_names_people(healthy):
    values, covariates, sites = healthy(240, regions=6)
    groups = pd.Series(np.resize(["control", "mci", "other"], 240), values.index)
    affected = values.index[1:61:3]
    values.loc[affected, "r0"] -= 10
    values.loc[groups == "other", "r1"] += 2
    values.iloc[::11, 0] = np.nan
    result = rank_regions(
        values,
        groups,
        reference="control",
        directions={"mci": "down", "other": "both"},
        covariates=covariates,
        blocks=sites,
        methods=["mixture"],
        permutations=999,
    )
    verdicts = result.effects.dropna(subset="verdict").set_index(["region", "group"])["verdict"]
    assert verdicts.to_dict() == {
        ("r0", "mci"): "subset",
        ("r0", "other"): "unclear",
        ("r1", "mci"): "unclear",
        ("r1", "other"): "whole group",
    }
    regions = result.regions.set_index("region").loc[["r0", "r1"]]
    assert regions["verdict"].tolist() == ["subset", "whole group"]
    assert regions["verdict_group"].tolist() == ["mci", "other"]
    assert result.effects["region"][::2].tolist() == result.regions["region"].tolist()
    assert set(result.outliers["region"]) == {"r0"}
    named = result.outliers["participant_id"]
    assert named.isin(affected).all()
    assert len(named) >= 0.9 * values["r0"][affected].count()

    norms = fit_reference(values[groups == "control"], covariates, sites)
    pd.testing.assert_frame_equal(result.deviations, norms.deviations(values, covariates, sites))
    means = result.values_by_reference.groupby(groups).mean()
    differences = result.effects.pivot(index="group", columns="region", values="difference")
    np.testing.assert_allclose(differences, means[1:] - means.iloc[0], atol=1e-9)


def test_a_group_that_did_not_move_seldom_shares_anothers_verdict():
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(180, 400)))
    values.iloc[60:75] += 4
    groups = pd.Series(np.repeat(["control", "a", "b"], 60))
    table = effects(values, groups, a="up", b="up").table
    assert (table["verdict"][table["group"] == "b"] != "unclear").mean() < 0.02


def test_cases_at_a_site_with_few_controls_are_no_subset():
    rng = np.random.default_rng(0)
    groups = pd.Series(np.repeat(["control", "case"], 100))
    sites = pd.Series(np.repeat(["a", "b", "a", "b"], [97, 3, 70, 30]))
    offsets = np.outer(sites == "b", rng.normal(0, 2, 400))
    values = pd.DataFrame(rng.normal(size=(200, 400)) + offsets).add(groups == "case", axis=0)
    table = effects(values.astype(float), groups, None, sites, case="up").table
    assert (table["p_subset"] <= 0.05).mean() < 0.08
    assert ((table["difference_low"] < 1) & (table["difference_high"] > 1)).mean() > 0.9


def test_a_site_without_controls_counts_for_nothing_and_is_listed(healthy):
    values, _, sites = healthy(200, regions=3)
    groups = pd.Series(np.resize(["control", "case"], 200), values.index)
    alone = values.index[1:41:2]
    sites[alone] = "clinic"
    values.loc[alone] -= 20
    found = effects(values, groups, None, sites, case="down")
    without = effects(values.drop(alone), groups, None, sites, case="down")
    np.testing.assert_allclose(found.table["d"], without.table["d"])
    assert not set(values.index[np.concatenate([who for who, _ in found.named])]) & set(alone)
    assert found.outside()["participant_id"].tolist() == alone.tolist()


def test_matched_pairs_give_the_plain_difference():
    rng = np.random.default_rng(0)
    groups, pairs = pd.Series(np.resize(["control", "case"], 120)), pd.Series(np.arange(120) // 2)
    values = pd.DataFrame(rng.normal(size=(60, 3))[pairs] + rng.normal(size=(120, 3)))
    paired = effects(values, groups, None, pairs, case="up").table
    np.testing.assert_allclose(
        paired["d"], effects(values, groups, case="up").table["d"], rtol=1e-5
    )


@pytest.mark.parametrize("comparison", ["three_groups", "high_vs_low"])
def test_the_demos_planted_findings_are_subsets(demo_run, comparison):
    """The tests' demo has half the people, so not every planted region is a finding."""
    table = read(demo_run / f"results/rankings/{comparison}/effects.tsv")
    planted = table.merge(read(demo_run / "truth/regions.tsv")[["region", "group"]])
    assert set(planted["verdict"].dropna()) == {"subset"}
    assert (planted["p_subset"] <= 0.05).all()
    assert ((planted["share_low"] < 0.2) & (planted["share_high"] > 0.25)).all()


def test_the_demos_subset_of_the_reference_names_nobody(demo_run):
    table = read(demo_run / "results/rankings/high_vs_low/ranking.tsv")
    row = table[(table["region"] == "aal.Hippocampus_L") & (table["method"] == "mixture")]
    assert row["n_outliers"].item() == 0
