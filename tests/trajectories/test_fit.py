"""The fit against a plain transcription, a planted truth, and its own invariances."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import entropy, norm

from graysift import fit_trajectories
from graysift.trajectories import cohort
from tests.trajectories.oracle import COLUMNS, Transcription, synthetic_visits, with_fluency


def fit(visits, **options):
    return fit_trajectories(visits, **COLUMNS | {"starts": 15} | options)


LIMITS = {"memory": (16, 29)}
CASES = {
    "normal": {},
    "degrees": {"degree": [2, 0, 1], "membership": ["sex"]},
    "censored": {"groups": 2, "degree": 1, "limits": LIMITS, "membership": ["sex", "school"]},
    "intercept": {"groups": 2, "degree": 1, "random_intercept": True, "membership": ["school"]},
    "everything": {
        "score": None,
        "scores": ["fluency", "memory"],
        "groups": 2,
        "degree": {"memory": [0, 1], "fluency": 1},
        "limits": LIMITS,
        "random_intercept": True,
        "membership": ["sex"],
    },
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    options = CASES[request.param]
    limits = options.get("limits", {})
    visits = synthetic_visits(80, intercept_sd=2.0 * ("random_intercept" in options))
    visits["memory"] = visits["memory"].clip(*limits.get("memory", ()))
    if "scores" in options:
        visits = with_fluency(visits, intercept_sd=4.0)
    result = fit(visits, **options)
    plain = Transcription(result, visits, limits)
    return result, plain, *plain.gradient_and_covariance()


def test_likelihood_and_posteriors_equal_the_transcription(case):
    result, plain, _, _ = case
    estimates = result.coefficients["estimate"].to_numpy()
    assert result.log_likelihood == pytest.approx(plain.log_likelihood(estimates), abs=1e-6)
    assert result.bic == pytest.approx(-2 * result.log_likelihood + len(estimates) * np.log(80))
    posterior = softmax(plain.joint(estimates), axis=1)
    columns = [f"posterior_{name}" for name in result.names]
    np.testing.assert_allclose(result.assignments[columns], posterior, atol=1e-8)
    assert list(result.assignments["group"]) == [result.names[g] for g in posterior.argmax(axis=1)]
    doubt = entropy(posterior, axis=1, base=len(columns)).mean()
    assert result.entropy == pytest.approx(1 - doubt)

    for group, row in result.groups.iterrows():
        mean = posterior[posterior.argmax(axis=1) == group, group].mean()
        assert row["mean_posterior"] == pytest.approx(mean)
        odds = (mean / (1 - mean)) / (row["share"] / (1 - row["share"]))
        assert row["odds_correct"] == pytest.approx(odds)


def test_it_is_a_maximum_with_the_transcriptions_standard_errors(case):
    result, plain, gradient, covariance = case
    table = result.coefficients
    np.testing.assert_allclose(gradient * table["se"], 0, atol=1e-3)
    np.testing.assert_allclose(table["se"], np.sqrt(np.diag(covariance)), rtol=2e-3)
    np.testing.assert_allclose(table["p"], 2 * norm.sf(table["z"].abs()))

    def shares(estimates):
        return np.exp(plain.log_priors(estimates)).mean(axis=0)

    at = table["estimate"].to_numpy()
    slopes = np.array([shares(at + move) - shares(at) for move in 1e-6 * np.eye(len(at))]) / 1e-6
    np.testing.assert_allclose(result.groups["share"], shares(at))
    expected = np.sqrt(np.diag(slopes.T @ covariance @ slopes))
    np.testing.assert_allclose(result.groups["share_se"], expected, rtol=2e-3)


def test_curves_and_bands_are_those_of_the_observed_score(case):
    result, plain, _, covariance = case
    table = result.coefficients
    for (score, name), curve in result.curves.groupby(["score", "group"]):
        own, suffix = plain.rows["trajectory", score, name], f"_{score}" * (len(result.scores) > 1)
        sd = np.linalg.norm(table["estimate"][plain.rows["spread", score, ""]])
        noise = sd * norm.ppf((np.arange(20_000) + 0.5) / 20_000)
        members = result.assignments.query("group == @name")["participant_id"]
        visits = result.visits.dropna(subset=f"score{suffix}")
        times = visits["time"][visits["participant_id"].isin(members)]
        assert (curve["time"].min(), curve["time"].max()) == (times.min(), times.max())
        ends = curve.iloc[[0, -1]]
        x = ends["time"].to_numpy()[:, None] ** np.arange(len(own))
        se = np.sqrt(np.diag(x @ covariance[np.ix_(own, own)] @ x.T))
        for column, z in (("fitted", 0), ("low", -1.96), ("high", 1.96)):
            latent = x @ table["estimate"].to_numpy()[own] + z * se
            expected = np.clip(latent[:, None] + noise, *plain.limits[score]).mean(axis=1)
            np.testing.assert_allclose(ends[column], expected, atol=5e-3)
        row = result.groups.set_index("group").loc[name]
        course = np.cumsum([row[f"start{suffix}"], row[f"change{suffix}"]])
        np.testing.assert_allclose(course, ends["fitted"])


VISITS = synthetic_visits(300, seed=1)


@pytest.fixture(scope="module")
def usual():
    return fit(VISITS)


def test_planted_groups_are_found(usual):
    truth = VISITS.groupby("id")["truth"].first().map(dict(enumerate(["low", "middle", "high"])))
    assert (usual.assignments.set_index("participant_id")["group"] == truth).mean() > 0.9
    assert usual.groups["adequate"].all()
    assert usual.notes == []


def test_a_small_group_that_differs_only_in_shape_is_found():
    curves = [[20.0, 0.0], [26.0, 0.0], [31.0, -2.5]]
    visits = synthetic_visits(1000, seed=2, curves=curves, shares=[0.49, 0.49, 0.02])
    result = fit(visits, degree=1, order_by="change", names=["falling", "a", "b"])
    assert result.coefficients["estimate"][1] == pytest.approx(-2.5, abs=0.4)
    assert result.groups["change"].is_monotonic_increasing
    assert any(note.startswith("Group falling is small") for note in result.notes)


@given(st.integers(0, 2**31), st.floats(-3000, 3000), st.floats(-2, 4))
def test_row_order_and_the_unit_of_time_change_nothing(usual, seed, shift, log_scale):
    moved = VISITS.sample(frac=1, random_state=seed)
    moved["years"] = (moved["years"] + shift) * 10**log_scale
    result = fit(moved)
    assert result.log_likelihood == pytest.approx(usual.log_likelihood, abs=1e-6)
    pd.testing.assert_frame_equal(result.assignments, usual.assignments, atol=1e-5)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_unit_of_the_score_changes_nothing(usual, unit):
    result = fit(VISITS.assign(memory=VISITS["memory"] * unit))
    assert result.sigma == pytest.approx(usual.sigma * unit, rel=1e-5)
    pd.testing.assert_frame_equal(result.assignments, usual.assignments, atol=1e-5)


def test_threads_and_shuffling_give_identical_numbers():
    visits = synthetic_visits(5000)
    one, three = fit(visits, threads=1, starts=40), fit(visits[::-1], threads=3, starts=40)
    for table in ("assignments", "coefficients", "models", "curves"):
        pd.testing.assert_frame_equal(getattr(one, table), getattr(three, table), check_exact=True)


@pytest.mark.parametrize("intercept", [False, True])
def test_blocks_of_people_add_up_to_the_whole(monkeypatch, intercept):
    options = {"limits": (None, 31), "random_intercept": intercept}
    visits = synthetic_visits(intercept_sd=1.0)
    visits["memory"] = visits["memory"].clip(upper=31)
    whole = fit(visits, membership=["sex"], starts=2, **options)
    monkeypatch.setattr(cohort, "BLOCK_PEOPLE", 7)
    parts = fit(visits, membership=["sex"], starts=2, **options)
    pd.testing.assert_frame_equal(parts.coefficients, whole.coefficients, rtol=1e-4)
    pd.testing.assert_frame_equal(parts.groups, whole.groups, rtol=1e-4)


def test_comparing_changes_no_fit_and_names_a_better_number(usual):
    result = fit(VISITS, groups=2, compare=[3, 1, 2])
    assert list(result.models["groups"]) == [1, 2, 3]
    assert list(result.models["chosen"]) == [False, True, False]
    assert result.models["bic"][2] == usual.bic
    assert result.log_likelihood == fit(VISITS, groups=2).log_likelihood
    assert any("3 groups is clearly better" in note for note in result.notes)


def test_a_compared_model_that_fails_gets_a_reason():
    result = fit(synthetic_visits(12), groups=2, degree=1, compare=[13])
    assert "12 people" in result.models["reason"][1]
    assert np.isnan(result.models["bic"][1])
    assert any("13 groups could not be fitted" in note for note in result.notes)


def test_one_group_is_least_squares():
    result = fit(VISITS, groups=1, degree=3)
    expected = np.polyfit(VISITS["years"], VISITS["memory"], 3)[::-1]
    np.testing.assert_allclose(result.coefficients["estimate"][:4], expected, atol=1e-5)


def test_notes_on_one_start_an_undeclared_ceiling_and_a_needless_intercept():
    assert any("only one start" in note for note in fit(VISITS, starts=1).notes)
    clipped = VISITS.assign(memory=VISITS["memory"].clip(upper=29))
    assert any("ceiling" in note for note in fit(clipped).notes)
    assert not any("ceiling" in note for note in fit(clipped, limits=(None, 29)).notes)
    centred = VISITS["memory"] - VISITS.groupby("id")["memory"].transform("mean")
    result = fit(VISITS.assign(memory=centred), groups=1, random_intercept=True)
    assert result.intercept_sd < 1e-4
    assert any("adds nothing" in note for note in result.notes)
