"""`find_patterns` on synthetic studies with a planted truth."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import colormaps
from scipy import stats

from graysift import InputError, find_patterns, load_patterns
from graysift.outliers.patterns import background
from graysift.report.pictures import Picture
from graysift.simulation.planted import example

PLANTED = {f"region_{number}" for number in range(4)}
AFFECTED = set(range(148, 160))
SITES = pd.Series(np.resize(list("abcd"), 160), name="site")
AGE = pd.DataFrame({"age": np.random.default_rng(5).uniform(50, 90, 160)})


def find(values, groups, **more):
    usual = {"reference": "control", "directions": {"mci": "down"}, "permutations": 499}
    return find_patterns(values, groups, **usual | more)


def regions_of(found, pattern=1):
    return set(found.regions.query(f"pattern == {pattern} and chance > 0.5")["region"])


def people_of(found, pattern=1):
    return set(found.people.query(f"pattern == {pattern} and probability > 0.5")["participant_id"])


@pytest.fixture(scope="module")
def found():
    return find(*example())


def test_it_names_the_planted_regions_and_people(found):
    assert (regions_of(found), people_of(found)) == (PLANTED, AFFECTED)
    assert found.patterns[["n_people", "verdict", "finding"]].values.tolist() == [
        [12, "subset", True]
    ]
    assert (len(found.regions), len(found.people)) == (30, 160)
    values, _ = example()
    z = (values - values[:80].mean()) / values[:80].std()
    shifts = found.regions.set_index("region")["shift"]
    np.testing.assert_allclose(shifts[values.columns], -z[148:].mean(), atol=0.2)


def test_it_shows_itself(found):
    assert "Pattern 1" in repr(found)
    assert "<table" in found._repr_html_()
    pixels = found.plot().findobj(Picture)[1].pixels[..., None, :3].astype(int)
    scale = colormaps["RdBu_r"](np.arange(256), bytes=True)[:, :3]
    cases = np.linspace(-3.5, 3.5, 256)[np.abs(pixels - scale).sum(axis=-1).argmin(axis=-1)]
    assert cases.shape == (4, 80)
    assert cases[:, -12:].mean() < -2 < cases[:, :-12].mean() - 1.5
    with pytest.raises(InputError, match="no pattern 2"):
        found.plot(2)


def test_results_depend_on_neither_threads_nor_order_nor_unit(found):
    values, groups = example()
    again = find(1024 * values.sample(frac=1, random_state=0), groups, threads=3)
    pd.testing.assert_frame_equal(again.patterns, found.patterns)
    pd.testing.assert_frame_equal(again.people, found.people)


def test_the_best_candidate_is_listed_whatever_its_p():
    found = find(*example(shift=0))
    assert found.p > 0.05
    assert found.patterns[["finding"]].values.tolist() == [[False]]
    assert found.patterns["verdict"].isna().all()
    assert np.isnan(find(*example(), permutations=0).p)


def test_a_shift_of_everyone_is_no_subset():
    values, groups = example(shift=0)
    values.iloc[80:, :4] -= 0.4
    assert find(values, groups).patterns["verdict"].tolist() == ["whole group"]


def test_regions_that_go_the_other_way_are_no_finding():
    for seed in range(3):
        values, groups = example(seed, shift=0)
        values.iloc[:, 1] = 0.9 * values.iloc[:, 0] + 0.3 * values.iloc[:, 1]
        values.iloc[80:, 0] += 1  # Its twin is now lower than it predicts.
        assert find(values, groups).p > 0.05


def test_both_finds_either_side_and_regions_that_go_opposite_ways():
    values, groups = example(shift=-2.5)
    values.iloc[148:, 4] -= 1.25
    found = find(values, groups, directions={"mci": "both"})
    assert found.patterns["direction"].tolist() == ["up"]
    assert regions_of(found) == PLANTED | {"region_4"}
    assert found.regions.set_index("region").loc["region_4", "shift"] < -1.5


def test_each_group_gets_its_own_pattern_and_a_shared_one_is_given_once():
    values, groups = example(shift=3)
    others, _ = example(seed=1, shift=-3)
    groups = pd.concat([groups, pd.Series("ad", range(160, 240))])
    both = pd.concat([values, others[80:]], ignore_index=True)
    found = find(both, groups, directions={"mci": "both", "ad": "both"})
    assert sorted(found.patterns[["group", "direction"]].values.tolist()) == [
        ["ad", "up"],
        ["mci", "down"],
    ]
    both.iloc[-12:, :4] -= 3
    (row,) = find(both, groups, directions={"mci": "down", "ad": "down"}).patterns.itertuples()
    assert {row.group, row.also_in} == {"mci", "ad"}


def test_two_single_regions_in_different_people_are_not_taken_for_one_pattern():
    values, groups = example(shift=0)
    values.iloc[80:100, 0] -= 1.5
    values.iloc[95:115, 1] -= 1.5
    found = find(values, groups)
    each = sorted(sorted(regions_of(found, number)) for number in found.patterns["pattern"])
    assert each == [["region_0"], ["region_1"]]


def test_covariates_blocks_gaps_and_repeated_regions():
    values, groups = example(shift=2.5)
    values = values.add(SITES.map(dict(zip("abcd", [0, 1, -1, 2], strict=True))), axis=0)
    values.iloc[:, :9] = values.iloc[:, :9].sub(AGE["age"] / 20, axis=0)
    values = values.assign(copy=values["region_0"], constant=1.0)
    values = values.mask(np.random.default_rng(0).random(values.shape) < 0.04)
    with pytest.warns(UserWarning, match="1 of 32 regions"):
        found = find(values, groups, covariates=AGE, blocks=SITES)
    assert PLANTED | {"copy"} <= regions_of(found)
    assert len(regions_of(found)) <= 6
    assert len(people_of(found) ^ AFFECTED) <= 2
    assert found.patterns[["holds", "follows_site"]].values.tolist() == [[True, False]]
    scores = found.people.set_index("participant_id")["score"].sort_index()
    assert abs(scores[:148].corr(AGE["age"])) < 0.1
    assert scores[:148].groupby(SITES).mean().abs().max() < 0.3


def test_gaps_in_one_group_alone_make_no_finding():
    p = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        values = pd.DataFrame(rng.standard_t(4, (160, 6)))
        values.iloc[:65, :3] = np.nan
        p.append(find(values, example()[1], permutations=99).p)
    assert np.median(p) > 0.2


def test_a_pattern_of_flagged_scans_is_no_finding():
    flagged = pd.Series(np.arange(160) >= 148)
    found = find(*example(), flagged=flagged)
    best = found.patterns.iloc[0]
    assert best.p_fwer <= 0.05 < best.p_fwer_unflagged
    assert (best.finding, best.follows_quality) == (False, True)
    assert "poor scans" in repr(found)
    assert find(*example(), flagged=pd.Series(np.arange(160) % 40 == 0)).patterns["finding"].all()


def test_a_pattern_at_one_site_follows_it_and_does_not_hold_elsewhere():
    sites = SITES.mask(SITES.index >= 148, "a")
    best = find(*example(shift=3), blocks=sites).patterns.iloc[0]
    assert (best.finding, best.follows_site, best.holds) == (True, True, False)


def test_traits_have_scipys_tests_and_holms_correction():
    has = np.arange(160) >= 148
    traits = AGE.assign(memory=AGE["age"] - 30 * has, e4=np.where(has | (SITES == "a"), "y", "n"))
    table = find(*example(), traits=traits).traits.set_index("trait")
    expected = [
        stats.mannwhitneyu(traits[c][148:], traits[c][80:148]).pvalue for c in ("age", "memory")
    ]
    expected.append(stats.fisher_exact([[12, 0], [17, 51]]).pvalue)
    np.testing.assert_allclose(table["p"], expected)
    assert table["p_corrected"].min() == pytest.approx(3 * min(expected))
    assert table.loc["e4", ["level", "its_people", "the_rest"]].tolist() == ["y", 1, 0.25]


def test_the_saved_file_scores_as_the_manual_says(tmp_path):
    values, groups = example()
    covariates = AGE.assign(sex=np.resize(["F", "F", "M"], 160))
    found = find(values, groups, covariates=covariates, blocks=SITES, permutations=0)
    found.save(tmp_path / "patterns.json")
    saved = json.loads((tmp_path / "patterns.json").read_text())
    (recipe,), (new, _) = saved["patterns"], example(seed=1)
    scales, age = pd.DataFrame(saved["regions"]), saved["covariates"]["age"]
    z = ((new - scales.loc["centre"]) / scales.loc["scale"]).clip(-5, 5)
    x = (AGE["age"] - age["centre"]) / age["scale"]
    by_hand = (
        recipe["constant"]
        + z @ pd.Series(recipe["weights"])
        + np.polyval([*recipe["slopes"]["age"][::-1], 0], x)
        + covariates["sex"].map(recipe["categories"]["sex"])
        + SITES.map(recipe["blocks"])
    )
    scores = load_patterns(tmp_path / "patterns.json").score(
        new.iloc[::-1, ::-1], covariates, SITES
    )
    np.testing.assert_allclose(scores[1].sort_index(), by_hand)
    assert len(set(scores[1].nlargest(12).index) & AFFECTED) >= 10


def test_another_scanner_is_scored_against_its_own_reference(found):
    new, groups = example(seed=1)
    with pytest.raises(InputError, match="same unit"):
        found.score(1000 * new)
    scores = found.score(1000 * new, reference=groups == "control")[1]
    assert scores.corr(found.score(new)[1]) > 0.97
    assert scores[:80].median() == pytest.approx(0)
    with pytest.warns(UserWarning, match="no block"):
        assert found.score(new, blocks=SITES)[1].groupby(SITES).median().abs().max() < 1e-9
    with pytest.raises(InputError, match="most of pattern 1"):
        found.score(new.iloc[:, 3:])
    with pytest.raises(InputError, match="found with none"):
        found.score(new, AGE)


def test_a_cohort_of_other_ages_is_not_scored_by_extrapolation():
    found = find(*example(), covariates=20 + AGE / 20, permutations=0)
    assert people_of(found) == AFFECTED  # and not the 31 of a looser pattern
    new, groups = example(seed=1)
    new.iloc[:, :4] = new.iloc[:, :4].sub(AGE["age"] / 50, axis=0) + 1.4
    scores = found.score(new, AGE, reference=groups == "control")[1]
    assert abs(scores[:148].corr(AGE["age"])) < 0.15
    assert scores[148:].mean() > 2.5
    with pytest.warns(UserWarning, match="160 of 160 people lie well outside"):
        assert found.score(example(seed=1)[0], AGE)[1][:80].std() < 1.5


@pytest.mark.parametrize("text", ["pattern\tregion", "[]", '{"format": "other"}'])
def test_another_file_is_refused(tmp_path, text):
    (tmp_path / "x.json").write_text(text)
    with pytest.raises(InputError, match=r"x\.json: this is not a file of patterns"):
        load_patterns(tmp_path / "x.json")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda values: values.iloc[:, :1], "two regions"),
        (lambda values: values.iloc[76:84], "12 people"),
        (lambda values: pd.DataFrame(np.tile(values, 70)), "limit of 2,000 regions"),
        (lambda values: values.assign(note="x"), "not numeric"),
    ],
)
def test_what_cannot_be_searched_is_refused(change, message):
    values, groups = example()
    with pytest.raises(InputError, match=message):
        find(change(values), groups, as_given=True)


def awkward_study(seed):
    """Small or lopsided groups, ties, copies, wild values, gaps, huge effects and tiny blocks."""
    rng = np.random.default_rng(seed)
    sizes = rng.choice([3, 9, 40], rng.integers(2, 4))
    groups = pd.Series(np.repeat(np.arange(len(sizes)), sizes))
    values = pd.DataFrame(rng.standard_t(3, (len(groups), rng.choice([2, 3, 12, 70]))))
    values.iloc[-rng.integers(1, len(groups)) :, : rng.integers(1, 9)] += rng.choice([0, 3, -50])
    spoilers = [
        lambda: values.round(0).clip(0, 1),
        lambda: values.apply(lambda _: values[0]),
        lambda: values.mask(rng.random(values.shape) < 0.3),
        lambda: values.mask(rng.random(values.shape) < 0.02, 1e12),
        lambda: values * 1e-20,
        lambda: values,
    ]
    tables = {
        "covariates": pd.DataFrame({"x": rng.random(len(groups)), "y": groups.index % 3 == 0}),
        "blocks": pd.Series(groups.index % rng.choice([2, 3, 7])),
        "flagged": pd.Series(rng.random(len(groups)) < 0.2),
    }
    chosen = {name: table for name, table in tables.items() if rng.random() < 0.4}
    directions = {code: str(rng.choice(["up", "down", "both"])) for code in range(1, len(sizes))}
    return spoilers[seed % 6](), groups, chosen | {"directions": directions}


@pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")
@given(st.integers(0, 10_000))
@settings(max_examples=15)
def test_an_awkward_study_gets_a_sound_result_or_a_reason(seed):
    values, groups, arguments = awkward_study(seed)
    try:
        found = find(values, groups, reference=0, permutations=99, as_given=True, **arguments)
    except InputError as error:
        assert re.search("needs|cannot be tested", str(error))
        return
    assert found.patterns["p_fwer"].between(0.01, 1).all()
    assert found.people["probability"].between(0, 1).all()
    assert np.isfinite(found.people["score"]).all()


def test_a_search_in_parts_is_the_search_of_the_whole(monkeypatch):
    volumes, groups = example(seed=0)
    options = {"reference": "control", "directions": {"mci": "down"}, "permutations": 500}
    whole = find_patterns(volumes, groups, **options)
    monkeypatch.setattr(background, "CELLS_AT_ONCE", 700)
    parts = find_patterns(volumes, groups, **options)
    pd.testing.assert_frame_equal(parts.patterns, whole.patterns, atol=1e-4)
    pd.testing.assert_frame_equal(
        *(each.people.sort_values("participant_id", ignore_index=True) for each in (parts, whole)),
        atol=1e-3,
    )
