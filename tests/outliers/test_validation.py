"""Quick, seeded versions of the calibration and detection benchmarks."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from benchmarks import aomic, calibration, detection


@pytest.fixture(scope="module")
def rates():
    """Each scenario at 40 people, where the test is least exact; 4,000 regions in all for each."""
    return pd.concat(
        {
            name: calibration.error_rates(scenario, 40, 40, studies=100, permutations=99, seed=1)
            for name, scenario in calibration.SCENARIOS.items()
        }
    )


@pytest.mark.parametrize("name", calibration.SCENARIOS)
def test_a_region_with_no_difference_is_seldom_significant(rates, name):
    assert rates.loc[name, "rejected"].max() <= 0.075


def test_a_study_with_no_difference_seldom_has_a_finding(rates):
    """One scenario has too few studies to tell 8% from 5%, so they are pooled."""
    by_method = rates["family_wise"].groupby(level=1).agg(["mean", "size"]).query("size >= 10")
    assert (by_method["mean"] <= calibration.most_family_wise(100 * by_method["size"])).all()


def test_a_needless_covariate_does_not_push_out_a_true_one():
    found = calibration.error_rates(calibration.with_a_needless_covariate, 40, 60, 300, 59, seed=2)
    assert found["rejected"].max() <= 0.061  # Picking terms by their score tests gives 6.4%.


def test_the_check_fails_when_age_is_ignored():
    def unadjusted(*size):
        return calibration.older_cases(*size)._replace(covariates=None)

    assert calibration.error_rates(unadjusted, 40, 40, 10, 99)["rejected"].max() > 0.2


def test_a_biobank_does_not_magnify_what_the_models_miss():
    found = calibration.error_rates(calibration.many_covariates, 40_000, 200, 3, permutations=19)
    assert found["rejected"].max() <= 0.08


def test_random_splits_of_real_volumes(shared_data):
    splits = partial(calibration.random_split, volumes=aomic.volumes(shared_data))
    found = calibration.error_rates(splits, 206, 84, studies=150, permutations=99)
    assert found["rejected"].max() <= calibration.MOST_REJECTED


def test_skewed_regions_do_not_crowd_the_top():
    shares = calibration.skewed_share_of_top(studies=25, permutations=499)
    # It is 0 in most normal regions, and rightly ranks those last; see docs/validation.md.
    shares = shares.drop("modified_z")
    assert (shares["rank"] <= np.where(shares.index == "os", 0.2, 0.15)).all()
    assert shares["rank_raw"]["os"] > 0.4


def test_mixture_is_never_far_behind_the_best_method():
    scores = detection.summary(detection.raw_auc(detection.scenario(50)))["mixture"]
    assert scores["mean AUC"] >= 0.85
    assert scores["worst shortfall"] <= 0.03


def test_mixture_is_best_for_three_groups():
    assert detection.raw_auc(detection.scenario(4, sizes=(20, 20, 20))).mean().idxmax() == "mixture"


@pytest.mark.parametrize(("sign", "most"), [(-1, 0.6), (1, 1)])
def test_fewer_planted_regions_are_missed(shared_data, sign, most):
    found = detection.found_in_top_ten(aomic.volumes(shared_data), sign, studies=25)
    assert detection.miss_ratio(found) <= most
