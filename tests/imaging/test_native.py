"""Both native routes, on a synthetic head whose warp is known."""

import nibabel as nib
import numpy as np
import pytest

from graysift import regional_volumes
from graysift.imaging.checks import review_scans
from graysift.imaging.extraction import measure_scans
from graysift.imaging.sources import AtlasSource, MapSettings, Scan
from graysift.report.overlays import overlay_figure
from tests.imaging import oracle
from tests.imaging.oracle import AAL, FSL_AFFINE, look_up, positions, save, template

NATIVE = MapSettings("native")
OWN_AAL = AtlasSource("aal", labels=AAL.labels)
SHAPE = (108, 128, 112)
AFFINE = oracle.rotation(-5, 4) @ nib.affines.from_matvec(np.eye(3) * 1.5, [-70, -75, -105])
TO_MNI = np.diag([1.1, 1.06, 1.08, 1]) @ oracle.rotation(9, -3)
TO_MNI[:3, 3] = -12, -42, 28
RIPPLE_MM, RIPPLE_PER_MM = 3.0, 1 / 16


def warp(mm):
    """Native to MNI: an affine, then a ripple that changes local volume by up to a fifth."""
    moved = nib.affines.apply_affine(TO_MNI, mm)
    return moved + RIPPLE_MM * np.sin(RIPPLE_PER_MM * moved)


def true_volumes():
    """∫ gray matter / Jacobian over each region in MNI space, in mL."""
    atlas = nib.load(AAL.image)
    codes = np.asarray(atlas.dataobj)
    mni = moved = nib.affines.apply_affine(atlas.affine, np.argwhere(codes))
    for _ in range(6):
        moved = mni - RIPPLE_MM * np.sin(RIPPLE_PER_MM * moved)
    stretch = 1 + RIPPLE_MM * RIPPLE_PER_MM * np.cos(RIPPLE_PER_MM * moved)
    jacobian = np.linalg.det(TO_MNI) * stretch.prod(axis=1)
    gm = look_up(template("gm"), FSL_AFFINE, mni)
    return np.bincount(codes[codes > 0], gm / jacobian)[1:] / 1000


def save_field(path, shape, affine, field=warp):
    return save(path, field(positions(shape, affine))[:, :, :, None], affine)


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    folder = tmp_path_factory.mktemp("head")
    mni, atlas = warp(positions(SHAPE, AFFINE)), nib.load(AAL.image)
    for tissue in ("gm", "wm", "csf"):
        save(folder / f"{tissue}.nii", look_up(template(tissue), FSL_AFFINE, mni), AFFINE)
    save(folder / "a_aal.nii", look_up(np.asarray(atlas.dataobj), atlas.affine, mni, 0), AFFINE)
    save_field(folder / "iy_a.nii", SHAPE, AFFINE)
    (folder / "y_inverse.nii").symlink_to("iy_a.nii")  # as SPM's Deformations utility names it
    coarse = nib.affines.from_matvec(np.diag([-4, 4, 4]), [110, -100, -130])
    save_field(folder / "iy_coarse.nii", (52, 60, 56), coarse)
    return folder


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("field", ["y_inverse.nii", "iy_coarse.nii"])
def test_a_deformation_gives_the_true_volumes(head, field):
    maps, fields = {"a": head / "gm.nii"}, {"a": head / field}
    volumes = regional_volumes(maps, "aal", kind="native", deformations=fields).loc["a"]
    error = np.abs(volumes / true_volumes() - 1)
    assert np.median(error) < 0.01
    assert error.max(skipna=False) < 0.06


@pytest.mark.filterwarnings("error")
def test_a_label_image_gives_the_true_volumes(head):
    own = {"aal": {"image": head / "{subject}_aal.nii", "labels": AAL.labels}}
    volumes = regional_volumes({"a": head / "gm.nii"}, own, kind="native").loc["a"].to_numpy()
    assert np.median(np.abs(volumes / true_volumes() - 1)) < 0.01
    # Drawn by nearest neighbour, a small region is itself up to 10% off, so check its plain sum.
    codes, gm = (nib.load(head / name).get_fdata().ravel() for name in ("a_aal.nii", "gm.nii"))
    assert volumes == pytest.approx(np.bincount(codes.astype(int), gm)[1:] * 0.15**3, rel=1e-5)


