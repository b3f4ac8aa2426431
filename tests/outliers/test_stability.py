import numpy as np
import pandas as pd
import pytest

from graysift import rank_regions
from graysift.outliers.inference import stability
from tests.outliers.test_ranking import CASES_UP, cohort


@pytest.fixture
def planted():
    """A third of the cases are high in r0; the other 39 regions are noise."""
    values, groups = cohort(120, 40)
    values.loc[groups.index[groups == "case"][:20], "r0"] += 4
    return values, groups


def regions(values, groups, **options):
    return rank_regions(values, groups, **CASES_UP | options).regions.set_index("region")


def test_a_true_finding_holds_and_noise_wanders(planted):
    table = regions(*planted, stability=100)
    assert table.loc["r0", ["rank_low", "rank_high", "top15_chance"]].tolist() == [1, 1, 1]
    assert not table.loc["r0", "carried_by_one"]
    assert table["top15_chance"].sum() == pytest.approx(15)
    assert (table["rank_high"] - table["rank_low"]).drop("r0").median() > 20


def test_without_one_person_is_a_test_without_that_person():
    values, groups = cohort(60, 3)
    values.loc[["sub-001", "sub-003", "sub-005"], "r0"] = [9, 4.5, 4]
    options = {"permutations": 9999, "methods": ["mixture"]}
    found = regions(values, groups, stability=5, **options).loc["r0"]
    without = regions(values.drop(found["most_influential"]), groups, **options).loc["r0"]
    assert found["p_without_one"] > found["p"]
    assert found["p_without_one"] == pytest.approx(without["p"], abs=0.02)


def test_a_finding_is_only_as_sure_as_the_groups(planted):
    values, groups = planted
    sure = pd.get_dummies(groups).astype(float)
    chance = "significant_chance_membership"
    assert regions(values, groups, stability=50, posteriors=sure)[chance]["r0"] == 1
    assert regions(values, groups, stability=50, posteriors=0.49 + sure / 50)[chance]["r0"] < 0.2


def test_draws_depend_on_no_thread_and_leave_the_ranking_alone(planted):
    values, groups = planted
    values.iloc[::7, 3], values["r4"] = np.nan, 1.0
    one, two = (regions(values, groups, stability=20, threads=n) for n in (1, 2))
    pd.testing.assert_frame_equal(one, two)
    pd.testing.assert_series_equal(one["p"], regions(values, groups)["p"])
    assert one["top15_chance"].isna().to_dict() == {name: name == "r4" for name in values}


def test_a_finding_that_is_only_weaker_without_one_person_is_not_carried_by_them():
    values, groups = cohort(120, 100)
    values.loc[groups.index[groups == "case"][:11], values.columns[:30]] += 3
    table = regions(values, groups, stability=2, methods="mixture", permutations=1999)
    weakened = table.query("p_fwer <= 0.05 < p_fwer_without_one and p_without_one <= 0.05")
    assert len(weakened)
    assert not weakened["carried_by_one"].any()


@pytest.mark.parametrize("way", ["up", "both"])
def test_statistics_that_are_used_again_are_those_of_a_second_run(monkeypatch, way):
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 30)))
    values.iloc[:4, :3], values.iloc[30:, 5] = np.nan, 3 + values.iloc[30:, 5]
    groups, again = pd.Series(np.arange(40) // 20), stability.Known
    options = {"reference": 0, "directions": {1: way}, "permutations": 300, "stability": 5}
    used = []
    monkeypatch.setattr(stability, "Known", lambda *known: used.append(known) or again(*known))
    first = rank_regions(values, groups, **options).regions
    monkeypatch.setattr(stability, "Known", lambda *known: None)
    assert 0 < used[0][1].sum() < 30
    pd.testing.assert_frame_equal(rank_regions(values, groups, **options).regions, first)
