"""Against lcmm, flexmix and trajeR on paquid; a printed PROC TRAJ run; and a real wide table."""

import json

import numpy as np
import pandas as pd
import pytest

from graysift import InputError, fit_trajectories

MODELS = {
    "normal": {},
    "random_intercept": {"random_intercept": True},
    "cnorm": {"limits": (None, 30)},
    "cnorm_0_30": {"limits": (0, 30)},
}
KEYS = [
    f"{score}/{model}/{groups}"
    for score, models in (("IST", list(MODELS)[:2]), ("MMSE", MODELS))
    for model in models
    for groups in (1, 2, 3, 4)
]


@pytest.fixture(scope="module")
def reference(shared_data):
    return json.loads((shared_data / "trajectories" / "reference.json").read_text())


@pytest.fixture(scope="module")
def paquid(shared_data):
    visits = pd.read_csv(shared_data / "trajectories" / "paquid.csv")
    return visits.assign(decades=(visits["age"] - 65) / 10)


@pytest.mark.parametrize("key", KEYS)
def test_paquid_from_five_seeds(paquid, reference, key):
    assert set(KEYS) == set(reference["paquid"])
    expected = reference["paquid"][key]
    score, model, groups = key.split("/")
    options = {"score": score, "groups": int(groups), "threads": 1, **MODELS[model]}
    for seed in range(5):
        fit = fit_trajectories(paquid, subject="ID", time="decades", seed=seed, **options)
        assert fit.log_likelihood == pytest.approx(expected["log_likelihood"], abs=0.01)

    assert fit.bic == pytest.approx(expected["bic"], abs=0.01)
    assert len(fit.assignments) == expected["subjects"]
    assert fit.sigma == pytest.approx(expected["sigma"], abs=1e-3)
    assert fit.intercept_sd == pytest.approx(expected["intercept_sd"], abs=1e-3)
    np.testing.assert_allclose(fit.groups["share"], expected["shares"], atol=1e-3)
    curves = fit.coefficients.query("part == 'trajectory'")
    np.testing.assert_allclose(curves["estimate"], np.ravel(expected["coefficients"]), atol=1e-3)
    if "hlme_standard_errors" in expected:
        np.testing.assert_allclose(curves["se"], np.ravel(expected["hlme_standard_errors"]), 0.02)


def test_two_scores_of_paquid_reach_flexmix_from_five_seeds(paquid):
    """flexmix 2.3, with a `FLXMRglmfix(varFix = TRUE)` for each score and 20 starts."""
    both = paquid.dropna(subset=["IST", "BVRT"])
    for seed in range(5):
        fit = fit_trajectories(both, subject="ID", time="age", scores=["IST", "BVRT"], seed=seed)
        assert -0.001 < fit.log_likelihood - -9781.860 < 0.03
    assert len(fit.visits) == 1908


@pytest.fixture(scope="module")
def proc_traj_example(shared_data):
    table = pd.read_csv(shared_data / "trajectories" / "proctraj_taj_simulate.csv")
    waves = range(1, 13)
    return lambda degree: fit_trajectories(
        table,
        subject="ID",
        time=[f"T{wave}" for wave in waves],
        score=[f"_{wave}" for wave in waves],
        degree=degree,
        limits=(600, 1000),
        membership=["SMOKER", "CARBS"],
    )


def test_the_printed_proc_traj_run(proc_traj_example, reference):
    printed = reference["sas_proc_traj"]["printed"]
    fit = proc_traj_example([2, 1, 1])
    estimates = np.hstack([*printed["beta"], *printed["gamma"][1:], printed["sigma"]])
    errors = np.hstack([*printed["beta_se"], *printed["gamma_se"][1:], printed["sigma_se"]])
    np.testing.assert_allclose(fit.coefficients["estimate"], estimates, atol=2e-4)
    np.testing.assert_allclose(fit.coefficients["se"], errors, rtol=0.002)
    np.testing.assert_allclose(100 * fit.groups["share"], printed["shares_pct"], atol=0.01)
    assert -fit.bic / 2 == pytest.approx(printed["bic_subjects"], abs=0.05)
    assert -fit.aic / 2 == pytest.approx(printed["aic"], abs=0.05)


def test_degrees_go_to_groups_from_lowest_to_highest(proc_traj_example):
    fit = proc_traj_example([1, 1, 2])
    assert list(fit.groups["degree"]) == [1, 1, 2]
    assert fit.groups["start"].is_monotonic_increasing
    assert any("`degree: [2, 1, 1]`" in note for note in fit.notes)


@pytest.fixture(scope="module")
def dlbs(shared_data):
    table = pd.read_csv(shared_data / "dlbs" / "participants.tsv", sep="\t")
    ages, scores = ([f"{stem}_W{wave}" for wave in (1, 2, 3)] for stem in ("AgeCog", "MMSE"))
    return lambda time=ages, **options: fit_trajectories(
        table, subject="participant_id", time=time, score=scores, limits=(None, 30), **options
    )


def test_dlbs_runs_as_it_stands(dlbs):
    fit = dlbs()
    assert len(fit.assignments) == 463
    assert fit.left_out["reason"].str.startswith("person").sum() == 1
    assert fit.curves["high"].max() <= 30
    assert not fit.groups["adequate"].any()
    assert any("not well separated" in note for note in fit.notes)


def test_a_curve_that_can_run_off_past_the_ceiling_does_not_make_the_seed_matter(dlbs):
    fits = [dlbs(groups=2, degree=1, align="first_visit", seed=seed) for seed in range(5)]
    assert np.ptp([fit.log_likelihood for fit in fits]) < 1e-6
    assert any("runs off" in note for fit in fits for note in fit.notes)
    with pytest.raises(InputError, match="stay at a limit"):
        dlbs(time=[1, 2, 3], groups=3, degree=2)
