import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graysift.imaging import summing
from graysift.imaging.atlases import Atlas, Region, load_atlas
from graysift.imaging.parcels import Parcel
from graysift.imaging.placement import place_by_affine
from graysift.imaging.reading import Grid, Voxels
from graysift.imaging.sources import AtlasSource
from tests.imaging.oracle import save

SHAPES = st.tuples(*[st.integers(1, 13)] * 3)


def random_atlas(shape, rng):
    """Three regions that overlap, with whole and partial voxels; and the same as volumes."""
    dense = rng.choice(np.float32([0, 0, 0.1, 0.5, 0.7, 1]), (3, *shape))
    dense[:, -1, -1, -1] = 1
    parcels = [Parcel(np.array(each.nonzero(), np.int16), each[each > 0]) for each in dense]
    regions = [Region("a", n, str(n), "", None, each.size / 1000) for n, each in enumerate(parcels)]
    return Atlas(Grid(shape, np.eye(4)), regions, parcels), dense


@pytest.mark.parametrize("kind", summing.KINDS)
@given(SHAPES, st.integers(0, 99))
def test_stored_voxels_sum_as_their_values_do(kind, shape, seed):
    rng = np.random.default_rng(seed)
    atlas, dense = random_atlas(shape, rng)
    stored = rng.integers(-(2**15), 2**15, shape).astype(kind)
    voxels, values = Voxels(stored.ravel("F"), 0.003, 100.0), stored.astype(float) * 0.003 + 100
    found = place_by_affine(atlas, atlas.grid).sums(voxels)
    np.testing.assert_allclose(found, (dense * values).sum(axis=(1, 2, 3)), rtol=1e-6, atol=1e-4)
    assert summing.total(voxels) == pytest.approx(values.sum(), rel=1e-6)


@given(SHAPES, st.integers(0, 99))
def test_a_voxel_goes_to_its_likeliest_region_or_else_the_first(shape, seed):
    atlas, dense = random_atlas(shape, np.random.default_rng(seed))
    assert np.array_equal(atlas.winners, np.where(dense.max(0) >= 0.25, dense.argmax(0), -1))


def test_an_atlas_is_read_as_it_now_is_also_where_its_regions_reach_the_edges(tmp_path):
    for seed in range(3):
        codes = np.random.default_rng(seed).choice([0, 4, 4, 4, 300], (5, 4, 3))
        save(tmp_path / "a.nii", codes, np.eye(4))
        atlas = load_atlas(AtlasSource("a", tmp_path / "a.nii"))
        assert np.array_equal(np.array([4, 300, 0])[atlas.winners], codes)
