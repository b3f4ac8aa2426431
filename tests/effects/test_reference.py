import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from graysift import InputError, fit_reference
from graysift.outliers.reference.design import Curve, Design
from graysift.outliers.reference.fits import fit_regions
from graysift.outliers.reference.trend import BLOCK_VARIANCES, CURVE_VARIANCES, FLAT

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def beyond(z, limit=2.58):
    return (np.abs(np.ravel(z)) > limit).mean()


def test_the_fit_is_the_mixed_model_written_out(healthy):
    values, covariates, sites = healthy(60, regions=1)
    rows = Design(covariates, sites).rows(covariates, sites, 60)
    y, same_site = (
        values.to_numpy()[:, 0] - values["r0"].median(),
        rows.block[:, None] == rows.block,
    )

    def covariance(gamma, rho):
        random = gamma * same_site + rho * rows.curved @ rows.curved.T
        return np.eye(60) + random + FLAT * rows.straight @ rows.straight.T

    def misfit(gamma, rho):
        squares = y @ np.linalg.solve(covariance(gamma, rho), y)
        prior = np.log(gamma / 0.7) ** 2
        return 57 * np.log(squares) + np.linalg.slogdet(covariance(gamma, rho))[1] + prior

    grid = [(gamma, rho) for gamma in BLOCK_VARIANCES for rho in CURVE_VARIANCES]
    whole = covariance(*min(grid, key=lambda each: misfit(*each)))
    [(_, _, _, errors)] = fit_regions(values.to_numpy(), rows)
    for person in range(0, 60, 7):
        rest = np.arange(60) != person
        weights = np.linalg.solve(whole[np.ix_(rest, rest)], whole[rest, person])
        variance = whole[person, person] - weights @ whole[rest, person]
        assert errors.error[person, 0] == pytest.approx(y[person] - weights @ y[rest], abs=1e-5)
        assert errors.stretch[person, 0] == pytest.approx(variance, rel=1e-5)


def test_without_covariates_an_error_is_students_t():
    values = np.random.default_rng(0).normal(size=(8, 1))
    [(fit, _, _, own)] = fit_regions(values, Design(None, None).rows(None, None, 8))
    new = fit.errors(np.array([[2.5]]), Design(None, None).rows(None, None, 1))

    def expected(value, others):
        n = len(others)
        t = (value - others.mean()) / (others.std(ddof=1) * np.sqrt(1 + 1 / n))
        return pytest.approx(stats.norm.ppf(stats.t.cdf(t, n - 1)), abs=0.02)

    assert new.studentised().item() == expected(2.5, values)
    assert own.studentised()[0, 0] == expected(values[0, 0], values[1:])


def test_a_curve_goes_on_straight_beyond_the_reference():
    curved = Curve(np.linspace(20, 60, 50)).terms(np.array([0.0, 10, 20, 60, 80, 100]))[1]
    np.testing.assert_allclose(np.diff(curved.reshape(2, 3, -1), n=2, axis=1), 0, atol=1e-10)


