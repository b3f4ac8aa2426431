"""Faults are planted in good maps; each must be named, and no good map stopped."""

import re
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from nilearn import datasets
from scipy import ndimage

from graysift import InputError, regional_volumes
from graysift.bundled import ROOT
from graysift.imaging.causes import CAUSES
from graysift.imaging.checks import review_scans
from graysift.imaging.extraction import measure_scans
from graysift.imaging.measurements import Measurements
from graysift.imaging.sources import MapSettings, Scan
from graysift.imaging.template import load_template
from graysift.report.overlays import overlay_figure
from tests.imaging import oracle
from tests.imaging.oracle import AAL, FSL_AFFINE, measure, review, save, synthetic_map, template

X, Y, Z = np.moveaxis(oracle.positions(oracle.FSL_SHAPE, FSL_AFFINE), -1, 0)


def save_all(folder, maps):
    return [save(folder / f"{name}.nii", values) for name, values in maps.items()]


def test_the_shipped_template_is_nilearns():
    gm, brain = datasets.load_mni152_gm_template(), datasets.load_mni152_brain_mask()
    mm = load_template().mm.T
    assert oracle.look_up(brain.get_fdata(), brain.affine, mm, order=0).all()
    assert len(mm) == brain.get_fdata()[2::6, 2::6, ::6].sum()
    assert load_template().gm == pytest.approx(oracle.look_up(gm.get_fdata(), gm.affine, mm, 0))


