import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from graysift.outliers.patterns.two_samples import fisher_p, mann_whitney_p


@given(st.integers(2, 30), st.integers(2, 400), st.sampled_from([0, 9]), st.integers(0, 99))
def test_mann_whitney_is_scipys(m, n, decimals, seed):
    rng = np.random.default_rng(seed)
    x, y = (rng.normal(shift, 2, size).round(decimals) for shift, size in ((seed % 7, m), (0, n)))
    if np.ptp(np.r_[x, y]):
        assert mann_whitney_p(x, y) == pytest.approx(stats.mannwhitneyu(x, y).pvalue, rel=1e-6)


@given(st.lists(st.integers(0, 300), min_size=4, max_size=4))
def test_fisher_is_scipys(cells):
    counts = np.reshape(cells, (2, 2)) + np.eye(2, dtype=int)
    assert fisher_p(counts, 0) == pytest.approx(stats.fisher_exact(counts).pvalue, rel=1e-6)


def test_fisher_by_draws_is_near_every_tables_p():
    counts = np.array([[6, 1, 2], [4, 8, 9]])
    tables = stats.multivariate_hypergeom(counts.sum(axis=0), 9)
    chances = tables.pmf([(a, b, 9 - a - b) for a in range(10) for b in range(10 - a)])
    exact = chances[chances <= tables.pmf(counts[0]) * (1 + 1e-9)].sum()
    assert fisher_p(counts, 0) == pytest.approx(exact, abs=3 * np.sqrt(exact / 9999))
