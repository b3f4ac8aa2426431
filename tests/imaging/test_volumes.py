"""Volumes against box-by-box overlap, and the Python function round them."""

import subprocess
import sys

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graysift import InputError, regional_volumes
from graysift.imaging.extraction import GRIDS_KEPT, _Batch
from graysift.imaging.measurements import Measurements
from graysift.imaging.sources import BUILTIN, AtlasSource, MapSettings, Scan
from graysift.imaging.volumes import region_table
from tests.imaging import oracle
from tests.imaging.oracle import FSL_AFFINE, measure, save, synthetic_map


def random_grid(rng, width_mm):
    """Any voxel sizes, flips and axis order, about the origin."""
    sizes = rng.uniform(1.2, 3.5, 3).round(2)
    shape = np.ceil(width_mm / sizes).astype(int)
    matrix = np.diag(sizes * rng.choice([-1, 1], 3))[rng.permutation(3)]
    origin = (rng.uniform(-1, 1, 3) - matrix @ (shape - 1) / 2).round(2)
    return tuple(shape), nib.affines.from_matvec(matrix, origin)


@given(seed=st.integers(0, 10**6), probabilistic=st.booleans())
def test_overlap_is_exact_on_parallel_grids(tmp_path_factory, seed, probabilistic):
    folder, rng = tmp_path_factory.mktemp("overlap"), np.random.default_rng(seed)
    (atlas_shape, atlas_affine), (shape, affine) = random_grid(rng, 8), random_grid(rng, 16)
    values = rng.uniform(0.1, 2, shape)
    if probabilistic:
        atlas = rng.integers(0, 101, (*atlas_shape, 3))
        weights = np.moveaxis(atlas, -1, 0) / 100
    else:
        atlas = rng.choice([0, 3, 2001], atlas_shape)
        weights = [atlas == 3, atlas == 2001]
    volumes = regional_volumes(
        {"a": save(folder / "map.nii", values, affine)},
        {"mine": {"image": save(folder / "atlas.nii", atlas, atlas_affine)}},
        check=False,
    )
    expected = [oracle.overlap_by_boxes(w, atlas_affine, values, affine) for w in weights]
    assert volumes.loc["a"].to_numpy() == pytest.approx(expected, rel=1e-5)


def test_built_in_atlases_match_counting_on_a_finer_grid(tmp_path):
    gm = synthetic_map(0)
    volumes = regional_volumes({"a": save(tmp_path / "a.nii", gm)}).loc["a"]
    assert len(volumes) == 198
    # Each eighth of a 1 mm voxel lies inside a single 2 mm voxel, so these counts are exact.
    aal = oracle.volumes_by_eighths("aal", gm, FSL_AFFINE)
    right = oracle.volumes_by_eighths("brodmann", gm, FSL_AFFINE, lambda x: np.sign(x) / 2 + 0.5)
    assert volumes.filter(like="aal.").to_numpy() == pytest.approx(aal, rel=1e-6)
    assert volumes.filter(regex="BA.*_R").to_numpy() == pytest.approx(right, rel=1e-6)


def test_an_oblique_grid_is_within_one_percent(gm, tmp_path):
    affine = oracle.rotation(12, 7) @ nib.affines.from_matvec(np.eye(3) * 2, [-97, -125, -85])
    tilted = oracle.look_up(gm, FSL_AFFINE, oracle.positions((98, 112, 98), affine))
    measured = measure([save(tmp_path / "a.nii", tilted, affine)])
    assert measured.problems == measured.flags == [""]
    expected = oracle.volumes_by_eighths("aal", tilted, affine)
    assert measured.volumes_ml[0] == pytest.approx(expected, rel=0.01)


def test_a_threshold_and_a_label_count_voxels(tmp_path):
    gm = oracle.template("gm")
    above = gm.astype(np.float32) > 0.5
    expected = measure([save(tmp_path / "mask.nii", above)], "unmodulated")
    classes = np.where(above, 2, 3 * (oracle.template("wm") > 0.5))
    for measured in (
        measure([save(tmp_path / "gm.nii", gm)], "unmodulated", threshold=0.5),
        measure([save(tmp_path / "seg.nii", classes)], "unmodulated", label=2),
    ):
        assert measured.problems == [""]
        assert measured.voxel_counts == pytest.approx(expected.volumes_ml / 0.008)


def test_one_error_lists_every_failed_scan(tmp_path):
    maps = {
        "fine": save(tmp_path / "fine.nii", synthetic_map(0)),
        "gone": tmp_path / "gone.nii",
        "white": save(tmp_path / "white.nii", oracle.template("wm")),
    }
    with pytest.raises(InputError, match=r"(?s)2 of 3.*gone.*missing.*white.*white matter"):
        regional_volumes(maps, ["aal"])
    with pytest.raises(InputError, match=r"(?s)1 of 3.*gone"):
        regional_volumes(maps, ["aal"], check=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"maps": ["a.nii"]}, "`maps` must give a path by ID"),
        ({"maps": {"a": 3}}, "must be a file's path"),
        ({"atlases": ["all"]}, "Did you mean `aal`"),
        ({"atlases": []}, "one or more"),
        ({"atlases": {"mine": {"image": "a.nii", "label": "a.tsv"}}}, "Did you mean `labels`"),
        ({"kind": "modulate"}, "Did you mean `modulated`"),
        ({"threshold": 0.5}, "discard the modulation"),
        ({"kind": "native", "threshold": 50}, "under 1"),
        ({"label": 1}, "hard segmentations"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        regional_volumes(**{"maps": {"a": "a.nii"}} | arguments)


def test_batches_survive_their_files(tmp_path):
    paths = [save(tmp_path / "é 1.nii", synthetic_map(0)), tmp_path / "gone.nii"]
    whole = measure(paths)
    for row in (0, 1):
        whole.select([row]).save(tmp_path / f"{row}.batch")
    joined = Measurements.concatenate([Measurements.load(tmp_path / f"{i}.batch") for i in (0, 1)])
    assert (joined.ids, joined.problems) == (["é 1", "gone"], whole.problems)
    assert joined.region_details == whole.region_details
    assert joined.scans.tobytes() == whole.scans.tobytes()
    np.testing.assert_array_equal(joined.volumes_ml, whole.volumes_ml)


def test_a_cohort_of_many_grids_keeps_few(tmp_path):
    mask = AtlasSource("mask", save(tmp_path / "mask.nii", np.ones((3, 3, 3))))
    batch = _Batch([mask], MapSettings("modulated"))
    for i in range(2 * GRIDS_KEPT):
        measured = batch.measure(Scan("a", save(tmp_path / "a.nii", np.ones((3 + i, 3, 3)))))
        assert measured.volumes_ml[0, 0] == pytest.approx(27 * 0.008)
    assert len(batch._geometries) == GRIDS_KEPT


def test_regions_with_little_gray_matter_are_fragile(gm, tmp_path):
    atlases = [AtlasSource.builtin(name) for name in BUILTIN]
    table = region_table(measure([save(tmp_path / "a.nii", gm)], atlases=atlases))
    fragile = set(table["name"][table["fragile"]])
    named = {"Pallidum_L", "Pallidum_R", "Vermis_10", "BA41_R"}
    assert named <= fragile
    assert len(fragile) < 20


@pytest.mark.parametrize(("module", "heavy"), [("sources", "numpy"), ("extraction", "pandas")])
def test_imports_stay_light(module, heavy):
    code = f"import sys, graysift.imaging.{module}; sys.exit({heavy!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
