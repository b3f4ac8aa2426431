"""The maps, against nilearn, the regions' statistics and TFCE's definition."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nilearn.image import smooth_img
from nilearn.mass_univariate import permuted_ols
from scipy import ndimage, stats

from graysift import rank_regions
from graysift.outliers.inference.permutations import Permutations
from graysift.voxels import inference, statistics
from graysift.voxels.enhancement import Lattice, Weighting
from tests.voxels.phantoms import AFFINE, SHAPE, Phantoms, cube


def tfce_by_levels(heights, floor, extent_power):
    """∫ extent^E · h² dh, level by level."""
    enhanced, levels = np.zeros(heights.shape), np.unique(heights[heights > floor]).astype(float)
    for below, level in zip([0, *levels], levels, strict=False):
        numbers, _ = ndimage.label(heights >= level)
        extent = np.bincount(numbers.ravel())[numbers] * (numbers > 0)
        enhanced += extent**extent_power * (level**3 - below**3) / 3
    return enhanced


@given(st.integers(0, 10**6), st.sampled_from([0.5, 1]), st.floats(0.1, 4))
def test_enhancement_is_the_integral_over_voxels_that_share_faces(seed, extent_power, floor):
    rng = np.random.default_rng(seed)
    mask = rng.random((5, 4, 6)) < 0.8
    heights = (rng.normal(1, 1, mask.shape).round(1) * mask).astype(np.float32)
    floor = np.float32(floor)
    voxels, tfce = Lattice(mask).enhance(heights[mask], Weighting(floor, extent_power))
    expected = tfce_by_levels(heights, floor, extent_power)[mask]
    assert voxels.tolist() == np.flatnonzero(expected).tolist()
    np.testing.assert_allclose(tfce, expected[voxels], rtol=1e-5)


def test_the_smoothed_t_map_equals_nilearns(tmp_path):
    phantoms = Phantoms.of(25).plant(slice(1, None, 2), 1)
    paths = phantoms.save(tmp_path)
    smoothed = np.array([smooth_img(path, 6).get_fdata().ravel() for path in paths.values()])
    patient = (phantoms.groups == "mci").to_numpy(float)[:, None]
    expected = permuted_ols(patient, smoothed, n_perm=0, verbose=0)["t"].reshape(SHAPE)
    for way, sign in (("up", 1), ("down", -1), ("both", 1)):
        found = phantoms.rank(paths, directions={"mci": way}, smoothing=6, permutations=0)
        np.testing.assert_allclose(found.statistic["t"].get_fdata(), sign * expected, atol=1e-4)


@pytest.mark.parametrize("directions", [{"mci": "down"}, {"mci": "both", "ad": "up"}])
def test_each_voxel_has_the_statistics_of_a_region(tmp_path, monkeypatch, directions):
    monkeypatch.setattr(statistics, "VOXELS_AT_ONCE", 500)
    phantoms = Phantoms.of(47, ("control", *directions)).plant(slice(1, 20, 6), -3)
    rng, ids = np.random.default_rng(1), phantoms.groups.index
    age, site = rng.uniform(60, 80, 47), rng.choice(["a", "b"], 47)
    phantoms.gray += (0.004 * age + 0.05 * (site == "a"))[:, None, None, None]
    arguments = {
        "reference": "control",
        "directions": directions,
        "covariates": pd.DataFrame({"age": age}, ids),
        "blocks": pd.Series(site, ids),
        "where": pd.Series(age < 79, ids),
        "permutations": 0,
    }
    found = phantoms.rank(phantoms.save(tmp_path), **arguments)
    some = phantoms.table().iloc[:, ::7]
    regions = rank_regions(some, phantoms.groups, methods=list(found.statistic), **arguments)
    expected = regions.table.pivot(index="region", columns="method", values="statistic")
    for method, image in found.statistic.items():
        # The mixture rounds to 1/64 SD, and single precision can carry a value over a step.
        tolerance = 0.05 if method == "mixture" else 1e-4
        np.testing.assert_allclose(image.get_fdata().ravel()[::7], expected[method], atol=tolerance)


def test_p_counts_the_regions_permutations_whose_maximum_reaches_the_voxel(tmp_path, monkeypatch):
    """With 3 + 4 people the observed labelling comes up again, and must tie."""
    monkeypatch.setattr(inference, "MOST_LABELLINGS_AT_ONCE", 16)
    phantoms = Phantoms.of(7).plant(slice(1, None, 2), -8)
    corner = np.zeros(SHAPE, np.uint8)
    corner[3:7, 3:7, 3:6] = 1
    arguments = {"directions": {"mci": "both"}, "methods": "t", "permutations": 70, "seed": 3}
    mask = nib.Nifti1Image(corner, AFFINE)
    found = phantoms.rank(phantoms.save(tmp_path), mask=mask, **arguments)

    def enhanced(codes):
        gray = phantoms.gray[:, 3:7, 3:7, 3:6].astype(float)
        t = stats.ttest_ind(gray[codes == 1], gray[codes == 0]).statistic
        return tfce_by_levels(t, 1, 0.5) + tfce_by_levels(-t, 1, 0.5)

    codes = np.arange(7) % 2
    labellings = np.vstack([*Permutations(np.zeros(7, int), 70, 3).labellings(codes)])
    assert (labellings == codes).all(axis=1).any()
    maxima = np.array([enhanced(labels).max() for labels in labellings])
    expected = np.ones(SHAPE)
    expected[3:7, 3:7, 3:6] = (1 + (maxima >= enhanced(codes)[..., None]).sum(axis=-1)) / 71
    np.testing.assert_allclose(found.p_fwer["t"].get_fdata(), expected)


def test_the_height_of_f_is_the_z_with_the_same_tail(tmp_path):
    phantoms = Phantoms.of(60, ("control", "mci", "ad"))
    lone_voxels = nib.Nifti1Image((np.indices(SHAPE).sum(axis=0) % 2).astype(np.uint8), AFFINE)
    arguments = {"directions": {"mci": "down", "ad": "down"}, "methods": "f", "permutations": 0}
    found = phantoms.rank(phantoms.save(tmp_path), mask=lone_voxels, **arguments)
    z = stats.norm.isf(stats.f.sf(found.statistic["f"].get_fdata(), 2, 57))
    heights = np.cbrt(3 * found.tfce["f"].get_fdata())
    np.testing.assert_allclose(heights[z > 1.1], z[z > 1.1], atol=0.06)


def test_skewed_voxels_at_the_edge_do_not_own_the_maximum(tmp_path):
    """At the edge few people have any gray matter, which looks like a subset under any labels."""
    phantoms = Phantoms.of(60).plant(slice(1, 24, 2), 2.5)
    rare = np.random.default_rng(2).random((60, 2, *SHAPE[1:])) < 0.2
    phantoms.gray[:, :2] = 0.1 + 0.02 * phantoms.gray[:, :2] + 0.5 * rare
    found = phantoms.rank(phantoms.save(tmp_path), directions={"mci": "up"}, methods="mixture")
    assert np.median(found.statistic["mixture"].get_fdata()[:2]) > 3
    significant = found.p_fwer["mixture"].get_fdata() <= 0.05
    assert significant[cube()].mean() > 0.8
    assert not significant[:2].any()


def test_a_site_with_a_wider_spread_does_not_own_the_maximum(tmp_path):
    """Most patients are from a site whose values are skewed downwards in a slab."""
    phantoms = Phantoms.of(200).plant(slice(1, 40, 2), 2.6)
    rng = np.random.default_rng(4)
    site = rng.random(200) < np.where(phantoms.groups == "mci", 0.8, 0.2)
    phantoms.gray[site, :3] -= 0.15 * rng.exponential(size=(site.sum(), 3, *SHAPE[1:]))
    arguments = {"blocks": pd.Series(site, phantoms.groups.index), "methods": "mixture"}
    found = phantoms.rank(phantoms.save(tmp_path), directions={"mci": "both"}, **arguments)
    significant = found.p_fwer["mixture"].get_fdata() <= 0.05
    assert significant[cube()].mean() > 0.7
    assert not significant[:3].any()


def test_age_is_not_taken_for_a_difference(tmp_path):
    phantoms = Phantoms.of(80)
    age = np.random.default_rng(3).normal(70 + 6 * (phantoms.groups == "mci"), 6)
    phantoms.plant(slice(None), -0.4 * (age - 70)[:, None, None, None])
    paths = phantoms.save(tmp_path)
    assert (phantoms.rank(paths).tests["p_fwer"] <= 0.05).all()
    adjusted = phantoms.rank(paths, covariates=pd.DataFrame({"age": age}, phantoms.groups.index))
    assert adjusted.clusters.empty


def test_results_depend_on_neither_threads_nor_order(tmp_path, monkeypatch):
    monkeypatch.setattr(statistics, "VOXELS_AT_ONCE", 300)
    phantoms = Phantoms.of(30).plant(slice(1, 20, 2), -3)
    paths = phantoms.save(tmp_path)
    one = phantoms.rank(paths, threads=1)
    other = phantoms.rank(dict(reversed(paths.items())), threads=3)
    for method in ("mixture", "t"):
        for name in ("statistic", "tfce", "p_fwer"):
            maps = (getattr(each, name)[method].dataobj for each in (one, other))
            np.testing.assert_array_equal(*maps)
    assert len(one.clusters)
    pd.testing.assert_frame_equal(one.clusters, other.clusters)
