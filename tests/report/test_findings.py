"""What the first screen and summary.txt say that a study found."""

import re

import numpy as np
import pandas as pd
import pytest

from graysift.imaging.atlases import load_atlas
from graysift.imaging.sources import AtlasSource
from graysift.report import cautions, results
from graysift.report.lines import effect_words
from graysift.report.places import places
from graysift.stages import boxplots
from tests.report.conftest import GROUPS
from tests.report.pages import edit_table, source, with_comparison, words
from tests.studies import read, run_here, table_study

SIZE = r"([\d.]+) SD (?:higher |lower )?\(([\d.]+) to ([\d.]+)\)"


@pytest.mark.parametrize("name", ["report.html", "summary.txt", "methods.txt"])
def test_a_subset_is_counted_and_a_whole_group_is_measured(four_groups, name):
    text = words(four_groups) if name == "report.html" else source(four_groups, name)
    assert "8 of 34 regions differ. In 1, a subset lies apart; in 7, the whole" in text
    subset = re.search(rf"ower in a subset of “{GROUPS[3]}”: (\d+) of 102 people, by {SIZE}", text)
    assert int(subset[1]) == 25
    assert float(subset[3]) < 5 < float(subset[4])
    whole = re.findall(rf"{SIZE} in the whole group “{GROUPS[2]}”", text)
    assert np.median([float(size) for size, _, _ in whole]) == pytest.approx(1.5, abs=0.2)
    assert text.count(" of 102 people") == 1
    assert "Left entorhinal cortex (thickness)" in text


@pytest.mark.parametrize(
    ("effect", "expected"),
    [
        ({"verdict": "subset"}, "lower in a subset of “mci”: 20 of 103 people, by 2.4 SD (1.7 to"),
        ({"verdict": "subset", "n_outliers": 0}, "of “mci”: about 18% of them, by 2.4 SD"),
        ({"verdict": "whole group"}, "0.55 SD lower (0.25 to 0.85) in the whole group “mci”"),
        ({"verdict": "wider spread"}, "a wider spread in “mci”; its mean differs by −0.55 SD"),
        ({}, "0.55 SD lower (0.25 to 0.85) in “mci”, unclear whether in a subset or"),
        ({"subset_in_reference": True}, "a subset of the reference group, “control”, is higher"),
        ({"direction": "up"}, "higher at one end of “mci”, with no clear verdict"),
        ({"verdict": None, "d": np.nan}, "lower in “mci”; the reference group gives no scale"),
    ],
)
def test_each_verdict_in_words(effect, expected):
    usual = {"group": "mci", "direction": "down", "verdict": "unclear", "n_outliers": 20}
    usual |= {"d": -0.55, "d_low": -0.85, "d_high": -0.25, "subset_in_reference": False}
    usual |= {"share": 0.18, "shift": 2.4, "shift_low": 1.7, "shift_high": 3.1}
    assert expected in effect_words(usual | effect, 103, "control")


def test_findings_after_the_fifth_have_their_own_line_and_shift_function(four_groups):
    assert len(re.findall(r"p = 0\.\d+", words(four_groups))) == 8
    assert "And 3 more." in source(four_groups, "summary.txt")
    assert source(four_groups).count("shift function of") == 2
    assert source(four_groups).count("and the shift function") == 6
    assert len(list(four_groups.glob("results/figures/stages/findings/*.png"))) == 8


def test_a_shift_function_is_drawn_where_its_table_puts_it(four_groups):
    table = read(four_groups / "results/rankings/stages/shift_functions.tsv")
    card = source(four_groups).rpartition('class="card"')[2]
    region, svg = re.search(r'value="([^"]+)".*?<svg(.*?)</svg>', card, re.DOTALL).groups()
    table = table[(table["region"] == region) & (table["group"] == GROUPS[2])]
    ticks = re.findall(r'y="([\d.]+)" dy[^>]*>([^<]+)', svg.replace("−", "-"))
    to_sds = np.poly1d(np.polyfit(*np.array(ticks, float).T, 1))
    band, line = (
        to_sds([float(point.split(",")[1]) for point in points.split()])
        for points in re.findall(r'points="([^"]+)"', svg)[-2:]
    )
    assert line == pytest.approx(table["d"], abs=0.02)
    assert band == pytest.approx(
        [*table["d_low"].dropna(), *table["d_high"].dropna()[::-1]], abs=0.02
    )


def test_the_demos_first_screen(demo_run):
    text = words(demo_run)
    for name in ("high_vs_low", "three_groups"):
        regions = read(demo_run / f"results/rankings/{name}/regions.tsv")
        assert f"{regions['finding'].sum()} of 198 regions differ" in text
    assert re.search(r"Right caudate .{0,60}Higher in a subset of “high”", text)
    assert not re.search(r"\b(\d+) of \1 people", text)
    assert len(source(demo_run).encode()) < 5e6


def test_regions_that_share_their_voxels_are_one_place():
    found = {
        "aal.Calcarine_L": "down",
        "aal.Calcarine_R": "down",
        "brodmann.BA17_L": "down",
        "brodmann.BA17_R": "up",
        "brodmann.BA4_L": "down",
    }
    findings = pd.DataFrame({"direction": found, "verdict_group": "mci"})
    atlases = [load_atlas(AtlasSource.builtin(name)) for name in ("aal", "brodmann")]
    assert places(findings, atlases) == [
        ["aal.Calcarine_L", "brodmann.BA17_L"],
        ["aal.Calcarine_R"],
        ["brodmann.BA17_R"],
        ["brodmann.BA4_L"],
    ]


