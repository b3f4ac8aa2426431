"""Grids, masks, head size, the scan checks, and what is refused."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from graysift import InputError
from graysift.imaging.reading import Grid
from graysift.voxels import settings
from graysift.voxels.space import Space
from tests.imaging.oracle import FSL_AFFINE, positions, save, synthetic_map
from tests.voxels.phantoms import AFFINE, SHAPE, Phantoms, cube


def t_map(found):
    return found.statistic["t"].get_fdata()


def test_flipped_turned_and_padded_maps_give_the_same_result(tmp_path):
    phantoms = Phantoms.of(12)
    paths = phantoms.save(tmp_path)
    plain = phantoms.rank(paths, smoothing=6, methods="t")
    turned = nib.load(paths["sub-003"]).as_reoriented([[2, -1], [0, 1], [1, -1]])
    paths["sub-003"] = save(tmp_path / "turned.nii.gz", turned.get_fdata(), turned.affine)
    shifted = AFFINE @ nib.affines.from_matvec(np.eye(3), [-2, -2, -2])
    paths["sub-000"] = save(tmp_path / "padded.nii", np.pad(phantoms.gray[0], 2), shifted)
    mixed = phantoms.rank(paths, smoothing=6, methods="t")
    np.testing.assert_array_equal(mixed.p_fwer["t"].affine, AFFINE)
    np.testing.assert_array_equal(t_map(mixed), t_map(plain))


def test_another_grid_is_interpolated_without_blur():
    def wave(shape, affine):
        return np.sin(positions(shape, affine) @ [0.3, 0.2, -0.25]).astype(np.float32)

    other = np.array([[0, -1.5, 0, 5], [1.5, 0, 0.1, -48], [0, 0, 1.5, -45], [0, 0, 0, 1]])
    source = wave((40, 40, 40), other).ravel(order="F")
    taken = Space(Grid(SHAPE, AFFINE), 0).take(source, Grid((40, 40, 40), other), order=3)
    np.testing.assert_allclose(taken, wave(SHAPE, AFFINE), atol=2e-3)


def test_voxel_size_is_adjusted_for_and_may_not_be_the_group(tmp_path):
    phantoms = Phantoms.of(40)
    paths, rng = phantoms.save(tmp_path), np.random.default_rng(1)

    def finer(people):
        for person in people:
            save(
                paths[person],
                rng.normal(0.3, 0.05, (24, 22, 20)),
                AFFINE @ np.diag([0.5] * 3 + [1]),
            )

    finer(f"sub-{number:03d}" for number in (*range(1, 29, 2), 0, 2, 4))
    with pytest.warns(UserWarning, match="voxel size is a covariate"):
        assert phantoms.rank(paths, methods="t").clusters.empty
    phantoms.save(tmp_path)
    finer([*paths][1::2])
    with pytest.raises(InputError, match=r"determined by .*voxel size.*on one grid"):
        phantoms.rank(paths)


def test_voxels_that_someone_lacks_are_not_tested(tmp_path):
    phantoms = Phantoms.of(12)
    phantoms.gray[:, :, :, -1] = 0.05
    paths = phantoms.save(tmp_path)
    whole = phantoms.rank(paths, methods="t")
    save(paths["sub-001"], phantoms.gray[1, :9], AFFINE)
    with pytest.warns(UserWarning, match="297 of the mask's 1,188 voxels .* sub-001"):
        cut = phantoms.rank(paths, methods="t")
    expected = np.zeros(SHAPE)
    expected[:9, :, :-1] = 1
    np.testing.assert_array_equal(cut.mask.dataobj, expected)
    np.testing.assert_allclose(t_map(cut), t_map(whole) * expected, atol=1e-5)
    assert (cut.p_fwer["t"].get_fdata()[expected == 0] == 1).all()


def test_a_mask_on_another_grid_and_constant_voxels(tmp_path):
    phantoms = Phantoms.of(12)
    phantoms.gray[:, 5, 5, 4] = 0.3
    flipped = nib.Nifti1Image(cube() * 7.0, AFFINE).as_reoriented([[0, -1], [1, 1], [2, 1]])
    nib.save(flipped, tmp_path / "mask.nii.gz")
    found = phantoms.rank(phantoms.save(tmp_path), mask=tmp_path / "mask.nii.gz")
    np.testing.assert_array_equal(found.mask.dataobj, cube())
    for method, image in found.statistic.items():
        assert (image.dataobj[5, 5, 4], found.p_fwer[method].dataobj[5, 5, 4]) == (0, 1)


def test_head_size_is_taken_out_as_the_kind_requires(tmp_path):
    phantoms = Phantoms.of(20)
    plain = phantoms.rank(phantoms.save(tmp_path), methods="t")
    litres = 1.3 + 0.2 * (phantoms.groups == "mci") + np.arange(20) / 100
    phantoms.gray *= litres.to_numpy()[:, None, None, None]
    paths = phantoms.save(tmp_path)
    divided = phantoms.rank(paths, icv=litres[::-1], methods="t")
    np.testing.assert_allclose(t_map(divided), t_map(plain), atol=1e-4)
    as_they_are = phantoms.rank(paths, icv=litres, kind="modulated_nonlinear", methods="t")
    assert (as_they_are.icv_method, divided.icv_method) == ("none", "ratio")
    assert t_map(as_they_are).mean() < -2
    assert abs(t_map(phantoms.rank(paths, icv=litres, icv_method="residual")).mean()) < 0.2


def test_the_scan_checks_stop_flag_and_find_holes(tmp_path):
    phantoms, coarse = Phantoms.of(8), FSL_AFFINE @ np.diag([2, 2, 2, 1])
    maps = [synthetic_map(number)[::2, ::2, ::2].copy() for number in range(8)]
    maps[2][6:14, 22:30, 14:22] = np.nan
    ids = phantoms.groups.index
    paths = {p: save(tmp_path / f"{p}.nii", gm, coarse) for p, gm in zip(ids, maps, strict=True)}
    arguments = {"kind": "unmodulated", "check": True, "methods": "t", "permutations": 0}
    with pytest.warns(UserWarning) as caught:
        found = phantoms.rank(paths, atlases="aal", **arguments)
    assert "hole of NaN in the maps of sub-002" in str(caught[-1].message)
    assert found.flagged["sub-002"]
    assert not found.mask.dataobj[6:14, 22:30, 14:22].any()
    save(paths["sub-005"], 100 * maps[5], coarse)
    paths["sub-006"].write_bytes(paths["sub-006"].read_bytes()[:9000])
    with pytest.raises(InputError, match=r"(?s)sub-005.*0–100.*sub-006.*truncated"):
        phantoms.rank(paths, **arguments)


IDS = [f"sub-{number:03d}" for number in range(8)]
REFUSED = [
    ({"kind": "native"}, "must be in MNI space"),
    ({"methods": ["os"]}, "voxels take `mixture` and `t`"),
    ({"blocks": pd.Series(["a"] * 8)}, "none of its index .* is in that of `maps`"),
    ({"atlases": {"mine": {"image": "absent.nii"}}}, "absent.nii: the file is missing"),
    ({"smoothing": -1}, "smoothing"),
    ({"directions": {"mic": "down"}}, "Did you mean `mci`"),
    ({"where": pd.Series(np.arange(8) < 5, IDS)}, "each needs 3 people"),
    ({"icv": pd.Series([1400] * 7 + [14], IDS)}, "sub-007: an ICV of 14 is impossible"),
    ({"icv": pd.Series(1400, IDS[1:])}, "sub-000: no ICV"),
    ({"icv": pd.Series(1400, IDS), "kind": "unmodulated", "icv_method": "ratio"}, "no head size"),
    ({"icv_method": "ratio"}, "needs each person's ICV"),
    ({"mask": np.ones(SHAPE)}, "give one 3D image"),
    ({"mask": nib.Nifti1Image(np.ones((3, 3, 3)), np.eye(4))}, "none of its non-zero voxels"),
]


@pytest.mark.parametrize(("arguments", "message"), REFUSED)
def test_bad_arguments_are_refused(tmp_path, arguments, message):
    phantoms = Phantoms.of(8)
    with pytest.raises(InputError, match=message):
        phantoms.rank(phantoms.save(tmp_path), **arguments)


def test_too_many_values_and_missing_files_are_refused(tmp_path, monkeypatch):
    phantoms = Phantoms.of(8)
    paths = phantoms.save(tmp_path)
    monkeypatch.setattr(settings, "MOST_VALUES", 10_000)
    with pytest.raises(InputError, match=r"8 people × 1,320 voxels\) is past the limit"):
        phantoms.rank(paths)
    paths["sub-001"].unlink()
    with pytest.raises(InputError, match=r"sub-001.nii: the file is missing"):
        phantoms.rank(paths)
