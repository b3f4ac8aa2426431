import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from graysift.outliers.inference.significance import (
    BayesFactorNull,
    Null,
    StepDown,
    benjamini_hochberg,
    raw_ranks,
)


def plain_step_down(null):
    """Westfall-Young min-p on (p, -standardised) pairs; the observed labelling is the last."""
    pairs = []
    for row in null:
        finite = row[np.isfinite(row)]
        standardised = np.round((row - finite.mean()) / (finite.std() or 1), 7)
        pairs.append([((row >= t).sum(), -z) for t, z in zip(row, standardised, strict=True)])
    order = sorted(range(len(null)), key=lambda region: pairs[region][-1])
    adjusted, so_far = np.empty(len(null)), 0
    for place, region in enumerate(order):
        least = [min(each) for each in zip(*(pairs[r] for r in order[place:]), strict=True)]
        so_far = max(so_far, np.mean([pair <= pairs[region][-1] for pair in least]))
        adjusted[region] = so_far
    return adjusted


@pytest.mark.parametrize("whole", [True, False])
@given(st.integers(0, 10**6), st.sampled_from([0, 1, 9]), st.integers(1, 40), st.booleans())
def test_step_down_equals_its_definition_however_the_regions_are_fed(
    whole, seed, digits, at_once, related
):
    rng = np.random.default_rng(seed)
    null = np.round(rng.normal(size=(40, 100)) + related * rng.normal(size=100), digits)
    null[:5, -1] = np.round(null[:5, -1] + 2, digits)
    null[7], null[8] = null[6], 1
    null[9, :3], null[10, -1] = np.inf, null[10].min()
    step_down = StepDown(40, 99)
    blurred = null * (1 + 1e-15 * rng.integers(-2, 3, null.shape))
    for first in range(0, 40, at_once):
        chunk = Null(blurred[first : first + at_once], 99, whole)
        rows = null[first : first + at_once]
        np.testing.assert_allclose(chunk.p(chunk.observed), (rows >= rows[:, -1:]).mean(axis=1))
        step_down.add(first, chunk)
    np.testing.assert_allclose(step_down.adjusted_p(), plain_step_down(null))


def test_regions_whose_bayes_factors_are_always_high_do_not_hide_a_true_one():
    """As within strata, where the people who never swap labels add the same to every labelling."""
    rng = np.random.default_rng(0)
    null = rng.normal(-1, 1, (2000, 200))
    null[:100] = rng.normal(25, 6, (100, 200))
    null[-1] = np.append(rng.normal(-3, 2.5, 199), 9)
    step_down = StepDown(2000, 199)
    step_down.add(0, BayesFactorNull(null, 199))
    assert step_down.adjusted_p()[-1] <= 0.01


def test_p_counts_ties_and_zero_scales_against_the_region():
    null = Null(np.array([[0.1 + 0.2, 0.2, np.inf, 0.3], [1, 2, 3, np.nan]]), 3)
    p = null.p(np.array([[0.3, 1], [0.30001, 1], [-5, 1], [np.nan, 1]]))
    np.testing.assert_array_equal(p[:, 0], [3 / 4, 2 / 4, 1, np.nan])
    assert np.isnan(p[:, 1]).all()


def test_ties_in_p_go_by_the_raw_statistic_only_at_the_smallest_p():
    narrow, wide = np.arange(10.0), 10 * np.arange(10.0) ** 2
    null = Null(np.array([narrow, wide]), 9)
    assert null.ranks(np.array([100, 700])).tolist() == [2, 1]
    assert null.ranks(np.array([7.9, 500])).tolist() == [1, 2]
    assert null.ranks(np.array([np.nan, -1])).tolist() == [2, 1]


def test_raw_ranks_put_undefined_last_and_keep_ties_in_order():
    assert raw_ranks(np.array([np.nan, 0.3, 0.1 + 0.2, 5, -1])).tolist() == [5, 2, 3, 1, 4]


def test_q_is_scipys():
    p = np.round(np.random.default_rng(0).random(50) ** 3, 2)
    q = benjamini_hochberg(np.append(np.nan, p))
    assert np.isnan(q[0])
    assert q[1:] == pytest.approx(stats.false_discovery_control(p))