def test_noise_is_plainly_no_finding(tmp_path):
    config = table_study(tmp_path)
    edit_table(tmp_path / "measures.tsv", lambda table: table.drop(columns="Amygdala"))
    run_here(config)
    assert "No finding. No region survives correction" in words(tmp_path)
    assert "not a finding" in words(tmp_path)
    # With so few regions, every one is in every top 15.
    assert "top 15" not in source(tmp_path, "methods.txt") + words(tmp_path, "<h3>Rank", "<script")
    assert '<td class="agreed' not in source(tmp_path)


@pytest.mark.parametrize(
    ("settings", "expected", "not_in_methods"),
    [
        ({"permutations": 0}, "Nothing was tested for significance.", "Westfall"),
        ({"permutations": 9}, "So few permutations cannot give", "10,000"),
        ({"methods": ["t"], "stability": 0}, "among 3 regions is", "bootstrap"),
        (
            {"methods": ["ort"], "directions": {"patient": "both"}, "patterns": False},
            "higher or lower",
            "Bayes factor",
        ),
        (
            {"where": {"participant_id": {"not": [f"sub-{n:03d}" for n in range(3, 60, 2)]}}},
            "No region could be tested.",
            "permutation",
        ),
    ],
)
def test_each_kind_of_comparison(tmp_path, settings, expected, not_in_methods):
    run_here(with_comparison(table_study(tmp_path), **settings))
    assert expected in words(tmp_path)
    assert expected in source(tmp_path, "summary.txt")
    assert not_in_methods not in source(tmp_path, "methods.txt")
    assert not re.search(r"\b(nan|None)\b", words(tmp_path, end="<script"))


def test_nothing_is_painted_on_a_brain_without_a_test(tmp_path):
    config = table_study(tmp_path, regions=["Left-Amygdala", "Left-Caudate"])
    for permutations in (199, 0):
        run_here(with_comparison(config, permutations=permutations))
        assert ("On the brain" in source(tmp_path)) == bool(permutations)


def test_a_finding_gives_its_p_without_the_flagged(untidy):
    best = read(untidy / "results/rankings/atrophy/regions.tsv").iloc[0]
    shown = re.search(r"Amygdala .*?p = ([\d.]+) ([\d.]+) without fl", words(untidy))
    expected = [best["p_fwer"], best["p_fwer_unflagged"]]
    assert [float(p) for p in shown.groups()] == pytest.approx(expected, rel=0.05)


def test_the_summary_and_the_methods_carry_a_findings_cautions(tmp_path):
    config = table_study(tmp_path, quality={"pass_if": {"participant_id": {"not": ["sub-001"]}}})
    run_here(with_comparison(config, methods=["ort"]))
    for name in ("summary.txt", "methods.txt"):
        assert "Caution (flagged scan): Its outliers include 1 flagged" in source(tmp_path, name)


def test_a_result_that_needs_flagged_people_is_not_headlined(tmp_path):
    config = table_study(tmp_path, quality={"pass_if": {"rating": ["good"]}})
    ratings = np.where(np.arange(60) % 6 == 1, "poor", "good")
    edit_table(tmp_path / "participants.tsv", lambda table: table.assign(rating=ratings))
    run_here(config)
    for text in (words(tmp_path), source(tmp_path, "summary.txt")):
        assert "No finding." in text
        assert "1 region that survives only with the flagged people (Amygdala)" in text
    assert "Amygdala needs flagged people flagged scan" in words(tmp_path, 'class="ranking"')
    assert 'class="survives"' not in source(tmp_path)
    assert "repeated without the 10 people" in source(tmp_path, "methods.txt")


def test_one_extreme_person_is_too_few_to_test(tmp_path):
    def one_tiny_caudate(table):
        table.loc["sub-003", "Caudate"] = 0.5
        return table

    config = table_study(tmp_path)
    edit_table(tmp_path / "measures.tsv", one_tiny_caudate)
    run_here(config)
    assert "in too few people for a test to confirm: Caudate" in words(tmp_path)


@pytest.mark.parametrize(("p", "label"), [(0.002, "borderline"), (0.6, "one person")])
def test_only_a_finding_that_collapses_rests_on_one_person(p, label):
    row = {"carried_by_one": p > 0.05, "p_without_one": p, "p_fwer_without_one": 0.7}
    assert [caution.label for caution in cautions.of_finding(row, named=False)] == [label]


def test_an_untested_region_has_no_rank(untidy):
    row = words(untidy, 'class="ranking"', "</table>").rpartition("Constant")
    assert row[0].endswith("– ")
    assert set(row[2].split()) == {"not", "tested", "–", "56"}


def test_a_wide_table_has_rows_for_its_best_regions_only(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "MOST_ROWS", 2)
    monkeypatch.setattr(boxplots, "WIDE", 2)
    monkeypatch.setattr(boxplots, "BEST_OF_WIDE", 1)
    run_here(table_study(tmp_path))
    assert "These are the best 2 of 3 regions" in words(tmp_path, "<h3>Ranking")
    assert source(tmp_path).count('"plot":') == 2
    assert [path.name for path in tmp_path.glob("results/figures/*/boxplots/*")] == ["Amygdala.png"]