def test_deviations_are_calibrated_at_every_age_and_site(healthy):
    norms = fit_reference(*healthy(300))
    values, covariates, sites = healthy(2000, seed=1, prefix="new")
    z = norms.deviations(values, covariates, sites)
    assert 0.007 < beyond(z) < 0.013
    assert (
        z.stack().groupby(level=0).mean().groupby(covariates["age"] // 10).mean().abs().max() < 0.1
    )
    assert (z**2).mean(axis=1).groupby(sites).mean().between(0.75, 1.25).all()


def test_both_tails_of_a_skewed_region_are_calibrated():
    values = pd.DataFrame(np.random.default_rng(0).lognormal(0, 0.5, (1200, 100)))
    z = fit_reference(values[:200]).deviations(values[200:]).to_numpy()
    assert 0.002 < (z < -2.58).mean() < 0.008
    assert 0.002 < (z > 2.58).mean() < 0.008


def test_a_small_reference_and_its_own_people_are_calibrated():
    rng = np.random.default_rng(0)
    values, age = pd.DataFrame(rng.normal(size=(112, 1000))), pd.DataFrame(rng.normal(size=112))
    z = fit_reference(values[:12], age[:12], as_given=True).deviations(values, age)
    assert 0.035 < beyond(z[12:], 1.96) < 0.065
    assert 0.035 < beyond(z[:12], 1.96) < 0.065


def test_a_new_person_with_a_reference_persons_id_is_new(healthy):
    values, covariates, sites = healthy(40)
    norms = fit_reference(values, covariates, sites)
    same_ids = healthy(40, seed=1)
    expected = norms.deviations(*healthy(40, seed=1, prefix="new"))
    np.testing.assert_allclose(norms.deviations(*same_ids), expected)


@pytest.mark.parametrize("failure", [30, 1e4])
def test_a_failed_scan_in_the_reference_stands_out_and_hides_nobody(healthy, failure):
    values, covariates, sites = healthy(100)
    clean = fit_reference(values, covariates, sites).deviations(values, covariates, sites)
    values.iloc[0] += failure
    z = fit_reference(values, covariates, sites, as_given=True).deviations(
        values, covariates, sites
    )
    assert (z.iloc[0] > 5).all()
    assert np.polyfit(np.ravel(clean[1:]), np.ravel(z[1:]), 1)[0] > 0.85


def test_a_missing_cell_leaves_the_person_out_of_that_region_alone(healthy):
    values, covariates, sites = healthy(80, regions=3)
    new = healthy(20, regions=3, seed=1, prefix="new")
    gaps = values.assign(r0=values["r0"].iloc[1:], r2=7.0)
    z = fit_reference(gaps, covariates, sites).deviations(*new)
    whole = fit_reference(values, covariates, sites).deviations(*new)
    without = fit_reference(values[1:], covariates, sites).deviations(*new)
    np.testing.assert_allclose(z["r1"], whole["r1"], atol=1e-6)
    np.testing.assert_allclose(z["r0"], without["r0"], atol=0.02)  # Its knots differ a little.
    assert z["r2"].isna().all()


@given(seed=st.integers(0, 1000), scale=st.sampled_from([1e-6, 1, 1e6]))
def test_order_and_unit_do_not_matter(seed, scale):
    rng = np.random.default_rng(seed)
    values = pd.DataFrame(rng.normal(5, 1, (30, 2))).mask(rng.random((30, 2)) < 0.1)
    age, sites = pd.DataFrame(rng.normal(size=30)), pd.Series(rng.integers(2, size=30))
    z = fit_reference(values, age, sites).deviations(values, age, sites)
    other = values.sample(frac=1, random_state=seed) * scale
    again = fit_reference(other, age[::-1], sites).deviations(other[[1, 0]], age, sites[::-1])
    assert again.index.equals(other.index)
    pd.testing.assert_frame_equal(again.sort_index(), z, atol=1e-6, check_index_type=False)


def test_whoever_is_unlike_the_reference_is_listed(healthy):
    norms = fit_reference(*healthy(200))
    values, covariates, sites = healthy(4, seed=1, prefix="new")
    covariates["age"], sites.iloc[2] = [50, 95, 50, np.nan], "elsewhere"
    assert norms.outside(covariates, sites).to_numpy().tolist() == [
        ["new-0001", "age", 95, "above the reference group's range"],
        ["new-0002", "site", "elsewhere", "not in the reference group"],
    ]
    z = norms.deviations(values, covariates, sites)
    assert z.notna().all(axis=1).tolist() == [True, True, True, False]


def test_what_cannot_be_judged_is_refused(healthy):
    values, covariates, sites = healthy(60)
    norms = fit_reference(values, covariates, sites)
    two_sites = sites.isin(["site0", "site1"])
    for message, call in {
        "sex = 'male'": lambda: norms.deviations(values, covariates.replace("M", "male"), sites),
        "site = 'site": lambda: fit_reference(values[two_sites], blocks=sites).deviations(
            values, blocks=sites
        ),
        "lacking: r0": lambda: norms.deviations(values.iloc[:, 1:], covariates, sites),
        "fitted with `sex`": lambda: norms.deviations(values, covariates[["age"]], sites),
        "fitted with blocks": lambda: norms.deviations(values, covariates),
        "fitted without age": lambda: fit_reference(values).deviations(values, covariates),
        "was a number": lambda: norms.deviations(values, covariates.assign(age="old"), sites),
        "needs 3 people": lambda: fit_reference(values[:2]),
        "pandas DataFrame": lambda: fit_reference(values.to_numpy()),
    }.items():
        with pytest.raises(InputError, match=message):
            call()