def test_wrong_maps_are_stopped(gm, tmp_path):
    faults = {
        "percent": (gm * 100, "0–100"),
        "bytes": (np.rint(gm / gm.max() * 255), "0–255"),
        "faint": (gm / 255, "scale factor"),
        "doubled": (gm * 4, "check its scale"),
        "blank": (gm * 0, "empty"),
        "scores": ((gm - 0.5) * (gm > 0), "negative"),
        "classes": (np.where(gm > 0.5, 2, 3 * (template("wm") > 0.5)), "set `label`"),
        "upside_down": (gm[:, :, ::-1], "not in MNI space"),
        "white": (template("wm"), "white matter or CSF"),
        "fluid": (template("csf"), "white matter or CSF"),
    } | {
        f"shifted_{axis}_{mm}": (np.roll(gm, mm // 2, axis), "not in MNI space")
        for axis in range(3)
        for mm in (-18, 18)
    }
    # Each is judged alone, so it would be caught in a cohort that is all wrong alike.
    measured = measure(save_all(tmp_path, {name: values for name, (values, _) in faults.items()}))
    for (name, (_, cause)), problem in zip(faults.items(), measured.problems, strict=True):
        assert cause in problem, name


def test_atrophy_and_smoothing_are_not_stopped(gm, tmp_path):
    lobe = (X < 0) & (Y > -60) & (Z < 5)
    maps = {
        "lobe_faded": gm * np.where(lobe, 0.7, 1),
        "front_faded": gm * np.where(Y > 0, 0.7, 1),
        "thinned": gm * ~((Y > 0) & (gm < np.quantile(gm[gm > 0.1], 0.5))),
        "smoothed": ndimage.gaussian_filter(gm, 8 / 2.355 / 2),
        "smoothed_more": ndimage.gaussian_filter(gm, 12 / 2.355 / 2),
    }
    assert review(save_all(tmp_path, maps))["problems"].tolist() == [""] * 5


@pytest.mark.parametrize("people", [1, 2, 6])
def test_real_maps_pass(shared_data, people):
    paths = sorted((shared_data / "aomic_vbm").glob("sub-*_mod.nii.gz"))[:people]
    assert set(review(paths, kind="modulated_nonlinear")["status"]) == {"ok"}


def test_real_segmentations(shared_data):
    paths = sorted((shared_data / "aomic_native").iterdir())
    native, mni = review(paths, kind="unmodulated", label=1).itertuples()
    assert mni.status == "ok"
    assert "not in MNI space" in native.problems
    for label in (2, 3):
        assert "white matter or CSF" in measure(paths[1:], "unmodulated", label=label).problems[0]


def test_a_label_on_probabilities_is_stopped(tmp_path):
    path = save(tmp_path / "a.nii", template("gm"))
    assert "remove `label`" in measure([path], "unmodulated", label=1).problems[0]


def test_spms_header_gives_the_tissue_away(tmp_path):
    image = nib.Nifti1Image(synthetic_map(0), FSL_AFFINE)
    image.header["descrip"] = "Jac. sc. warped tissue class 2"
    nib.save(image, tmp_path / "a.nii")
    assert "tissue class 2" in measure([tmp_path / "a.nii"]).problems[0]


def test_missing_data_is_not_atrophy(gm, tmp_path):
    block = (np.abs(X + 26) < 9) & (np.abs(Y + 20) < 9) & (np.abs(Z + 14) < 9)
    speckle = np.random.default_rng(0).random(gm.shape) < 0.01
    maps = {
        "clean": gm,
        "hole": np.where(block, np.nan, gm),
        "masked": np.where(block | (gm == 0), np.nan, gm),
        "zeroed": np.where(block, 0, gm),
        "speckled": np.where(speckle, np.nan, gm),
        "masked_slab": np.where((Z > 40) | (gm == 0), np.nan, gm),
    }
    measured = measure([*save_all(tmp_path, maps), save(tmp_path / "cut.nii", gm[:, :, :70])])
    clean, hole, masked, zeroed, speckled, slab, cut = measured.volumes_ml
    hippocampus = measured.regions.index("aal.Hippocampus_L")
    assert measured.problems == [""] * 7
    assert np.isnan(hole[hippocampus])
    assert "NaN are n/a" in measured.flags[1]
    assert masked == pytest.approx(zeroed)
    assert np.isfinite([speckled, slab]).all()
    assert "expected gray matter is empty" in measured.flags[5]
    assert np.isnan(cut[measured.regions.index("aal.Paracentral_Lobule_L")])
    assert cut[hippocampus] == clean[hippocampus]
    assert "field of view" in measured.flags[6]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """24 synthetic people; the first is ill-registered, and the second has a blank region."""
    maps = {f"s{i}": synthetic_map(i) for i in range(24)}
    maps["s0"] = np.roll(maps["s0"], 2, axis=1)
    maps["s1"] = maps["s1"] * ~((np.abs(X + 24) < 12) & (np.abs(Y) < 12) & (np.abs(Z + 18) < 12))
    return measure(save_all(tmp_path_factory.mktemp("cohort"), maps))


def test_the_cohort_shows_up_odd_scans(cohort):
    icv_ml = np.full(24, 1900.0)
    icv_ml[2:4] = 900, 2600
    table = review_scans(cohort, icv_ml)
    assert "weak agreement with the cohort" in table["flags"][0]
    assert "almost no gray matter" in table["flags"][1]
    assert "ICV of 900 mL is below" in table["problems"][2]
    assert "odd GM/ICV" in table["flags"][3]
    assert "extreme in" in table["flags"][3]
    assert table["status"].tolist() == ["flagged", "flagged", "failed", "flagged"] + ["ok"] * 20


def test_copies_are_found_however_many(cohort):
    copied = replace(cohort.select([*range(24), *[5] * 500]), ids=[str(i) for i in range(524)])
    failed = review_scans(copied, None)["status"] == "failed"
    assert np.flatnonzero(failed).tolist() == [5, *range(24, 524)]
    assert "failed" not in set(review_scans(copied, None, duplicates=False)["status"])


def test_a_binary_map_among_continuous_ones_is_stopped(tmp_path):
    maps = {"a": synthetic_map(0), "b": synthetic_map(1), "c": synthetic_map(2) > 0.5}
    problems = review(save_all(tmp_path, maps))["problems"]
    assert ["binary" in problem for problem in problems] == [False, False, True]


def test_tissue_maps_add_up_to_the_icv(tmp_path):
    gm, wm, csf = save_all(tmp_path, {tissue: template(tissue) for tissue in ("gm", "wm", "csf")})
    scans = [
        Scan("a", gm, wm, csf),
        Scan("b", gm, wm, wm),
        Scan("c", gm),
        Scan("d", gm, wm, tmp_path),
    ]
    measured = measure_scans(scans, [AAL], MapSettings("modulated"))
    total = sum(template(tissue).sum() for tissue in ("gm", "wm", "csf")) * 0.008
    assert measured.tissue_ml[0] == pytest.approx(total, rel=1e-5)
    assert "CSF map: it repeats" in measured.problems[1]
    assert np.isnan(measured.tissue_ml[2:]).all()
    assert "CSF map: the file cannot be read" in measured.problems[3]


def test_the_overlay_shows_left_on_the_left_and_names_nobody(tmp_path):
    path = save(tmp_path / "secret.nii", synthetic_map(0) * (X < 0))
    for gm, panels in ((path, 6), (tmp_path / "secret_and_gone.nii", 0)):
        figure = overlay_figure(Scan("secret", gm), [AAL], MapSettings("modulated"), "a $x^$ flag")
        figure.savefig(tmp_path / "overlay.png")
        assert len(figure.axes) == panels
        assert not any("secret" in text.get_text() for text in figure.texts)
        for axes in figure.axes[:5]:
            left, right = np.array_split(axes.images[0].get_array()[..., 2], 2, axis=1)
            assert left.mean() > 3 * right.mean()


def test_each_cause_travels_by_name(gm, tmp_path):
    maps = {"empty": gm * 0, "bytes": np.rint(gm / gm.max() * 255), "4d": np.stack([gm, gm], -1)}
    moved = nib.Nifti1Image(gm, FSL_AFFINE)
    moved.set_qform(nib.affines.from_matvec(np.eye(3), [0, 12, 0]) @ FSL_AFFINE, "mni")
    moved.set_sform(FSL_AFFINE, "mni")
    nib.save(moved, tmp_path / "moved.nii")
    measure([*save_all(tmp_path, maps), tmp_path / "gone.nii", tmp_path / "moved.nii"]).save(
        tmp_path / "batch.npz"
    )
    table = review_scans(Measurements.load(tmp_path / "batch.npz"), None)
    expected = ["empty_map", "wrong_scale", "four_dimensional", "unreadable", "forms_disagree"]
    assert table["causes"].tolist() == expected
    assert table["status"].tolist() == ["failed"] * 4 + ["flagged"]


def test_every_cause_in_the_source_has_its_words():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    used = re.findall(r'\b(?:fail|flag|say|Note|ScanError|reject_icv)\(\s*"(\w+)"', source)
    assert set(used) <= set(CAUSES)


def test_python_refuses_maps_on_two_templates(tmp_path):
    maps = {space: tmp_path / f"sub-1_space-{space}_gm.nii" for space in ("MNI152Lin", "MNIInfant")}
    with pytest.raises(InputError, match="2 templates"):
        regional_volumes(maps, "aal")
