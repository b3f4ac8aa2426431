import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from graysift.outliers.effects.sizes import QUANTILES
from graysift.outliers.effects.unevenness import centred, p_uneven
from graysift.outliers.effects.verdicts import judge

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def noise(controls=103, cases=103, regions=100):
    rng = np.random.default_rng(0)
    return rng.normal(size=(controls, regions)), rng.normal(size=(cases, regions))


def moved(values, people, shift):
    return values + shift * (np.arange(len(values)) < people)[:, None]


def test_sizes_are_those_of_the_textbook():
    controls, cases = noise(30, 45, regions=3)
    cases = 2 * cases + 1
    found = judge(controls, cases, "down")
    welch = stats.ttest_ind(cases, controls, equal_var=False).confidence_interval()
    sd = controls.std(axis=0, ddof=1)
    np.testing.assert_allclose(found.table[["difference_low", "difference_high"]].T, welch)
    np.testing.assert_allclose(found.table["d"], (cases.mean(0) - controls.mean(0)) / sd)
    gaps = np.quantile(cases, QUANTILES, axis=0) - np.quantile(controls, QUANTILES, axis=0)
    np.testing.assert_allclose(found.shift_function["d"].T, gaps / sd)
    assert np.isnan(found.shift_function["d_low"][:, [0, -1]]).any(axis=1).all()


@pytest.mark.parametrize("cases", [12, 60, 108])
def test_p_subset_is_even_when_everyone_moves_alike(cases):
    values = np.random.default_rng(0).lognormal(0, 0.25, (4000, 120))
    p = p_uneven(*centred(values[:, cases:], values[:, :cases] + 3))
    assert 0.035 < (p <= 0.05).mean() < 0.07
    assert 0.003 < (p <= 0.01).mean() < 0.02


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (lambda x: moved(x, 20, 3), "subset"),
        (lambda x: moved(x, 50, 4), "subset"),
        (lambda x: moved(x, 80, 5), "subset"),
        (lambda x: moved(1.4 * x, 30, 6), "subset"),
        (lambda x: x + 1.5, "whole group"),
        (lambda x: 1.2 * x + 2, "whole group"),
        (lambda x: x + 15, "whole group"),
        (lambda x: 2 * x, "wider spread"),
        (lambda x: x + 0.2, "unclear"),
        (lambda x: x - 2, "unclear"),
    ],
)
def test_plain_cases_get_their_verdict(change, verdict):
    controls, cases = noise()
    table = judge(controls, change(cases), "up").table
    assert (table["verdict"] == verdict).mean() >= 0.85
    assert (table["n_outliers"][table["verdict"] != "subset"] == 0).all()


def test_a_subset_is_measured_and_named():
    controls, cases = noise()
    found = judge(controls, moved(cases, 21, -4), "both")
    assert set(found.table["direction"]) == {"down"}
    assert found.table["share"].mean() == pytest.approx(21 / 103, abs=0.03)
    assert found.table["shift"].mean() == pytest.approx(4, abs=0.3)
    assert (found.probability[:21] > 0.5).mean() > 0.9
    assert (found.probability[21:] > 0.5).mean() < 0.03


def test_a_whole_group_that_looks_uneven_by_chance_is_seldom_named_wholesale():
    controls, cases = noise(regions=1500)
    assert (judge(controls, cases + 0.75, "up").table["n_outliers"] > 70).mean() < 0.003


def test_a_plain_subset_of_a_small_group_is_called_one():
    controls, cases = noise(20, 20)
    assert (judge(controls, moved(cases, 6, 5), "up").table["verdict"] == "subset").mean() > 0.85


def test_a_subset_of_the_reference_is_not_laid_on_the_group():
    controls, cases = noise()
    table = judge(moved(controls, 25, -3), cases, "up").table
    assert table["subset_in_reference"].mean() > 0.9
    assert (table["verdict"] == "unclear").mean() > 0.95
    assert table["n_outliers"].sum() == 0


def test_skewed_volumes_that_all_grow_by_a_third_are_no_subset():
    controls, cases = (np.exp(0.4 * each) for each in noise(regions=300))
    table = judge(controls, cases * 4 / 3, "up").table
    assert (table["p_subset"] <= 0.05).mean() > 0.5
    assert (table["verdict"] == "subset").mean() < 0.12


def test_a_failed_scan_in_either_group_does_not_hide_a_subset():
    controls, cases = noise()
    controls[0], cases[-1] = 60, -60
    assert (judge(controls, moved(cases, 25, 3.5), "up").table["verdict"] == "subset").mean() > 0.85


def test_intervals_hold_in_a_biobank():
    controls, cases = noise(10_000, 10_000, regions=20)
    table = judge(controls, moved(cases, 300, 3), "up").table
    assert set(table["verdict"]) == {"subset"}
    assert ((table["share_low"] < 0.03) & (table["share_high"] > 0.03)).all()
    assert ((table["shift_low"] < 3) & (table["shift_high"] > 3)).all()


def test_scores_without_spread_or_people_get_no_verdict():
    controls, cases = noise(20, 20, regions=4)
    controls[:, 0], controls[:15, 1], cases[2:, 2] = 1, 0, np.nan
    table = judge(controls, cases + 3, "both").table
    assert table["verdict"].isna().tolist() == [True, True, True, False]
    assert table["d"].isna().tolist() == [True, False, True, False]


@given(seed=st.integers(0, 1000), people=st.integers(3, 40), shift=st.floats(-5, 5))
def test_order_gaps_and_mirroring_change_nothing(seed, people, shift):
    rng = np.random.default_rng(seed)
    controls, cases = rng.normal(size=(25, 2)), moved(rng.normal(size=(people, 2)), 8, shift)
    controls[:2] = [[-1], [1]]  # With both signs, neither is taken for volumes.
    table = judge(controls, cases, "up").table
    with_gap = np.vstack([rng.permutation(cases), [[np.nan, np.nan]]])
    mirrored = judge(-controls[::-1], -with_gap, "down").table
    same = table.columns[table.columns.get_loc("share") :]
    pd.testing.assert_frame_equal(mirrored[same], table[same], atol=1e-8)
    np.testing.assert_allclose(mirrored[["d_high", "d", "d_low"]], -table[["d_low", "d", "d_high"]])
    for name in ("difference", "d", "share", "shift"):
        assert table[name].between(table[f"{name}_low"], table[f"{name}_high"]).all()
