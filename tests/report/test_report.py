"""What the report says, and the files beside it."""

import hashlib
import html
import re

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graysift.bundled import ATLASES
from graysift.outliers.catalogue import METHODS
from graysift.report import cohort, wording
from graysift.report.brain_maps import X_MM, Y_MM, Canvas
from tests.studies import edit_config, read, run_here, table_study


def source(folder):
    return (folder / "results/report.html").read_text(encoding="utf-8")


def words(folder, start='id="answers"', end="<section"):
    """The text of a part of the page; by default, of its first screen."""
    part = source(folder).split(start, 1)[1].split(end, 1)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", part)).split())


def edit_table(path, change):
    change(read(path).set_index("participant_id")).to_csv(path, sep="\t", na_rep="n/a")


def with_comparison(config, **settings):
    edit_config(config, lambda study: study["comparisons"]["atrophy"].update(settings))
    return config


def test_first_screen_gives_regions_people_and_certainty(demo_run):
    text = words(demo_run)
    for name in ("high_vs_low", "three_groups"):
        regions = read(demo_run / f"results/rankings/{name}/regions.tsv")
        assert f"{(regions['p_fwer'] <= 0.05).sum()} of 198 regions survive" in text
    best = read(demo_run / "results/rankings/high_vs_low/regions.tsv").iloc[0]
    row = re.search(rf"{best['region']} \D*(\d+) of (\d+) high ([\d.]+)", text)
    assert (int(row[1]), int(row[2])) == (best["n_outliers"], best["n_high"])
    assert float(row[3]) == pytest.approx(best["p_fwer"], rel=0.05)
    assert "AAL and Brodmann cover the same cortex" in text
    assert len(source(demo_run).encode()) < 15e6


def test_noise_is_plainly_no_finding(tmp_path):
    config = table_study(tmp_path)
    edit_table(tmp_path / "measures.tsv", lambda table: table.drop(columns="Amygdala"))
    run_here(config)
    assert "No region survives correction." in words(tmp_path)
    assert "not a finding" in words(tmp_path)


@pytest.mark.parametrize(
    ("settings", "expected", "not_in_methods"),
    [
        ({"permutations": 0}, "Nothing was tested for significance.", "Westfall"),
        ({"permutations": 9}, "So few permutations cannot give", "10,000"),
        ({"methods": ["t"], "stability": 0}, "Family-wise p Amygdala", "bootstrap"),
        ({"methods": ["ort"], "directions": {"patient": "both"}}, "higher or lower", "mixture"),
        ({"where": {"dx": ["control"]}}, "No region could be tested.", "permutation"),
    ],
)
def test_each_kind_of_comparison(tmp_path, settings, expected, not_in_methods):
    run_here(with_comparison(table_study(tmp_path), **settings))
    assert expected in words(tmp_path)
    assert not_in_methods not in (tmp_path / "results/methods.txt").read_text(encoding="utf-8")
    assert not re.search(r"\b(nan|None)\b", words(tmp_path, end="<script"))


@pytest.mark.parametrize("absent", [{"groupings": {}}, {"measures": None, "icv": None}])
def test_a_study_without_comparisons(tmp_path, absent):
    run_here(table_study(tmp_path, comparisons={}, **absent))
    assert "This study compares no groups." in words(tmp_path)
    assert "Participants 60" in words(tmp_path, 'id="people"')


@pytest.fixture(scope="module")
def untidy(tmp_path_factory):
    """A study that loses people at each step, and has a flag on one of its planted outliers."""
    folder = tmp_path_factory.mktemp("untidy")
    config = table_study(folder, exclude=["sub-000"], on_failed_checks="exclude", seed=7)

    def spoil_participants(table):
        table.loc["sub-004", "dx"] = None
        table.loc["sub-006", "age"] = None
        table.loc["sub-001", "tiv"] = 14
        return table

    def spoil_measures(table):
        return table.drop("sub-002").assign(Constant=1.0)

    edit_table(folder / "participants.tsv", spoil_participants)
    edit_table(folder / "measures.tsv", spoil_measures)
    run_here(with_comparison(config, covariates=["age"], blocks="site", fence=1.5))
    return folder


