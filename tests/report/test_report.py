"""What the report says, and the files beside it."""

import hashlib
import re

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graysift.bundled import ATLASES
from graysift.imaging.causes import CAUSES
from graysift.outliers.catalogue import METHODS
from graysift.report import cohort, trajectory_text, wording
from tests.report.pages import edit_table, source, with_comparison, words
from tests.studies import read, run_here, table_study


@pytest.mark.parametrize("absent", [{"groupings": {}}, {"measures": None, "icv": None}])
def test_a_study_without_comparisons(tmp_path, absent):
    run_here(table_study(tmp_path, comparisons={}, **absent))
    assert "This study compares no groups." in words(tmp_path)
    assert "Participants 60" in words(tmp_path, 'id="people"')


def test_everyone_is_accounted_for(untidy):
    text = words(untidy, 'id="people"')
    assert (
        "Measured 58 of 60 participants 1: excluded by hand 1: no row in a table of measures"
        in text
    )
    assert "Grouped by dx 59 of 60 participants 1: the value is missing" in text
    assert "Compared in atrophy 56 of 58 measured 1: no group 1: no value for age" in text
    patients = read(untidy / "participants.tsv").query("dx == 'patient'")
    assert f"{patients['age'].mean():.1f} ({patients['age'].std():.2f})" in text
    women = patients["sex"] == 1
    assert re.search(rf"sex: 1, n \(%\) \S+ \S+ {women.sum()} \({women.mean():.0%}\)", text)
    icv = patients["tiv"][patients["tiv"] > 14]
    assert f"{icv.mean():,.0f} ({icv.std():.3g})" in text


@pytest.mark.parametrize(
    "step",
    [
        "Zeros were taken as missing values, in 1 cell.",
        "set aside: 1 (head size)",
        "list of exclusions held 1 person",
        "nothing to measure (no row in a table of measures: 1)",
        "flagged 2 people, who stayed in the analysis",
        "an ICV that is impossible in any unit: 1",
        "we left out 1 (no group) and 1 (no value for age)",
        "quadratic terms in age, and a mean for each level of apoe and site",
        "For 2 people, the reference model was extended past that group's range of age.",
        "repeated without the 2 people whom the checks had flagged",
    ],
)
def test_methods_give_each_step_that_changed_the_data(untidy, step):
    assert step in source(untidy, "methods.txt")


def test_methods_credit_the_modified_z_and_date_its_source(tmp_path):
    run_here(with_comparison(table_study(tmp_path), methods=["modified_z"], permutations=0))
    for credit in ("Iglewicz & Hoaglin, 1993", "Okoli CN (2021)", "Science 4(1), 1–10"):
        assert credit in source(tmp_path, "methods.txt")


def test_methods_say_when_bics_differ_by_degree():
    models = pd.DataFrame({"groups": [2, 3], "bic": [10.0, 9.0]})
    equal, unequal = (
        " ".join(trajectory_text._number_of_groups(models, pd.Series(degrees)))
        for degrees in ([2, 2], [0, 2])
    )
    assert "degree" not in equal
    assert "The other models had degree 2 in every group" in unequal


def test_methods_follow_the_settings(untidy, demo_run):
    text = (untidy / "results/methods.txt").read_text(encoding="utf-8")
    for fact in (
        "199 random",
        "seed 7",
        "1.5 × IQR",
        "terms in age",
        "levels of site",
        np.__version__,
    ):
        assert fact in text
    assert "Nagin" not in text
    text = (demo_run / "results/methods.txt").read_text(encoding="utf-8")
    assert hashlib.sha256((ATLASES / "aal/aal.nii.gz").read_bytes()).hexdigest() in text
    assert "registered to MNI152NLin2009cAsym" in text
    assert "did not say which MNI template" in text
    body, references = text.split("References\n")
    cited = set(re.findall(r"([A-Z][\w-]+)(?: & \w+| et al\.)?, (\d{4})", body))
    assert cited == set(re.findall(r"^([\w-]+) .*?\((\d{4})\)", references, re.MULTILINE))


def test_no_identifier_or_path_unless_asked(untidy, demo_run, tmp_path):
    for folder in (untidy, demo_run):
        page = source(folder)
        for private in ("sub-", folder.name + "/", "participants.tsv", "measures.tsv", "mwp1{"):
            assert private not in page
    config = table_study(tmp_path, exclude=["sub-000"], report={"identifiers": True})
    run_here(config)
    assert "sub-000" in words(tmp_path, 'id="people"')


