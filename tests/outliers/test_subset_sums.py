import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from graysift.outliers import subset_sums
from graysift.outliers.patterns import hypotheses

KINDS = [(np.int16, np.int32, 64), (np.int32, np.int64, 2**16)]


@pytest.mark.parametrize(("narrow", "wide", "unit"), KINDS)
@given(st.integers(1, 230), st.sampled_from([1, 2, 7, 48, 49, 200]), st.integers(0, 99))
def test_they_are_a_matrix_product(narrow, wide, unit, people, labellings, seed):
    rng, width = np.random.default_rng(seed), 64 // np.dtype(narrow).itemsize
    tables = (rng.normal(size=(2, 3, 9, width)) * unit).astype(narrow)
    start = (rng.normal(size=(4, width)) * 5 * unit).astype(wide)
    choice, rows = rng.integers(3, size=4), rng.integers(9, size=(4, people)).astype(np.uint16)
    chosen = rng.random((2, labellings, people)) < rng.random()
    terms = tables[:, choice[:, None], rows].astype(int)
    expected = logsumexp((start[:, None] + np.einsum("plk,prkh->rlh", chosen, terms)) / unit, -1)
    picked = np.array([subset_sums.picks(part) for part in chosen])
    found = subset_sums.log_sum_exp(start, tables, choice, rows, picked, unit)
    np.testing.assert_allclose(found, expected, atol=2e-5)
    assert (subset_sums.totals(start, tables[0], choice, rows) == start + terms[0].sum(1)).all()


@given(st.integers(3, 10**6), st.integers(3, 10**6))
def test_a_patterns_terms_are_whole_and_cannot_overflow(affected, reference):
    effects = hypotheses.effects(affected, reference)
    log_ratio = hypotheses.terms(*effects, affected / (affected + reference))[0]
    whole = log_ratio * hypotheses.units(log_ratio)
    assert (whole == np.rint(whole)).all()
    assert (
        np.abs(whole).max(axis=0).min() >= 32
        and np.abs(whole).max() * subset_sums.PEOPLE_AT_ONCE < 2**15
    )
