"""The parts of the search, against plain transcriptions and planted truths."""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from graysift.outliers.inference.permutations import Permutations
from graysift.outliers.patterns import hypotheses
from graysift.outliers.patterns.background import Background, centre_and_scale, filled
from graysift.outliers.patterns.candidates import CandidateFamily, families
from graysift.outliers.patterns.evidence import Arm, ArmEvidence, permutation_p

ARM = Arm((1,), sign=1)


def correlated(people, regions, seed=0):
    rng = np.random.default_rng(seed)
    z = 0.8 * rng.normal(size=(people, 1)) + 0.6 * rng.normal(size=(people, regions))
    return z.astype(np.float32)


def test_the_statistic_is_the_bayes_factor_of_the_labels():
    rows = hypotheses.rows_of(np.random.default_rng(0).normal(size=(40, 1)))
    codes, strata = np.repeat([0, 1, 0, 1], [15, 5, 5, 15]), np.arange(40) // 20
    found = ArmEvidence(ARM, [CandidateFamily(rows)], codes, strata)
    r = np.exp(hypotheses.terms(*hypotheses.effects(20, 20), 0.5)[0][rows[:, 0]])
    f = np.repeat([0.25, 0.75], 20)[:, None]
    chance_of_label = np.where(codes[:, None], f * r, 1 - f) / (1 - f + f * r)
    expected = (chance_of_label / np.where(codes[:, None], f, 1 - f)).prod(axis=0).mean()
    assert found.log_evidence == pytest.approx(np.log(expected), abs=1e-4)


def test_p_is_that_of_every_possible_labelling():
    z, strata = correlated(10, 4), np.zeros(10, dtype=int)
    z[6:, :2] += 1
    candidates = list(families(z, either_way=False))

    def evidence(cases):
        return ArmEvidence(ARM, candidates, np.isin(range(10), cases).astype(int), strata)

    observed = evidence((7, 8, 9))
    null = np.array([evidence(cases).log_evidence for cases in combinations(range(10), 3)])
    with ThreadPoolExecutor(1) as pool:
        p = permutation_p([observed], Permutations(strata, 9999, 0), pool, rough=False)
    assert p == pytest.approx(np.mean(null >= observed.log_evidence - 1e-5), abs=0.012)


def test_the_likelihood_ratio_is_students():
    u = np.linspace(0, 3, 7)[:, None]
    scale = np.sqrt(7 / 8)
    expected = stats.t.pdf(u, 8, 3, 1.25 * scale) / stats.t.pdf(u, 8, 0, scale)
    np.testing.assert_allclose(hypotheses.likelihood_ratio(u, np.array([3])), expected)


@given(st.integers(0, 1000), st.floats(-3, 8))
def test_a_higher_score_never_has_a_lower_probability(seed, shift):
    scores = np.random.default_rng(seed).normal(size=50) + shift * (np.arange(50) < 10)
    probability = hypotheses.membership(np.sort(scores))[1]
    assert (np.diff(probability) >= -1e-12).all()
    assert 0 <= probability.min() <= probability.max() <= 1


def test_the_scale_is_numpys_with_missing_cells():
    values = np.random.default_rng(0).normal(size=(31, 3))
    values[:7, 1] = np.nan
    low, median, high = np.nanquantile(values, [0.15, 0.5, 0.85], axis=0)
    np.testing.assert_allclose(centre_and_scale(values), [median, (high - low) / 2.073])


def test_drawn_cells_vary_as_real_ones_do_and_expected_ones_are_close():
    z = correlated(2000, 12)
    gaps = z.copy()
    gaps[:600, :2] = np.nan
    expected, drawn = filled(gaps, np.random.default_rng(0))
    np.testing.assert_allclose(np.cov(drawn[:600, :3].T), np.cov(z[:, :3].T), atol=0.2)
    assert (expected - z)[:600, :2].std() < 0.68
    assert (drawn[600:] == z[600:]).all()


@given(st.integers(4, 30), st.integers(2, 40), st.integers(0, 100))
def test_the_precision_is_sound_even_with_repeated_regions(people, regions, seed):
    z = correlated(people, regions, seed)
    strengths = np.linalg.eigvalsh(Background.of(np.hstack([z, z])).precision)
    assert 0 < strengths.min() <= strengths.max() < 21