def test_wrong_tissues_and_fields_are_stopped(head, tmp_path):
    gm, field = head / "gm.nii", head / "iy_a.nii"
    moves = save_field(tmp_path / "iy_b.nii", SHAPE, AFFINE, lambda mm: warp(mm) - mm)
    forward = save_field(tmp_path / "y_c.nii", (9, 9, 9), FSL_AFFINE)
    renamed = nib.load(forward)
    renamed.header["descrip"] = "Deformation"
    nib.save(renamed, tmp_path / "warp.nii")
    scans = {
        "white matter or CSF": Scan("a", head / "wm.nii", deformation=field),
        "not displacements": Scan("b", gm, deformation=moves),
        "use its inverse": Scan("c", gm, deformation=forward),
        "from MNI to native": Scan("f", gm, deformation=tmp_path / "warp.nii"),
        "instead of 3": Scan("d", gm, deformation=gm),
        "needs a deformation field": Scan("e", gm),
    }
    measured = measure_scans(list(scans.values()), [AAL], NATIVE)
    for cause, problem in zip(scans, measured.problems, strict=True):
        assert cause in problem


def test_regions_beyond_a_native_scan_are_missing(head, tmp_path):
    cut = save(tmp_path / "cut.nii", nib.load(head / "gm.nii").get_fdata()[:, :, :85], AFFINE)
    volumes = measure_scans([Scan("a", cut, deformation=head / "iy_a.nii")], [AAL], NATIVE)
    by_name = dict(zip(volumes.regions, volumes.volumes_ml[0], strict=True))
    assert np.isnan(by_name["aal.Supp_Motor_Area_L"])
    assert by_name["aal.Hippocampus_L"] > 0


def test_own_label_images(head, tmp_path):
    labels, gm = nib.load(head / "a_aal.nii").get_fdata(), nib.load(head / "gm.nii").get_fdata()
    own = {"aal": head / "a_aal.nii"}
    lacking = {"aal": save(tmp_path / "lacking.nii", labels * (labels != 1), AFFINE)}
    flipped = {"aal": save(tmp_path / "flipped.nii", labels[::-1], AFFINE)}
    scans = [
        Scan("a", save(tmp_path / "a.nii", gm * 0.7, AFFINE), atlas_images=lacking),
        Scan("b", head / "gm.nii", atlas_images=own),
        Scan("c", save(tmp_path / "c.nii", gm, AFFINE, np.uint8), atlas_images=own),
        Scan("d", head / "wm.nii", atlas_images=own),
        Scan("e", head / "csf.nii", atlas_images=own),
        Scan("f", head / "gm.nii", atlas_images=flipped),
    ]
    with pytest.warns(UserWarning, match="no voxels for Precentral_L"):
        measured = measure_scans(scans, [OWN_AAL], NATIVE)
    assert measured.regions[0] == "aal.Precentral_L"
    assert np.isnan(measured.volumes_ml[0, 0])
    assert measured.volumes_ml[0, 1:] == pytest.approx(0.7 * measured.volumes_ml[1, 1:], rel=1e-5)
    problems = review_scans(measured, None)["problems"]
    assert problems[0] == ""
    causes = ["same data as c", "same data as b", "white matter", "CSF", "lie on the right"]
    for cause, problem in zip(causes, problems[1:], strict=True):
        assert cause in problem


def test_real_tissues_are_told_apart_without_a_template(shared_data, tmp_path):
    path = tmp_path / "dseg.nii.gz"  # standing in for a native map, so without its `space-`
    path.symlink_to(next((shared_data / "aomic_native").glob("*_space-*")).resolve())
    scans = [Scan("a", path, atlas_images={"aal": AAL.image})]
    gm, wm, csf = (
        measure_scans(scans, [OWN_AAL], MapSettings("native", label=i)) for i in (1, 2, 3)
    )
    assert gm.problems == gm.flags == [""]
    assert "white matter" in wm.problems[0]
    assert "CSF" in csf.problems[0]


def test_both_routes_draw_the_same_outline(head):
    carried = Scan("a", head / "gm.nii", deformation=head / "iy_a.nii")
    own = Scan("a", head / "gm.nii", atlas_images={"aal": head / "a_aal.nii"})
    pictures = [
        overlay_figure(scan, [atlas], NATIVE, "").axes[1].images[0].get_array()
        for scan, atlas in ((carried, AAL), (own, OWN_AAL))
    ]
    first, second = (picture[..., 0] > picture[..., 2] + 0.3 for picture in pictures)
    assert (first & second).sum() > 0.3 * first.sum() > 0