def test_everyone_is_accounted_for(untidy):
    text = words(untidy, 'id="people"')
    assert "Measured 58 of 60 participants 1: excluded by hand 1: failed a check" in text
    assert "Grouped by dx 59 of 60 participants 1: the value is missing" in text
    assert "Compared in atrophy 56 of 58 measured 1: no group 1: no value for age" in text
    patients = read(untidy / "participants.tsv").query("dx == 'patient'")
    assert f"{patients['age'].mean():.1f} ({patients['age'].std():.2f})" in text
    women = patients["sex"] == "F"
    assert f"{women.sum()} ({women.mean():.0%})" in text


def test_a_finding_on_a_flagged_scan_says_so(untidy):
    assert "A flagged scan is among the outliers of Amygdala." in words(untidy)


def test_a_finding_in_one_person_says_so(tmp_path):
    def one_tiny_caudate(table):
        table.loc["sub-003", "Caudate"] = 0.5
        return table

    config = table_study(tmp_path)
    edit_table(tmp_path / "measures.tsv", one_tiny_caudate)
    run_here(config)
    assert "in too few people for a test to confirm: Caudate." in words(tmp_path)


def test_methods_follow_the_settings(untidy, demo_run):
    text = (untidy / "results/methods.txt").read_text(encoding="utf-8")
    for fact in ("199 random", "seed 7", "1.5 × IQR", "for age", "levels of site", np.__version__):
        assert fact in text
    assert "Nagin" not in text
    text = (demo_run / "results/methods.txt").read_text(encoding="utf-8")
    assert hashlib.sha256((ATLASES / "aal/aal.nii.gz").read_bytes()).hexdigest() in text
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


def test_checks_are_counted_without_their_own_words():
    problems = [
        "the same data as sub-3; exclude one",
        "no gray-matter map matches /data/mwp1{subject}.nii (nearest: sub-4)",
        "/data/sub-5.nii is unreadable",
    ]
    scans = pd.DataFrame({"status": "failed", "problems": problems, "flags": None})
    assert cohort.check_counts(scans) == [
        ("failed", "a missing file", 1),
        ("failed", "another check", 1),
        ("failed", "the same data as another scan", 1),
    ]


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


@pytest.mark.parametrize("x_step", [2, -2])
def test_slices_put_left_on_the_left_and_front_on_top(x_step):
    affine = np.diag([x_step, 2.0, 2, 1])
    affine[:3, 3] = -30 * x_step, -60, -60
    places = np.zeros((61, 61, 61), np.int16)
    places[30 - 40 // x_step, 55, 35] = 1  # x = −40, y = 50, z = 10
    rows, columns = np.nonzero(Canvas("a", ["a.b"], places, affine).axial(10))
    assert rows.max() < len(Y_MM) / 4
    assert columns.max() < len(X_MM) / 3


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
            table = re.sub(r"^rankings/[^/]+", "rankings/<comparison>", table)
            seen.add(table)
            patterns = "|".join(described.loc[described["table"] == table, "column"])
            patterns = patterns.replace("<group>", "(low|middle|high|control|patient)")
            patterns = patterns.replace("<method>", "|".join(METHODS))
            patterns = patterns.replace("<region>", r"(aal\.|brodmann\.|[A-Z]).*")
            columns = read(path).columns
            assert [c for c in columns if not re.fullmatch(patterns, c)] == [], table
    assert seen == set(described["table"]) - {"columns.tsv"}


@given(st.floats(1e-6, 1))
def test_rounding_never_moves_p_across_the_threshold(p):
    printed = float(wording.p_value(p))
    assert (printed <= 0.05) == (p <= 0.05)
    assert printed == pytest.approx(p, rel=0.051)
