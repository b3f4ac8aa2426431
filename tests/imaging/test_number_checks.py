"""Faults are planted in synthetic tables; each must be named, and no true subset flagged."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from graysift import InputError
from graysift.imaging.icv import icv_in_spm_table
from graysift.imaging.measure_tables import check_measures, correct_for_icv
from graysift.imaging.norms import CohortNorms, medians
from graysift.not_regions import why_not_a_region

pytestmark = pytest.mark.filterwarnings("ignore:These columns are not regions")


def volumes(people=60, regions=30, seed=0):
    """Volumes in mm³ that grow with the head and add up to 45% of it; and the ICV in mm³."""
    rng = np.random.default_rng(seed)
    head = pd.Series(rng.normal(1.5e6, 1e5, people))
    shares = rng.normal(1, 0.06, (people, regions)) * 0.45 / regions
    return pd.DataFrame(shares * head.to_numpy()[:, None]).add_prefix("region_"), head


def causes(*arguments, **named):
    review = check_measures(*arguments, **named)
    odd = review[review["status"] != "ok"]
    return {person: (row.status, *row.causes.split(",")) for person, row in odd.iterrows()}


def test_each_spoilt_row_is_named():
    table, head = volumes()
    table.iloc[0] /= 2
    table.iloc[1] = np.nan
    table.iloc[2] = 0
    table.iloc[3, 10:] = np.nan
    table.iloc[4, 0] *= 0.05
    table.iloc[5] *= np.resize([0.85, 1.15], 30)
    table.iloc[6], head[6] = table.iloc[7], head[7]
    found = causes(table, head)
    assert list(found) == list(range(8))
    assert found[0][:3] == ("flagged", "many_extreme", "odd_level")
    assert found[1] == found[2] == ("failed", "blank_row")
    assert found[3] == ("flagged", "many_missing")
    assert found[4] == ("flagged", "empty_regions")
    assert "weak_agreement" in found[5]
    assert found[6] == found[7] == ("flagged", "duplicate")


@given(
    regions=st.sampled_from([3, 12, 16, 30, 200]),
    abnormal=st.integers(1, 5),
    factor=st.floats(0.3, 0.8) | st.floats(1.25, 3),
    seed=st.integers(0, 99),
)
def test_a_true_subset_in_a_few_regions_is_not_flagged(regions, abnormal, factor, seed):
    """One of the ten may be, as anyone may: by being extreme in a sixth region by chance."""
    table, _ = volumes(100, regions, seed)
    table.iloc[:10, :abnormal] *= factor
    assert len(causes(table).keys() & range(10)) <= 1


def test_z_scores_are_checked_without_ratios():
    scores = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 40)))
    scores.iloc[0] -= 4
    scores.iloc[1, :3] = -8, 0, 8
    assert causes(scores) == {0: ("flagged", "many_extreme", "odd_level")}


def test_rows_of_a_few_round_numbers_may_be_equal_by_chance():
    table = pd.DataFrame(np.random.default_rng(0).normal(2.5, 0.1, (500, 4)).round(1))
    assert table.duplicated().any()
    assert causes(table) == {}


def test_the_order_of_rows_does_not_matter():
    table, head = volumes()
    table.iloc[:3] *= 0.7
    sites = pd.Series(np.resize(["a", "b", "c"], 60))
    shuffled = check_measures(table.sample(frac=1, random_state=0), head, sites)
    pd.testing.assert_frame_equal(shuffled.sort_index(), check_measures(table, head, sites))


@pytest.mark.parametrize(
    ("name", "written"),
    [("SurfaceHoles", lambda n: n), ("lh_euler", lambda n: 2 - 2 * n), ("avg_en", lambda n: 2 - n)],
)
def test_holes_are_judged_within_sites(name, written):
    table, _ = volumes(90)
    sites = pd.Series(["clean"] * 60 + ["noisy"] * 30)
    holes = np.where(sites == "clean", 30, 120) * np.resize(np.linspace(0.6, 1.6, 10), 90)
    holes[0] = 150
    table[name] = written(holes.round())
    assert causes(table, sites=sites) == {0: ("flagged", "surface_holes")}


def test_a_site_does_not_make_its_failures_the_norm():
    table, head = volumes(200)
    table.iloc[:12] /= 2
    flagged = causes(table, head, pd.Series(["bad"] * 20 + ["good"] * 180)).keys()
    assert set(range(12)) <= flagged <= set(range(20))


@given(st.integers(0, 99))
def test_norms_are_scipys(seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((4, 25)) < 0.3, np.nan, rng.normal(size=(4, 25)))
    (centre,), (sd,) = CohortNorms(np.ones(25, bool)).norms(values)
    assert centre == pytest.approx(np.nanmedian(values, axis=1))
    mad = stats.median_abs_deviation(values, axis=1, scale="normal", nan_policy="omit")
    assert sd == pytest.approx(mad, rel=1e-4)
    assert np.isnan(medians(np.full(3, np.nan)))


@pytest.mark.parametrize("column", [None, "TotalGrayVol", "BrainSegVol"])
def test_an_icv_below_the_persons_own_tissue_fails(column):
    table, head = volumes()
    if column:
        table[column] = table.sum(axis=1)
    head[5] = 450_000
    assert causes(table, head) == {5: ("failed", "icv_below_brain")}
    with pytest.raises(InputError, match="5: the ICV of 450 mL is below"):
        correct_for_icv(table, head)


def test_overlapping_regions_may_add_up_to_more_than_the_head():
    table, head = volumes()
    assert causes(table * 2.3, head) == {}


@pytest.mark.parametrize("column", [None, "BrainSegVolNotVent"])
def test_an_icv_far_off_the_cohorts_is_flagged(column):
    table, head = volumes()
    if column:
        table[column] = head * 0.75
    head[:2] *= [0.78, 1.35]
    found = causes(table, head)
    assert list(found) == [0, 1]
    assert all(("odd_brain_to_icv" if column else "odd_level") in each for each in found.values())


def test_icvs_of_other_people_stop_the_run_and_one_slip_is_flagged():
    table, head = volumes()
    table["eTIV"] = head * np.random.default_rng(1).normal(1.05, 0.03, 60)
    table.loc[3, "eTIV"] *= 1.4
    assert causes(table, head / 1e6) == {3: ("flagged", "icvs_disagree")}
    with pytest.raises(InputError, match=r"`eTIV` correlates only .* holds the IDs"):
        check_measures(table, head[::-1].reset_index(drop=True))


def test_correct_for_icv():
    table, head = volumes(regions=2)
    table = table.assign(lh_cuneus_thickness=2.0, IntraCranialVol=head, X=range(1, 61), note="ok")
    with pytest.warns(UserWarning, match="not regions: IntraCranialVol, X, note"):
        ratio = correct_for_icv(table, head[::-1].astype(str))
    assert list(ratio) == ["region_0", "region_1", "lh_cuneus_thickness"]
    assert ratio["region_0"].tolist() == pytest.approx(table["region_0"] / head * 1000)
    assert (ratio["lh_cuneus_thickness"] == 2).all()
    slope = stats.linregress(head, table["region_1"]).slope
    expected = table["region_1"] - slope * (head - head.mean())
    assert correct_for_icv(table, head, "residual")["region_1"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda head: {"icv": head.drop(4)}, "4: no ICV"),
        (lambda head: {"icv": head.mask(head.index == 4, 12)}, "4: an ICV of 12 is impossible"),
        (lambda head: {"icv": head.add_prefix("sub-")}, "Index both by the same IDs"),
        (lambda head: {"icv": head.to_numpy()}, "must be a series"),
        (lambda head: {"icv": head, "method": "divide"}, "method: should be 'ratio'"),
    ],
)
def test_correct_for_icv_refuses(change, message):
    table, head = volumes()
    with pytest.raises(InputError, match=message):
        correct_for_icv(table, **change(head))


@pytest.mark.parametrize(
    "name",
    [
        "SegmentedTotalIntracranialVol",
        "IntraCranialVol",
        "eTIV.x",
        "eTIV_y",
        "sTIV",
        "vol_TIV",
        "avg_en",
        "lh_euler",
        "IQR",
        "BrainSegVol.to.eTIV",
        "rhSurfaceHoles",
        "lh_MeanThickness_thickness",
        "qc_rating",
        "Age",
    ],
)
def test_summary_columns_are_no_regions(name):
    assert why_not_a_region(name, [1.5, 2.5])


def test_row_numbers_are_no_regions_but_regions_are():
    for name, values in (("Unnamed: 0", [4, 9]), ("...1", [4, 9]), ("lfd", range(1, 30))):
        assert why_not_a_region(name, values) == "a row number"
    for name in ("V1", "CSF", "SNr", "X", "Left-vessel", "aal.Insula_L", "lh_G_cuneus_area", 3):
        assert why_not_a_region(name, [4.5, 9]) is None
    assert why_not_a_region("Left-Hippocampus", range(3000, 3030)) is None


@pytest.mark.parametrize("file", ["'{}_T1w_seg8.mat'", "'{}/T1w_seg8.mat'", "'C:\\a\\{}_seg8.mat'"])
def test_spms_file_names_in_quotes(tmp_path, file):
    rows = [f"{file.format(f'sub-{n}')},0.6,0.5,0.{n}\n" for n in (2, 1)]
    (tmp_path / "spm.csv").write_text("".join(["File,Volume1,Volume2,Volume3\n", *rows]))
    assert icv_in_spm_table(tmp_path / "spm.csv", ["sub-1", "2"]) == pytest.approx([1.2, 1.3])
