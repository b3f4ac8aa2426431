import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graysift import InputError
from graysift.outliers.adjustment import covariates as adjustment
from graysift.outliers.adjustment.covariates import adjust, adjuster
from graysift.outliers.adjustment.exchange import strata
from graysift.outliers.adjustment.regression import Regression, residuals
from graysift.outliers.inference.permutations import Permutations


def cohort(seed, people=120):
    rng = np.random.default_rng(seed)
    codes = np.arange(people) % 2
    age, sex = rng.normal(70 + 4 * codes, 8).round(), rng.choice(["F", "M"], people)
    site = pd.Series(rng.choice(["a", "b", "c"], people), name="site")
    return rng, codes, pd.DataFrame({"age": age, "sex": sex}), site


@given(st.integers(0, 999))
def test_adjusting_is_least_squares_on_those_with_a_value(seed):
    rng, _, covariates, site = cohort(seed)
    age = covariates["age"].to_numpy()
    values = rng.normal(size=(120, 5)) - 0.1 * age[:, None]
    values[rng.random(values.shape) < 0.05] = np.nan
    design = np.column_stack([age, age**2, covariates["sex"] == "F", pd.get_dummies(site)])
    for raw, adjusted in zip(values.T, adjust(values, covariates, site).T, strict=True):
        known = ~np.isnan(raw)
        fitted = design @ np.linalg.lstsq(design[known], raw[known], rcond=None)[0]
        np.testing.assert_allclose(adjusted, raw - fitted + raw[known].mean(), atol=1e-7)


@given(st.integers(0, 999), st.integers(0, 3))
def test_residuals_and_leverage_are_those_of_weighted_least_squares(seed, width):
    rng = np.random.default_rng(seed)
    targets, terms = rng.normal(size=(40, 3)), rng.normal(size=(40, width))
    block, weights = rng.choice([0, 2, 3, 7], 40), rng.uniform(0.1, 2, 40)
    design = np.column_stack([terms, pd.get_dummies(block)])
    hat = design @ np.linalg.solve(design.T * weights @ design, design.T * weights)
    left = residuals(targets, terms, block, weights)
    np.testing.assert_allclose(left, targets - hat @ targets, atol=1e-10)
    regression = Regression(terms, block, weights)
    np.testing.assert_allclose(regression.leverage(), np.diag(hat)[regression.order])


def test_one_regression_serves_every_chunk_of_regions(monkeypatch):
    """A biobank has more chunks as well as more people, so one for each would be quadratic."""
    rng, _, covariates, site = cohort(0)
    values = rng.normal(size=(120, 30))
    whole, made = adjust(values, covariates, site), []
    monkeypatch.setattr(adjustment, "Regression", lambda *a: made.append(a) or Regression(*a))
    monkeypatch.setattr(adjustment, "CELLS_AT_ONCE", 1)
    in_chunks = map(adjuster(covariates, site, 120), np.split(values, 3, axis=1))
    np.testing.assert_allclose(np.hstack(list(in_chunks)), whole, atol=1e-13)
    assert len(made) == 1


def test_a_cell_is_missing_where_adjusting_leaves_nothing_of_it():
    values = np.array(
        [[1, 1, np.nan, 4], [5, 6, 7, np.nan], [3, np.nan, np.nan, np.nan], [9, 8, np.nan, 2]]
    )
    given_values = values.copy()
    adjusted = adjust(values, None, pd.Series(["a", "b", "a", "b"]))
    expected = np.full((4, 4), np.nan)
    expected[:, 0], expected[[1, 3], 1] = [3.5, 2.5, 5.5, 6.5], [6, 8]
    np.testing.assert_allclose(adjusted, expected)
    np.testing.assert_array_equal(values, given_values)


@pytest.mark.parametrize("people", [2**16, 2**16 + 2])
def test_labels_stay_within_strata_in_a_cohort_of_any_size(people):
    codes = np.arange(people) % 2
    (labels,) = Permutations(np.arange(people) // 2, 31, seed=0).labellings(codes)
    assert (labels.reshape(31, -1, 2).sum(axis=2) == 1).all()
    assert 0 < labels[:, -1].sum() < 31


def test_a_repeated_or_constant_covariate_changes_nothing():
    rng, _, covariates, _ = cohort(0)
    values, more = rng.normal(size=(120, 3)), covariates.assign(months=covariates.age * 12, one=1)
    np.testing.assert_allclose(adjust(values, more, None), adjust(values, covariates, None))


@given(st.integers(0, 999))
def test_strata_lie_within_sites_whatever_the_order_of_rows(seed):
    rng, codes, covariates, site = cohort(seed)
    found, order = strata(codes, covariates, site), rng.permutation(120)
    assert (site.groupby(found).nunique() == 1).all()
    assert np.bincount(found).max() < 24
    again = strata(codes[order], covariates.iloc[order], site.iloc[order])
    assert (np.equal.outer(again, again) == np.equal.outer(found[order], found[order])).all()


def test_what_determines_the_group_is_named():
    _, codes, covariates, _ = cohort(0)
    with pytest.raises(InputError, match=r"cannot be tested.*by the covariate `age`, so"):
        strata(codes, covariates.assign(age=covariates.age + 60 * codes), None)
    with pytest.raises(InputError, match=r"cannot be tested.*by the block `scanner`, so"):
        strata(codes, covariates, pd.Series(codes, name="scanner"))
