import os
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from graysift import compiling
from graysift.outliers.family import MethodSettings
from graysift.outliers.methods import valid_methods
from graysift.outliers.published import kernel
from graysift.outliers.published.lanes import LANES
from graysift.outliers.published.order_statistics import top_sum_moments
from graysift.outliers.statistics import panels
from tests.outliers import published

UNITS = [(1, 0), (0.1, 0), (1e-9, 0), (1e7 / 3, 0), (0.1, 1e5), (-1e-3 / 7, 0.3)]
FLIPPED = {"up": "down", "down": "up", "both": "both"}


def published_settings(directions, **options):
    return MethodSettings(valid_methods(len(directions))[1:], tuple(directions), **options)


def region_statistics(values, codes, settings):
    found = [panel.observed() for panel in panels(values, codes, settings)]
    return found[0] if found else np.nan


def transcribed(values, codes, settings):
    """Statistics (methods × regions) and signed counts (methods × compared groups × regions)."""
    found = []
    for column in values.T:
        exact = (
            [Fraction(v) for v in column.tolist()] if column.dtype.kind == "i" else column.tolist()
        )
        x, *ys = (
            [v for v, c in zip(exact, codes, strict=True) if c == g] for g in np.unique(codes)
        )
        options = settings.directions, settings.fence, int(settings.copa_percentile)
        found.append([published.statistic(method, x, ys, *options) for method in settings.methods])
    statistics = np.array([[value for value, _ in row] for row in found], dtype=float).T
    counts = np.array([[counts for _, counts in row] for row in found]).transpose(1, 2, 0)
    undefined = np.isinf(statistics)
    return np.where(undefined, np.nan, statistics), counts * ~undefined[:, None]


@pytest.mark.parametrize(
    ("sizes", "directions", "options"),
    [
        ((9, 14), ["up"], {}),
        ((12, 5), ["down"], {"fence": 1.5, "copa_percentile": 75}),
        ((3, 3), ["both"], {"copa_percentile": 100}),
        ((13, 11), ["both"], {"fence": 0}),
        ((9, 6, 11), ["up", "down"], {}),
        ((5, 8, 3, 7), ["both", "down", "both"], {"fence": 1.5}),
    ],
)
@pytest.mark.parametrize("tied", [False, True])
def test_statistics_and_outliers_equal_their_formulas_in_any_unit(sizes, directions, options, tied):
    rng = np.random.default_rng(sizes)
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    values = rng.standard_t(3, (len(codes), 19)) * np.linspace(0.5, 4, 19)
    values = np.round(values).astype(int) if tied else values
    values[0] += np.ptp(values, axis=0) == 0
    settings = published_settings(directions, **options)
    expected, expected_counts = transcribed(values, codes, settings)
    for unit, offset in UNITS[:-1]:
        (panel,) = panels(values * unit + float(offset), codes, settings)
        statistics = panel.observed()
        counts = panel.families[0].counts() * ~np.isnan(statistics)[:, None]
        np.testing.assert_allclose(statistics, expected, rtol=1e-7, atol=1e-7)
        if offset == 0 or "both" not in directions:
            np.testing.assert_array_equal(counts[:, 1:], expected_counts)

    unit, offset = UNITS[-1]
    mirrored = published_settings([FLIPPED[direction] for direction in directions], **options)
    statistics = region_statistics(values * unit + offset, codes, mirrored)
    np.testing.assert_allclose(statistics, expected, rtol=1e-7, atol=1e-7)


