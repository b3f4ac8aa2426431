"""Quick versions of benchmarks.verdicts and benchmarks.reference, on the public cohorts."""

import pytest

from benchmarks import reference, verdicts
from benchmarks.cohorts import COHORTS, fcon1000


@pytest.fixture(scope="module", params=COHORTS)
def cohort(request, shared_data):
    return COHORTS[request.param](shared_data)


def test_verdicts_and_intervals(cohort):
    rates = verdicts.rates(cohort, False, "down", studies=40, seed=0)
    alike, subsets = rates.iloc[:7], rates.loc[["a fifth by 2 SD", "a tenth by 3 SD"]]
    assert alike["rejects"].max() <= 0.07
    assert subsets["rejects"].min() >= 0.8
    assert subsets["whole group"].max() <= 0.05
    assert rates.loc["all by 1.2 SD", "whole group"] >= 0.8
    assert rates.loc["SD times 1.5", "subset"] <= 0.1
    assert rates[[*verdicts.ESTIMATES, "band"]].min().min() >= 0.9


def test_older_cases_do_not_shrink_the_effect(cohort):
    found = verdicts.older_cases(cohort, bend=0, studies=40, seed=0)
    assert found["older by"] > 1.4
    assert found["mean difference"] == pytest.approx(1, abs=0.05)
    assert found["difference"] >= 0.9


def test_one_in_a_hundred_held_out_deviations_is_extreme(shared_data):
    found = reference.calibration(fcon1000(shared_data), reference.FITTED, splits=4, seed=0)
    assert 0.7 <= found["beyond 2.58"].mean() <= 1.3
