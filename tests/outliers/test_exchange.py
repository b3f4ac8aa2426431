import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graysift import InputError
from graysift.outliers.adjustment.covariates import adjust, strata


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