@given(
    st.lists(st.lists(st.integers(-4, 4), min_size=3, max_size=9), min_size=2, max_size=3),
    st.sampled_from(["up", "down", "both"]),
    st.sampled_from(UNITS[:-1]),
)
def test_small_whole_numbers(groups, direction, change):
    values = np.concatenate(groups)[:, None]
    codes = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    settings = published_settings([direction] * (len(groups) - 1))
    expected = transcribed(values, codes, settings)[0] if np.ptp(values) else np.nan
    statistics = region_statistics(values * change[0] + float(change[1]), codes, settings)
    np.testing.assert_allclose(statistics, expected, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("people", [47, 1201])
@pytest.mark.parametrize(
    "directions", [["up"], ["both"], ["down", "both"], ["up"] * 3, ["down"] * 5, ["up", "down"] * 3]
)
def test_relabelled_statistics_are_those_of_the_relabelled_people(directions, people):
    rng = np.random.default_rng(1)
    codes = np.arange(people) % (len(directions) + 1)
    values = np.round(rng.lognormal(size=(people, 5)), 1)
    settings = MethodSettings(valid_methods(len(directions)), tuple(directions))
    labels = rng.permuted(np.tile(codes, (LANES, 1)), axis=1).astype(np.int8)
    null = np.zeros((len(settings.methods), 5, 2 * LANES))
    (panel,) = panels(values, codes, settings)
    panel.observed()
    for family in panel.families:
        family.relabelled(labels, null, panel.regions, LANES)
    expected = np.stack([region_statistics(values, row, settings) for row in labels], axis=2)
    np.testing.assert_allclose(null[1:, :, LANES:], expected[1:], rtol=1e-12, atol=1e-13)
    np.testing.assert_allclose(null[0, :, LANES:], expected[0], rtol=1e-4, atol=1e-4)


def test_a_wild_value_costs_no_precision():
    rng = np.random.default_rng(2)
    codes = np.repeat([0, 1], 15)
    values = rng.integers(-50, 50, (30, 2))
    values[20, 0], values[3, 1] = 10**11, -(10**11)
    settings = published_settings(["both"])
    statistics = region_statistics(values.astype(float), codes, settings)
    np.testing.assert_allclose(statistics, transcribed(values, codes, settings)[0], rtol=1e-7)


def test_t_and_f_are_scipys():
    values = np.random.default_rng(3).normal(size=(3000, 4))
    codes = np.arange(3000) % 3
    f = region_statistics(values, codes, MethodSettings(("f",), ("up", "down")))[0]
    np.testing.assert_allclose(f, stats.f_oneway(*(values[codes == g] for g in range(3))).statistic)
    t = region_statistics(values, codes // 2, MethodSettings(("t",), ("up",)))[0]
    np.testing.assert_allclose(t, stats.ttest_ind(values[codes == 2], values[codes < 2]).statistic)


@pytest.mark.parametrize("n", [3, 4, 20, 103, 20_000])
def test_most_constants_match_a_fine_quadrature(n):
    mean, sd = top_sum_moments(n)
    for k in {1, 2, n // 2, n - 2, n - 1, n}:
        np.testing.assert_allclose(
            [mean[k - 1], sd[k - 1]], published.top_sum_moments(k, n), rtol=1e-8
        )


def test_most_constants_for_three_values_have_their_closed_form():
    mean, sd = top_sum_moments(3)
    assert mean[0] == pytest.approx(1.5 / np.sqrt(np.pi), rel=1e-8)
    assert sd[0] ** 2 == pytest.approx(1 + np.sqrt(3) / (2 * np.pi) - 2.25 / np.pi, rel=1e-8)


def test_an_edit_to_a_formula_reaches_the_cached_kernel(tmp_path):
    def cache_files(sources):
        def function():
            pass

        return compiling.kernel(function, sources)._cache._impl.filename_base

    catalogue, *others = kernel.SOURCES
    assert catalogue.name == "catalogue.py"
    assert cache_files(kernel.SOURCES).split("_")[-1][:8] in kernel.evaluate.__qualname__
    (tmp_path / "catalogue.py").write_bytes(catalogue.read_bytes() + b"# edited")
    assert cache_files([tmp_path / "catalogue.py", *others]) != cache_files(kernel.SOURCES)


@pytest.mark.parametrize("wild", [1e3, -1e6, 1e12])
@pytest.mark.parametrize("person", [0, 20])
def test_one_wild_value_costs_no_precision(wild, person):
    values, codes = np.random.default_rng(0).normal(size=(30, 3)), np.arange(30) // 15
    values[person, 0], settings = wild, published_settings(["up"])
    expected = transcribed(values, codes, settings)[0]
    np.testing.assert_allclose(
        region_statistics(values, codes, settings), expected, rtol=1e-9, atol=1e-9
    )


def test_the_first_ranking_says_what_it_waits_for_and_the_next_need_not(tmp_path):
    script = (
        "from graysift import rank_regions; from graysift.simulation.planted import example;"
        "rank_regions(*example(seed=0), reference='control', directions={'mci': 'down'},"
        "methods=['mixture'], permutations=0);"
        "import sys; print('numba.np.arraymath' in sys.modules)"
    )
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "capture_output": True}
    first, second = (subprocess.run([sys.executable, "-c", script], **options) for _ in range(2))
    assert first.stderr.count(b"is compiling its statistics") == 1 and not second.stderr
    assert (first.stdout, second.stdout) == (b"True\n", b"False\n")  # the compiler's libraries
