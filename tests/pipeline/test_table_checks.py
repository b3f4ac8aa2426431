"""Studies of ready-made tables: a failed segmentation makes no finding, and a true subset does."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import checks
from graysift import InputError, check_measures
from graysift.imaging.steps import Steps
from tests.pipeline.test_volumes import edit_table, output
from tests.studies import edit_config, read, run_here, table_study, write_config

REGIONS = [f"region_{number}" for number in range(30)]
pytestmark = pytest.mark.filterwarnings("ignore:These columns are not regions")


def causes(config):
    return output(config, "qc/scans.tsv")["causes"].dropna().to_dict()


def test_a_blank_row_stops_the_run_and_unranked_regions_give_a_halved_one_away(tmp_path):
    regions = [f"lh_{name}_volume" for name in REGIONS]
    config = table_study(tmp_path, regions=regions, icv={"method": "none"})
    edit_config(config, lambda c: c["measures"].update(regions="region_0_"))

    def spoil(table):
        table.iloc[2, 1:] /= 2
        table.iloc[4, 1:] = np.nan
        table.iloc[6, 0] = "sub-999"

    edit_table(tmp_path / "measures.tsv", spoil)
    with pytest.raises(InputError, match=r"(?s)sub-004: no region has a value.*sub-006: no row"):
        run_here(config, "volumes")
    edit_config(config, lambda c: c.update(on_failed_checks="exclude"))
    run_here(config, "volumes")
    found = causes(config)
    assert "many_extreme" in found.pop("sub-002")
    assert found == {"sub-004": "blank_row", "sub-006": "no_row"}
    assert output(config, "volumes/volumes.tsv").shape == (58, 1)


def test_a_slip_in_a_summary_column_does_not_stop_the_run(tmp_path):
    config = table_study(tmp_path)
    edit_table(tmp_path / "measures.tsv", lambda t: t.insert(1, "SurfaceHoles", ["x"] + [9] * 59))
    run_here(config, "volumes")
    assert "surface_holes" not in Steps.read(tmp_path / "results/volumes/steps.json").checks


def test_ratings_and_holes_in_the_participants_table_flag_people(tmp_path):
    config = table_study(tmp_path, quality={"pass_if": {"rating": ["good", "fair"]}})
    ratings = ["poor", None, "Fair", *["good"] * 57]
    edit_table(tmp_path / "participants.tsv", lambda t: t.insert(1, "rating", ratings))
    edit_table(
        tmp_path / "participants.tsv", lambda t: t.insert(1, "euler", [*range(-79, -20), -400])
    )
    run_here(config, "volumes")
    expected = {"sub-000": "poor_rating", "sub-001": "poor_rating", "sub-059": "surface_holes"}
    assert causes(config) == expected


def test_columns_that_are_no_region_are_dropped_and_recorded(tmp_path):
    config = table_study(tmp_path)
    icv = read(tmp_path / "participants.tsv")["tiv"] * 1000
    table = read(tmp_path / "measures.tsv").assign(
        X=range(1, 61), SegmentedTotalIntracranialVol=icv
    )
    table.loc[0, "Caudate"] = 0
    table.to_csv(tmp_path / "measures.tsv", sep="\t", index=False)
    run_here(config, "volumes")
    assert list(output(config, "volumes/volumes.tsv")) == ["Amygdala", "Caudate", "Putamen"]
    steps = Steps.read(tmp_path / "results/volumes/steps.json")
    assert steps.dropped_columns == {"a row number": 1, "head size": 1}
    assert (steps.zeros_as_missing, steps.within_sites) == (1, 2)

    edit_table(
        tmp_path / "measures.tsv", lambda t: t.update(t.iloc[::-1, 0].reset_index(drop=True))
    )
    with pytest.raises(InputError, match=r"correlates only .*`id_column:`"):
        run_here(config, "volumes")


@pytest.mark.parametrize("name", ["participants.tsv", "measures.tsv"])
def test_icv_is_the_sum_of_three_columns(tmp_path, name):
    config = table_study(tmp_path, icv={"column": ["gm", "wm", "csf"], "method": "ratio"})
    icv = read(tmp_path / "participants.tsv")["tiv"]
    table = read(tmp_path / name).assign(gm=0.45 * icv, wm=0.35 * icv, csf=0.2 * icv)
    table.to_csv(tmp_path / name, sep="\t", index=False)
    run_here(config, "normalise")
    expected = read(tmp_path / "measures.tsv")[["Amygdala", "Caudate", "Putamen"]].div(icv, axis=0)
    np.testing.assert_allclose(output(config, "volumes/normalised.tsv"), expected, rtol=1e-8)


def test_a_participants_table_with_unknown_names_needs_a_pattern(tmp_path):
    config = table_study(tmp_path, measures={"tables": ["participants.tsv"]})
    with pytest.raises(InputError, match=r"participants table too.*`measures\.regions`"):
        run_here(config, "volumes")


def test_fcon1000_as_it_stands(tmp_path, shared_data):
    path = str(shared_data / "fcon1000/fcon1000.csv")
    settings = {"participants": path, "measures": {"tables": [path]}, "icv": {"method": "none"}}
    config = write_config(tmp_path, **settings)
    run_here(config, "normalise")
    given, ranked = checks.fcon1000(shared_data), output(config, "volumes/normalised.tsv")
    thickness = list(given.filter(regex=checks.THICKNESS))
    assert list(ranked) == [*thickness, *given.loc[:, "Left-Lateral-Ventricle":"CC_Anterior"]]
    scans = output(config, "qc/scans.tsv")
    assert (scans["status"] == "flagged").mean() < 0.04
    assert scans.index[scans["causes"] == "duplicate"].tolist() == [
        "ICBM_sub10582",
        "ICBM_sub41546",
    ]
    python = check_measures(given, sites=given["site"])
    assert python["causes"].tolist() == scans["causes"].fillna("").tolist()

    icv = {"column": "eTIV", "method": "ratio"}
    run_here(
        write_config(tmp_path, **settings | {"icv": icv}, on_failed_checks="exclude"), "normalise"
    )
    ranked = output(config, "volumes/normalised.tsv")
    assert ranked.index.equals(given.index[given["eTIV"] > 0.9 * given["BrainSegVolNotVent"]])
    given = given.loc[ranked.index]
    np.testing.assert_allclose(ranked[thickness[0]], given[thickness[0]])
    np.testing.assert_allclose(ranked["Brain-Stem"], given["Brain-Stem"] / given["eTIV"] * 1000)


@pytest.fixture(scope="module")
def two_sites(shared_data):
    """120 healthy people, split at random, and ten of the second group."""
    table, rng = checks.fcon1000(shared_data), np.random.default_rng(0)
    table = table[table["site"].isin(["Cambridge_Buckner", "Oulu"])].sample(120, random_state=0)
    groups = pd.Series(rng.permutation(["a", "b"] * 60), table.index)
    return table, groups, rng.choice(table.index[groups == "b"], 10, replace=False)


@pytest.mark.parametrize("fault", checks.FAULTS)
def test_ten_spoilt_rows_make_no_finding(two_sites, fault):
    table, groups, ten = two_sites
    spoilt = checks.spoil(table, ten, checks.FAULTS[fault], np.random.default_rng(0))
    regions, found = checks.findings(spoilt, groups)
    results = pd.concat([regions, found.patterns])
    assert not results["finding"].any()
    if fault not in ("labels scattered", "motion"):  # These seldom reach significance at all.
        assert (results["p_fwer"] <= 0.05).any()


def test_a_true_subset_is_still_a_finding(two_sites):
    """Ten of 60 are too few for a test of one region among 180, but make a pattern."""
    table, groups, ten = two_sites
    spoilt = checks.spoil(table, ten, checks.true_subset, np.random.default_rng(0))
    _, found = checks.findings(spoilt, groups)
    assert found.patterns["finding"].iloc[0]
    best = found.regions.query("pattern == 1").nlargest(4, "chance")["region"]
    assert best.str.contains("Hippocampus|Parahip").all()

    twenty = table.index[groups == "b"][:20]
    spoilt = checks.spoil(table, twenty, checks.true_subset, np.random.default_rng(0))
    regions = checks.findings(spoilt, groups)[0].query("finding")["region"]
    assert len(regions) == 4 and regions.str.contains("Hippocampus|Parahip").all()