def test_the_order_of_participants_leaves_no_trace(tmp_path):
    """With nothing random, the same people under other IDs give the same file."""
    pages = []
    for folder, order in ((tmp_path / "a", 1), (tmp_path / "b", -1)):

        def rename(table, order=order):
            return table.set_axis(table.index[::order]).sort_index()

        config = with_comparison(table_study(folder), permutations=0, methods=["ort"])
        edit_table(folder / "participants.tsv", rename)
        edit_table(folder / "measures.tsv", rename)
        run_here(config)
        pages.append(re.sub(r'data-value="[^"]*"', "", source(folder)))
    assert pages[0] == pages[1]


def test_each_person_is_counted_under_their_own_cause():
    causes = ["no_map", "four_dimensional,no_icv", "wrong_scale", "many_extreme,odd_level", None]
    statuses = ["failed"] * 3 + ["flagged", "ok"]
    counts = cohort.check_counts(pd.DataFrame({"status": statuses, "causes": causes}))
    assert counts == [
        ("not measured", CAUSES["no_map"], 1),
        ("failed", CAUSES["four_dimensional"], 1),
        ("failed", CAUSES["wrong_scale"], 1),
        ("flagged", CAUSES["many_extreme"], 1),
        ("flagged", CAUSES["odd_level"], 1),
    ]


def test_a_rejected_icv_is_in_no_mean():
    scans = {"status": ["ok", "flagged", "failed"], "icv_ml": [1400, 1500, 700]}
    assert cohort.kept(pd.DataFrame(scans))["icv_ml"].mean() == 1450


def test_maps_hold_each_regions_result(demo_run):
    results = demo_run / "results"
    regions = read(results / "rankings/high_vs_low/regions.tsv")
    regions = regions.merge(read(results / "volumes/regions.tsv").query("atlas == 'aal'"))
    atlas = nib.load(ATLASES / "aal/aal.nii.gz")
    expected = {
        "neglog10_p": -np.log10(regions["p"]),
        "neglog10_p_fwer": -np.log10(regions["p_fwer"]),
        "outlier_share": regions["n_outliers"] / regions["n_high"],
    }
    for quantity, values in expected.items():
        image = nib.load(results / f"maps/high_vs_low/aal_{quantity}.nii.gz")
        by_label = np.zeros(regions["label"].max() + 1, np.float32)
        by_label[regions["label"]] = values
        assert np.allclose(image.affine, atlas.affine)
        assert np.allclose(image.dataobj, by_label[np.asarray(atlas.dataobj)], atol=1e-6)


def test_every_column_is_described(demo_run, untidy, tmp_path):
    scenario = {"mu": [0, 1], "k": [1, 2], "markers": 20, "shifted": 10, "repeats": 1}
    run_here(table_study(tmp_path, simulation={"tiny": scenario | {"methods": "t"}}), "simulate")
    described = read(demo_run / "results/columns.tsv")
    assert described["description"].str.endswith(".").all()
    seen = set()
    for results in (demo_run / "results", untidy / "results", tmp_path / "results"):
        for path in results.glob("[!.]*/**/*.tsv"):
            table = str(path.relative_to(results))
            table = re.sub(r"^groups/[^/]+", "groups/<grouping>", table)
            table = re.sub(
                r"^(rankings|figures|patterns|voxels)/[^/]+/", r"\1/<comparison>/", table
            )
            seen.add(table)
            patterns = "|".join(described.loc[described["table"] == table, "column"])
            patterns = patterns.replace("<group>", "(low|middle|high|control|patient)")
            patterns = patterns.replace("<method>", "|".join(METHODS))
            patterns = patterns.replace("<region>", r"(aal\.|brodmann\.|[A-Z]).*")
            columns = read(path).columns
            assert [c for c in columns if not re.fullmatch(patterns, c)] == [], table
    # The demo makes none of these; tests/voxels and tests/patterns check them.
    elsewhere = described["table"].str.contains("^voxels/|clusters|^columns|^plan|/scores|/replic")
    assert seen == set(described["table"][~elsewhere])


@given(st.floats(1e-6, 1))
def test_rounding_never_moves_p_across_the_threshold(p):
    printed = float(wording.p_value(p))
    assert (printed <= 0.05) == (p <= 0.05)
    assert printed == pytest.approx(p, rel=0.051)
